#include "tools/query/notes.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/certainty.h"
#include "tools/base/duration.h"
#include "tools/base/numbers.h"
#include "tools/base/text.h"
#include "tools/query/mode_note.h"

/* Below this, the ordinary errors of estimates could explain what the waits show. */
#define LEAST_UNEXPLAINED_NS UINT64_C(50000000)

/* All the notes of one kind, merged across traces. */
struct gt_note_source {
    const char *first_path;
    char *first_text;
    size_t traces;
    bool differ;
    bool is_minor;     /* it asks nothing of the user; its short form is its text up to the colon */
    uint64_t count;    /* the sum over the traces, for a note that has a count; otherwise 0 */
    uint64_t inferred; /* how many of those have estimates in totals */
    const char *adjective, *noun;
    char *explanation;
};

struct target {
    struct gt_notes *notes;
    const char *path;
    bool is_minor;
};

/* Returns the target for notes that ask nothing of the user. */
#define MINOR(to) (&(const struct target){(to)->notes, (to)->path, .is_minor = true})

static const char *const untimed_causes[GT_TIMING_COUNT] = {
    [GT_TIMED] = "their readings are missing from the trace",
    [GT_UNTIMED_OFF] = "timing was off",
    [GT_UNTIMED_POOL] = "too many were in flight for the pool of marks",
    [GT_UNTIMED_REFUSED] = "the driver refused a mark",
    [GT_UNTIMED_CLOSING] = "their context or process was closing",
    [GT_UNTIMED_UNSAMPLED] = "none like them was among the samples",
    [GT_UNTIMED_ONE_QUEUE] = "with CUDA_DEVICE_MAX_CONNECTIONS=1, a mark would have held other "
                             "streams back (--timing=all times them regardless)",
    [GT_UNTIMED_CHAIN] = "an event right after them would have kept other work from overlapping, "
                         "and no later one came in time (--timing=all times them regardless)",
    [GT_UNTIMED_REPLAYED] = "replayed to read hardware counters, which `gtrace metrics -i` prints; "
                            "such calls are left out, but ranges include them",
    [GT_UNTIMED_OVERLAP] =
        "an event would have kept dependent launches from overlapping, and stamps "
        "could not be used (--timing=all times them regardless)",
    [GT_UNTIMED_HELD] = "their stream may have been held, and marks would have filled its queue",
};

const char *gt_untimed_cause_text(enum gt_timing_status cause) {
    return untimed_causes[cause];
}

/* Adds a note, and takes ownership of `text`. Notes with the same `kind` string are merged. */
static struct gt_note_source *merge_note(const struct target *target, const char *kind,
                                         char *text) {
    struct gt_notes *notes = target->notes;
    size_t index = gt_names_add(&notes->kinds, kind)->index;
    notes->sources =
        gt_reserve(notes->sources, &notes->capacity, index + 1, sizeof *notes->sources);
    struct gt_note_source *source = &notes->sources[index];
    if (source->traces++ == 0) {
        source->first_path = target->path;
        source->first_text = text;
        source->is_minor = target->is_minor;
    } else {
        source->is_minor &= target->is_minor;
        source->differ |= strcmp(text, source->first_text) != 0;
        free(text);
    }
    return source;
}

/* Adds a formatted note. Notes with the same format string are merged. */
__attribute__((format(printf, 2, 3))) static void add_note(const struct target *target,
                                                           const char *format, ...) {
    struct gt_builder text = {0};
    va_list arguments;
    va_start(arguments, format);
    gt_builder_vprintf(&text, format, arguments);
    va_end(arguments);
    merge_note(target, format, gt_builder_take(&text));
}

static char *format_count(uint64_t count, uint64_t inferred, const char *adjective,
                          const char *noun, const char *explanation) {
    struct gt_builder text = {0};
    gt_builder_printf(&text, "%" PRIu64 " %s %s%s: %s", count, adjective, noun,
                      count == 1 ? "" : "s", explanation);
    if (inferred) {
        gt_builder_put(&text, "; totals have estimates for ");
        if (inferred < count) {
            gt_builder_printf(&text, "%" PRIu64 " of ", inferred);
        }
        gt_builder_put(&text, "them, from the timed ones like them");
    }
    return gt_builder_take(&text);
}

