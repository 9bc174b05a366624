#include "tests/gpu/answers.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FAILED = -2
};

/* The CSV column names, in the order of CUfunction_attribute. */
static const char *const attributes[] = {"most_threads",   "static_shared", "constant",
                                         "local",          "registers",     "ptx_version",
                                         "binary_version", "cache_mode",    "most_dynamic_shared",
                                         "carveout",       "needs_cluster", "cluster_x",
                                         "cluster_y",      "cluster_z",     "non_portable_cluster",
                                         "cluster_policy"};

static struct {
    __typeof__(&cuFuncGetName) name;
    __typeof__(&cuKernelGetFunction) function_of;
    __typeof__(&cuFuncGetAttribute) attribute;
    __typeof__(&cuCtxGetCacheConfig) cache_config;
    __typeof__(&cuOccupancyMaxActiveBlocksPerMultiprocessor) occupancy;
} driver;

static int output = -1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *written; /* A tsearch tree of the rows that have been written. */

bool answers_open(const char *path) {
    output = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    if (output < 0) {
        perror(path);
        return false;
    }
    dprintf(output, "name,grid,block,dynamic_shared,blocks,blocks_of_one_thread,handle,"
                    "context_cache_config,launch_attributes");
    for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++) {
        dprintf(output, ",%s", attributes[i]);
    }
    dprintf(output, "\n");
    return true;
}

static void *find(const char *name) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *found = library ? dlsym(library, name) : NULL;
    if (!found) {
        fprintf(stderr, "answers: the driver lacks %s\n", name);
        abort();
    }
    return found;
}

static void find_driver(void) {
    driver.name = find("cuFuncGetName");
    driver.function_of = find("cuKernelGetFunction");
    driver.attribute = find("cuFuncGetAttribute");
    driver.cache_config = find("cuCtxGetCacheConfig");
    driver.occupancy = find("cuOccupancyMaxActiveBlocksPerMultiprocessor");
}

static int blocks_of(CUfunction function, unsigned threads, size_t shared_bytes) {
    int blocks;
    return driver.occupancy(&blocks, function, (int)threads, shared_bytes) == CUDA_SUCCESS ? blocks
                                                                                           : FAILED;
}

static void print_row(FILE *row, CUfunction handle, const CUlaunchConfig *launch) {
    CUfunction function = handle;
    const char *name = "";
    CUfunc_cache config;
    bool is_kernel = driver.name(&name, handle) != CUDA_SUCCESS;
    if (is_kernel && (driver.function_of(&function, (CUkernel)handle) != CUDA_SUCCESS ||
                      driver.name(&name, function) != CUDA_SUCCESS)) {
        name = "";
    }
    fprintf(row, "\"%s\",%u %u %u,%u %u %u,%u,%d,%d,%s,%d,", name, launch->gridDimX,
            launch->gridDimY, launch->gridDimZ, launch->blockDimX, launch->blockDimY,
            launch->blockDimZ, launch->sharedMemBytes,
            blocks_of(function, launch->blockDimX * launch->blockDimY * launch->blockDimZ,
                      launch->sharedMemBytes),
            blocks_of(function, 1, 0), is_kernel ? "kernel" : "function",
            driver.cache_config(&config) == CUDA_SUCCESS ? (int)config : FAILED);
    for (unsigned i = 0; i < launch->numAttrs; i++) {
        fprintf(row, "%s%d", i ? " " : "", (int)launch->attrs[i].id);
    }
    for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++) {
        int value;
        CUresult result = driver.attribute(&value, (CUfunction_attribute)i, function);
        fprintf(row, ",%d", result == CUDA_SUCCESS ? value : FAILED);
    }
}

static int compare(const void *a, const void *b) {
    return strcmp(a, b);
}

void answers_add(CUfunction handle, const CUlaunchConfig *launch) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char *text = NULL;
    size_t size = 0;
    FILE *row = open_memstream(&text, &size);
    if (!row) {
        abort();
    }
    pthread_once(&once, find_driver);
    print_row(row, handle, launch);
    fclose(row);
    pthread_mutex_lock(&lock);
    if (tfind(text, &written, compare)) {
        free(text);
    } else {
        dprintf(output, "%s\n", text);
        tsearch(text, &written, compare);
    }
    pthread_mutex_unlock(&lock);
}
