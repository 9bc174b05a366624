#include "preload/timing/events/poller.h"

#include "formats/util/idmap.h"
#include "preload/base/log.h"
#include "preload/output/queue.h"
#include "preload/timing/events/state.h"

/* How long the poller sleeps between passes: BUSY while marks are pending, IDLE while none is, and
 * URGENT during a drain. */
#define BUSY_TICK_NS (2 * GT_MS)
#define IDLE_TICK_NS (10 * GT_MS)
#define URGENT_TICK_NS (100 * GT_US)
/* How often the poller takes an anchor. The GPU's and the host's clocks drift apart by some parts
 * per million, and the drift since the last anchor is an error in the times that the tool works
 * out. */
#define ANCHOR_PERIOD_NS (100 * GT_MS)
/* The timeout of gt_poller_await_leaving. It needs one because the poller may be in a driver call
 * that another thread's call is blocking. */
#define LEAVE_WAIT_NS GT_SECOND

enum {
    LOOK_AHEAD = 256,    /* the most marks that find_finished looks at */
    ANCHORS_A_FLUSH = 8, /* each anchor records several events */
    PROBES_AT_END = 3,   /* how many of the last marks it queries before it bisects */
    LARGEST_BATCH = 256, /* marks that go back to the pool together */
};

static struct gt_queue *queue;
static struct gt_wakeup wakeup;
/* During one pass over a context: the ids of the streams on which a mark was found pending. */
static struct gt_idmap waiting_streams;
static _Atomic(struct gt_context *) current_context;
static _Atomic unsigned drainers; /* threads that are waiting in a drain */
static _Atomic bool started, stopped;

/* Appends the record to the poller's buffer. If the buffer is full, it returns false, and a mark or
 * anchor is then tried again in a later pass, so that no reading is lost. If the writer stays
 * stuck, the pool of marks runs out and later work is untimed. */
static bool put(const struct gt_record *record) {
    if (gt_queue_try_put(queue, 0, record, 1)) {
        return true;
    }
    gt_wakeup_post(&gt_writer_wakeup);
    return false;
}

/* Stops timing in a context that no longer works. `result` is the id of the error's definition. */
static void give_up(struct gt_context *context, uint64_t result) {
    struct gt_event_context *events = gt_event_context(context);
    gt_context_timing(context)->status = GT_UNTIMED_REFUSED;
    events->first_pending = NULL;
    events->read_count = GT_ALL_SETTLED;
    events->settled_count = GT_ALL_SETTLED;
    put(&(struct gt_record){
        GT_REC_FAULT, .fault = {.context = context->id, .result = result, .host_ns = gt_now_ns()}});
}

/* Moves the marks that hooks have submitted to the end of the pending list, oldest first. */
static void collect_submitted(struct gt_event_context *events) {
    struct gt_mark *newest = atomic_exchange(&events->submitted, NULL);
    struct gt_mark *oldest = NULL;
    for (struct gt_mark *mark = newest, *older; mark; mark = older) {
        older = mark->next;
        mark->next = oldest;
        oldest = mark;
    }
    if (newest) {
        *(events->first_pending ? &events->last_pending->next : &events->first_pending) = oldest;
        events->last_pending = newest;
    }
}

/* Puts an anchor from before the context's first work into the trace, unless that has been done. */
static void put_first_anchor(const struct gt_context *context, enum gt_record_type type,
                             struct gt_rec_anchor *first) {
    first->context = context->id;
    if (first->host_ns && put(&(struct gt_record){type, .anchor = *first})) {
        first->host_ns = 0;
    }
}

/* Stamps read another clock than events do, so they have anchors of their own. */
static void take_stamp_anchor(struct gt_context *context) {
    struct gt_event_context *events = gt_event_context(context);
    struct gt_record record = {GT_REC_STAMP_ANCHOR, .anchor = {.context = context->id}};
    /* After a long pause, a stamp needs an anchor before it too, in case none comes after it. */
    bool expects_stamp = events->first_pending && events->first_pending->is_stamp;
    if (events->newest_stamp_ns <= events->newest_stamp_anchor_ns && !expects_stamp) {
        return;
    }
    put_first_anchor(context, GT_REC_STAMP_ANCHOR, &events->first_stamp_anchor);
    if (!gt_stamps_take_anchor(&events->stamps, &record.anchor)) {
        return;
    }
    record.anchor.gpu_ns = gt_stamps_for_trace(&events->stamps, record.anchor.gpu_ns);
    if (put(&record)) {
        events->newest_stamp_anchor_ns = record.anchor.gpu_ns;
    }
}

