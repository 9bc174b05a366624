#include "tools/model/spans/batches.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"

struct batch {
    uint64_t id;
    uint64_t gaps; /* the GAP records before its first record */
    struct gt_collective *collectives;
    size_t count, capacity;
    uint64_t open_call;
    bool has_ended, has_muted_work;
    uint64_t expected_works, resolved_works;
    const struct gt_result *result;
    struct gt_collective shared; /* the fields that come from its work */
};

struct tie {
    struct tie *next;
    uint64_t batch, node_plus_1;
};

static struct batch *batch_of(struct gt_batches *batches, uint64_t id) {
    struct batch *batch = gt_item_for(&batches->by_id, id, sizeof *batch);
    if (!batch->id) {
        batch->id = id;
        batch->gaps = batches->gaps;
    }
    return batch;
}

static void free_batch(void *value) {
    struct batch *batch = value;
    free(batch->collectives);
    free(batch);
}

static void free_ties(void *first) {
    for (struct tie *tie = first, *next; tie; tie = next) {
        next = tie->next;
        free(tie);
    }
}

static void visit(const struct gt_batches *batches, const struct batch *batch,
                  enum gt_collective_state state) {
    struct gt_collective visited = batch->shared;
    visited.state = state;
    visited.batch_size = (uint32_t)batch->count;
    if (!gt_collective_has_span(&visited)) {
        visited.start_ns = visited.end_ns = visited.queued_ns;
    }
    if (visited.quality != GT_INFERRED) {
        visited.inferred_ns = 0;
    }
    for (size_t i = 0; i < batch->count; i++) {
        visited.batch_bytes = gt_saturating_add(visited.batch_bytes, batch->collectives[i].bytes);
    }
    for (size_t i = 0; i < batch->count; i++) {
        const struct gt_collective *own = &batch->collectives[i];
        visited.communicator = own->communicator;
        visited.kind = own->kind;
        visited.sequence = own->sequence;
        visited.count = own->count;
        visited.bytes = own->bytes;
        visited.data_type = own->data_type;
        visited.reduction = own->reduction;
        visited.peer = own->peer;
        visited.is_replay = own->is_replay;
        visited.call = own->call;
        visited.call.result = state == GT_COLLECTIVE_FAILED ? batch->result : NULL;
        visited.batch_index = (uint32_t)i;
        batches->visitor->collective(batches->visitor->user, &visited);
    }
}

/* A batch is left out if the program took it back, or if its work is not in the trace. */
static void visit_ended(const struct gt_batches *batches, const struct batch *batch) {
    if (batch->result && batch->result->meaning != GT_MEANS_ANSWER) {
        visit(batches, batch, GT_COLLECTIVE_FAILED);
    } else if (batch->resolved_works) {
        visit(batches, batch, GT_COLLECTIVE_QUEUED);
    } else if (!batch->result && !batch->expected_works && !batch->has_muted_work) {
        visit(batches, batch, GT_COLLECTIVE_NO_WORK);
    }
}

static void visit_if_complete(struct gt_batches *batches, struct batch *batch) {
    if (batch->has_ended && !batch->open_call &&
        (batch->result || batch->resolved_works >= batch->expected_works)) {
        visit_ended(batches, batch);
        free_batch(gt_idmap_take(&batches->by_id, batch->id));
    }
}

static void close_call(struct gt_batches *batches, struct batch *batch) {
    if (batch->open_call) {
        gt_idmap_take(&batches->by_open_call, batch->open_call);
        batch->open_call = 0;
    }
}

