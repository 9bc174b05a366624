#include "tools/save/part_selection.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/model/load/read_trace.h"
#include "tools/query/warmup.h"
#include "tools/save/lent_stacks.h"

enum {
    PAGE_CALLS = 64
};

struct work {
    uint64_t call;
    struct gt_kept_call times;
};

/* A batch of collectives is kept or left out whole, so its work waits here until all is known. */
struct batch {
    uint64_t id;
    bool is_kept, has_ended;
    size_t awaited; /* its work that has not been visited yet */
    struct work *works;
    size_t count, capacity;
};

struct graph {
    bool has_kept;
    bool awaits_sample;
    uint64_t last_kept;
};

struct reading {
    struct gt_part_selection *selection;
    /* Both are from the earlier reading, if this one is for a post-mortem. */
    const struct gt_trace *earlier;
    struct gt_idmap stream_ends; /* by the stream's index */
    struct work work;            /* whose operations are being visited */
    struct gt_idmap batches;     /* those that are not complete */
    struct gt_idmap batch_of_call;
    struct gt_idmap graphs;
    struct gt_lent_stacks stacks;
    struct gt_warmup warmup;
    uint64_t call_end_ns;   /* of the last call */
    uint64_t open_since_ns; /* the events from then on order unfinished collectives */
};

static struct gt_kept_call *entry_of(struct gt_part_selection *selection, uint64_t call) {
    struct gt_kept_call *page =
        gt_item_for(&selection->calls, call / PAGE_CALLS, PAGE_CALLS * sizeof *page);
    return &page[call % PAGE_CALLS];
}

const struct gt_kept_call *gt_part_selection_find(const struct gt_part_selection *selection,
                                                  uint64_t call) {
    const struct gt_kept_call *page = gt_idmap_get(&selection->calls, call / PAGE_CALLS);
    return page && page[call % PAGE_CALLS].is_kept ? &page[call % PAGE_CALLS] : NULL;
}

static void keep_work(struct gt_part_selection *selection, const struct work *work) {
    struct gt_kept_call *entry = entry_of(selection, work->call);
    *entry = work->times;
    entry->is_kept = true;
    if (entry->end_ns >= selection->start_ns) {
        selection->work_start_ns = gt_min(selection->work_start_ns, entry->start_ns);
        selection->work_end_ns = gt_max(selection->work_end_ns, entry->end_ns);
    }
}

static struct batch *batch_of(struct reading *reading, uint64_t id) {
    struct batch *batch = gt_item_for(&reading->batches, id, sizeof *batch);
    batch->id = id;
    batch->is_kept |= gt_idmap_get(&reading->selection->batches, id) != NULL;
    return batch;
}

static void settle_batch(struct gt_part_selection *selection, struct batch *batch) {
    if (batch->is_kept) {
        gt_put(&selection->batches, batch->id, selection);
        for (size_t i = 0; i < batch->count; i++) {
            keep_work(selection, &batch->works[i]);
        }
    }
    free(batch->works);
    free(batch);
}

static void settle_if_complete(struct reading *reading, struct batch *batch) {
    if (batch->has_ended && !batch->awaited) {
        settle_batch(reading->selection, gt_idmap_take(&reading->batches, batch->id));
    }
}

static void end_work(struct reading *reading) {
    struct work *work = &reading->work;
    if (!work->times.has_work) {
        return;
    }
    work->times.is_kept |= gt_part_selection_find(reading->selection, work->call) != NULL;
    if (work->times.is_kept) {
        keep_work(reading->selection, work);
    }
    struct batch *batch = gt_idmap_take(&reading->batch_of_call, work->call);
    if (batch) {
        batch->works = gt_reserve(batch->works, &batch->capacity, batch->count + 1, sizeof *work);
        batch->works[batch->count++] = *work;
        batch->is_kept |= work->times.is_kept;
        batch->awaited--;
        settle_if_complete(reading, batch);
    }
    work->times.has_work = false;
}

static bool is_in_period(const struct gt_part_selection *selection, const struct gt_op *op) {
    return gt_part_selection_overlaps(selection, op->call.start_ns, op->call.end_ns) ||
           gt_part_selection_overlaps(selection, op->start_ns, op->end_ns) ||
           gt_part_selection_overlaps(selection, gt_op_held_from_ns(op), gt_op_held_until_ns(op)) ||
           (op->quality == GT_UNFINISHED && op->call.start_ns < selection->end_ns);
}