/* Like add_count_note, and also says that totals have estimates for `inferred` of them. */
static void add_untimed_note(const struct target *target, uint64_t count, uint64_t inferred,
                             const char *adjective, const char *noun, const char *explanation) {
    if (!count) {
        return;
    }
    char *kind = format_count(0, 0, adjective, noun, explanation);
    struct gt_note_source *source =
        merge_note(target, kind, format_count(count, inferred, adjective, noun, explanation));
    if (!source->explanation) {
        source->adjective = adjective;
        source->noun = noun;
        source->explanation = gt_copy_text(explanation, strlen(explanation));
    }
    source->count = gt_saturating_add(source->count, count);
    source->inferred = gt_saturating_add(source->inferred, inferred);
    free(kind);
}

/* Adds the note "COUNT ADJECTIVE NOUNs: EXPLANATION", unless `count` is 0. */
static void add_count_note(const struct target *target, uint64_t count, const char *adjective,
                           const char *noun, const char *explanation) {
    add_untimed_note(target, count, 0, adjective, noun, explanation);
}

static void note_file(const struct target *target, const struct gt_trace *trace) {
    const struct gt_file_state *file = &trace->file;
    const struct gt_job *job = trace->member->job;
    if (job && trace->member->index == 0) {
        add_count_note(&(struct target){target->notes, .path = job->first_unreadable},
                       job->unreadable_count, "unreadable", "trace",
                       "left out, so the result is incomplete");
    }
    if (file->running) {
        add_note(target, "the process is still running; this is its trace so far");
    }
    if (file->losses & GT_LOSS_TRUNCATED) {
        add_note(target, "the file was truncated while it was being written; calls from before "
                         "then are missing");
    } else if (file->cut) {
        add_note(target, "the file is cut short; what came after the cut is missing");
    }
    add_count_note(target, file->damaged_chunks, "damaged", "chunk",
                   "skipped, with the records in them");
    if (file->buffers_missing) {
        add_note(target,
                 "the newest records are missing: their buffers lay in another file, on host %s",
                 trace->host);
    }
    if (file->losses & GT_LOSS_DISK_SPACE) {
        add_note(target, "an older part was dropped to leave room on the disk");
    } else if (file->first_frame && !file->losses && trace->max_bytes) {
        add_note(target,
                 "an older part was dropped to stay within the max-size of %" PRIu64 " bytes",
                 trace->max_bytes);
    } else if (file->first_frame && !file->losses) {
        add_note(target, "an older part of the trace is missing");
    }
    add_count_note(target, file->has_status ? file->status.lost : 0, "lost", "call",
                   "not recorded, and in no count");
}

static void note_part(const struct target *target, const struct gt_trace *trace) {
    const struct gt_member *member = trace->member;
    if (!gt_member_has_period(member) && trace->file.status.ending != GT_ENDING_SAVED) {
        return;
    }
    struct gt_trace_times times;
    struct gt_error ignored;
    if (gt_trace_times_read(&times, member, &ignored)) {
        struct gt_period wall = {gt_trace_times_unix_ns(&times, times.start_ns),
                                 gt_trace_times_unix_ns(&times, times.end_ns + 1)};
        add_note(
            target, "this is a saved part of the run: %s (%s, from %s into the run)",
            gt_wall_text_of_period(wall).text,
            gt_duration_of(gt_saturating_sub((uint64_t)times.end_ns + 1, (uint64_t)times.start_ns))
                .text,
            gt_duration_of(gt_member_time(member, (uint64_t)times.start_ns)).text);
    }
    gt_trace_times_free(&times);
}

