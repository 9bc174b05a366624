#include "preload/output/writer.h"

#include <errno.h>
#include <stdlib.h>

#include "formats/trace/merge.h"
#include "preload/base/config.h"
#include "preload/output/queue.h"
#include "preload/output/segment_state.h"
#include "preload/output/trace_file.h"

/* The writer drains the buffers once a tick, or sooner if one is filling up. So a trace that is
 * read without its buffer file lacks little. If that file is beside the trace, a few records may
 * wait for up to GATHER_NS, because small data frames compress badly. */
#define TICK_NS (40 * GT_MS)
#define GATHER_NS (250 * GT_MS)
/* How long the writer waits before it tries again, after it has failed to drain the buffers. */
#define RETRY_NS (250 * GT_MS)
/* How long gt_writer_flush waits for the writer. */
#define FLUSH_WAIT_NS (5 * GT_SECOND)
/* A call that began during a pause is recorded only if it may be a hang, which it is after this
 * long. */
#define LEAST_MUTED_CALL_NS GT_SECOND
/* How far the wall clock may move against the trace's clock before that is recorded. An idle
 * process allows more, since it needs a data frame for nothing but the record. */
#define MOST_DRIFT_NS GT_MS
#define MOST_IDLE_DRIFT_NS (20 * GT_MS)

enum {
    FEW_BYTES = 64 << 10,      /* in all buffers together */
    FRAME_BYTES = 512 << 10,   /* before compression */
    SEGMENT_BYTES = 512 << 10, /* after compression */
    /* Under a size limit, segments and data frames shrink so that this many fit in the limit. */
    SEGMENTS_IN_LIMIT = 8,
    FRAMES_IN_LIMIT = 4,
    /* How often a pass is made in a row, if the trace file keeps being truncated during it. */
    MAX_PASSES = 3,
};

static struct {
    struct gt_segment_state segments;
    struct gt_status status;
    struct gt_buffer_view **views;
    size_t view_capacity;
    struct gt_queue *queues; /* the head of the list of queues when this pass began */
    uint64_t frame_limit_bytes, segment_limit_bytes, segment_bytes;
    /* The latest reading of the wall clock in the trace. The first is the PROCESS record's. */
    struct gt_rec_wall_clock wall_clock;
    bool needs_segment;
    bool needs_restart; /* the file has lost data frames, and no segment has begun since */
    bool abandoned;     /* nobody can read the trace, so records are discarded */
    void (*on_closed)(void);
    /* The arguments of the latest gt_writer_flush: `ending` in the high 32 bits, and `code` in the
     * low 32 bits. */
    _Atomic uint64_t ending_and_code;
    /* Each call of gt_writer_flush takes the next number from `requested`. The writer copies that
     * number to `finished` once it has served the request. */
    _Atomic unsigned requested, finished;
} writer;

static void (*_Atomic on_tick)(bool is_last);

/* Returns whether the trace file is as the writer left it. Call it just before each write. */
static bool file_is_unchanged(void) {
    enum gt_trace_file_state state = gt_trace_file_check(&writer.status);
    writer.needs_restart |= state == GT_TRACE_FILE_REPAIRED;
    writer.abandoned = state == GT_TRACE_FILE_ABANDONED;
    return state == GT_TRACE_FILE_UNCHANGED;
}

/* Finishes the current data frame and writes it. Returns false if it could not be written. The data
 * frame ends with DRAINED records, which tell readers how much of each buffer is already in data
 * frames. The buffers' tails advance only after the write, so every record is always in a buffer or
 * in a data frame. */
