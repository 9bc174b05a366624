/*
 * Adds two vectors through the driver API. The kernel is PTX text that the driver compiles, so
 * this builds without nvcc, and it runs on the simulated driver as well as on a GPU.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <cuda.h>

enum {
    COUNT = 1 << 18,
    BLOCK = 256,
    LAUNCHES = 10
};

/* vector_add(const float *a, const float *b, float *c, unsigned n): c[i] = a[i] + b[i]. */
static const char vector_add_ptx[] =
    ".version 7.0\n"
    ".target sm_52\n"
    ".address_size 64\n"
    ".visible .entry vector_add(.param .u64 a, .param .u64 b, .param .u64 c, .param .u32 n)\n"
    "{\n"
    "    .reg .pred %outside;\n"
    "    .reg .u32 %block, %width, %thread, %i, %count;\n"
    "    .reg .u64 %offset, %pa, %pb, %pc;\n"
    "    .reg .f32 %va, %vb, %sum;\n"
    "    mov.u32 %block, %ctaid.x;\n"
    "    mov.u32 %width, %ntid.x;\n"
    "    mov.u32 %thread, %tid.x;\n"
    "    mad.lo.u32 %i, %block, %width, %thread;\n"
    "    ld.param.u32 %count, [n];\n"
    "    setp.ge.u32 %outside, %i, %count;\n"
    "    @%outside ret;\n"
    "    mul.wide.u32 %offset, %i, 4;\n"
    "    ld.param.u64 %pa, [a];\n"
    "    ld.param.u64 %pb, [b];\n"
    "    ld.param.u64 %pc, [c];\n"
    "    add.u64 %pa, %pa, %offset;\n"
    "    add.u64 %pb, %pb, %offset;\n"
    "    add.u64 %pc, %pc, %offset;\n"
    "    ld.f32 %va, [%pa];\n"
    "    ld.f32 %vb, [%pb];\n"
    "    add.f32 %sum, %va, %vb;\n"
    "    st.f32 [%pc], %sum;\n"
    "    ret;\n"
    "}\n";

#define CHECK(call) check((call), #call, __LINE__)

static void check(CUresult result, const char *call, int line) {
    if (result != CUDA_SUCCESS) {
        const char *name = NULL;
        cuGetErrorName(result, &name);
        fprintf(stderr, "%s:%d: %s: %s\n", __FILE__, line, call, name ? name : "unknown error");
        exit(EXIT_FAILURE);
    }
}

/* Needs a current context. `a` and `c` are pageable on the host and `b` is pinned. */
static bool add_vectors(CUfunction vector_add) {
    static float a[COUNT], c[COUNT];
    float *b;
    CHECK(cuMemAllocHost((void **)&b, sizeof a));
    for (int i = 0; i < COUNT; i++) {
        a[i] = (float)i;
        b[i] = (float)(2 * i);
    }

    CUstream stream;
    CUdeviceptr device_a, device_b, device_c;
    CHECK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    CHECK(cuMemAlloc(&device_a, sizeof a));
    CHECK(cuMemAlloc(&device_b, sizeof a));
    CHECK(cuMemAlloc(&device_c, sizeof c));
    CHECK(cuMemcpyHtoD(device_a, a, sizeof a));
    CHECK(cuMemcpyHtoDAsync(device_b, b, sizeof a, stream));
    CHECK(cuMemsetD8Async(device_c, 0, sizeof c, stream));

    unsigned count = COUNT;
    void *arguments[] = {&device_a, &device_b, &device_c, &count};
    for (int i = 0; i < LAUNCHES; i++) {
        CHECK(cuLaunchKernel(vector_add, COUNT / BLOCK, 1, 1, BLOCK, 1, 1, 0, stream, arguments,
                             NULL));
    }
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuMemcpyDtoH(c, device_c, sizeof c));

    bool correct = true;
    for (int i = 0; i < COUNT; i++) {
        correct = correct && c[i] == a[i] + b[i];
    }
    CHECK(cuMemFree(device_a));
    CHECK(cuMemFree(device_b));
    CHECK(cuMemFree(device_c));
    CHECK(cuMemFreeHost(b));
    CHECK(cuStreamDestroy(stream));
    return correct;
}

int main(void) {
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction vector_add;
    char device_name[256];
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDeviceGetName(device_name, sizeof device_name, device));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, vector_add_ptx));
    CHECK(cuModuleGetFunction(&vector_add, module, "vector_add"));

    bool correct = add_vectors(vector_add);

    CHECK(cuModuleUnload(module));
    CHECK(cuDevicePrimaryCtxRelease(device));
    printf("driverAdd: %d elements on %s\n", COUNT, device_name);
    printf("result: %s\n", correct ? "correct" : "WRONG");
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
