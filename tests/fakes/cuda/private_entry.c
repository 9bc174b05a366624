// Implements GTSIM_PRIVATE_ENTRY, which imitates a driver whose cuGetProcAddress does not return
// the exported functions. The most used entry points get a second, unexported address.
#include "tests/fakes/cuda/internal.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and parameter lists.
#define TWIN(name, params, arguments)       \
    CUresult name params;                   \
    static CUresult private_##name params { \
        return name arguments;              \
    }
#define TWINS(name, suffix, params, arguments) \
    TWIN(name, params, arguments)              \
    TWIN(name##suffix, params, arguments)
#define ROW(name) \
    { (sim_entry) name, (sim_entry)private_##name }
// NOLINTEND(bugprone-macro-parentheses)

TWIN(cuGetProcAddress, (const char *name, void **out, int version, cuuint64_t flags),
     (name, out, version, flags))
TWIN(cuGetProcAddress_v2,
     (const char *name, void **out, int version, cuuint64_t flags,
      CUdriverProcAddressQueryResult *status),
     (name, out, version, flags, status))
TWIN(cuMemAlloc_v2, (CUdeviceptr * out, size_t bytes), (out, bytes))
TWIN(cuMemFree_v2, (CUdeviceptr address), (address))
TWINS(cuLaunchKernel, _ptsz,
      (CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
       unsigned bz, unsigned shared_bytes, CUstream stream, void **params, void **extra),
      (function, gx, gy, gz, bx, by, bz, shared_bytes, stream, params, extra))
TWINS(cuLaunchCooperativeKernel, _ptsz,
      (CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
       unsigned bz, unsigned shared_bytes, CUstream stream, void **params),
      (function, gx, gy, gz, bx, by, bz, shared_bytes, stream, params))
TWINS(cuLaunchKernelEx, _ptsz,
      (const CUlaunchConfig *config, CUfunction function, void **params, void **extra),
      (config, function, params, extra))
TWINS(cuGraphLaunch, _ptsz, (CUgraphExec graph, CUstream stream), (graph, stream))
TWINS(cuMemcpy, _ptds, (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes))
TWINS(cuMemcpyAsync, _ptsz, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
      (to, from, bytes, stream))
TWINS(cuMemcpyHtoD_v2, _ptds, (CUdeviceptr to, const void *from, size_t bytes), (to, from, bytes))
TWINS(cuMemcpyHtoDAsync_v2, _ptsz,
      (CUdeviceptr to, const void *from, size_t bytes, CUstream stream), (to, from, bytes, stream))
TWINS(cuMemcpyDtoH_v2, _ptds, (void *to, CUdeviceptr from, size_t bytes), (to, from, bytes))
TWINS(cuMemcpyDtoHAsync_v2, _ptsz, (void *to, CUdeviceptr from, size_t bytes, CUstream stream),
      (to, from, bytes, stream))
TWINS(cuMemcpyDtoD_v2, _ptds, (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes))
TWINS(cuMemcpyDtoDAsync_v2, _ptsz,
      (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream), (to, from, bytes, stream))

static const struct {
    sim_entry exported;
    sim_entry twin;
} twins[] = {
    ROW(cuGetProcAddress),
    ROW(cuGetProcAddress_v2),
    ROW(cuMemAlloc_v2),
    ROW(cuMemFree_v2),
    ROW(cuLaunchKernel),
    ROW(cuLaunchKernel_ptsz),
    ROW(cuLaunchCooperativeKernel),
    ROW(cuLaunchCooperativeKernel_ptsz),
    ROW(cuLaunchKernelEx),
    ROW(cuLaunchKernelEx_ptsz),
    ROW(cuGraphLaunch),
    ROW(cuGraphLaunch_ptsz),
    ROW(cuMemcpy),
    ROW(cuMemcpy_ptds),
    ROW(cuMemcpyAsync),
    ROW(cuMemcpyAsync_ptsz),
    ROW(cuMemcpyHtoD_v2),
    ROW(cuMemcpyHtoD_v2_ptds),
    ROW(cuMemcpyHtoDAsync_v2),
    ROW(cuMemcpyHtoDAsync_v2_ptsz),
    ROW(cuMemcpyDtoH_v2),
    ROW(cuMemcpyDtoH_v2_ptds),
    ROW(cuMemcpyDtoHAsync_v2),
    ROW(cuMemcpyDtoHAsync_v2_ptsz),
    ROW(cuMemcpyDtoD_v2),
    ROW(cuMemcpyDtoD_v2_ptds),
    ROW(cuMemcpyDtoDAsync_v2),
    ROW(cuMemcpyDtoDAsync_v2_ptsz),
};

sim_entry sim_private_entry(sim_entry exported) {
    for (size_t i = 0; i < SIM_COUNT(twins); i++) {
        if (twins[i].exported == exported) {
            return twins[i].twin;
        }
    }
    return exported;
}
