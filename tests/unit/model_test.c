/* The model on crafted traces. How far a span lies from its marks is left to the estimator. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/craft.h"
#include "tools/model/clock.h"
#include "tools/model/trace.h"
#include "tools/model/typical.h"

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

static void define_all(void) {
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

static void begin(void) {
    craft_header(&craft, GT_FORMAT_VERSION);
    define_all();
}

/* Call N starts at N milliseconds. */
static void call(uint64_t id, uint64_t result) {
    PUT(CALL, call, id, THREAD, FUNCTION, MS(id), CALL_NS, result);
}

static void launch(uint64_t id, enum id stream, enum gt_timing timing) {
    call(id, 0);
    PUT(WORK, work, id, stream, 1, .timing = timing);
    PUT(LAUNCH, launch, id, .kernel = KERNEL);
}

static void finish_at(uint64_t id, uint64_t host_ns) {
    PUT(MARK, mark, id, GT_MARK_END, host_ns - GPU_BEHIND_NS);
}

static void anchor_at(uint64_t host_ns) {
    PUT(ANCHOR, anchor, CONTEXT, host_ns - GPU_BEHIND_NS, host_ns, 100);
}

static void keep_call(void *user, const struct gt_call *seen) {
    (void)user;
    assert_in_range(call_count, 0, MOST_SEEN - 1);
    calls[call_count++] = *seen;
}

static void keep_op(void *user, const struct gt_op *seen) {
    (void)user;
    assert_in_range(op_count, 0, MOST_SEEN - 1);
    ops[op_count++] = *seen;
}

static void read_trace(void) {
    struct gt_error error;
    craft_frame(&craft);
    gt_trace_free(trace);
    call_count = op_count = 0;
    trace = gt_trace_read(craft.path, &(struct gt_visitor){keep_call, keep_op, NULL}, &error);
    assert_non_null(trace);
}

static struct gt_op op_of(uint64_t id) {
    for (size_t i = 0; i < op_count; i++) {
        if (ops[i].call.id == id) {
            return ops[i];
        }
    }
    fail_msg("call %d has no operation", (int)id);
    return (struct gt_op){0};
}

static void spans_are_on_the_hosts_clock_and_follow_each_other(void **state) {
    (void)state;
    begin();
    launch(1, STREAM, GT_TIMED);
    launch(2, STREAM, GT_TIMED);
    launch(3, OTHER_STREAM, GT_TIMED);
    finish_at(3, MS(4));
    finish_at(1, MS(10));
    anchor_at(MS(11));
    finish_at(2, MS(30));
    read_trace();
    assert_int_equal(trace->ops_by_quality[GT_MEASURED], 3);
    assert_near(op_of(1).start_ns, MS(1));
    assert_near(op_of(1).end_ns, MS(10));
    assert_in_range(op_of(2).start_ns, op_of(1).end_ns, MS(10) + 50000);
    assert_near(op_of(2).end_ns, MS(30));
    assert_near(op_of(3).start_ns, MS(3));
    assert_true(trace->uncalibrated);
}

static void a_batch_shares_its_span_by_bytes(void **state) {
    (void)state;
    begin();
    call(1, 0);
    PUT(WORK, work, 1, STREAM, .operations = 2);
    PUT(COPY, copy, 1, 1 << 20, GT_MEMORY_PINNED, .to_kind = GT_MEMORY_DEVICE);
    PUT(COPY, copy, 1, 3 << 20, GT_MEMORY_DEVICE, GT_MEMORY_DEVICE, 0, 0, 1, 2);
    finish_at(1, MS(9));
    anchor_at(MS(10));
    read_trace();
    assert_int_equal(trace->ops_by_quality[GT_GROUPED], 2);
    assert_near(ops[0].end_ns, MS(3));
    assert_int_equal(ops[1].start_ns, ops[0].end_ns);
    assert_near(ops[1].end_ns, MS(9));
    assert_int_equal(ops[0].direction, GT_COPY_HOST_TO_DEVICE);
    assert_int_equal(ops[1].direction, GT_COPY_PEER_TO_PEER);
}

