#include "tools/collectives/log.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/numbers.h"
#include "tools/base/span_list.h"
#include "tools/model/load/read_trace.h"
#include "tools/model/times.h"
#include "tools/query/postmortem.h"

enum {
    RUN_BYTES = 8 << 20,
    MEMORY_BYTES = 16 << 20,
};

struct span {
    uint64_t start_ns, end_ns;
};

/* A share that waits for the end of its trace. */
struct held {
    struct gt_collective_share share;
    uint64_t runs; /* not 0 for a kernel without a recorded call */
    uint64_t device;
    uint64_t error; /* the code, for GT_COLLECTIVE_FAILED */
};

/* Lays the GPUs' times end to end, so that one list of spans serves them all. */
static uint64_t time_on(uint64_t device, uint64_t ns) {
    return device % 32 * GT_MAX_TIME_NS + gt_min(ns, GT_MAX_TIME_NS - 1);
}

const struct gt_comm_rank *gt_comm_rank_of(const struct gt_comm *comm, uint32_t rank) {
    return gt_idmap_get(&comm->by_rank, rank);
}

/* With NCCL_COMM_ID, a job that is restarted has the same identities again. So a rank that another
 * trace has already belongs to the next communicator with that identity. */
static struct gt_comm *comm_of(struct gt_collective_log *log, const struct gt_communicator *own) {
    uint64_t key = own->identity;
    struct gt_comm *comm = key ? gt_idmap_get(&log->by_identity, key) : NULL;
    while (comm && (comm->ranks != own->ranks || gt_comm_rank_of(comm, own->rank))) {
        comm = gt_idmap_get(&log->by_identity, ++key);
    }
    if (!comm) {
        comm = gt_alloc(sizeof *comm);
        *comm = (struct gt_comm){
            .index = log->comm_count, .identity = own->identity, .ranks = own->ranks};
        log->comms = gt_reserve(log->comms, &log->comm_capacity, log->comm_count + 1,
                                sizeof(struct gt_comm *));
        log->comms[log->comm_count++] = comm;
    }
    if (own->identity) {
        gt_put(&log->by_identity, key, comm);
    }
    return comm;
}

static void add_end(struct gt_comm *comm, struct gt_comm_rank *end) {
    end->comm = comm;
    if (comm->traced_count && comm->traced[comm->traced_count - 1]->member == end->member) {
        end->has_twin = comm->traced[comm->traced_count - 1]->has_twin = true;
    }
    comm->traced = gt_reserve(comm->traced, &comm->capacity, comm->traced_count + 1,
                              sizeof(struct gt_comm_rank *));
    comm->traced[comm->traced_count++] = end;
    gt_put(&comm->by_rank, end->rank, end);
}

static struct gt_comm_rank *end_of(struct gt_collective_log *log,
                                   const struct gt_communicator *own) {
    struct gt_comm_rank *end = gt_idmap_get(&log->ends, own->index);
    if (end) {
        return end;
    }
    end = gt_alloc(sizeof *end);
    *end = (struct gt_comm_rank){.member = log->member, .rank = own->rank};
    add_end(comm_of(log, own), end);
    gt_put(&log->ends, own->index, end);
    return end;
}

void gt_collective_log_begin_trace(struct gt_collective_log *log, const struct gt_member *member) {
    log->member = member;
    log->abort_ns = log->last_call_ns = log->last_queued_by = 0;
    log->held.row_bytes = sizeof(struct held);
    log->spill.memory_bytes = log->kernel_spill.memory_bytes = MEMORY_BYTES;
    log->kernels =
        gt_sorter_new(&log->kernel_spill, sizeof(struct span), RUN_BYTES / sizeof(struct span));
    if (!log->sorted) {
        log->sorted = gt_sorter_new(&log->spill, sizeof(struct gt_collective_share),
                                    RUN_BYTES / sizeof(struct gt_collective_share));
    }
}

