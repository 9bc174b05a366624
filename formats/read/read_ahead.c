#include "formats/read/read_ahead.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    BATCHES = 8,
    FULL_BYTES = 128 << 10, /* a batch is full once it holds at least this many bytes */
    LARGEST_ENTRY_BYTES = sizeof(struct gt_record) + GT_MAX_TEXTS * (size_t)GT_MAX_TEXT_BYTES + 16,
    CACHE_LINE_BYTES = 64,
    PREFETCH_BYTES = 1024,
};

/* The start of an entry in a batch. An entry is a gt_record. A record without texts is cut off
 * after its last number; a record with texts is stored whole and followed by them. The entry's
 * size, `bytes`, is kept in the padding after the record's type. */
struct entry_header {
    enum gt_record_type type;
    uint32_t bytes;
};

_Static_assert(sizeof(struct entry_header) == offsetof(struct gt_record, numbers),
               "the size must fit in a record's padding");

struct batch {
    _Alignas(struct gt_record) char entries[FULL_BYTES + LARGEST_ENTRY_BYTES];
    size_t bytes;
};

struct gt_read_ahead {
    const char *at, *end; /* the consumer's position in batch number `used` */
    /* The consumer writes `at` for every record. This keeps `at` off the cache lines that the
     * background thread uses. */
    char padding[CACHE_LINE_BYTES];
    bool (*source)(void *user, struct gt_record *record);
    void *user;
    pthread_t thread;
    pthread_mutex_t lock; /* guards `filled`, `used`, `ended` and `stopping` */
    pthread_cond_t changed;
    uint64_t filled, used; /* how many batches were produced and consumed */
    bool ended, stopping;
    struct batch batches[BATCHES];
};

/* Copies the record's texts to the offset `bytes` in its entry. Returns the entry's aligned
 * size. */
static size_t copy_texts(struct gt_record *record, size_t bytes) {
    for (unsigned i = 0; i < gt_layouts[record->type].texts; i++) {
        struct gt_text text = gt_record_text(record, i);
        text.data = memcpy((char *)record + bytes, text.data, text.size);
        gt_record_set_text(record, i, text);
        bytes += text.size;
    }
    return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

/* Fills `batch` with records from the source. Returns false if the source has ended. */
static bool fill(const struct gt_read_ahead *ahead, struct batch *batch) {
    bool more = true;
    size_t bytes = 0;
    while (bytes < FULL_BYTES) {
        struct gt_record *record = (struct gt_record *)(batch->entries + bytes);
        more = ahead->source(ahead->user, record);
        if (!more) {
            break;
        }
        const struct gt_layout *layout = &gt_layouts[record->type];
        uint32_t size = (uint32_t)(layout->texts ? copy_texts(record, sizeof *record)
                                                 : sizeof(struct entry_header) +
                                                       layout->numbers * sizeof(uint64_t));
        memcpy((char *)record + offsetof(struct entry_header, bytes), &size, sizeof size);
        bytes += size;
    }
    batch->bytes = bytes;
    return more;
}

static void *fill_batches(void *state) {
    struct gt_read_ahead *ahead = state;
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->ended && !ahead->stopping) {
        if (ahead->filled - ahead->used == BATCHES) {
            pthread_cond_wait(&ahead->changed, &ahead->lock);
            continue;
        }
        struct batch *batch = &ahead->batches[ahead->filled % BATCHES];
        pthread_mutex_unlock(&ahead->lock);
        bool more = fill(ahead, batch);
        pthread_mutex_lock(&ahead->lock);
        ahead->filled += batch->bytes > 0;
        ahead->ended = !more;
        pthread_cond_signal(&ahead->changed);
    }
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

struct gt_read_ahead *gt_read_ahead_start(bool (*source)(void *user, struct gt_record *record),
                                          void *user) {
    struct gt_read_ahead *ahead = malloc(sizeof *ahead);
    if (!ahead) {
        return NULL;
    }
    memset(ahead, 0, offsetof(struct gt_read_ahead, batches));
    ahead->source = source;
    ahead->user = user;
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->changed, NULL);
    if (pthread_create(&ahead->thread, NULL, fill_batches, ahead)) {
        free(ahead);
        return NULL;
    }
    return ahead;
}

__attribute__((noinline)) static const struct gt_record *
next_in_new_batch(struct gt_read_ahead *ahead) {
    pthread_mutex_lock(&ahead->lock);
    ahead->used += ahead->at != NULL;
    /* Waking the background thread is costly, so do it only when at least half the batches are
     * free. */
    if (ahead->filled - ahead->used <= BATCHES / 2) {
        pthread_cond_signal(&ahead->changed);
    }
    while (ahead->used == ahead->filled && !ahead->ended) {
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    }
    const struct batch *batch =
        ahead->used < ahead->filled ? &ahead->batches[ahead->used % BATCHES] : NULL;
    pthread_mutex_unlock(&ahead->lock);
    ahead->at = batch ? batch->entries : NULL;
    ahead->end = batch ? batch->entries + batch->bytes : NULL;
    return batch ? gt_read_ahead_next(ahead) : NULL;
}

const struct gt_record *gt_read_ahead_next(struct gt_read_ahead *ahead) {
    const char *entry = ahead->at;
    if (entry == ahead->end) {
        return next_in_new_batch(ahead);
    }
    uint32_t bytes;
    memcpy(&bytes, entry + offsetof(struct entry_header, bytes), sizeof bytes);
    ahead->at += bytes;
    /* Another CPU wrote the batch, so it is not in this CPU's cache. */
    __builtin_prefetch(entry + PREFETCH_BYTES);
    return (const struct gt_record *)entry;
}

void gt_read_ahead_stop(struct gt_read_ahead *ahead) {
    if (!ahead) {
        return;
    }
    pthread_mutex_lock(&ahead->lock);
    ahead->stopping = true;
    pthread_cond_signal(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    pthread_join(ahead->thread, NULL);
    pthread_cond_destroy(&ahead->changed);
    pthread_mutex_destroy(&ahead->lock);
    free(ahead);
}
