#include "preload/timing/events/poller.h"

#include "formats/util/idmap.h"
#include "preload/base/log.h"
#include "preload/output/queue.h"
#include "preload/timing/events/chain.h"

#define BUSY_TICK_NS (2 * GT_MS)
#define IDLE_TICK_NS (10 * GT_MS)
#define URGENT_TICK_NS (100 * GT_US)
/* The clocks drift apart by some parts per million, and that error goes straight into durations. */
#define ANCHOR_PERIOD_NS (100 * GT_MS)
/* For the poller to come out of a driver call, which another thread's call may be blocking. */
#define LEAVE_WAIT_NS GT_SECOND

enum {
    LOOK_AHEAD = 256,
    PROBES_AT_END = 3,
    LARGEST_BATCH = 256,
};

static struct gt_queue *queue;
static struct gt_wakeup bell;
static struct gt_idmap waiting_streams;
static _Atomic(struct gt_context *) visiting;
static _Atomic unsigned drainers;
static _Atomic bool started, stopped;

/* Never loses a reading: if the writer is stuck, marks stay out of the pool, and later work is
 * counted as untimed. */
static bool put(const struct gt_record *record) {
    if (gt_queue_try_put(queue, 0, record, 1)) {
        return true;
    }
    gt_wakeup_post(&gt_writer_wakeup);
    return false;
}

static void give_up(struct gt_context *context, uint64_t result) {
    context->timing = GT_UNTIMED_REFUSED;
    context->first_pending = NULL;
    context->read_count = UINT64_MAX;
    context->settled_count = UINT64_MAX;
    put(&(struct gt_record){GT_REC_FAULT, .fault = {context->id, result, gt_now_ns()}});
}

static void collect_submitted(struct gt_context *context) {
    struct gt_mark *newest = atomic_exchange(&context->submitted, NULL);
    struct gt_mark *oldest = NULL;
    for (struct gt_mark *mark = newest, *older; mark; mark = older) {
        older = mark->next;
        mark->next = oldest;
        oldest = mark;
    }
    if (newest) {
        *(context->first_pending ? &context->last_pending->next : &context->first_pending) = oldest;
        context->last_pending = newest;
    }
}

static bool take_anchor(struct gt_context *context) {
    struct gt_record record = {.type = GT_REC_ANCHOR};
    uint64_t result = 0;
    enum gt_progress progress = gt_anchors_take(&context->anchors, &record.anchor, &result);
    record.anchor.context = context->id;
    if (progress == GT_BROKEN) {
        give_up(context, result);
    } else if (progress == GT_DONE && put(&record)) {
        context->anchored_ns = record.anchor.host_ns;
        context->settled_count = context->read_count;
    } else if (context->anchored_ns) {
        /* Held up behind other work: a drain need not wait for it, given an earlier one. */
        context->settled_count = context->read_count;
    }
    return progress != GT_BROKEN;
}

struct run {
    unsigned finished;   /* marks from here on that are known to be over */
    unsigned one_by_one; /* after those, marks to ask about singly */
};

/* Asking about an event on a busy stream takes 2 us, with a lock that the program's launches need.
 * So this searches a run of marks on one stream for the last that is over. It begins near the end,
 * where a stream that keeps up has its only pending ones. */
static struct run find_finished(const struct gt_context *context, const struct gt_mark *mark) {
    struct {
        void *event;
        unsigned count; /* of marks up to it */
    } ends[LOOK_AHEAD];
    unsigned seen = 0;
    unsigned pending = 0; /* the first of `ends` that is known to be, or their number */
    for (uint64_t stream = mark->stream; seen < LOOK_AHEAD && mark && mark->stream == stream;
         mark = mark->next) {
        seen++;
        if (mark->role != GT_MARK_NODE) { /* a graph's branches end in any order */
            ends[pending].event = mark->event;
            ends[pending++].count = seen;
        }
    }
    unsigned over = 0;
    uint64_t result;
    for (unsigned asked = 0; over < pending && seen > 1; asked++) {
        unsigned probe = asked < PROBES_AT_END ? pending - 1 : (over + pending) / 2;
        if (context->ops->query(ends[probe].event, &result) == GT_DONE) {
            over = probe + 1;
        } else {
            pending = probe;
        }
    }
    unsigned finished = over ? ends[over - 1].count : 0;
    return (struct run){finished, seen - finished};
}

static enum gt_progress read_mark(struct gt_context *context, struct gt_mark *mark, bool finished,
                                  uint64_t *result) {
    int64_t gpu_ns;
    if (!finished || !gt_anchors_read(&context->anchors, &mark->event, &gpu_ns)) {
        enum gt_progress progress = context->ops->query(mark->event, result);
        if (progress != GT_DONE) {
            return progress;
        }
        if (!gt_anchors_read(&context->anchors, &mark->event, &gpu_ns)) {
            context->ops->query(mark->event, result);
            return GT_BROKEN;
        }
    }
    return put(&(struct gt_record){GT_REC_MARK, .mark = {mark->call, mark->role, (uint64_t)gpu_ns}})
               ? GT_DONE
               : GT_PENDING;
}

static bool always(void *value, void *user) {
    (void)value;
    (void)user;
    return true;
}

