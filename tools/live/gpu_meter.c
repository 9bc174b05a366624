#include "tools/live/gpu_meter.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"

enum {
    LONG_HOST_GAP_NS = 1000 * 1000
};

struct gt_gpu_meter *gt_gpu_meter_new(const struct gt_calendar *calendar) {
    struct gt_gpu_meter *meter = gt_alloc(sizeof *meter);
    meter->calendar = calendar;
    gt_rows_begin(&meter->kernels, &meter->shown.kernels, calendar);
    gt_rows_begin(&meter->lines, &meter->shown.lines, calendar);
    return meter;
}

void gt_gpu_meter_free(struct gt_gpu_meter *meter) {
    gt_rows_free(&meter->kernels);
    gt_rows_free(&meter->lines);
    free(meter->shown.streams);
    free(meter->history.cells);
    free(meter);
}

static struct gt_gpu_figures *cell_of(struct gt_gpu_meter *meter, uint64_t second) {
    return gt_history_cell(&meter->history, meter->calendar, sizeof(struct gt_gpu_figures), second);
}

static void note_host_gap(struct gt_gpu_meter *meter, uint64_t start_ns, uint64_t end_ns) {
    struct gt_host_gap *last = &meter->host_gaps[(meter->host_gap_count - 1) % GT_KEPT_HOST_GAPS];
    if (last->end_ns == start_ns) {
        last->end_ns = end_ns;
    } else if (end_ns - start_ns >= LONG_HOST_GAP_NS) {
        meter->host_gaps[meter->host_gap_count++ % GT_KEPT_HOST_GAPS] =
            (struct gt_host_gap){start_ns, end_ns};
    }
}

static void count_more(struct gt_gpu_meter *meter, uint64_t until_ns, enum gt_use use) {
    uint64_t from_ns = meter->counted_ns;
    meter->counted_ns = until_ns;
    meter->shown.total.use_ns[use] +=
        gt_saturating_sub(until_ns, gt_max(from_ns, meter->calendar->counted_from_ns));
    if (use == GT_USE_HOST) {
        note_host_gap(meter, from_ns, until_ns);
    }
    for (struct gt_spread at = gt_spread_over(meter->calendar, from_ns, until_ns);
         at.second <= at.last_s; at.second++) {
        struct gt_gpu_figures *cell = cell_of(meter, at.second);
        if (cell) {
            cell->use_ns[use] += gt_spread_part(&at, until_ns - from_ns);
        }
    }
}

/* Counts the time up to `until_ns`, if any is left, as `use`. */
static inline void count(struct gt_gpu_meter *meter, uint64_t until_ns, enum gt_use use) {
    if (until_ns > meter->counted_ns) {
        count_more(meter, until_ns, use);
    }
}

static void count_busy(struct gt_gpu_meter *meter, uint64_t until_ns) {
    for (int use = 0; use < GT_BUSY_USES; use++) {
        count(meter, gt_min(meter->busy_until_ns[use], until_ns), use);
    }
}

void gt_gpu_meter_pass_time(struct gt_gpu_meter *meter, uint64_t until_ns, enum gt_use use) {
    count_busy(meter, until_ns);
    if (use == GT_USE_COUNT) {
        meter->counted_ns = gt_max(meter->counted_ns, until_ns);
        return;
    }
    meter->has_gap = true;
    meter->gap_ns[use] += gt_saturating_sub(until_ns, meter->counted_ns);
    count(meter, until_ns, use);
}

/* Counts the rest of a gap. Each cause gets what it has not had while the gap lasted. */
static void end_gap(struct gt_gpu_meter *meter, uint64_t end_ns, const struct gt_gap *gap) {
    for (int use = GT_BUSY_USES; gap && use < GT_USE_COUNT && meter->counted_ns < end_ns; use++) {
        if (gap->by_use[use] > meter->gap_ns[use]) {
            uint64_t ns = gap->by_use[use] - meter->gap_ns[use];
            count(meter, gt_min(gt_saturating_add(meter->counted_ns, ns), end_ns), use);
        }
    }
    count(meter, end_ns, meter->has_unseen_work ? GT_USE_UNTIMED : GT_USE_HOST);
}

void gt_gpu_meter_add_span(struct gt_gpu_meter *meter, enum gt_use use, uint64_t start_ns,
                           uint64_t end_ns, const struct gt_gap *gap) {
    count_busy(meter, start_ns);
    if (meter->counted_ns < start_ns) {
        end_gap(meter, start_ns, gap);
    }
    if (meter->has_gap) {
        memset(meter->gap_ns, 0, sizeof meter->gap_ns);
        meter->has_gap = false;
    }
    meter->busy_until_ns[use] = gt_max(meter->busy_until_ns[use], end_ns);
    meter->has_had_work = true;
    meter->has_unseen_work = false;
}

static void add_to(uint64_t *sum, uint64_t value) {
    *sum = gt_saturating_add(*sum, value);
}

