/* A library that records what the GPU really ran, according to CUPTI. The driver loads it through
 * CUDA_INJECTION64_PATH. It writes $REFERENCE_DIRECTORY/reference-PID.csv: a row for each kernel,
 * copy and memset, then an "end" row whose count is the number of records that were lost. Times are
 * on CLOCK_MONOTONIC_RAW, like gtrace's, and labels are spelt as in gtrace's reports.
 *
 * If $REFERENCE_OCCUPANCY is set, it also writes occupancy-PID.csv there: see answers.h. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <cupti.h>

#include "tests/gpu/answers.h"

#define LABEL(table, index) label(table, sizeof(table) / sizeof *(table), index)

enum {
    BUFFER_BYTES = 4 << 20
};

struct row {
    const char *kind, *name, *source, *destination;
    uint64_t start_ns, end_ns, bytes, count;
    uint32_t stream, graph, correlation;
    int32_t grid[3], block[3], registers, static_shared_bytes, dynamic_shared_bytes;
    uint32_t cache_config, carveout_plus_1, shared_config_bytes;
};

static const char *const copy_names[] = {
    [CUPTI_ACTIVITY_MEMCPY_KIND_HTOD] = "[CUDA memcpy Host-to-Device]",
    [CUPTI_ACTIVITY_MEMCPY_KIND_DTOH] = "[CUDA memcpy Device-to-Host]",
    [CUPTI_ACTIVITY_MEMCPY_KIND_HTOA] = "[CUDA memcpy Host-to-Array]",
    [CUPTI_ACTIVITY_MEMCPY_KIND_ATOH] = "[CUDA memcpy Array-to-Host]",
    [CUPTI_ACTIVITY_MEMCPY_KIND_ATOA] = "[CUDA memcpy Array-to-Array]",
    [CUPTI_ACTIVITY_MEMCPY_KIND_ATOD] = "[CUDA memcpy Array-to-Device]",
    [CUPTI_ACTIVITY_MEMCPY_KIND_DTOA] = "[CUDA memcpy Device-to-Array]",
    [CUPTI_ACTIVITY_MEMCPY_KIND_DTOD] = "[CUDA memcpy Device-to-Device]",
    [CUPTI_ACTIVITY_MEMCPY_KIND_HTOH] = "[CUDA memcpy Host-to-Host]",
    [CUPTI_ACTIVITY_MEMCPY_KIND_PTOP] = "[CUDA memcpy Peer-to-Peer]",
};

static const char *const memory_names[] = {
    [CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE] = "Pageable",
    [CUPTI_ACTIVITY_MEMORY_KIND_PINNED] = "Pinned",
    [CUPTI_ACTIVITY_MEMORY_KIND_DEVICE] = "Device",
    [CUPTI_ACTIVITY_MEMORY_KIND_ARRAY] = "Array",
    [CUPTI_ACTIVITY_MEMORY_KIND_MANAGED] = "Managed",
    [CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC] = "Device Static",
    [CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC] = "Managed Static",
};

/* Rows are written unbuffered, so that a forked child does not inherit rows and write them
 * again. */
static int output = -1;
static pid_t owner;
static _Atomic uint64_t lost_records;

static const char *label(const char *const *table, size_t count, size_t index) {
    return index < count && table[index] ? table[index] : "Unknown";
}

static void write_row(const struct row *row) {
    dprintf(output,
            "%s,\"%s\",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64
            ",%s,%s,%u,%u,%u,%d %d %d,%d %d %d,%d,%d,%d,%u,%u,%u\n",
            row->kind, row->name ? row->name : "", row->start_ns, row->end_ns, row->bytes,
            row->count, row->source ? row->source : "", row->destination ? row->destination : "",
            row->stream, row->graph, row->correlation, row->grid[0], row->grid[1], row->grid[2],
            row->block[0], row->block[1], row->block[2], row->registers, row->static_shared_bytes,
            row->dynamic_shared_bytes, row->cache_config, row->carveout_plus_1,
            row->shared_config_bytes);
}

static void write_kernel(const CUpti_ActivityKernel10 *kernel) {
    write_row(&(struct row){
        .kind = "kernel",
        .name = kernel->name,
        .start_ns = kernel->start,
        .end_ns = kernel->end,
        .count = 1,
        .stream = kernel->streamId,
        .graph = kernel->graphId,
        .correlation = kernel->correlationId,
        .grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
        .block = {kernel->blockX, kernel->blockY, kernel->blockZ},
        .registers = kernel->registersPerThread,
        .static_shared_bytes = kernel->staticSharedMemory,
        .dynamic_shared_bytes = kernel->dynamicSharedMemory,
        .cache_config = kernel->cacheConfig.config.requested,
        .carveout_plus_1 = kernel->isSharedMemoryCarveoutRequested
                               ? kernel->sharedMemoryCarveoutRequested + 1U
                               : 0,
        .shared_config_bytes = kernel->sharedMemoryExecuted,
    });
}

