// The smallest whole HIP program: three allocations, two copies in, one launch, one copy out.
#include "check_hip.h"

constexpr int COUNT = 512;
constexpr int BLOCK = 256;
static_assert(COUNT % BLOCK == 0, "the kernel has no edge handling");

__global__ void vectorAdd(const float *a, const float *b, float *c) {
    const int i = blockDim.x * blockIdx.x + threadIdx.x;
    c[i] = a[i] + b[i];
}

int main() {
    float a[COUNT], b[COUNT], c[COUNT];
    for (int i = 0; i < COUNT; i++) {
        a[i] = i;
        b[i] = 2 * i;
    }

    float *deviceA, *deviceB, *deviceC;
    CHECK(hipMalloc(&deviceA, sizeof a));
    CHECK(hipMalloc(&deviceB, sizeof b));
    CHECK(hipMalloc(&deviceC, sizeof c));
    CHECK(hipMemcpy(deviceA, a, sizeof a, hipMemcpyHostToDevice));
    CHECK(hipMemcpy(deviceB, b, sizeof b, hipMemcpyHostToDevice));
    vectorAdd<<<COUNT / BLOCK, BLOCK>>>(deviceA, deviceB, deviceC);
    CHECK(hipGetLastError());
    CHECK(hipMemcpy(c, deviceC, sizeof c, hipMemcpyDeviceToHost));
    CHECK(hipFree(deviceA));
    CHECK(hipFree(deviceB));
    CHECK(hipFree(deviceC));

    bool correct = true;
    for (int i = 0; i < COUNT; i++) {
        correct = correct && c[i] == a[i] + b[i];
    }
    std::printf("vectorAdd: %d elements\n", COUNT);
    std::printf("result: %s\n", correct ? "correct" : "WRONG");
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