static void note_timing(const struct target *target, const struct gt_trace *trace) {
    for (size_t cause = 0; cause < GT_TIMING_COUNT; cause++) {
        uint64_t inferred = cause == GT_UNTIMED_UNSAMPLED ? 0 : trace->inferred_by_cause[cause];
        add_untimed_note(target, gt_saturating_add(trace->untimed_by_cause[cause], inferred),
                         inferred, "untimed", "operation", untimed_causes[cause]);
    }
    add_count_note(target, trace->ops_by_quality[GT_UNFINISHED], "unfinished", "operation",
                   "counted, but never seen to finish");
    add_count_note(MINOR(target), trace->ops_by_quality[GT_ESTIMATED] - trace->modelled_copies,
                   "estimated", "duration",
                   "a thread was interrupted, a launch blocked, a stream or the GPU was shared, or "
                   "a span was cut to fit "
                   "its call and its wait");
    add_count_note(MINOR(target), trace->ops_by_quality[GT_GROUPED] - trace->chained_ops, "grouped",
                   "operation", "each has a share of a span that covers several");
    add_count_note(
        MINOR(target), trace->chained_ops, "grouped", "kernel",
        "to keep their overlap, each chain of dependent launches is one span, which they "
        "share; --timing=all times each, but ends the overlap");
    add_count_note(MINOR(target), trace->inferred_by_cause[GT_UNTIMED_UNSAMPLED], "unsampled",
                   "operation", "totals and averages are estimates, from the timed ones like them");
    add_count_note(
        MINOR(target),
        trace->inferred_by_cause[GT_UNTIMED_UNSAMPLED] || trace->inferred_by_cause[GT_UNTIMED_POOL]
            ? trace->outlying_samples
            : 0,
        "outlying", "sample",
        "far longer than those like them, so counted once and left out of the estimates; if "
        "the work really varies so, its totals are too low");
    if (trace->uncalibrated) {
        add_note(MINOR(target),
                 "default calibration: short operations may be off by a few microseconds");
    }
}

/*
 * Warns when the kernels are so short that the correction for the marks' overhead dominates. That
 * overhead varies by about 20%, so once it exceeds a quarter of the kernels' time, the error in
 * that time may exceed 5%.
 */
static void note_short_kernels(const struct target *target, const struct gt_trace *trace) {
    static const double large_share = 0.25;
    enum {
        FEWEST_KERNELS = 10
    };
    if (trace->kernels.count >= FEWEST_KERNELS &&
        trace->kernels.corrections_ns > large_share * trace->kernels.total_ns) {
        double to_mean_us = 1 / (1000 * (double)trace->kernels.count);
        const char *remedy = NULL;
        unsigned modes = gt_timing_modes_between(trace, 0, UINT64_MAX);
        if (modes != 1U << GT_MODE_PRECISE && trace->kernels.gatable > trace->kernels.count / 2) {
            remedy = "--timing=precise narrows the error";
        } else if (modes != 1U << GT_MODE_STAMPS &&
                   trace->kernels.stampable > trace->kernels.count / 2) {
            remedy = "--timing=stamps narrows the error";
        }
        add_note(
            remedy ? target : MINOR(target),
            "short kernels: they average %.1f us, after %.1f us of the marks' own time was taken "
            "off, so their times are rough; %s",
            trace->kernels.total_ns * to_mean_us, trace->kernels.corrections_ns * to_mean_us,
            remedy ? remedy : "for exact ones, use the vendor's profiler");
    }
}