static void add_op(void *user, const struct gt_op *op) {
    struct reading *reading = user;
    struct gt_kept_call *times = &reading->work.times;
    if (op->is_within_launch || op->quality == GT_IN_GRAPH) {
        return;
    }
    bool is_in = is_in_period(reading->selection, op);
    bool is_first = gt_warmup_add(&reading->warmup, op);
    if (!times->has_work || reading->work.call != op->call.id) {
        end_work(reading);
        reading->work =
            (struct work){op->call.id,
                          {.has_work = true,
                           .has_run_before = !is_first,
                           .quality = (uint8_t)op->quality,
                           .lent_stack = gt_lent_stacks_add_op(&reading->stacks, op, is_in),
                           .start_ns = gt_op_start_ns(op),
                           .staging_ns = op->staging_ns,
                           .staging_delay_ns = op->staging_delay_ns}};
    }
    if (gt_op_has_span(op) || op->inferred_end_ns) {
        times->start_ns = gt_min(times->start_ns, gt_op_start_ns(op));
        times->end_ns = gt_max(times->end_ns, gt_op_end_ns(op));
    }
    times->inferred_ns += op->quality == GT_INFERRED ? op->inferred_ns : 0;
    times->is_kept |= is_in;
    const struct gt_stream_end *end = gt_idmap_get(&reading->stream_ends, op->stream->index);
    if (end) {
        times->is_over = end->has_finished && op->call.id == end->finished.call.id;
        times->is_kept |=
            times->is_over || (end->has_open && op->call.end_ns >= end->open.call.end_ns);
    }
}

static void store_samples(struct gt_idmap *table, uint64_t call,
                          const struct gt_graph_samples *samples) {
    struct gt_node_times *times = gt_item_for(table, call, sizeof *times);
    free(times->rows);
    *times = gt_node_times_of(samples);
}

static void add_graph_samples(void *user, const struct gt_op *launch,
                              const struct gt_graph_samples *samples, bool is_after_sample) {
    struct reading *reading = user;
    struct gt_part_selection *selection = reading->selection;
    struct graph *graph = gt_item_for(&reading->graphs, (uintptr_t)samples->graph, sizeof *graph);
    bool is_kept = is_in_period(selection, launch);
    if (is_after_sample) {
        if (!is_kept && graph->awaits_sample) {
            store_samples(&selection->samples_after, graph->last_kept, samples);
        }
        graph->awaits_sample = false;
    } else if (is_kept) {
        if (!graph->has_kept) {
            store_samples(&selection->samples_before, launch->call.id, samples);
        }
        entry_of(selection, launch->call.id)->is_kept = true;
        *graph = (struct graph){true, true, launch->call.id};
    }
}

static void add_collective(struct reading *reading, const struct gt_rec_collective *collective) {
    struct gt_part_selection *selection = reading->selection;
    uint64_t *newest =
        gt_item_for(&selection->newest_batches, collective->communicator, sizeof *newest);
    if (collective->graph_call) {
        return; /* it goes with its launch */
    }
    *newest = collective->batch;
    batch_of(reading, collective->batch)->is_kept |=
        gt_part_selection_overlaps(selection, collective->start_ns, collective->start_ns);
}

static void note_last(struct gt_idmap *last_calls, uint64_t key, uint64_t call) {
    *(uint64_t *)gt_item_for(last_calls, key, sizeof call) = call;
}

