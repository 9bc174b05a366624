/* The table of where graphs' nodes were made: reused handles, and its limits. */
#include "preload/hook/node_places.h"
#include "tests/unit/preload/fake_os.h"

#define HANDLE(number) ((const void *)(uintptr_t)(16 * (uint64_t)(number)))

static void set(uint64_t graph, uint64_t node, uint64_t stack, uint64_t capture_plus_1) {
    gt_node_places_set(HANDLE(graph), HANDLE(node),
                       (struct gt_node_place){stack, 0, 0, GT_NODE_KERNEL, capture_plus_1});
}

static uint64_t stack_of_work(uint64_t graph, uint64_t node, struct gt_rec_node work) {
    gt_node_places_fill(gt_node_places_lock(HANDLE(graph)), HANDLE(node), &work);
    gt_node_places_unlock();
    return work.stack;
}

static uint64_t stack_of(uint64_t graph, uint64_t node) {
    return stack_of_work(graph, node, (struct gt_rec_node){.kind = GT_NODE_KERNEL, .kernel = 1});
}

static void a_place_is_only_for_its_graph_and_kind(void) {
    set(1, 1, 7, 0);
    assert_int_equal(stack_of(1, 1), 7);
    assert_int_equal(stack_of(2, 1), 0);
    assert_int_equal(stack_of_work(1, 1, (struct gt_rec_node){.kind = GT_NODE_COPY, .bytes = 1}),
                     0);
}

static void one_capture_gives_a_node_one_place(void) {
    set(1, 1, 7, 1);
    set(1, 1, 8, 1);
    assert_int_equal(stack_of(1, 1), 7);
    set(1, 1, 9, 2);
    assert_int_equal(stack_of(1, 1), 9);
}

static void a_new_graph_inherits_nothing_with_its_handle(void) {
    set(1, 1, 7, 0);
    gt_node_places_distrust(HANDLE(1));
    gt_node_places_begin(HANDLE(1), NULL);
    set(1, 2, 8, 0);
    assert_int_equal(stack_of(1, 1), 0);
    assert_int_equal(stack_of(1, 2), 8);
}

static void child_graphs_end_with_their_parent_unless_their_handles_were_reused(void) {
    gt_node_places_begin(HANDLE(2), HANDLE(1));
    gt_node_places_begin(HANDLE(3), HANDLE(2));
    gt_node_places_begin(HANDLE(4), HANDLE(1));
    gt_node_places_begin(HANDLE(4), NULL);
    for (uint64_t graph = 2; graph <= 4; graph++) {
        set(graph, 1, 7, 0);
    }
    gt_node_places_end(HANDLE(1));
    assert_int_equal(stack_of(2, 1), 0);
    assert_int_equal(stack_of(3, 1), 0);
    assert_int_equal(stack_of(4, 1), 7);
}

static void the_oldest_of_too_many_graphs_is_dropped(void) {
    for (uint64_t graph = 1; graph <= 16385; graph++) {
        set(graph, 1, graph, 0);
    }
    assert_int_equal(stack_of(1, 1), 0);
    assert_int_equal(stack_of(2, 1), 2);
}

static void nodes_are_limited_in_each_graph_and_in_all(void) {
    for (uint64_t graph = 1; graph <= 2; graph++) {
        for (uint64_t node = 1; node <= 131073; node++) {
            set(graph, node, node, 0);
        }
    }
    assert_int_equal(stack_of(1, 131072), 131072);
    assert_int_equal(stack_of(1, 131073), 0);
    set(3, 1, 7, 0);
    assert_int_equal(stack_of(1, 1), 0);
    assert_int_equal(stack_of(2, 1), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(a_place_is_only_for_its_graph_and_kind),
        ISOLATED_TEST(one_capture_gives_a_node_one_place),
        ISOLATED_TEST(a_new_graph_inherits_nothing_with_its_handle),
        ISOLATED_TEST(child_graphs_end_with_their_parent_unless_their_handles_were_reused),
        ISOLATED_TEST(the_oldest_of_too_many_graphs_is_dropped),
        ISOLATED_TEST(nodes_are_limited_in_each_graph_and_in_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