static void the_first_span_after_a_gap_is_not_guessed(void **state) {
    (void)state;
    begin();
    launch(1, STREAM, GT_TIMED);
    finish_at(1, MS(2));
    anchor_at(MS(3));
    craft_frame(&craft);
    craft.frames++;
    launch(5, STREAM, GT_TIMED);
    launch(6, STREAM, GT_TIMED);
    finish_at(4, MS(19));
    finish_at(5, MS(20));
    finish_at(6, MS(21));
    read_trace();
    assert_int_equal(op_count, 3);
    assert_int_equal(op_of(1).quality, GT_MEASURED);
    assert_int_equal(op_of(5).quality, GT_UNTIMED);
    assert_int_equal(trace->untimed_by_cause[GT_TIMED], 1);
    assert_near(op_of(6).end_ns - op_of(6).start_ns, MS(1));
}

/* Work that was marked before the gap, but was still waiting for an anchor when the gap came. */
static void a_gap_is_charged_to_the_work_after_it(void **state) {
    (void)state;
    begin();
    anchor_at(MS(1));
    launch(1, STREAM, GT_TIMED);
    finish_at(1, MS(2));
    craft_frame(&craft);
    craft.frames++;
    launch(5, STREAM, GT_TIMED);
    finish_at(5, MS(20));
    anchor_at(MS(21));
    read_trace();
    assert_int_equal(op_of(1).quality, GT_MEASURED);
    assert_int_equal(op_of(5).quality, GT_UNTIMED);
}

/* Call 3 is in the gap, so the time from the mark of call 2 to that of call 4 is not call 4's. */
static void a_mark_that_crosses_a_gap_does_not_hide_it(void **state) {
    (void)state;
    begin();
    anchor_at(MS(1));
    launch(2, STREAM, GT_TIMED);
    craft_frame(&craft);
    craft.frames++;
    launch(4, STREAM, GT_TIMED);
    finish_at(2, MS(10));
    finish_at(3, MS(20));
    finish_at(4, MS(21));
    read_trace();
    assert_int_equal(op_of(4).quality, GT_UNTIMED);
}

static void marks_without_an_anchor_give_no_span(void **state) {
    (void)state;
    begin();
    launch(1, STREAM, GT_TIMED);
    finish_at(1, MS(2));
    read_trace();
    assert_int_equal(op_of(1).quality, GT_UNTIMED);
    assert_false(trace->stream_ends[0].has_open);
}

static void missing_definitions_have_stand_ins_until_they_are_restated(void **state) {
    (void)state;
    craft_header(&craft, GT_FORMAT_VERSION);
    launch(1, STREAM, GT_UNTIMED_OFF);
    call(2, NO_MEMORY);
    define_all();
    launch(3, STREAM, GT_UNTIMED_OFF);
    define_all();
    launch(4, STREAM, GT_UNTIMED_OFF);
    read_trace();
    assert_string_equal(calls[0].function->name, "(unknown)");
    assert_string_equal(calls[1].result->name, "(unknown)");
    assert_string_equal(op_of(1).kernel->name, "(unknown)");
    assert_string_equal(op_of(3).kernel->name, "a?b");
    assert_string_equal(op_of(3).stream->context->device->name, "GPU");
    assert_int_not_equal(op_of(3).kernel->index, op_of(1).kernel->index);
    assert_ptr_equal(op_of(4).kernel, op_of(3).kernel);
    assert_string_equal(trace->command, "");
}

static void details_without_their_call_are_dropped(void **state) {
    (void)state;
    begin();
    PUT(WORK, work, 0, STREAM, .operations = 1);
    PUT(LAUNCH, launch, 0, .kernel = KERNEL);
    call(1, 0);
    PUT(WORK, work, 2, STREAM, .operations = 1);
    PUT(LAUNCH, launch, 2, .kernel = KERNEL);
    finish_at(2, MS(3));
    read_trace();
    assert_int_equal(call_count, 1);
    assert_int_equal(op_count, 0);
}

