/* Registered strings and annotation domains. Equal texts must share one object, and a domain must
 * be defined in the trace only once. */
#include "preload/record/domain.h"

#include "tests/unit/preload/fake_trace.h"

enum {
    /* More names than the hash table has buckets, so that some names must share a bucket. */
    NAMES = 9000,
    THREADS = 2,
};

static pthread_barrier_t all_started;

static struct gt_text numbered_name(char buffer[16], int number) {
    return (struct gt_text){buffer, (size_t)snprintf(buffer, 16, "name %d", number)};
}

static void a_string_is_a_copy_of_its_text_and_equal_texts_share_it(void) {
    char text[] = "a\0b";
    const struct gt_string *string = gt_string_of((struct gt_text){text, 3});
    text[2] = 'c';
    assert_true(gt_text_equal(string->text, (struct gt_text){"a\0b", 3}));
    assert_ptr_equal(gt_string_of((struct gt_text){"a\0b", 3}), string);
    assert_ptr_not_equal(gt_string_of((struct gt_text){text, 3}), string);
    assert_ptr_not_equal(gt_string_of(gt_text_of("a")), string);
}

static void *name_domains(void *result) {
    struct gt_domain **domains = result;
    char name[16];
    pthread_barrier_wait(&all_started);
    for (int i = 0; i < NAMES; i++) {
        domains[i] = gt_domain_named(numbered_name(name, i));
    }
    return NULL;
}

static void threads_that_ask_for_the_same_names_get_the_same_domains(void) {
    static struct gt_domain *domains[THREADS][NAMES];
    pthread_t threads[THREADS];
    char name[16];
    pthread_barrier_init(&all_started, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, name_domains, domains[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    assert_memory_equal(domains[0], domains[1], sizeof domains[0]);
    for (int i = 0; i < NAMES; i++) {
        assert_true(gt_text_equal(domains[0][i]->name, numbered_name(name, i)));
    }
}

static void the_empty_name_is_nvtxs_default_domain_which_needs_no_definition(void) {
    assert_ptr_equal(gt_domain_named(gt_text_of("")), &gt_nvtx_default_domain);
    assert_int_equal(gt_domain_id(&gt_nvtx_default_domain), 0);
    assert_int_equal(trace.count, 0);
}

static void a_domain_is_defined_at_its_first_use_with_its_vendor_and_name(void) {
    struct gt_domain *nccl = gt_domain_named(gt_text_of("NCCL"));
    assert_int_equal(gt_domain_id(&gt_roctx_domain), 1);
    assert_int_equal(gt_domain_id(nccl), 2);
    assert_int_equal(gt_domain_id(nccl), 2);
    assert_int_equal(trace.count, 2);
    assert_int_equal(trace.records[0].domain.vendor, GT_VENDOR_HIP);
    assert_int_equal(trace.records[1].type, GT_REC_DOMAIN);
    assert_int_equal(trace.records[1].domain.vendor, GT_VENDOR_CUDA);
    assert_true(gt_text_equal(trace.records[1].domain.name, gt_text_of("NCCL")));
}

static void the_child_of_a_fork_defines_a_domain_again_in_its_own_trace(void) {
    assert_int_equal(gt_domain_id(&gt_roctx_domain), 1);
    gt_last_inherited_id = trace.last_id;
    assert_int_equal(gt_domain_id(&gt_roctx_domain), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(a_string_is_a_copy_of_its_text_and_equal_texts_share_it),
        ISOLATED_TEST(threads_that_ask_for_the_same_names_get_the_same_domains),
        ISOLATED_TEST(the_empty_name_is_nvtxs_default_domain_which_needs_no_definition),
        ISOLATED_TEST(a_domain_is_defined_at_its_first_use_with_its_vendor_and_name),
        ISOLATED_TEST(the_child_of_a_fork_defines_a_domain_again_in_its_own_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
