#include "preload/record/pending_records.h"

#include <stdlib.h>

#include "formats/util/idmap.h"
#include "preload/base/log.h"
#include "preload/base/phase.h"

enum {
    MOST_WAITING_BYTES = 4 << 20
};

struct waiting {
    struct waiting *next;
    uint64_t order_ns;
    struct gt_domain *domain; /* these two, of an annotation */
    struct gt_identity thread;
    struct gt_record record;
    char text[];
};

static struct journal {
    struct gt_queue *queue;
    struct waiting *first, *last;
    size_t bytes, restated_bytes;
    bool dropped;
} self;

static void put_live(const struct gt_record *record, uint64_t order_ns) {
    if (!self.queue) {
        self.queue = gt_queue_new(GT_BUFFER_CALLS);
    }
    if (!self.queue || !gt_queue_put(self.queue, order_ns, record, 1)) {
        gt_queue_count_loss();
    }
}

static struct waiting *keep(const struct gt_record *record, uint64_t order_ns, size_t text_bytes) {
    struct waiting *entry = calloc(1, sizeof *entry + text_bytes);
    if (!entry) {
        self.dropped = true;
        return NULL;
    }
    entry->order_ns = order_ns;
    entry->record = *record;
    *(self.first ? &self.last->next : &self.first) = entry;
    self.last = entry;
    self.bytes += sizeof *entry + text_bytes;
    return entry;
}

void gt_pending_records_put(const struct gt_record *record, uint64_t order_ns) {
    if (gt_phase == GT_PHASE_OVER) {
        return;
    }
    if (gt_recording_is_live) {
        put_live(record, order_ns);
    } else {
        keep(record, order_ns, 0);
    }
}

/* A thread that has ended is defined for the occasion, and noted in `ended` if that is not NULL. */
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
    struct waiting *entry;
    if (gt_phase == GT_PHASE_OVER) {
        return;
    }
    if (gt_recording_is_live) {
        record.annotation.thread = thread_id(thread, NULL);
        record.annotation.domain = gt_domain_id(annotation->domain);
        put_live(&record, record.annotation.host_ns);
    } else if ((entry = keep(&record, record.annotation.host_ns, text.size))) {
        entry->domain = annotation->domain;
        gt_identity_copy(&entry->thread, thread);
        entry->record.annotation.text.data = memcpy(entry->text, text.data, text.size);
    }
}

bool gt_pending_records_is_full(void) {
    return self.bytes > MOST_WAITING_BYTES + 2 * self.restated_bytes;
}

static void free_waiting(void) {
    for (struct waiting *entry; (entry = self.first);) {
        self.first = entry->next;
        free(entry);
    }
    self.bytes = 0;
}

void gt_pending_records_start_over(void (*restate)(void)) {
    self.dropped |= self.first != NULL;
    free_waiting();
    restate();
    self.restated_bytes = self.bytes;
}

void gt_pending_records_go_live(void) {
    struct gt_idmap ended = {0};
    for (struct waiting *entry = self.first; entry; entry = entry->next) {
        if (entry->domain) {
            entry->record.annotation.thread = thread_id(&entry->thread, &ended);
            entry->record.annotation.domain = gt_domain_id(entry->domain);
        }
        put_live(&entry->record, entry->order_ns);
    }
    gt_idmap_clear(&ended, NULL);
    free_waiting();
    gt_recording_is_live = true;
    if (self.dropped) {
        gt_log("too many annotations came before the first GPU call; the trace has the newest, and "
               "the ranges that are still open");
    }
}

void gt_pending_records_reset_after_fork(void) {
    memset(&self, 0, sizeof self);
}
