#include "tools/report/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/outfile.h"
#include "tools/base/pipe_command.h"
#include "tools/base/terminal.h"
#include "tools/base/text.h"
#include "tools/collectives/clocks.h"
#include "tools/model/load/read_trace.h"
#include "tools/query/notes.h"
#include "tools/report/absent.h"
#include "tools/report/dispatch.h"
#include "tools/report/ranks.h"

struct run {
    struct gt_run_options options;
    struct gt_job job;
    const struct gt_request *requests;
    size_t request_count;
    struct gt_rank *ranks; /* one for each member of the job */
    struct gt_dispatch dispatch;
    struct gt_spill spill;
    struct gt_notes notes;
    struct gt_names advice;
    bool printed;  /* a table has been printed on the console */
    bool has_rows; /* some report had a row */
};

static bool read_trace(struct run *run, struct gt_member *member, struct gt_error *error) {
    struct gt_rank *rank = &run->ranks[member->index];
    bool compares_ranks = run->job.count > 1 || run->options.per_rank;
    run->dispatch.op_visitor =
        (struct gt_op_visitor){.op = compares_ranks ? gt_rank_add_op : NULL, .user = rank};
    if (!(rank->trace = gt_dispatch_read(&run->dispatch, member, error))) {
        return false;
    }
    gt_notes_add(&run->notes, rank->trace);
    gt_notes_add_filter(&run->notes, run->options.filter);
    return gt_spill_check(&run->spill, error);
}

/*
 * Returns whether to spell a report's name and title for CUDA or for HIP. If the user named the
 * report, the user's spelling is kept. Otherwise it is HIP only if all the traced calls were
 * HIP's.
 */
static enum gt_vendor spelling_of(const struct run *run, const struct gt_request *request) {
    if (request->spelling) {
        return request->spelling;
    }
    return run->dispatch.called_hip && !run->dispatch.called_cuda ? GT_VENDOR_HIP : GT_VENDOR_CUDA;
}

static void note_empty(const struct run *run, const char *subject) {
    gt_note("%s no rows: nothing of that kind %s", subject,
            gt_filter_is_set(run->options.filter) ? "passed the filter" : "was traced");
}

static bool read_job(struct run *run, const struct gt_report *report, void *state,
                     struct gt_error *error) {
    return !report->read_job ||
           report->read_job(state, &run->job, run->options.filter, run->options.per_rank, error);
}

/* Prints one trace's rows of a --per-rank table, labelled with its rank, host and GPUs. */
static void print_part(struct gt_dispatch *dispatch, const struct gt_trace *trace,
                       struct gt_table *table) {
    const struct gt_member *member = trace->member;
    struct gt_builder rank = {0};
    struct gt_builder gpus = {0};
    struct gt_builder description = {0};
    if (member->rank >= 0) {
        gt_builder_printf(&rank, "%" PRId64, member->rank);
    } else {
        gt_builder_printf(&rank, "%s %" PRIu64, member->program, member->pid);
    }
    gt_rank_add_gpus(&gpus, trace, false);
    gt_builder_printf(&description, "%s%s", member->label, gpus.size ? ", GPU " : "");
    gt_rank_add_gpus(&description, trace, true);
    table->part = &(struct gt_part){.rank = rank.data,
                                    .host = member->host,
                                    .gpus = gt_builder_text(&gpus),
                                    .description = description.data,
                                    .index = member->index,
                                    .is_last = member->index + 1 == member->job->count};
    dispatch->requests->report->print(dispatch->states[0], table);
    table->part = NULL;
    table->follows_another |= !dispatch->requests->report->name;
    gt_builder_free(&rank);
    gt_builder_free(&gpus);
    gt_builder_free(&description);
}

/*
 * Prints one report for --per-rank. It reads the traces again, one at a time, so that only one
 * process's rows are in memory, unless the report compares the traces.
 */
