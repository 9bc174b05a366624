#include "tools/top/flags.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/settings/settings.h"
#include "tools/symbols/sites.h"
#include "tools/top/chart.h"

#define NEW_FOR_NS UINT64_C(10000000000)

/* Flags the entry. Entries of one job share a flag if they have the same kind and `key`. */
__attribute__((format(printf, 5, 6))) static void
raise_flag(struct gt_flags *flags, struct gt_top_entry *entry, enum gt_flag_kind kind,
           const char *key, const char *format, ...) {
    struct gt_builder text = {0};
    gt_builder_printf(&text, "%d %s %s", kind, entry->process->job, key);
    size_t index = gt_names_add(&flags->keys, text.data)->index;
    if (index == flags->count) {
        va_list arguments;
        va_start(arguments, format);
        gt_builder_clear(&text);
        gt_builder_vprintf(&text, format, arguments);
        va_end(arguments);
        flags->items = gt_reserve(flags->items, &flags->capacity, index + 1, sizeof(void *));
        flags->items[flags->count++] = gt_alloc(sizeof(struct gt_flag));
        *flags->items[index] = (struct gt_flag){.kind = kind, .what = gt_builder_take(&text)};
    }
    gt_builder_free(&text);
    struct gt_flag *flag = flags->items[index];
    flag->entries = gt_reserve(flag->entries, &flag->capacity, flag->count + 1, sizeof(void *));
    flag->entries[flag->count++] = entry;
    if (kind != GT_FLAG_LOSSES && (!entry->flag || kind < entry->flag->kind)) {
        entry->flag = flag;
    }
}

static const char *text_of(const struct gt_site *site) {
    return site ? site->text : "an unknown line";
}

static struct gt_short_text age_text(uint64_t ns) {
    struct gt_short_text out;
    uint64_t s = ns / 1000000000;
    snprintf(out.text, sizeof out.text, "%u %s", (unsigned)(s < 120 ? s : s / 60),
             s < 120 ? "s" : "min");
    return out;
}

/* The line comes before the operation, whose name may be too long for the screen. */
static void flag_streams(struct gt_flags *flags, struct gt_top_entry *entry) {
    for (size_t i = 0; entry->gpu && i < entry->gpu->stream_count; i++) {
        const struct gt_live_stream *stream = &entry->gpu->streams[i];
        if (!stream->is_stuck) {
            continue;
        }
        struct gt_builder where = {0};
        gt_builder_printf(&where, "at %s%s, in %s", stream->may_be_later ? "or after " : "",
                          text_of(stream->site), stream->operation);
        raise_flag(flags, entry, GT_FLAG_STUCK, where.data,
                   "stream %" PRIu64 "%s%s%s has stopped for %s %s", stream->number,
                   stream->name ? " (" : "", stream->name ? stream->name : "",
                   stream->name ? ")" : "", age_text(stream->age_ns).text, where.data);
        gt_builder_free(&where);
    }
}

static bool has_stuck_stream(const struct gt_live_process *process) {
    for (size_t gpu = 0; gpu < process->gpu_count; gpu++) {
        for (size_t i = 0; i < process->gpus[gpu]->stream_count; i++) {
            if (process->gpus[gpu]->streams[i].is_stuck) {
                return true;
            }
        }
    }
    return false;
}

static void flag_process(struct gt_flags *flags, struct gt_top_entry *entry) {
    const struct gt_live_process *process = entry->process;
    struct gt_builder what = {0};
    if (process->fault) {
        raise_flag(flags, entry, GT_FLAG_FAULT, process->fault, "GPU fault: %s", process->fault);
    }
    if (process->state == GT_LIVE_KILLED && process->code) {
        gt_builder_printf(&what, "killed by signal %" PRIu64 " (%s)", process->code,
                          strsignal((int)process->code));
    } else if (process->state == GT_LIVE_KILLED) {
        gt_builder_put(&what, "killed or crashed");
    } else if (process->state == GT_LIVE_EXITED && process->code) {
        gt_builder_printf(&what, "exited with status %" PRIu64, process->code);
    }
    if (what.size) {
        raise_flag(flags, entry, GT_FLAG_DEATH, what.data, "%s%s", what.data,
                   process->state == GT_LIVE_KILLED ? "; gtrace stats says where it was" : "");
    } else if (process->is_stuck && process->open_call.function && !has_stuck_stream(process)) {
        gt_builder_printf(&what, "at %s, in %s", text_of(process->open_call.site),
                          process->open_call.function);
        raise_flag(flags, entry, GT_FLAG_STUCK, what.data, "a call has not returned for %s %s",
                   age_text(process->open_call.age_ns).text, what.data);
    }
    gt_builder_free(&what);
    if (process->state == GT_LIVE_SILENT) {
        raise_flag(flags, entry, GT_FLAG_SILENT, "",
                   "no longer writing its trace; it may be suspended, or in a debugger");
    }
    if (entry->reading.errors && process->last_error) {
        raise_flag(flags, entry, GT_FLAG_ERRORS, process->last_error,
                   "calls have failed, the latest with %s", process->last_error);
    }
    if (process->has_losses) {
        raise_flag(flags, entry, GT_FLAG_LOSSES, "",
                   "a part of the trace was dropped or damaged before it was read");
    }
}

