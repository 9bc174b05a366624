// Kernels that are limited by memory, by arithmetic and by bank conflicts. Each adds to the values
// in memory, so a replay that does not restore memory gives a wrong result. With an argument,
// another thread adds to its own buffer at the same time.
#include <atomic>
#include <thread>

#include "examples/check.cuh"

constexpr int BLOCK = 256;
constexpr int SIDE = 8192;
constexpr int COUNT = SIDE * SIDE;
constexpr int TILE = 32;

__global__ void streaming(float4 *values) {
    float4 &value = values[blockIdx.x * BLOCK + threadIdx.x];
    value = {value.x + 1, value.y + 1, value.z + 1, value.w + 1};
}

__global__ void arithmetic(float *values, float factor) {
    float value = values[blockIdx.x * BLOCK + threadIdx.x];
#pragma unroll 50
    for (int i = 0; i < 2000; i++) {
        value = fmaf(value, factor, 1);
    }
    values[blockIdx.x * BLOCK + threadIdx.x] = value;
}

template <int PADDING> __device__ void transposeTile(float *values) {
    __shared__ float tile[TILE][TILE + PADDING];
    float *corner = values + blockIdx.y * TILE * SIDE + blockIdx.x * TILE + threadIdx.x;
    for (int row = threadIdx.y; row < TILE; row += blockDim.y) {
        tile[row][threadIdx.x] = corner[row * SIDE];
    }
    __syncthreads();
    for (int row = threadIdx.y; row < TILE; row += blockDim.y) {
        corner[row * SIDE] = tile[threadIdx.x][row] + 1;
    }
}

__global__ void transposing(float *values) {
    transposeTile<0>(values);
}

__global__ void transposingPadded(float *values) {
    transposeTile<1>(values);
}

__global__ void bystander(int *count) {
    ++*count;
}

static bool countUntil(const std::atomic<bool> &isOver) {
    cudaStream_t stream;
    int *onDevice, counted = -1, launches = 0;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaMalloc(&onDevice, sizeof(int)));
    CHECK(cudaMemsetAsync(onDevice, 0, sizeof(int), stream));
    do {
        bystander<<<1, 1, 0, stream>>>(onDevice);
        CHECK(cudaStreamSynchronize(stream));
        launches++;
    } while (!isOver);
    CHECK(cudaMemcpy(&counted, onDevice, sizeof(int), cudaMemcpyDeviceToHost));
    CHECK(cudaFree(onDevice));
    return counted == launches;
}

int main(int argc, char **) {
    std::atomic<bool> isOver = argc < 2;
    bool countedRight = true;
    float *values, first, last;
    CHECK(cudaMalloc(&values, sizeof(float) * COUNT));
    CHECK(cudaMemset(values, 0, sizeof(float) * COUNT));
    std::thread other([&] { countedRight = argc < 2 || countUntil(isOver); });

    const dim3 tiles(SIDE / TILE, SIDE / TILE), tile(TILE, BLOCK / TILE);
    streaming<<<COUNT / 4 / BLOCK, BLOCK>>>(reinterpret_cast<float4 *>(values));
    transposing<<<tiles, tile>>>(values);
    transposingPadded<<<tiles, tile>>>(values);
    arithmetic<<<COUNT / 4 / BLOCK, BLOCK>>>(values, 1);
    CHECK(cudaMemcpy(&first, values, sizeof first, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(&last, values + COUNT - 1, sizeof last, cudaMemcpyDeviceToHost));
    isOver = true;
    other.join();
    CHECK(cudaFree(values));
    const bool correct = first == 2003 && last == 3 && countedRight;
    std::printf("result: %s\n", correct ? "correct" : "WRONG");
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
