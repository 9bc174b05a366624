// Multiplies two square matrices in shared-memory tiles: three allocations, two copies in, a
// warm-up launch, 30 timed launches and one copy out.
#include <vector>

#include "check_hip.h"

constexpr int SIZE = 128;
constexpr int TILE = 16;
constexpr int REPEATS = 30;
static_assert(SIZE % TILE == 0, "the kernel has no edge handling");

__global__ void matrixMul(const float *a, const float *b, float *c, int size) {
    __shared__ float tileA[TILE][TILE];
    __shared__ float tileB[TILE][TILE];
    const int x = threadIdx.x;
    const int y = threadIdx.y;
    const int row = blockIdx.y * TILE + y;
    const int column = blockIdx.x * TILE + x;

    float sum = 0;
    for (int base = 0; base < size; base += TILE) {
        tileA[y][x] = a[row * size + base + x];
        tileB[y][x] = b[(base + y) * size + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) {
            sum += tileA[y][k] * tileB[k][x];
        }
        __syncthreads();
    }
    c[row * size + column] = sum;
}

// Checks that C w = A (B w) for a vector w. That covers every element without computing A B.
static bool isProduct(const std::vector<float> &a, const std::vector<float> &b,
                      const std::vector<float> &c) {
    const auto times = [](const std::vector<float> &matrix, const std::vector<double> &vector) {
        std::vector<double> result(SIZE);
        for (int i = 0; i < SIZE * SIZE; i++) {
            result[i / SIZE] += matrix[i] * vector[i % SIZE];
        }
        return result;
    };
    std::vector<double> weights(SIZE);
    for (int i = 0; i < SIZE; i++) {
        weights[i] = i + 1;
    }
    return times(c, weights) == times(a, times(b, weights));
}

int main() {
    // Small integers keep every sum exact, so the check needs no tolerance.
    std::vector<float> a(SIZE * SIZE), b(SIZE * SIZE), c(SIZE * SIZE);
    for (int i = 0; i < SIZE * SIZE; i++) {
        a[i] = i % 7;
        b[i] = i % 5;
    }

    const size_t bytes = sizeof(float) * SIZE * SIZE;
    float *deviceA, *deviceB, *deviceC;
    CHECK(hipMalloc(&deviceA, bytes));
    CHECK(hipMalloc(&deviceB, bytes));
    CHECK(hipMalloc(&deviceC, bytes));
    CHECK(hipMemcpy(deviceA, a.data(), bytes, hipMemcpyHostToDevice));
    CHECK(hipMemcpy(deviceB, b.data(), bytes, hipMemcpyHostToDevice));

    // The first launch also loads the kernel, so it stays out of the timing.
    const dim3 grid(SIZE / TILE, SIZE / TILE), block(TILE, TILE);
    matrixMul<<<grid, block>>>(deviceA, deviceB, deviceC, SIZE);
    CHECK(hipGetLastError());
    CHECK(hipDeviceSynchronize());

    hipEvent_t start, stop;
    CHECK(hipEventCreate(&start));
    CHECK(hipEventCreate(&stop));
    CHECK(hipEventRecord(start));
    for (int i = 0; i < REPEATS; i++) {
        matrixMul<<<grid, block>>>(deviceA, deviceB, deviceC, SIZE);
    }
    CHECK(hipGetLastError());
    CHECK(hipEventRecord(stop));
    CHECK(hipEventSynchronize(stop));
    float total_ms;
    CHECK(hipEventElapsedTime(&total_ms, start, stop));

    CHECK(hipMemcpy(c.data(), deviceC, bytes, hipMemcpyDeviceToHost));
    CHECK(hipEventDestroy(start));
    CHECK(hipEventDestroy(stop));
    CHECK(hipFree(deviceA));
    CHECK(hipFree(deviceB));
    CHECK(hipFree(deviceC));

    const double launch_ms = total_ms / REPEATS;
    const bool correct = isProduct(a, b, c);
    std::printf("matrixMul: %d x %d floats in %d x %d tiles\n", SIZE, SIZE, TILE, TILE);
    std::printf("time: %.4f ms a launch, %.0f GFLOP/s\n", launch_ms,
                2e-6 * SIZE * SIZE * SIZE / launch_ms);
    std::printf("result: %s\n", correct ? "correct" : "WRONG");
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
