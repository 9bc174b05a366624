#include "tools/export/viewers/gather.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/numbers.h"
#include "tools/model/load/read_trace.h"
#include "tools/model/projector.h"

enum {
    RUN_BYTES = 8 << 20,
    /* An arrow joins a call to an operation that it queued. The bits of its id from MEMBER_SHIFT up
     * hold the member's index. For a call's first arrow, the lower bits hold the call's id. For any
     * further arrow, they hold a counter, with bit FURTHER_ARROW_BIT set. */
    FURTHER_ARROW_BIT = 39,
    MEMBER_SHIFT,
};

struct gatherer {
    struct gt_gathered *gathered;
    struct gt_export *export;
    const struct gt_member *member;
    const struct gt_slice_writer *writer;
    struct gt_projector *projector;
    struct gt_names counters;
    struct gt_builder scratch;
    uint64_t *newest_calls; /* by stream: the highest id of a call whose first arrow is taken */
    size_t stream_capacity;
    uint64_t further_arrows;
};

static struct gt_row *add_row(struct gatherer *gatherer, enum gt_row_kind kind,
                              enum gt_track_kind track_kind, size_t track_index, uint64_t start_ns,
                              uint64_t end_ns) {
    struct gt_row *row = gt_sorter_add(gatherer->gathered->rows);
    gatherer->gathered->row_count++;
    row->kind = (uint8_t)kind;
    row->track_kind = (uint8_t)track_kind;
    row->track_index = (uint32_t)track_index;
    row->start_ns = gt_member_time(gatherer->member, start_ns);
    row->end_ns = gt_member_time(gatherer->member, end_ns > start_ns ? end_ns : start_ns);
    return row;
}

static struct gt_row *add_at_call(struct gatherer *gatherer, enum gt_row_kind kind,
                                  const struct gt_call *call) {
    struct gt_row *row =
        add_row(gatherer, kind, GT_TRACK_THREAD, call->thread->index, call->start_ns, call->end_ns);
    row->id = call->id;
    row->call.function = call->function;
    row->call.result = call->result;
    row->source = gt_source_of_call(&gatherer->export->sources, call);
    return row;
}

static uint64_t arrow_of(const struct gatherer *gatherer, uint64_t number) {
    return (uint64_t)gatherer->member->index << MEMBER_SHIFT | number;
}

/* Returns whether an arrow starts at `call`. A call's row is made before its work has been read, so
 * every successful call of a kind that queues work is given an arrow in advance. */
static bool has_own_arrow(const struct gt_call *call) {
    enum gt_call_kind kind = call->function->kind;
    return !call->result && kind >= GT_CALL_LAUNCH && kind <= GT_CALL_GRAPH;
}

static void add_call(void *user, const struct gt_call *call) {
    add_at_call(user, GT_ROW_CALL, call)->arrow =
        has_own_arrow(call) ? arrow_of(user, call->id) : 0;
}

/* Returns the id of the arrow that points to `op`. An arrow has only one head, so each operation
 * after a call's first needs a further arrow. It is 0 if the call was filtered out. */
static uint64_t take_arrow(struct gatherer *gatherer, const struct gt_op *op) {
    if (!gt_filter_keeps_call(gatherer->export->filter, &op->call)) {
        return 0;
    }
    gatherer->newest_calls = gt_reserve(gatherer->newest_calls, &gatherer->stream_capacity,
                                        op->stream->index + 1, sizeof(uint64_t));
    uint64_t *newest = &gatherer->newest_calls[op->stream->index];
    if (has_own_arrow(&op->call) && op->call.id > *newest) {
        *newest = op->call.id;
        return arrow_of(gatherer, op->call.id);
    }
    uint64_t arrow =
        arrow_of(gatherer, UINT64_C(1) << FURTHER_ARROW_BIT | gatherer->further_arrows++);
    add_at_call(gatherer, GT_ROW_ARROW, &op->call)->arrow = arrow;
    return arrow;
}

static struct gt_row *add_op_row(struct gatherer *gatherer, const struct gt_op *op) {
    struct gt_row *row;
    if (gt_op_has_span(op)) {
        uint64_t arrow = take_arrow(gatherer, op);
        row = add_row(gatherer, GT_ROW_OP, GT_TRACK_STREAM, op->stream->index, op->start_ns,
                      op->end_ns);
        row->arrow = arrow;
    } else {
        uint64_t middle_ns = op->call.start_ns + (op->call.end_ns - op->call.start_ns) / 2;
        row = add_row(gatherer, GT_ROW_NO_SPAN, GT_TRACK_THREAD, op->call.thread->index, middle_ns,
                      middle_ns);
        row->inferred_ns = op->quality == GT_INFERRED ? op->inferred_ns : 0;
    }
    return row;
}

static void add_op(void *user, const struct gt_op *op) {
    struct gatherer *gatherer = user;
    if (op->quality == GT_IN_GRAPH) {
        return;
    }
    if (gt_op_is_on_timeline(op)) {
        gt_projector_add_op(gatherer->projector, op);
    }
    struct gt_row *row = add_op_row(gatherer, op);
    row->id = op->call.id;
    row->source = gt_source_of_op(&gatherer->export->sources, op);
    row->op_kind = (uint8_t)op->kind;
    row->quality = (uint8_t)op->quality;
    row->is_communication = op->is_communication;
    row->op.stream = op->stream;
    if (op->kind == GT_OP_KERNEL) {
        row->op.kernel = op->kernel;
        row->op.bytes = op->dynamic_shared_bytes;
        memcpy(row->op.shape[0], op->grid, sizeof op->grid);
        memcpy(row->op.shape[1], op->block, sizeof op->block);
    } else {
        row->op.bytes = op->bytes;
        row->op.direction = (uint8_t)op->direction;
        row->op.from_kind = (uint8_t)op->from_kind;
        row->op.to_kind = (uint8_t)op->to_kind;
    }
}