static void each_stream_ends_at_its_first_unfinished_work(void **state) {
    (void)state;
    begin();
    launch(1, OTHER_STREAM, GT_TIMED);
    for (uint64_t id = 2; id <= 5; id++) {
        launch(id, STREAM, GT_TIMED);
    }
    finish_at(1, MS(6));
    finish_at(2, MS(6));
    anchor_at(MS(7));
    read_trace();
    assert_int_equal(trace->ops_by_quality[GT_UNFINISHED], 3);
    assert_int_equal(trace->stream_end_count, 2);
    const struct gt_stream_end *ends = trace->stream_ends;
    assert_int_equal(ends[0].stream->number, 7);
    assert_int_equal(ends[0].finished.call.id, 2);
    assert_int_equal(ends[0].open.call.id, 3);
    assert_int_equal(ends[0].open.quality, GT_UNFINISHED);
    assert_int_equal(ends[0].open_count, 3);
    assert_true(ends[1].has_finished && !ends[1].has_open);
}

static void untimed_work_is_unknown_until_a_call_waits_for_it(void **state) {
    (void)state;
    static const struct gt_rec_sync waits[] = {
        {4, .stream = STREAM}, {4, .context = CONTEXT}, {4, .event = 99}};
    for (size_t i = 0; i < COUNT(waits); i++) {
        begin();
        launch(1, STREAM, GT_UNTIMED_POOL);
        launch(2, STREAM, GT_UNTIMED_OFF);
        call(3, 0);
        PUT(SIGNAL, signal, 3, STREAM, 99);
        read_trace();
        assert_false(trace->stream_ends[0].has_finished);
        assert_int_equal(trace->stream_ends[0].open.call.id, 1);
        assert_int_equal(trace->stream_ends[0].open.quality, GT_UNTIMED);
        assert_int_equal(trace->untimed_by_cause[GT_UNTIMED_POOL], 1);

        call(4, 0);
        gt_encoder_add(craft.encoder, &(struct gt_record){GT_REC_SYNC, .sync = waits[i]});
        read_trace();
        assert_false(trace->stream_ends[0].has_open);
        assert_int_equal(trace->stream_ends[0].finished.call.id, 2);
    }
}

static void work_that_was_waited_for_is_over_without_its_mark(void **state) {
    (void)state;
    begin();
    launch(1, STREAM, GT_TIMED);
    launch(2, OTHER_STREAM, GT_TIMED);
    call(3, 0);
    PUT(SYNC, sync, 3, .stream = STREAM);
    launch(4, STREAM, GT_TIMED);
    read_trace();
    assert_int_equal(op_of(1).quality, GT_UNTIMED);
    assert_int_equal(op_of(2).quality, GT_UNFINISHED);
    assert_int_equal(op_of(4).quality, GT_UNFINISHED);
}

static void only_calls_that_never_returned_stay_open(void **state) {
    (void)state;
    begin();
    PUT(OPEN_CALL, open_call, 1, THREAD, FUNCTION, MS(1));
    call(1, 0);
    PUT(OPEN_CALL, open_call, 2, OTHER_THREAD, FUNCTION, MS(2));
    PUT(OPEN_CALL, open_call, 2, OTHER_THREAD, FUNCTION, MS(2));
    craft_status(&craft, (struct gt_status){.alive_ns = MS(50)});
    read_trace();
    assert_int_equal(trace->open_call_count, 1);
    assert_int_equal(trace->open_calls[0].thread->tid, 42);
    assert_int_equal(trace->open_calls[0].end_ns, MS(50));
}

static void the_first_error_is_neither_an_answer_nor_a_later_one(void **state) {
    (void)state;
    begin();
    call(1, NOT_READY);
    call(2, NO_MEMORY);
    read_trace();
    assert_null(trace->fault);
    call(3, ILLEGAL_ADDRESS);
    read_trace();
    assert_int_equal(trace->first_error.id, 2);
    assert_int_equal(trace->fault->code, 700);
}

