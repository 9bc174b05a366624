#include "preload/record/pending_records.h"

#include <stdlib.h>

#include "formats/util/idmap.h"
#include "preload/base/log.h"
#include "preload/base/phase.h"

enum {
    MOST_PENDING_BYTES = 4 << 20
};

struct entry {
    struct entry *next;
    uint64_t order_ns;
    /* `domain` and `thread` are set only for an annotation, and stand in for ids that do not exist
     * until the trace begins. */
    struct gt_domain *domain;
    struct gt_identity thread;
    struct gt_record record;
    char text[];
};

static struct {
    struct gt_queue *queue; /* the shared buffer, which is created at its first use */
    struct entry *first, *last;
    size_t bytes;          /* the memory that the list takes */
    size_t restated_bytes; /* how much of that the last gt_pending_records_start_over put back */
    bool dropped;          /* records were dropped, so the user will be warned */
} pending;

static void put_live(const struct gt_record *record, uint64_t order_ns) {
    if (!pending.queue) {
        pending.queue = gt_queue_new(GT_BUFFER_CALLS);
    }
    if (!pending.queue || !gt_queue_put(pending.queue, order_ns, record, 1)) {
        gt_queue_count_loss();
    }
}

static struct entry *append(const struct gt_record *record, uint64_t order_ns, size_t text_bytes) {
    struct entry *entry = calloc(1, sizeof *entry + text_bytes);
    if (!entry) {
        pending.dropped = true;
        return NULL;
    }
    entry->order_ns = order_ns;
    entry->record = *record;
    if (pending.first) {
        pending.last->next = entry;
    } else {
        pending.first = entry;
    }
    pending.last = entry;
    pending.bytes += sizeof *entry + text_bytes;
    return entry;
}

void gt_pending_records_put(const struct gt_record *record, uint64_t order_ns) {
    if (gt_phase == GT_PHASE_OVER) {
        return;
    }
    if (gt_recording_is_live) {
        put_live(record, order_ns);
    } else {
        append(record, order_ns, 0);
    }
}

/* Returns the id of the thread's definition. A thread that has ended is defined from the copy of
 * its identity. If `ended` is not NULL, it caches such ids by tid, so that each thread is defined
 * once. */
static uint64_t thread_id(const struct gt_identity *thread, struct gt_idmap *ended) {
    struct gt_identity *living = gt_open_ranges_find(thread->tid);
    if (living) {
        return gt_identity_id(living);
    }
    uint64_t id = ended ? (uintptr_t)gt_idmap_get(ended, thread->tid) : 0;
    if (!id) {
        struct gt_identity copy;
        gt_identity_copy(&copy, thread);
        id = gt_identity_id(&copy);
    }
    if (ended) {
        gt_idmap_put(ended, thread->tid, (void *)(uintptr_t)id);
    }
    return id;
}

void gt_pending_records_put_annotation(const struct gt_annotation *annotation,
                                       const struct gt_identity *thread) {
    struct gt_record record = {GT_REC_ANNOTATION, .annotation = annotation->record};
    struct gt_text text = annotation->record.text;
    struct entry *entry;
    if (gt_phase == GT_PHASE_OVER) {
        return;
    }
    if (gt_recording_is_live) {
        record.annotation.thread = thread_id(thread, NULL);
        record.annotation.domain = gt_domain_id(annotation->domain);
        put_live(&record, record.annotation.host_ns);
    } else if ((entry = append(&record, record.annotation.host_ns, text.size))) {
        entry->domain = annotation->domain;
        gt_identity_copy(&entry->thread, thread);
        entry->record.annotation.text.data = memcpy(entry->text, text.data, text.size);
    }
}

/* The limit grows with what gt_pending_records_start_over last put back. Otherwise, with many open
 * ranges, the list would be full again as soon as it had been emptied. */
bool gt_pending_records_is_full(void) {
    return pending.bytes > MOST_PENDING_BYTES + 2 * pending.restated_bytes;
}

static void free_entries(void) {
    for (struct entry *entry; (entry = pending.first);) {
        pending.first = entry->next;
        free(entry);
    }
    pending.bytes = 0;
}

void gt_pending_records_start_over(void (*restate)(void)) {
    pending.dropped |= pending.first != NULL;
    free_entries();
    restate();
    pending.restated_bytes = pending.bytes;
}

void gt_pending_records_go_live(void) {
    struct gt_idmap ended = {0};
    for (struct entry *entry = pending.first; entry; entry = entry->next) {
        if (entry->domain) {
            entry->record.annotation.thread = thread_id(&entry->thread, &ended);
            entry->record.annotation.domain = gt_domain_id(entry->domain);
        }
        put_live(&entry->record, entry->order_ns);
    }
    gt_idmap_clear(&ended, NULL);
    free_entries();
    gt_recording_is_live = true;
    if (pending.dropped) {
        gt_log("too many annotations came before the first GPU call; the trace has the newest, and "
               "the ranges that are still open");
    }
}

void gt_pending_records_reset_after_fork(void) {
    memset(&pending, 0, sizeof pending);
}
