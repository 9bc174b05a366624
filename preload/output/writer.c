#include "preload/output/writer.h"

#include <errno.h>
#include <stdlib.h>

#include "formats/trace/merge.h"
#include "preload/base/config.h"
#include "preload/output/queue.h"
#include "preload/output/segment_state.h"
#include "preload/output/trace_file.h"

/* Buffers in the file are safe where they are, and larger frames compress better. */
#define SAFE_FLUSH_NS GT_SECOND
#define SAFE_TICK_NS (100 * GT_MS)
#define UNSAFE_TICK_NS (40 * GT_MS)
#define RETRY_NS (250 * GT_MS)
/* The wait for a flush, and then for the copy that drops the buffers. */
#define FLUSH_WAIT_NS (5 * GT_SECOND)
#define COMPACT_WAIT_NS (10 * GT_SECOND)

enum {
    FRAME_BYTES = 512 << 10,   /* before compression */
    SEGMENT_BYTES = 512 << 10, /* after */
    SEGMENTS_IN_LIMIT = 8,
    FRAMES_IN_LIMIT = 4,
};

static struct writer {
    struct gt_segment_state ledger;
    struct gt_status status;
    struct gt_buffer_view **views;
    size_t view_capacity;
    struct gt_queue *queues; /* those of this pass */
    uint64_t frame_limit_bytes, segment_limit_bytes, segment_bytes;
    bool needs_segment;
    void (*on_closed)(void);
    _Atomic uint64_t ending_and_code;
    _Atomic unsigned asked, flushed, finished;
} self;

/* Says how far each buffer is drained, writes the frame, and only then frees that room. */
static bool write_frame(void) {
    struct gt_text chunk;
    for (struct gt_queue *queue = self.queues; queue; queue = queue->older) {
        if (queue->view.position != queue->buffer->tail) {
            gt_encoder_add(self.ledger.encoder,
                           &(struct gt_record){GT_REC_DRAINED, .drained = {queue->buffer->id,
                                                                           queue->view.position}});
        }
    }
    if (!gt_encoder_bytes(self.ledger.encoder)) {
        return true;
    }
    if (!gt_encoder_finish(self.ledger.encoder, self.status.frames, self.ledger.segment, &chunk) ||
        !gt_trace_file_put_frame(chunk, self.ledger.segment)) {
        /* The records are still in the buffers, but what this frame defined is gone. */
        self.needs_segment = true;
        return false;
    }
    self.status.frames++;
    self.segment_bytes += chunk.size;
    self.needs_segment = self.segment_bytes >= self.segment_limit_bytes;
    for (struct gt_queue *queue = self.queues; queue; queue = queue->older) {
        atomic_store_explicit(&queue->buffer->tail, queue->view.position, memory_order_release);
    }
    return true;
}

static bool frame_is_full(void) {
    return gt_encoder_bytes(self.ledger.encoder) >= self.frame_limit_bytes;
}

static bool begin_segment(void) {
    gt_segment_state_begin_segment(&self.ledger);
    while (gt_segment_state_restate(&self.ledger)) {
        if (frame_is_full() && !write_frame()) {
            return false;
        }
    }
    /* What is restated must not count, or enough of it would end every segment at once. */
    if (self.ledger.limited && !write_frame()) {
        return false;
    }
    self.segment_bytes = 0;
    self.needs_segment = false;
    for (struct gt_queue *queue = self.queues; queue; queue = queue->older) {
        queue->stated_open_call = 0;
    }
    return true;
}

static bool put(const struct gt_record *record) {
    if (self.needs_segment && !begin_segment()) {
        return false;
    }
    gt_segment_state_put(&self.ledger, record);
    return true;
}

static void note_heads(enum gt_buffer_role role) {
    for (struct gt_queue *queue = gt_queue_newest(); queue; queue = queue->older) {
        if (queue->buffer->role == role) {
            queue->view.head = atomic_load_explicit(&queue->buffer->head, memory_order_acquire);
        }
    }
}

/* Against the order of draining, so that whatever a record of this pass refers to is in it too. */
static bool start_pass(struct gt_merge *merge) {
    note_heads(GT_BUFFER_READINGS);
    uint64_t until_ns = gt_now_ns();
    note_heads(GT_BUFFER_CALLS);
    note_heads(GT_BUFFER_DEFINITIONS);
    size_t count = 0;
    self.queues = gt_queue_newest();
    for (struct gt_queue *queue = self.queues; queue; queue = queue->older) {
        if (count == self.view_capacity) {
            void *views = reallocarray(self.views, 2 * count + 8, sizeof(struct gt_buffer_view *));
            if (!views) {
                return false;
            }
            self.views = views;
            self.view_capacity = 2 * count + 8;
        }
        queue->view.buffer = queue->buffer;
        queue->view.position = queue->buffer->tail;
        self.views[count++] = &queue->view;
    }
    gt_merge_start(merge, self.views, count, until_ns);
    return true;
}

/* For readers that cannot see the buffers: on another machine, or after they are dropped. */
static bool put_open_calls(uint64_t started_by_ns) {
    struct gt_record record = {.type = GT_REC_OPEN_CALL};
    for (struct gt_queue *queue = self.queues; queue; queue = queue->older) {
        if (gt_buffer_get_open_call(queue->buffer, &record.open_call) &&
            record.open_call.id != queue->stated_open_call &&
            record.open_call.start_ns <= started_by_ns) {
            if (!put(&record)) {
                return false;
            }
            queue->stated_open_call = record.open_call.id;
        }
    }
    return true;
}

