/* The table of open NVTX and ROCTx ranges, which gtrace records again at the start of a trace or a
 * recording window. Only one thread runs at a time here, so the cases take no locks. */
#include "preload/record/open_ranges.h"

#include <inttypes.h>

#include "tests/unit/preload/fake_trace.h"

#define NVTX (&gt_nvtx_default_domain)
#define ROCTX (&gt_roctx_domain)

static uint64_t now_ns; /* the time of the newest annotation; each is 1 ns after the one before */
static struct list restated;
static uint64_t restated_tid; /* the thread of the last range in `restated` */

static struct gt_annotation annotation(struct gt_domain *domain, const char *text, uint64_t range) {
    return (struct gt_annotation){
        .domain = domain,
        .record = {.host_ns = ++now_ns, .range = range, .text = gt_text_of(text)}};
}

/* push and pop return the depth that was assigned to the range. */
static uint64_t push(struct gt_domain *domain, const char *text) {
    struct gt_annotation pushed = annotation(domain, text, 0);
    gt_open_ranges_push(gt_open_ranges_own(), &pushed);
    return pushed.record.range;
}

static uint64_t pop(struct gt_domain *domain) {
    struct gt_annotation popped = annotation(domain, "", 0);
    gt_open_ranges_pop(gt_open_ranges_own(), &popped);
    return popped.record.range;
}

static struct gt_open_range *start(struct gt_domain *domain, const char *text, uint64_t id) {
    struct gt_annotation started = annotation(domain, text, id);
    return gt_open_ranges_start(gt_open_ranges_own(), &started);
}

static bool end(struct gt_domain *domain, uint64_t id) {
    struct gt_annotation ended = annotation(domain, "", id);
    return gt_open_ranges_end(&ended);
}

static void add_to_list(const struct gt_annotation *open, const struct gt_identity *thread) {
    list_add(&restated, "%.*s at %" PRIu64, (int)open->record.text.size, open->record.text.data,
             open->record.host_ns);
    restated_tid = thread->tid;
}

static const char *open_since(uint64_t earliest_ns) {
    restated = (struct list){""};
    gt_open_ranges_hold();
    gt_open_ranges_restate(earliest_ns, add_to_list);
    gt_open_ranges_release();
    return restated.text;
}

static void each_domain_has_its_own_depth(void) {
    assert_int_equal(push(NVTX, "a"), 0);
    assert_int_equal(push(NVTX, "b"), 1);
    assert_int_equal(push(ROCTX, "c"), 0);
    assert_int_equal(pop(NVTX), 1);
    assert_string_equal(open_since(0), "a at 1, c at 3");
    assert_int_equal(pop(NVTX), 0);
    assert_int_equal(pop(NVTX), GT_NO_DEPTH);
    assert_int_equal(push(NVTX, "d"), 0);
}

static void ranges_are_restated_oldest_first_and_no_earlier_than_the_given_time(void) {
    start(NVTX, "a", 9);
    push(ROCTX, "b");
    push(NVTX, "c");
    start(NVTX, "d", 1);
    push(ROCTX, "e");
    assert_string_equal(open_since(3), "a at 3, b at 3, c at 3, d at 4, e at 5");
    assert_string_equal(open_since(0), "a at 1, b at 2, c at 3, d at 4, e at 5");
}

static void a_range_has_its_own_copy_of_its_text(void) {
    char text[] = "a text that is longer than the one before it";
    push(NVTX, "a");
    pop(NVTX);
    push(NVTX, text);
    memset(text, '?', sizeof text - 1);
    assert_string_equal(open_since(0), "a text that is longer than the one before it at 3");
}

static void pushes_beyond_1024_are_counted_but_not_kept(void) {
    for (uint64_t depth = 0; depth < 1030; depth++) {
        struct gt_annotation pushed = annotation(NVTX, "a", 0);
        assert_int_equal(gt_open_ranges_push(gt_open_ranges_own(), &pushed) != NULL, depth < 1024);
        assert_int_equal(pushed.record.range, depth);
    }
    for (uint64_t depth = 1029; depth > 0; depth--) {
        struct gt_annotation popped = annotation(NVTX, "", 0);
        assert_int_equal(gt_open_ranges_pop(gt_open_ranges_own(), &popped) != NULL, depth < 1024);
        assert_int_equal(popped.record.range, depth);
    }
    assert_string_equal(open_since(0), "a at 1");
}

