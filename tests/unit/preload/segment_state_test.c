/* What the writer encodes so that each segment can be read alone. The test replaces the encoder
 * with a list of each record's type and first field. That field is usually the id of a definition
 * or of a call. */
#include "preload/output/segment_state.h"

#include <inttypes.h>

#include "tests/unit/preload/rig.h"

#define PUT(TYPE, member, ...)   \
    gt_segment_state_put(&state, \
                         &(struct gt_record){.type = GT_REC_##TYPE, .member = {__VA_ARGS__}})

/* Ids of definitions. */
enum {
    DEVICE = 1,
    CONTEXT,
    STREAM,
    KERNEL,
    PLAN,
    STACK,
    PROCESS,
    FIRST_NODE,
};

static struct gt_segment_state state = {.segment = 1};
static struct list encoded;
static struct gt_record newest[GT_REC_LIMIT]; /* the most recently encoded record of each type */

void gt_encoder_add(struct gt_encoder *encoder, const struct gt_record *record) {
    (void)encoder;
    list_add(&encoded, "%s %" PRIu64, gt_layouts[record->type].name, record->numbers[0]);
    newest[record->type] = *record;
}

/* Checks what was encoded since the last check or the start of the segment. */
static void expect(const char *records) {
    assert_string_equal(encoded.text, records);
    encoded = (struct list){""};
}

/* Begins a segment and restates what it needs. Returns how many calls of gt_segment_state_restate
 * encoded something. */
static unsigned begin_segment(void) {
    unsigned steps = 0;
    encoded = (struct list){""};
    gt_segment_state_begin_segment(&state);
    for (size_t before = 0; gt_segment_state_restate(&state); before = strlen(encoded.text)) {
        steps += strlen(encoded.text) > before;
    }
    return steps;
}

static void define_stream(void) {
    PUT(DEVICE, device, .id = DEVICE, .name = {"", 0}, .uuid = {"", 0}, .bus_id = {"", 0});
    PUT(CONTEXT, context, .id = CONTEXT, .device = DEVICE);
    PUT(STREAM, stream, .id = STREAM, .context = CONTEXT);
    expect("device 1, context 2, stream 3");
}

static void define_plan(uint64_t nodes) {
    PUT(PLAN, plan, .id = PLAN, .nodes = nodes);
    for (uint64_t i = 0; i < nodes; i++) {
        PUT(NODE, node, .id = FIRST_NODE + i, .plan = PLAN);
    }
}

static void a_segment_states_a_definition_once_just_before_its_first_use(void) {
    define_stream();
    PUT(WORK, work, .call = 10, .stream = STREAM);
    expect("work 10");
    begin_segment();
    expect("");
    PUT(ANCHOR, anchor, .context = CONTEXT);
    PUT(WORK, work, .call = 11, .stream = STREAM);
    PUT(WORK, work, .call = 12, .stream = STREAM);
    expect("device 1, context 2, anchor 2, stream 3, work 11, work 12");
}

static void a_plain_number_that_equals_an_id_is_not_a_use(void) {
    define_stream();
    begin_segment();
    PUT(MARK, mark, .call = STREAM, .role = DEVICE);
    expect("mark 3");
}

static void a_restated_definition_has_its_own_copy_of_its_texts(void) {
    char texts[] = "addgfx90a";
    PUT(KERNEL, kernel, .id = KERNEL, .name = {texts, 3}, .target = {texts + 3, 6});
    memset(texts, 0, sizeof texts);
    begin_segment();
    PUT(LAUNCH, launch, .call = 10, .kernel = KERNEL);
    expect("kernel 4, launch 10");
    assert_true(gt_text_equal(newest[GT_REC_KERNEL].kernel.name, gt_text_of("add")));
    assert_true(gt_text_equal(newest[GT_REC_KERNEL].kernel.target, gt_text_of("gfx90a")));
}

static void without_a_limit_a_segment_begins_with_only_the_standing_records(void) {
    define_stream();
    PUT(PROCESS, process, .id = PROCESS, .command = {"", 0}, .host = {"", 0}, .writer = {"", 0});
    PUT(ALLOC, alloc, .kind = GT_MEMORY_DEVICE, .address = 0x1000);
    begin_segment();
    expect("process 7");
}

static void with_a_limit_a_segment_begins_with_every_definition(void) {
    state.limited = true;
    define_stream();
    begin_segment();
    expect("device 1, context 2, stream 3");
}

static void a_plan_is_restated_with_its_nodes(void) {
    define_plan(2);
    begin_segment();
    PUT(GRAPH, graph, .call = 20, .plan = PLAN);
    expect("plan 5, node 8, node 9, graph 20");
}

static void a_plan_is_restated_one_record_at_a_time_so_that_a_data_frame_can_end_within_it(void) {
    state.limited = true;
    define_plan(10);
    assert_int_equal(begin_segment(), 11);
    expect("plan 5, node 8, node 9, node 10, node 11, node 12, node 13, node 14, node 15, node 16, "
           "node 17");
}

/* The writer puts the same records again after a data frame that it could not write. */
static void a_plan_that_is_put_twice_has_each_node_once(void) {
    define_plan(2);
    begin_segment();
    define_plan(3);
    expect("plan 5, node 8, node 9, node 10");
    begin_segment();
    PUT(GRAPH, graph, .call = 20, .plan = PLAN);
    expect("plan 5, node 8, node 9, node 10, graph 20");
}

static void a_retired_definition_is_kept_until_the_end_of_the_second_pass_after(void) {
    state.limited = true;
    define_stream();
    PUT(RETIRE, retire, .id = STREAM);
    expect("");
    for (int pass = 0; pass < 3; pass++) {
        begin_segment();
        expect("device 1, context 2, stream 3");
        /* Retiring the stream again must not extend the time for which it is kept. */
        PUT(RETIRE, retire, .id = STREAM);
        gt_segment_state_end_pass(&state);
    }
    begin_segment();
    expect("device 1, context 2");
    assert_int_equal(state.retired, 0);
}

static void a_live_allocation_is_restated_with_the_stack_of_its_call(void) {
    state.limited = true;
    PUT(CALL, call, .id = 10, .stack = STACK);
    PUT(ALLOC, alloc, .call = 10, .kind = GT_MEMORY_DEVICE, .address = 0x1000, .bytes = 64);
    begin_segment();
    expect("alloc 0");
    struct gt_rec_alloc expected = {
        .kind = GT_MEMORY_DEVICE, .address = 0x1000, .bytes = 64, .stack = STACK};
    assert_memory_equal(&newest[GT_REC_ALLOC].alloc, &expected, sizeof expected);
}

static void a_free_ends_only_an_allocation_whose_call_returned_before_the_free_began(void) {
    state.limited = true;
    PUT(CALL, call, .id = 10, .start_ns = 100, .duration_ns = 50);
    PUT(ALLOC, alloc, .call = 10, .kind = GT_MEMORY_DEVICE, .address = 0x1000);
    PUT(CALL, call, .id = 11, .start_ns = 149, .duration_ns = 50);
    PUT(FREE, free, .call = 11, .kind = GT_MEMORY_DEVICE, .address = 0x1000);
    begin_segment();
    expect("alloc 0");
    PUT(CALL, call, .id = 12, .start_ns = 150, .duration_ns = 50);
    PUT(FREE, free, .call = 12, .kind = GT_MEMORY_DEVICE, .address = 0x1000);
    begin_segment();
    expect("");
}

static void a_free_from_outside_the_recording_window_always_ends_its_allocation(void) {
    state.limited = true;
    PUT(CALL, call, .id = 10, .start_ns = 100, .duration_ns = 50);
    PUT(ALLOC, alloc, .call = 10, .kind = GT_MEMORY_DEVICE, .address = 0x1000);
    PUT(FREE, free, .kind = GT_MEMORY_DEVICE, .address = 0x1000);
    begin_segment();
    expect("");
}

static void the_allocations_of_an_ended_context_are_not_restated(void) {
    state.limited = true;
    PUT(ALLOC, alloc, .kind = GT_MEMORY_DEVICE, .address = 0x1000, .context = CONTEXT);
    PUT(LIFE, life, .object = GT_OBJECT_CONTEXT, .ended = true, .definition = CONTEXT);
    begin_segment();
    expect("");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(a_segment_states_a_definition_once_just_before_its_first_use),
        ISOLATED_TEST(a_plain_number_that_equals_an_id_is_not_a_use),
        ISOLATED_TEST(a_restated_definition_has_its_own_copy_of_its_texts),
        ISOLATED_TEST(without_a_limit_a_segment_begins_with_only_the_standing_records),
        ISOLATED_TEST(with_a_limit_a_segment_begins_with_every_definition),
        ISOLATED_TEST(a_plan_is_restated_with_its_nodes),
        ISOLATED_TEST(
            a_plan_is_restated_one_record_at_a_time_so_that_a_data_frame_can_end_within_it),
        ISOLATED_TEST(a_plan_that_is_put_twice_has_each_node_once),
        ISOLATED_TEST(a_retired_definition_is_kept_until_the_end_of_the_second_pass_after),
        ISOLATED_TEST(a_live_allocation_is_restated_with_the_stack_of_its_call),
        ISOLATED_TEST(a_free_ends_only_an_allocation_whose_call_returned_before_the_free_began),
        ISOLATED_TEST(a_free_from_outside_the_recording_window_always_ends_its_allocation),
        ISOLATED_TEST(the_allocations_of_an_ended_context_are_not_restated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
