#include "tools/query/rank_log.h"

#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/base/numbers.h"
#include "tools/base/sorter.h"
#include "tools/model/collective.h"
#include "tools/model/load/read_trace.h"
#include "tools/query/host_ranges.h"
#include "tools/query/steps.h"
#include "tools/query/waits.h"

enum {
    RUN_BYTES = 8 << 20,
    MOST_POSITIONS = 1 << 16, /* further ones share a number */
    MOST_BUFFERS = 1 << 16,
    LEAST_RANGE_NS = 50 * 1000, /* a shorter range cannot explain a pause that matters */
};

static const char to_device[] = "[large copy to the GPU]";
static const char to_host[] = "[large copy to the host]";

/* Something that the host did. Rows are sorted by their starts, and then turned into entries. */
struct row {
    uint64_t start_ns, end_ns;
    uint64_t call_id, op_start_ns, op_end_ns, op_ns;
    union {
        uint64_t buffer; /* for a copy between host and device, a hash of its addresses and size */
        uint64_t collective; /* for ROW_BATCH, as in an entry */
    };
    const struct gt_site *site;
    const char *ranges;
    uint32_t kind, thread;
    uint32_t ranks; /* for ROW_BATCH, those of its communicator */
    enum {
        ROW_WINDOW,
        ROW_SYNC,
        ROW_BATCH, /* recorded collectives, which the call `call_id` will launch */
        ROW_KERNEL,
        ROW_COLLECTIVE,
        ROW_GRAPH,
        ROW_TO_HOST,
        ROW_TO_DEVICE,
        ROW_OTHER_OP,
    } type;
    uint8_t quality;
    bool may_send;
};

struct thread {
    uint32_t last_kind;
    bool launches_kernels;
};

struct reading {
    struct gt_rank_logs *logs;
    struct gt_rank_log *log;
    struct gt_step_finder *finder;
    struct gt_sorter *rows;
    struct gt_idmap kernel_kinds, threads;
    struct gt_spill *spill;
    struct gt_host_ranges ranges;
    double node_ns, collective_node_ns; /* the time of the graphs' nodes */
    bool graphs_may_send;
    uint32_t sends, others; /* so far, in the batch that is being visited */

    /* The state of the pass over the sorted rows. */
    struct gt_steps *steps;
    struct gt_idmap on_host; /* the buffers that were copied to the host and not yet back */
    uint32_t launcher;       /* the latest thread to queue work, of those that launch kernels */
    struct gt_idmap batches; /* a merged ROW_BATCH for each launch that is still to come */
    uint64_t arrivals;
    uint32_t landmark_ranks;
    uint64_t busy_until_ns;
    struct gt_log_entry entry, batch[GT_LOG_BATCH];
};

static struct row *add_row(struct reading *reading, int type, uint64_t start_ns, uint64_t end_ns) {
    struct row *row = gt_sorter_add(reading->rows);
    row->type = type;
    row->start_ns = start_ns;
    row->end_ns = end_ns;
    return row;
}

static struct thread *thread_of(struct reading *reading, size_t index) {
    return gt_item_for(&reading->threads, index, sizeof(struct thread));
}

static void read_call(void *user, const struct gt_call *call) {
    struct reading *reading = user;
    gt_step_finder_add_call(reading->finder, call);
    if (call->function->kind == GT_CALL_SYNC) {
        add_row(reading, ROW_SYNC, call->start_ns, call->end_ns);
    }
}

static void read_range(void *user, const struct gt_range *range) {
    struct reading *reading = user;
    gt_step_finder_add_range(reading->finder, range);
    if (range->end_ns - range->start_ns >= LEAST_RANGE_NS) {
        gt_host_ranges_add(&reading->ranges, reading->spill, range);
    }
}

static void read_window(void *user, bool opened, uint64_t time_ns) {
    struct reading *reading = user;
    gt_step_finder_add_window(reading->finder, opened, time_ns);
    add_row(reading, ROW_WINDOW, time_ns, time_ns);
}

