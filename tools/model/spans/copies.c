#include "tools/model/spans/copies.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/model/spans/link.h"

/* Work whose operations are all copies between one kind of host memory and a device, in one
 * direction. */
struct transfer {
    struct gt_link *link; /* NULL for any other work */
    uint64_t bytes;
    bool to_host, is_pageable, is_cuda;
};

static int64_t later(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static int64_t earlier(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static struct transfer transfer_of(struct gt_copies *copies, const struct gt_work *work) {
    const struct gt_op *first = work->ops;
    const struct gt_device *device = work->stream->context->context.device;
    if (!work->op_count || !gt_op_host_kind(first) || first->from_kind == GT_MEMORY_MANAGED ||
        first->to_kind == GT_MEMORY_MANAGED) {
        return (struct transfer){0};
    }
    struct transfer transfer = {.to_host = gt_is_host_memory(first->to_kind),
                                .is_pageable = gt_op_host_kind(first) == GT_MEMORY_PAGEABLE,
                                .is_cuda = device->vendor == GT_VENDOR_CUDA};
    for (const struct gt_op *op = first; op < first + work->op_count; op++) {
        if (op->kind != GT_OP_COPY || op->from_kind != first->from_kind ||
            op->to_kind != first->to_kind) {
            return (struct transfer){0};
        }
        transfer.bytes = gt_saturating_add(transfer.bytes, op->bytes);
    }
    /* Only CUDA's way of staging a single copy is known. HIP may make a small copy with a kernel,
     * and kernels do not take turns. */
    if (transfer.is_pageable ? !transfer.is_cuda || work->op_count > 1
                             : !transfer.is_cuda && transfer.bytes < GT_LINK_RATED_BYTES) {
        return (struct transfer){0};
    }
    struct gt_link *both = gt_item_for(&copies->links, (uintptr_t)device, 2 * sizeof *both);
    transfer.link = &both[transfer.to_host];
    for (size_t way = 0; way < 2; way++) {
        both[way].device = device;
        both[way].reverse = &both[!way];
    }
    return transfer;
}

static struct gt_copy_end end_of(const struct gt_work *work) {
    const struct gt_context_entry *context = work->stream->context;
    if (work->flags & GT_WORK_ENDS_IN_CALL) {
        return (struct gt_copy_end){.ns = gt_time_of(gt_work_call(work)->end_ns)};
    }
    return (struct gt_copy_end){work->end_is_stamp ? &context->stamps.clock
                                                   : &context->events.clock,
                                work->end_mark_gpu_ns};
}

void gt_copies_add_end(struct gt_copies *copies, const struct gt_work *work) {
    struct transfer transfer = transfer_of(copies, work);
    struct gt_copy_end end = end_of(work);
    if (!transfer.link || (end.clock && !end.clock->count) ||
        (transfer.is_pageable && (transfer.to_host || transfer.bytes <= GT_STAGING_INLINE_BYTES))) {
        return;
    }
    /* A mark that was recorded late may come long after the copy gave up the engine. */
    int64_t recorded_ns = gt_time_of(gt_work_call(work)->end_ns) + gt_time_of(work->stall_ns);
    if (!work->stall_ns || !end.clock ||
        gt_clock_to_host(end.clock, end.ns) -
                2 * work->stream->context->events.constants.event_idle_ns >
            recorded_ns) {
        gt_link_add_end(transfer.link, end);
    }
}

/* Makes the copy start no earlier than the end of the one before it on the link. An end that leaves
 * too little time for this copy belongs to a copy that ran beside it, on another engine, and is
 * passed over. Returns whether the copy had the link to itself. */
static bool wait_for_turn(const struct transfer *transfer, const struct gt_work *work,
                          struct gt_readings *r, const struct gt_constants *constants) {
    struct gt_copy_end own = end_of(work);
    int64_t end_ns = own.clock ? r->end_mark_ns : own.ns;
    int64_t ready_ns = later(later(r->previous_mark_ns, r->start_mark_ns), r->call_start_ns);
    if (gt_link_last_end(transfer->link, end_ns, own) <= ready_ns) {
        return true;
    }
    int64_t least_ns =
        later(gt_link_least_ns(transfer->link, transfer->bytes), constants->floor_ns);
    r->previous_mark_ns =
        later(r->previous_mark_ns, gt_link_last_end(transfer->link, end_ns - least_ns, own));
    return false;
}

/* Returns when the call began to stage. A call that returned before its stream was free did not
 * wait for it. */
static int64_t staging_start(const struct gt_readings *r, const struct gt_constants *constants) {
    int64_t free_ns = later(r->previous_mark_ns, r->start_mark_ns) - constants->event_idle_ns;
    return free_ns < r->call_end_ns ? later(free_ns, r->call_start_ns) : r->call_start_ns;
}

/* The host stages each piece and then sends it, and the call returns once the last is sent. So the
 * transfer starts as a launch would that is made when the first piece has been staged. */
static struct gt_span to_device(const struct transfer *transfer, struct gt_readings r,
                                int64_t staging_ns, const struct gt_constants *constants) {
    if (transfer->bytes <= GT_STAGING_PIECE_BYTES) {
        r.flags &= ~(uint64_t)GT_WORK_STARTS_IN_CALL;
        r.typical_ns = gt_link_likely_ns(transfer->link, transfer->bytes);
        return gt_estimate_span(&r, constants);
    }
    double later_pieces = 1 - GT_STAGING_PIECE_BYTES / (double)transfer->bytes;
    int64_t sent_ns = r.call_end_ns - (int64_t)((double)staging_ns * later_pieces);
    r.start_mark_ns = later(r.start_mark_ns, sent_ns + constants->idle_ns - constants->busy_ns);
    return gt_estimate_span(&r, constants);
}

/* The driver fetches into two buffers in turn, and the host empties them. No mark shows when the
 * last piece arrived. With one or two pieces, the link alone sets that time. With more, the host
 * then has the last piece left to copy, and on average half of the one before. */
static struct gt_span to_host(const struct transfer *transfer, struct gt_span span,
                              int64_t return_ns) {
    int64_t room_ns = return_ns - span.start_ns;
    int64_t ns = gt_link_likely_ns(transfer->link, transfer->bytes);
    if (transfer->bytes > GT_STAGING_PIECE_BYTES) {
        uint64_t left_bytes =
            (transfer->bytes - 1) % GT_STAGING_PIECE_BYTES + 1 + GT_STAGING_PIECE_BYTES / 2;
        ns = later(ns,
                   (int64_t)((double)room_ns * (1 - (double)left_bytes / (double)transfer->bytes)));
    }
    span.end_ns = span.start_ns + earlier(ns, room_ns);
    return span;
}

/* Returns the part of `whole`, a pageable copy's time on its stream, from the start of its first
 * piece's transfer to the end of its last one's. */
static struct gt_span without_staging(const struct transfer *transfer, struct gt_op *op,
                                      struct gt_span whole, const struct gt_readings *r,
                                      const struct gt_constants *constants) {
    int64_t staging_ns = later(r->call_end_ns - staging_start(r, constants), 0);
    struct gt_span span;
    if (!transfer->to_host) {
        span = to_device(transfer, *r, staging_ns, constants);
        op->staging_delay_ns = (uint64_t)later(span.start_ns - whole.start_ns, 0);
    } else if (whole.start_ns < r->call_end_ns) {
        span = to_host(transfer, whole, r->call_end_ns);
        op->staging_delay_ns = (uint64_t)later(whole.end_ns - span.end_ns, 0);
        staging_ns -=
            gt_link_likely_ns(transfer->link, gt_min(transfer->bytes, GT_STAGING_PIECE_BYTES));
    } else {
        return whole; /* the call did not wait for the copy, and so staged nothing */
    }
    op->staging_ns = (uint64_t)later(staging_ns, 0);
    if (transfer->bytes > GT_STAGING_PIECE_BYTES) {
        /* With many pieces, the marks show all but a small part of the span. */
        span.is_modelled = (int64_t)op->staging_delay_ns > (span.end_ns - span.start_ns) / 10;
    } else if (transfer->to_host || span.is_guess) {
        /* The piece arrived at some time within the call, which is no sign of a disturbance. */
        span.is_modelled = true;
        span.doubtful = whole.doubtful;
    }
    span.is_guess = false;
    return span;
}

struct gt_span gt_copies_estimate(struct gt_copies *copies, struct gt_work *work,
                                  struct gt_readings *readings,
                                  const struct gt_constants *constants) {
    struct transfer transfer = transfer_of(copies, work);
    /* Other copies get their turns between the pieces of a pageable one. */
    bool is_one_turn =
        transfer.link && (!transfer.is_pageable || transfer.bytes <= GT_STAGING_PIECE_BYTES);
    bool was_alone = is_one_turn && wait_for_turn(&transfer, work, readings, constants);
    struct gt_span span = gt_estimate_span(readings, constants);
    if (transfer.is_pageable && work->flags & GT_WORK_STARTS_IN_CALL && readings->start_mark_ns) {
        span = without_staging(&transfer, work->ops, span, readings, constants);
    } else if (transfer.is_pageable) {
        return span;
    }
    if (was_alone && !span.doubtful && !span.is_modelled) {
        gt_link_add_duration(transfer.link, transfer.bytes, span.end_ns - span.start_ns);
    }
    return span;
}

static void free_links(void *value) {
    struct gt_link *both = value;
    gt_link_free(&both[0]);
    gt_link_free(&both[1]);
    free(both);
}

void gt_copies_free(struct gt_copies *copies) {
    gt_idmap_clear(&copies->links, free_links);
}
