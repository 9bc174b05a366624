#include "preload/output/queue.h"

#include <stdlib.h>

#include "preload/output/buffer_map.h"
#include "preload/output/trace_file.h"

#define FULL_WAIT_NS GT_SECOND

enum {
    MAX_EXTRA_BUFFERS = 32
};

struct gt_wakeup gt_writer_wakeup;
_Atomic bool gt_queue_shows_muted_calls;
uint64_t gt_last_inherited_id;

static _Atomic(struct gt_queue *) newest;

static struct gt_lock definitions_lock; /* guards the three variables below */
static struct gt_queue *definitions;
static uint64_t last_id;
static unsigned extra_buffers;

bool gt_queue_start(void) {
    definitions = gt_queue_new(GT_BUFFER_DEFINITIONS);
    return definitions != NULL;
}

struct gt_queue *gt_queue_new(enum gt_buffer_role role) {
    struct gt_queue *queue = calloc(1, sizeof *queue);
    if (!queue || !(queue->buffer = gt_trace_file_add_buffer(role, &queue->in_file))) {
        free(queue);
        return NULL;
    }
    queue->older = atomic_load(&newest);
    while (!atomic_compare_exchange_weak(&newest, &queue->older, queue)) {
    }
    return queue;
}

struct gt_queue *gt_queue_newest(void) {
    return atomic_load(&newest);
}

GT_COLD static bool put_when_room(struct gt_queue *queue, uint64_t order_ns,
                                  const struct gt_record *records, size_t count) {
    if (queue->stuck_at == queue->buffer->tail + 1) {
        return false;
    }
    /* The timeout adds up the sleeps instead of reading the clock, so that time spent stopped in a
     * debugger does not count. */
    for (uint64_t waited_ns = 0, sleep_ns = 100 * GT_US; waited_ns < FULL_WAIT_NS;
         waited_ns += sleep_ns) {
        gt_wakeup_post(&gt_writer_wakeup);
        sleep_ns += sleep_ns / 8;
        gt_sleep_ns(sleep_ns);
        if (gt_buffer_append(queue->buffer, order_ns, records, count)) {
            return true;
        }
    }
    queue->stuck_at = queue->buffer->tail + 1;
    return false;
}

/* Wakes the writer if a record was `appended` and the buffer is over half full. Returns
 * `appended`. */
static bool wake_writer_if_filling(const struct gt_buffer *buffer, bool appended) {
    if (appended &&
        GT_LOAD_RELAXED(buffer->head) - GT_LOAD_RELAXED(buffer->tail) > buffer->capacity / 2) {
        gt_wakeup_post(&gt_writer_wakeup);
    }
    return appended;
}

bool gt_queue_try_put(struct gt_queue *queue, uint64_t order_ns, const struct gt_record *records,
                      size_t count) {
    struct gt_buffer *buffer = queue->buffer;
    return wake_writer_if_filling(buffer, gt_buffer_append(buffer, order_ns, records, count));
}

bool gt_queue_try_put_launch(struct gt_queue *queue, uint64_t order_ns,
                             const struct gt_rec_call *call, const struct gt_rec_work *work,
                             const struct gt_rec_launch *launch) {
    struct gt_buffer *buffer = queue->buffer;
    return gt_packed_fits(call, work, launch) &&
           wake_writer_if_filling(buffer,
                                  gt_buffer_append_packed(buffer, order_ns, call, work, launch));
}

bool gt_queue_put(struct gt_queue *queue, uint64_t order_ns, const struct gt_record *records,
                  size_t count) {
    return gt_queue_try_put(queue, order_ns, records, count) ||
           put_when_room(queue, order_ns, records, count);
}

void gt_queue_open_muted_call(struct gt_queue *queue, struct gt_rec_open_call call) {
    uint64_t id = call.id;
    call.id = 0;
    gt_buffer_open_call(queue->buffer, &call);
    atomic_store_explicit(&queue->muted_call, id, memory_order_release);
}

