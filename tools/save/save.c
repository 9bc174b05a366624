#include "tools/save/save.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tools/base/alloc.h"
#include "tools/base/outfile.h"
#include "tools/base/text.h"
#include "tools/collectives/clocks.h"
#include "tools/model/unpack.h"
#include "tools/query/postmortem.h"
#include "tools/query/stuck.h"
#include "tools/save/write_part.h"

enum {
    /* Listing a trace's data frames takes a moment, in which its process may move some. */
    MOST_LISTINGS = 20,
    /* As at a program's exit, work gets about a second to finish. */
    WORK_NAPS = 4,
    FIRST_WORK_NAP_US = 70 * 1000,
};

/* One trace on its way. */
struct part {
    struct gt_member *member;
    struct gt_reader *reader;
    struct gt_chunk_header first;
    struct gt_outfile out;
    uint64_t calls;
    int listed_at_nap; /* how many naps had been taken when it was opened */
    bool has_postmortem_calls;
};

struct saving {
    struct gt_job job;
    const struct gt_save_request *request;
    struct gt_filter *filter;
    int naps;
    struct gt_output_names names;
    struct part *parts;
    struct gt_period *periods;
    bool has_trouble; /* some process has a post-mortem, in which the others may figure */
};

/* Whether the process is running, and drops its oldest data frames. */
static bool reuses_space(struct gt_reader *reader) {
    const struct gt_record *record;
    while ((record = gt_reader_next(reader)) && record->type != GT_REC_PROCESS) {
    }
    bool has_limit = record && record->process.max_bytes;
    const struct gt_file_state *state = gt_reader_state_at_open(reader);
    return state->running && (has_limit || state->losses & GT_LOSS_DISK_SPACE);
}

/* Fixes what the part will hold: its process may overwrite its oldest records from then on. */
static bool open_part(struct part *part, struct gt_error *error) {
    for (int listing = 1; !part->reader; listing++) {
        char cause[512];
        struct gt_unpacked unpacked = {0};
        part->reader = gt_unpack_reader(part->member->path, &unpacked, cause, sizeof cause);
        if (!part->reader) {
            return gt_fail(error, GT_ERROR_FILE, "%s: %s", part->member->path, cause);
        }
        part->first = unpacked.header;
        if (reuses_space(part->reader) && !gt_reader_hold_frames(part->reader) &&
            listing < MOST_LISTINGS) {
            gt_reader_close(part->reader);
            part->reader = NULL;
        }
    }
    return true;
}

static struct gt_part_selection selection_for(const struct saving *saving,
                                              const struct gt_member *member) {
    const struct gt_time_filter *time = &saving->filter->time;
    struct gt_period period = saving->periods[member->index];
    struct gt_part_selection selection = {.end_ns = UINT64_MAX};
    period = gt_period_overlap(period,
                               (struct gt_period){(int64_t)saving->request->since_ns, INT64_MAX});
    if (period.start_ns > (int64_t)member->origin_ns) {
        selection.start_ns = (uint64_t)period.start_ns;
    }
    const struct gt_trace_times *times = time->traces ? &time->traces[member->index] : NULL;
    selection.is_up_to_now = member->part.end_ns ? period.end_ns >= gt_member_period(member).end_ns
                                                 : times && period.end_ns > times->end_ns;
    if (period.end_ns != INT64_MAX &&
        (!selection.is_up_to_now || member->part.end_ns || times->is_running)) {
        selection.end_ns = period.end_ns > 0 ? (uint64_t)period.end_ns : 1;
    }
    return selection;
}

/* Work may be over, and its process not yet have read its marks. */
static bool awaits_readings(const struct gt_trace *trace) {
    return trace->ops_by_quality[GT_UNFINISHED] || trace->untimed_by_cause[GT_TIMED] ||
           trace->inferred_by_cause[GT_TIMED];
}

static bool select_calls(struct saving *saving, struct part *part,
                         struct gt_part_selection *selection, struct gt_error *error) {
    for (;;) {
        *selection = selection_for(saving, part->member);
        gt_reader_rewind(part->reader);
        gt_part_selection_read(selection, part->member, part->reader);
        const struct gt_trace *trace = selection->trace;
        if (!saving->request->awaits_work || !trace->file.running || !awaits_readings(trace) ||
            part->listed_at_nap == WORK_NAPS) {
            return true;
        }
        if (part->listed_at_nap == saving->naps) {
            usleep((useconds_t)FIRST_WORK_NAP_US << saving->naps++);
        }
        part->listed_at_nap = saving->naps;
        gt_part_selection_free(selection);
        gt_reader_close(part->reader);
        part->reader = NULL;
        if (!open_part(part, error)) {
            return false;
        }
    }
}

