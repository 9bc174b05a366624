// selftest [times]
//
// Tests the stand-in itself, through HIP and directly, with no tracer loaded. With `times`, it runs
// only the timing checks, which need the virtual clock.
#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

#include <dlfcn.h>
#include <hsa/hsa.h>

#include "examples/check_hip.h"
#include "tests/fakes/clock/virtual_clock.h"

#define EXPECT(condition) expect((condition), #condition, __LINE__)
#define HSA(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_DEFAULT, #name))

using Bytes = std::vector<unsigned char>;

constexpr uint64_t SPIN_NS = 20000000;
static int failures;

__device__ int initialised = 42;
__global__ void spin(uint64_t) {
}
__global__ void forever() {
}
__global__ void nothing() {
}

static void expect(bool holds, const char *condition, int line) {
    if (!holds) {
        std::fprintf(stderr, "%s:%d: expected %s\n", __FILE__, line, condition);
        failures++;
    }
}

static Bytes counting(size_t size) {
    Bytes bytes(size);
    for (size_t i = 0; i < size; i++) {
        bytes[i] = i % 251;
    }
    return bytes;
}

static unsigned char *upload(const Bytes &bytes) {
    unsigned char *device;
    CHECK(hipMalloc(&device, bytes.size()));
    CHECK(hipMemcpy(device, bytes.data(), bytes.size(), hipMemcpyHostToDevice));
    return device;
}

static Bytes download(const void *device, size_t size) {
    Bytes bytes(size);
    CHECK(hipMemcpy(bytes.data(), device, size, hipMemcpyDeviceToHost));
    return bytes;
}

// Tries many offsets and sizes, because HIP picks its kernel and element size by the alignment.
static void linear() {
    constexpr size_t SIZE = 3 << 20;
    Bytes source = counting(SIZE), expected(SIZE);
    unsigned char *from = upload(source), *to = upload(expected);
    for (size_t offset : {0, 1, 4, 16}) {
        for (size_t size : {1, 7, 36, 4096, 4099, 2 << 20}) {
            CHECK(hipMemset(to + offset, 0xfe, size + 9));
            std::memset(&expected[offset], 0xfe, size + 9);
            CHECK(hipMemcpy(to + offset, from + 2 * offset, size, hipMemcpyDeviceToDevice));
            std::memcpy(&expected[offset], &source[2 * offset], size);
            EXPECT(download(to, SIZE) == expected);
        }
    }
    CHECK(hipMemsetD32(to, 0x04030201, 2));
    CHECK(hipMemsetD16(to + 8, 0x0605, 2));
    EXPECT(download(to, 12) == Bytes({1, 2, 3, 4, 1, 2, 3, 4, 5, 6, 5, 6}));
    CHECK(hipFree(from));
    CHECK(hipFree(to));
}

static void pitched() {
    constexpr size_t ROWS = 5;
    for (size_t width : {33, 100, 320}) {
        unsigned char *first, *second;
        size_t pitch;
        CHECK(hipMallocPitch(reinterpret_cast<void **>(&first), &pitch, width, ROWS));
        CHECK(hipMallocPitch(reinterpret_cast<void **>(&second), &pitch, width, ROWS));
        EXPECT(pitch >= width && pitch % 256 == 0);
        Bytes source = counting(width * ROWS), result(width * ROWS);
        CHECK(hipMemcpy2D(first, pitch, source.data(), width, width, ROWS, hipMemcpyHostToDevice));
        CHECK(hipMemcpy2D(second, pitch, first, pitch, width, ROWS, hipMemcpyDeviceToDevice));
        CHECK(hipMemcpy2D(result.data(), width, second, pitch, width, ROWS, hipMemcpyDeviceToHost));
        EXPECT(result == source);

        CHECK(hipMemset(first, 0, pitch * ROWS));
        CHECK(hipMemset2D(first, pitch, 9, width, ROWS));
        Bytes expected(pitch * ROWS);
        for (size_t row = 0; row < ROWS; row++) {
            std::memset(&expected[row * pitch], 9, width);
        }
        EXPECT(download(first, pitch * ROWS) == expected);
        CHECK(hipFree(first));
        CHECK(hipFree(second));
    }
}

