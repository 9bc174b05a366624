#include "preload/record/thread.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "formats/util/secrets.h"

static GT_THREAD_LOCAL struct gt_thread *current;
static GT_THREAD_LOCAL struct gt_identity *shared_identity;
static pthread_once_t key_made = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;
static struct gt_lock free_list_lock;
static struct gt_thread *free_list;

static void put_on_free_list(struct gt_thread *thread) {
    gt_lock(&free_list_lock);
    thread->next_free = free_list;
    free_list = thread;
    gt_unlock(&free_list_lock);
}

/* The destructor of the thread-specific key. If a later destructor makes a GPU call, the thread
 * gets a gt_thread again, and this function runs again. */
static void on_thread_exit(void *value) {
    struct gt_thread *thread = value;
    if (thread != current) {
        return; /* the value is from before a fork, and uses the parent's buffer */
    }
    gt_reentry_depth++;
    current = NULL;
    /* The thread may have been cancelled inside a call. */
    gt_buffer_close_call(thread->queue->buffer);
    if (thread->streams) {
        thread->end_streams(thread);
    }
    gt_retire(thread->id);
    put_on_free_list(thread);
    gt_reentry_depth--;
}

static void make_key(void) {
    has_key = pthread_key_create(&key, on_thread_exit) == 0;
}

/* Reuses the state of a thread that has ended, or allocates one. Returns NULL when out of
 * memory. */
static struct gt_thread *take_thread(void) {
    gt_lock(&free_list_lock);
    struct gt_thread *thread = free_list;
    free_list = thread ? thread->next_free : NULL;
    gt_unlock(&free_list_lock);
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
    struct gt_rec_thread thread = {.tid = identity->tid, .name = gt_text_of(identity->name)};
    return gt_define_once(&identity->id, &(struct gt_record){GT_REC_THREAD, .thread = thread});
}

void gt_identity_copy(struct gt_identity *to, const struct gt_identity *from) {
    to->tid = from->tid;
    memcpy(to->name, from->name, sizeof to->name);
    GT_STORE_RELAXED(to->id, from->id);
}

static struct gt_identity *identify(struct gt_identity *identity, uint64_t id) {
    *identity = (struct gt_identity){.tid = (uint64_t)syscall(SYS_gettid), .id = id};
    prctl(PR_GET_NAME, identity->name);
    /* A program that sets its title often gives the beginning of it to its threads. */
    identity->name[gt_mask_secrets(identity->name, strlen(identity->name))] = '\0';
    return identity;
}

void gt_identity_share(struct gt_identity *identity) {
    shared_identity = identity ? identify(identity, current ? current->id : 0) : NULL;
}

bool gt_identity_is_shared(void) {
    return shared_identity;
}

GT_COLD static bool adopt_thread(void) {
    struct gt_identity identity;
    current = take_thread();
    if (!current) {
        return false;
    }
    pthread_once(&key_made, make_key);
    if (has_key) {
        pthread_setspecific(key, current);
    }
    current->id = gt_identity_id(shared_identity ? shared_identity : identify(&identity, 0));
    return true;
}

struct gt_thread *gt_thread_current(void) {
    if (!current && !adopt_thread()) {
        gt_queue_count_loss();
        return NULL;
    }
    return current;
}

void gt_thread_reset_after_fork(void) {
    current = NULL;
    free_list = NULL;
    free_list_lock = (struct gt_lock){0};
}