static void flag_not_stuck(struct gt_flags *flags, struct gt_top_entries job) {
    size_t stuck = 0;
    for (size_t i = 0; i < job.count; i++) {
        stuck += job.items[i].process->is_stuck;
    }
    for (size_t i = 0; stuck > job.count / 2 && i < job.count; i++) {
        const struct gt_live_process *process = job.items[i].process;
        if (!process->is_stuck && process->state == GT_LIVE_RUNNING) {
            raise_flag(flags, &job.items[i], GT_FLAG_NOT_STUCK, "",
                       "not stuck, unlike most of the job, which may be waiting for it");
        }
    }
}

/* Whether a process's figures say anything about the pace of its job. One that has ended may be of
 * the run before. */
static bool is_comparable(const struct gt_live_process *process, bool job_runs) {
    return gt_live_has_ended(process)
               ? !job_runs
               : !process->is_stuck && !process->is_paused && process->state != GT_LIVE_SILENT;
}

/* Flags the entries whose figure is far from their job's median, both by itself and compared with
 * how much the others vary. An entry that covers only a part of the window is not judged. */
static void flag_odd(struct gt_flags *flags, struct gt_top_entries job, enum gt_metric metric,
                     const char *noun) {
    double *values = gt_alloc(2 * job.count * sizeof *values);
    double *distances = values + job.count;
    uint64_t longest_ns = 0;
    size_t judged = 0;
    bool job_runs = false;
    for (size_t i = 0; i < job.count; i++) {
        longest_ns = gt_max(longest_ns, job.items[i].reading.covered_ns);
        job_runs |= !gt_live_has_ended(job.items[i].process);
    }
    for (size_t i = 0; i < job.count; i++) {
        const struct gt_reading *reading = &job.items[i].reading;
        bool is_judged =
            reading->covered_ns > longest_ns / 2 && is_comparable(job.items[i].process, job_runs);
        values[i] = is_judged ? reading->values[metric] : NAN;
        judged += !isnan(values[i]);
    }
    double median = gt_median_of(values, job.count);
    for (size_t i = 0; i < job.count; i++) {
        distances[i] = fabs(values[i] - median);
    }
    double limit =
        fmax(metric == GT_METRIC_STEP ? median / 4 : 0.1, 5 * gt_median_of(distances, job.count));
    for (size_t i = 0; judged >= 3 && i < job.count; i++) {
        struct gt_top_entry *entry = &job.items[i];
        if (distances[i] > limit && !entry->flag) {
            struct gt_short_text value = gt_reading_text(&entry->reading, metric);
            struct gt_builder key = {0};
            gt_builder_printf(&key, "%s %s", noun, value.text);
            raise_flag(flags, entry, GT_FLAG_ODD, key.data, "%s is %s, and the job's median %s",
                       noun, value.text, gt_metric_text(metric, median, GT_CERTAIN).text);
            gt_builder_free(&key);
        }
    }
    free(values);
}