static bool write_part(struct saving *saving, struct part *part, struct gt_error *error) {
    const struct gt_output_name *name = &saving->names.items[part->member->index];
    if (part->out.file) {
        gt_outfile_discard(&part->out);
        part->out.file = NULL;
    }
    if (!gt_outfile_open_trace(&part->out, name->path, error)) {
        return false;
    }
    struct gt_part_selection selection;
    if (!select_calls(saving, part, &selection, error)) {
        return false;
    }
    bool reaches_end = gt_part_reaches_end(&selection);
    struct gt_diagnosis diagnosis =
        reaches_end ? gt_diagnose(selection.trace) : (struct gt_diagnosis){0};
    saving->has_trouble |= reaches_end && gt_postmortem_wanted(selection.trace);
    part->has_postmortem_calls = saving->has_trouble || !reaches_end || !selection.start_ns;
    if (saving->has_trouble && reaches_end && selection.start_ns) {
        gt_reader_rewind(part->reader);
        gt_part_selection_read(&selection, part->member, part->reader);
    }
    struct gt_part_identity identity = {part->first, name->number, diagnosis.health,
                                        diagnosis.for_ns};
    /* Ranks may have had launchers of their own, and their new names do not show their run. */
    identity.first.file.run = saving->parts->first.file.run;
    gt_reader_rewind(part->reader);
    part->calls = gt_part_write(part->out.file, part->reader, &selection, &identity);
    gt_part_selection_free(&selection);
    return gt_outfile_flush(&part->out, error);
}

static bool write_parts(struct saving *saving, struct gt_error *error) {
    size_t count = saving->job.count;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        saving->parts[i].member = &saving->job.members[i];
        ok = gt_filter_begin_trace(saving->filter, &saving->job.members[i], error);
        saving->periods[i] = saving->filter->has_period ? saving->filter->kept
                                                        : (struct gt_period){INT64_MIN, INT64_MAX};
    }
    ok = ok && gt_filter_check(saving->filter, error);
    for (size_t i = 0; ok && i < count; i++) {
        ok = open_part(&saving->parts[i], error);
    }
    for (size_t i = 0; ok && i < count; i++) {
        ok = write_part(saving, &saving->parts[i], error);
    }
    for (size_t i = 0; ok && saving->has_trouble && i < count; i++) {
        ok = saving->parts[i].has_postmortem_calls || write_part(saving, &saving->parts[i], error);
    }
    return ok;
}

/* Signals wait, so that an interrupt leaves all the traces or none. */
static bool commit(struct saving *saving, struct gt_save_result *result, struct gt_error *error) {
    sigset_t all;
    sigset_t before;
    bool ok = true;
    bool must_be_new = !saving->request->output.replaces && !saving->request->output.paths;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    for (struct part *part = saving->parts; ok && part < saving->parts + saving->job.count;
         part++) {
        result->calls += part->calls;
        part->out.must_be_new = must_be_new;
        ok = gt_outfile_commit(&part->out, error);
        part->out.file = NULL;
        if (ok) {
            gt_names_add(&result->paths, part->out.path);
        }
    }
    for (size_t i = 0; !ok && must_be_new && i < result->paths.count; i++) {
        unlink(result->paths.items[i]->text);
    }
    for (size_t i = 0; ok && i < saving->names.outdated.count; i++) {
        unlink(saving->names.outdated.items[i]->text);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ok;
}

static void note_period(const struct gt_time_filter *time, uint64_t calls) {
    struct gt_builder period = {0};
    gt_time_filter_describe(time, &period);
    gt_note("saved %" PRIu64 " call%s, of %s", calls, calls == 1 ? "" : "s", period.data);
    gt_builder_free(&period);
    gt_time_filter_note_losses(time);
}

/* Nothing is worth saving from a period that lies outside the run. */
static bool check_period(const struct gt_time_filter *time, struct gt_error *error) {
    struct gt_period shown =
        gt_time_filter_is_set(time) ? gt_time_filter_shown(time) : (struct gt_period){0, 1};
    if (shown.start_ns < shown.end_ns) {
        return true;
    }
    struct gt_builder cover = {0};
    gt_time_filter_describe_cover(time, &cover);
    gt_fail(error, GT_ERROR_FILE, "--filter-time is outside the run: %s", cover.data);
    gt_builder_free(&cover);
    return false;
}

/* Each trace and each part is open until the end. */
static void allow_many_files(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

bool gt_save(const struct gt_names *traces, const struct gt_save_request *request,
             struct gt_save_result *result, struct gt_error *error) {
    struct saving saving = {.request = request,
                            .filter = request->filter,
                            .parts = gt_alloc((traces->count + 1) * sizeof *saving.parts),
                            .periods = gt_alloc((traces->count + 1) * sizeof *saving.periods)};
    *result = (struct gt_save_result){0};
    allow_many_files();
    bool ok = gt_job_open_aligned(&saving.job, traces, error) &&
              gt_filter_begin_job(saving.filter, &saving.job, error) &&
              check_period(&saving.filter->time, error) &&
              gt_output_names_choose(&saving.names, &request->output, &saving.job, traces, error) &&
              write_parts(&saving, error) && commit(&saving, result, error);
    if (ok && request->notes_period && gt_time_filter_is_set(&saving.filter->time)) {
        note_period(&saving.filter->time, result->calls);
    }
    result->unreadable = saving.job.unreadable_count;
    for (struct part *part = saving.parts; part < saving.parts + saving.job.count; part++) {
        if (part->out.file) {
            gt_outfile_discard(&part->out);
        }
        if (part->reader) {
            gt_reader_close(part->reader);
        }
    }
    free(saving.parts);
    free(saving.periods);
    gt_output_names_free(&saving.names);
    gt_job_free(&saving.job);
    return ok;
}
