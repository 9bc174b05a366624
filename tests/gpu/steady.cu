// Usage: steady [PERCENT]
// Runs the same kernels and copies every time, except that `middle` does PERCENT of its usual work.
#include <vector>

#include "examples/check.cuh"

constexpr int THREADS = 256;
constexpr size_t COUNT = 1 << 20;

__device__ void work(float *values, int rounds) {
    const size_t at = blockIdx.x * size_t{THREADS} + threadIdx.x;
    float value = values[at];
    for (int i = 0; i < rounds; i++) {
        value = value * 0.999f + 1;
    }
    values[at] = value;
}

__global__ void tiny(float *values) {
    work(values, 1);
}

__global__ void middle(float *values, int rounds) {
    work(values, rounds);
}

__global__ void large(float *values) {
    work(values, 10000);
}

int main(int argc, char **argv) {
    const int percent = argc > 1 ? std::atoi(argv[1]) : 100;
    std::vector<float> pageable(COUNT);
    float *pinned, *device;
    CHECK(cudaMallocHost(&pinned, COUNT * sizeof(float)));
    CHECK(cudaMalloc(&device, COUNT * sizeof(float)));
    for (int step = 0; step < 50; step++) {
        CHECK(cudaMemcpy(device, pageable.data(), COUNT * sizeof(float), cudaMemcpyDefault));
        large<<<COUNT / THREADS, THREADS>>>(device);
        middle<<<COUNT / THREADS, THREADS>>>(device, 16 * percent);
        tiny<<<1, THREADS>>>(device);
        CHECK(cudaMemcpy(pinned, device, COUNT * sizeof(float), cudaMemcpyDefault));
    }
    CHECK(cudaFree(device));
    CHECK(cudaFreeHost(pinned));
}