/* Adds "rank 3", "ranks 0-2, 4-63" or "server 412 and 2 more". */
static void name_entries(struct gt_flag *flag) {
    const struct gt_top_entry *first = flag->entries[0];
    size_t processes = 0;
    bool all_ranked = true;
    for (size_t i = 0; i < flag->count; i++) {
        processes += i == 0 || flag->entries[i]->process != flag->entries[i - 1]->process;
        all_ranked &= flag->entries[i]->process->member->rank >= 0;
    }
    if (processes == 1 || !all_ranked) {
        gt_builder_put(&flag->text, first->process->member->label);
        if (processes > 1) {
            gt_builder_printf(&flag->text, " and %zu more", processes - 1);
        } else if (flag->count < first->process->gpu_count) {
            gt_builder_printf(&flag->text, ", GPU %" PRIu64, first->gpu->ordinal);
        }
        return;
    }
    for (size_t i = 0, ranges = 0; i < flag->count; ranges++) {
        int64_t from = flag->entries[i]->process->member->rank;
        int64_t to = from;
        if (ranges == 4) {
            gt_builder_printf(&flag->text, "... (%zu in all)", processes);
            break;
        }
        for (; i < flag->count && flag->entries[i]->process->member->rank - 1 <= to; i++) {
            to = flag->entries[i]->process->member->rank;
        }
        gt_builder_printf(&flag->text, "%s%" PRId64, ranges ? ", " : "ranks ", from);
        if (to > from) {
            gt_builder_printf(&flag->text, "-%" PRId64, to);
        }
    }
}

static int by_gravity(const void *left, const void *right) {
    const struct gt_flag *a = *(struct gt_flag *const *)left;
    const struct gt_flag *b = *(struct gt_flag *const *)right;
    return a->kind != b->kind     ? gt_compare(a->kind, b->kind)
           : a->count != b->count ? gt_compare(a->count, b->count)
                                  : strverscmp(a->text.data, b->text.data);
}

void gt_flags_find(struct gt_flags *flags, struct gt_top_entries entries) {
    for (size_t i = 0; i < entries.count; i++) {
        flag_streams(flags, &entries.items[i]);
        flag_process(flags, &entries.items[i]);
    }
    for (size_t first = 0, end = 0; first < entries.count; first = end) {
        const char *name = entries.items[first].process->job;
        while (end < entries.count && strcmp(entries.items[end].process->job, name) == 0) {
            end++;
        }
        struct gt_top_entries job = {entries.items + first, end - first};
        flag_not_stuck(flags, job);
        flag_odd(flags, job, GT_METRIC_STEP, "the step");
        flag_odd(flags, job, GT_METRIC_COMMUNICATION, "the time in collectives");
        flag_odd(flags, job, GT_METRIC_BUSY, "the busy share");
    }
    for (size_t i = 0; i < flags->count; i++) {
        name_entries(flags->items[i]);
        gt_builder_printf(&flags->items[i]->text, ": %s", flags->items[i]->what);
    }
    if (flags->count) {
        qsort(flags->items, flags->count, sizeof(void *), by_gravity);
    }
}

void gt_flags_free(struct gt_flags *flags) {
    for (size_t i = 0; i < flags->count; i++) {
        gt_builder_free(&flags->items[i]->text);
        free(flags->items[i]->entries);
        free(flags->items[i]->what);
        free(flags->items[i]);
    }
    free(flags->items);
    gt_names_free(&flags->keys);
}

static const char *running_state(const struct gt_top_entry *entry) {
    const struct gt_live_process *process = entry->process;
    if (entry->flag && entry->flag->kind == GT_FLAG_STUCK) {
        return "STUCK";
    }
    if (process->state == GT_LIVE_SILENT || process->is_paused) {
        return process->state == GT_LIVE_SILENT ? "silent" : "paused";
    }
    if (entry->flag) {
        return entry->flag->kind == GT_FLAG_ERRORS ? "errors" : "odd";
    }
    return gt_saturating_sub(process->alive_ns, process->member->origin_ns) < NEW_FOR_NS
               ? "new"
               : gt_setting_word(GT_SETTING_TIMING, process->mode);
}

struct gt_short_text gt_top_entry_state(const struct gt_top_entry *entry) {
    const struct gt_live_process *process = entry->process;
    struct gt_short_text out;
    if (process->state == GT_LIVE_EXITED && !process->fault) {
        snprintf(out.text, sizeof out.text, "exit %u", (unsigned)process->code);
        return out;
    }
    snprintf(out.text, sizeof out.text, "%s",
             process->fault                     ? "FAULT"
             : process->state == GT_LIVE_KILLED ? "KILLED"
             : process->state == GT_LIVE_EXECED ? "exec"
             : process->state == GT_LIVE_SAVED  ? "saved"
                                                : running_state(entry));
    return out;
}