static void the_command_is_quoted_for_a_shell(void **state) {
    (void)state;
    static const char command[] = "./app\0it's\0\0a b";
    begin();
    PUT(PROCESS, process, 20, .rank_plus_1 = 3, .command = {command, sizeof command});
    read_trace();
    assert_string_equal(trace->command, "./app 'it'\\''s' '' 'a b'");
    assert_int_equal(trace->rank, 2);
}

static void the_clock_follows_drift_and_distrusts_a_wide_anchor(void **state) {
    (void)state;
    struct gt_clock clock = {0};
    gt_clock_add(&clock, &(struct gt_rec_anchor){0, MS(1000), MS(5000), 100});
    gt_clock_add(&clock, &(struct gt_rec_anchor){0, MS(2000), MS(6000) + 8000, 100});
    assert_int_equal(gt_clock_to_host(&clock, MS(1500)), MS(5500) + 4000);
    assert_in_range(gt_clock_to_host(&clock, MS(3000)), MS(7000) + 15999, MS(7000) + 16001);
    assert_false(gt_clock_covers(&clock, MS(3000)));
    gt_clock_add(&clock, &(struct gt_rec_anchor){0, MS(3000), MS(7003), MS(4)});
    assert_true(gt_clock_covers(&clock, MS(3000)));
    assert_in_range(gt_clock_to_host(&clock, MS(3000)), MS(7000) + 15999, MS(7000) + 16001);
    gt_clock_free(&clock);
}

static void launch_in_chain(uint64_t id, enum gt_timing timing, uint64_t flags) {
    call(id, 0);
    PUT(WORK, work, id, STREAM, 1, timing, .flags = flags);
    PUT(LAUNCH, launch, id, KERNEL, .flags = GT_LAUNCH_DEPENDENT);
}

static void a_chain_shares_its_span_but_not_its_wait_for_the_host(void **state) {
    (void)state;
    begin();
    launch_in_chain(1, GT_UNTIMED_CHAIN, 0);
    launch_in_chain(2, GT_TIMED, GT_WORK_JOINS_CHAIN);
    launch_in_chain(20, GT_UNTIMED_CHAIN, 0);
    launch_in_chain(50, GT_TIMED, GT_WORK_JOINS_CHAIN);
    finish_at(2, MS(11));
    finish_at(50, MS(52));
    anchor_at(MS(60));
    read_trace();
    assert_int_equal(trace->chained_ops, 4);
    assert_near(op_of(1).end_ns, MS(6));
    assert_near(op_of(2).start_ns, MS(6));
    assert_near(op_of(20).end_ns, MS(22));
    assert_near(op_of(50).start_ns, MS(50));
    assert_near(op_of(50).end_ns, MS(52));
}

static void no_member_of_a_chain_starts_before_its_launch(void **state) {
    (void)state;
    begin();
    launch_in_chain(1, GT_UNTIMED_CHAIN, 0);
    launch_in_chain(5, GT_TIMED, GT_WORK_JOINS_CHAIN);
    finish_at(5, MS(3));
    anchor_at(MS(60));
    read_trace();
    assert_int_equal(op_of(5).quality, GT_ESTIMATED);
    assert_in_range(op_of(5).start_ns, MS(5), op_of(5).end_ns);
}

static void a_chain_without_its_head_has_no_span(void **state) {
    (void)state;
    begin();
    launch_in_chain(2, GT_UNTIMED_CHAIN, GT_WORK_JOINS_CHAIN);
    launch_in_chain(3, GT_TIMED, GT_WORK_JOINS_CHAIN);
    finish_at(3, MS(11));
    anchor_at(MS(60));
    read_trace();
    assert_int_equal(trace->untimed_by_cause[GT_TIMED], 2);
}

