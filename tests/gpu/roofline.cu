// Kernels whose operations and bytes are known. Each thread reads and writes 16 bytes of a buffer
// that is far larger than the L2 cache, and does ROUNDS rounds of one kind of arithmetic.
#include <cuda_fp16.h>

#include "examples/check.cuh"

constexpr int BLOCK = 128;
constexpr int THREADS = 1 << 26;
constexpr int ROUNDS = 32;

__device__ uint4 &own(uint4 *values) {
    return values[blockIdx.x * BLOCK + threadIdx.x];
}

__global__ void copying(uint4 *values) {
    const uint4 value = own(values);
    own(values) = {value.w, value.x, value.y, value.z};
}

// The intrinsics keep the compiler from fusing the addition and the multiplication.
__device__ float mix(float x, float a) {
    return __fmaf_rn(__fmul_rn(__fadd_rn(x, a), a), a, a);
}

__device__ double mix(double x, double a) {
    return __fma_rn(__dmul_rn(__dadd_rn(x, a), a), a, a);
}

// A round is four operations on each number in the 16 bytes.
template <typename Number> __device__ void mixAll(uint4 *values, Number a) {
    uint4 bits = own(values);
    Number numbers[sizeof bits / sizeof a];
    memcpy(numbers, &bits, sizeof bits);
#pragma unroll
    for (int i = 0; i < ROUNDS; i++) {
        for (Number &number : numbers) {
            number = mix(number, a);
        }
    }
    memcpy(&bits, numbers, sizeof bits);
    own(values) = bits;
}

// The compiler may turn an addition or a multiplication of halves into HFMA2, which counts double.
// So this kernel has only fused multiply-adds: two for each number in a round.
__global__ void halves(uint4 *values, half2 a) {
    uint4 bits = own(values);
    half2 pairs[4];
    memcpy(static_cast<void *>(pairs), &bits, sizeof bits);
#pragma unroll
    for (int i = 0; i < 2 * ROUNDS; i++) {
        for (half2 &pair : pairs) {
            pair = __hfma2(pair, a, a);
        }
    }
    memcpy(&bits, pairs, sizeof bits);
    own(values) = bits;
}

__global__ void singles(uint4 *values, float a) {
    mixAll(values, a);
}

__global__ void doubles(uint4 *values, double a) {
    mixAll(values, a);
}

// A round is a product of 16 x 8 x 8 for each warp.
__global__ void mma(float4 *values, unsigned a) {
    float4 &place = values[blockIdx.x * BLOCK + threadIdx.x];
    float4 sum = place;
#pragma unroll
    for (int i = 0; i < ROUNDS; i++) {
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
                     "{%0, %1, %2, %3}, {%4, %4}, {%4}, {%0, %1, %2, %3};"
                     : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
                     : "r"(a));
    }
    place = sum;
}

// A round is a product of 64 x 8 x 16 for each block. Only Hopper has the instruction.
__global__ void wgmma([[maybe_unused]] float4 *values) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    __shared__ __align__(128) uint4 zeros[2 * BLOCK];
    float4 &place = values[blockIdx.x * BLOCK + threadIdx.x];
    float4 sum = place;
    zeros[threadIdx.x] = zeros[BLOCK + threadIdx.x] = {};
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    // The matrix's address and its two strides, each in units of 16 bytes.
    const unsigned long long matrix =
        (__cvta_generic_to_shared(zeros) & 0x3ffff) >> 4 | 8ULL << 16 | 16ULL << 32;
#pragma unroll 1
    for (int i = 0; i < ROUNDS; i++) {
        asm volatile("wgmma.fence.sync.aligned;"
                     "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 "
                     "{%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
                     "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                     : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
                     : "l"(matrix)
                     : "memory");
    }
    place = sum;
#endif
}

int main() {
    uint4 *values, last;
    int major;
    CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    CHECK(cudaMalloc(&values, sizeof *values * THREADS));
    CHECK(cudaMemset(values, 0, sizeof *values * THREADS));
    copying<<<THREADS / BLOCK, BLOCK>>>(values);
    halves<<<THREADS / BLOCK, BLOCK>>>(values, __float2half2_rn(0));
    singles<<<THREADS / BLOCK, BLOCK>>>(values, 0);
    doubles<<<THREADS / BLOCK, BLOCK>>>(values, 0);
    mma<<<THREADS / BLOCK, BLOCK>>>(reinterpret_cast<float4 *>(values), 0);
    if (major == 9) {
        wgmma<<<THREADS / BLOCK, BLOCK>>>(reinterpret_cast<float4 *>(values));
    }
    CHECK(cudaMemcpy(&last, values + THREADS - 1, sizeof last, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(values));
    const bool correct = !(last.x | last.y | last.z | last.w);
    std::printf("result: %s\n", correct ? "correct" : "WRONG");
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
