/* What the model reports about ranges, names, waits and memory in use. */
#include <inttypes.h>

#include "tests/unit/annotation_rig.h"
#include "tools/base/builder.h"

static struct gt_builder seen;

static void see_range(void *user, const struct gt_range *range) {
    (void)user;
    gt_builder_printf(&seen, "%" PRIu64 " %s:%s %" PRIu64 "-%" PRIu64 "%s%s;", range->id,
                      range->domain->name, range->text, range->start_ns / 1000,
                      range->end_ns / 1000, range->never_ended ? " open" : "",
                      range->end_thread != range->thread ? " elsewhere" : "");
}

static void see_memory(void *user, const struct gt_memory_use *use) {
    (void)user;
    gt_builder_printf(&seen, "%c%" PRIu64 "@%" PRIu64 " ", "DMP"[use->pool], use -> bytes,
                      use -> time_ns / MS(1));
}

static void see_sync(void *user, const struct gt_sync *sync) {
    (void)user;
    gt_builder_printf(&seen, "call %" PRIu64 " kind %d stream %" PRIu64 "%s;", sync->call->id,
                      sync->kind, sync->stream ? sync->stream->number : 0,
                      sync->context ? " in context" : "");
}

static void expect_seen(const char *expected) {
    craft_frame(&craft);
    gt_builder_clear(&seen);
    visit_trace(&(struct gt_visitor){.range = see_range, .sync = see_sync, .memory = see_memory});
    assert_string_equal(gt_builder_text(&seen), expected);
}

static void each_thread_and_domain_has_a_stack(void **state) {
    (void)state;
    begin_with_domains();
    push(1, 0, "a");
    annotate(THREAD, GT_ANNOTATION_PUSH, 2, LIBRARY, 0, "b");
    annotate(OTHER_THREAD, GT_ANNOTATION_PUSH, 3, 0, 0, "c");
    push(4, 1, "d");
    annotate(THREAD, GT_ANNOTATION_MARKER, 5, 0, 0, "mark");
    pop(6, 1);
    pop(7, 0);
    annotate(THREAD, GT_ANNOTATION_POP, 8, LIBRARY, 0, NULL);
    annotate(OTHER_THREAD, GT_ANNOTATION_POP, 9, 0, 0, NULL);
    expect_seen("5 :mark 5-5;4 :d 4-6;1 :a 1-7;2 lib:b 2-8;3 :c 3-9;");
    assert_int_equal(trace->range_count, 5);
    assert_int_equal(trace->unended_ranges + trace->unmatched_ends, 0);
}

static void starts_pair_with_ends_by_id_and_library(void **state) {
    (void)state;
    begin_with_domains();
    annotate(THREAD, GT_ANNOTATION_START, 1, 0, 7, "nvtx");
    annotate(THREAD, GT_ANNOTATION_START, 2, ROCTX, 7, "roctx");
    annotate(OTHER_THREAD, GT_ANNOTATION_END, 3, 0, 7, NULL);
    annotate(THREAD, GT_ANNOTATION_END, 4, ROCTX, 7, NULL);
    annotate(THREAD, GT_ANNOTATION_END, 5, 0, 7, NULL);
    expect_seen("1 :nvtx 1-3 elsewhere;2 :roctx 2-4;");
    assert_int_equal(trace->unmatched_ends, 1);
}

static void a_lost_record_spoils_no_other_range(void **state) {
    (void)state;
    begin_with_domains();
    push(1, 0, "outer");
    pop(2, 1);
    push(3, 1, "lost its pop");
    push(4, 1, "whole");
    pop(5, 1);
    push(6, 1, "lost it too");
    pop(7, 0);
    push(8, 0, "killed");
    call(1, 0);
    expect_seen("2 :lost its pop 3-4 open;3 :whole 4-5;4 :lost it too 6-7 open;1 :outer 1-7;"
                "5 :killed 8-1002 open;");
    assert_int_equal(trace->unended_ranges, 3);
    assert_int_equal(trace->unmatched_ends, 1);
}

static void a_window_cuts_its_ranges(void **state) {
    (void)state;
    begin_with_domains();
    for (uint64_t start = 10; start <= 20; start += 10) {
        PUT(WINDOW, window, 1, start * 1000);
        push(start, 0, "run");
        PUT(WINDOW, window, 0, (start + 2) * 1000);
    }
    expect_seen("1 :run 10-12;2 :run 20-22;");
    assert_int_equal(trace->windows, 2);
    assert_int_equal(trace->unended_ranges, 0);
}

