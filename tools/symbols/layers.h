/* Classifies code as the program's own, or as one of the layers between the program and the GPU. */
#ifndef GT_TOOLS_SYMBOLS_LAYERS_H
#define GT_TOOLS_SYMBOLS_LAYERS_H

#include "tools/symbols/binary.h"

enum gt_code_layer {
    GT_CODE_OWN,
    GT_CODE_RUNTIME, /* the driver, the runtime, and the stubs that launch a kernel */
    GT_CODE_WRAPPER, /* code that only acts for its caller, as Thrust and the C++ library do */
    GT_CODE_LIBRARY, /* code that manages memory and work itself, as cuBLAS, MPI and PyTorch do */
    GT_CODE_PYTHON,  /* the interpreter, and installed packages */
};

/* Classifies a module by its path alone, so that most files need not be opened. */
enum gt_code_layer gt_code_of_module(const char *path);

/* Whether the innermost code on `stack`, apart from the runtime and wrappers, is in the file of a
 * known library such as NCCL. That file may be in a Python package. */
bool gt_is_called_by_library(const struct gt_frame *stack);

/* Whether the code is the Python interpreter's, which may be linked into the program. */
bool gt_is_interpreter(const struct gt_module *module, const struct gt_location *location);

/* Classifies a location inside one of the program's own modules, which may contain a static runtime
 * and code from libraries' headers. */
enum gt_code_layer gt_code_at(const struct gt_location *location);

/* Whether a kernel comes from a known library, judged by its mangled name. This also works for
 * libraries that are only headers, or that were linked into the program without their symbols. */
bool gt_is_library_kernel(const char *name);

#endif
