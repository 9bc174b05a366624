// Times one warp's loads from shared memory at several strides, and from global memory, in clocks.
// Shared memory has 32 banks of 4-byte words. Loads of different words in one bank are serialized,
// so a stride of 2 takes two passes, and a column of a 32-wide tile takes 32.
//
//   gtrace metrics --set detailed -o banks ./bankConflicts && gtrace analyze banks
#include <numeric>
#include <vector>

#include "check.cuh"

constexpr int WARP = 32;
constexpr int WORDS = WARP * (WARP + 1);
constexpr int LOADS = 20000;
constexpr int GLOBAL_LOADS = 2000;

struct Outcome {
    float clocks; // clock cycles for one load
    int places[WARP];
};

// Each word holds its own index, so every load depends on the last and reads the same word again.
template <typename Load>
__device__ void timeLoads(Load load, int count, int place, Outcome *outcome) {
    const long long start = clock64();
    for (int i = 0; i < count; i++) {
        place = load(place);
    }
    outcome->places[threadIdx.x] = place;
    if (threadIdx.x == 0) {
        outcome->clocks = float(clock64() - start) / count;
    }
}

__device__ void timeShared(int stride, Outcome *outcome) {
    __shared__ volatile int tile[WORDS];
    for (int i = threadIdx.x; i < WORDS; i += WARP) {
        tile[i] = i;
    }
    __syncthreads();
    timeLoads([](int place) { return tile[place]; }, LOADS, threadIdx.x * stride, outcome);
}

__global__ void stride1(Outcome *outcome) {
    timeShared(1, outcome);
}

__global__ void stride2(Outcome *outcome) {
    timeShared(2, outcome);
}

// The stride of reading down a column of tile[32][32]: all threads hit the same bank.
__global__ void stride32(Outcome *outcome) {
    timeShared(WARP, outcome);
}

// The fix: in tile[32][33] each row starts one bank later, so a column has no conflicts.
__global__ void padded(Outcome *outcome) {
    timeShared(WARP + 1, outcome);
}

// Loads from global memory. __ldcg bypasses L1, which is the same hardware as shared memory.
__global__ void globalLoads(const int *words, Outcome *outcome) {
    timeLoads([=](int place) { return __ldcg(words + place); }, GLOBAL_LOADS, threadIdx.x, outcome);
}

static bool report(const char *name, int stride, const Outcome *onDevice) {
    Outcome outcome;
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(&outcome, onDevice, sizeof outcome, cudaMemcpyDeviceToHost));
    std::printf("time: %6.1f clocks a load, %s\n", outcome.clocks, name);
    bool correct = true;
    for (int lane = 0; lane < WARP; lane++) {
        correct = correct && outcome.places[lane] == lane * stride;
    }
    return correct;
}

int main() {
    std::vector<int> indexes(WORDS);
    std::iota(indexes.begin(), indexes.end(), 0);
    int *words;
    Outcome *outcome;
    CHECK(cudaMalloc(&words, sizeof(int) * WORDS));
    CHECK(cudaMalloc(&outcome, sizeof(Outcome)));
    CHECK(cudaMemcpy(words, indexes.data(), sizeof(int) * WORDS, cudaMemcpyHostToDevice));

    std::printf("bankConflicts: one warp, each load waiting for the last\n");
    stride1<<<1, WARP>>>(outcome);
    bool correct = report("shared, stride 1", 1, outcome);
    stride2<<<1, WARP>>>(outcome);
    correct &= report("shared, stride 2", 2, outcome);
    stride32<<<1, WARP>>>(outcome);
    correct &= report("shared, stride 32", WARP, outcome);
    padded<<<1, WARP>>>(outcome);
    correct &= report("shared, stride 32 padded to 33", WARP + 1, outcome);
    globalLoads<<<1, WARP>>>(words, outcome);
    correct &= report("global, from the L2 cache", 1, outcome);

    CHECK(cudaFree(outcome));
    CHECK(cudaFree(words));
    std::printf("result: %s\n", correct ? "correct" : "WRONG");
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
