#include "preload/gpu/stream.h"

#include <stdlib.h>

#include "formats/util/idmap.h"

enum {
    CACHE_SLOTS = 512
};

static _Atomic(struct gt_stream *) cache[CACHE_SLOTS];
static struct gt_lock lock; /* for the rest */
static struct gt_idmap table;
static struct gt_stream *spare;
static uint64_t last_number;

struct gt_stream *gt_stream_find(const void *handle) {
    _Atomic(struct gt_stream *) *slot =
        &cache[(((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15)) >> 32) % CACHE_SLOTS];
    struct gt_stream *stream = *slot;
    if (!stream || stream->key != handle) {
        gt_lock(&lock);
        *slot = stream = gt_idmap_get(&table, (uintptr_t)handle);
        gt_unlock(&lock);
    }
    return stream;
}

static struct gt_stream *make(struct gt_context *context, void *handle, enum gt_stream_kind kind,
                              int priority) {
    struct gt_stream *stream = spare ? spare : calloc(1, sizeof *stream);
    if (!stream) {
        return NULL;
    }
    spare = stream->next;
    stream->next = NULL;
    stream->handle = handle;
    stream->kind = kind;
    stream->context = context;
    stream->context_id = context->id;
    stream->unmarked = false;
    stream->seen_work = 0;
    stream->visits = 0;
    stream->passed_over = 0;
    stream->turn.call = 0;
    stream->sampler.history = 0;
    stream->chain.kernel = 0;
    stream->last_mark.mark = NULL;
    stream->checkpoint.mark = NULL;
    stream->backed_up = false;
    stream->number = ++last_number;
    stream->id = gt_define(
        &(struct gt_record){GT_REC_STREAM, .stream = {0, stream->context_id, stream->number, kind,
                                                      gt_zigzag((uint64_t)priority)}});
    return stream;
}

static uint64_t unmake(struct gt_stream *stream) {
    if (!stream) {
        return 0;
    }
    if (atomic_exchange(&stream->open_call, 0)) {
        gt_chain_await_closing();
    }
    stream->key = NULL;
    stream->next = spare;
    spare = stream;
    gt_retire(atomic_exchange(&stream->name_id, 0));
    gt_retire(stream->id);
    return stream->id;
}

struct gt_stream *gt_stream_add(struct gt_context *context, void *handle, enum gt_stream_kind kind,
                                int priority) {
    gt_lock(&lock);
    struct gt_stream *stream = gt_idmap_get(&table, (uintptr_t)handle);
    if (!stream && (stream = make(context, handle, kind, priority))) {
        if (gt_idmap_put(&table, (uintptr_t)handle, stream)) {
            stream->key = handle;
        } else {
            unmake(stream);
            stream = NULL;
        }
    }
    gt_unlock(&lock);
    return stream;
}

struct gt_stream *gt_stream_legacy(struct gt_context *context, void *handle) {
    if (!context->legacy_stream) {
        gt_lock(&lock);
        if (!context->legacy_stream) {
            context->legacy_stream = make(context, handle, GT_STREAM_LEGACY, 0);
        }
        gt_unlock(&lock);
    }
    return context->legacy_stream;
}

/* With the lock held. Only its own thread touches the list, so one that outlived its context waits
 * for this. */
static void unmake_own(struct gt_thread *thread, bool all) {
    for (struct gt_stream **link = &thread->streams; *link;) {
        struct gt_stream *stream = *link;
        if (all || stream->context_id != stream->context->id) {
            *link = stream->next;
            unmake(stream);
        } else {
            link = &stream->next;
        }
    }
}

struct gt_stream *gt_stream_own(struct gt_context *context, void *handle,
                                struct gt_thread *thread) {
    struct gt_stream *stream = thread->streams;
    while (stream && stream->context_id != context->id) {
        stream = stream->next;
    }
    if (!stream) {
        gt_lock(&lock);
        unmake_own(thread, false);
        if ((stream = make(context, handle, GT_STREAM_PER_THREAD, 0))) {
            stream->next = thread->streams;
            thread->streams = stream;
        }
        gt_unlock(&lock);
    }
    return stream;
}

uint64_t gt_stream_end(const void *handle) {
    gt_lock(&lock);
    uint64_t id = unmake(gt_idmap_take(&table, (uintptr_t)handle));
    gt_unlock(&lock);
    return id;
}

static bool unmake_if_in(void *value, void *context) {
    return ((struct gt_stream *)value)->context == context && unmake(value);
}

void gt_stream_end_all(struct gt_context *context) {
    gt_lock(&lock);
    gt_idmap_remove_if(&table, unmake_if_in, context);
    unmake(atomic_exchange(&context->legacy_stream, NULL));
    gt_unlock(&lock);
}

void gt_stream_end_own(struct gt_thread *thread) {
    if (thread->streams) {
        gt_lock(&lock);
        unmake_own(thread, true);
        gt_unlock(&lock);
    }
}
