/* The lock-free pool of marks. */
#include "preload/timing/events/mark_pool.h"

#include <pthread.h>

#include "tests/unit/preload/rig.h"

enum {
    THREADS = 4,
    ROUNDS = 5000,
    MARKS_A_ROUND = 3,
};

static struct gt_mark_pool pool;

/* Empties the pool, and returns how many marks it had. Fails if it gives the same mark twice. */
static unsigned take_all(void) {
    bool taken[GT_POOL_MARKS] = {false};
    unsigned count = 0;
    for (struct gt_mark *mark; (mark = gt_mark_pool_take(&pool)); count++) {
        assert_in_range(mark - pool.marks, 0, GT_POOL_MARKS - 1);
        assert_false(taken[mark - pool.marks]);
        taken[mark - pool.marks] = true;
    }
    return count;
}

static void the_pool_gives_each_mark_once_until_it_is_given_back(void) {
    assert_int_equal(take_all(), GT_POOL_MARKS);
    static const size_t ends[] = {0, GT_POOL_MARKS - 1};
    for (size_t i = 0; i < COUNT(ends); i++) {
        gt_mark_pool_give(&pool, &pool.marks[ends[i]]);
        assert_ptr_equal(gt_mark_pool_take(&pool), &pool.marks[ends[i]]);
        assert_null(gt_mark_pool_take(&pool));
    }
}

static void a_mark_that_has_an_event_is_reused_before_an_unused_mark(void) {
    int event;
    struct gt_mark *mark = gt_mark_pool_take(&pool);
    assert_null(mark->event);
    mark->event = &event;
    gt_mark_pool_give(&pool, mark);
    assert_ptr_equal(gt_mark_pool_take(&pool)->event, &event);
    assert_null(gt_mark_pool_take(&pool)->event);
}

static void a_batch_joins_the_free_marks_only_when_it_is_given(void) {
    struct gt_mark_batch batch = {0};
    take_all();
    for (size_t i = 0; i < 5; i++) {
        gt_mark_pool_gather(&pool, &batch, &pool.marks[7 * i]);
    }
    assert_int_equal(batch.count, 5);
    assert_null(gt_mark_pool_take(&pool));
    gt_mark_pool_give(&pool, &pool.marks[100]);
    gt_mark_pool_give_batch(&pool, &batch);
    assert_int_equal(batch.count, 0);
    assert_int_equal(take_all(), 6);
    gt_mark_pool_give_batch(&pool, &batch);
    assert_int_equal(take_all(), 0);
}

static void a_reset_frees_every_mark_and_forgets_its_event(void) {
    int event;
    take_all();
    for (size_t i = 0; i < GT_POOL_MARKS; i++) {
        pool.marks[i].event = &event;
    }
    gt_mark_pool_give(&pool, &pool.marks[5]);
    gt_mark_pool_reset(&pool);
    assert_int_equal(take_all(), GT_POOL_MARKS);
    for (size_t i = 0; i < GT_POOL_MARKS; i++) {
        assert_null(pool.marks[i].event);
    }
}

/* Guards against the ABA problem. A thread that was preempted inside gt_mark_pool_take still has
 * the old head of the free list, and its compare-and-swap must fail although the same mark is first
 * again. */
static void the_free_list_has_another_head_after_a_mark_is_taken_and_given_back(void) {
    gt_mark_pool_give(&pool, gt_mark_pool_take(&pool));
    uint64_t head = pool.free_list;
    gt_mark_pool_give(&pool, gt_mark_pool_take(&pool));
    assert_int_not_equal(pool.free_list, head);
}

static pthread_barrier_t all_started;
static _Atomic unsigned shared_marks; /* times that a thread was given a mark that another held */

/* Repeatedly takes marks and gives them back. It sets a mark's `call` to 1 while it holds the mark.
 * It counts the mark's uses in `stream` without atomics, so ThreadSanitizer checks that the pool
 * orders one holder's accesses before the next holder's. */
static void *take_and_give(void *unused) {
    pthread_barrier_wait(&all_started);
    for (int round = 0; round < ROUNDS; round++) {
        struct gt_mark *held[MARKS_A_ROUND];
        struct gt_mark_batch batch = {0};
        for (int i = 0; i < MARKS_A_ROUND; i++) {
            held[i] = gt_mark_pool_take(&pool);
            if (atomic_exchange_explicit(&held[i]->call, 1, memory_order_relaxed)) {
                shared_marks++;
            }
            held[i]->stream++;
        }
        for (int i = 0; i < MARKS_A_ROUND; i++) {
            atomic_store_explicit(&held[i]->call, 0, memory_order_relaxed);
            if (round % 2) {
                gt_mark_pool_give(&pool, held[i]);
            } else {
                gt_mark_pool_gather(&pool, &batch, held[i]);
            }
        }
        gt_mark_pool_give_batch(&pool, &batch);
    }
    return unused;
}

static void threads_neither_lose_nor_share_a_mark(void) {
    pthread_t threads[THREADS];
    uint64_t uses = 0;
    pthread_barrier_init(&all_started, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, take_and_give, NULL), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    for (size_t i = 0; i < GT_POOL_MARKS; i++) {
        uses += pool.marks[i].stream;
    }
    assert_int_equal(shared_marks, 0);
    assert_int_equal(uses, THREADS * ROUNDS * MARKS_A_ROUND);
    assert_int_equal(take_all(), GT_POOL_MARKS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(the_pool_gives_each_mark_once_until_it_is_given_back),
        ISOLATED_TEST(a_mark_that_has_an_event_is_reused_before_an_unused_mark),
        ISOLATED_TEST(a_batch_joins_the_free_marks_only_when_it_is_given),
        ISOLATED_TEST(a_reset_frees_every_mark_and_forgets_its_event),
        ISOLATED_TEST(the_free_list_has_another_head_after_a_mark_is_taken_and_given_back),
        ISOLATED_TEST(threads_neither_lose_nor_share_a_mark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
