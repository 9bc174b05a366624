#include "tools/analyze/unjudged.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/numbers.h"
#include "tools/base/text.h"
#include "tools/query/notes.h"

extern const struct gt_finding_kind gt_straggler;

enum {
    /* The timeline is judged if at most one operation has no time for this many that have one. */
    TIMED_FOR_EACH_UNTIMED = 10,
    NOTABLE_PART = 20,
    LINE_WIDTH = 96,
};

void gt_unjudged_add(struct gt_unjudged *unjudged, struct gt_omission omission,
                     const struct gt_member *member, const char *format, ...) {
    for (size_t i = 0; i < unjudged->count; i++) {
        struct gt_omission *known = &unjudged->items[i];
        if (known->kinds == omission.kinds && known->is_partial == omission.is_partial &&
            strcmp(known->cause, omission.cause) == 0) {
            known->processes++;
            return;
        }
    }
    struct gt_builder reason = {0};
    va_list arguments;
    va_start(arguments, format);
    gt_builder_vprintf(&reason, format, arguments);
    va_end(arguments);
    omission.reason = gt_builder_take(&reason);
    omission.member = member;
    omission.processes = 1;
    unjudged->items =
        gt_reserve(unjudged->items, &unjudged->capacity, unjudged->count + 1, sizeof omission);
    unjudged->items[unjudged->count++] = omission;
}

uint64_t gt_omission_bit(const struct gt_finding_kind *kind) {
    size_t index = 0;
    while (gt_finding_kinds[index] != kind) {
        index++;
    }
    return UINT64_C(1) << index;
}

static uint64_t all_kinds(void) {
    uint64_t kinds = 0;
    for (size_t i = 0; gt_finding_kinds[i]; i++) {
        kinds |= UINT64_C(1) << i;
    }
    return kinds;
}

/* Returns the kinds whose gains come from the timeline, and that the job could have. */
static uint64_t timeline_kinds(const struct gt_job *job) {
    uint64_t kinds = 0;
    for (size_t i = 0; gt_finding_kinds[i]; i++) {
        const struct gt_finding_kind *kind = gt_finding_kinds[i];
        kinds |= (uint64_t)(kind->cost != GT_COSTS_NO_TIME && !kind->is_exact) << i;
    }
    return job->count > 1 ? kinds : kinds & ~gt_omission_bit(&gt_straggler);
}

/* Returns why the trace lacks a part of the run that it was meant to have, or NULL. */
static const char *loss_of(const struct gt_trace *trace, bool has_start) {
    const struct gt_file_state *file = &trace->file;
    return file->damaged_chunks                    ? "Some of the file is damaged"
           : file->cut                             ? "The file is cut short"
           : file->buffers_missing                 ? "The newest records are in another file"
           : file->has_status && file->status.lost ? "Some calls were lost"
           : (file->first_frame || file->losses) && !has_start
               ? "The older part of the trace was dropped"
           : trace->unseen_count ? "Some calls went untraced"
                                 : NULL;
}

static const char *commonest_untimed_cause(const struct gt_trace *trace) {
    size_t commonest = 0;
    for (size_t cause = 0; cause < GT_TIMING_COUNT; cause++) {
        if (trace->untimed_by_cause[cause] > trace->untimed_by_cause[commonest]) {
            commonest = cause;
        }
    }
    return gt_untimed_cause_text(commonest);
}

static uint64_t timed_ops(const struct gt_trace *trace) {
    const uint64_t *ops = trace->ops_by_quality;
    return ops[GT_MEASURED] + ops[GT_GROUPED] + ops[GT_ESTIMATED] + ops[GT_INFERRED] -
           trace->sampled_nodes;
}

static void add_untimed(struct gt_unjudged *unjudged, const struct gt_trace *trace,
                        bool is_partial) {
    uint64_t untimed = trace->ops_by_quality[GT_UNTIMED];
    gt_unjudged_add(
        unjudged,
        (struct gt_omission){.cause = "untimed",
                             .kinds = timeline_kinds(trace->member->job),
                             .is_partial = is_partial},
        trace->member, "%" PRIu64 " of the %" PRIu64 " GPU operations ha%s no time: %s.", untimed,
        untimed + timed_ops(trace), untimed == 1 ? "s" : "ve", commonest_untimed_cause(trace));
}

