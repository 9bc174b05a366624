// Runs three rounds of the same work, for `gtrace control` to change the timing between them. After
// each of the first two, it prints "waiting N" and waits for a line or the end of its input.
#include "examples/check.cuh"

constexpr size_t COPY_BYTES = 4 << 20;
constexpr size_t MARKER_BYTES = 12345; // see tests/support/control_window.py

// The GPU's own clock makes the times independent of its speed.
__device__ void spin(unsigned long long duration_ns) {
    unsigned long long start_ns, now_ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start_ns));
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
    } while (now_ns - start_ns < duration_ns);
}

__global__ void brief() {
    spin(50000);
}

__global__ void lasting() {
    spin(600000);
}

__global__ void holding() {
    spin(20000000);
}

static cudaStream_t stream, other;
static cudaEvent_t held;
static void *device, *pinned;

static void run_round() {
    for (int step = 0; step < 200; step++) {
        CHECK(cudaMemcpyAsync(device, pinned, COPY_BYTES, cudaMemcpyHostToDevice, stream));
        brief<<<1, 32, 0, stream>>>();
        lasting<<<1, 32, 0, stream>>>();
        CHECK(cudaStreamSynchronize(stream));
    }
    // Work that piles up behind a wait is timed only if the driver's queues have room for marks.
    holding<<<1, 32, 0, other>>>();
    CHECK(cudaEventRecord(held, other));
    CHECK(cudaStreamWaitEvent(stream, held));
    for (int i = 0; i < 300; i++) {
        brief<<<1, 32, 0, stream>>>();
    }
    CHECK(cudaDeviceSynchronize());
}

static void wait_for_line(int number) {
    std::printf("waiting %d\n", number);
    std::fflush(stdout);
    for (int byte = 0; byte != '\n' && byte != EOF;) {
        byte = std::getchar();
    }
}

int main() {
    void *marker;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    CHECK(cudaEventCreateWithFlags(&held, cudaEventDisableTiming));
    CHECK(cudaMalloc(&device, COPY_BYTES));
    CHECK(cudaMallocHost(&pinned, COPY_BYTES));
    run_round();
    wait_for_line(1);
    CHECK(cudaMalloc(&marker, MARKER_BYTES));
    run_round();
    CHECK(cudaFree(marker));
    wait_for_line(2);
    run_round();
}
