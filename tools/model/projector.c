#include "tools/model/projector.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/base/sorter.h"

enum {
    RUN_BYTES = 8 << 20,
    /* Only this many of the newest open ranges are searched. Otherwise, in a program that never
     * pops its ranges, every row would be compared with every range. */
    MOST_OPEN = 4096,
};

/* One row for the sorter: a range, or an operation. An operation's `start_ns` is that of its
 * call. */
struct row {
    uint64_t start_ns, arrival;
    uint32_t thread;
    bool is_op;
    bool is_repeat; /* the operation has a row on its own thread too */
    union {
        struct gt_op op;
        struct {
            struct gt_range range;
            uint64_t text_offset, text_bytes;
        };
    };
};

struct open {
    struct gt_nested nested;
    struct open *parent;
    size_t stream_capacity;
    char name[];
};

struct gt_projector {
    struct gt_spill *spill;
    struct gt_sorter *sorter; /* NULL until the first row is added */
    uint64_t arrivals;
    const struct gt_projector_visitor *visitor;
    struct open **open; /* the open ranges, in the order of their starts */
    size_t open_count, open_capacity;
    const struct gt_nested *holders[MOST_OPEN];
};

struct gt_projector *gt_projector_new(struct gt_spill *spill) {
    struct gt_projector *projector = gt_alloc(sizeof *projector);
    projector->spill = spill;
    return projector;
}

void gt_projector_free(struct gt_projector *projector) {
    if (projector && projector->sorter) {
        gt_sorter_free(projector->sorter);
    }
    free(projector ? projector->open : NULL);
    free(projector);
}

static struct row *add(struct gt_projector *projector, const struct gt_thread *thread,
                       uint64_t start_ns) {
    if (!projector->sorter) {
        projector->sorter =
            gt_sorter_new(projector->spill, sizeof(struct row), RUN_BYTES / sizeof(struct row));
    }
    struct row *row = gt_sorter_add(projector->sorter);
    row->start_ns = start_ns;
    row->arrival = projector->arrivals++;
    row->thread = (uint32_t)thread->index;
    return row;
}

bool gt_projector_add_range(struct gt_projector *projector, const struct gt_range *range) {
    if (range->style == GT_RANGE_MARKER || range->end_thread != range->thread) {
        return false;
    }
    struct row *row = add(projector, range->thread, range->start_ns);
    row->range = *range;
    row->text_bytes = strlen(range->text);
    row->text_offset = gt_spill_append(projector->spill, range->text, row->text_bytes);
    return true;
}

static void add_op(struct gt_projector *projector, const struct gt_thread *thread,
                   const struct gt_op *op, bool is_repeat) {
    struct row *row = add(projector, thread, op->call.start_ns);
    row->is_op = true;
    row->is_repeat = is_repeat;
    row->op = *op;
}

bool gt_projector_add_op(struct gt_projector *projector, const struct gt_op *op) {
    const struct gt_call *call = &op->call;
    if (op->quality == GT_IN_GRAPH && !op->is_within_launch) {
        return false;
    }
    if (call->may_be_in_range) {
        add_op(projector, call->thread, op, false);
    }
    if (call->outer_thread) {
        add_op(projector, call->outer_thread, op, call->may_be_in_range);
    }
    return call->may_be_in_range || call->outer_thread;
}

/* Sorts rows by thread and start, so that a range comes before every row that it contains. */
static int outer_first(const void *left, const void *right) {
    const struct row *a = left;
    const struct row *b = right;
    int by_position = a->thread != b->thread       ? gt_compare(a->thread, b->thread)
                      : a->start_ns != b->start_ns ? gt_compare(a->start_ns, b->start_ns)
                                                   : gt_compare(a->is_op, b->is_op);
    if (by_position) {
        return by_position;
    }
    if (a->is_op) {
        return a->op.call.id != b->op.call.id ? gt_compare(a->op.call.id, b->op.call.id)
                                              : gt_compare(a->arrival, b->arrival);
    }
    return a->range.end_ns != b->range.end_ns ? gt_compare(b->range.end_ns, a->range.end_ns)
                                              : gt_compare(a->range.id, b->range.id);
}

static uint64_t length_of(const struct open *open) {
    return open->nested.range.end_ns - open->nested.range.start_ns;
}

static void close_range(const struct gt_projector *projector, struct open *open) {
    if (open->parent) {
        open->parent->nested.children++;
        open->parent->nested.children_ns += length_of(open);
        open->parent->nested.projected_children += open->nested.projection.calls > 0;
    }
    if (projector->visitor->range) {
        projector->visitor->range(projector->visitor->user, &open->nested);
    }
    free(open->nested.by_stream);
    free(open);
}

/* Closes the ranges that end before `time_ns`, newest first, so that children are visited before
 * their parents. */