static bool keeps_kernel(struct gt_filter *filter, const struct gt_kernel *kernel) {
    return !filter->pattern || (kernel && gt_filter_keeps_kernel(filter, kernel));
}

bool gt_filter_keeps_collective(struct gt_filter *filter, const struct gt_collective *collective) {
    bool is_queued = collective->state == GT_COLLECTIVE_QUEUED;
    const struct gt_op op = {.start_ns =
                                 is_queued ? collective->start_ns : collective->call.start_ns,
                             .end_ns = is_queued ? collective->end_ns : collective->call.start_ns};
    return !filter || ((!filter->has_period || !gt_filter_place_op(filter, &op)) &&
                       keeps_kernel(filter, collective->kernel));
}

void gt_collective_log_add(struct gt_collective_log *log, const struct gt_collective *collective) {
    /* Communicators that share a stream in one group have one span, as a batch does. */
    bool shares_work =
        collective->state == GT_COLLECTIVE_QUEUED && collective->queued_by == log->last_queued_by &&
        (!collective->is_replay ||
         (collective->quality == GT_GROUPED && collective->start_ns == log->last_start_ns));
    log->batches += !collective->batch_index && !shares_work;
    log->last_queued_by = collective->queued_by;
    log->last_start_ns = collective->start_ns;
    if (collective->state == GT_COLLECTIVE_FAILED && !log->keeps_failed_hangs) {
        return;
    }
    bool is_queued = collective->state == GT_COLLECTIVE_QUEUED && collective->stream;
    struct held held = {
        .share = {
            .end = end_of(log, collective->communicator),
            .site = log->sites ? gt_sites_find(log->sites, collective->call.place, NULL) : NULL,
            .sequence = collective->sequence,
            .count = collective->count,
            .bytes = collective->bytes,
            .call_id = collective->call.id,
            .call_start_ns = collective->call.start_ns,
            .queued_ns = is_queued ? collective->queued_ns : collective->call.start_ns,
            .queued_by = collective->queued_by,
            .start_ns = collective->start_ns,
            .end_ns = collective->end_ns,
            .batch = log->batches,
            .batch_bytes = collective->batch_bytes,
            .is_alone = collective->batch_size == 1 && collective->quality != GT_GROUPED,
            .stream = is_queued ? (uint32_t)collective->stream->index : 0,
            .peer = collective->peer,
            .data_type = collective->data_type,
            .reduction = collective->reduction,
            .kind = (uint8_t)collective->kind,
            .state = (uint8_t)collective->state,
            .quality = (uint8_t)collective->quality,
            .is_replay = collective->is_replay,
            .is_kept = gt_filter_keeps_collective(log->filter, collective),
        }};
    struct gt_collective_share *share = &held.share;
    if (collective->state == GT_COLLECTIVE_FAILED) {
        held.error = collective->call.result->code;
        gt_spill_array_add(&log->held, &held);
        return;
    }
    if (is_queued) {
        share->end->has_device = true;
        held.device = share->end->device = (uint32_t)collective->stream->context->device->ordinal;
        share->ns = gt_share_has_span(share) ? gt_saturating_sub(share->end_ns, share->start_ns)
                    : share->quality == GT_INFERRED ? collective->inferred_ns
                                                    : 0;
    }
    uint64_t *count = gt_item_for(&share->end->counts, gt_share_channel(share), sizeof *count);
    *count = gt_max(*count, gt_saturating_add(share->sequence, 1));
    log->last_call_ns = gt_max(log->last_call_ns, share->call_start_ns);
    gt_spill_array_add(&log->held, &held);
}

/* Only the aborts at the end count. A program that went on has recovered from the earlier ones. */
void gt_collective_log_add_call(struct gt_collective_log *log, const struct gt_call *call) {
    if (strstr(call->function->name, "CommAbort") && log->abort_ns <= log->last_call_ns) {
        log->abort_ns = call->start_ns;
    }
}

/* A kernel's name has the kind of its first collective, and for a reduction the type. Signed and
 * unsigned integers share their kernels. */