/* An anchor may fall into this process's time slice, so one that meets no other process counts for
 * less. Another process matters only if it had the GPU while the program was queueing work. */
static void score_sharing(struct gt_event_context *events) {
    unsigned score = GT_LOAD_RELAXED(events->sharing_score);
    if (!events->anchors.met_other_process) {
        score -= score > 0;
    } else if (events->submitted && score < 2 * GT_SHARED_GPU_SCORE) {
        score += GT_SHARED_GPU_SCORE - 1;
    }
    GT_STORE_RELAXED(events->sharing_score, score);
}

/* Takes an anchor and puts it into the trace. Returns false if the context no longer works. */
static bool take_anchor(struct gt_context *context) {
    struct gt_event_context *events = gt_event_context(context);
    struct gt_record record = {.type = GT_REC_ANCHOR};
    uint64_t result = 0;
    put_first_anchor(context, GT_REC_ANCHOR, &events->first_anchor);
    enum gt_progress progress = gt_anchors_take(&events->anchors, &record.anchor, &result);
    record.anchor.context = context->id;
    if (progress != GT_BROKEN) {
        score_sharing(events);
        take_stamp_anchor(context);
    }
    if (progress == GT_BROKEN) {
        give_up(context, result);
    } else if (progress == GT_DONE && put(&record)) {
        if (events->ops->flush && events->anchor_count++ % ANCHORS_A_FLUSH == 0) {
            events->ops->flush(events->anchors.stream, true);
        }
        events->anchored_ns = record.anchor.host_ns;
        events->settled_count = events->read_count;
    } else if (events->anchored_ns) {
        /* No anchor was recorded this time. An earlier anchor is good enough for the marks read so
         * far, so let a drain finish. */
        events->settled_count = events->read_count;
    }
    return progress != GT_BROKEN;
}

/* What a search found out about the next marks in the pending list. */
struct search {
    unsigned finished; /* this many are known to have finished */
    unsigned unknown;  /* this many more were covered by the search, and must be queried singly */
};

/* Finds how many of the pending marks from `mark` on have finished, with few queries. Each query on
 * a busy stream takes 2 us, under a driver lock that the program's launches need. Marks on one
 * stream finish in order, so this searches the consecutive marks of that stream for the last
 * finished one. It tries the end first, because usually only the last few are pending. */
static struct search find_finished(const struct gt_event_ops *ops, const struct gt_mark *mark) {
    struct {
        void *event;
        unsigned marks_so_far; /* the number of marks up to and including this one */
    } candidates[LOOK_AHEAD];
    unsigned candidate_count = 0;
    unsigned mark_count = 0;
    for (uint64_t stream = mark->stream; mark_count < LOOK_AHEAD && mark && mark->stream == stream;
         mark = mark->next) {
        mark_count++;
        if (!mark->is_stamp) {
            candidates[candidate_count].event = mark->event;
            candidates[candidate_count++].marks_so_far = mark_count;
        }
    }
    unsigned low = 0;                /* the candidates before this one have finished */
    unsigned high = candidate_count; /* this one and those after it have not */
    uint64_t result;
    for (unsigned probes = 0; low < high && mark_count > 1; probes++) {
        unsigned probe = probes < PROBES_AT_END ? high - 1 : (low + high) / 2;
        if (ops->query(candidates[probe].event, &result) == GT_DONE) {
            low = probe + 1;
        } else {
            high = probe;
        }
    }
    unsigned finished = low ? candidates[low - 1].marks_so_far : 0;
    return (struct search){.finished = finished, .unknown = mark_count - finished};
}

static void advance_one_mark(struct search *search) {
    if (search->finished) {
        search->finished--;
    } else if (search->unknown) {
        search->unknown--;
    }
}

static bool put_stamp(struct gt_context *context, const struct gt_mark *mark,
                      enum gt_mark_role role, uint64_t gpu_ns) {
    struct gt_event_context *events = gt_event_context(context);
    /* The process may be killed before the next anchor. */
    put_first_anchor(context, GT_REC_STAMP_ANCHOR, &events->first_stamp_anchor);
    gpu_ns = gt_stamps_for_trace(&events->stamps, gpu_ns);
    events->newest_stamp_ns = gpu_ns > events->newest_stamp_ns ? gpu_ns : events->newest_stamp_ns;
    return put(&(struct gt_record){GT_REC_STAMP,
                                   .mark = {.call = mark->call, .role = role, .gpu_ns = gpu_ns}});
}

