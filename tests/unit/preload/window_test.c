/* When the recording window opens and closes, on a clock that the test sets. Times are in seconds
 * since the library was loaded. Only one thread runs, so the cases take no locks. */
#include "preload/record/window.h"

#include <inttypes.h>

#include "preload/base/config.h"
#include "preload/record/pending_records.h"
#include "tests/unit/preload/fake_os.h"
#include "tests/unit/preload/fake_trace.h"

#define SECONDS(count) ((count)*GT_SECOND)

static void load(struct gt_window_settings settings) {
    gt_config.window = settings;
    gt_config.origin_ns = START_NS;
    gt_config.annotates = true;
    gt_window_prepare();
}

static void load_and_go_live(struct gt_window_settings settings) {
    load(settings);
    gt_window_go_live();
}

static void set_clock(uint64_t since_load_ns) {
    os.now_ns = START_NS + since_load_ns;
}

static bool is_open_at(uint64_t since_load_ns) {
    set_clock(since_load_ns);
    return gt_window_poll(os.now_ns);
}

static bool begin_range_at(uint64_t since_load_ns) {
    set_clock(since_load_ns);
    return gt_window_begin_range();
}

static void end_range_at(uint64_t since_load_ns) {
    set_clock(since_load_ns);
    gt_window_end_range();
}

static void push_at(uint64_t since_load_ns) {
    struct gt_annotation push = {
        .domain = &gt_nvtx_default_domain,
        .record = {.host_ns = START_NS + since_load_ns, .text = gt_text_of("step")}};
    assert_non_null(gt_open_ranges_push(gt_open_ranges_own(), &push));
}

static void add_event(struct list *events, const char *name, uint64_t host_ns) {
    assert_int_equal(host_ns % GT_SECOND, 0);
    list_add(events, "%s %" PRIu64, name, (host_ns - START_NS) / GT_SECOND);
}

/* Checks the trace's WINDOW and ANNOTATION records, as in "open 5, push 5, close 8". */
static void expect_trace(const char *expected) {
    struct list events = {""};
    for (const struct gt_record *record = trace.records; record < trace.records + trace.count;
         record++) {
        if (record->type == GT_REC_WINDOW) {
            add_event(&events, record->window.opened ? "open" : "close", record->window.host_ns);
        } else if (record->type == GT_REC_ANNOTATION) {
            add_event(&events, "push", record->annotation.host_ns);
        }
    }
    assert_string_equal(events.text, expected);
}

static void without_settings_the_window_is_always_open_and_has_no_records(void) {
    load_and_go_live((struct gt_window_settings){0});
    assert_true(is_open_at(0));
    assert_true(is_open_at(SECONDS(1000000)));
    assert_null(gt_window_complaint());
    expect_trace("");
}

static void the_window_opens_exactly_after_the_delay_and_closes_exactly_after_the_duration(void) {
    load_and_go_live(
        (struct gt_window_settings){.delay_ns = SECONDS(5), .duration_ns = SECONDS(3)});
    assert_false(is_open_at(SECONDS(5) - 1));
    assert_string_equal(gt_window_complaint(), "it ended before the delay was over");
    assert_true(is_open_at(SECONDS(5)));
    assert_true(is_open_at(SECONDS(8) - 1));
    assert_false(gt_window.is_over);
    assert_false(is_open_at(SECONDS(8)));
    assert_true(gt_window.is_over);
    assert_null(gt_window_complaint());
    expect_trace("open 5, close 8");
}

static void changes_that_are_noticed_late_are_dated_when_they_were_due(void) {
    load_and_go_live(
        (struct gt_window_settings){.delay_ns = SECONDS(5), .duration_ns = SECONDS(3)});
    assert_false(is_open_at(SECONDS(100)));
    expect_trace("open 5, close 8");
}

static void a_range_that_is_open_is_restated_as_begun_when_the_window_opened(void) {
    load_and_go_live((struct gt_window_settings){.delay_ns = SECONDS(5)});
    push_at(SECONDS(2));
    assert_true(is_open_at(SECONDS(1000)));
    expect_trace("open 5, push 5");
}

static void the_delay_and_duration_count_from_the_start_of_the_run(void) {
    gt_config.run_age_ns = SECONDS(6);
    load_and_go_live(
        (struct gt_window_settings){.delay_ns = SECONDS(5), .duration_ns = SECONDS(3)});
    assert_true(is_open_at(0));
    assert_false(is_open_at(SECONDS(2)));
    expect_trace("open 0, close 2");
}

static void a_process_that_starts_as_the_duration_ends_records_nothing(void) {
    gt_config.run_age_ns = SECONDS(3);
    load((struct gt_window_settings){.duration_ns = SECONDS(3)});
    assert_true(gt_window.is_over);
    gt_window_go_live();
    assert_false(is_open_at(0));
    assert_string_equal(gt_window_complaint(), "it started after the duration was over");
    expect_trace("");
}

