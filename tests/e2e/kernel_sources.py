"""Generated kernels that between them use every resource that `gtrace inspect` reports."""

import itertools

CUDA_CROWD = r"""
__device__ float mix(float a, float b, float c) { return a * b + c; }
__device__ double mix(double a, double b, double c) { return a * b + c; }
__device__ short mix(short a, short b, short c) { return a * b + c; }
__device__ float4 mix(float4 a, float4 b, float4 c) {
    return {a.x * b.y + c.x, a.y * b.z + c.y, a.z * b.w + c.z, a.w * b.x + c.w};
}

// Keeps N values alive through a loop.
template <class T, int N> __device__ __forceinline__ void crowd(T *p, int n) {
    T a[N];
#pragma unroll
    for (int i = 0; i < N; i++) a[i] = p[i + threadIdx.x];
#pragma unroll 1
    for (int k = 0; k < n; k++) {
#pragma unroll
        for (int i = 0; i < N; i++) a[i] = mix(a[i], a[(i + 7) % N], p[k]);
    }
#pragma unroll
    for (int i = 0; i < N; i++) p[i + threadIdx.x] = a[i];
}
"""

CUDA_PRELUDE = CUDA_CROWD + r"""
#include <cstdio>
__constant__ float table[100];
__device__ int counters[300];
__device__ int primes[5] = {2, 3, 5, 7, 11};
template <int N> struct Bytes { char bytes[N]; };

__device__ __noinline__ void crowded(float *p, int n) { crowd<float, 40>(p, n); }
__device__ __noinline__ int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__device__ __noinline__ float pick(float *p, int n) {
    volatile float a[20];
    for (int i = 0; i < 20; i++) a[i] = p[i];
    return a[n];
}

extern "C" __global__ void empty() {}
__global__ void unused(float *p) { [[maybe_unused]] float spare = p[1]; p[0] = 1; }
__global__ void tables(float *p, int n) { *p = table[n] + counters[n] + primes[n]; }
__global__ void sine(double *p) { *p = sin(*p) * 1.2345678912; }
__global__ void prints(int n) { printf("%d\n", n); }
__global__ void recurses(int *p) { *p = fibonacci(*p); }
__global__ void calls(float *p, int n) { *p = pick(p, n); }
__global__ void __maxnreg__(32) calls_a_spiller(float *p, int n) { crowded(p, n); p[3] = 1; }
__global__ void __maxnreg__(32) spills_and_calls(float *p, int n) {
    crowd<float, 36>(p, n);
    crowded(p, n);
    p[3] = 1;
}
__global__ void __launch_bounds__(128) bounded(float *p) { *p = 1; }
__global__ void dynamic(float *p) {
    extern __shared__ float room[];
    room[threadIdx.x] = p[0];
    __syncthreads();
    p[1] = room[5];
}
"""


def cuda() -> str:
    parts = [CUDA_PRELUDE]
    for (kind, count), cap in itertools.product(
            [("float", 12), ("float", 45), ("double", 26), ("float4", 13), ("short", 50)],
            [24, 40, 128]):
        parts.append(f"__global__ void __maxnreg__({cap}) crowd_{kind}_{count}_{cap}"
                     f"({kind} *p, int n) {{ crowd<{kind}, {count}>(p, n); }}")
    for size, barrier in zip([1, 16, 1000, 1024, 4000, 20000, 49152], [0, 1, 0, 3, 7, 0, 15]):
        parts.append(f"""__global__ void shared_{size}(char *p, int n) {{
            __shared__ volatile char room[{size}];
            room[threadIdx.x] = p[0];
            asm volatile("bar.sync {barrier};");
            p[1] = room[n]; }}""")
    for size in [3, 64, 1000]:
        parts.append(f"""__global__ void local_{size}(int *p, Bytes<{size}> b) {{
            volatile int a[{size}];
            a[p[0]] = b.bytes[{size - 1}];
            p[1] = a[p[2]]; }}""")
    return "\n".join(parts) + "\n"


