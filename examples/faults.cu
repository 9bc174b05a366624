// Usage: faults FAULT slow|fixed
// Each FAULT is a mistake that `gtrace analyze` reports, at the line whose comment names it.
// `slow` makes the mistake, and `fixed` does the same work without it. See docs/tuning.md.
#include <chrono>
#include <cstring>
#include <numeric>
#include <vector>

#include "check.cuh"

constexpr int THREADS = 256;
constexpr size_t COUNT = 4 << 20;
constexpr size_t BYTES = COUNT * sizeof(float);

static float *device; // BYTES of zeros

__global__ void advance(float *values, int rounds) {
    const size_t at = blockIdx.x * size_t{THREADS} + threadIdx.x;
    float value = values[at];
    for (int i = 0; i < rounds; i++) {
        value = value * 0.999f + 1;
    }
    values[at] = value;
}

class Stopwatch {
  public:
    void stop() const {
        CHECK(cudaDeviceSynchronize());
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        std::printf("time: %.3f ms\n", elapsed.count() * 1e3);
    }

  private:
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

static void pageableCopy(bool fixed) {
    std::vector<float> input(COUNT, 1);
    const Stopwatch watch;
    if (fixed) {
        CHECK(cudaHostRegister(input.data(), BYTES, cudaHostRegisterDefault));
    }
    for (int step = 0; step < 100; step++) {
        CHECK(cudaMemcpy(device, input.data(), BYTES, cudaMemcpyDefault)); // pageable-copy
        advance<<<1, THREADS>>>(device, 1);
    }
    if (fixed) {
        CHECK(cudaHostUnregister(input.data()));
    }
    watch.stop();
}

static void smallCopies(bool fixed) {
    constexpr size_t ROWS = 500;
    const size_t size = (fixed ? ROWS : 1) * THREADS * sizeof(float);
    float *rows;
    CHECK(cudaMallocHost(&rows, BYTES));
    std::memset(rows, 0, BYTES);
    const Stopwatch watch;
    for (int step = 0; step < 20; step++) {
        for (size_t at = 0; at < ROWS * THREADS; at += size / sizeof(float)) {
            CHECK(cudaMemcpy(device + at, rows + at, size, cudaMemcpyDefault)); // small-copies
        }
        advance<<<ROWS, THREADS>>>(device, 1);
    }
    watch.stop();
    CHECK(cudaFreeHost(rows));
}

static void noOverlap(bool fixed) {
    constexpr int PIECES = 8;
    constexpr size_t PIECE = COUNT / 2;
    constexpr size_t SIZE = PIECE * sizeof(float);
    float *input;
    cudaStream_t streams[2];
    CHECK(cudaMallocHost(&input, PIECES * SIZE));
    std::memset(input, 0, PIECES * SIZE);
    CHECK(cudaStreamCreate(&streams[0]));
    CHECK(cudaStreamCreate(&streams[1]));
    const Stopwatch watch;
    for (int step = 0; step < 200; step++) {
        const int turn = fixed ? step % 2 : 0;
        const float *from = input + step % PIECES * PIECE;
        float *to = device + turn * PIECE;
        CHECK(cudaMemcpyAsync(to, from, SIZE, cudaMemcpyDefault, streams[turn])); // no-overlap
        advance<<<PIECE / THREADS, THREADS, 0, streams[turn]>>>(to, 2000);
    }
    watch.stop();
    CHECK(cudaStreamDestroy(streams[0]));
    CHECK(cudaStreamDestroy(streams[1]));
    CHECK(cudaFreeHost(input));
}

// The grid goes to the host and back only to set one boundary value. A memset can do that.
static void roundTrip(bool fixed) {
    float *grid;
    CHECK(cudaMallocHost(&grid, BYTES));
    const Stopwatch watch;
    for (int step = 0; step < 100; step++) {
        advance<<<COUNT / THREADS, THREADS>>>(device, 500);
        if (fixed) {
            CHECK(cudaMemsetAsync(device, 0, sizeof(float)));
        } else {
            CHECK(cudaMemcpy(grid, device, BYTES, cudaMemcpyDefault));
            grid[0] = 0;
            CHECK(cudaMemcpy(device, grid, BYTES, cudaMemcpyDefault)); // round-trip
        }
    }
    watch.stop();
    CHECK(cudaFreeHost(grid));
}

static void syncInLoop(bool fixed) {
    const Stopwatch watch;
    for (int step = 0; step < 3000; step++) {
        advance<<<COUNT / THREADS, THREADS>>>(device, 100);
        if (!fixed) {
            CHECK(cudaDeviceSynchronize()); // sync-in-loop
        }
    }
    watch.stop();
}

static void allocInLoop(bool fixed) {
    constexpr int STEPS = 200;
    float *scratch = nullptr;
    const Stopwatch watch;
    for (int step = 0; step < STEPS; step++) {
        if (!fixed || step == 0) {
            CHECK(cudaMalloc(&scratch, BYTES)); // alloc-in-loop
        }
        CHECK(cudaMemsetAsync(scratch, 0, BYTES));
        advance<<<COUNT / THREADS, THREADS>>>(scratch, 500);
        if (!fixed || step == STEPS - 1) {
            CHECK(cudaFree(scratch));
        }
    }
    watch.stop();
}

static void launchBound(bool fixed) {
    constexpr int STEPS = 100;
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    const Stopwatch watch;
    if (fixed) {
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    }
    for (int launch = 0; launch < (fixed ? 1 : STEPS) * 200; launch++) {
        advance<<<1, THREADS, 0, stream>>>(device, 1); // launch-bound
    }
    if (fixed) {
        cudaGraph_t graph;
        cudaGraphExec_t step;
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&step, graph));
        for (int i = 0; i < STEPS; i++) {
            CHECK(cudaGraphLaunch(step, stream));
        }
        CHECK(cudaGraphExecDestroy(step));
        CHECK(cudaGraphDestroy(graph));
    }
    watch.stop();
    CHECK(cudaStreamDestroy(stream));
}