static void read_name(struct gt_collective_share *share, const char *name) {
    static const char *const types[] = {[6] = "_f16",  [7] = "_f32",     [8] = "_f64",
                                        [9] = "_bf16", [10] = "_f8e4m3", [11] = "_f8e5m2"};
    for (int kind = GT_COLLECTIVE_ALL_REDUCE; kind <= GT_COLLECTIVE_REDUCE && !share->kind;
         kind++) {
        share->kind = strstr(name, gt_collective_kind_name(kind)) ? (uint8_t)kind : 0;
    }
    share->kind = strstr(name, "SendRecv") ? GT_COLLECTIVE_SEND : share->kind;
    share->data_type = UINT32_MAX;
    for (uint32_t type = 0; type < sizeof types / sizeof *types; type++) {
        if (types[type] && gt_collective_reduces(share->kind) && strstr(name, types[type])) {
            share->data_type = type;
        }
    }
}

static void add_unrecorded(struct gt_collective_log *log, const struct gt_op *op) {
    struct gt_filter *filter = log->filter;
    if (!gt_op_runs(op) || (filter && ((filter->has_period && !gt_filter_keeps_op(filter, op)) ||
                                       !keeps_kernel(filter, op->kernel)))) {
        return;
    }
    struct held held = {
        .share = {.site = log->sites ? gt_sites_find(log->sites, op->call.place, op->kernel) : NULL,
                  .start_ns = op->start_ns,
                  .end_ns = op->end_ns,
                  .ns = gt_op_ns(op),
                  .quality = (uint8_t)op->quality,
                  .is_kept = true},
        .runs = gt_op_runs(op),
        .device = op->stream->context->device->ordinal};
    read_name(&held.share, op->kernel->name);
    gt_spill_array_add(&log->held, &held);
}

static void read_op(void *user, const struct gt_op *op) {
    struct gt_collective_log *log = user;
    if (op->is_communication) {
        return;
    }
    if (op->kernel && op->kernel->is_collective) {
        if (log->unrecorded) {
            add_unrecorded(log, op);
        }
    } else if (log->measures_overlap && gt_op_is_on_timeline(op) && !op->is_itemized &&
               (op->kind == GT_OP_KERNEL || op->kind == GT_OP_GRAPH)) {
        uint64_t device = op->stream->context->device->ordinal;
        *(struct span *)gt_sorter_add(log->kernels) =
            (struct span){time_on(device, gt_op_start_ns(op)), time_on(device, gt_op_end_ns(op))};
    }
}

static enum gt_progress_of_share progress_of(const struct gt_collective_log *log,
                                             const struct gt_collective_share *share,
                                             const struct gt_stream_end *stream) {
    if (share->state != GT_COLLECTIVE_QUEUED) {
        return share->state == GT_COLLECTIVE_NO_WORK ? GT_SHARE_FINISHED : GT_SHARE_NOT_LAUNCHED;
    }
    bool has_aborted = log->abort_ns > log->last_call_ns;
    if (gt_share_has_span(share)) {
        return has_aborted && share->end_ns > log->abort_ns ? GT_SHARE_ABORTED : GT_SHARE_FINISHED;
    }
    /* Some collectives of an unfinished graph may have finished. */
    if (share->quality == GT_UNFINISHED) {
        return share->is_replay ? GT_SHARE_UNSEEN : GT_SHARE_UNFINISHED;
    }
    bool is_over = !stream || !stream->has_open ||
                   (stream->has_finished && stream->finished.call.end_ns >= share->queued_ns);
    return is_over && !has_aborted ? GT_SHARE_FINISHED : GT_SHARE_UNSEEN;
}

/* Whether the share was in the call that hung and failed. Any other that failed was refused. */
static bool was_in_hang(const struct held *held, const struct gt_call *hang) {
    const struct gt_collective_share *share = &held->share;
    if (!hang || !hang->function->is_of_collectives || share->call_start_ns > hang->end_ns) {
        return false;
    }
    if (share->state != GT_COLLECTIVE_FAILED) {
        return share->state == GT_COLLECTIVE_NOT_LAUNCHED;
    }
    const uint64_t *count = gt_idmap_get(&share->end->counts, gt_share_channel(share));
    return held->error == hang->result->code && (!count || share->sequence >= *count);
}