static bool write_frame(void) {
    struct gt_text chunk;
    for (struct gt_queue *queue = writer.queues; queue; queue = queue->older) {
        if (queue->view.position != queue->buffer->tail) {
            struct gt_rec_drained drained = {.buffer = queue->buffer->id,
                                             .position = queue->view.position};
            gt_encoder_add(writer.segments.encoder,
                           &(struct gt_record){GT_REC_DRAINED, .drained = drained});
        }
    }
    if (!gt_encoder_bytes(writer.segments.encoder)) {
        return true;
    }
    if (!gt_encoder_finish(writer.segments.encoder, writer.status.frames, writer.segments.segment,
                           &chunk) ||
        !file_is_unchanged() || !gt_trace_file_put_frame(chunk, writer.segments.segment)) {
        /* The records are still in the buffers, but the definitions that were repeated in this data
         * frame are lost. Starting another segment repeats them again. */
        writer.needs_segment = true;
        return false;
    }
    writer.status.frames++;
    writer.segment_bytes += chunk.size;
    writer.needs_segment = writer.segment_bytes >= writer.segment_limit_bytes;
    for (struct gt_queue *queue = writer.queues; queue; queue = queue->older) {
        atomic_store_explicit(&queue->buffer->tail, queue->view.position, memory_order_release);
    }
    return true;
}

static bool frame_is_full(void) {
    return gt_encoder_bytes(writer.segments.encoder) >= writer.frame_limit_bytes;
}

static uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static bool begin_segment(void) {
    uint64_t limit_bytes = gt_trace_file_limit_bytes();
    limit_bytes = limit_bytes < GT_SMALLEST_RING_BYTES ? GT_SMALLEST_RING_BYTES : limit_bytes;
    writer.frame_limit_bytes = smaller(limit_bytes / FRAMES_IN_LIMIT, FRAME_BYTES);
    writer.segment_limit_bytes = smaller(limit_bytes / SEGMENTS_IN_LIMIT, SEGMENT_BYTES);
    writer.segments.limited = writer.needs_restart || gt_trace_file_may_drop();
    gt_segment_state_begin_segment(&writer.segments);
    while (gt_segment_state_restate(&writer.segments)) {
        if (frame_is_full() && !write_frame()) {
            return false;
        }
    }
    if (writer.wall_clock.host_ns != gt_config.origin_ns) {
        gt_segment_state_put(
            &writer.segments,
            &(struct gt_record){GT_REC_WALL_CLOCK, .wall_clock = writer.wall_clock});
    }
    /* Write the repeated records out first, so that they do not count toward the segment's size. If
     * they counted and were numerous, every segment would end as soon as it began. */
    if (writer.segments.limited && !write_frame()) {
        return false;
    }
    writer.segment_bytes = 0;
    writer.needs_segment = writer.needs_restart = false;
    for (struct gt_queue *queue = writer.queues; queue; queue = queue->older) {
        queue->written_open_calls[0] = queue->written_open_calls[1] = 0;
    }
    return true;
}

static bool put(const struct gt_record *record) {
    if (writer.needs_segment && !begin_segment()) {
        return false;
    }
    gt_segment_state_put(&writer.segments, record);
    return true;
}

static void snapshot_heads(enum gt_buffer_role role) {
    for (struct gt_queue *queue = gt_queue_newest(); queue; queue = queue->older) {
        if (queue->buffer->role == role) {
            queue->view.head = atomic_load_explicit(&queue->buffer->head, memory_order_acquire);
        }
    }
}

/* Fixes how far this pass will read each buffer, and starts the merge. Returns false when out of
 * memory. Marks refer to calls, and calls refer to definitions, so the buffers' heads are read in
 * that order. Whatever a record refers to is then in this pass or an earlier one. */
static bool start_pass(struct gt_merge *merge) {
    snapshot_heads(GT_BUFFER_READINGS);
    uint64_t until_ns = gt_now_ns();
    snapshot_heads(GT_BUFFER_CALLS);
    snapshot_heads(GT_BUFFER_DEFINITIONS);
    size_t count = 0;
    writer.queues = gt_queue_newest();
    for (struct gt_queue *queue = writer.queues; queue; queue = queue->older) {
        if (count == writer.view_capacity) {
            void *views =
                reallocarray(writer.views, 2 * count + 8, sizeof(struct gt_buffer_view *));
            if (!views) {
                return false;
            }
            writer.views = views;
            writer.view_capacity = 2 * count + 8;
        }
        queue->view.buffer = queue->buffer;
        queue->view.position = queue->buffer->tail;
        writer.views[count++] = &queue->view;
    }
    gt_merge_start(merge, writer.views, count, until_ns);
    return true;
}