static void add_collective(void *user, const struct gt_collective *collective) {
    gt_collective_args_add(&((struct gatherer *)user)->gathered->collectives, collective);
}

static void keep_range(struct gatherer *gatherer, struct gt_row *row,
                       const struct gt_range *range) {
    struct gt_builder *bytes = &gatherer->scratch;
    gt_builder_clear(bytes);
    gt_builder_add(bytes, (const char *)range, sizeof *range);
    gt_builder_put(bytes, range->text);
    row->id = range->id;
    row->range.offset = gt_spill_append(&gatherer->export->spill, bytes->data, bytes->size);
    row->range.size = bytes->size;
}

static void add_range(void *user, const struct gt_range *range) {
    struct gatherer *gatherer = user;
    gt_projector_add_range(gatherer->projector, range);
    enum gt_track_kind track =
        range->style == GT_RANGE_START_END ? GT_TRACK_THREAD_RANGES : GT_TRACK_THREAD;
    struct gt_row *row = add_row(gatherer, GT_ROW_RANGE, track, range->thread->index,
                                 range->start_ns, range->end_ns);
    keep_range(gatherer, row, range);
}

static void add_projections(void *user, const struct gt_nested *nested) {
    struct gatherer *gatherer = user;
    enum gt_track_kind track =
        gatherer->writer->ranges_on_streams ? GT_TRACK_STREAM : GT_TRACK_STREAM_RANGES;
    for (size_t i = 0; i < nested->stream_count; i++) {
        const struct gt_projection *part = &nested->by_stream[i];
        if (part->calls) {
            struct gt_row *row = add_row(gatherer, GT_ROW_PROJECTION, track, part->stream->index,
                                         part->start_ns, part->end_ns);
            row->quality = gt_projection_is_inferred(part) ? GT_INFERRED : GT_MEASURED;
            keep_range(gatherer, row, &nested->range);
        }
    }
}

static void pass_memory(void *user, const struct gt_memory_use *use) {
    static const char *const pools[] = {
        [GT_POOL_DEVICE] = "Device memory",
        [GT_POOL_MANAGED] = "Managed memory",
        [GT_POOL_PINNED] = "Pinned memory",
    };
    struct gatherer *gatherer = user;
    gt_builder_clear(&gatherer->scratch);
    if (use->device) {
        gt_builder_printf(&gatherer->scratch, "GPU %" PRIu64 " memory", use->device->number);
    } else {
        gt_builder_put(&gatherer->scratch, pools[use->pool]);
    }
    const struct gt_name *counter =
        gt_names_add(&gatherer->counters, gt_builder_text(&gatherer->scratch));
    gatherer->writer->memory(gatherer->writer->user, counter->index, counter->text,
                             gt_member_time(gatherer->member, use->time_ns), use->bytes);
}

static int compare_rows(const void *first, const void *second) {
    const struct gt_row *a = first, *b = second;
    if (a->track_kind != b->track_kind) {
        return gt_compare(a->track_kind, b->track_kind);
    }
    if (a->track_index != b->track_index) {
        return gt_compare(a->track_index, b->track_index);
    }
    if (a->start_ns != b->start_ns) {
        return gt_compare(a->start_ns, b->start_ns);
    }
    if (a->end_ns != b->end_ns) {
        return gt_compare(b->end_ns, a->end_ns);
    }
    if (a->kind != b->kind) {
        return gt_compare(a->kind, b->kind);
    }
    return a->id != b->id ? gt_compare(a->id, b->id) : gt_compare(a->arrow, b->arrow);
}

bool gt_gather(struct gt_gathered *gathered, struct gt_export *export, struct gt_member *member,
               const struct gt_slice_writer *writer, struct gt_error *error) {
    struct gatherer gatherer = {
        .gathered = gathered,
        .export = export,
        .member = member,
        .writer = writer,
        .projector = gt_projector_new(&export->spill),
    };
    const struct gt_visitor visitor = {.call = add_call,
                                       .op = add_op,
                                       .range = add_range,
                                       .memory = pass_memory,
                                       .collective = add_collective,
                                       .user = &gatherer,
                                       .wants_places = true,
                                       .infers_spans = true};
    *gathered = (struct gt_gathered){.rows = gt_sorter_new(&export->spill, sizeof(struct gt_row),
                                                           RUN_BYTES / sizeof(struct gt_row)),
                                     .collectives.spill = &export->spill};
    gathered->trace = gt_export_read(export, member, &visitor, error);
    if (gathered->trace) {
        gt_collective_args_finish(&gathered->collectives);
        for (size_t i = 0; i < gathered->trace->open_call_count; i++) {
            const struct gt_call *call = &gathered->trace->open_calls[i];
            if (gt_filter_keeps_call(export->filter, call)) {
                add_at_call(&gatherer, GT_ROW_OPEN_CALL, call);
            }
        }
        gt_projector_finish(gatherer.projector, &(struct gt_projector_visitor){
                                                    .range = add_projections, .user = &gatherer});
        gt_sorter_sort(gathered->rows, compare_rows, NULL, NULL);
    }
    gt_projector_free(gatherer.projector);
    gt_names_free(&gatherer.counters);
    gt_builder_free(&gatherer.scratch);
    free(gatherer.newest_calls);
    return gathered->trace && gt_export_check(export, error);
}

void gt_gathered_free(struct gt_gathered *gathered, struct gt_export *export) {
    gt_sorter_free(gathered->rows);
    gt_collective_args_free(&gathered->collectives);
    gt_trace_free(gathered->trace);
    gt_spill_free(&export->spill);
}
