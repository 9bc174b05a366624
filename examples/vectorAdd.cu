// The smallest whole CUDA program: three allocations, two copies in, one launch, one copy out.
#include "check.cuh"

constexpr int COUNT = 512;
constexpr int BLOCK = 256;

__global__ void vectorAdd(const float *a, const float *b, float *c, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        c[i] = a[i] + b[i];
    }
}

int main() {
    float a[COUNT], b[COUNT], c[COUNT];
    for (int i = 0; i < COUNT; i++) {
        a[i] = i;
        b[i] = 2 * i;
    }

    float *deviceA, *deviceB, *deviceC;
    CHECK(cudaMalloc(&deviceA, sizeof a));
    CHECK(cudaMalloc(&deviceB, sizeof b));
    CHECK(cudaMalloc(&deviceC, sizeof c));
    CHECK(cudaMemcpy(deviceA, a, sizeof a, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(deviceB, b, sizeof b, cudaMemcpyHostToDevice));
    vectorAdd<<<(COUNT + BLOCK - 1) / BLOCK, BLOCK>>>(deviceA, deviceB, deviceC, COUNT);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(c, deviceC, sizeof c, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(deviceA));
    CHECK(cudaFree(deviceB));
    CHECK(cudaFree(deviceC));

    bool correct = true;
    for (int i = 0; i < COUNT; i++) {
        correct = correct && c[i] == a[i] + b[i];
    }
    std::printf("vectorAdd: %d elements\n", COUNT);
    std::printf("result: %s\n", correct ? "correct" : "WRONG");
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
