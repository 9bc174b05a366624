/* `gtrace stats` on crafted traces of HIP, and of both vendors in one process. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/support/craft.h"
#include "tools/cli/command.h"

#define PUT(TYPE, member, ...) \
    gt_encoder_add(craft.encoder, &(struct gt_record){GT_REC_##TYPE, .member = {__VA_ARGS__}})
#define STATS(...) run_stats((char *[]){craft.path, __VA_ARGS__, NULL})

enum {
    THREAD = 9
};

static struct craft craft;
static uint64_t last_call;
static char output[16384];

static void begin(void) {
    craft_header(&craft, GT_FORMAT_VERSION);
    last_call = 0;
    PUT(THREAD, thread, THREAD, 41, gt_text_of("main"));
}

static uint64_t queue(enum gt_vendor vendor) {
    uint64_t id = ++last_call;
    PUT(CALL, call, id, THREAD, vendor, id * 1000, 100, 0);
    PUT(WORK, work, id, vendor, 1, .timing = GT_UNTIMED_OFF);
    return id;
}

/* Adds one operation of each kind. The kernel has the same name for both vendors. Each of the
 * definitions has the value of `vendor` as its id. */
static void add_work(enum gt_vendor vendor, const char *function) {
    PUT(FUNCTION, function, vendor, vendor, .name = gt_text_of(function));
    PUT(DEVICE, device, vendor, vendor, .name = gt_text_of("GPU"));
    PUT(CONTEXT, context, vendor, vendor, .number = vendor);
    PUT(STREAM, stream, vendor, vendor, .number = vendor);
    PUT(KERNEL, kernel, vendor, 8, .name = gt_text_of("add"));
    PUT(LAUNCH, launch, queue(vendor), .kernel = vendor);
    PUT(COPY, copy, queue(vendor), 2048, .from_kind = GT_MEMORY_PINNED,
        .to_kind = GT_MEMORY_DEVICE);
    PUT(FILL, fill, queue(vendor), .bytes = 16);
    PUT(PREFETCH, prefetch, queue(vendor), .bytes = 32);
    PUT(GRAPH, graph, queue(vendor), .handle = 1);
    craft_frame(&craft);
}

/* Runs `gtrace stats`, and puts what it wrote to stdout and stderr in `output`. */
static void run_stats(char **arguments) {
    int both = memfd_create("output", 0);
    int out = dup(STDOUT_FILENO);
    int err = dup(STDERR_FILENO);
    craft_need(both >= 0 && out >= 0 && err >= 0);
    struct gt_error error;
    fflush(stdout);
    dup2(both, STDOUT_FILENO);
    dup2(both, STDERR_FILENO);
    bool ok = gt_stats_command.run(arguments, &(struct gt_exit){0}, &error);
    fflush(stdout);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    ssize_t size = pread(both, output, sizeof output - 1, 0);
    output[size > 0 ? size : 0] = '\0';
    close(both);
    close(out);
    close(err);
    assert_true(ok);
}

static void expect(const char *text) {
    if (!strstr(output, text)) {
        fail_msg("'%s' is not in:\n%s", text, output);
    }
}

static void a_hip_trace_has_hips_names(void **state) {
    (void)state;
    begin();
    add_work(GT_VENDOR_HIP, "hipCall");
    STATS("--csv=false");
    expect("  [HIP memcpy HtoD]\n");
    expect("  [HIP memset]\n");
    expect("  [HIP prefetch]\n");
    expect("  [HIP graph launch]\n");
    expect("  add\n");
    expect("(HIP device 0, context 2)");
    assert_null(strstr(output, "CUDA"));
    STATS("-f", "column");
    expect("** HIP GPU Kernel Summary (hip_gpu_kern_sum):");
    expect("  [HIP memcpy Host-to-Device]\n");
    assert_null(strstr(output, "CUDA"));
    STATS("-r", "cuda_gpu_trace");
    expect("** CUDA GPU Trace (cuda_gpu_trace):");
    expect("  [HIP graph launch]\n");
}

static void both_vendors_keep_rows_of_their_own(void **state) {
    (void)state;
    begin();
    add_work(GT_VENDOR_HIP, "hipCall");
    add_work(GT_VENDOR_CUDA, "cudaCall");
    STATS("-f", "csv:mem=B");
    expect("\n,,1,,,,,,add [CUDA]\n,,1,,,,,,add [HIP]\n");
    expect("\n2048,1,2048.0,2048.0,2048,2048,0.0,[CUDA memcpy Host-to-Device]\n");
    expect("\n2048,1,2048.0,2048.0,2048,2048,0.0,[HIP memcpy Host-to-Device]\n");
    expect(",hipCall\n");
    STATS("-r", "rocprof_kernel_stats,rocprof_kernel_trace");
    expect("\n\"add [HIP]\",1,");
    expect("\"Agent 0 [HIP]\",,2,41,1,");
    expect("\"Agent 0 [CUDA]\",,1,41,2,");
}

static void reports_note_direct_use_of_hsa(void **state) {
    (void)state;
    begin();
    PUT(UNSEEN, unseen, 1, .name = gt_text_of("hsa_queue_create"));
    PUT(UNSEEN, unseen, 2, .name = gt_text_of("hipNew"));
    craft_frame(&craft);
    char *reports[] = {"hip_api_sum", "cuda_gpu_trace", "rocprof_kernel_stats"};
    for (size_t i = 0; i < COUNT(reports); i++) {
        STATS("-r", reports[i]);
        expect("used AMD's HSA runtime directly");
        expect("1 unseen entry point: calls went untraced through hipNew\n");
    }
    STATS("--csv");
    expect("used AMD's HSA runtime directly");
}

int main(void) {
    craft_open(&craft);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hip_trace_has_hips_names),
        cmocka_unit_test(both_vendors_keep_rows_of_their_own),
        cmocka_unit_test(reports_note_direct_use_of_hsa),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
