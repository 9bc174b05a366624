#include "preload/record/thread.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static GT_THREAD_LOCAL struct gt_thread *own;
static GT_THREAD_LOCAL struct gt_identity *shared_identity;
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
    if (thread->streams) {
        thread->end_streams(thread);
    }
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

void gt_thread_reset_after_fork(void) {
    own = NULL;
    spare = NULL;
    spare_lock = (struct gt_lock){0};
}