static void otherMemory() {
    constexpr size_t SIZE = 100000;
    unsigned char *pinned, *managed;
    CHECK(hipHostMalloc(&pinned, SIZE));
    CHECK(hipMallocManaged(&managed, SIZE));
    CHECK(hipMemset(managed, 7, SIZE));
    CHECK(hipMemPrefetchAsync(managed, SIZE, 0, nullptr));
    CHECK(hipMemcpyAsync(pinned, managed, SIZE, hipMemcpyDefault));
    CHECK(hipDeviceSynchronize());
    EXPECT(Bytes(pinned, pinned + SIZE) == Bytes(SIZE, 7));
    CHECK(hipHostFree(pinned));
    CHECK(hipFree(managed));

    Bytes registered(SIZE);
    CHECK(hipHostRegister(registered.data(), SIZE, 0));
    unsigned char *device = upload(counting(SIZE));
    CHECK(hipMemcpyAsync(registered.data(), device, SIZE, hipMemcpyDeviceToHost));
    CHECK(hipDeviceSynchronize());
    EXPECT(registered == counting(SIZE));
    CHECK(hipHostUnregister(registered.data()));
    CHECK(hipFree(device));

    int value = 0;
    CHECK(hipMemcpyFromSymbol(&value, HIP_SYMBOL(initialised), sizeof value));
    EXPECT(value == 42);

    void *huge;
    EXPECT(hipMalloc(&huge, size_t(1) << 40) == hipErrorOutOfMemory);
}

// Checks event times. The work is queued behind a long kernel, so its timestamps are purely
// calculated and the host's load does not affect them.
static void timing() {
    hipStream_t first, second;
    hipEvent_t start, stop, after;
    CHECK(hipStreamCreate(&first));
    CHECK(hipStreamCreate(&second));
    for (hipEvent_t *event : {&start, &stop, &after}) {
        CHECK(hipEventCreate(event));
    }
    spin<<<1, 1, 0, first>>>(10 * SPIN_NS);
    CHECK(hipEventRecord(start, first));
    spin<<<1, 1, 0, first>>>(SPIN_NS);
    CHECK(hipEventRecord(stop, first));
    CHECK(hipStreamWaitEvent(second, stop, 0));
    spin<<<1, 1, 0, second>>>(SPIN_NS);
    CHECK(hipEventRecord(after, second));
    EXPECT(hipEventQuery(after) == hipErrorNotReady);
    std::atomic<bool> called(false);
    const auto callback = [](hipStream_t, hipError_t, void *flag) {
        *static_cast<std::atomic<bool> *>(flag) = true;
    };
    CHECK(hipStreamAddCallback(second, callback, &called, 0));
    nothing<<<1, 1, 0, second>>>();
    CHECK(hipStreamSynchronize(second));
    EXPECT(called);
    float one_ms, two_ms;
    CHECK(hipEventElapsedTime(&one_ms, start, stop));
    CHECK(hipEventElapsedTime(&two_ms, start, after));
    EXPECT(one_ms >= 20 && one_ms < 20.02);
    EXPECT(two_ms >= 40 && two_ms < 40.04);
    CHECK(hipStreamDestroy(first));
    CHECK(hipStreamDestroy(second));
}