static void at_most_65536_started_ranges_are_kept(void) {
    for (uint64_t id = 1; id <= 65536; id++) {
        assert_non_null(start(NVTX, "", id));
    }
    assert_null(start(NVTX, "", 70000));
    end(NVTX, 1);
    assert_non_null(start(NVTX, "", 70000));
}

static void the_two_vendors_may_use_the_same_range_id(void) {
    start(NVTX, "a", 1);
    start(ROCTX, "b", 1);
    end(NVTX, 1);
    assert_string_equal(open_since(0), "b at 2");
    start(ROCTX, "c", 1);
    assert_string_equal(open_since(0), "c at 4");
}

static void an_end_gets_the_domain_of_its_start(void) {
    struct gt_domain *nccl = gt_domain_named(gt_text_of("NCCL"));
    struct gt_annotation ended = annotation(NVTX, "", 5);
    start(nccl, "a", 5);
    assert_false(gt_open_ranges_end(&ended));
    assert_ptr_equal(ended.domain, nccl);
}

static void only_the_range_that_began_the_capture_range_ends_it(void) {
    struct gt_annotation pushed = annotation(NVTX, "a", 0);
    start(NVTX, "a", 1)->is_trigger = true;
    assert_true(end(NVTX, 1));
    assert_false(end(NVTX, 1));
    gt_open_ranges_push(gt_open_ranges_own(), &pushed)->is_trigger = true;
    assert_true(gt_open_ranges_pop(gt_open_ranges_own(), &pushed)->is_trigger);
    assert_false(gt_open_ranges_push(gt_open_ranges_own(), &pushed)->is_trigger);
}

static void *annotate_and_exit(void *result) {
    uint64_t *tid = result;
    push(NVTX, "pushed");
    start(NVTX, "started", 1);
    *tid = gt_open_ranges_own()->identity.tid;
    gt_identity_id(gt_open_ranges_find(*tid));
    open_since(0);
    return NULL;
}

static void a_threads_pushes_end_with_it_and_its_started_ranges_stay(void) {
    pthread_t thread;
    uint64_t tid = 0;
    push(NVTX, "main");
    assert_int_equal(pthread_create(&thread, NULL, annotate_and_exit, &tid), 0);
    pthread_join(thread, NULL);
    assert_string_equal(restated.text, "main at 1, pushed at 2, started at 3");
    assert_string_equal(open_since(0), "main at 1, started at 3");
    assert_int_equal(restated_tid, tid);
    assert_null(gt_open_ranges_find(tid));
    assert_ptr_equal(gt_open_ranges_find((uint64_t)getpid()), &gt_open_ranges_own()->identity);
    assert_int_equal(trace.last_retired, 1);
}

static void the_child_of_a_fork_keeps_only_the_depth_of_pushes_that_its_parent_recorded(void) {
    push(NVTX, "a");
    gt_open_ranges_reset_after_fork(false);
    assert_string_equal(open_since(0), "a at 1");
    gt_open_ranges_reset_after_fork(true);
    assert_int_equal(push(NVTX, "b"), 1);
    assert_string_equal(open_since(0), "b at 2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(each_domain_has_its_own_depth),
        ISOLATED_TEST(ranges_are_restated_oldest_first_and_no_earlier_than_the_given_time),
        ISOLATED_TEST(a_range_has_its_own_copy_of_its_text),
        ISOLATED_TEST(pushes_beyond_1024_are_counted_but_not_kept),
        ISOLATED_TEST(at_most_65536_started_ranges_are_kept),
        ISOLATED_TEST(the_two_vendors_may_use_the_same_range_id),
        ISOLATED_TEST(an_end_gets_the_domain_of_its_start),
        ISOLATED_TEST(only_the_range_that_began_the_capture_range_ends_it),
        ISOLATED_TEST(a_threads_pushes_end_with_it_and_its_started_ranges_stay),
        ISOLATED_TEST(the_child_of_a_fork_keeps_only_the_depth_of_pushes_that_its_parent_recorded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
