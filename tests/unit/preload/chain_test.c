/* Which kernels of a chain of dependent launches get an event. A chain is written as a string with
 * one letter for each kernel. The result has 'e' for a kernel that got an event, and '-' for one
 * whose event was left out. */
#include "preload/timing/events/chain.h"

#include "formats/util/hash.h"
#include "tests/unit/preload/rig.h"

enum {
    LONG_CHAIN = 600
};

static struct gt_chain chain;
/* The letters of the kernels that have already finished when the next kernel is launched. */
static const char *short_kernels = "";

/* Returns a kernel's hash. 'a' has a different hash from 'A', but the same slot in chain.c's hash
 * table. */
static uint64_t hash_of(char kernel) {
    return kernel == 'a' ? gt_hash_mix(0, 'A') ^ UINT64_C(1) << 40 : gt_hash_mix(0, kernel);
}

/* Launches the first kernel normally and the rest as dependent launches, and then ends the chain
 * with other work. Returns the string of 'e' and '-', which is valid until the next call. */
static const char *run(const char *kernels) {
    static char events[LONG_CHAIN + 1];
    size_t i = 0;
    for (; kernels[i]; i++) {
        events[i] = gt_chain_advance(&chain, hash_of(kernels[i]), i > 0) ? '-' : 'e';
        if (i > 0 && events[i - 1] == 'e') {
            gt_chain_note_overlap(&chain, !strchr(short_kernels, kernels[i - 1]));
        }
    }
    events[i] = '\0';
    assert_false(gt_chain_advance(&chain, 0, false));
    return events;
}

/* Runs a chain four times, after which chain.c starts to leave its events out. The first run shows
 * that the kernels overlap. The next three are probes: runs in which every kernel gets an event. */
static void learn(const char *kernels) {
    for (int i = 0; i < 4; i++) {
        assert_null(strchr(run(kernels), '-'));
    }
}

static void kernels_that_do_not_overlap_keep_their_events(void) {
    short_kernels = "ABC";
    for (int i = 0; i < 10; i++) {
        assert_string_equal(run("ABC"), "eee");
    }
}

/* The test makes 600 runs, so that chain.c's 8-bit count of runs wraps twice. */
static void a_learnt_chain_has_only_its_last_event_except_in_every_32nd_run(void) {
    learn("ABC");
    for (int number = 4; number < 600; number++) {
        assert_string_equal(run("ABC"), number % 32 ? "--e" : "eee");
    }
}

static void one_kernel_can_be_both_inside_a_chain_and_at_its_end(void) {
    learn("AAA");
    assert_string_equal(run("AAA"), "--e");
}

static void a_chain_that_changes_its_length_is_mispredicted_once(void) {
    learn("ABC");
    assert_string_equal(run("AB"), "--");
    assert_string_equal(run("AB"), "-e");
    assert_string_equal(run("ABC"), "-ee");
    assert_string_equal(run("ABC"), "--e");
}

static void a_probe_notices_that_the_kernels_have_stopped_overlapping(void) {
    learn("AB");
    short_kernels = "ABC";
    for (int number = 4; number < 40; number++) {
        assert_string_equal(run("AB"), number < 32 ? "-e" : "ee");
    }
    short_kernels = "";
    assert_string_equal(run("AB"), "ee");
    assert_string_equal(run("AB"), "-e");
}

static void an_endless_chain_is_probed_for_64_kernels_and_then_has_an_event_every_256(void) {
    char kernels[LONG_CHAIN + 1] = "";
    memset(kernels, 'A', LONG_CHAIN);
    const char *events = run(kernels);
    for (int number = 1; number <= LONG_CHAIN; number++) {
        assert_int_equal(events[number - 1], number <= 64 || number % 256 == 0 ? 'e' : '-');
    }
}

static void a_kernel_does_not_inherit_the_facts_of_one_that_it_collides_with(void) {
    learn("AB");
    assert_string_equal(run("Aa"), "-e");
}

static void a_launch_that_does_not_overlap_begins_a_chain_of_its_own(void) {
    short_kernels = "A";
    learn("ABCD");
    /* Check only C and D, because A and B get their events before chain.c can see that A has
     * finished. */
    assert_string_equal(run("ABCD") + 2, "-e");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(kernels_that_do_not_overlap_keep_their_events),
        ISOLATED_TEST(a_learnt_chain_has_only_its_last_event_except_in_every_32nd_run),
        ISOLATED_TEST(one_kernel_can_be_both_inside_a_chain_and_at_its_end),
        ISOLATED_TEST(a_chain_that_changes_its_length_is_mispredicted_once),
        ISOLATED_TEST(a_probe_notices_that_the_kernels_have_stopped_overlapping),
        ISOLATED_TEST(an_endless_chain_is_probed_for_64_kernels_and_then_has_an_event_every_256),
        ISOLATED_TEST(a_kernel_does_not_inherit_the_facts_of_one_that_it_collides_with),
        ISOLATED_TEST(a_launch_that_does_not_overlap_begins_a_chain_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