static bool print_parts(struct run *run, size_t index, struct gt_table *table,
                        struct gt_error *error) {
    struct gt_dispatch dispatch = {.requests = &run->requests[index],
                                   .count = 1,
                                   .filter = run->options.filter,
                                   .spill = &run->spill};
    const struct gt_report *report = dispatch.requests->report;
    gt_dispatch_begin(&dispatch);
    bool ok = read_job(run, report, dispatch.states[0], error);
    for (size_t i = 0; ok && i < run->job.count; i++) {
        if (report->read_job) {
            print_part(&dispatch, run->ranks[i].trace, table);
            continue;
        }
        struct gt_trace *trace = gt_dispatch_read(&dispatch, &run->job.members[i], error);
        ok = trace && gt_spill_check(&run->spill, error);
        if (ok) {
            print_part(&dispatch, trace, table);
            ok = gt_spill_check(&run->spill, error);
        }
        gt_dispatch_restart(&dispatch, 0);
        gt_spill_free(&run->spill);
        gt_trace_free(trace);
    }
    gt_table_close(table);
    gt_dispatch_free(&dispatch);
    return ok;
}

static bool print_report(struct run *run, size_t index, FILE *file, struct gt_error *error) {
    const struct gt_request *request = &run->requests[index];
    const struct gt_report *report = request->report;
    if (report == &gt_absent_report) {
        return true;
    }
    if (!run->options.per_rank && !read_job(run, report, run->dispatch.states[index], error)) {
        return false;
    }
    bool on_console = !request->path && !request->command;
    struct gt_builder name = {0};
    struct gt_builder title = {0};
    if (report->name) {
        gt_report_add_name(&name, report, spelling_of(run, request));
        gt_report_add_title(&title, report, spelling_of(run, request));
        gt_builder_printf(&title, " (%s)", gt_builder_text(&name));
    }
    struct gt_table table = {
        .file = file,
        .style = request->style,
        .title = gt_builder_text(&title),
        .advice = &run->advice,
        .follows_another = on_console && run->printed,
        .hidden_if_empty = on_console && run->options.unasked,
    };
    table.style.line_width = gt_terminal_width(file);
    if (!run->options.per_rank) {
        report->print(run->dispatch.states[index], &table);
    }
    bool ok = run->options.per_rank ? print_parts(run, index, &table, error)
                                    : gt_spill_check(&run->spill, error);
    fflush(file); /* keeps the notes after the table if stdout and stderr are one file */
    run->printed |= on_console && (table.row_count || !table.hidden_if_empty);
    run->has_rows |= table.row_count > 0;
    if (ok && report->name && !table.row_count && !run->options.unasked) {
        gt_builder_put(&name, " has");
        note_empty(run, gt_builder_text(&name));
    }
    gt_builder_free(&name);
    gt_builder_free(&title);
    return ok;
}

static bool write_report(struct run *run, size_t index, struct gt_error *error) {
    struct gt_outfile out;
    if (!gt_outfile_open(&out, run->requests[index].path, error)) {
        return false;
    }
    if (!print_report(run, index, out.file, error)) {
        gt_outfile_discard(&out);
        return false;
    }
    return gt_outfile_commit(&out, error);
}

static bool pipe_report(struct run *run, size_t index, struct gt_error *error) {
    struct gt_pipe_command command;
    struct gt_error unreported;
    if (!gt_pipe_command_open(&command, run->requests[index].command, error)) {
        return false;
    }
    bool ok = print_report(run, index, command.file, error);
    return gt_pipe_command_close(&command, ok ? error : &unreported) && ok;
}

static bool print_reports(struct run *run, struct gt_error *error) {
    for (size_t i = 0; i < run->request_count; i++) {
        bool ok = run->requests[i].path      ? write_report(run, i, error)
                  : run->requests[i].command ? pipe_report(run, i, error)
                                             : print_report(run, i, run->options.console, error);
        if (!ok) {
            return false;
        }
    }
    if (run->options.unasked && !run->has_rows) {
        note_empty(run, "the reports have");
    }
    return true;
}

