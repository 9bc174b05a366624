/* Which work --timing=sampled chooses to time. The sampler's random number is a hash of the fake
 * time and the work, so every run of this program gets the same counts. The ranges that the cases
 * accept are four standard deviations to each side of the expected count. */
#include "preload/timing/common/sampler.h"

#include "formats/util/hash.h"
#include "preload/base/os.h"
#include "tests/unit/preload/rig.h"

static struct gt_sampler sampler;
static uint64_t now_ns = 1000 * GT_SECOND;
static uint64_t call;

static void begin_once(void) {
    if (!sampler.is_listed) {
        gt_sampler_begin(&sampler);
    }
}

/* Offers the same work to the sampler `times` times, a millisecond apart so that its token bucket
 * never runs out. Returns how often the work was chosen. */
static unsigned offer(uint64_t work, unsigned times) {
    unsigned chosen = 0;
    begin_once();
    for (unsigned i = 0; i < times; i++) {
        now_ns += GT_MS;
        call++;
        chosen += gt_sampler_wants(&sampler, gt_hash_mix(0, work), now_ns);
    }
    return chosen;
}

/* Offers `count` pieces of work that were never seen before, all at the same instant. */
static unsigned offer_unique(unsigned count) {
    static uint64_t work;
    unsigned chosen = 0;
    begin_once();
    for (unsigned i = 0; i < count; i++) {
        chosen += gt_sampler_wants(&sampler, gt_hash_mix(0, ++work), now_ns);
    }
    return chosen;
}

/* Returns how many of `count` pieces of work get two marks each from a reserve of `*marks`, which
 * started at 256 and gets none back. */
static unsigned ration(unsigned count, bool unique, unsigned *marks) {
    static uint64_t work;
    unsigned chosen = 0;
    for (unsigned i = 0; i < count; i++) {
        if (gt_sampler_rations(unique ? ++work : 0, *marks / 256.0)) {
            *marks -= 2;
            chosen++;
        }
    }
    return chosen;
}

static void a_small_reserve_lasts_for_a_long_backlog(void) {
    for (int unique = 0; unique <= 1; unique++) {
        unsigned marks = 256;
        ration(10000, unique, &marks);
        assert_in_range(ration(90000, unique, &marks), 2, 60);
        assert_in_range(marks, 2, 128);
    }
}

static void every_position_in_a_loop_is_timed_in_its_first_three_steps(void) {
    for (int step = 0; step < 3; step++) {
        for (uint64_t work = 1; work <= 50; work++) {
            assert_int_equal(offer(work, 1), 1);
        }
    }
}

static void work_is_of_another_kind_if_any_of_the_three_before_it_differs(void) {
    offer(1, 2000);
    for (int repeat = 0; repeat < 3; repeat++) {
        assert_int_equal(offer(2, 1), 1);
        assert_int_equal(offer(1, 3), 3);
        assert_int_equal(offer(1, 1), 0);
    }
}

static void the_nth_piece_of_a_kind_is_timed_with_probability_3_over_n(void) {
    unsigned chosen = 0;
    for (uint64_t work = 1; work <= 200; work++) {
        /* Skip six offers. The first three follow different work, so the sampler counts them as
         * other kinds. The next three are n = 1 to 3, which are always timed. */
        offer(work, 6);
        chosen += offer(work, 97);
    }
    /* 200 * (3/4 + 3/5 + ... + 3/100) = 2012, with a standard deviation of 39. */
    assert_in_range(chosen, 2012 - 156, 2012 + 156);
}

static void the_probability_stops_falling_at_1_in_512(void) {
    offer(1, 3 * 512);
    assert_in_range(offer(1, 512 * 400), 400 - 80, 400 + 80);
}

static void work_that_never_repeats_is_limited_by_the_token_bucket(void) {
    /* The bucket starts with 8192 tokens, and the 250 us period that is just beginning adds one
     * more. */
    assert_int_equal(offer_unique(10000), 8192 + 1);
    now_ns += 250 * GT_US - 1;
    assert_int_equal(offer_unique(100), 0);
    now_ns += 1;
    assert_int_equal(offer_unique(100), 1);
    now_ns += GT_MS;
    assert_int_equal(offer_unique(100), 4);
    now_ns += 3600 * GT_SECOND;
    assert_int_equal(offer_unique(10000), 8192 + 1);
}

/* Runs steps of 10 launches, in 10 ms, and a wait. Returns how many launches were chosen. */
static unsigned run_steps(unsigned steps, uint64_t wait_ms) {
    unsigned chosen = 0;
    while (steps--) {
        chosen += offer(1, 10);
        now_ns += wait_ms * GT_MS;
        gt_sampler_note_wait(++call, now_ns - wait_ms * GT_MS, now_ns);
    }
    return chosen;
}

static void unusual_waits_have_everything_timed_until_a_second_after_them(void) {
    run_steps(300, 10);
    assert_in_range(run_steps(10, 19), 0, 3);
    assert_in_range(run_steps(1, 40), 0, 1);
    assert_int_equal(run_steps(40, 40), 400);
    assert_int_equal(run_steps(50, 10), 500);
    assert_in_range(run_steps(100, 10), 1, 9);
}

static void long_waits_that_last_or_recur_become_the_usual_ones(void) {
    run_steps(300, 1);
    assert_in_range(run_steps(200, 40), 1150, 1230); /* 6 s of these 10 */
    for (int i = 0; i < 30; i++) {
        assert_in_range(run_steps(200, 1) + run_steps(1, 40), 0, 16);
    }
}

static void a_wait_for_work_that_was_timed_anyway_is_no_incident(void) {
    for (int i = 0; i < 100; i++) {
        gt_sampler_note_wait(++call, now_ns, now_ns + GT_US);
    }
    assert_in_range(run_steps(50, 40), 6, 50);
}

static void neither_is_one_of_the_first_waits(void) {
    offer(1, 3000);
    assert_in_range(run_steps(10, 1000), 0, 3);
}

static void one_hiccup_costs_little(void) {
    run_steps(300, 1);
    assert_in_range(run_steps(1, 5) + run_steps(100, 1), 90, 100);
}

static void a_stream_gets_a_sample_each_second(void) {
    offer(1, 3000);
    for (int i = 0; i < 20; i++) {
        gt_sampler_tick(now_ns += GT_SECOND);
        assert_int_equal(offer(1, 1), 1);
        gt_sampler_tick(now_ns += GT_SECOND / 2);
        assert_in_range(offer(1, 5), 0, 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(every_position_in_a_loop_is_timed_in_its_first_three_steps),
        ISOLATED_TEST(work_is_of_another_kind_if_any_of_the_three_before_it_differs),
        ISOLATED_TEST(the_nth_piece_of_a_kind_is_timed_with_probability_3_over_n),
        ISOLATED_TEST(the_probability_stops_falling_at_1_in_512),
        ISOLATED_TEST(work_that_never_repeats_is_limited_by_the_token_bucket),
        ISOLATED_TEST(unusual_waits_have_everything_timed_until_a_second_after_them),
        ISOLATED_TEST(long_waits_that_last_or_recur_become_the_usual_ones),
        ISOLATED_TEST(a_wait_for_work_that_was_timed_anyway_is_no_incident),
        ISOLATED_TEST(neither_is_one_of_the_first_waits),
        ISOLATED_TEST(one_hiccup_costs_little),
        ISOLATED_TEST(a_stream_gets_a_sample_each_second),
        ISOLATED_TEST(a_small_reserve_lasts_for_a_long_backlog),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