void gt_batches_add_collective(struct gt_batches *batches, const struct gt_rec_collective *record,
                               const struct gt_call *call) {
    if (!batches->visitor->collective || !record->batch) {
        return;
    }
    struct batch *batch = batch_of(batches, record->batch);
    struct gt_collective collective = {
        .communicator =
            gt_definitions_communicator(batches->trace->definitions, record->communicator),
        .kind = record->kind < GT_COLLECTIVE_KIND_COUNT ? record->kind : GT_COLLECTIVE_OTHER,
        .sequence = record->sequence,
        .count = record->count,
        .data_type = (uint32_t)gt_min(record->data_type, UINT32_MAX),
        .reduction = (uint32_t)gt_min(record->reduction, UINT32_MAX),
        .peer = record->peer_plus_1 <= INT32_MAX ? (int32_t)record->peer_plus_1 - 1 : -1,
        .call = *call,
        .is_replay = record->graph_call != 0,
    };
    if (__builtin_mul_overflow(collective.count, gt_collective_type_bytes(collective.data_type),
                               &collective.bytes)) {
        collective.bytes = 0;
    }
    batch->collectives = gt_reserve(batch->collectives, &batch->capacity, batch->count + 1,
                                    sizeof *batch->collectives);
    batch->collectives[batch->count++] = collective;
    gt_put(&batches->newest, collective.communicator->index, (void *)(uintptr_t)batch->id);
    close_call(batches, batch);
    if (!collective.is_replay && record->id && !gt_idmap_get(&batches->by_open_call, record->id)) {
        batch->open_call = record->id;
        gt_put(&batches->by_open_call, record->id, batch);
    }
}

void gt_batches_add_call(struct gt_batches *batches, const struct gt_call *call) {
    struct batch *batch = gt_idmap_get(&batches->by_open_call, call->id);
    if (batch) {
        batch->collectives[batch->count - 1].call.end_ns = call->end_ns;
        close_call(batches, batch);
        visit_if_complete(batches, batch);
    }
}

void gt_batches_add_other(struct gt_batches *batches, const struct gt_record *record) {
    if (record->type == GT_REC_GAP) {
        batches->gaps++;
    } else if (record->type == GT_REC_BATCH_WORK) {
        struct tie *tie = gt_alloc(sizeof *tie);
        *tie = (struct tie){gt_idmap_get(&batches->ties, record->batch_work.call),
                            record->batch_work.batch, record->batch_work.node_plus_1};
        gt_put(&batches->ties, record->batch_work.call, tie);
    } else if (record->type == GT_REC_BATCH_END && batches->visitor->collective &&
               record->batch_end.batch) {
        struct batch *batch = batch_of(batches, record->batch_end.batch);
        batch->has_ended = true;
        batch->has_muted_work = record->batch_end.has_muted_work;
        batch->expected_works = record->batch_end.works;
        batch->result =
            gt_definitions_result(batches->trace->definitions, record->batch_end.result);
        visit_if_complete(batches, batch);
    }
}

/* Returns how little a quality says of a batch's time, of which the worst part decides. */
static int badness(enum gt_quality quality) {
    static const int order[GT_QUALITY_COUNT] = {
        [GT_MEASURED] = 0, [GT_GROUPED] = 1, [GT_ESTIMATED] = 2,  [GT_INFERRED] = 3,
        [GT_IN_GRAPH] = 4, [GT_UNTIMED] = 5, [GT_UNFINISHED] = 6,
    };
    return order[quality];
}

static void add_op(struct gt_collective *shared, const struct gt_op *op) {
    if (gt_op_has_span(op)) {
        shared->start_ns = shared->end_ns ? gt_min(shared->start_ns, op->start_ns) : op->start_ns;
        shared->end_ns = gt_max(shared->end_ns, op->end_ns);
    }
    shared->inferred_ns = gt_saturating_add(shared->inferred_ns, gt_op_ns(op));
    shared->kernel = shared->kernel ? shared->kernel : op->kernel;
    shared->quality =
        badness(op->quality) > badness(shared->quality) ? op->quality : shared->quality;
}

static void add_node(struct gt_collective *shared, const struct gt_work *work, uint64_t index,
                     const struct gt_span *node_spans, bool is_shared) {
    const struct gt_plan *plan = work->graph ? work->graph->plan : NULL;
    bool is_listed = plan && index < plan->count;
    struct gt_op op = {.quality = work->ops->quality == GT_UNFINISHED ? GT_UNFINISHED : GT_IN_GRAPH,
                       .kernel = is_listed ? plan->nodes[index].op->kernel : NULL};
    if (is_listed && node_spans) {
        op.quality = node_spans[index].doubtful ? GT_ESTIMATED
                     : is_shared                ? GT_GROUPED
                                                : GT_MEASURED;
        op.start_ns = (uint64_t)node_spans[index].start_ns;
        op.end_ns = (uint64_t)node_spans[index].end_ns;
    }
    add_op(shared, &op);
}

/* A batch of copies shares one measured span, and all of it is the collective's. The resolver
 * leaves operations with inferred durations as GT_UNTIMED. */
