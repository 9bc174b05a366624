/* The queue that puts a followed trace's operations in time order. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "formats/util/hash.h"
#include "tools/live/queue.h"

struct item {
    uint64_t time_ns, number;
};

struct taken {
    struct item last;
    uint64_t count, sum;
};

static void take(void *user, const void *queued) {
    struct taken *taken = user;
    const struct item *item = queued;
    assert_true(item->time_ns > taken->last.time_ns ||
                (item->time_ns == taken->last.time_ns && item->number > taken->last.number));
    *taken = (struct taken){*item, taken->count + 1, taken->sum + item->number};
}

static void items_come_in_order_however_late_they_are_added(void **state) {
    (void)state;
    const uint64_t count = 5000;
    for (uint64_t lateness = 1; lateness <= 4096; lateness *= 8) {
        struct taken taken = {0};
        struct gt_time_queue queue = {
            .item_bytes = sizeof(struct item), .take = take, .user = &taken};
        for (uint64_t number = 1; number <= count; number++) {
            uint64_t time_ns = number / 2 + gt_hash_mix(0, number) % lateness;
            *(struct item *)gt_time_queue_add(&queue, time_ns) = (struct item){time_ns, number};
            if (number % 777 == 0) {
                gt_time_queue_drain(&queue, number / 2);
                assert_true(taken.last.time_ns < number / 2 && taken.count > 0);
            }
        }
        gt_time_queue_drain(&queue, UINT64_MAX);
        assert_int_equal(taken.count, count);
        assert_int_equal(taken.sum, count * (count + 1) / 2);
        gt_time_queue_free(&queue);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_come_in_order_however_late_they_are_added),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
