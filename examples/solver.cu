// Smooths a line of values on two streams, and annotates the work with NVTX: nested ranges, a
// range that another thread ends, markers, a domain, a registered string, and named resources.
#include <cmath>
#include <thread>

#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <unistd.h>

#include "check.cuh"

constexpr int COUNT = 1 << 23;
constexpr size_t BYTES = COUNT * sizeof(float);
constexpr int STEPS = 8;
constexpr int SWEEPS = 4;
constexpr int BLOCK = 256;

template <int RADIUS> __global__ void smooth(const float *from, float *to, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int offset = -RADIUS; offset <= RADIUS; offset++) {
        sum += from[(i + offset + count) % count];
    }
    to[i] = sum / (2 * RADIUS + 1);
}

struct Part {
    const char *name;
    float *host, *values, *spare;
    cudaStream_t stream;
};

static void setUp(Part &part) {
    CHECK(cudaMallocHost(&part.host, BYTES));
    CHECK(cudaMalloc(&part.values, BYTES));
    CHECK(cudaMalloc(&part.spare, BYTES));
    CHECK(cudaStreamCreateWithFlags(&part.stream, cudaStreamNonBlocking));
    nvtxNameCudaStreamA(part.stream, part.name);
    for (int i = 0; i < COUNT; i++) {
        part.host[i] = i % 2;
    }
    CHECK(cudaMemsetAsync(part.spare, 0, BYTES, part.stream));
    CHECK(cudaMemcpyAsync(part.values, part.host, BYTES, cudaMemcpyHostToDevice, part.stream));
}

static void solve(Part &part, nvtxDomainHandle_t domain) {
    nvtxNameOsThreadA(gettid(), part.name);
    nvtxEventAttributes_t sweep = {};
    sweep.version = NVTX_VERSION;
    sweep.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    sweep.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    sweep.message.registered = nvtxDomainRegisterStringA(domain, "sweep");
    sweep.payloadType = NVTX_PAYLOAD_TYPE_INT32;
    for (int step = 0; step < STEPS; step++) {
        nvtxRangePushA("step");
        for (sweep.payload.iValue = 0; sweep.payload.iValue < SWEEPS; sweep.payload.iValue++) {
            nvtxDomainRangePushEx(domain, &sweep);
            smooth<1><<<COUNT / BLOCK, BLOCK, 0, part.stream>>>(part.values, part.spare, COUNT);
            smooth<8><<<COUNT / BLOCK, BLOCK, 0, part.stream>>>(part.spare, part.values, COUNT);
            nvtxDomainRangePop(domain);
        }
        nvtxRangePushA("save");
        CHECK(cudaMemcpyAsync(part.host, part.values, BYTES, cudaMemcpyDeviceToHost, part.stream));
        CHECK(cudaStreamSynchronize(part.stream));
        nvtxRangePop();
        nvtxRangePop();
    }
    nvtxMarkA("solved");
}

int main() {
    const nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
    Part parts[] = {{"left", nullptr, nullptr, nullptr, nullptr},
                    {"right", nullptr, nullptr, nullptr, nullptr}};
    nvtxRangePushA("set up");
    for (Part &part : parts) {
        setUp(part);
    }
    nvtxRangePop();

    const nvtxRangeId_t solving = nvtxRangeStartA("solve");
    std::thread right([&] {
        solve(parts[1], domain);
        nvtxRangeEnd(solving);
    });
    solve(parts[0], domain);
    right.join();

    bool correct = true;
    for (Part &part : parts) {
        correct = correct && std::fabs(part.host[COUNT / 2] - 0.5f) < 1e-3f;
        CHECK(cudaStreamDestroy(part.stream));
        CHECK(cudaFree(part.spare));
        CHECK(cudaFree(part.values));
        CHECK(cudaFreeHost(part.host));
    }
    std::printf("solver: 2 parts of %d values, %d steps\n", COUNT, STEPS);
    std::printf("result: %s\n", correct ? "correct" : "WRONG");
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
