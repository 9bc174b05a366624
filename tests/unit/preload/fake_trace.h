/* Replaces preload/output/queue.c. What a module records goes into an array that the test reads. */
#ifndef GT_TESTS_UNIT_PRELOAD_FAKE_TRACE_H
#define GT_TESTS_UNIT_PRELOAD_FAKE_TRACE_H

#include "preload/output/queue.h"
#include "tests/unit/preload/rig.h"

static struct {
    struct gt_record records[1024];
    size_t count;
    char texts[4096]; /* copies of the records' texts */
    size_t text_bytes;
    uint64_t last_id, last_retired;
    bool is_full; /* set it to refuse every record but definitions */
} trace;

struct gt_wakeup gt_writer_wakeup;
uint64_t gt_last_inherited_id;

static void add_to_trace(const struct gt_record *record) {
    assert_true(trace.count < COUNT(trace.records));
    struct gt_record *copy = &trace.records[trace.count++];
    *copy = *record;
    for (unsigned i = 0; i < gt_layouts[record->type].texts; i++) {
        struct gt_text text = gt_record_text(record, i);
        assert_true(text.size <= sizeof trace.texts - trace.text_bytes);
        text.data = memcpy(trace.texts + trace.text_bytes, text.data, text.size);
        trace.text_bytes += text.size;
        gt_record_set_text(copy, i, text);
    }
}

struct gt_queue *gt_queue_new(enum gt_buffer_role role) {
    static struct gt_queue queue;
    (void)role;
    return &queue;
}

bool gt_queue_try_put(struct gt_queue *queue, uint64_t order_ns, const struct gt_record *records,
                      size_t count) {
    (void)queue;
    (void)order_ns;
    for (size_t i = 0; i < count && !trace.is_full; i++) {
        add_to_trace(&records[i]);
    }
    return !trace.is_full;
}

bool gt_queue_put(struct gt_queue *queue, uint64_t order_ns, const struct gt_record *records,
                  size_t count) {
    return gt_queue_try_put(queue, order_ns, records, count);
}

_Atomic bool gt_queue_shows_muted_calls;

void gt_queue_count_loss(void) {
    fail_msg("a record was lost");
}

uint64_t gt_define(struct gt_record *record) {
    record->numbers[0] = ++trace.last_id;
    add_to_trace(record);
    return trace.last_id;
}

uint64_t gt_define_once(_Atomic uint64_t *id, struct gt_record *record) {
    if (!gt_is_defined(*id)) {
        *id = gt_define(record);
    }
    return *id;
}

void gt_retire(uint64_t id) {
    trace.last_retired = id;
}

#endif
