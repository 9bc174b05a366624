#include "preload/record/call_record.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/base/config.h"
#include "preload/gpu/stream.h"
#include "preload/record/pending_allocations.h"
#include "preload/record/window.h"
#include "preload/stack/stacks.h"

static GT_THREAD_LOCAL struct gt_thread *own;
static GT_THREAD_LOCAL struct gt_identity *shared_identity;
static _Atomic uint64_t last_call;
static pthread_once_t key_made = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;
static struct gt_lock spare_lock;
static struct gt_thread *spare;

static void make_spare(struct gt_thread *thread) {
    gt_lock(&spare_lock);
    thread->next_spare = spare;
    spare = thread;
    gt_unlock(&spare_lock);
}

/* A later destructor that makes a GPU call gets a buffer again, and this runs again. */
static void on_thread_exit(void *value) {
    struct gt_thread *thread = value;
    if (thread != own) {
        return; /* from before a fork */
    }
    gt_reentry_depth++;
    own = NULL;
    gt_buffer_close_call(thread->queue->buffer); /* it may have been cancelled inside one */
    gt_stream_end_own(thread);
    gt_retire(thread->id);
    make_spare(thread);
    gt_reentry_depth--;
}

static void make_key(void) {
    has_key = pthread_key_create(&key, on_thread_exit) == 0;
}

static struct gt_thread *take_thread(void) {
    gt_lock(&spare_lock);
    struct gt_thread *thread = spare;
    spare = thread ? thread->next_spare : NULL;
    gt_unlock(&spare_lock);
    if (thread) {
        return thread;
    }
    thread = calloc(1, sizeof *thread);
    if (!thread || !(thread->queue = gt_queue_new(GT_BUFFER_CALLS))) {
        free(thread);
        return NULL;
    }
    return thread;
}

uint64_t gt_identity_id(struct gt_identity *identity) {
    return gt_define_once(
        &identity->id, &(struct gt_record){GT_REC_THREAD, .thread = {0, identity->tid,
                                                                     gt_text_of(identity->name)}});
}

void gt_identity_copy(struct gt_identity *to, const struct gt_identity *from) {
    to->tid = from->tid;
    memcpy(to->name, from->name, sizeof to->name);
    GT_STORE_RELAXED(to->id, from->id);
}

static struct gt_identity *identify(struct gt_identity *identity, uint64_t id) {
    *identity = (struct gt_identity){.tid = (uint64_t)syscall(SYS_gettid), .id = id};
    prctl(PR_GET_NAME, identity->name);
    return identity;
}

void gt_identity_share(struct gt_identity *identity) {
    shared_identity = identity ? identify(identity, own ? own->id : 0) : NULL;
}

GT_COLD static bool adopt_thread(void) {
    struct gt_identity identity;
    own = take_thread();
    if (!own) {
        return false;
    }
    pthread_once(&key_made, make_key);
    if (has_key) {
        pthread_setspecific(key, own);
    }
    own->id = gt_identity_id(shared_identity ? shared_identity : identify(&identity, 0));
    return true;
}

struct gt_thread *gt_thread_current(void) {
    if (!own && !adopt_thread()) {
        gt_queue_count_loss();
        return NULL;
    }
    return own;
}

bool gt_call_record_open(struct gt_call_record *call) {
    if (!(call->thread = gt_thread_current())) {
        return false;
    }
    call->lost = call->muted = false;
    call->count = 1;
    return true;
}

GT_COLD static bool mute_unless_open(struct gt_call_record *call) {
    return call->muted = !gt_window_poll(call->start_ns);
}

void gt_call_record_announce(struct gt_call_record *call, uint64_t function) {
    call->id = atomic_fetch_add_explicit(&last_call, 1, memory_order_relaxed) + 1;
    call->start_ns = gt_now_ns();
    call->records[0].type = GT_REC_CALL;
    call->records[0].call =
        (struct gt_rec_call){.id = call->id, .thread = call->thread->id, .function = function};
    if (call->start_ns >= GT_LOAD_RELAXED(gt_window.open_until_ns) && mute_unless_open(call)) {
        return;
    }
    gt_buffer_open_call(
        call->thread->queue->buffer,
        &(struct gt_rec_open_call){call->id, call->thread->id, function, call->start_ns});
}

GT_COLD void gt_call_record_add_stack(struct gt_call_record *call) {
    struct gt_rec_call *first = &call->records[0].call;
    if (gt_config.backtrace != GT_BACKTRACE_NONE && !call->muted && !first->stack) {
        first->stack = gt_stacks_take();
    }
}

void gt_call_record_stop(struct gt_call_record *call) {
    call->saved_errno = errno;
    call->end_ns = gt_now_ns();
    call->records[0].call.start_ns = call->start_ns;
    call->records[0].call.duration_ns = call->end_ns - call->start_ns;
}

void gt_call_record_set_result(struct gt_call_record *call, uint64_t result) {
    call->records[0].call.result = result;
}

static void put_records(struct gt_call_record *call) {
    struct gt_queue *queue = call->thread->queue;
    if (call->muted) {
        gt_pending_allocations_add(call->records, call->count, call->start_ns, call->end_ns);
    } else if (!call->lost && !gt_queue_put(queue, call->end_ns, call->records, call->count)) {
        call->lost = true;
        queue->buffer->lost++;
    }
    call->count = 0;
}

struct gt_record *gt_call_record_add(struct gt_call_record *call, enum gt_record_type type) {
    if (call->count == GT_RECORDS_PER_CALL) {
        put_records(call);
    }
    struct gt_record *record = &call->records[call->count++];
    record->type = type;
    return record;
}

bool gt_call_record_commit(struct gt_call_record *call) {
    put_records(call);
    gt_buffer_close_call(call->thread->queue->buffer);
    return !call->lost;
}

GT_COLD static void commit_launch_as_rows(struct gt_call_record *call, struct gt_rec_work work,
                                          const struct gt_rec_launch *launch) {
    gt_call_record_add(call, GT_REC_WORK)->work = work;
    struct gt_record *record = gt_call_record_add(call, GT_REC_LAUNCH);
    record->launch = *launch;
    record->launch.call = call->id;
    gt_call_record_commit(call);
}

void gt_call_record_commit_launch(struct gt_call_record *call, struct gt_rec_work work,
                                  const struct gt_rec_launch *launch) {
    struct gt_queue *queue = call->thread->queue;
    if (!call->muted &&
        gt_queue_try_put_launch(queue, call->end_ns, &call->records[0].call, &work, launch)) {
        gt_buffer_close_call(queue->buffer);
    } else {
        commit_launch_as_rows(call, work, launch);
    }
}

void gt_call_record_reset_after_fork(void) {
    own = NULL;
    spare = NULL;
    spare_lock = (struct gt_lock){0};
}