static void add_record(void *user, const struct gt_record *record) {
    struct reading *reading = user;
    struct gt_part_selection *selection = reading->selection;
    gt_lent_stacks_add_record(&reading->stacks, record);
    if (record->type == GT_REC_CALL) {
        uint64_t end_ns = gt_saturating_add(record->call.start_ns, record->call.duration_ns);
        reading->call_end_ns = end_ns;
        note_last(&selection->last_calls, record->call.thread, record->call.id);
        selection->first_call_ns = selection->first_call_ns ? selection->first_call_ns : end_ns;
        if (gt_part_selection_overlaps(selection, record->call.start_ns, end_ns)) {
            entry_of(selection, record->call.id)->is_kept = true;
        }
    } else if (record->type == GT_REC_SIGNAL || record->type == GT_REC_WAIT) {
        if (reading->call_end_ns >= reading->open_since_ns) {
            entry_of(selection, record->numbers[0])->is_kept = true;
        }
    } else if (record->type == GT_REC_COLLECTIVE_CALL) {
        note_last(&selection->last_collective_calls, gt_thread_and_function(&record->call),
                  record->call.id);
    } else if (record->type == GT_REC_COLLECTIVE) {
        add_collective(reading, &record->collective);
    } else if (record->type == GT_REC_BATCH_WORK && !record->batch_work.node_plus_1 &&
               !gt_idmap_get(&reading->batch_of_call, record->batch_work.call)) {
        struct batch *batch = batch_of(reading, record->batch_work.batch);
        batch->awaited++;
        gt_put(&reading->batch_of_call, record->batch_work.call, batch);
    } else if (record->type == GT_REC_BATCH_END) {
        struct batch *batch = batch_of(reading, record->batch_end.batch);
        batch->has_ended = true;
        settle_if_complete(reading, batch);
    }
}

/* A post-mortem names the first error, the ends of each stream, each thread's last call, and each
 * communicator's last collective. */
static void prepare_postmortem(struct reading *reading) {
    struct gt_part_selection *selection = reading->selection;
    const struct gt_trace *trace = reading->earlier;
    for (size_t i = 0; i < trace->stream_end_count; i++) {
        gt_put(&reading->stream_ends, trace->stream_ends[i].stream->index, &trace->stream_ends[i]);
        if (trace->communicator_count && trace->stream_ends[i].has_open) {
            reading->open_since_ns =
                gt_min(reading->open_since_ns, trace->stream_ends[i].open.call.end_ns);
        }
    }
    if (trace->first_error.result) {
        entry_of(selection, trace->first_error.id)->is_kept = true;
    }
    size_t position = 0;
    for (const uint64_t *batch; (batch = gt_next_item(&selection->newest_batches, &position));) {
        gt_put(&selection->batches, *batch, selection);
    }
    position = 0;
    for (const uint64_t *call; (call = gt_next_item(&selection->last_calls, &position));) {
        entry_of(selection, *call)->is_kept = true;
    }
    selection->has_postmortem = true;
}

void gt_part_selection_read(struct gt_part_selection *selection, struct gt_member *member,
                            struct gt_reader *reader) {
    struct gt_trace *earlier = selection->trace;
    struct reading reading = {
        .selection = selection, .earlier = earlier, .open_since_ns = UINT64_MAX};
    struct gt_visitor visitor = {.user = &reading};
    if (!gt_part_selection_is_whole(selection)) {
        visitor.record = add_record;
        visitor.op = add_op;
        visitor.graph_samples = add_graph_samples;
        visitor.infers_spans = true;
    }
    if (earlier) {
        prepare_postmortem(&reading);
    }
    selection->work_start_ns = selection->start_ns;
    selection->work_end_ns = selection->end_ns;
    selection->trace = gt_trace_read_from(reader, member, &visitor);
    end_work(&reading);
    size_t position = 0;
    for (struct batch *batch; (batch = gt_next_item(&reading.batches, &position));) {
        /* The process is still inside this batch's call or group. */
        batch->is_kept |= !batch->has_ended && selection->trace->last_ns < selection->end_ns;
        settle_batch(selection, batch);
    }
    gt_idmap_clear(&reading.batches, NULL);
    gt_idmap_clear(&reading.batch_of_call, NULL);
    gt_idmap_clear(&reading.stream_ends, NULL);
    gt_idmap_clear(&reading.graphs, free);
    gt_lent_stacks_free(&reading.stacks);
    gt_warmup_free(&reading.warmup);
    gt_trace_free(earlier);
}

static void free_times(void *times) {
    free(((struct gt_node_times *)times)->rows);
    free(times);
}

void gt_part_selection_free(struct gt_part_selection *selection) {
    gt_idmap_clear(&selection->calls, free);
    gt_idmap_clear(&selection->batches, NULL);
    gt_idmap_clear(&selection->newest_batches, free);
    gt_idmap_clear(&selection->last_calls, free);
    gt_idmap_clear(&selection->last_collective_calls, free);
    gt_idmap_clear(&selection->samples_before, free_times);
    gt_idmap_clear(&selection->samples_after, free_times);
    gt_trace_free(selection->trace);
}
