/* Prints what changed in a period, as text or as JSON. */
#include <inttypes.h>

#include "tools/analyze/changes.h"
#include "tools/base/duration.h"
#include "tools/base/numbers.h"
#include "tools/base/text.h"

enum {
    MOST_PRINTED = 6
};

static const char *const ids[] = {
    [GT_CHANGE_HOST] = "host", [GT_CHANGE_SILENCE] = "silence", [GT_CHANGE_WAIT] = "wait",
    [GT_CHANGE_CALL] = "call", [GT_CHANGE_KERNEL] = "kernel",   [GT_CHANGE_COPY] = "copy",
};

static void print_heading(FILE *file, size_t number, const struct gt_change *change) {
    struct gt_short_text extra = gt_duration_of(change->extra_ns);
    const char *least = change->is_sample ? "at least " : "";
    if (change->kind == GT_CHANGE_SILENCE) {
        gt_text_line(file, "%zu. No GPU call for %s, since a call of %s", number, extra.text,
                     change->name);
    } else if (change->kind == GT_CHANGE_HOST) {
        gt_text_line(file, "%zu. %s more on the host, outside any GPU call, before %s", number,
                     extra.text, change->name);
    } else {
        gt_text_line(file, "%zu. %s%s more %s %s", number, least, extra.text,
                     change->kind == GT_CHANGE_WAIT   ? "waiting for the GPU in"
                     : change->kind == GT_CHANGE_CALL ? "in calls of"
                                                      : "on the GPU in",
                     change->name);
    }
}

static void add_where(struct gt_builder *out, const struct gt_change *change) {
    const struct gt_site *after = change->after == change->site ? NULL : change->after;
    if (after && change->site) {
        gt_builder_printf(out, "between %s and %s", after->text, change->site->text);
    } else if (after || change->site) {
        gt_builder_put(out, after || change->kind == GT_CHANGE_SILENCE ? "after "
                            : change->kind == GT_CHANGE_HOST           ? "before "
                                                                       : "");
        gt_builder_put(out, (after ? after : change->site)->text);
    }
    if (change->range) {
        gt_builder_printf(out, "%sin %s", out->size ? ", " : "", change->range->text);
    }
}

static void add_what(struct gt_builder *out, const struct gt_change *change) {
    struct gt_short_text mean = gt_duration_of(change->mean_ns);
    if (change->kind == GT_CHANGE_SILENCE) {
        gt_builder_put(out, "The program is waiting for input, or is held up on the host.");
        return;
    }
    if (change->is_unfinished) {
        gt_builder_printf(out, "It had not finished after %s", mean.text);
    } else if (change->count == 1) {
        gt_builder_printf(out, "Once it took %s", mean.text);
    } else {
        gt_builder_printf(out, "%" PRIu64 " times it took %s on average", change->count, mean.text);
    }
    if (change->usual_ns) {
        gt_builder_printf(out, "; it usually takes %s.", gt_duration_of(change->usual_ns).text);
    } else if (change->usual_count) {
        gt_builder_printf(out, "; %" PRIu64 " would be usual for this much work.",
                          change->usual_count);
    } else {
        gt_builder_put(out, change->is_unfinished ? "." : "; it is new, or was rare.");
    }
    gt_builder_put(out, change->is_sample ? " Most of its runs were not timed." : "");
    if (change->is_launch_call && change->usual_ns) {
        gt_builder_put(out,
                       " A launch waits if the GPU's queue is full, or a kernel has to be loaded.");
    }
}

/* Whether a wait has grown, and the trace may lack the times that would show why. */
static bool lacks_cause(const struct gt_changes *changes) {
    bool lacks = false;
    for (size_t i = 0; i < changes->count; i++) {
        const struct gt_change *change = &changes->items[i];
        if (change->kind >= GT_CHANGE_KERNEL) {
            return false;
        }
        lacks |= change->kind == GT_CHANGE_WAIT && change->has_untimed_work;
    }
    return lacks;
}

static void print_change(FILE *file, size_t number, const struct gt_change *change) {
    struct gt_builder text = {0};
    fputc('\n', file);
    print_heading(file, number, change);
    add_where(&text, change);
    if (text.size) {
        gt_text_line(file, "   Where: %s", text.data);
    }
    if (change->member->job->count > 1) {
        gt_text_line(file, "   Who:   %s", change->member->label);
    }
    gt_text_line(file, "   When:  %s", gt_wall_text_of_period(change->on_wall).text);
    gt_builder_clear(&text);
    add_what(&text, change);
    gt_text_line(file, "   What:  %s", text.data);
    gt_builder_free(&text);
}

void gt_changes_print(const struct gt_changes *changes, FILE *file) {
    const char *none = changes->count ? "" : " nothing stands out.";
    if (changes->baseline_ns) {
        fprintf(file, "======== What changed, beside the %s before:%s\n",
                gt_duration_of(changes->baseline_ns).text, none);
    } else {
        fprintf(file, "======== What was unusual, with no earlier work to compare with:%s\n", none);
    }
    for (size_t i = 0; i < gt_min(changes->count, MOST_PRINTED); i++) {
        print_change(file, i + 1, &changes->items[i]);
    }
    if (changes->count > MOST_PRINTED) {
        fprintf(file, "\nAnd %zu smaller ones, which -f json lists.\n",
                changes->count - MOST_PRINTED);
    }
    if (lacks_cause(changes)) {
        fputs("\nThe work before that wait took longer, or started later. Most of it was not "
              "timed, so "
              "the\n"
              "trace does not show which kernel was slow. If it happens again,\n"
              "`gtrace control --timing events --for 10s` times them all.\n",
              file);
    }
    fputc('\n', file);
}

static void add_site(struct gt_json *json, const char *key, const struct gt_site *site) {
    gt_json_name(json, key, site ? site->text : NULL);
}

static void add_change(struct gt_json *json, const struct gt_change *change) {
    struct gt_builder text = {0};
    add_what(&text, change);
    gt_json_begin_object(json, NULL);
    gt_json_string(json, "kind", ids[change->kind]);
    gt_json_name(json, "name", change->name);
    gt_json_name(json, "process", change->member->label);
    gt_json_unsigned(json, "extra_ns", change->extra_ns);
    gt_json_bool(json, "sampled", change->is_sample);
    gt_json_unsigned(json, "count", change->count);
    gt_json_unsigned(json, "mean_ns", change->mean_ns);
    if (change->usual_ns) {
        gt_json_unsigned(json, "usual_ns", change->usual_ns);
    } else {
        gt_json_null(json, "usual_ns");
    }
    add_site(json, "site", change->site);
    add_site(json, "after", change->after);
    add_site(json, "range", change->range);
    gt_json_unsigned(json, "start_ns", gt_member_time(change->member, change->start_ns));
    gt_json_unsigned(json, "end_ns", gt_member_time(change->member, change->end_ns));
    gt_json_string(json, "when", gt_wall_text_of_period(change->on_wall).text);
    gt_json_name(json, "evidence", text.data);
    gt_json_end(json);
    gt_builder_free(&text);
}

void gt_changes_add_json(const struct gt_changes *changes, struct gt_json *json) {
    gt_json_unsigned(json, "baseline_ns", changes->baseline_ns);
    gt_json_begin_array(json, "changes");
    for (size_t i = 0; i < changes->count; i++) {
        add_change(json, &changes->items[i]);
    }
    gt_json_end(json);
}