/* Like read_event, for a stamp or for all the stamps of a graph launch. */
static enum gt_progress read_stamps(struct gt_context *context, struct gt_mark *mark) {
    struct gt_event_context *events = gt_event_context(context);
    struct gt_graph_readings *readings = mark->readings;
    if (!readings) {
        uint64_t gpu_ns = gt_stamps_read(&events->stamps, (size_t)(mark - events->pool.marks));
        return gpu_ns && put_stamp(context, mark, mark->role, gpu_ns) ? GT_DONE : GT_PENDING;
    }
    if (readings->arrived < readings->count) {
        gt_graph_log_collect(&events->stamps.log);
    }
    while (readings->arrived == readings->count && readings->recorded < readings->count &&
           put_stamp(context, mark, GT_MARK_NODE, readings->gpu_ns[readings->recorded])) {
        readings->recorded++;
    }
    if (readings->recorded < readings->count ||
        (mark->role == GT_MARK_END && !put_stamp(context, mark, GT_MARK_END, readings->last_ns))) {
        return GT_PENDING;
    }
    gt_graph_log_release(&events->stamps.log, readings);
    return GT_DONE;
}

/* Puts the time of the mark's event into the trace. GT_PENDING means that the GPU has not reached
 * the mark, or that the buffer is full. */
static enum gt_progress read_event(struct gt_event_context *events, struct gt_mark *mark,
                                   bool known_finished, uint64_t *result) {
    int64_t gpu_ns;
    if (!known_finished || !gt_anchors_read(&events->anchors, &mark->event, &gpu_ns)) {
        enum gt_progress progress = events->ops->query(mark->event, result);
        if (progress != GT_DONE) {
            return progress;
        }
        if (!gt_anchors_read(&events->anchors, &mark->event, &gpu_ns)) {
            events->ops->query(mark->event, result); /* only to learn the error */
            return GT_BROKEN;
        }
    }
    bool has_room = put(&(struct gt_record){
        GT_REC_MARK, .mark = {.call = mark->call, .role = mark->role, .gpu_ns = (uint64_t)gpu_ns}});
    return has_room ? GT_DONE : GT_PENDING;
}

static bool always(void *value, void *user) {
    (void)value;
    (void)user;
    return true;
}

/* Moves a mark that has been read to `read`, or to the spent list if it has to wait for a new
 * event. */
static void recycle(struct gt_event_context *events, struct gt_mark *mark,
                    struct gt_mark_batch *read) {
    if (events->ops->renew_event && !events->ops->renew_event(&mark->event, mark->stream_handle)) {
        mark->next = events->spent;
        events->spent = mark;
        events->spent_count++;
    } else {
        gt_mark_pool_gather(&events->pool, read, mark);
    }
}

static void recycle_spent(struct gt_event_context *events, struct gt_mark_batch *read) {
    struct gt_mark *mark = events->spent;
    events->spent = NULL;
    for (struct gt_mark *next; mark; mark = next) {
        next = mark->next;
        recycle(events, mark, read);
        events->spent_count--;
    }
}

/* Reads the finished marks, and moves them from the pending list to `read`. Each stream's marks are
 * read in order, so those behind a pending mark are not queried. Returns false if the context no
 * longer works. */
static bool read_marks_into(struct gt_context *context, struct gt_mark_batch *read) {
    struct gt_event_context *events = gt_event_context(context);
    struct gt_mark **link = &events->first_pending;
    struct gt_mark *last_kept = NULL;
    struct search search = {0};
    gt_idmap_remove_if(&waiting_streams, always, NULL);
    for (struct gt_mark *mark; (mark = *link);) {
        uint64_t result = 0;
        enum gt_progress progress = GT_PENDING;
        bool waits = gt_idmap_get(&waiting_streams, mark->stream);
        if (!waits && mark->is_stamp) {
            progress = read_stamps(context, mark);
        } else if (!waits) {
            if (!search.finished && !search.unknown && events->anchors.has_base) {
                search = find_finished(events->ops, mark);
            }
            progress = read_event(events, mark, search.finished, &result);
        }
        advance_one_mark(&search);
        if (progress == GT_BROKEN) {
            give_up(context, result);
            return false;
        }
        if (progress == GT_DONE) {
            *link = mark->next;
            GT_STORE_RELAXED(mark->call, 0);
            GT_STORE_RELAXED(events->read_count, GT_LOAD_RELAXED(events->read_count) + 1);
            recycle(events, mark, read);
            if (read->count >= LARGEST_BATCH) {
                gt_mark_pool_give_batch(&events->pool, read);
            }
        } else if (gt_idmap_put(&waiting_streams, mark->stream, mark)) {
            last_kept = mark;
            link = &mark->next;
        } else {
            return true; /* out of memory; the rest waits for the next pass */
        }
    }
    events->last_pending = last_kept;
    return true;
}