static bool drain(bool last) {
    struct gt_merge merge;
    struct gt_cursor rows;
    struct gt_record record;
    uint64_t began_ns = gt_now_ns();
    if (!start_pass(&merge)) {
        return false;
    }
    while (merge.count) {
        /* Before the entry is taken, since a frame written here says what has been taken. */
        if (self.needs_segment && !begin_segment()) {
            return false;
        }
        gt_merge_next(&merge, &rows);
        while (gt_buffer_next_record(&rows, &record)) {
            gt_segment_state_put(&self.ledger, &record);
        }
        if (frame_is_full() && !write_frame()) {
            return false;
        }
    }
    if ((last || !gt_trace_file_holds_buffers()) &&
        !put_open_calls(last ? began_ns : began_ns - UNSAFE_TICK_NS)) {
        return false;
    }
    if (!write_frame()) {
        return false;
    }
    gt_segment_state_end_pass(&self.ledger);
    return true;
}

static bool any_buffer_filling(void) {
    for (struct gt_queue *queue = gt_queue_newest(); queue; queue = queue->older) {
        if (queue->buffer->head - queue->buffer->tail > queue->buffer->capacity / 4) {
            return true;
        }
    }
    return false;
}

static uint64_t count_lost(void) {
    uint64_t lost = 0;
    for (struct gt_queue *queue = gt_queue_newest(); queue; queue = queue->older) {
        lost += queue->buffer->lost;
    }
    return lost;
}

/* At the end, calls that could not be written and lie where no reader will find them. */
static uint64_t count_stranded(void) {
    struct gt_record record;
    uint64_t calls = 0;
    for (struct gt_queue *queue = gt_queue_newest(); queue; queue = queue->older) {
        struct gt_buffer_view view = {queue->buffer, queue->buffer->tail,
                                      .head = queue->buffer->head};
        for (; !queue->in_file && gt_buffer_peek(&view); view.position = view.next_position) {
            calls += gt_buffer_next_record(&view.rows, &record) && record.type == GT_REC_CALL;
        }
    }
    return calls;
}

static void put_status(uint64_t stranded) {
    self.status.lost = count_lost() + stranded;
    self.status.alive_ns = gt_now_ns();
    gt_trace_file_put_status(&self.status);
}

/* Returns whether the trace is now closed. */
static bool answer(unsigned request) {
    uint64_t ending_and_code = self.ending_and_code;
    self.status.ending = (uint32_t)(ending_and_code >> 32);
    self.status.code = (uint32_t)ending_and_code;
    bool ending = self.status.ending != GT_ENDING_NONE;
    bool drained = drain(ending);
    put_status(ending && !drained ? count_stranded() : 0);
    self.flushed = request;
    if (drained && self.status.ending == GT_ENDING_EXIT) {
        gt_trace_file_compact(&self.status);
    } else if (drained && ending) {
        gt_trace_file_unlink_buffers();
    } else if (!ending) {
        gt_trace_file_relink_buffers();
    }
    bool closed = self.status.ending == GT_ENDING_EXIT;
    if (closed) {
        self.on_closed();
    }
    self.finished = request;
    return closed;
}

static void *write_until_closed(void *unused) {
    uint64_t drained_ns = gt_now_ns();
    uint64_t retry_ns = 0;
    gt_become_background("gtrace-writer");
    for (;;) {
        bool safe = gt_trace_file_holds_buffers();
        gt_wakeup_wait(&gt_writer_wakeup, safe ? SAFE_TICK_NS : UNSAFE_TICK_NS);
        unsigned request = self.asked;
        uint64_t now = gt_now_ns();
        if (request != self.finished) {
            if (answer(request)) {
                return unused;
            }
            continue;
        }
        if (now >= retry_ns &&
            (!safe || any_buffer_filling() || now - drained_ns > SAFE_FLUSH_NS)) {
            drained_ns = now;
            retry_ns = drain(false) ? 0 : now + RETRY_NS;
        }
        put_status(0);
    }
}

static uint64_t share_of_limit(uint64_t shares, uint64_t most_bytes) {
    uint64_t share = gt_config.max_bytes / shares;
    return share && share < most_bytes ? share : most_bytes;
}

int gt_writer_start(void (*on_closed)(void)) {
    memset(&self, 0, sizeof self);
    self.on_closed = on_closed;
    self.ledger.encoder = gt_encoder_new();
    self.ledger.limited = gt_config.max_bytes != 0;
    self.frame_limit_bytes = share_of_limit(FRAMES_IN_LIMIT, FRAME_BYTES);
    self.segment_limit_bytes = share_of_limit(SEGMENTS_IN_LIMIT, SEGMENT_BYTES);
    self.needs_segment = true;
    return self.ledger.encoder ? gt_start_thread(write_until_closed) : ENOMEM;
}

static bool reaches(const _Atomic unsigned *counter, unsigned request, uint64_t timeout_ns) {
    for (uint64_t deadline = gt_now_ns() + timeout_ns; *counter < request;) {
        if (gt_now_ns() > deadline) {
            return false;
        }
        gt_wakeup_post(&gt_writer_wakeup);
        gt_sleep_ns(100 * GT_US);
    }
    return true;
}

void gt_writer_flush(enum gt_ending ending, unsigned code) {
    self.ending_and_code = (uint64_t)ending << 32 | code;
    unsigned request = ++self.asked;
    if (reaches(&self.flushed, request, FLUSH_WAIT_NS)) {
        reaches(&self.finished, request, COMPACT_WAIT_NS);
    }
}