static void graph() {
    unsigned char *device = upload(Bytes(64));
    hipStream_t stream;
    hipGraph_t captured;
    hipGraphExec_t executable;
    CHECK(hipStreamCreate(&stream));
    CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    nothing<<<1, 1, 0, stream>>>();
    CHECK(hipMemsetAsync(device, 5, 64, stream));
    CHECK(hipStreamEndCapture(stream, &captured));
    CHECK(hipGraphInstantiate(&executable, captured, nullptr, nullptr, 0));
    EXPECT(download(device, 64) == Bytes(64));
    CHECK(hipGraphLaunch(executable, stream));
    CHECK(hipStreamSynchronize(stream));
    EXPECT(download(device, 64) == Bytes(64, 5));
    CHECK(hipGraphExecDestroy(executable));
    CHECK(hipGraphDestroy(captured));
    CHECK(hipStreamDestroy(stream));
    CHECK(hipFree(device));
}

// Uses more streams than HIP has queues, and more launches than a queue has slots.
static void threads() {
    std::vector<std::thread> workers;
    for (int i = 0; i < 6; i++) {
        workers.emplace_back([] {
            hipStream_t stream;
            CHECK(hipStreamCreate(&stream));
            for (int launch = 0; launch < 20000; launch++) {
                nothing<<<1, 1, 0, stream>>>();
            }
            CHECK(hipStreamSynchronize(stream));
            CHECK(hipStreamDestroy(stream));
        });
    }
    for (std::thread &worker : workers) {
        worker.join();
    }
}

static void cooperative() {
    uint64_t ns = 1000;
    void *arguments[] = {&ns};
    CHECK(hipLaunchCooperativeKernel(spin, dim3(2), dim3(64), arguments, 0, nullptr));
    CHECK(hipDeviceSynchronize());
}

static void devices() {
    int count;
    CHECK(hipGetDeviceCount(&count));
    EXPECT(count == 2);
    char name[64];
    CHECK(hipDeviceGetName(name, sizeof name, 1));
    EXPECT(std::strstr(name, "Simulated"));
    unsigned char *from = upload(counting(5000));
    CHECK(hipSetDevice(1));
    unsigned char *to = upload(Bytes(5000));
    CHECK(hipMemcpyPeer(to, 1, from, 0, 5000));
    nothing<<<1, 1>>>();
    CHECK(hipDeviceSynchronize());
    EXPECT(download(to, 5000) == counting(5000));
    CHECK(hipSetDevice(0));
}

static void reset() {
    CHECK(hipDeviceReset());
    nothing<<<1, 1>>>();
    EXPECT(download(upload(counting(64)), 64) == counting(64));
}

static void direct() {
    EXPECT(HSA(hsa_init)() == HSA_STATUS_SUCCESS);
    hsa_agent_t last;
    const auto remember = [](hsa_agent_t agent, void *out) {
        *static_cast<hsa_agent_t *>(out) = agent;
        return HSA_STATUS_SUCCESS;
    };
    EXPECT(HSA(hsa_iterate_agents)(remember, &last) == HSA_STATUS_SUCCESS);
    hsa_queue_t *queue = nullptr;
    EXPECT(HSA(hsa_queue_create)(last, 64, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0, &queue) ==
           HSA_STATUS_SUCCESS);
    EXPECT(HSA(hsa_queue_destroy)(queue) == HSA_STATUS_SUCCESS);
}

static void idle() {
    forever<<<1, 1>>>();
    const auto switches = reinterpret_cast<decltype(&virtual_clock_switches)>(
        dlsym(RTLD_DEFAULT, "virtual_clock_switches"));
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    const uint64_t before = switches();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    EXPECT(switches() == before);
    EXPECT(hipStreamQuery(nullptr) == hipErrorNotReady);
}

int main(int argc, char **argv) {
    if (argc > 1 && std::strcmp(argv[1], "times") == 0) {
        timing();
        idle();
    } else {
        for (auto test :
             {linear, pitched, otherMemory, graph, threads, cooperative, devices, reset, direct}) {
            test();
        }
    }
    std::printf("stand-in: %s\n", failures ? "WRONG" : "correct");
    std::fflush(stdout);
    // Skip HIP's exit handlers, which would wait for the endless kernel.
    std::_Exit(failures ? EXIT_FAILURE : EXIT_SUCCESS);
}
