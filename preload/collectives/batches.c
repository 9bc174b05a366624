#include "preload/collectives/batches.h"

#include <stdlib.h>

#include "formats/util/hash.h"
#include "preload/collectives/captured.h"

/* Waits can be compared only for a collective that all ranks timed. So --timing=sampled times those
 * that the ranks choose alike: the first ones, the large ones, and some others by their sequence.
 * It also times any that follows a pause, which costs little and leaves few untimed. */
#define PAUSE_NS GT_MS
enum {
    FIRST_TIMED = 64,
    LARGE_COUNT = 1 << 18,
    TIMED_ONE_IN = 8,
};

struct batch {
    struct batch *next;
    const void *group; /* NULL once the group's last call has left it in progress */
    const struct launching *caller;
    uint64_t id, communicator;
    uint64_t left_id; /* an id from when it was left in progress */
    unsigned device_plus_1;
    bool is_nonblocking;
    bool is_offered; /* another thread may launch it now */
    bool is_captured, is_recorded, is_timed;
    bool has_muted_work;
    uint64_t works, result;
    struct gt_rec_collective *collectives;
    size_t count, capacity;
    size_t in_nodes;    /* how many of them a captured node runs so far */
    uint64_t last_node; /* the `collectives` field of that node */
};

/* What a thread is doing inside the library. Its address also stands for the thread. */
struct launching {
    bool is_inside, is_last;
    bool has_launched; /* the call has queued work for one of its batches */
    const void *group;
    uint64_t communicator;
    uint64_t last_timed_ns;
};

static GT_THREAD_LOCAL struct launching launching;
static struct gt_lock lock;
static struct batch *batches; /* oldest first */
static _Atomic unsigned offered_count;

static void put(struct gt_thread *thread, uint64_t order_ns, const struct gt_record *record) {
    if (!gt_queue_put(thread->queue, order_ns, record, 1)) {
        thread->queue->buffer->lost++;
    }
}

static void end(struct gt_thread *thread, struct batch **link) {
    struct batch *batch = *link;
    *link = batch->next;
    offered_count -= batch->is_offered;
    bool was_refused = batch->result && !batch->works && !batch->is_captured;
    for (size_t i = 0; was_refused && i < batch->count; i++) {
        gt_communicators_unnumber(&batch->collectives[i]);
    }
    if (batch->is_recorded) {
        put(thread, gt_now_ns(),
            &(struct gt_record){GT_REC_BATCH_END,
                                .batch_end = {.batch = batch->id,
                                              .works = batch->works,
                                              .result = batch->result,
                                              .has_muted_work = batch->has_muted_work}});
    }
    free(batch->collectives);
    free(batch);
}

/* Returns the link to the communicator's batch that is in progress, or to the end of the list. */
static struct batch **find_in_progress(uint64_t communicator) {
    struct batch **link = &batches;
    while (*link && ((*link)->group || (*link)->communicator != communicator)) {
        link = &(*link)->next;
    }
    return link;
}

static void finish(struct gt_thread *thread, uint64_t communicator, uint64_t call,
                   uint64_t result) {
    struct batch **link = find_in_progress(communicator);
    if (*link && (*link)->left_id < call) {
        (*link)->result = result;
        end(thread, link);
    }
}

void gt_batches_finish(struct gt_thread *thread, uint64_t communicator, uint64_t poll,
                       uint64_t result) {
    gt_lock(&lock);
    finish(thread, communicator, poll, result);
    gt_unlock(&lock);
}

void gt_batches_drop(struct gt_thread *thread, uint64_t communicator) {
    gt_lock(&lock);
    struct batch **link = find_in_progress(communicator);
    if (*link) {
        (*link)->is_recorded &= (*link)->works > 0;
        end(thread, link);
    }
    gt_unlock(&lock);
}

/* Returns NULL when out of memory. */
static struct batch *batch_with_room(const struct gt_new_collective *added) {
    struct batch **link = &batches;
    while (*link && !((*link)->group == added->group &&
                      (*link)->communicator == added->record.communicator)) {
        link = &(*link)->next;
    }
    if (!*link && (*link = malloc(sizeof **link))) {
        **link = (struct batch){.group = added->group,
                                .caller = &launching,
                                .id = added->record.id,
                                .communicator = added->record.communicator,
                                .is_nonblocking = added->communicator->is_nonblocking,
                                .is_captured = added->is_captured};
    }
    struct batch *batch = *link;
    if (batch && batch->count == batch->capacity) {
        struct gt_rec_collective *collectives =
            reallocarray(batch->collectives, 2 * batch->capacity + 1, sizeof *collectives);
        if (!collectives) {
            return NULL;
        }
        batch->collectives = collectives;
        batch->capacity = 2 * batch->capacity + 1;
    }
    return batch;
}

static bool is_sampled(const struct gt_rec_collective *collective) {
    bool is_timed = collective->sequence < FIRST_TIMED || collective->count >= LARGE_COUNT ||
                    (gt_hash_mix(0, collective->sequence) >> 32) % TIMED_ONE_IN == 0 ||
                    collective->start_ns - launching.last_timed_ns >= PAUSE_NS;
    launching.last_timed_ns = is_timed ? collective->start_ns : launching.last_timed_ns;
    return is_timed;
}

