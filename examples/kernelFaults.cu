// Usage: kernelFaults FAULT slow|fixed
// Each FAULT is a mistake that `gtrace analyze` reports, at the line whose comment names it.
// `slow` makes the mistake, and `fixed` does the same work without it. See docs/kernels.md.
#include <chrono>
#include <cstring>

#include "check.cuh"

constexpr int THREADS = 256;
constexpr int COUNT = 16 << 20;
constexpr int WINDOW = 64;

static float *device; // COUNT zeros

__global__ void reverseTiles(float *values) {
    extern __shared__ float tile[];
    const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = values[at];
    __syncthreads();
    values[at] = tile[blockDim.x - 1 - threadIdx.x];
}

// A block that asks for the most shared memory allowed leaves room for few others on its SM.
static void lowOccupancy(bool fixed) {
    constexpr int TILE = 64;
    const size_t shared = fixed ? TILE * sizeof(float) : 48 << 10;
    reverseTiles<<<COUNT / TILE, TILE, shared>>>(device); // low-occupancy
    CHECK(cudaGetLastError());
}

__global__ void scale(float *values) {
    for (unsigned at = blockIdx.x * THREADS + threadIdx.x; at < COUNT; at += gridDim.x * THREADS) {
        values[at] *= 0.5f;
    }
}

// The kernel works with any grid, but a block runs on one SM, so 16 blocks leave most SMs idle.
static void smallGrid(bool fixed) {
    scale<<<fixed ? COUNT / THREADS : 16, THREADS>>>(device); // small-grid
    CHECK(cudaGetLastError());
}

// Registers cannot be indexed, so the array stays in them only if its loops are fully unrolled.
template <int UNROLL> __device__ void subtractMean(float *values) {
    constexpr int STRIDE = COUNT / WINDOW;
    float *column = values + blockIdx.x * THREADS + threadIdx.x;
    float window[WINDOW];
    float sum = 0;
#pragma unroll UNROLL
    for (int i = 0; i < WINDOW; i++) {
        window[i] = column[i * STRIDE];
        sum += window[i];
    }
#pragma unroll UNROLL
    for (int i = 0; i < WINDOW; i++) {
        column[i * STRIDE] = window[i] - sum / WINDOW;
    }
}

__global__ void centre(float *values) {
    subtractMean<8>(values);
}

__global__ void centreUnrolled(float *values) {
    subtractMean<WINDOW>(values);
}

static void localMemory(bool fixed) {
    constexpr int BLOCKS = COUNT / WINDOW / THREADS;
    if (fixed) {
        centreUnrolled<<<BLOCKS, THREADS>>>(device);
    } else {
        centre<<<BLOCKS, THREADS>>>(device); // local-memory
    }
    CHECK(cudaGetLastError());
}

static void run(void (*step)(bool fixed), bool fixed) {
    constexpr int STEPS = 200;
    CHECK(cudaMalloc(&device, COUNT * sizeof(float)));
    CHECK(cudaMemset(device, 0, COUNT * sizeof(float)));
    step(fixed); // loads the kernel
    CHECK(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < STEPS; i++) {
        step(fixed);
    }
    CHECK(cudaDeviceSynchronize());
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::printf("time: %.3f ms\n", elapsed.count() * 1e3);
    CHECK(cudaFree(device));
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*step)(bool fixed);
    } faults[] = {
        {"low-occupancy", lowOccupancy}, {"small-grid", smallGrid}, {"local-memory", localMemory}};
    for (const auto &fault : faults) {
        if (argc == 3 && !std::strcmp(argv[1], fault.name) &&
            (!std::strcmp(argv[2], "slow") || !std::strcmp(argv[2], "fixed"))) {
            run(fault.step, !std::strcmp(argv[2], "fixed"));
            return EXIT_SUCCESS;
        }
    }
    std::fprintf(stderr, "usage: kernelFaults FAULT slow|fixed\nThe faults:");
    for (const auto &fault : faults) {
        std::fprintf(stderr, " %s", fault.name);
    }
    std::fprintf(stderr, "\n");
    return 2;
}