static void write_copy(const CUpti_ActivityMemcpy6 *copy) {
    write_row(&(struct row){
        .kind = "copy",
        .name = LABEL(copy_names, copy->copyKind),
        .source = LABEL(memory_names, copy->srcKind),
        .destination = LABEL(memory_names, copy->dstKind),
        .start_ns = copy->start,
        .end_ns = copy->end,
        .bytes = copy->bytes,
        /* The driver may merge the copies of a batch into one record. */
        .count = copy->copyCount ? copy->copyCount : 1,
        .stream = copy->streamId,
        .graph = copy->graphId,
        .correlation = copy->correlationId,
    });
}

static void write_memset(const CUpti_ActivityMemset4 *set) {
    write_row(&(struct row){
        .kind = "memset",
        .name = "[CUDA memset]",
        .destination = LABEL(memory_names, set->memoryKind),
        .start_ns = set->start,
        .end_ns = set->end,
        .bytes = set->bytes,
        .count = 1,
        .stream = set->streamId,
        .graph = set->graphId,
        .correlation = set->correlationId,
    });
}

static void CUPTIAPI provide_buffer(uint8_t **buffer, size_t *size, size_t *max_records) {
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

static void CUPTIAPI drain_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                  size_t used) {
    (void)size;
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
            write_kernel((const void *)record);
        } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
            write_copy((const void *)record);
        } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
            write_memset((const void *)record);
        }
    }
    size_t dropped = 0;
    cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    lost_records += dropped;
    free(buffer);
}

static uint64_t CUPTIAPI now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool succeeded(CUptiResult result) {
    if (result != CUPTI_SUCCESS) {
        const char *text = "unknown error";
        cuptiGetResultString(result, &text);
        fprintf(stderr, "reference: %s\n", text);
    }
    return result == CUPTI_SUCCESS;
}

/* The launch functions whose occupancy is recorded. ask_about needs only two parameter layouts: the
 * _ptsz variants have the same parameters as the plain ones, and a cooperative launch's parameters
 * begin like those of cuLaunchKernel. */
static const struct {
    CUpti_CallbackId id;
    bool has_config;
} launches[] = {
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, false},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz, false},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel, false},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz, false},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, true},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz, true},
};

static void ask_about(const void *parameters, bool has_config) {
    const cuLaunchKernelEx_params *with_config = parameters;
    const cuLaunchKernel_params *p = parameters;
    if (has_config) {
        answers_add(with_config->f, with_config->config);
    } else {
        answers_add(p->f, &(CUlaunchConfig){p->gridDimX, p->gridDimY, p->gridDimZ, p->blockDimX,
                                            p->blockDimY, p->blockDimZ, p->sharedMemBytes,
                                            .numAttrs = 0});
    }
}

static void CUPTIAPI on_call(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                             const void *data) {
    const CUpti_CallbackData *call = data;
    (void)user;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || call->callbackSite != CUPTI_API_EXIT ||
        *(const CUresult *)call->functionReturnValue != CUDA_SUCCESS) {
        return;
    }
    for (size_t i = 0; i < sizeof launches / sizeof *launches; i++) {
        if (launches[i].id == id) {
            ask_about(call->functionParams, launches[i].has_config);
        }
    }
}

static bool watch_launches(const char *directory) {
    char path[PATH_MAX];
    CUpti_SubscriberHandle subscriber;
    snprintf(path, sizeof path, "%s/occupancy-%d.csv", directory, owner);
    bool ok = answers_open(path) && succeeded(cuptiSubscribe(&subscriber, on_call, NULL));
    for (size_t i = 0; ok && i < sizeof launches / sizeof *launches; i++) {
        ok = succeeded(
            cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, launches[i].id));
    }
    return ok;
}

static void finish(void) {
    if (getpid() == owner && succeeded(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED))) {
        write_row(&(struct row){.kind = "end", .count = lost_records});
    }
}

/* The driver calls this from cuInit. Zero means failure. */
int InitializeInjection(void);
int InitializeInjection(void) {
    const char *directory = getenv("REFERENCE_DIRECTORY");
    char path[PATH_MAX];
    owner = getpid();
    snprintf(path, sizeof path, "%s/reference-%d.csv", directory ? directory : ".", owner);
    output = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    if (output < 0) {
        perror(path);
        return 0;
    }
    dprintf(output, "kind,name,start_ns,end_ns,bytes,count,source,destination,stream,graph,"
                    "correlation,grid,block,registers,static_shared,dynamic_shared,"
                    "cache_config,carveout_plus_1,shared_config\n");
    return (!getenv("REFERENCE_OCCUPANCY") || watch_launches(directory ? directory : ".")) &&
           succeeded(cuptiActivityRegisterTimestampCallback(now_ns)) &&
           succeeded(cuptiActivityRegisterCallbacks(provide_buffer, drain_buffer)) &&
           succeeded(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)) &&
           succeeded(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY)) &&
           succeeded(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET)) && atexit(finish) == 0;
}