/* Writes an OPEN_CALL record for each call that began by `started_by_ns` and has not returned. The
 * buffers show these calls too, but a reader may be unable to see the buffers: they may be on
 * another machine, or already removed. */
static bool put_open_calls(uint64_t started_by_ns) {
    struct gt_record record = {.type = GT_REC_OPEN_CALL};
    for (struct gt_queue *queue = writer.queues; queue; queue = queue->older) {
        for (int is_outer = 0; is_outer <= 1; is_outer++) {
            bool is_open = gt_buffer_get_open_call(queue->buffer, is_outer, &record.open_call) ||
                           (!is_outer && started_by_ns > LEAST_MUTED_CALL_NS &&
                            gt_queue_show_muted_call(queue, started_by_ns - LEAST_MUTED_CALL_NS,
                                                     &record.open_call));
            if (is_open && record.open_call.id != queue->written_open_calls[is_outer] &&
                record.open_call.start_ns <= started_by_ns) {
                if (!put(&record)) {
                    return false;
                }
                queue->written_open_calls[is_outer] = record.open_call.id;
            }
        }
    }
    return true;
}

/* Records the wall clock if it has moved against the trace's clock. Each later segment repeats the
 * reading, because earlier ones may be dropped. */
static bool put_wall_clock(bool is_busy) {
    struct gt_rec_wall_clock now = {.host_ns = gt_now_ns()};
    now.unix_ns = gt_clock_ns(CLOCK_REALTIME);
    bool was_preempted = gt_now_ns() - now.host_ns > MOST_DRIFT_NS / 4;
    int64_t drift_ns = (int64_t)((now.unix_ns - writer.wall_clock.unix_ns) -
                                 (now.host_ns - writer.wall_clock.host_ns));
    int64_t most_ns = is_busy ? MOST_DRIFT_NS : MOST_IDLE_DRIFT_NS;
    if (was_preempted || (drift_ns < most_ns && drift_ns > -most_ns)) {
        return true;
    }
    if (!put(&(struct gt_record){GT_REC_WALL_CLOCK, .wall_clock = now})) {
        return false;
    }
    writer.wall_clock = now;
    return true;
}

/* Makes one pass over the buffers, and writes their records to the trace. `last` says that the
 * process is ending. Returns false on failure; the records that were not written then stay in the
 * buffers. */
static bool make_pass(bool last) {
    struct gt_merge merge;
    struct gt_cursor rows;
    struct gt_record record;
    uint64_t began_ns = gt_now_ns();
    if (!start_pass(&merge) || (writer.needs_restart && !begin_segment()) ||
        !put_wall_clock(merge.count > 0)) {
        return false;
    }
    while (merge.count) {
        /* Begin the segment before gt_merge_next takes an entry. begin_segment may write a data
         * frame, which would report that entry as drained before its records were encoded. */
        if (writer.needs_segment && !begin_segment()) {
            return false;
        }
        gt_merge_next(&merge, &rows);
        while (gt_buffer_next_record(&rows, &record)) {
            gt_segment_state_put(&writer.segments, &record);
        }
        if (frame_is_full() && !write_frame()) {
            return false;
        }
    }
    if (!put_open_calls(last ? began_ns : began_ns - TICK_NS) || !write_frame()) {
        return false;
    }
    gt_segment_state_end_pass(&writer.segments);
    return true;
}

static void discard_records(void) {
    for (struct gt_queue *queue = gt_queue_newest(); queue; queue = queue->older) {
        queue->buffer->tail = queue->buffer->head;
    }
}

/* Empties the buffers. A pass that finds the file truncated is made again at once. */
static bool drain(bool last) {
    file_is_unchanged();
    for (int pass = 0; pass < MAX_PASSES && !writer.abandoned; pass++) {
        if (make_pass(last)) {
            return true;
        }
        if (!writer.needs_restart && !writer.abandoned) {
            return false;
        }
    }
    if (writer.abandoned) {
        discard_records();
    }
    return writer.abandoned;
}