/* A stream's marks are read in order: behind one that is pending, none is asked about. */
static bool read_marks_into(struct gt_context *context, struct gt_mark_batch *read) {
    struct gt_mark **link = &context->first_pending;
    struct gt_mark *last_kept = NULL;
    struct run run = {0};
    gt_idmap_remove_if(&waiting_streams, always, NULL);
    for (struct gt_mark *mark; (mark = *link);) {
        uint64_t result = 0;
        enum gt_progress progress = GT_PENDING;
        if (!gt_idmap_get(&waiting_streams, mark->stream)) {
            if (!run.finished && !run.one_by_one && context->anchors.has_base) {
                run = find_finished(context, mark);
            }
            progress = read_mark(context, mark, run.finished, &result);
        }
        run.one_by_one -= !run.finished && run.one_by_one;
        run.finished -= run.finished > 0;
        if (progress == GT_BROKEN) {
            give_up(context, result);
            return false;
        }
        if (progress == GT_DONE) {
            *link = mark->next;
            context->read_count++;
            gt_mark_pool_gather(&context->pool, read, mark);
            if (read->count == LARGEST_BATCH) {
                gt_mark_pool_give_batch(&context->pool, read);
            }
        } else if (gt_idmap_put(&waiting_streams, mark->stream, mark)) {
            last_kept = mark;
            link = &mark->next;
        } else {
            return true;
        }
    }
    context->last_pending = last_kept;
    return true;
}

static bool read_marks(struct gt_context *context) {
    struct gt_mark_batch read = {0};
    bool works = read_marks_into(context, &read);
    gt_mark_pool_give_batch(&context->pool, &read);
    return works;
}

/* An anchor that is due comes first, so that marks are read from a base near them. */
static void poll_inside(struct gt_context *context, bool anchor_due) {
    if ((!anchor_due || take_anchor(context)) && read_marks(context) && drainers &&
        context->read_count != context->settled_count) {
        take_anchor(context);
    }
}

/* Returns whether work is pending there. */
static bool poll_context(struct gt_context *context) {
    void *handle = context->handle;
    int saved;
    if (!handle || context->settled_count == UINT64_MAX ||
        (context->ops->may_poll && !context->ops->may_poll())) {
        return false;
    }
    collect_submitted(context);
    bool pending = context->first_pending != NULL;
    bool anchor_due = gt_now_ns() - context->anchored_ns > ANCHOR_PERIOD_NS;
    /* An anchor finds out whether the context still works. */
    bool suspect = anchor_due && atomic_exchange(&context->refused, false);
    if (!pending && !suspect &&
        !(context->read_count != context->settled_count && (anchor_due || drainers))) {
        return false;
    }
    if (!context->ops->enter(handle, &saved)) {
        give_up(context, 0);
        return false;
    }
    poll_inside(context, anchor_due);
    context->ops->leave(saved);
    return pending;
}

static void *poll_until_stopped(void *unused) {
    gt_become_background("gtrace-poller");
    while (!stopped) {
        bool busy = false;
        for (struct gt_context *context = gt_context_newest(); context; context = context->older) {
            /* A holder raises `holds` and then reads `visiting`: one of us sees the other. */
            visiting = context;
            busy |= !context->holds && !stopped && poll_context(context);
            visiting = NULL;
        }
        gt_wakeup_wait(&bell, drainers ? URGENT_TICK_NS : busy ? BUSY_TICK_NS : IDLE_TICK_NS);
    }
    return unused;
}

bool gt_poller_start(void) {
    if (!started && !stopped) {
        queue = gt_queue_new(GT_BUFFER_READINGS);
        started = queue && gt_start_thread(poll_until_stopped) == 0;
        if (!started) {
            stopped = true;
            gt_log("cannot start a thread; GPU work will be recorded but not timed");
        }
    }
    return !stopped;
}

bool gt_poller_was_started(void) {
    return started;
}

static void drain(struct gt_context *context, uint64_t deadline_ns) {
    uint64_t submitted = context->submitted_count;
    drainers++;
    while (context->handle && context->settled_count < submitted && !stopped &&
           gt_now_ns() < deadline_ns) {
        gt_wakeup_post(&bell);
        gt_sleep_ns(URGENT_TICK_NS);
    }
    drainers--;
}

/* NULL stands for any context. */
static void await_leaving(const struct gt_context *context) {
    uint64_t deadline_ns = gt_now_ns() + LEAVE_WAIT_NS;
    while ((context ? visiting == context : visiting != NULL) && gt_now_ns() < deadline_ns) {
        gt_sleep_ns(URGENT_TICK_NS);
    }
}

void gt_poller_hold(struct gt_context *context, bool drain_first, uint64_t deadline_ns) {
    if (drain_first) {
        drain(context, deadline_ns);
    }
    context->holds++;
    gt_chain_await_closing();
    await_leaving(context);
}

void gt_poller_release(struct gt_context *context) {
    context->holds--;
}

void gt_poller_drain_all(bool stop) {
    uint64_t deadline_ns = gt_now_ns() + GT_DRAIN_DEADLINE_NS;
    if (!started || stopped) {
        return;
    }
    for (struct gt_context *context = gt_context_newest(); stop && context;
         context = context->older) {
        context->timing = GT_UNTIMED_CLOSING;
    }
    drainers++;
    for (struct gt_context *context = gt_context_newest(); context; context = context->older) {
        drain(context, deadline_ns);
    }
    drainers--;
    if (stop) {
        stopped = true;
        gt_wakeup_post(&bell);
    }
}

void gt_poller_await_stop(void) {
    await_leaving(NULL);
}
