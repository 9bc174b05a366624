// Times an arithmetic kernel with the program's own events, to compare with what gtrace reports.
// Usage: eventTiming [float|double]
#include <cmath>
#include <cstring>
#include <vector>

#include "check.cuh"

constexpr int COUNT = 1 << 20;
constexpr int BLOCK = 256;
constexpr int ITERATIONS = 100000;
constexpr int REPEATS = 10;

// A fused multiply-add rounds the same way on the host and the GPU, so the results are equal.
template <typename Real> __host__ __device__ Real recurrence(int seed, int iterations) {
    Real value = 0;
    for (int i = 0; i < iterations; i++) {
        value = std::fma(value, Real(0.99999), Real(seed));
    }
    return value;
}

template <typename Real> __global__ void arithmetic(Real *values, int iterations) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = recurrence<Real>(i, iterations);
}

template <typename Real>
static double timeLaunch(Real *values, cudaEvent_t start, cudaEvent_t stop) {
    CHECK(cudaEventRecord(start));
    arithmetic<<<COUNT / BLOCK, BLOCK>>>(values, ITERATIONS);
    CHECK(cudaGetLastError());
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    float elapsed_ms;
    CHECK(cudaEventElapsedTime(&elapsed_ms, start, stop));
    return elapsed_ms;
}

static void printMeanAndDeviation(const std::vector<double> &times_ms) {
    double mean = 0, squares = 0;
    for (double time : times_ms) {
        mean += time / times_ms.size();
    }
    for (double time : times_ms) {
        squares += (time - mean) * (time - mean);
    }
    std::printf("time: %.4f ms ± %.4f ms\n", mean, std::sqrt(squares / (times_ms.size() - 1)));
}

template <typename Real> static int run(const char *precision) {
    Real *deviceValues;
    cudaEvent_t start, stop;
    CHECK(cudaMalloc(&deviceValues, sizeof(Real) * COUNT));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));

    // The first launch also loads the kernel, so its time is discarded.
    timeLaunch(deviceValues, start, stop);
    std::vector<double> times_ms;
    for (int i = 0; i < REPEATS; i++) {
        times_ms.push_back(timeLaunch(deviceValues, start, stop));
    }

    std::vector<Real> values(COUNT);
    CHECK(cudaMemcpy(values.data(), deviceValues, sizeof(Real) * COUNT, cudaMemcpyDeviceToHost));
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(stop));
    CHECK(cudaFree(deviceValues));

    // The host would need minutes for all the elements, so it checks only 16 of them.
    bool correct = true;
    for (int i = COUNT - 1; i >= 0; i -= COUNT / 16) {
        correct = correct && values[i] == recurrence<Real>(i, ITERATIONS);
    }
    std::printf("eventTiming: %d threads, %d %s multiply-adds each, %d repeats\n", COUNT,
                ITERATIONS, precision, REPEATS);
    printMeanAndDeviation(times_ms);
    std::printf("result: %s\n", correct ? "correct" : "WRONG");
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    const char *precision = argc > 1 ? argv[1] : "float";
    if (argc <= 2 && std::strcmp(precision, "float") == 0) {
        return run<float>(precision);
    }
    if (argc <= 2 && std::strcmp(precision, "double") == 0) {
        return run<double>(precision);
    }
    std::fprintf(stderr, "usage: %s [float|double]\n", argv[0]);
    return 2;
}
