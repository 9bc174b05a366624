// The original 32-bit entry points. They have the names without a _v2 suffix, so dlsym finds them
// under those names. As in the real driver, they refuse every modern context.
#include "tests/fakes/cuda/internal.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

// NOLINTBEGIN(misc-unused-parameters)
#define REFUSED(name, params) SIM_API(name, params, CUDA_ERROR_INVALID_CONTEXT)

REFUSED(cuDeviceTotalMem, (unsigned *bytes, CUdevice device))
REFUSED(cuMemGetInfo, (unsigned *free_bytes, unsigned *total_bytes))
REFUSED(cuMemAlloc, (CUdeviceptr_v1 * out, unsigned bytes))
REFUSED(cuMemAllocPitch,
        (CUdeviceptr_v1 * out, unsigned *pitch, unsigned width, unsigned height, unsigned element))
REFUSED(cuMemAllocHost, (void **out, unsigned bytes))
REFUSED(cuMemFree, (CUdeviceptr_v1 address))
REFUSED(cuMemcpyHtoD, (CUdeviceptr_v1 to, const void *from, unsigned bytes))
REFUSED(cuMemcpyDtoH, (void *to, CUdeviceptr_v1 from, unsigned bytes))
REFUSED(cuMemcpyDtoD, (CUdeviceptr_v1 to, CUdeviceptr_v1 from, unsigned bytes))
REFUSED(cuMemcpyHtoDAsync, (CUdeviceptr_v1 to, const void *from, unsigned bytes, CUstream stream))
REFUSED(cuMemcpyDtoHAsync, (void *to, CUdeviceptr_v1 from, unsigned bytes, CUstream stream))
REFUSED(cuMemsetD8, (CUdeviceptr_v1 to, unsigned char value, unsigned count))
REFUSED(cuMemsetD32, (CUdeviceptr_v1 to, unsigned value, unsigned count))
// NOLINTEND(misc-unused-parameters)