static void release_share(struct gt_collective_log *log, const struct held *held,
                          const struct gt_trace *trace, const struct gt_stream_end *stream) {
    struct gt_collective_share share = held->share;
    const struct gt_call *hang = log->keeps_failed_hangs ? gt_failed_hang(trace) : NULL;
    if (was_in_hang(held, hang)) {
        share.progress = GT_SHARE_FAILED;
        share.end_ns = hang->end_ns;
    } else if (share.state == GT_COLLECTIVE_FAILED) {
        return;
    } else {
        share.progress = (uint8_t)progress_of(log, &share, stream);
    }
    if (share.progress != GT_SHARE_FINISHED) {
        log->open_since_ns = gt_min(log->open_since_ns, share.queued_ns);
    }
    *(struct gt_collective_share *)gt_sorter_add(log->sorted) = share;
}

static int by_start(const void *a, const void *b) {
    return gt_compare(((const struct span *)a)->start_ns, ((const struct span *)b)->start_ns);
}

static void release_held(struct gt_collective_log *log, const struct gt_trace *trace) {
    struct gt_span_list kernels = {0};
    struct gt_idmap streams = {0};
    struct gt_comm_rank process = {.member = log->member};
    if (gt_sorter_sort(log->kernels, by_start, NULL, NULL)) {
        for (const struct span *span; (span = gt_sorter_next(log->kernels));) {
            gt_span_list_add(&kernels, &log->kernel_spill, span->start_ns, span->end_ns);
        }
    }
    for (size_t i = 0; i < trace->stream_end_count; i++) {
        gt_put(&streams, trace->stream_ends[i].stream->index, &trace->stream_ends[i]);
    }
    for (uint64_t i = 0; i < log->held.count; i++) {
        struct held held = *(const struct held *)gt_spill_array_get(&log->held, i);
        struct gt_collective_share *share = &held.share;
        if (gt_share_has_span(share)) {
            share->hidden_ns = gt_span_list_covered_ns(&kernels, &log->kernel_spill,
                                                       time_on(held.device, share->start_ns),
                                                       time_on(held.device, share->end_ns));
        }
        if (held.runs) {
            share->end = &process;
            log->unrecorded(log->user, share, held.runs);
        } else if (share->end) {
            release_share(log, &held, trace, gt_idmap_get(&streams, share->stream));
        }
    }
    gt_idmap_clear(&streams, NULL);
}

static void forget_trace(struct gt_collective_log *log) {
    int failure = log->held.spill.failure ? log->held.spill.failure : log->kernel_spill.failure;
    log->spill.failure = log->spill.failure ? log->spill.failure : failure;
    if (log->kernels) {
        gt_sorter_free(log->kernels);
        log->kernels = NULL;
    }
    gt_spill_free(&log->kernel_spill);
    gt_spill_array_free(&log->held);
    gt_idmap_clear(&log->ends, NULL);
}

void gt_collective_log_end_trace(struct gt_collective_log *log, const struct gt_trace *trace) {
    for (size_t i = 0; i < trace->communicator_count; i++) {
        end_of(log, trace->communicators[i]);
    }
    for (size_t i = 0; i < trace->open_call_count; i++) {
        gt_collective_log_add_call(log, &trace->open_calls[i]);
    }
    log->open_since_ns = UINT64_MAX;
    if (log->held.count) {
        release_held(log, trace);
    }
    forget_trace(log);
}

static void read_collective(void *user, const struct gt_collective *collective) {
    gt_collective_log_add(user, collective);
}

static int8_t place_launch(void *user, const struct gt_op *launch) {
    return (int8_t)gt_filter_place_op(((struct gt_collective_log *)user)->filter, launch);
}