static void note_graphs(const struct target *target, const struct gt_trace *trace) {
    static const char *const causes[GT_NODE_TIMING_COUNT] = {
        [GT_NODES_TIMED] = "their nodes' readings are missing from the trace",
        [GT_NODES_UNSUPPORTED] = ("their nodes cannot be timed, as with conditional or allocation "
                                  "nodes, with HIP, or beside another profiler"),
        [GT_NODES_UNTIMED] = "there was no room for the marks of their nodes",
        [GT_NODES_SAMPLED] = "their nodes' readings are missing from the trace",
    };
    bool asked = !trace->whole_graphs_by_cause[GT_NODES_NOT_ASKED] || trace->mode == GT_MODE_OFF;
    add_count_note(target, trace->ops_by_quality[GT_IN_GRAPH] - trace->estimated_nodes, "in-graph",
                   "operation",
                   asked
                       ? "counted, but without times of their own"
                       : "counted, but timed only as whole graph launches; --cuda-graph-trace=node "
                         "times each");
    add_count_note(MINOR(target), trace->estimated_nodes - trace->guessed_nodes, "unsampled",
                   "graph node",
                   "their times are estimates, from the timed ones like them and their launches");
    add_count_note(MINOR(target), trace->guessed_nodes, "never-timed", "graph node",
                   "nothing like them was timed, so each has only a share of its launch's time");
    for (size_t cause = 0; cause < GT_NODE_TIMING_COUNT; cause++) {
        add_count_note(target, causes[cause] ? trace->whole_graphs_by_cause[cause] : 0, "one-span",
                       "graph run", causes[cause]);
    }
    add_count_note(target, trace->conditional_graphs, "conditional", "graph run",
                   "what the conditional nodes ran is in no count");
    add_count_note(target, trace->opaque_graphs, "opaque", "graph run",
                   "some or all of the work inside is in no count");
}

static void note_changes(const struct target *target, const struct gt_trace *trace) {
    struct gt_builder text = {0};
    bool does_more = gt_mode_note_add(&text, trace, target->notes->are_whole ? 100 : 4);
    if (text.size) {
        merge_note(does_more ? target : MINOR(target), "changed while it ran",
                   gt_builder_take(&text));
    }
    gt_builder_free(&text);
}

static void note_ranges(const struct target *target, const struct gt_trace *trace) {
    add_count_note(MINOR(target), trace->windows, "capture", "window",
                   "what the program did at other times is in no count");
    add_count_note(target, trace->unended_ranges, "unended", "range",
                   "counted up to the end of the trace, or to the pop of a range around");
    add_count_note(target, trace->unmatched_ends, "unmatched", "range end",
                   "the start is not in the trace, so there is no such range in any count");
}

static void note_unseen(const struct target *target, const struct gt_trace *trace) {
    enum {
        MOST_NAMED = 8
    };
    struct gt_builder names = {0};
    size_t count = 0;
    bool used_hsa = false;
    gt_builder_put(&names, "calls went untraced through ");
    for (size_t i = 0; i < trace->unseen_count; i++) {
        const struct gt_unseen *unseen = &trace->unseen[i];
        if (strncmp(unseen->name, "hsa_", strlen("hsa_")) == 0) {
            used_hsa = true;
        } else if (++count <= MOST_NAMED) {
            gt_builder_printf(&names, "%s%s", count > 1 ? ", " : "", unseen->name);
            if (unseen->version) {
                gt_builder_printf(&names, " (version %" PRIu64 ")", unseen->version);
            }
        }
    }
    if (count > MOST_NAMED) {
        gt_builder_put(&names, " and others, which gtrace dump lists");
    }
    if (used_hsa) {
        add_note(target, "the process used AMD's HSA runtime directly, as OpenMP offload does; "
                         "that GPU work was not traced, and is missing from every report");
    }
    add_count_note(target, count, "unseen", "entry point", gt_builder_text(&names));
    gt_builder_free(&names);
}

/* Writes a PY_VERSION_HEX as Python does, such as 3.16.0 or 3.16.0a1. */
static void add_python_version(struct gt_builder *out, uint32_t version) {
    static const char *const stages[16] = {[0xa] = "a", [0xb] = "b", [0xc] = "rc"};
    gt_builder_printf(out, "%u.%u", version >> 24, version >> 16 & 0xff);
    /* The library cannot tell the rest before 3.11. */
    if (version >= 0x030b0000) {
        gt_builder_printf(out, ".%u", version >> 8 & 0xff);
    }
    if (stages[version >> 4 & 0xf]) {
        gt_builder_printf(out, "%s%u", stages[version >> 4 & 0xf], version & 0xf);
    }
}

