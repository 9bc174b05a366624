/* The table of live allocations. */
#include "formats/trace/allocations.h"

#include "tests/unit/preload/rig.h"

enum {
    MADE_NS = 1000,
    CONTEXT = 7,
    OTHER_CONTEXT,
};

static struct gt_idmap table;

static void add(uint64_t kind, uint64_t address, uint64_t bytes, uint64_t context) {
    struct gt_rec_alloc record = {
        .kind = kind, .address = address, .bytes = bytes, .context = context};
    assert_true(gt_allocations_add(&table, &record, MADE_NS));
}

static bool remove_at(uint64_t began_ns, uint64_t kind, uint64_t address, uint64_t bytes) {
    struct gt_rec_free record = {.kind = kind, .address = address, .bytes = bytes};
    return gt_allocations_remove(&table, &record, began_ns);
}

static const struct gt_allocation *find(uint64_t kind, uint64_t address) {
    return gt_idmap_get(&table, gt_allocation_key(kind, address));
}

static void an_allocation_is_kept_without_its_call_and_stream(void) {
    struct gt_rec_alloc record = {.call = 1,
                                  .kind = GT_MEMORY_DEVICE,
                                  .address = 0x1000,
                                  .bytes = 64,
                                  .context = CONTEXT,
                                  .stream = 2,
                                  .device_plus_1 = 3,
                                  .stack = 4};
    assert_true(gt_allocations_add(&table, &record, MADE_NS));
    record.call = record.stream = 0;
    assert_memory_equal(&find(GT_MEMORY_DEVICE, 0x1000)->record, &record, sizeof record);
}

static void an_allocation_replaces_an_earlier_one_at_its_address(void) {
    add(GT_MEMORY_DEVICE, 0x1000, 64, CONTEXT);
    add(GT_MEMORY_MANAGED, 0x1000, 128, CONTEXT);
    assert_int_equal(table.count, 1);
    assert_int_equal(find(GT_MEMORY_MANAGED, 0x1000)->record.bytes, 128);
}

static void a_free_removes_its_allocation_once_and_not_the_neighbour(void) {
    add(GT_MEMORY_DEVICE, 0x1000, 0x1000, CONTEXT);
    add(GT_MEMORY_DEVICE, 0x2000, 0x1000, CONTEXT);
    assert_true(remove_at(MADE_NS, GT_MEMORY_DEVICE, 0x1000, 0));
    assert_false(remove_at(MADE_NS, GT_MEMORY_DEVICE, 0x1000, 0));
    assert_non_null(find(GT_MEMORY_DEVICE, 0x2000));
}

static void a_free_that_began_before_the_allocation_was_made_leaves_it(void) {
    add(GT_MEMORY_DEVICE, 0x1000, 64, CONTEXT);
    assert_false(remove_at(MADE_NS - 1, GT_MEMORY_DEVICE, 0x1000, 0));
    assert_int_equal(table.count, 1);
}

static void one_unmap_removes_the_mappings_that_it_covers_and_not_their_address_range(void) {
    add(GT_MEMORY_RESERVED, 0x1000, 0x8000, CONTEXT);
    add(GT_MEMORY_MAPPED, 0x1000, 0x1000, CONTEXT);
    add(GT_MEMORY_MAPPED, 0x2000, 0x2000, CONTEXT);
    add(GT_MEMORY_MAPPED, 0x4000, 0x1000, CONTEXT);
    assert_true(remove_at(MADE_NS, GT_MEMORY_MAPPED, 0x1000, 0x3000));
    assert_int_equal(table.count, 2);
    /* The table has a mapping for only the first half of the range that is being unmapped. */
    assert_false(remove_at(MADE_NS, GT_MEMORY_MAPPED, 0x4000, 0x2000));
    assert_int_equal(table.count, 1);
    assert_non_null(find(GT_MEMORY_RESERVED, 0x1000));
}

static void the_end_of_a_context_removes_only_its_own_allocations(void) {
    for (uint64_t i = 1; i <= 100; i++) {
        add(GT_MEMORY_DEVICE, i << 12, 64, i % 2 ? CONTEXT : OTHER_CONTEXT);
    }
    gt_allocations_end_context(&table, CONTEXT);
    for (uint64_t i = 1; i <= 100; i++) {
        assert_int_equal(find(GT_MEMORY_DEVICE, i << 12) == NULL, i % 2);
    }
}

static bool ends_context(enum gt_record_type type, enum gt_object object, bool ended,
                         uint64_t definition) {
    return gt_allocations_ends_context(&(struct gt_record){
        .type = type, .life = {.object = object, .ended = ended, .definition = definition}});
}

static void only_the_end_of_a_known_context_ends_allocations(void) {
    assert_true(ends_context(GT_REC_LIFE, GT_OBJECT_CONTEXT, true, CONTEXT));
    assert_false(ends_context(GT_REC_LIFE, GT_OBJECT_CONTEXT, true, 0));
    assert_false(ends_context(GT_REC_LIFE, GT_OBJECT_CONTEXT, false, CONTEXT));
    assert_false(ends_context(GT_REC_LIFE, GT_OBJECT_STREAM, true, CONTEXT));
    assert_false(ends_context(GT_REC_FREE, GT_OBJECT_CONTEXT, true, CONTEXT));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(an_allocation_is_kept_without_its_call_and_stream),
        ISOLATED_TEST(an_allocation_replaces_an_earlier_one_at_its_address),
        ISOLATED_TEST(a_free_removes_its_allocation_once_and_not_the_neighbour),
        ISOLATED_TEST(a_free_that_began_before_the_allocation_was_made_leaves_it),
        ISOLATED_TEST(one_unmap_removes_the_mappings_that_it_covers_and_not_their_address_range),
        ISOLATED_TEST(the_end_of_a_context_removes_only_its_own_allocations),
        ISOLATED_TEST(only_the_end_of_a_known_context_ends_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
