/* shapes SCENARIO [ANSWERS]
 *
 * Launches kernels with many shapes and resource needs. Writes the driver's occupancy for each
 * launch to the file ANSWERS. */
#include <dlfcn.h>

#include "tests/e2e/programs/scenario.h"
#include "tests/gpu/answers.h"

static bool wants_answers;

/* Each launch gets a different grid size, which identifies it in the trace and in ANSWERS. */
static void launch_shape(CUfunction kernel, unsigned threads, unsigned shared_bytes) {
    static unsigned blocks;
    const CUlaunchConfig config = {++blocks, 1, 1, threads, 1, 1, shared_bytes, .numAttrs = 0};
    CHECK(cuLaunchKernelEx(&config, kernel, NULL, NULL));
    if (wants_answers) {
        answers_add(kernel, &config);
    }
}

static void launch_shapes(CUfunction kernel) {
    launch_shape(kernel, 32, 0);
    launch_shape(kernel, 100, 5000);
    launch_shape(kernel, 256, 20000);
}

static void prefer(CUfunction kernel, int percent) {
    CHECK(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, percent));
}

static void resources(void) {
    static const char *const names[] = {"a_regs33", "b_regs255", "c_shared20000", "d_barriers3",
                                        "e_regs72_barriers16"};
    for (size_t i = 0; i < COUNT(names); i++) {
        launch_shapes(load_kernel(names[i]));
    }
}

static void preferences(void) {
    CUfunction first = load_kernel("first");
    CUfunction second = load_kernel("second");
    launch_shapes(first);
    for (int percent = 50; percent >= 0; percent -= 25) {
        prefer(first, percent);
        launch_shapes(first);
    }
    GIVES(CUDA_ERROR_INVALID_VALUE, cuFuncSetCacheConfig(second, (CUfunc_cache)9));
    GIVES(CUDA_ERROR_INVALID_HANDLE,
          cuFuncSetAttribute(NULL, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 1));
    launch_shapes(second);
    for (int config = CU_FUNC_CACHE_PREFER_EQUAL; config >= 0; config--) {
        CHECK(cuFuncSetCacheConfig(second, (CUfunc_cache)config));
        launch_shapes(second);
    }
    CHECK(cuCtxSetCacheConfig(CU_FUNC_CACHE_PREFER_EQUAL));
    launch_shapes(first);
    launch_shapes(second);
}

/* Looks a function up at run time, so that the other scenarios can run on a driver that lacks the
 * cuLibrary API. */
#define LATER(name) ((__typeof__(&(name)))later(#name))

static void *later(const char *name) {
    void *found = dlsym(RTLD_DEFAULT, name);
    REQUIRE(found);
    return found;
}

/* Sets preferences through a CUkernel and then through its CUfunction, and always launches the
 * CUkernel. */
static void libraries(void) {
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    CHECK(LATER(cuLibraryLoadData)(&library, "any image", NULL, NULL, 0, NULL, NULL, 0));
    CHECK(LATER(cuLibraryGetKernel)(&kernel, library, "kernel_barriers4"));
    launch_shapes((CUfunction)kernel);
    CHECK(LATER(cuKernelSetCacheConfig)(kernel, CU_FUNC_CACHE_PREFER_L1, 0));
    launch_shapes((CUfunction)kernel);
    CHECK(LATER(cuKernelSetAttribute)(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 25,
                                      kernel, 0));
    launch_shapes((CUfunction)kernel);
    CHECK(LATER(cuKernelGetFunction)(&function, kernel));
    CHECK(LATER(cuFuncLoad)(function));
    prefer(function, 50);
    launch_shapes((CUfunction)kernel);
}

/* Sets the same preferences again before every launch, as libraries do. */
static void repeats(void) {
    CUfunction kernel = load_kernel("repeated");
    for (int i = 0; i < 100; i++) {
        prefer(kernel, 50);
        CHECK(cuFuncSetCacheConfig(kernel, CU_FUNC_CACHE_PREFER_SHARED));
        CHECK(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, i));
        launch(kernel, NULL, 1);
    }
}

static void graph(void) {
    CUfunction kernel = load_kernel("captured_regs64");
    CUstream stream = new_stream(0);
    CUgraph captured;
    CUgraphExec exec;
    prefer(kernel, 25);
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuLaunchKernel(kernel, 660, 1, 1, 128, 1, 1, 10000, stream, NULL, NULL));
    CHECK(cuStreamEndCapture(stream, &captured));
    CHECK(cuGraphInstantiate(&exec, captured, 0));
    for (int i = 0; i < 3; i++) {
        CHECK(cuGraphLaunch(exec, stream));
    }
}

static void faulty(void) {
    CUfunction kernel = load_kernel("spin");
    uint64_t duration_ns = 20000000;
    void *parameters[] = {&duration_ns};
    CHECK(cuLaunchKernel(kernel, 4, 1, 1, 256, 1, 1, 0, NULL, parameters, NULL)); /* small-grid */
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(resources), SCENARIO(preferences),
                                                SCENARIO(libraries), SCENARIO(repeats),
                                                SCENARIO(graph),     SCENARIO(faulty)};
    wants_answers = argc > 2;
    REQUIRE(!wants_answers || answers_open(argv[2]));
    use_device(0);
    int status = run_scenario(scenarios, COUNT(scenarios), argv[1]);
    CHECK(cuCtxSynchronize());
    return status;
}