bool gt_queue_close_muted_call(struct gt_queue *queue) {
    return atomic_exchange(&queue->muted_call, 0) & GT_SHOWN_CALL;
}

/* The exchange also proves that the fields which were read belong to this call. */
bool gt_queue_show_muted_call(struct gt_queue *queue, uint64_t started_by_ns,
                              struct gt_rec_open_call *call) {
    uint64_t id = gt_queue_shows_muted_calls ? queue->muted_call : 0;
    if (!id) {
        return false;
    }
    gt_buffer_get_open_call(queue->buffer, false, call);
    call->id = id & ~GT_SHOWN_CALL;
    return call->start_ns <= started_by_ns &&
           atomic_compare_exchange_strong(&queue->muted_call, &id, id | GT_SHOWN_CALL);
}

void gt_queue_count_loss(void) {
    struct gt_queue *any = gt_queue_newest();
    if (any) {
        any->buffer->lost++;
    }
}

/* Queues a definition. Needs definitions_lock. If the queue stays full, this switches to an extra
 * queue, at most MAX_EXTRA_BUFFERS times. That is worth the space because, if a definition were
 * lost, every later record that refers to it would lack a name. */
static void put_definition(const struct gt_record *record) {
    if (!definitions || gt_queue_put(definitions, last_id, record, 1)) {
        return;
    }
    struct gt_queue *more =
        extra_buffers < MAX_EXTRA_BUFFERS ? gt_queue_new(GT_BUFFER_DEFINITIONS) : NULL;
    if (more) {
        extra_buffers++;
        definitions = more;
    }
    if ((!more || !gt_queue_put(more, last_id, record, 1)) && record->type != GT_REC_RETIRE) {
        gt_queue_count_loss();
    }
}

GT_COLD uint64_t gt_define(struct gt_record *record) {
    gt_lock(&definitions_lock);
    uint64_t id = record->numbers[0] = ++last_id;
    put_definition(record);
    gt_unlock(&definitions_lock);
    return id;
}

GT_COLD uint64_t gt_define_once(_Atomic uint64_t *id, struct gt_record *record) {
    gt_lock(&definitions_lock);
    if (!gt_is_defined(*id)) {
        record->numbers[0] = ++last_id;
        put_definition(record);
        *id = last_id;
    }
    gt_unlock(&definitions_lock);
    return *id;
}

void gt_retire(uint64_t id) {
    gt_lock(&definitions_lock);
    if (gt_is_defined(id)) {
        put_definition(&(struct gt_record){GT_REC_RETIRE, .retire = {id}});
    }
    gt_unlock(&definitions_lock);
}

bool gt_redefine(struct gt_id_range *ids, struct gt_record *records, size_t count,
                 uint64_t wait_ns) {
    if (!gt_lock_within(&definitions_lock, wait_ns)) {
        return false;
    }
    uint64_t first = last_id + 1;
    records[0].numbers[0] = first;
    for (size_t i = 1; i < count; i++) {
        records[i].numbers[0] = first + i;
        records[i].numbers[1] = first;
    }
    bool is_queued = definitions && gt_queue_try_put(definitions, first, records, count);
    if (is_queued) {
        last_id += count;
        /* If there is no room for this, the old definition only takes some space. */
        for (uint64_t id = ids->first; id < ids->first + ids->count; id++) {
            gt_queue_try_put(definitions, last_id,
                             &(struct gt_record){GT_REC_RETIRE, .retire = {id}}, 1);
        }
        *ids = (struct gt_id_range){first, count};
    }
    gt_unlock(&definitions_lock);
    return is_queued;
}

void gt_queue_reset_after_fork(void) {
    for (struct gt_queue *queue = atomic_exchange(&newest, NULL); queue; queue = queue->older) {
        gt_buffer_map_abandon(queue->buffer);
    }
    gt_queue_shows_muted_calls = false;
    definitions = NULL;
    definitions_lock = (struct gt_lock){0};
    gt_last_inherited_id = last_id;
}