void gt_batches_add(struct gt_thread *thread, const struct gt_new_collective *collective) {
    struct gt_record record = {GT_REC_COLLECTIVE, .collective = collective->record};
    bool is_recorded = false;
    gt_lock(&lock);
    finish(thread, record.collective.communicator, record.collective.id, 0);
    struct batch *batch = batch_with_room(collective);
    bool runs_now = !(batch ? batch->is_captured : collective->is_captured);
    if ((!runs_now || gt_communicators_number(&record.collective)) && batch) {
        record.collective.batch = batch->id;
        batch->collectives[batch->count++] = record.collective;
        batch->device_plus_1 = collective->communicator->device_plus_1;
        is_recorded = runs_now && !collective->is_muted;
        batch->is_recorded |= is_recorded;
        batch->is_timed |= is_recorded && is_sampled(&record.collective);
    }
    gt_unlock(&lock);
    if (is_recorded) {
        put(thread, record.collective.start_ns, &record);
    }
}

static void offer(struct batch *batch) {
    offered_count += !batch->is_offered;
    batch->is_offered = true;
}

void gt_batches_enter(const void *group, uint64_t communicator, bool is_last) {
    launching.group = group;
    launching.is_inside = true;
    launching.is_last = is_last;
    launching.has_launched = false;
    launching.communicator = communicator;
    if (is_last) {
        gt_lock(&lock);
        for (struct batch *batch = batches; batch; batch = batch->next) {
            if (batch->group == launching.group && batch->is_nonblocking) {
                offer(batch);
            }
        }
        gt_unlock(&lock);
    }
}

static bool is_being_launched_here(const struct batch *batch) {
    return batch->group == launching.group &&
           (!launching.communicator || launching.communicator == batch->communicator);
}

/* A collective that is launched by its own call is in no group, whatever gtrace has counted: the
 * group's end may have bypassed the hooks. */
void gt_batches_leave(struct gt_thread *thread, uint64_t result, bool in_progress) {
    launching.is_inside = false;
    if (!launching.is_last && !launching.has_launched && !result) {
        return;
    }
    gt_lock(&lock);
    for (struct batch **link = &batches, *batch; (batch = *link);) {
        bool is_of_call = is_being_launched_here(batch);
        bool is_over = launching.is_last ? batch->group == launching.group
                                         : is_of_call && launching.has_launched;
        if (is_of_call && !batch->result) {
            batch->result = result;
        }
        if (is_over && !in_progress) {
            end(thread, link);
            continue;
        }
        if (is_over) {
            offer(batch);
            batch->group = NULL;
            batch->left_id = gt_collectives_next_id();
        }
        link = &batch->next;
    }
    gt_unlock(&lock);
}

static bool has_stream(const struct batch *batch, const struct gt_stream *stream) {
    bool is_default =
        (stream->kind == GT_STREAM_LEGACY || stream->kind == GT_STREAM_PER_THREAD) &&
        (!batch->device_plus_1 || batch->device_plus_1 == stream->context->device->ordinal + 1U);
    for (size_t i = 0; i < batch->count; i++) {
        uint64_t handle = batch->collectives[i].stream;
        if (gt_is_default_stream(handle) ? is_default : handle == (uintptr_t)stream->handle) {
            return true;
        }
    }
    return false;
}

/* If several communicators of a group share a stream, the order of their kernels is the library's
 * secret. Each kernel then counts for all of them. */
static bool is_run_on(const struct batch *batch, const struct gt_stream *stream) {
    bool may_launch = launching.is_inside ? is_being_launched_here(batch)
                                          : batch->is_offered && batch->caller != &launching;
    return may_launch && has_stream(batch, stream);
}

static bool may_launch_any(void) {
    return launching.is_inside || offered_count;
}

bool gt_batches_tie_work(const struct gt_call_record *call, const struct gt_stream *stream) {
    bool is_timed = false;
    if (!may_launch_any()) {
        return false;
    }
    gt_lock(&lock);
    for (struct batch *batch = batches; batch; batch = batch->next) {
        if (!is_run_on(batch, stream)) {
            continue;
        }
        launching.has_launched = true;
        is_timed |= batch->is_timed;
        batch->has_muted_work |= call->muted;
        if (batch->is_recorded && !call->muted) {
            batch->works++;
            put(call->thread, call->start_ns,
                &(struct gt_record){GT_REC_BATCH_WORK,
                                    .batch_work = {.call = call->id, .batch = batch->id}});
        }
    }
    gt_unlock(&lock);
    return is_timed;
}

/* Returns the field for a node that runs the `count` collectives which no node runs yet. */
static uint64_t define_node(const struct gt_stream *stream, size_t count) {
    struct gt_rec_collective *all = calloc(count, sizeof *all);
    size_t taken = 0;
    for (struct batch *batch = batches; all && batch; batch = batch->next) {
        if (batch->is_captured && is_run_on(batch, stream)) {
            while (batch->in_nodes < batch->count) {
                all[taken++] = batch->collectives[batch->in_nodes++];
            }
        }
    }
    uint64_t field = gt_captured_define(all, taken);
    free(all);
    for (struct batch *batch = batches; batch; batch = batch->next) {
        batch->last_node = is_run_on(batch, stream) ? field : batch->last_node;
    }
    return field;
}

uint64_t gt_batches_tie_node(const struct gt_stream *stream) {
    uint64_t last_node = 0;
    size_t count = 0;
    if (!may_launch_any()) {
        return 0;
    }
    gt_lock(&lock);
    for (const struct batch *batch = batches; batch; batch = batch->next) {
        if (batch->is_captured && is_run_on(batch, stream)) {
            count += batch->count - batch->in_nodes;
            last_node = batch->last_node;
            launching.has_launched = true;
        }
    }
    uint64_t field = count ? define_node(stream, count) : gt_captured_continued(last_node);
    gt_unlock(&lock);
    return field;
}