static void note_python(const struct target *target, const struct gt_trace *trace) {
    unsigned problems = trace->python_problems;
    struct gt_builder version = {0};
    if (trace->python_version) {
        add_python_version(&version, trace->python_version);
    } else {
        gt_builder_put(&version, "before 3.9");
    }
    if (problems >> GT_PYTHON_UNKNOWN_VERSION & 1) {
        add_note(target, "no Python lines: the gtrace that recorded this does not know Python %s",
                 gt_builder_text(&version));
    }
    if (problems >> GT_PYTHON_BAD_LAYOUT & 1) {
        add_note(target,
                 "Python lines are missing: this build of Python %s does not lay out its frames as "
                 "gtrace expects",
                 gt_builder_text(&version));
    }
    if (problems >> GT_PYTHON_NOT_CPYTHON & 1) {
        add_note(target, "no Python lines: gtrace reads the stacks of CPython, and this is PyPy");
    }
    if (problems >> GT_PYTHON_SUBINTERPRETERS & 1) {
        add_note(target, "some calls have no Python line: a subinterpreter existed, and before "
                         "Python 3.12 gtrace cannot tell which interpreter a thread is in");
    }
    if (problems >> GT_PYTHON_TOO_MANY_STACKS & 1) {
        add_note(target,
                 "some calls have no Python line: the process had more distinct Python stacks than "
                 "gtrace keeps%s",
                 trace->max_bytes ? " under this --max-size" : "");
    }
    gt_builder_free(&version);
}

void gt_notes_add(struct gt_notes *notes, const struct gt_trace *trace) {
    const struct target target = {notes, .path = trace->member->path};
    note_part(&target, trace);
    note_file(&target, trace);
    note_changes(&target, trace);
    note_timing(&target, trace);
    note_short_kernels(&target, trace);
    note_graphs(&target, trace);
    note_ranges(&target, trace);
    note_unseen(&target, trace);
    note_python(&target, trace);
    if (gt_trace_is_simulated(trace)) {
        add_note(&target, "the device is simulated; these are no real GPU's times");
    }
}

void gt_notes_add_file(struct gt_notes *notes, const struct gt_trace *trace) {
    const struct target target = {notes, .path = trace->member->path};
    note_part(&target, trace);
    note_file(&target, trace);
    if (gt_trace_is_simulated(trace)) {
        add_note(&target, "the device is simulated; these are no real GPU's figures");
    }
}

void gt_notes_add_losses(struct gt_notes *notes, const struct gt_trace *trace) {
    const struct target target = {notes, .path = trace->member->path};
    note_file(&target, trace);
    note_unseen(&target, trace);
}

void gt_notes_add_text(struct gt_notes *notes, const char *path, const char *text) {
    merge_note(&(struct target){notes, .path = path}, text, gt_copy_text(text, strlen(text)));
}

void gt_notes_add_filter(struct gt_notes *notes, const struct gt_filter *filter) {
    const struct target target = {notes, .path = filter->member->path};
    if (filter->lacks_range) {
        add_note(&target, "left out, since it has no instance %" PRIu64 " of the range '%s'",
                 filter->range_index, filter->range);
    }
    add_count_note(&target, filter->unplaced_ops, "unplaced", "in-graph operation",
                   "left out, since they have no times to filter by");
    if (filter->unexplained_ns > gt_max(LEAST_UNEXPLAINED_NS, filter->kept_ns / 4)) {
        add_note(&target,
                 "the waits show that work which was not timed took about %s longer than its "
                 "estimates, or was held up; the totals lack that time",
                 gt_duration_of(filter->unexplained_ns).text);
    }
}

const char *gt_notes_first_text(const struct gt_notes *notes, size_t kind) {
    return notes->sources[kind].first_text;
}