/* A batch with a send to every rank is an all-to-all, in which all ranks meet. */
static void read_collective(void *user, const struct gt_collective *collective) {
    struct reading *reading = user;
    const struct gt_communicator *communicator = collective->communicator;
    bool is_point_to_point = gt_collective_is_point_to_point(collective->kind);
    if (!collective->batch_index) {
        reading->sends = reading->others = 0;
    }
    reading->sends += collective->kind == GT_COLLECTIVE_SEND;
    reading->others += !is_point_to_point;
    if (collective->batch_index + 1 < collective->batch_size || !collective->kernel) {
        return;
    }
    struct row *row = add_row(reading, ROW_BATCH, collective->call.start_ns, 0);
    row->call_id = collective->queued_by;
    row->may_send = reading->others < collective->batch_size &&
                    (reading->sends < communicator->ranks ||
                     2 * reading->sends + reading->others != collective->batch_size);
    if (communicator->identity && !is_point_to_point) {
        row->collective =
            gt_hash_mix(gt_hash_mix(0, communicator->identity), collective->sequence) | 1;
        row->ranks = communicator->ranks;
    }
}

/* Goes by the name of a kernel whose calls were not recorded. RCCL and some versions of NCCL run
 * everything in one generic kernel. */
static bool may_send(const struct gt_op *op) {
    return !op->is_communication &&
           (strstr(op->kernel->name, "SendRecv") || strstr(op->kernel->name, "Generic"));
}

static int type_of(const struct gt_op *op) {
    if (op->kernel) {
        return op->is_communication || op->kernel->is_collective ? ROW_COLLECTIVE : ROW_KERNEL;
    }
    if (gt_op_host_kind(op) != GT_MEMORY_UNKNOWN) {
        return gt_is_host_memory(op->to_kind) ? ROW_TO_HOST : ROW_TO_DEVICE;
    }
    return op->kind == GT_OP_GRAPH ? ROW_GRAPH : ROW_OTHER_OP;
}

static uint32_t kind_of(struct reading *reading, const struct gt_op *op, int type) {
    bool is_large = op->bytes >= GT_SMALL_COPY_BYTES;
    uint64_t key = op->kernel ? (uintptr_t)op->kernel : 2 * (uint64_t)type + is_large;
    const struct gt_name *name = gt_idmap_get(&reading->kernel_kinds, key);
    if (!name) {
        const char *text = op->kernel              ? op->kernel->name
                           : type == ROW_GRAPH     ? "[graph launch]"
                           : type == ROW_TO_HOST   ? (is_large ? to_host : "[copy to the host]")
                           : type == ROW_TO_DEVICE ? (is_large ? to_device : "[copy to the GPU]")
                                                   : "[copy or memset on the GPU]";
        name = gt_names_add(&reading->logs->kinds, text);
        gt_put(&reading->kernel_kinds, key, (void *)name);
    }
    return (uint32_t)name->index;
}

bool gt_kind_is_transfer(const struct gt_rank_logs *logs, size_t kind) {
    const char *text = logs->kinds.items[kind]->text;
    return !strcmp(text, to_device) || !strcmp(text, to_host);
}

