#include "preload/record/pending_allocations.h"

#include <stdlib.h>

#include "formats/trace/allocations.h"
#include "preload/record/pending_records.h"

enum {
    MOST_HELD = 1 << 16
};

struct held {
    struct held *next;
    struct gt_record record;
};

/* gt_recording_lock guards these. */
static struct gt_idmap pending;
/* Once the window is over, the ends of recorded allocations wait here, in case `gtrace control`
 * opens it again. */
static struct {
    struct held *first, *last;
    size_t count;
} held;

static bool hold(const struct gt_record *record) {
    struct held *entry = gt_window.is_over && held.count < MOST_HELD ? malloc(sizeof *entry) : NULL;
    if (entry) {
        *entry = (struct held){NULL, *record};
        *(held.count++ ? &held.last->next : &held.first) = entry;
        held.last = entry;
    }
    return entry;
}

static bool concerns_memory(const struct gt_record *record) {
    return record->type == GT_REC_ALLOC || record->type == GT_REC_FREE ||
           gt_allocations_ends_context(record);
}

/* Applies the record to `pending`, and returns whether the record must also go into the trace at
 * once. That is so in three cases: the recording window has opened since the call began, `pending`
 * is out of memory, or the record may free an allocation that an earlier window recorded. */
static bool track(const struct gt_record *record, uint64_t start_ns, uint64_t end_ns) {
    if (gt_window.open_until_ns) {
        return true;
    }
    if (record->type == GT_REC_ALLOC) {
        return !gt_allocations_add(&pending, &record->alloc, end_ns);
    }
    if (record->type == GT_REC_FREE) {
        return !gt_allocations_remove(&pending, &record->free, start_ns) && gt_window.opened_ns;
    }
    gt_allocations_end_context(&pending, record->life.definition);
    return gt_window.opened_ns;
}

void gt_pending_allocations_add(const struct gt_record *records, size_t count, uint64_t start_ns,
                                uint64_t end_ns) {
    for (size_t i = 0; i < count; i++) {
        if (!concerns_memory(&records[i])) {
            continue;
        }
        struct gt_record record = records[i];
        record.numbers[0] = 0; /* the `call` field, since the call itself is not recorded */
        if (record.type == GT_REC_ALLOC && records[0].type == GT_REC_CALL) {
            record.alloc.origin = records[0].call.origin;
        }
        gt_recording_lock();
        if (track(&record, start_ns, end_ns) && !hold(&record)) {
            gt_pending_records_put(&record, end_ns);
        }
        gt_recording_unlock();
    }
}

void gt_pending_allocations_flush(uint64_t order_ns) {
    for (struct held *entry; (entry = held.first); held.count--) {
        held.first = entry->next;
        gt_pending_records_put(&entry->record, order_ns);
        free(entry);
    }
    for (size_t i = 0; i < pending.capacity; i++) {
        const struct gt_allocation *allocation = pending.slots[i].value;
        if (allocation) {
            gt_pending_records_put(&(struct gt_record){GT_REC_ALLOC, .alloc = allocation->record},
                                   order_ns);
        }
    }
    gt_idmap_clear(&pending, free);
}

void gt_pending_allocations_reset_after_fork(void) {
    pending = (struct gt_idmap){0};
    held.first = NULL;
    held.count = 0;
}