static void the_newest_name_holds(void **state) {
    (void)state;
    begin_with_domains();
    PUT(NAME, name, 201, GT_NAMED_THREAD, 41, 0, gt_text_of("new"));
    PUT(NAME, name, 200, GT_NAMED_THREAD, 41, 0, gt_text_of("old, restated"));
    PUT(NAME, name, 202, GT_NAMED_STREAM, 8, 0, {"co\0py", 5});
    PUT(NAME, name, 203, GT_NAMED_CATEGORY, 41, LIBRARY, gt_text_of("io"));
    expect_seen("");
    assert_string_equal(trace->threads[0]->name, "new");
    assert_string_equal(trace->threads[1]->name, "worker");
    assert_null(trace->streams[0]->name);
    assert_string_equal(trace->streams[1]->name, "co?py");
    assert_int_equal(trace->category_count, 1);
    assert_string_equal(trace->categories[0].domain->name, "lib");
}

static void memory_in_use_follows_every_way_to_free_it(void **state) {
    (void)state;
    begin();
    PUT(ALLOC, alloc, 0, GT_MEMORY_DEVICE, 0x100, 5, CONTEXT, .device_plus_1 = 1);
    call(1, 0);
    PUT(ALLOC, alloc, 1, GT_MEMORY_PHYSICAL, 0x100, 20, .device_plus_1 = 1);
    PUT(ALLOC, alloc, 1, GT_MEMORY_MAPPED, 0x900, 20, .device_plus_1 = 1);
    PUT(ALLOC, alloc, 1, GT_MEMORY_REGISTERED, 0x200, .bytes = 300);
    PUT(ALLOC, alloc, 1, GT_MEMORY_MANAGED, 0x300, .bytes = 4000);
    PUT(ALLOC, alloc, 0, GT_MEMORY_DEVICE, 0x100, 5, CONTEXT, .device_plus_1 = 1);
    call(2, 0);
    PUT(FREE, free, 2, GT_MEMORY_DEVICE, .address = 0x300);
    PUT(FREE, free, 2, GT_MEMORY_DEVICE, .address = 0x999);
    call(3, 0);
    PUT(LIFE, life, 3, GT_OBJECT_CONTEXT, 1, .definition = CONTEXT);
    expect_seen("D5@0 D25@1 P300@1 M4000@1 M0@2 D20@3 ");
}

static void a_late_free_spares_the_next_owner_of_its_address(void **state) {
    (void)state;
    begin();
    call(1, 0);
    PUT(ALLOC, alloc, 1, GT_MEMORY_PINNED, 0x100, .bytes = 5);
    call(3, 0);
    PUT(ALLOC, alloc, 3, GT_MEMORY_PINNED, 0x100, .bytes = 7);
    PUT(CALL, call, 2, OTHER_THREAD, FUNCTION, MS(2), MS(2), 0);
    PUT(FREE, free, 2, GT_MEMORY_PINNED, .address = 0x100);
    expect_seen("P5@1 P0@3 P7@3 ");
}

static void waits_are_told_apart_from_queries(void **state) {
    (void)state;
    enum {
        WAITS = 200
    };
    begin();
    PUT(FUNCTION, function, WAITS, .kind = GT_CALL_SYNC);
    call(1, 0);
    PUT(SYNC, sync, 1, .stream = STREAM);
    call(2, 0);
    PUT(WAIT, wait, 2, OTHER_STREAM, GT_WAIT_EVENT, 9);
    PUT(WAIT, wait, 2, STREAM, GT_WAIT_HOST_FUNCTION, 0);
    PUT(CALL, call, 3, THREAD, .function = WAITS);
    PUT(SYNC, sync, 3, .stream = STREAM);
    PUT(SYNC, sync, 3, .context = CONTEXT);
    PUT(SYNC, sync, 3, .event = 9);
    expect_seen("call 2 kind 2 stream 8 in context;call 3 kind 3 stream 7 in context;"
                "call 3 kind 4 stream 0 in context;call 3 kind 1 stream 0;");
}

int main(void) {
    craft_open(&craft);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_and_domain_has_a_stack),
        cmocka_unit_test(starts_pair_with_ends_by_id_and_library),
        cmocka_unit_test(a_lost_record_spoils_no_other_range),
        cmocka_unit_test(a_window_cuts_its_ranges),
        cmocka_unit_test(the_newest_name_holds),
        cmocka_unit_test(memory_in_use_follows_every_way_to_free_it),
        cmocka_unit_test(a_late_free_spares_the_next_owner_of_its_address),
        cmocka_unit_test(waits_are_told_apart_from_queries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