# ptxas allows enable_smem_spilling only in a module that is optimised and has no dynamic shared
# memory, so this kernel has a source file of its own.
CUDA_SPILLS_TO_SHARED = CUDA_CROWD + r"""
__global__ void __launch_bounds__(256, 8) spills_to_shared(float *p, int n) {
    asm volatile(".pragma \"enable_smem_spilling\";");
    crowd<float, 60>(p, n);
}
"""

# This source needs neither HIP's headers nor its device libraries, so any clang compiles it for any
# target.
AMD_PRELUDE = r"""
#define KERNEL extern "C" __attribute__((global))
#define DEVICE __attribute__((device))
#define THREAD __builtin_amdgcn_workitem_id_x()

template <int N> DEVICE inline __attribute__((always_inline)) void crowd(float *p, int n) {
    float a[N];
#pragma unroll
    for (int i = 0; i < N; i++) a[i] = p[i + THREAD];
#pragma unroll 1
    for (int k = 0; k < n; k++) {
#pragma unroll
        for (int i = 0; i < N; i++) a[i] = a[i] * a[(i + 7) % N] + p[k];
    }
#pragma unroll
    for (int i = 0; i < N; i++) p[i + THREAD] = a[i];
}

DEVICE __attribute__((noinline)) int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

KERNEL void empty() {}
KERNEL void recurses(int *p) { *p = fibonacci(*p); }
KERNEL void local(int *p) { volatile int a[100]; a[p[0]] = 1; p[1] = a[p[2]]; }
KERNEL void crowd_free(float *p, int n) { crowd<30>(p, n); }
KERNEL __attribute__((amdgpu_num_vgpr(12))) void spills_vgprs(float *p, int n) { crowd<40>(p, n); }
KERNEL void spills_sgprs() {
    int a[130];
#pragma unroll
    for (int i = 0; i < 130; i++) asm volatile("" : "=s"(a[i]));
#pragma unroll
    for (int i = 0; i < 130; i++) asm volatile("" :: "s"(a[i]));
}
"""


def amd(has_agprs: bool) -> str:
    parts = [AMD_PRELUDE]

    def add(name: str, threads: int, lds: int = 0, last: str = "v0", attribute: str = "") -> None:
        body = f"__attribute__((shared)) volatile char room[{lds}]; *p = room[*p];" if lds else ""
        parts.append(f"KERNEL __attribute__((amdgpu_flat_work_group_size(1, {threads}){attribute}))"
                     f' void {name}(int *p) {{ asm volatile("" ::: "{last}"); {body} }}')

    for threads, lds in itertools.product([64, 192, 256, 704, 1024], [0, 3000, 20000, 65536]):
        add(f"group_{threads}_{lds}", threads, lds)
    for vgprs in [24, 25, 48, 49, 64, 65, 84, 96, 97, 128, 129, 256]:
        add(f"vgprs_{vgprs}", 256, last=f"v{vgprs - 1}")
    for sgprs in [70, 80, 90, 100]:
        add(f"sgprs_{sgprs}", 64, last=f"s{sgprs - 1}")
    for agprs in [4, 70, 256] if has_agprs else []:
        add(f"agprs_{agprs}", 64, last=f"a{agprs - 1}")
    for waves in [1, 2, 3, 4, 6]:
        add(f"waves_{waves}", 64, attribute=f", amdgpu_waves_per_eu(1, {waves})")
    return "\n".join(parts) + "\n"


# The `+ 0.0f` is deliberate: it accounts for 4 of this kernel's 132 bytes of code.
HIP_VECTOR_ADD = r"""
#include <hip/hip_runtime.h>
__global__ void vectorAdd(const float *a, const float *b, float *c) {
    int i = blockDim.x * blockIdx.x + threadIdx.x;
    c[i] = a[i] + b[i] + 0.0f;
}
"""

SMALL_CUDA = r"""
__global__ void NAME(float *p, int n) {
    __shared__ float room[SIZE];
    room[threadIdx.x] = p[0];
    __syncthreads();
    p[1] = room[n];
}
"""