/* Returns whether a request's summary has a row for each name of a range. */
static bool sums_by_whole_range_names(const struct gt_request *request) {
    return (request->by_range || gt_report_is_of_ranges(request->report)) &&
           !request->by_operator && strstr(request->report->name, "_sum");
}

static void suggest_operators(const struct run *run) {
    for (size_t i = 0; run->dispatch.saw_operator_ranges && i < run->request_count; i++) {
        if (sums_by_whole_range_names(&run->requests[i])) {
            gt_note("each range from emit_nvtx has a name of its own; -r %s:operator sums them by "
                    "operator",
                    run->requests[i].report->name);
            return;
        }
    }
}

static void print_notes(const struct run *run) {
    gt_filter_note(run->options.filter);
    suggest_operators(run);
    gt_absent_note(run->requests, run->request_count);
    gt_notes_print_with_advice(&run->notes, &run->advice);
    gt_notes_print_job(&run->job, stderr);
}

/*
 * Returns the stream for the comparison of ranks and the post-mortems. With nvprof's text layout,
 * which only people read, they follow the table. Scripts parse every other format, so with those
 * they go to stderr.
 */
static FILE *prose_file(const struct run *run) {
    const struct gt_request *first = &run->requests[0];
    bool text = !first->report->name && first->style.format != &gt_format_csv;
    return text ? run->options.console : stderr;
}

static bool print_ranks_and_postmortems(struct run *run, struct gt_error *error) {
    if (run->options.per_rank &&
        !gt_ranks_print(prose_file(run), run->ranks, &run->job, run->options.filter, error)) {
        return false;
    }
    return gt_ranks_print_postmortems(prose_file(run), run->ranks, &run->job, error);
}

static bool check_step_range(const struct run *run, struct gt_error *error) {
    bool applies = run->options.per_rank;
    for (size_t i = 0; i < run->request_count; i++) {
        applies |= run->requests[i].report == &gt_steps_report;
    }
    return !run->options.filter->step_range || applies ||
           gt_fail(error, GT_ERROR_USAGE, "--step-range is for -r steps and --per-rank");
}

static void free_run(struct run *run) {
    gt_dispatch_free(&run->dispatch);
    for (size_t i = 0; i < run->job.count; i++) {
        gt_trace_free(run->ranks[i].trace);
    }
    gt_job_free(&run->job);
    gt_spill_free(&run->spill);
    gt_names_free(&run->advice);
    gt_notes_free(&run->notes);
    free(run->ranks);
}

bool gt_run_reports(const struct gt_names *paths, const struct gt_request *requests,
                    size_t request_count, struct gt_run_options options, struct gt_error *error) {
    struct gt_filter no_filter = {0};
    options.filter = options.filter ? options.filter : &no_filter;
    options.console = options.console ? options.console : stdout;
    struct run run = {
        .options = options,
        .requests = requests,
        .request_count = request_count,
        .ranks = gt_alloc(paths->count * sizeof(struct gt_rank)),
        .dispatch = {.requests = requests,
                     .count = options.per_rank ? 0 : request_count,
                     .filter = options.filter,
                     .spill = &run.spill},
        .notes.are_whole = options.whole_notes,
        .spill.memory_bytes = GT_SPILL_MEMORY_BYTES,
    };
    gt_dispatch_begin(&run.dispatch);
    bool ok = gt_dispatch_check_filter(options.filter, requests, request_count, error) &&
              check_step_range(&run, error) && gt_job_open_aligned(&run.job, paths, error) &&
              gt_filter_begin_job(options.filter, &run.job, error);
    for (size_t i = 0; ok && i < run.job.count; i++) {
        ok = read_trace(&run, &run.job.members[i], error);
    }
    ok = ok && gt_filter_check(options.filter, error) && print_reports(&run, error);
    if (ok) {
        print_notes(&run);
        ok = print_ranks_and_postmortems(&run, error);
    }
    free_run(&run);
    return ok;
}
