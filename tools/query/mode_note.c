#include "tools/query/mode_note.h"

#include <inttypes.h>

#include "formats/settings/settings.h"

enum {
    MS_NS = 1000 * 1000
};

static bool has_changed(const struct gt_mode_change *change, enum gt_setting setting) {
    return change->changed >> setting & 1;
}

/* The other settings mean nothing during a pause. */
static void add_settings(struct gt_builder *out, const struct gt_mode_change *change) {
    static const char *const options[] = {"timing", "backtrace", "python-backtrace"};
    const uint64_t values[] = {change->mode, change->backtrace, change->has_python};
    const char *separator = "";
    if (has_changed(change, GT_SETTING_RECORDING)) {
        gt_builder_put(out, change->is_paused ? "paused" : "resumed");
        separator = " with ";
    }
    for (unsigned i = 0; i < GT_SETTING_RECORDING && !change->is_paused; i++) {
        if (has_changed(change, i)) {
            gt_builder_printf(out, "%s--%s=%s", separator, options[i],
                              gt_setting_word(i, values[i]));
            separator = " ";
        }
    }
}

static void add_seconds(struct gt_builder *out, uint64_t ms) {
    gt_builder_printf(out, "%" PRIu64 ".%03" PRIu64 "s", ms / 1000, ms % 1000);
}

/* The ends are rounded inward, so that a filter keeps nothing from outside the period. */
static void add_period(struct gt_builder *out, const struct gt_trace *trace, size_t index,
                       const char *between, const char *open_end) {
    const struct gt_mode_change *change = &trace->changes[index];
    uint64_t from_ms = (gt_member_time(trace->member, change->from_ns) + MS_NS - 1) / MS_NS;
    add_seconds(out, from_ms);
    if (index + 1 == trace->change_count) {
        gt_builder_put(out, open_end);
        return;
    }
    uint64_t to_ms = gt_member_time(trace->member, change[1].from_ns) / MS_NS;
    gt_builder_put(out, between);
    add_seconds(out, to_ms > from_ms ? to_ms : from_ms);
}

static bool is_listed(const struct gt_mode_change *change) {
    return change->is_paused ? has_changed(change, GT_SETTING_RECORDING) : change->changed;
}

bool gt_mode_note_add(struct gt_builder *out, const struct gt_trace *trace, size_t most) {
    size_t left = 0;
    size_t example = trace->change_count;
    bool does_more = false;
    for (size_t i = 0; i < trace->change_count; i++) {
        const struct gt_mode_change *change = &trace->changes[i];
        if (is_listed(change)) {
            left++;
            example = change->is_paused ? example : i;
            does_more |= change->is_paused || change->changed != 1U << GT_SETTING_RECORDING;
        }
    }
    gt_builder_put(out, left ? "changed while it ran: " : "");
    if (left > most) {
        gt_builder_printf(out, "%zu earlier period%s; ", left - most, left - most > 1 ? "s" : "");
    }
    for (size_t i = 0; i < trace->change_count; i++) {
        if (is_listed(&trace->changes[i]) && left-- <= most) {
            add_settings(out, &trace->changes[i]);
            gt_builder_put(out, " from ");
            add_period(out, trace, i, " to ", " on");
            gt_builder_put(out, left ? "; " : "");
        }
    }
    if (example < trace->change_count) {
        gt_builder_put(out, " (to see a period alone: --filter-time=");
        add_period(out, trace, example, "/", "/");
        gt_builder_put(out, ")");
    }
    return does_more;
}
