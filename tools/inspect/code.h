/* A code object, which is one module compiled for one architecture, and the resources that its
 * kernels use. */
#ifndef GT_TOOLS_INSPECT_CODE_H
#define GT_TOOLS_INSPECT_CODE_H

#include "tools/base/bytes.h"

#define GT_UNKNOWN UINT64_MAX

enum {
    GT_CONSTANT_BANKS = 19,
    GT_ARCH_BYTES = 64,
};

/* A kernel's figures: its resource counts and sizes. NVIDIA's come first, and then AMD's. */
enum gt_resource {
    GT_RESOURCE_REGISTERS,
    GT_RESOURCE_BARRIERS,
    GT_RESOURCE_SHARED,
    GT_RESOURCE_FRAME,
    GT_RESOURCE_STACK, /* includes the stack frames of the functions that the kernel calls */
    GT_RESOURCE_SPILL_STORES,
    GT_RESOURCE_SPILL_LOADS,

    GT_RESOURCE_SGPRS,
    GT_RESOURCE_VGPRS,
    GT_RESOURCE_AGPRS,
    GT_RESOURCE_LDS,
    GT_RESOURCE_SCRATCH,
    GT_RESOURCE_SGPR_SPILLS,
    GT_RESOURCE_VGPR_SPILLS,
    GT_RESOURCE_KERNARG,
    GT_RESOURCE_WAVEFRONT,
    GT_RESOURCE_CODE,
    GT_RESOURCE_COUNT,
    GT_FIRST_AMD_FIGURE = GT_RESOURCE_SGPRS,
};

struct gt_code_kernel {
    char *name;                          /* mangled */
    uint64_t figures[GT_RESOURCE_COUNT]; /* each may be GT_UNKNOWN */
    uint64_t most_threads;               /* the launch bound on a block's threads, or 0 */
    uint64_t required_threads;           /* the exact block size that the kernel requires, or 0 */
    bool has_unbounded_stack;

    /* Only for NVIDIA's kernels. */
    /* For each bank of constant memory, the bytes that belong to this kernel and not to its
     * module. */
    uint64_t constant_bytes[GT_CONSTANT_BANKS];
    uint64_t callee_spill_stores, callee_spill_loads;

    /* Only for PTX: where the text between the kernel's braces lies in the code object. */
    size_t body_start, body_size;

    /* Only for AMD's kernels. */
    /* The VGPRs allocated at launch, if that is more than the kernel uses; otherwise 0. */
    uint64_t reserved_vgprs;
    bool is_cu_mode;
};

enum gt_code_kind {
    GT_CODE_UNKNOWN,
    GT_CODE_CUBIN,
    GT_CODE_PTX,
    GT_CODE_AMD,
    GT_CODE_BITCODE,
};

struct gt_code {
    enum gt_code_kind kind;
    const char *source; /* the file, or ARCHIVE(MEMBER) */
    /* Its position in the file, from 1; code objects that a filter rejects are counted too. */
    uint64_t number;
    char arch[GT_ARCH_BYTES];
    struct gt_bytes bytes;
    bool is_fallback;     /* the code is PTX, in a fat binary that also has machine code */
    bool was_asked_about; /* gt_search.wants was called before the bytes were read */
    bool is_unlinked;
    bool is_partial; /* damage has left only the names of its kernels */

    /* Only for a cubin. */
    uint32_t sm; /* 90 for compute capability 9.0 */
    uint64_t global_bytes, constant_bytes[GT_CONSTANT_BANKS];

    struct gt_code_kernel *kernels;
    size_t kernel_count, kernel_capacity;
};

/* Adds a kernel whose figures are all GT_UNKNOWN. The returned pointer is valid until the next
 * kernel is added. */
struct gt_code_kernel *gt_code_add_kernel(struct gt_code *code, const char *name, size_t size)
    __attribute__((returns_nonnull));

/* Clears everything but the kernel's name, and sets its figures to GT_UNKNOWN. */
void gt_code_kernel_reset(struct gt_code_kernel *kernel);

/* Frees the code object's bytes and kernels, but not the struct itself. */
void gt_code_free(struct gt_code *code);

#endif