// The host computes the same sum at every step, while the GPU waits. Once is enough.
static void gpuIdle(bool fixed) {
    const std::vector<float> weights(1 << 20, 1);
    const volatile float *first = weights.data();
    int rounds = 0;
    const Stopwatch watch;
    for (int step = 0; step < 100; step++) {
        if (!fixed || step == 0) {
            rounds = static_cast<int>(std::accumulate(first, first + weights.size(), 0.0f)) >> 11;
        }
        advance<<<COUNT / THREADS, THREADS>>>(device, rounds); // gpu-idle
    }
    watch.stop();
}

static void leak(bool fixed) {
    for (int step = 0; step < 3; step++) {
        float *scratch;
        CHECK(cudaMalloc(&scratch, BYTES)); // leak
        if (fixed) {
            CHECK(cudaFree(scratch));
        }
    }
}

static void apiError(bool fixed) {
    void *room = nullptr;
    cudaMalloc(&room, fixed ? BYTES : BYTES << 30); // api-error
    cudaFree(room);
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)(bool fixed);
    } faults[] = {{"pageable-copy", pageableCopy},
                  {"small-copies", smallCopies},
                  {"no-overlap", noOverlap},
                  {"round-trip", roundTrip},
                  {"sync-in-loop", syncInLoop},
                  {"alloc-in-loop", allocInLoop},
                  {"launch-bound", launchBound},
                  {"gpu-idle", gpuIdle},
                  {"leak", leak},
                  {"api-error", apiError}};
    for (const auto &fault : faults) {
        if (argc == 3 && !std::strcmp(argv[1], fault.name) &&
            (!std::strcmp(argv[2], "slow") || !std::strcmp(argv[2], "fixed"))) {
            CHECK(cudaMalloc(&device, BYTES));
            CHECK(cudaMemset(device, 0, BYTES));
            advance<<<1, THREADS>>>(device, 0); // loads the kernel
            CHECK(cudaDeviceSynchronize());
            fault.run(!std::strcmp(argv[2], "fixed"));
            CHECK(cudaFree(device));
            return EXIT_SUCCESS;
        }
    }
    std::fprintf(stderr, "usage: faults FAULT slow|fixed\nThe faults:");
    for (const auto &fault : faults) {
        std::fprintf(stderr, " %s", fault.name);
    }
    std::fprintf(stderr, "\n");
    return 2;
}
