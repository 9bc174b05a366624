// What a test needs to know of the simulated driver beyond cuda.h.
#ifndef GT_TESTS_FAKES_CUDA_SIM_H
#define GT_TESTS_FAKES_CUDA_SIM_H

#include <cuda.h>

// The parameters of a made-up launch function, which stands for a signature that a later CUDA might
// bring. With GTSIM_DRIVER_VERSION above 13030, cuGetProcAddress returns a gt_sim_future_launch_fn
// for cuLaunchKernel at any version above 13030.
struct gt_sim_future_launch {
    CUfunction function;
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    CUstream stream;
    void **params;
};

typedef CUresult (*gt_sim_future_launch_fn)(const struct gt_sim_future_launch *launch);

// A made-up function of CUDA 14.0, which only sim-14.0 exports. It launches a "spin" kernel for the
// sum of its numbers, in nanoseconds. They fill every register that passes arguments, and the
// stack.
CUresult cuSpinAsync(CUfunction function, CUstream stream, long a, long b, long c, long d, long e,
                     long f, long g, double h, double i);

// The parameter of a kernel whose name contains "gt_sim_meeting". Such a kernel waits for something
// outside the simulator, as NCCL's wait for their peers. Once it has started, the simulator calls
// `end_ns` until that returns the time at which it ends, rather than 0. `run` is different each
// time that the kernel runs. The function must make no driver call.
struct gt_sim_meeting {
    int64_t (*end_ns)(struct gt_sim_meeting *meeting, uint64_t run, int64_t start_ns);
};

// A program may define this function, for example to make another thread's call fall between two of
// gtrace's calls. The simulator calls it at the start of each driver call, without holding the
// lock.
void gt_sim_before_call(const char *name);

#endif