static void unsampled_work_waits_for_its_samples_and_drops_the_first(void **state) {
    (void)state;
    begin();
    PUT(PROCESS, process, 99, .timing_mode = GT_MODE_SAMPLED);
    launch(1, STREAM, GT_TIMED);
    launch(20, OTHER_STREAM, GT_UNTIMED_UNSAMPLED);
    launch(21, OTHER_STREAM, GT_UNTIMED_UNSAMPLED);
    launch(30, STREAM, GT_TIMED);
    call(40, 0);
    PUT(WORK, work, 40, STREAM, 1, .timing = GT_UNTIMED_UNSAMPLED);
    PUT(FILL, fill, 40, .bytes = 64);
    finish_at(1, MS(10));
    finish_at(30, MS(32));
    anchor_at(MS(60));
    read_trace();
    assert_int_equal(op_of(21).quality, GT_INFERRED);
    assert_near(op_of(21).inferred_ns, MS(2));
    assert_int_equal(op_of(40).quality, GT_UNTIMED);
}

/* Returns the time inferred after samples of these many microseconds. */
static uint64_t inferred_after(const uint64_t *samples_us, size_t count, bool doubtful) {
    struct gt_typical typical = {0};
    const struct gt_likeness likeness = {{1, 2, 3}};
    for (size_t i = 0; i < count; i++) {
        gt_typical_add(&typical, &likeness, 1000 * samples_us[i], doubtful);
    }
    uint64_t ns = gt_typical_ns(&typical, &likeness);
    gt_typical_free(&typical);
    return ns / 1000;
}

static void an_outlying_sample_stands_for_others_only_among_many(void **state) {
    (void)state;
    assert_int_equal(inferred_after((uint64_t[]){50, 9000, 40, 9000, 60}, 5, false), 50);
    assert_int_equal(inferred_after((uint64_t[]){50, 40, 40, 40, 120}, 5, false), 60);
    uint64_t uneven[100];
    for (size_t i = 0; i < COUNT(uneven); i++) {
        uneven[i] = i % 4 ? 10 : 970;
    }
    assert_int_equal(inferred_after(uneven, COUNT(uneven), false), 250);
}

static void where_all_samples_are_doubtful_the_newest_serve(void **state) {
    (void)state;
    assert_int_equal(inferred_after((uint64_t[]){90, 50, 50, 50, 50}, 5, true), 50);
}

/* Stream 8 runs calls 2, 4, 5 and 6 unsampled, around the sample 3. The other stream's samples come
 * first, so those four are handed on while that one is still running. */
static void run_ahead_of_a_sample(void) {
    begin();
    PUT(PROCESS, process, 99, .timing_mode = GT_MODE_SAMPLED);
    for (uint64_t id = 2; id <= 6; id++) {
        launch(id, OTHER_STREAM, id == 3 ? GT_TIMED : GT_UNTIMED_UNSAMPLED);
    }
    launch(7, STREAM, GT_TIMED);
    finish_at(7, MS(8));
    anchor_at(MS(9));
}

static void a_sampled_stream_ends_at_the_work_after_its_last_sample(void **state) {
    (void)state;
    run_ahead_of_a_sample();
    finish_at(3, MS(10));
    read_trace();
    assert_int_equal(trace->stream_ends[1].finished.call.id, 3);
    assert_int_equal(trace->stream_ends[1].open.call.id, 4);
    assert_int_equal(trace->stream_ends[1].open_count, 3);

    run_ahead_of_a_sample();
    call(11, 0);
    PUT(SYNC, sync, 11, .context = CONTEXT);
    finish_at(3, MS(10));
    read_trace();
    assert_int_equal(trace->stream_ends[1].finished.call.id, 6);
    assert_false(trace->stream_ends[1].has_open);
}