static void read_op(void *user, const struct gt_op *op) {
    struct reading *reading = user;
    int type = type_of(op);
    gt_step_finder_add_op(reading->finder, op);
    if (op->is_within_launch || op->quality == GT_IN_GRAPH) {
        reading->node_ns += (double)gt_op_ns(op);
        reading->collective_node_ns += type == ROW_COLLECTIVE ? (double)gt_op_ns(op) : 0;
        reading->graphs_may_send |= type == ROW_COLLECTIVE && may_send(op);
        return;
    }
    struct row *row = add_row(reading, type, op->call.start_ns, op->call.end_ns);
    row->call_id = op->call.id;
    row->op_start_ns = gt_op_start_ns(op);
    row->op_end_ns = gt_op_end_ns(op);
    row->op_ns = gt_op_is_on_timeline(op) ? row->op_end_ns - row->op_start_ns : gt_op_ns(op);
    row->quality = (uint8_t)op->quality;
    row->may_send = type == ROW_COLLECTIVE && may_send(op);
    row->site = gt_sites_find(reading->logs->sites, op->call.place, op->kernel);
    row->ranges = op->call.place->ranges;
    row->kind = kind_of(reading, op, type);
    row->thread = (uint32_t)op->call.thread->index;
    if (type == ROW_TO_HOST && op->to_address) {
        row->buffer = gt_hash_mix(gt_hash_mix(op->to_address, op->from_address), op->bytes);
    } else if (type == ROW_TO_DEVICE && op->from_address) {
        row->buffer = gt_hash_mix(gt_hash_mix(op->from_address, op->to_address), op->bytes);
    } else if (type <= ROW_GRAPH) {
        thread_of(reading, row->thread)->launches_kernels = true;
    }
}

static int by_start(const void *left, const void *right) {
    const struct row *a = left;
    const struct row *b = right;
    if (a->start_ns != b->start_ns) {
        return gt_compare(a->start_ns, b->start_ns);
    }
    return a->call_id != b->call_id ? gt_compare(a->call_id, b->call_id)
                                    : gt_compare(b->type == ROW_BATCH, a->type == ROW_BATCH);
}

/* A framework's helper threads have no ranges, so a pause before their calls is looked up in the
 * thread that last launched a kernel. */
static const struct gt_site *range_of_pause(struct reading *reading, const struct row *row) {
    const struct gt_log_entry *entry = &reading->entry;
    const char *path = gt_host_ranges_find(&reading->ranges, reading->launcher,
                                           entry->pause_start_ns, entry->pause_end_ns);
    return path && !gt_range_is_within(row->ranges, path)
               ? gt_sites_find_range(reading->logs->sites, path)
               : NULL;
}

static uint32_t position_of(struct reading *reading, const struct row *row) {
    struct gt_idmap *positions = &reading->logs->positions;
    struct thread *thread = thread_of(reading, row->thread);
    uint64_t pair = (uint64_t)thread->last_kind << 32 | row->kind;
    thread->last_kind = row->kind;
    if (row->type == ROW_COLLECTIVE || (row->type == ROW_GRAPH && reading->collective_node_ns)) {
        return GT_AT_COLLECTIVE;
    }
    if (row->type == ROW_TO_DEVICE && row->buffer &&
        gt_idmap_take(&reading->on_host, row->buffer)) {
        return thread->launches_kernels ? GT_AT_COPY_BACK : GT_AT_EXCHANGE;
    }
    if (row->type == ROW_TO_HOST && row->buffer) {
        if (reading->on_host.count == MOST_BUFFERS) {
            gt_idmap_clear(&reading->on_host, NULL);
        }
        gt_put(&reading->on_host, row->buffer, reading);
    }
    uintptr_t position = (uintptr_t)gt_idmap_get(positions, pair);
    if (!position) {
        position = GT_FIXED_POSITIONS + positions->count;
        if (positions->count < MOST_POSITIONS) {
            gt_put(positions, pair, (void *)position);
        }
    }
    return (uint32_t)position;
}

static bool is_compared(const struct reading *reading, const struct gt_loop_step *step) {
    const struct gt_filter *filter = reading->logs->filter;
    return step && step->phase == GT_STEP_STEADY &&
           (!filter || !filter->has_period ||
            (!gt_filter_place(filter, step->start_ns + 1) &&
             !gt_filter_place(filter, step->end_ns - 1)));
}

/* A graph has many batches. Every rank chooses the same one of its largest communicator. */
static void await_launch(struct reading *reading, const struct row *row) {
    struct row *batch = gt_item_for(&reading->batches, row->call_id, sizeof *batch);
    batch->may_send |= row->may_send;
    if (row->ranks > batch->ranks ||
        (row->ranks == batch->ranks && row->collective < batch->collective)) {
        batch->ranks = row->ranks;
        batch->collective = row->collective;
    }
}