bool gt_collective_log_read(struct gt_collective_log *log, struct gt_member *member,
                            struct gt_error *error) {
    if (log->filter && !gt_filter_begin_trace(log->filter, member, error)) {
        return false;
    }
    if (log->sites) {
        gt_sites_begin_trace(log->sites, member);
    }
    const struct gt_visitor visitor = {
        .op = read_op,
        .collective = read_collective,
        .classify = log->filter && log->filter->has_period ? place_launch : NULL,
        .user = log,
        .wants_places = log->sites,
        .infers_spans = log->measures_overlap};
    gt_collective_log_begin_trace(log, member);
    struct gt_trace *trace = gt_trace_read(member, &visitor, error);
    if (!trace) {
        return false;
    }
    gt_collective_log_end_trace(log, trace);
    gt_trace_free(trace);
    return gt_collective_log_check(log, error);
}

static int by_collective(const struct gt_collective_share *a, const struct gt_collective_share *b) {
    if (a->end->comm != b->end->comm) {
        return gt_compare(a->end->comm->index, b->end->comm->index);
    }
    int order = gt_compare(gt_share_channel(a), gt_share_channel(b));
    return order ? order : gt_compare(a->sequence, b->sequence);
}

static int by_collective_and_rank(const void *left, const void *right) {
    const struct gt_collective_share *a = left;
    const struct gt_collective_share *b = right;
    int order = by_collective(a, b);
    order = order ? order : gt_compare(a->end->rank, b->end->rank);
    return order ? order : gt_compare(a->kind, b->kind);
}

static int by_rank(const void *a, const void *b) {
    return gt_compare((*(struct gt_comm_rank *const *)a)->rank,
                      (*(struct gt_comm_rank *const *)b)->rank);
}

static void sort(struct gt_collective_log *log) {
    for (size_t i = 0; i < log->comm_count; i++) {
        qsort(log->comms[i]->traced, log->comms[i]->traced_count, sizeof(struct gt_comm_rank *),
              by_rank);
    }
    log->group = gt_reserve(NULL, &log->group_capacity, 1, sizeof *log->group);
    if (log->sorted && gt_sorter_sort(log->sorted, by_collective_and_rank, NULL, NULL)) {
        log->next = gt_sorter_next(log->sorted);
    }
}

bool gt_collective_log_next(struct gt_collective_log *log, struct gt_match *match) {
    size_t count = 0;
    if (!log->group) {
        sort(log);
    }
    for (; log->next && (!count || !by_collective(log->group, log->next));
         log->next = gt_sorter_next(log->sorted)) {
        /* Only a damaged trace has one share twice. */
        if (!count || by_collective_and_rank(&log->group[count - 1], log->next)) {
            log->group =
                gt_reserve(log->group, &log->group_capacity, count + 1, sizeof *log->group);
            log->group[count++] = *log->next;
        }
    }
    if (count) {
        const struct gt_comm *comm = log->group->end->comm;
        uint64_t channel = gt_share_channel(log->group);
        *match = (struct gt_match){comm,       channel, log->group->sequence,
                                   log->group, count,   channel ? 2 : comm->ranks};
    }
    return count;
}

bool gt_collective_log_check(const struct gt_collective_log *log, struct gt_error *error) {
    return gt_spill_check(&log->spill, error);
}

void gt_collective_log_free(struct gt_collective_log *log) {
    forget_trace(log);
    for (size_t i = 0; i < log->comm_count; i++) {
        struct gt_comm *comm = log->comms[i];
        for (size_t k = 0; k < comm->traced_count; k++) {
            gt_idmap_clear(&comm->traced[k]->counts, free);
        }
        gt_idmap_clear(&comm->by_rank, free);
        free(comm->traced);
        free(comm);
    }
    if (log->sorted) {
        gt_sorter_free(log->sorted);
    }
    gt_idmap_clear(&log->by_identity, NULL);
    gt_spill_free(&log->spill);
    free(log->comms);
    free(log->group);
}
