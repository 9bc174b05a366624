/* Crafts a trace, reads it through the model, and keeps the calls and operations that the model
 * reports. */
#ifndef GT_TESTS_UNIT_MODEL_RIG_H
#define GT_TESTS_UNIT_MODEL_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/support/craft.h"
#include "tools/model/load/read_trace.h"
#include "tools/model/trace.h"

#define PUT(TYPE, member, ...) \
    gt_encoder_add(craft.encoder, &(struct gt_record){GT_REC_##TYPE, .member = {__VA_ARGS__}})
#define MS(count) ((uint64_t)(count)*1000 * 1000)
#define assert_near(value, expected) assert_in_range(value, (expected)-50000, (expected) + 50000)

enum id {
    FUNCTION = 1,
    THREAD,
    OTHER_THREAD,
    DEVICE,
    CONTEXT,
    STREAM,
    OTHER_STREAM,
    KERNEL,
    NOT_READY,
    NO_MEMORY,
    ILLEGAL_ADDRESS,
    PLAN,
    FIRST_NODE,
};

enum {
    GPU_BEHIND_NS = 700 * 1000,
    CALL_NS = 2000,
    MOST_SEEN = 16,
};

static struct craft craft;
static struct gt_trace *trace;
static struct gt_call calls[MOST_SEEN];
static struct gt_op ops[MOST_SEEN];
static size_t call_count, op_count;

static inline void define_all(void) {
    PUT(FUNCTION, function, FUNCTION, .name = gt_text_of("launch"));
    PUT(THREAD, thread, THREAD, 41, gt_text_of("main"));
    PUT(THREAD, thread, OTHER_THREAD, 42, gt_text_of("worker"));
    PUT(DEVICE, device, DEVICE, .name = gt_text_of("GPU"));
    PUT(CONTEXT, context, CONTEXT, DEVICE, .number = 1);
    PUT(STREAM, stream, STREAM, CONTEXT, .number = 7);
    PUT(STREAM, stream, OTHER_STREAM, CONTEXT, .number = 8);
    PUT(KERNEL, kernel, KERNEL, .name = {"a\0b", 3});
    PUT(RESULT, result, NOT_READY, 600, GT_MEANS_ANSWER, gt_text_of("not ready"));
    PUT(RESULT, result, NO_MEMORY, 2, GT_MEANS_ERROR, gt_text_of("no memory"));
    PUT(RESULT, result, ILLEGAL_ADDRESS, 700, GT_MEANS_FAULT, gt_text_of("illegal"));
}

static inline void begin(void) {
    craft_header(&craft, GT_FORMAT_VERSION);
    define_all();
}

/* Adds a call. The call with id N starts at N milliseconds. */
static inline void call(uint64_t id, uint64_t result) {
    PUT(CALL, call, id, THREAD, FUNCTION, MS(id), CALL_NS, result);
}

static inline void launch(uint64_t id, enum id stream, enum gt_timing_status timing) {
    call(id, 0);
    PUT(WORK, work, id, stream, 1, .timing = timing);
    PUT(LAUNCH, launch, id, .kernel = KERNEL);
}

static inline void finish_at(uint64_t id, uint64_t host_ns) {
    PUT(MARK, mark, id, GT_MARK_END, host_ns - GPU_BEHIND_NS);
}

static inline void anchor_at(uint64_t host_ns) {
    PUT(ANCHOR, anchor, CONTEXT, host_ns - GPU_BEHIND_NS, host_ns, 100);
}

static inline void keep_call(void *user, const struct gt_call *seen) {
    (void)user;
    assert_in_range(call_count, 0, MOST_SEEN - 1);
    calls[call_count++] = *seen;
}

static inline void keep_op(void *user, const struct gt_op *seen) {
    (void)user;
    assert_in_range(op_count, 0, MOST_SEEN - 1);
    ops[op_count++] = *seen;
}

static inline void visit_trace(const struct gt_visitor *visitor) {
    static struct gt_names paths;
    static struct gt_job job;
    struct gt_error error;
    gt_trace_free(trace);
    gt_job_free(&job);
    gt_names_add(&paths, craft.path);
    assert_true(gt_job_open(&job, &paths, &error));
    trace = gt_trace_read(job.members, visitor, &error);
    assert_non_null(trace);
}

static inline void read_trace(void) {
    craft_frame(&craft);
    call_count = op_count = 0;
    visit_trace(&(struct gt_visitor){.call = keep_call, .op = keep_op});
}

static inline struct gt_op op_of(uint64_t id) {
    for (size_t i = 0; i < op_count; i++) {
        if (ops[i].call.id == id) {
            return ops[i];
        }
    }
    fail_msg("call %d has no operation", (int)id);
    return (struct gt_op){0};
}

#endif