bool gt_unjudged_add_trace(struct gt_unjudged *unjudged, const struct gt_trace *trace,
                           bool has_start, bool is_timed) {
    const struct gt_member *member = trace->member;
    const char *loss = loss_of(trace, has_start);
    if (loss) {
        gt_unjudged_add(
            unjudged,
            (struct gt_omission){.cause = "lost-records", .kinds = all_kinds(), .is_partial = true},
            member, "%s, so a part of the run is missing.", loss);
    }
    if (member->job->unreadable_count && member->index == 0) {
        gt_unjudged_add(
            unjudged,
            (struct gt_omission){.cause = "unreadable", .kinds = all_kinds(), .is_partial = true},
            NULL, "%zu of the traces could not be read.", member->job->unreadable_count);
    }
    if (gt_trace_has_replays(trace)) {
        gt_unjudged_add(
            unjudged,
            (struct gt_omission){.cause = "replayed", .kinds = timeline_kinds(member->job)}, member,
            "Replays for hardware counters held the program up. Analyze a trace from "
            "gtrace record too.");
        return false;
    }
    if (is_timed ||
        trace->ops_by_quality[GT_UNTIMED] <= timed_ops(trace) / TIMED_FOR_EACH_UNTIMED) {
        return true;
    }
    if (trace->mode == GT_MODE_OFF) {
        gt_unjudged_add(
            unjudged,
            (struct gt_omission){.cause = "timing-off", .kinds = timeline_kinds(member->job)},
            member,
            "Timing was off. --timing=sampled is enough to judge them, and costs "
            "little more.");
    } else {
        add_untimed(unjudged, trace, false);
    }
    return false;
}

void gt_unjudged_add_unknown_time(struct gt_unjudged *unjudged, const struct gt_trace *trace,
                                  const struct gt_base *base) {
    if (trace->ops_by_quality[GT_UNTIMED] &&
        base->shares_ns[GT_SHARE_UNKNOWN] > base->ns / NOTABLE_PART) {
        add_untimed(unjudged, trace, true);
    }
}

void gt_unjudged_finish(struct gt_unjudged *unjudged, uint64_t unwanted) {
    size_t kept = 0;
    for (size_t i = 0; i < unjudged->count; i++) {
        struct gt_omission omission = unjudged->items[i];
        omission.kinds &= ~unwanted;
        if (omission.kinds) {
            unjudged->items[kept++] = omission;
        } else {
            free(omission.reason);
        }
    }
    unjudged->count = kept;
    if (unwanted & all_kinds()) {
        gt_unjudged_add(unjudged,
                        (struct gt_omission){.cause = "not-asked", .kinds = unwanted & all_kinds()},
                        NULL, "-r left them out.");
    }
}

static void print_kinds(const struct gt_omission *omission, FILE *file) {
    if (omission->kinds == all_kinds()) {
        fputs("All findings", file);
        return;
    }
    int column = 0;
    for (size_t i = 0; gt_finding_kinds[i]; i++) {
        const char *id = gt_finding_kinds[i]->id;
        if (omission->kinds >> i & 1) {
            bool wraps = column + (int)strlen(id) > LINE_WIDTH;
            fputs(wraps ? ",\n" : column ? ", " : "", file);
            column = (wraps ? 0 : column) + fprintf(file, "%s", id) + 2;
        }
    }
}

void gt_unjudged_print(const struct gt_unjudged *unjudged, FILE *file) {
    if (unjudged->count) {
        fputs("\n======== Not judged:\n", file);
    }
    for (size_t i = 0; i < unjudged->count; i++) {
        const struct gt_omission *omission = &unjudged->items[i];
        const struct gt_member *member = omission->member;
        fputc('\n', file);
        print_kinds(omission, file);
        fputs(omission->is_partial ? " (in part)\n" : "\n", file);
        if (member && member->job->count > 1) {
            gt_text_line(file, "   Who:   %zu of %zu processes; the reason is that of %s",
                         omission->processes, member->job->count, member->label);
        }
        gt_text_line(file, "   Why:   %s", omission->reason);
    }
}

void gt_unjudged_add_json(const struct gt_unjudged *unjudged, struct gt_json *json,
                          const char *newline) {
    gt_json_begin_array(json, "not_judged");
    for (size_t i = 0; i < unjudged->count; i++) {
        const struct gt_omission *omission = &unjudged->items[i];
        gt_json_break(json, newline);
        gt_json_begin_object(json, NULL);
        gt_json_string(json, "cause", omission->cause);
        gt_json_begin_array(json, "findings");
        for (size_t kind = 0; gt_finding_kinds[kind]; kind++) {
            if (omission->kinds >> kind & 1) {
                gt_json_string(json, NULL, gt_finding_kinds[kind]->id);
            }
        }
        gt_json_end(json);
        gt_json_bool(json, "in_part", omission->is_partial);
        gt_json_name(json, "reason", omission->reason);
        gt_json_name(json, "process", omission->member ? omission->member->label : NULL);
        if (omission->member) {
            gt_json_unsigned(json, "processes", omission->processes);
        } else {
            gt_json_null(json, "processes");
        }
        gt_json_end(json);
    }
    gt_json_end(json);
}

void gt_unjudged_free(struct gt_unjudged *unjudged) {
    for (size_t i = 0; i < unjudged->count; i++) {
        free(unjudged->items[i].reason);
    }
    free(unjudged->items);
}