static bool read_marks(struct gt_context *context) {
    struct gt_mark_batch read = {0};
    recycle_spent(gt_event_context(context), &read);
    bool still_works = read_marks_into(context, &read);
    gt_mark_pool_give_batch(&gt_event_context(context)->pool, &read);
    return still_works;
}

/* Whether marks have been read since the last anchor. */
static bool awaits_anchor(const struct gt_event_context *events) {
    return events->read_count != events->settled_count;
}

/* Reads the context's finished marks, and takes an anchor if one is needed. The context must be
 * current. An anchor that is due is taken first, because it moves the base event close to the
 * marks, which makes their readings more precise (see anchor.h). */
static void poll_current(struct gt_context *context, bool anchor_due) {
    if (anchor_due && !take_anchor(context)) {
        return;
    }
    if (read_marks(context) && drainers && awaits_anchor(gt_event_context(context))) {
        take_anchor(context);
    }
}

/* Reads the context's marks and takes an anchor, if either is needed. Returns whether the context
 * had pending marks. */
static bool poll_context(struct gt_context *context) {
    void *handle = context->handle;
    if (!handle) {
        return false;
    }
    struct gt_event_context *events = gt_event_context(context);
    int saved;
    if (events->settled_count == GT_ALL_SETTLED ||
        (events->ops->may_poll && !events->ops->may_poll())) {
        return false;
    }
    collect_submitted(events);
    bool has_pending = events->first_pending != NULL;
    bool anchor_due = gt_now_ns() - events->anchored_ns > ANCHOR_PERIOD_NS;
    /* If recording an event has failed, take an anchor even with no marks pending, because that
     * reveals whether the context has faulted. */
    bool may_have_faulted = anchor_due && atomic_exchange(&events->record_failed, false);
    bool wants_anchor = awaits_anchor(events) && (anchor_due || drainers);
    if (!has_pending && !events->spent && !may_have_faulted && !wants_anchor) {
        return false;
    }
    if (!events->ops->enter(handle, &saved)) {
        give_up(context, 0);
        return false;
    }
    poll_current(context, anchor_due);
    events->ops->leave(saved);
    return has_pending;
}

static void *poll_until_stopped(void *unused) {
    gt_become_background("gtrace-poller");
    while (!stopped) {
        bool busy = false;
        for (struct gt_context *context = gt_context_newest(); context; context = context->older) {
            /* Set current_context before reading `holds`. gt_timing_hold raises `holds` before it
             * reads current_context, so at least one of the two threads sees the other. */
            current_context = context;
            busy |= !context->holds && !stopped && poll_context(context);
            current_context = NULL;
        }
        gt_sampler_tick(gt_now_ns());
        gt_wakeup_wait(&wakeup, drainers ? URGENT_TICK_NS : busy ? BUSY_TICK_NS : IDLE_TICK_NS);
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

void gt_poller_wake(void) {
    gt_wakeup_post(&wakeup);
}

bool gt_poller_has_read_all(struct gt_context *context) {
    const struct gt_event_context *events = gt_event_context(context);
    uint64_t read = events->read_count;
    return read >= events->submitted_count;
}

void gt_poller_drain(struct gt_context *context, uint64_t deadline_ns) {
    if (!context->handle) {
        return; /* the context has ended, or is still being set up */
    }
    const struct gt_event_context *events = gt_event_context(context);
    uint64_t submitted = events->submitted_count;
    drainers++;
    while (context->handle && events->settled_count < submitted && !stopped &&
           gt_now_ns() < deadline_ns) {
        gt_wakeup_post(&wakeup);
        gt_sleep_ns(URGENT_TICK_NS);
    }
    drainers--;
}

void gt_poller_drain_all(uint64_t deadline_ns, bool stop) {
    if (!started || stopped) {
        return;
    }
    for (struct gt_context *context = gt_context_newest(); stop && context;
         context = context->older) {
        gt_context_timing(context)->status = GT_UNTIMED_CLOSING;
    }
    drainers++;
    for (struct gt_context *context = gt_context_newest(); context; context = context->older) {
        gt_poller_drain(context, deadline_ns);
    }
    drainers--;
    if (stop) {
        stopped = true;
        gt_wakeup_post(&wakeup);
    }
}

void gt_poller_await_leaving(const struct gt_context *context) {
    uint64_t deadline_ns = gt_now_ns() + LEAVE_WAIT_NS;
    while ((context ? current_context == context : current_context != NULL) &&
           gt_now_ns() < deadline_ns) {
        gt_sleep_ns(URGENT_TICK_NS);
    }
}