static void no_time_is_inferred_for_work_behind_a_hang(void **state) {
    (void)state;
    begin();
    PUT(PROCESS, process, 99, .timing_mode = GT_MODE_SAMPLED);
    for (uint64_t id = 1; id <= 4; id++) {
        launch(id, STREAM, id % 2 ? GT_TIMED : GT_UNTIMED_UNSAMPLED);
    }
    finish_at(1, MS(2));
    anchor_at(MS(9));
    read_trace();
    assert_int_equal(op_of(2).quality, GT_INFERRED);
    assert_int_equal(op_of(4).quality, GT_UNFINISHED);
    assert_int_equal(trace->stream_ends[0].open.call.id, 2);
    assert_int_equal(trace->stream_ends[0].open_count, 3);
}

struct backlog {
    uint64_t now, most;
};

static void lengthen(void *user, const struct gt_call *seen) {
    struct backlog *backlog = user;
    (void)seen;
    backlog->now++;
    backlog->most = backlog->now > backlog->most ? backlog->now : backlog->most;
}

static void shorten(void *backlog, const struct gt_op *seen) {
    (void)seen;
    ((struct backlog *)backlog)->now--;
}

static void many_contexts_keep_no_more_unsampled_work_than_one(void **state) {
    (void)state;
    enum {
        CONTEXTS = 8,
        FIRST_ID = 100,
        LAUNCHES = 200000
    };
    uint64_t seed = 1;
    begin();
    for (uint64_t id = FIRST_ID; id < FIRST_ID + 2 * CONTEXTS; id += 2) {
        PUT(CONTEXT, context, id, DEVICE, .number = id);
        PUT(STREAM, stream, id + 1, id, .number = id);
    }
    for (uint64_t id = 1; id <= LAUNCHES; id++) {
        launch(id, FIRST_ID + 1 + 2 * (craft_random(&seed) >> 32) % (2 * (uint64_t)CONTEXTS),
               GT_UNTIMED_UNSAMPLED);
        if (id % 5000 == 0) {
            craft_frame(&craft);
        }
    }
    struct backlog backlog = {0};
    struct gt_error error;
    gt_trace_free(trace);
    trace = gt_trace_read(craft.path, &(struct gt_visitor){lengthen, shorten, &backlog}, &error);
    assert_int_equal(trace->untimed_by_cause[GT_UNTIMED_UNSAMPLED], LAUNCHES);
    assert_in_range(backlog.most, 1, 140000);
}

static void define_plan(uint64_t nodes_present) {
    PUT(PLAN, plan, PLAN, 2, .marks = 3);
    for (uint64_t i = 0; i < nodes_present; i++) {
        PUT(NODE, node, FIRST_NODE + i, PLAN, GT_NODE_KERNEL, i, i + 1, .kernel = KERNEL);
    }
}

static void launch_graph(uint64_t id, uint64_t node_marks) {
    call(id, 0);
    PUT(WORK, work, id, STREAM, 1, .flags = GT_WORK_STARTS_IN_CALL);
    PUT(GRAPH, graph, id, 5, PLAN, GT_NODES_TIMED);
    for (uint64_t i = 0; i < node_marks; i++) {
        PUT(MARK, mark, id, GT_MARK_NODE, MS(id + 1 + i * i) - GPU_BEHIND_NS);
    }
    finish_at(id, MS(id + 6));
}

static void nodes_lie_between_their_marks_or_are_only_counted(void **state) {
    (void)state;
    begin();
    define_plan(1); /* cut short by the end of a segment */
    define_plan(2);
    define_plan(2);
    launch_graph(10, 3);
    launch_graph(20, 2);
    launch_graph(30, 0);
    anchor_at(MS(60));
    read_trace();
    assert_int_equal(op_count, 6);
    assert_near(ops[0].start_ns, MS(11));
    assert_near(ops[1].start_ns, MS(12));
    assert_near(ops[1].end_ns, MS(15));
    assert_int_equal(ops[2].kind, GT_OP_GRAPH);
    assert_int_equal(ops[5].quality, GT_IN_GRAPH);
    assert_int_equal(ops[5].repeats, 2);
    assert_int_equal(trace->whole_graphs_by_cause[GT_NODES_TIMED], 2);
    assert_int_equal(trace->opaque_graphs, 0);
}