static void add_batch(struct reading *reading, const struct row *batch) {
    struct gt_rank_log *log = reading->log;
    struct gt_log_entry *entry = &reading->entry;
    entry->collective = batch->collective;
    log->may_send |= entry->is_steady && batch->may_send;
    if (entry->is_steady && batch->ranks > reading->landmark_ranks) {
        reading->landmark_ranks = batch->ranks;
        log->landmark = batch->collective;
        log->landmark_arrival = reading->arrivals;
    }
}

static void add_entry(struct reading *reading, const struct row *row) {
    struct gt_rank_log *log = reading->log;
    struct gt_log_entry *entry = &reading->entry;
    entry->call_id = row->call_id;
    entry->call_start_ns = row->start_ns;
    if (thread_of(reading, row->thread)->launches_kernels) {
        reading->launcher = row->thread;
    }
    if (!entry->host_ns) {
        entry->pause_start_ns = entry->pause_end_ns = row->start_ns;
    } else if (entry->pause_end_ns - entry->pause_start_ns >= LEAST_RANGE_NS) {
        entry->range = range_of_pause(reading, row);
    }
    entry->start_ns = row->op_start_ns;
    entry->end_ns = row->op_end_ns;
    entry->site = row->site;
    entry->kind = row->kind;
    entry->position = position_of(reading, row);
    entry->is_kernel = row->type == ROW_KERNEL || row->type == ROW_GRAPH;
    entry->is_steady = is_compared(reading, gt_steps_of_call(reading->steps, row->start_ns));
    struct row *batch = gt_idmap_take(&reading->batches, row->call_id);
    if (entry->position == GT_AT_COLLECTIVE) {
        if (batch) {
            add_batch(reading, batch);
        }
        reading->arrivals++;
        bool is_graph = row->type == ROW_GRAPH;
        double share = is_graph ? reading->collective_node_ns / reading->node_ns : 1;
        entry->collective_ns = gt_min((uint64_t)(share * (double)row->op_ns), row->op_ns);
        if (entry->is_steady) {
            log->collectives++;
            log->may_send |= is_graph ? reading->graphs_may_send : row->may_send;
            log->lacks_waits |= row->quality == GT_UNTIMED;
            log->has_estimated_waits |= is_graph || row->quality == GT_INFERRED;
        }
    }
    free(batch);
    entry->work_ns = row->op_ns - entry->collective_ns;
    reading->batch[log->count++ % GT_LOG_BATCH] = *entry;
    if (log->count % GT_LOG_BATCH == 0) {
        gt_spill_append(&reading->logs->spill, reading->batch, sizeof reading->batch);
    }
    *entry = (struct gt_log_entry){0};
}

static void add_call_row(struct reading *reading, const struct row *row) {
    struct gt_log_entry *entry = &reading->entry;
    uint64_t pause_ns =
        reading->busy_until_ns ? gt_saturating_sub(row->start_ns, reading->busy_until_ns) : 0;
    entry->host_ns += pause_ns;
    if (pause_ns > entry->pause_end_ns - entry->pause_start_ns) {
        entry->pause_start_ns = reading->busy_until_ns;
        entry->pause_end_ns = row->start_ns;
    }
    reading->busy_until_ns = gt_max(reading->busy_until_ns, row->end_ns);
    if (row->type != ROW_SYNC) {
        add_entry(reading, row);
    }
}

static void write_entries(struct reading *reading) {
    if (!gt_sorter_sort(reading->rows, by_start, NULL, NULL)) {
        return;
    }
    for (const struct row *row; (row = gt_sorter_next(reading->rows));) {
        if (row->type == ROW_WINDOW) {
            reading->busy_until_ns = 0;
        } else if (row->type == ROW_BATCH) {
            await_launch(reading, row);
        } else {
            add_call_row(reading, row);
        }
    }
    gt_spill_append(&reading->logs->spill, reading->batch,
                    reading->log->count % GT_LOG_BATCH * sizeof *reading->batch);
}

