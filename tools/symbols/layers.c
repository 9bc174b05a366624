#include "tools/symbols/layers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/demangle.h"
#include "tools/symbols/words.h"

static const char runtime_modules[] = "libgtrace. libcuda. libcudart libamdhip libhsa libnvidia-";
static const char wrapper_modules[] = "libc. libc- libc++ libstdc++ libpthread libdl. libgcc "
                                      "ld-linux linux-vdso libasan libtsan libffi. "
                                      "libkokkos libRAJA";
static const char library_modules[] =
    "libcublas libcudnn libcufft libcufile libcupti libcurand libcusolver libcusparse libcutensor "
    "libnccl libnppc. libnppi libnpps. libnvJit libnvinfer libnvjpeg libnvrtc libnvshmem libMIOpen "
    "libhipblas libhipfft libhiprand libhiprtc libhipsolver libhipsparse librccl librocblas "
    "librocfft librocrand librocsolver librocsparse libmpi. libmpi_ libmpich libmpicxx libmpifort "
    "libopen-pal libopen-rte mca_ libfabric. libucc. libucc_ libucm. libucm_ libucp. libucs. "
    "libucs_ libuct. libuct_ libacccuda libaccdev libacchost libgomp libiomp libnvomp libomp. "
    "libomptarget libsycl libpi_cuda libpi_hip libur_adapter libur_loader libumpire libtorch. "
    "libtorch_ libc10 libcaffe2 libtensorflow libxla";

static const char python_paths[] = "/site-packages/ /dist-packages/ /lib-dynload/ /torchinductor_ "
                                   "/__triton_launcher.";

static const char wrapper_scopes[] = "std __gnu_cxx thrust cub hipcub rocprim Kokkos RAJA";
static const char library_scopes[] = "at c10 torch sycl umpire rmm";
static const char library_functions[] = "cublas cudnn cufft curand cusolver cusparse nccl MPI_ "
                                        "PMPI_ ompi_ GOMP_ GOACC_ __kmp __tgt_ __pgi_ __nvomp";

static const char runtime_files[] =
    "/cuda_runtime.h include/crt/ include/hip/hip_ "
    "include/hip/amd_detail/ include/hip/nvidia_detail/ .stub.c tmpxft_";
static const char wrapper_files[] =
    "/usr/include/ include/c++/ include/cccl/ include/cuda/std/ include/cuda/__ "
    "include/cuda/experimental/ include/thrust/ include/cub/ "
    "include/hipcub/ include/rocprim/ include/RAJA/ /Kokkos_";
static const char library_files[] = "include/ATen/ include/c10/ include/torch/";

static const char kernel_scopes[] =
    "thrust cub hipcub rocprim cutlass cute ck ck_tile flash at c10 torch";
static const char kernel_starts[] =
    "volta_ turing_ ampere_ hopper_ maxwell_ nvjet_ Cijk_ triton_ __amd_rocclr_";
static const char kernel_words[] =
    "cublas cudnn cufft curand cusolver cusparse cutlass cutensor _xmma_ rocblas miopen MIOpen";

static bool is_interpreter_module(const char *name) {
    return strcmp(name, "python") == 0 || gt_words_start(name, "python2 python3 libpython");
}

bool gt_is_interpreter(const struct gt_module *module, const struct gt_location *location) {
    return (module && is_interpreter_module(basename(module->path))) ||
           (location->function && gt_words_start(location->function, "_PyEval_ PyEval_Eval"));
}

enum gt_code_layer gt_code_of_module(const char *path) {
    const char *name = basename(path);
    if (gt_words_start(name, runtime_modules)) {
        return GT_CODE_RUNTIME;
    }
    if (is_interpreter_module(name) || gt_words_within(path, python_paths)) {
        return GT_CODE_PYTHON;
    }
    return gt_words_start(name, wrapper_modules)   ? GT_CODE_WRAPPER
           : gt_words_start(name, library_modules) ? GT_CODE_LIBRARY
                                                   : GT_CODE_OWN;
}

bool gt_is_called_by_library(const struct gt_frame *stack) {
    for (; stack && stack->module; stack = stack->caller) {
        const char *name = basename(stack->module->path);
        if (!gt_words_start(name, runtime_modules) && !gt_words_start(name, wrapper_modules)) {
            return gt_words_start(name, library_modules);
        }
    }
    return false;
}

/* Whether the outermost namespace of the mangled `name` is in the list `scopes`. */
static bool is_in_scope(const char *name, const char *scopes) {
    if (strncmp(name, "_Z", 2) != 0) {
        return false;
    }
    const char *scope = name + 2 + strspn(name + 2, "ZNKVR");
    if (strncmp(scope, "St", 2) == 0) {
        return gt_words_have("std", strlen("std"), scopes);
    }
    char *start = NULL;
    size_t length =
        isdigit((unsigned char)*scope) && scope > name + 2 ? strtoul(scope, &start, 10) : 0;
    return length && length <= strlen(start) && gt_words_have(start, length, scopes);
}

static enum gt_code_layer code_of_scope(const char *name) {
    return is_in_scope(name, wrapper_scopes)   ? GT_CODE_WRAPPER
           : is_in_scope(name, library_scopes) ? GT_CODE_LIBRARY
                                               : GT_CODE_OWN;
}

/* The name is matched without its parameters, because a program's own kernels may take parameters
 * of a library's types. */
bool gt_is_library_kernel(const char *name) {
    char *scoped = gt_demangle_scoped(name);
    bool found = is_in_scope(name, kernel_scopes) || gt_words_start(scoped, kernel_starts) ||
                 gt_words_within(scoped, kernel_words);
    free(scoped);
    return found;
}

/* Matches names such as cudaMalloc, __cudaLaunchKernel, hipFree and libcudart_static_1f25. */
static bool is_runtime_function(const char *name) {
    const char *start = name + strspn(name, "_");
    size_t prefix = gt_words_start(start, "cuda")  ? strlen("cuda")
                    : gt_words_start(start, "hip") ? strlen("hip")
                                                   : 0;
    return (prefix && isupper((unsigned char)start[prefix])) || strstr(name, "cudart");
}

enum gt_code_layer gt_code_at(const struct gt_location *location) {
    const char *function = location->function ? location->function : "";
    const char *file = location->file ? location->file : "";
    /* A name like a runtime function's counts as the runtime only if the code has no source file,
     * because one of the program's own helpers may have such a name too. */
    if (strstr(function, "__device_stub_") || gt_words_within(file, runtime_files) ||
        (!*file && is_runtime_function(function))) {
        return GT_CODE_RUNTIME;
    }
    if (gt_words_within(file, library_files) ||
        (!*file && gt_words_start(function, library_functions))) {
        return GT_CODE_LIBRARY;
    }
    /* The namespace `cuda` may be libcu++'s or the program's own. It is taken for libcu++'s only if
     * there is no source file to decide by. */
    bool is_libcudacxx = !*file && gt_words_start(function, "_ZN4cuda _ZNK4cuda");
    if (is_libcudacxx || gt_words_within(file, wrapper_files) || strcmp(function, "_start") == 0) {
        return GT_CODE_WRAPPER;
    }
    return code_of_scope(function);
}
