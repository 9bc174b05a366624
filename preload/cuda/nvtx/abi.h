/* The interface that NVTX expects of a tool. NVTX's own headers do not come with the driver's
 * headers, so the interface is declared here. tests/e2e/annotations/abi.c checks these declarations
 * against NVTX's headers. */
#ifndef GT_PRELOAD_CUDA_NVTX_ABI_H
#define GT_PRELOAD_CUDA_NVTX_ABI_H

#include <stddef.h>
#include <stdint.h>

enum {
    GT_NVTX_CALLBACKS_TABLE = 1,
    GT_NVTX_COLOR_ARGB = 1,
};

enum gt_nvtx_module {
    GT_NVTX_CORE = 1,
    GT_NVTX_CUDA = 2,
    GT_NVTX_CUDART = 4,
    GT_NVTX_CORE2 = 5,
};

/* The NVTX functions that gtrace implements, as X(module, slot, Name). `slot` is the function's
 * index in its module's table of function pointers. */
/* clang-format off */
#define GT_NVTX_FUNCTIONS(X)                                                                      \
    X(CORE, 1, MarkEx) X(CORE, 2, MarkA) X(CORE, 3, MarkW)                                        \
    X(CORE, 4, RangeStartEx) X(CORE, 5, RangeStartA) X(CORE, 6, RangeStartW) X(CORE, 7, RangeEnd) \
    X(CORE, 8, RangePushEx) X(CORE, 9, RangePushA) X(CORE, 10, RangePushW) X(CORE, 11, RangePop)  \
    X(CORE, 12, NameCategoryA) X(CORE, 13, NameCategoryW)                                         \
    X(CORE, 14, NameOsThreadA) X(CORE, 15, NameOsThreadW)                                         \
    X(CUDA, 5, NameCuStreamA) X(CUDA, 6, NameCuStreamW)                                           \
    X(CUDART, 3, NameCudaStreamA) X(CUDART, 4, NameCudaStreamW)                                   \
    X(CORE2, 1, DomainMarkEx) X(CORE2, 2, DomainRangeStartEx) X(CORE2, 3, DomainRangeEnd)         \
    X(CORE2, 4, DomainRangePushEx) X(CORE2, 5, DomainRangePop) X(CORE2, 6, DomainResourceCreate)  \
    X(CORE2, 8, DomainNameCategoryA) X(CORE2, 9, DomainNameCategoryW)                             \
    X(CORE2, 10, DomainRegisterStringA) X(CORE2, 11, DomainRegisterStringW)                       \
    X(CORE2, 12, DomainCreateA) X(CORE2, 13, DomainCreateW)
/* clang-format on */

enum gt_nvtx_message_type {
    GT_NVTX_NARROW = 1,
    GT_NVTX_WIDE,
    GT_NVTX_REGISTERED,
};

enum gt_nvtx_resource_type {
    GT_NVTX_NATIVE_THREAD = 0x10003,
    GT_NVTX_POSIX_THREAD = 0x10004,
    GT_NVTX_DRIVER_STREAM = 0x40003,
    GT_NVTX_RUNTIME_STREAM = 0x50001,
};

struct gt_nvtx_event {
    uint16_t version, size;
    uint32_t category;
    int32_t color_type;
    uint32_t color;
    int32_t payload_type, reserved;
    uint64_t payload;
    int32_t message_type;
    const void *message;
};

struct gt_nvtx_resource {
    uint16_t version, size;
    int32_t type;
    uint64_t identifier;
    int32_t message_type;
    const void *message;
};

typedef void gt_nvtx_function(void);

struct gt_nvtx_callbacks {
    size_t size;
    /* Gives an array with the address of each of a module's function pointers. Returns 0 if this
     * copy of NVTX lacks the module. */
    int (*get_slots)(enum gt_nvtx_module module, gt_nvtx_function ****slots, unsigned *count);
};

#endif
