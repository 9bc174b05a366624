/* The explanations that `gtrace inspect --explain` prints. */
#include "tools/inspect/print.h"

static const char nvidia_terms[] =
    "\nWhat NVIDIA's figures mean\n"
    "  registers    Each thread's own 32-bit registers, 255 at most. They are not a count of\n"
    "               variables: one that is never used is compiled away and costs none, values\n"
    "               that are not needed at the same time share one, and a double or a pointer\n"
    "               takes two. An SM has 65536 for all its threads, so more of them a thread\n"
    "               means fewer threads at once. __launch_bounds__ and -maxrregcount cap them.\n"
    "  barriers     Hardware barriers that a block holds. __syncthreads() needs one in all.\n"
    "  smem         Each block's __shared__ variables. What a launch adds (the third value in\n"
    "               <<< >>>) is not in the file: give it with --dynamic-shared. From sm_80 on,\n"
    "               the system takes another 1024 bytes a block, which occupancy allows for.\n"
    "  cmem[0]      Constant bank 0: the kernel's arguments, after a few hundred bytes that the\n"
    "               driver fills with the grid's shape and the like. So it is never 0.\n"
    "  cmem[2]      Constants that the compiler took out of this kernel's code.\n"
    "  cmem[3]      The module's __constant__ variables, 64 KiB at most.\n"
    "  cmem[4]      The addresses of the module's global variables and of functions like printf.\n"
    "               NVIDIA does not document the banks, and their numbers have changed before.\n"
    "  gmem         The module's __device__ variables, strings and maths tables. Memory from\n"
    "               cudaMalloc is no part of it.\n"
    "  stack frame  Each thread's local memory: arrays whose index is not known when compiling,\n"
    "               variables whose address is passed on, and spills. The cumulative size adds\n"
    "               the frames of the functions that the kernel calls.\n"
    "  spill        A value that did not fit in the registers, and is stored in the stack frame\n"
    "               and loaded again. That is slow because local memory is device memory: each\n"
    "               spill is one more instruction, competes for the cache, and waits hundreds of\n"
    "               cycles if it misses. The bytes add up the instructions in the code, not how\n"
    "               often they run, so a few in an inner loop cost more than many outside it.\n"
    "  occupancy    The warps (of 32 threads) that fit on one SM at once, as a share of the most\n"
    "               that it holds. While some wait for memory, others can run. It is an upper\n"
    "               bound, and more is not always faster: above all, not at the price of spills.\n";

static const char amd_terms[] =
    "\nWhat AMD's figures mean\n"
    "  SGPRs        Scalar registers: one value for a whole wavefront, such as an argument or a\n"
    "               loop's counter. They limit occupancy only up to gfx9.\n"
    "  VGPRs        Vector registers: 32 bits for each thread. They are not a count of variables:\n"
    "               one that is never used is compiled away and costs none, and values that are\n"
    "               not needed at the same time share one. The count includes the AGPRs' room.\n"
    "  AGPRs        Accumulation registers for matrix instructions, on gfx908, gfx90a and gfx94x.\n"
    "               The compiler also parks VGPRs in them rather than spill to memory.\n"
    "  LDS          Local data share: each workgroup's __shared__ variables. What a launch adds\n"
    "               is not in the file: give it with --dynamic-shared.\n"
    "  kernarg      The kernel's arguments, and up to 256 hidden bytes that the runtime fills\n"
    "               with the grid's shape and the like.\n"
    "  wavefront    The threads that run in step, 32 or 64: what CUDA calls a warp.\n"
    "  code         The kernel's instructions, without the functions that it calls.\n"
    "  scratch      Each thread's private memory: arrays whose index is not known when compiling,\n"
    "               the stack of calls, and spills.\n"
    "  spill        A register's value that had to be put aside. SGPRs go to the lanes of a VGPR,\n"
    "               which is cheap. VGPRs go to scratch, which is slow because it is device\n"
    "               memory: it competes for the cache, and a miss waits hundreds of cycles.\n"
    "  occupancy    The wavefronts that fit on one SIMD at once. While some wait for memory,\n"
    "               others can run. Like the compiler, gtrace assumes the kernel's largest\n"
    "               workgroup unless --block gives a size. More is not always faster.\n";

void gt_print_nvidia_terms(FILE *file) {
    fputs(nvidia_terms, file);
}

void gt_print_amd_terms(FILE *file) {
    fputs(amd_terms, file);
}