/* Returns the note's text for all its traces together, or NULL if that is the first's. */
static char *summed_text(const struct gt_note_source *source) {
    return source->count ? format_count(source->count, source->inferred, source->adjective,
                                        source->noun, source->explanation)
                         : NULL;
}

static void print_note(const struct gt_note_source *source, FILE *file) {
    if (source->traces == 1) {
        gt_text_line(file, "gtrace: %s: %s", source->first_path, source->first_text);
        return;
    }
    char *sum = source->differ ? summed_text(source) : NULL;
    const char *qualifier = sum ? "in all" : source->differ ? "much as in the first" : "each";
    gt_text_line(file, "gtrace: %s and %zu more, %s: %s", source->first_path, source->traces - 1,
                 qualifier, sum ? sum : source->first_text);
    free(sum);
}

static void add_short_form(struct gt_builder *line, const char *text) {
    gt_builder_put(line, line->size ? "; " : "");
    gt_builder_add(line, text, strcspn(text, ":"));
}

static bool explains_sign(const char *advice) {
    return strcmp(advice, gt_certainty_note(GT_ESTIMATE)) == 0 ||
           strcmp(advice, gt_certainty_note(GT_AT_LEAST)) == 0;
}

static void print_all(const struct gt_notes *notes, const struct gt_names *advice, FILE *file) {
    struct gt_builder minor = {0};
    for (size_t i = 0; i < advice->count; i++) {
        const char *text = advice->items[i]->text;
        if (!notes->are_whole && explains_sign(text)) {
            add_short_form(&minor, text);
        } else {
            gt_note("%s", text);
        }
    }
    for (size_t i = 0; i < notes->kinds.count; i++) {
        const struct gt_note_source *source = &notes->sources[i];
        if (!notes->are_whole && source->is_minor) {
            char *sum = summed_text(source);
            add_short_form(&minor, sum ? sum : source->first_text);
            free(sum);
        } else {
            print_note(source, file);
        }
    }
    if (minor.size) {
        gt_text_line(file, "gtrace: %s (see gtrace stats --notes)", gt_builder_text(&minor));
    }
    gt_builder_free(&minor);
}

void gt_notes_print(const struct gt_notes *notes, FILE *file) {
    print_all(notes, &(struct gt_names){0}, file);
}

void gt_notes_print_with_advice(const struct gt_notes *notes, const struct gt_names *advice) {
    print_all(notes, advice, stderr);
}

void gt_notes_describe_clocks(const struct gt_job *job, struct gt_builder *out) {
    const struct gt_alignment *alignment = &job->alignment;
    if (alignment->clocks) {
        gt_builder_printf(
            out,
            "the traces' %zu clocks are lined up by their collectives, whose ends then "
            "agree to %s; a steady error could be up to one transfer, about %s",
            alignment->clocks, gt_duration_of((uint64_t)fmin(alignment->spread_ns, 0x1p63)).text,
            gt_duration_of((uint64_t)alignment->transfer_ns).text);
        if (job->uses_wall_clock) {
            gt_builder_printf(
                out,
                "; %zu sets of them share none, and agree only as well as their wall clocks did",
                alignment->sets);
        }
    } else if (job->uses_wall_clock) {
        gt_builder_put(out, "the traces share no clock, and are lined up by their wall clocks: "
                            "durations hold, but times of different hosts or boots agree only as "
                            "well as those clocks did");
    }
}

void gt_notes_print_job(const struct gt_job *job, FILE *file) {
    struct gt_builder text = {0};
    gt_notes_describe_clocks(job, &text);
    if (text.size) {
        gt_text_line(file, "gtrace: %s", text.data);
    }
    gt_builder_free(&text);
}

void gt_notes_free(struct gt_notes *notes) {
    for (size_t i = 0; i < notes->kinds.count; i++) {
        free(notes->sources[i].first_text);
        free(notes->sources[i].explanation);
    }
    gt_names_free(&notes->kinds);
    free(notes->sources);
    *notes = (struct gt_notes){0};
}