static void add_work(struct gt_gpu_figures *figures, enum gt_work_class work_class,
                     struct gt_amount amount, const struct gt_entry *entry) {
    gt_amount_add(&figures->work[work_class], amount);
    add_to(&figures->estimated_ns, entry->is_estimate ? amount.ns : 0);
    add_to(&figures->untimed_ops, entry->amount.ns || entry->is_unfinished ? 0 : amount.count);
}

void gt_gpu_meter_add_work(struct gt_gpu_meter *meter, enum gt_work_class work_class,
                           enum gt_direction direction, uint64_t copy_bytes,
                           const struct gt_entry *entry) {
    if (entry->is_in_totals) {
        add_work(&meter->shown.total, work_class, entry->amount, entry);
        add_to(&meter->shown.total.copy_bytes[direction], copy_bytes);
    }
    for (struct gt_spread at = entry->spread; at.second <= at.last_s; at.second++) {
        struct gt_gpu_figures *cell = cell_of(meter, at.second);
        if (cell) {
            add_work(cell, work_class, gt_amount_part(&at, entry->amount), entry);
            add_to(&cell->copy_bytes[direction], gt_spread_part(&at, copy_bytes));
        }
    }
}

void gt_gpu_meter_add_collective(struct gt_gpu_meter *meter, uint64_t bytes,
                                 const struct gt_entry *entry) {
    struct gt_gpu_figures *sums[] = {entry->is_in_totals ? &meter->shown.total : NULL,
                                     cell_of(meter, entry->spread.last_s)};
    for (size_t i = 0; i < sizeof sums / sizeof(struct gt_gpu_figures *); i++) {
        if (sums[i]) {
            sums[i]->collective_calls++;
            add_to(&sums[i]->collective_bytes, bytes);
        }
    }
}

static void raise_levels(struct gt_gpu_figures *figures, const struct gt_gpu_figures *levels) {
    figures->memory_bytes = gt_max(figures->memory_bytes, levels->memory_bytes);
    figures->tensor_bytes = gt_max(figures->tensor_bytes, levels->tensor_bytes);
}

void gt_gpu_meter_note_levels(struct gt_gpu_meter *meter, uint64_t time_ns) {
    uint64_t from_ns = meter->has_levels ? meter->level_s * GT_SECOND_NS : time_ns;
    struct gt_spread at = gt_spread_over(meter->calendar, from_ns, time_ns + 1);
    for (; at.second <= at.last_s; at.second++) {
        struct gt_gpu_figures *cell = cell_of(meter, at.second);
        if (cell) {
            raise_levels(cell, &meter->shown.total);
        }
    }
    meter->level_s = at.last_s;
    meter->has_levels = true;
}

uint64_t gt_gpu_meter_host_ns(const struct gt_gpu_meter *meter, uint64_t start_ns,
                              uint64_t end_ns) {
    uint64_t ns = 0;
    for (uint64_t back = 1; back <= gt_min(meter->host_gap_count, GT_KEPT_HOST_GAPS); back++) {
        struct gt_host_gap gap =
            meter->host_gaps[(meter->host_gap_count - back) % GT_KEPT_HOST_GAPS];
        if (gap.end_ns <= start_ns) {
            break;
        }
        ns += gt_saturating_sub(gt_min(gap.end_ns, end_ns), gt_max(gap.start_ns, start_ns));
    }
    return ns;
}

static void add_figures(struct gt_gpu_figures *sum, const struct gt_gpu_figures *figures) {
    for (int use = 0; use < GT_USE_COUNT; use++) {
        add_to(&sum->use_ns[use], figures->use_ns[use]);
    }
    for (int work_class = 0; work_class < GT_CLASS_COUNT; work_class++) {
        gt_amount_add(&sum->work[work_class], figures->work[work_class]);
    }
    for (int direction = 0; direction < GT_DIRECTION_COUNT; direction++) {
        add_to(&sum->copy_bytes[direction], figures->copy_bytes[direction]);
    }
    add_to(&sum->estimated_ns, figures->estimated_ns);
    add_to(&sum->untimed_ops, figures->untimed_ops);
    add_to(&sum->collective_calls, figures->collective_calls);
    add_to(&sum->collective_bytes, figures->collective_bytes);
    raise_levels(sum, figures);
}

struct gt_gpu_figures gt_live_gpu_recent(const struct gt_live_gpu *gpu, unsigned ago_s,
                                         unsigned seconds) {
    const struct gt_gpu_meter *meter = (const struct gt_gpu_meter *)gpu;
    struct gt_gpu_figures sum = {0};
    for (uint64_t i = 0; i < gt_min(seconds, meter->calendar->history_s); i++) {
        const struct gt_gpu_figures *cell =
            gt_history_shown(&meter->history, meter->calendar, sizeof *cell, ago_s + i);
        if (cell) {
            add_figures(&sum, cell);
        }
    }
    return sum;
}