static bool may_gather_more(void) {
    uint64_t bytes = 0;
    bool in_file = true;
    for (struct gt_queue *queue = gt_queue_newest(); queue; queue = queue->older) {
        bytes += queue->buffer->head - queue->buffer->tail;
        in_file &= queue->in_file;
    }
    return bytes < FEW_BYTES && in_file && !writer.needs_restart &&
           gt_trace_file_has_buffers_beside();
}

static uint64_t count_lost(void) {
    uint64_t lost = 0;
    for (struct gt_queue *queue = gt_queue_newest(); queue; queue = queue->older) {
        lost += queue->buffer->lost;
    }
    return lost;
}

/* Counts the calls that are still in buffers in anonymous memory. If the last drain fails, those
 * calls are lost with the process. */
static uint64_t count_stranded(void) {
    struct gt_record record;
    uint64_t calls = 0;
    for (struct gt_queue *queue = gt_queue_newest(); queue; queue = queue->older) {
        struct gt_buffer_view view = {
            .buffer = queue->buffer, .position = queue->buffer->tail, .head = queue->buffer->head};
        for (; !queue->in_file && gt_buffer_peek(&view); view.position = view.next_position) {
            calls += gt_buffer_next_record(&view.rows, &record) && record.type == GT_REC_CALL;
        }
    }
    return calls;
}

static void put_status(uint64_t stranded) {
    writer.status.lost = count_lost() + stranded;
    writer.status.alive_ns = gt_now_ns();
    if (file_is_unchanged()) {
        gt_trace_file_put_status(&writer.status);
    }
}

static void tick(bool is_last) {
    void (*queue_summary)(bool) = on_tick;
    if (queue_summary) {
        queue_summary(is_last);
    }
}

/* Serves a request from gt_writer_flush. Returns whether that closed the trace. */
static bool serve_flush(unsigned request) {
    uint64_t ending_and_code = writer.ending_and_code;
    writer.status.ending = (uint32_t)(ending_and_code >> 32);
    writer.status.code = (uint32_t)ending_and_code;
    bool ending = writer.status.ending != GT_ENDING_NONE;
    tick(ending);
    bool drained = drain(ending);
    put_status(ending && !drained ? count_stranded() : 0);
    bool closed = writer.status.ending == GT_ENDING_EXIT;
    if (closed && gt_trace_file_close(drained)) {
        writer.on_closed();
    }
    writer.finished = request;
    return closed;
}

static void *write_until_closed(void *unused) {
    uint64_t retry_ns = 0;
    uint64_t drained_ns = 0;
    gt_become_background("gtrace-writer");
    for (;;) {
        gt_wakeup_wait(&gt_writer_wakeup, TICK_NS);
        unsigned request = writer.requested;
        uint64_t now = gt_now_ns();
        if (request != writer.finished) {
            if (serve_flush(request)) {
                return unused;
            }
            continue;
        }
        tick(false);
        if (now >= retry_ns && (now - drained_ns >= GATHER_NS || !may_gather_more())) {
            drained_ns = now;
            retry_ns = drain(false) ? 0 : now + RETRY_NS;
        }
        put_status(0);
    }
}

int gt_writer_start(void (*on_closed)(void)) {
    memset(&writer, 0, sizeof writer);
    writer.on_closed = on_closed;
    writer.segments.encoder = gt_encoder_new();
    writer.needs_segment = true;
    writer.wall_clock = (struct gt_rec_wall_clock){.host_ns = gt_config.origin_ns,
                                                   .unix_ns = gt_config.origin_unix_ns};
    return writer.segments.encoder ? gt_start_thread(write_until_closed) : ENOMEM;
}

void gt_writer_on_tick(void (*queue_summary)(bool is_last)) {
    on_tick = queue_summary;
}

void gt_writer_flush(enum gt_ending ending, unsigned code) {
    writer.ending_and_code = (uint64_t)ending << 32 | code;
    unsigned request = ++writer.requested;
    for (uint64_t deadline = gt_now_ns() + FLUSH_WAIT_NS;
         writer.finished < request && gt_now_ns() <= deadline;) {
        gt_wakeup_post(&gt_writer_wakeup);
        gt_sleep_ns(100 * GT_US);
    }
}