static void count_steps(struct reading *reading) {
    struct gt_rank_log *log = reading->log;
    for (uint64_t i = 0; i < reading->steps->count; i++) {
        const struct gt_loop_step *step = gt_steps_get(reading->steps, i);
        if (is_compared(reading, step)) {
            log->steps++;
            log->mean_step_ns += (double)step->figures.ns;
            log->kernels_ns += (double)step->figures.shares_ns[GT_SHARE_KERNELS];
            log->idle_ns += (double)step->figures.shares_ns[GT_SHARE_IDLE];
        }
    }
    log->mean_step_ns /= (double)gt_max(log->steps, 1);
    log->kernels_ns /= (double)gt_max(log->steps, 1);
    log->idle_ns /= (double)gt_max(log->steps, 1);
    log->median_step_ns = (double)reading->steps->typical.figures.ns;
}

bool gt_rank_log_read(struct gt_rank_logs *logs, struct gt_member *member, struct gt_rank_log *log,
                      struct gt_error *error) {
    *log = (struct gt_rank_log){.member = member, .offset = logs->spill.size};
    if (logs->filter && !gt_filter_begin_trace(logs->filter, member, error)) {
        return false;
    }
    struct gt_spill spill = {.memory_bytes = GT_SPILL_MEMORY_BYTES};
    gt_sites_begin_trace(logs->sites, member);
    struct reading reading = {
        .logs = logs,
        .log = log,
        .spill = &spill,
        .finder = gt_step_finder_new(logs->step_range, logs->sites),
        .rows = gt_sorter_new(&spill, sizeof(struct row), RUN_BYTES / sizeof(struct row))};
    const struct gt_visitor visitor = {.call = read_call,
                                       .op = read_op,
                                       .range = read_range,
                                       .window = read_window,
                                       .collective = read_collective,
                                       .user = &reading,
                                       .wants_places = true,
                                       .infers_spans = true};
    struct gt_trace *trace = gt_trace_read(member, &visitor, error);
    bool ok = trace;
    if (trace) {
        reading.steps = gt_step_finder_finish(reading.finder, trace);
        log->gpu = trace->device_count ? trace->devices[0]->number : 0;
        log->is_whole =
            !trace->windows && !trace->file.first_frame && !trace->member->part.start_ns;
        count_steps(&reading);
        if (log->steps && !gt_trace_has_replays(trace)) {
            write_entries(&reading);
        }
        ok = gt_steps_check(reading.steps, error) && gt_spill_check(&spill, error);
        gt_steps_free(reading.steps);
    }
    gt_step_finder_free(reading.finder);
    gt_sorter_free(reading.rows);
    gt_idmap_clear(&reading.kernel_kinds, NULL);
    gt_idmap_clear(&reading.threads, free);
    gt_idmap_clear(&reading.batches, free);
    gt_idmap_clear(&reading.on_host, NULL);
    gt_host_ranges_free(&reading.ranges);
    gt_spill_free(&spill);
    gt_trace_free(trace);
    return ok;
}

void gt_rank_logs_free(struct gt_rank_logs *logs) {
    gt_spill_free(&logs->spill);
    gt_names_free(&logs->kinds);
    gt_idmap_clear(&logs->positions, NULL);
}

const struct gt_log_entry *gt_log_next(struct gt_log_cursor *cursor) {
    const size_t size = sizeof *cursor->batch;
    const size_t most = GT_LOG_BATCH;
    const struct gt_rank_log *log = cursor->log;
    if (cursor->next == log->count ||
        (cursor->next % most == 0 &&
         !gt_spill_read(&cursor->logs->spill, log->offset + cursor->next * size, cursor->batch,
                        gt_min(most, log->count - cursor->next) * size))) {
        return NULL;
    }
    return &cursor->batch[cursor->next++ % most];
}