static void close_before(struct gt_projector *projector, uint64_t time_ns) {
    struct open **end = projector->open + projector->open_count;
    struct open **kept = end;
    size_t unchecked = projector->open_count;
    while (unchecked && end - kept < MOST_OPEN) {
        struct open *open = projector->open[--unchecked];
        if (open->nested.range.end_ns < time_ns) {
            close_range(projector, open);
        } else {
            *--kept = open;
        }
    }
    projector->open_count = unchecked + (size_t)(end - kept);
    memmove(projector->open + unchecked, kept, (size_t)(end - kept) * sizeof(struct open *));
}

static size_t first_searched(const struct gt_projector *projector) {
    return projector->open_count > MOST_OPEN ? projector->open_count - MOST_OPEN : 0;
}

static void open_range(struct gt_projector *projector, const struct row *row) {
    const char *domain = row->range.domain->name;
    struct open *open = gt_alloc(sizeof *open + strlen(domain) + row->text_bytes + 2);
    char *text = stpcpy(stpcpy(open->name, domain), ":");
    gt_spill_read(projector->spill, row->text_offset, text, row->text_bytes);
    open->nested.range = row->range;
    open->nested.range.text = text;
    open->nested.name = open->name;
    for (size_t i = first_searched(projector); i < projector->open_count; i++) {
        struct open *outer = projector->open[i];
        if (outer->nested.range.end_ns >= row->range.end_ns &&
            (!open->parent || length_of(outer) <= length_of(open->parent))) {
            open->parent = outer;
        }
    }
    if (open->parent) {
        open->nested.parent = &open->parent->nested;
        open->nested.level = open->parent->nested.level + 1;
    }
    projector->open = gt_reserve(projector->open, &projector->open_capacity,
                                 projector->open_count + 1, sizeof(struct open *));
    projector->open[projector->open_count++] = open;
}

static void widen(struct gt_projection *projection, const struct gt_op *op) {
    if (!projection->calls || gt_op_start_ns(op) < projection->start_ns) {
        projection->start_ns = gt_op_start_ns(op);
        projection->starts_inferred = !gt_op_has_span(op);
    }
    if (gt_op_end_ns(op) > projection->end_ns) {
        projection->end_ns = gt_op_end_ns(op);
        projection->ends_inferred = !gt_op_has_span(op);
    }
    projection->calls += !projection->calls || projection->last_call != op->call.id;
    projection->last_call = op->call.id;
}

/* Adds the operation to two of the range's projections: the one for the operation's stream, and the
 * one for all streams. */
static void project(struct open *open, const struct gt_op *op) {
    struct gt_nested *nested = &open->nested;
    size_t at = nested->stream_count;
    while (at && nested->by_stream[at - 1].stream != op->stream) {
        at--;
    }
    if (!at) {
        at = ++nested->stream_count;
        nested->by_stream =
            gt_reserve(nested->by_stream, &open->stream_capacity, at, sizeof *nested->by_stream);
        nested->by_stream[at - 1] = (struct gt_projection){.stream = op->stream};
    }
    widen(&nested->by_stream[at - 1], op);
    widen(&nested->projection, op);
}

static void visit_op(struct gt_projector *projector, const struct row *row) {
    const struct gt_op *op = &row->op;
    size_t count = 0;
    for (size_t i = first_searched(projector); i < projector->open_count; i++) {
        struct open *open = projector->open[i];
        if (open->nested.range.end_ns >= op->call.end_ns) {
            projector->holders[count++] = &open->nested;
            if (gt_op_is_on_timeline(op)) {
                project(open, op);
            } else if (!op->is_within_launch) {
                open->nested.unprojected_ops++;
            }
        }
    }
    const struct gt_projector_visitor *visitor = projector->visitor;
    gt_projector_op_visit *visit = !row->is_repeat ? visitor->op : count ? visitor->op_again : NULL;
    if (visit) {
        visit(visitor->user, op, projector->holders, count);
    }
}

void gt_projector_finish(struct gt_projector *projector,
                         const struct gt_projector_visitor *visitor) {
    if (!projector->sorter) {
        return;
    }
    projector->visitor = visitor;
    projector->open =
        gt_reserve(projector->open, &projector->open_capacity, 1, sizeof(struct open *));
    bool sorted = gt_sorter_sort(projector->sorter, outer_first, NULL, NULL);
    uint32_t thread = 0;
    for (const struct row *row; sorted && (row = gt_sorter_next(projector->sorter));) {
        close_before(projector, row->thread == thread ? row->start_ns : UINT64_MAX);
        thread = row->thread;
        if (row->is_op) {
            visit_op(projector, row);
        } else {
            open_range(projector, row);
        }
    }
    close_before(projector, UINT64_MAX);
    gt_sorter_free(projector->sorter);
    projector->sorter = NULL;
}