static void a_plan_that_lacks_nodes_is_noted(void **state) {
    (void)state;
    begin();
    define_plan(1);
    launch_graph(10, 3);
    anchor_at(MS(60));
    read_trace();
    assert_int_equal(ops[0].kind, GT_OP_GRAPH);
    assert_int_equal(trace->opaque_graphs, 1);
}

static void an_anchor_wider_than_the_calibrations_is_taken_as_late(void **state) {
    (void)state;
    struct gt_clock clock = {.usual_width_ns = 6000};
    gt_clock_add(&clock, &(struct gt_rec_anchor){0, MS(1), MS(5), 7000});
    assert_int_equal(gt_clock_to_host(&clock, MS(1)), MS(5) - 500);
    gt_clock_free(&clock);
}

static void a_sharp_anchor_corrects_the_held_up_ones_before_it(void **state) {
    (void)state;
    begin();
    launch(1, STREAM, GT_TIMED);
    launch(2, STREAM, GT_TIMED);
    finish_at(1, MS(3));
    PUT(ANCHOR, anchor, CONTEXT, MS(4) - GPU_BEHIND_NS, MS(5), MS(2));
    finish_at(2, MS(6));
    anchor_at(MS(8));
    read_trace();
    assert_int_equal(trace->ops_by_quality[GT_MEASURED], 2);
    assert_near(op_of(1).end_ns, MS(3));
    assert_near(op_of(2).end_ns - op_of(2).start_ns, MS(3));
}

int main(void) {
    craft_open(&craft);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_are_on_the_hosts_clock_and_follow_each_other),
        cmocka_unit_test(a_batch_shares_its_span_by_bytes),
        cmocka_unit_test(the_first_span_after_a_gap_is_not_guessed),
        cmocka_unit_test(a_gap_is_charged_to_the_work_after_it),
        cmocka_unit_test(a_mark_that_crosses_a_gap_does_not_hide_it),
        cmocka_unit_test(marks_without_an_anchor_give_no_span),
        cmocka_unit_test(missing_definitions_have_stand_ins_until_they_are_restated),
        cmocka_unit_test(details_without_their_call_are_dropped),
        cmocka_unit_test(each_stream_ends_at_its_first_unfinished_work),
        cmocka_unit_test(untimed_work_is_unknown_until_a_call_waits_for_it),
        cmocka_unit_test(work_that_was_waited_for_is_over_without_its_mark),
        cmocka_unit_test(only_calls_that_never_returned_stay_open),
        cmocka_unit_test(the_first_error_is_neither_an_answer_nor_a_later_one),
        cmocka_unit_test(the_command_is_quoted_for_a_shell),
        cmocka_unit_test(the_clock_follows_drift_and_distrusts_a_wide_anchor),
        cmocka_unit_test(a_chain_shares_its_span_but_not_its_wait_for_the_host),
        cmocka_unit_test(no_member_of_a_chain_starts_before_its_launch),
        cmocka_unit_test(a_chain_without_its_head_has_no_span),
        cmocka_unit_test(unsampled_work_waits_for_its_samples_and_drops_the_first),
        cmocka_unit_test(an_outlying_sample_stands_for_others_only_among_many),
        cmocka_unit_test(where_all_samples_are_doubtful_the_newest_serve),
        cmocka_unit_test(a_sampled_stream_ends_at_the_work_after_its_last_sample),
        cmocka_unit_test(no_time_is_inferred_for_work_behind_a_hang),
        cmocka_unit_test(many_contexts_keep_no_more_unsampled_work_than_one),
        cmocka_unit_test(nodes_lie_between_their_marks_or_are_only_counted),
        cmocka_unit_test(a_plan_that_lacks_nodes_is_noted),
        cmocka_unit_test(an_anchor_wider_than_the_calibrations_is_taken_as_late),
        cmocka_unit_test(a_sharp_anchor_corrects_the_held_up_ones_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
