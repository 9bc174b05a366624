/* Helpers for the programs that test libgtrace.so. Each program is a set of scenarios, and its
 * first argument picks one. A program checks the driver's results itself, and exits with status 3
 * if one is wrong. */
#ifndef GT_TESTS_E2E_PROGRAMS_SCENARIO_H
#define GT_TESTS_E2E_PROGRAMS_SCENARIO_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cuda.h>

#define COUNT(array) (sizeof(array) / sizeof(__typeof__(*(array))))
#define GIVES(expected, call) require_equal((long)(call), (long)(expected), #call, __LINE__)
#define CHECK(call) GIVES(0, call)
#define REQUIRE(condition) GIVES(true, (bool)(condition))

static inline void require_equal(long got, long expected, const char *text, int line) {
    if (got != expected) {
        fprintf(stderr, "line %d: %s gave %ld, not %ld\n", line, text, got, expected);
        _exit(3);
    }
}

struct scenario {
    const char *name;
    void (*run)(void);
};

/* clang-format off */
#define SCENARIO(function) {#function, function}
/* clang-format on */

static inline int run_scenario(const struct scenario *scenarios, size_t count, const char *name) {
    for (size_t i = 0; name && i < count; i++) {
        if (strcmp(scenarios[i].name, name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    fputs("no such scenario\n", stderr);
    return 2;
}

static inline CUcontext use_device(CUdevice device) {
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    return context;
}

static inline CUfunction load_kernel(const char *name) {
    CUmodule module;
    CUfunction kernel;
    CHECK(cuModuleLoadData(&module, "any image"));
    CHECK(cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

static inline CUstream new_stream(unsigned flags) {
    CUstream stream;
    CHECK(cuStreamCreate(&stream, flags));
    return stream;
}

static inline void launch(CUfunction kernel, CUstream stream, int times) {
    for (int i = 0; i < times; i++) {
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL));
    }
}

/* Launches a kernel that lasts `duration_ns`. The kernel must have "spin" in its name. */
static inline void spin(CUfunction kernel, CUstream stream, uint64_t duration_ns) {
    void *parameters[] = {&duration_ns};
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, stream, parameters, NULL));
}

/* Makes device 0 current, launches the named kernel `times` times, and waits for it. */
static inline void run_kernel(const char *name, int times) {
    use_device(0);
    launch(load_kernel(name), NULL, times);
    CHECK(cuCtxSynchronize());
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, argument));
    return thread;
}

static inline void *join_thread(pthread_t thread) {
    void *result;
    CHECK(pthread_join(thread, &result));
    return result;
}

#endif