static void add_ops(struct gt_collective *shared, const struct gt_work *work, bool is_shared) {
    for (size_t i = 0; i < work->op_count; i++) {
        struct gt_op op = work->ops[i];
        if (op.quality == GT_UNTIMED && op.inferred_ns) {
            op.quality = GT_INFERRED;
        } else if (op.quality == GT_GROUPED && work->op_count > 1 && !is_shared) {
            op.quality = GT_MEASURED;
        } else if (op.quality == GT_MEASURED && is_shared) {
            op.quality = GT_GROUPED;
        }
        add_op(shared, &op);
    }
}

static void add_work(struct batch *batch, const struct gt_work *work, bool is_over) {
    const struct gt_call *call = gt_work_call(work);
    struct gt_collective *shared = &batch->shared;
    if (!batch->resolved_works || call->id < shared->queued_by) {
        shared->stream = &work->stream->stream;
        shared->queued_by = call->id;
        shared->queued_ns = call->end_ns;
    }
    shared->has_finished = is_over && (shared->has_finished || !batch->resolved_works);
    batch->resolved_works++;
    for (size_t i = 0; i < batch->count && batch->collectives[i].is_replay; i++) {
        batch->collectives[i].call.end_ns = call->end_ns;
    }
}

void gt_batches_resolve(struct gt_batches *batches, const struct gt_work *work,
                        const struct gt_span *node_spans, bool is_over) {
    struct tie *ties = gt_idmap_take(&batches->ties, gt_work_call(work)->id);
    struct gt_idmap shared_nodes = {0}; /* a tie for each node; `batches` if it has several */
    for (struct tie *tie = ties; tie && node_spans; tie = tie->next) {
        bool has_another = gt_idmap_get(&shared_nodes, tie->node_plus_1);
        gt_put(&shared_nodes, tie->node_plus_1, has_another ? (void *)batches : tie);
    }
    for (const struct tie *tie = ties; tie && work->op_count; tie = tie->next) {
        struct batch *batch = gt_idmap_get(&batches->by_id, tie->batch);
        if (!batch) {
            continue;
        }
        add_work(batch, work, is_over);
        if (tie->node_plus_1) {
            add_node(&batch->shared, work, tie->node_plus_1 - 1, node_spans,
                     gt_idmap_get(&shared_nodes, tie->node_plus_1) == batches);
        } else {
            add_ops(&batch->shared, work, ties->next != NULL);
        }
        visit_if_complete(batches, batch);
    }
    gt_idmap_clear(&shared_nodes, NULL);
    free_ties(ties);
}

static int by_id(const void *a, const void *b) {
    return gt_compare((*(struct batch *const *)a)->id, (*(struct batch *const *)b)->id);
}

/* A batch with neither work nor an end was still being launched, unless its records were lost. */
static bool was_being_launched(const struct gt_batches *batches, const struct batch *batch) {
    return batch->count && !batch->collectives->is_replay && batch->gaps == batches->gaps &&
           (uintptr_t)gt_idmap_get(&batches->newest, batch->collectives->communicator->index) ==
               batch->id;
}

void gt_batches_finish(struct gt_batches *batches) {
    struct batch **left = gt_alloc((batches->by_id.count + 1) * sizeof(struct batch *));
    size_t count = 0;
    size_t position = 0;
    while ((left[count] = gt_next_item(&batches->by_id, &position))) {
        count++;
    }
    qsort(left, count, sizeof(struct batch *), by_id);
    for (size_t i = 0; i < count; i++) {
        struct batch *batch = left[i];
        if (batch->open_call) {
            struct gt_call *call = &batch->collectives[batch->count - 1].call;
            call->end_ns = gt_max(call->start_ns, batches->trace->last_ns);
        }
        if (batch->has_ended || batch->resolved_works) {
            visit_ended(batches, batch);
        } else if (was_being_launched(batches, batch)) {
            visit(batches, batch, GT_COLLECTIVE_NOT_LAUNCHED);
        }
    }
    free(left);
    gt_idmap_clear(&batches->by_id, free_batch);
    gt_idmap_clear(&batches->by_open_call, NULL);
    gt_idmap_clear(&batches->ties, free_ties);
    gt_idmap_clear(&batches->newest, NULL);
}