static void only_as_many_capture_ranges_are_recorded_as_were_asked_for(void) {
    load_and_go_live((struct gt_window_settings){.trigger = GT_TRIGGER_PROFILER, .ranges = 2});
    end_range_at(SECONDS(1));
    assert_false(is_open_at(SECONDS(1)));
    assert_string_equal(gt_window_complaint(),
                        "it did not call cudaProfilerStart, or HIP's equivalent");
    assert_true(begin_range_at(SECONDS(2)));
    assert_false(begin_range_at(SECONDS(3)));
    assert_true(is_open_at(SECONDS(3)));
    end_range_at(SECONDS(4));
    assert_false(is_open_at(SECONDS(4)));
    assert_true(begin_range_at(SECONDS(5)));
    end_range_at(SECONDS(6));
    assert_false(begin_range_at(SECONDS(7)));
    expect_trace("open 2, close 4, open 5, close 6");
}

static void a_capture_range_that_is_not_to_end_ignores_its_end(void) {
    load_and_go_live((struct gt_window_settings){.trigger = GT_TRIGGER_PROFILER, .ranges = 0});
    assert_true(begin_range_at(SECONDS(1)));
    end_range_at(SECONDS(2));
    assert_true(is_open_at(SECONDS(3)));
    expect_trace("open 1");
}

static void capture_ranges_wait_for_the_delay_and_the_first_starts_the_duration(void) {
    load_and_go_live((struct gt_window_settings){.delay_ns = SECONDS(5),
                                                 .duration_ns = SECONDS(10),
                                                 .trigger = GT_TRIGGER_PROFILER,
                                                 .ranges = 100});
    assert_false(begin_range_at(SECONDS(5) - 1));
    assert_false(is_open_at(SECONDS(50)));
    assert_true(begin_range_at(SECONDS(50)));
    end_range_at(SECONDS(52));
    assert_true(begin_range_at(SECONDS(55)));
    end_range_at(SECONDS(70));
    assert_false(begin_range_at(SECONDS(71)));
    expect_trace("open 50, close 52, open 55, close 60");
}

static bool awaits(const char *range, const char *domain) {
    return gt_window_awaits(&(struct gt_annotation){.domain = gt_domain_named(gt_text_of(domain)),
                                                    .record = {.text = gt_text_of(range)}});
}

static void a_named_capture_range_matches_its_whole_name_and_its_domain(void) {
    load((struct gt_window_settings){
        .trigger = GT_TRIGGER_RANGE, .range = gt_text_of("step"), .domain = gt_text_of("train")});
    assert_true(awaits("step", "train"));
    assert_false(awaits("steps", "train"));
    assert_false(awaits("step", ""));
    gt_config.window.in_any_domain = true;
    assert_true(awaits("step", ""));
    assert_string_equal(gt_window_complaint(), "it began no range with that name and domain");
    gt_config.window.trigger = GT_TRIGGER_PROFILER;
    assert_false(awaits("step", "train"));
}

static void changes_before_the_trace_begins_are_kept_for_it(void) {
    load((struct gt_window_settings){.trigger = GT_TRIGGER_PROFILER, .ranges = 1});
    assert_true(begin_range_at(SECONDS(1)));
    end_range_at(SECONDS(2));
    expect_trace("");
    gt_window_go_live();
    expect_trace("open 1, close 2");
}

static void the_trace_of_a_forked_child_says_that_the_window_was_open_from_the_fork(void) {
    load_and_go_live((struct gt_window_settings){.delay_ns = SECONDS(1)});
    push_at(0);
    assert_true(is_open_at(SECONDS(4)));
    trace.count = 0;
    gt_config.origin_ns = os.now_ns;
    gt_recording_reset_after_fork();
    gt_pending_records_reset_after_fork();
    gt_window_reset_after_fork();
    set_clock(SECONDS(9));
    gt_window_go_live();
    expect_trace("open 4, push 4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(without_settings_the_window_is_always_open_and_has_no_records),
        ISOLATED_TEST(
            the_window_opens_exactly_after_the_delay_and_closes_exactly_after_the_duration),
        ISOLATED_TEST(changes_that_are_noticed_late_are_dated_when_they_were_due),
        ISOLATED_TEST(a_range_that_is_open_is_restated_as_begun_when_the_window_opened),
        ISOLATED_TEST(the_delay_and_duration_count_from_the_start_of_the_run),
        ISOLATED_TEST(a_process_that_starts_as_the_duration_ends_records_nothing),
        ISOLATED_TEST(only_as_many_capture_ranges_are_recorded_as_were_asked_for),
        ISOLATED_TEST(a_capture_range_that_is_not_to_end_ignores_its_end),
        ISOLATED_TEST(capture_ranges_wait_for_the_delay_and_the_first_starts_the_duration),
        ISOLATED_TEST(a_named_capture_range_matches_its_whole_name_and_its_domain),
        ISOLATED_TEST(changes_before_the_trace_begins_are_kept_for_it),
        ISOLATED_TEST(the_trace_of_a_forked_child_says_that_the_window_was_open_from_the_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
