/* Calls and operations with known times, and helpers that compare printed output with the expected
 * text. */
#ifndef GT_TESTS_UNIT_REPORT_RIG_H
#define GT_TESTS_UNIT_REPORT_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "tools/model/trace.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct gt_device device = {0, "Test GPU", "", GT_VENDOR_CUDA, .number = 0};
static const struct gt_context context = {1, GT_CONTEXT_PRIMARY, &device, 0};
static const struct gt_stream stream = {.number = 7, .context = &context};
static const struct gt_thread thread = {41, "main", .pid = 40};
static const struct gt_function launch = {0, "cudaLaunchKernel", GT_CALL_LAUNCH,
                                          .vendor = GT_VENDOR_CUDA};
static const struct gt_function allocate = {1, "cudaMalloc", GT_CALL_ALLOC,
                                            .vendor = GT_VENDOR_CUDA};
static const struct gt_result no_memory = {2, GT_MEANS_ERROR, "CUDA_ERROR_OUT_OF_MEMORY"};
static const struct gt_kernel add = {0, "_Z3addPfi", 30, 2500, 0, .range = NULL};
static const struct gt_kernel idle = {1, "idle", 8, 0, 0, .range = NULL};
static const struct gt_member member = {.origin_ns = 1000, .program = "app"};
static const struct gt_trace trace = {
    .member = &member,
    .pid = 40,
    .rank = -1,
    .host = "node",
    .command = "./app",
    .origin_ns = 1000,
    .file.has_status = true,
};

static const struct gt_call calls[] = {
    {2, &launch, &thread, NULL, 3000, 3886, .place = NULL},
    {1, &allocate, &thread, &no_memory, 2000, 166969, .place = NULL},
};

#define KERNEL(which, number, start, ns)                                              \
    .kind = GT_OP_KERNEL, .kernel = &(which), .stream = &stream, .call.id = (number), \
    .start_ns = (start), .end_ns = (start) + (ns), .grid = {4, 1, 1}, .block = {128, 1, 1}

static const struct gt_op ops[] = {
    {KERNEL(add, 3, 300000, 134136)},
    {KERNEL(add, 2, 100000, 133752)},
    {KERNEL(add, 4, 500000, 134327)},
    {KERNEL(add, 5, 700000, 134327)},
    {KERNEL(add, 6, 900000, 0), .quality = GT_UNTIMED},
    {KERNEL(idle, 7, 900001, 0), .quality = GT_UNFINISHED},
    {.kind = GT_OP_COPY,
     .stream = &stream,
     .call.id = 8,
     .start_ns = 1000000,
     .end_ns = 8661204,
     .bytes = 100000000,
     .direction = GT_COPY_HOST_TO_DEVICE,
     .from_kind = GT_MEMORY_PAGEABLE,
     .to_kind = GT_MEMORY_DEVICE},
    {.kind = GT_OP_FILL,
     .stream = &stream,
     .call.id = 9,
     .start_ns = 9000000,
     .end_ns = 9000000,
     .bytes = 1500,
     .to_kind = GT_MEMORY_DEVICE,
     .quality = GT_UNTIMED},
    {.kind = GT_OP_PREFETCH,
     .stream = &stream,
     .call.id = 10,
     .start_ns = 9100000,
     .end_ns = 9101000,
     .bytes = 4096},
    {.kind = GT_OP_GRAPH, .stream = &stream, .call.id = 11, .start_ns = 9200000, .end_ns = 9212513},
};

struct capture {
    FILE *file;
    char *text;
    size_t size;
};

static inline FILE *begin(struct capture *capture) {
    capture->file = open_memstream(&capture->text, &capture->size);
    assert_non_null(capture->file);
    return capture->file;
}

static inline void expect(struct capture *capture, const char *expected) {
    fclose(capture->file);
    assert_string_equal(capture->text, expected);
    free(capture->text);
}

#endif
