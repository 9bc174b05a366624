#include "tools/inspect/caveats.h"

#include <inttypes.h>

bool gt_code_has_figures(const struct gt_code *code) {
    return code->kind != GT_CODE_PTX && !code->is_partial;
}

const char *gt_code_caveat(const struct gt_code *code) {
    if (code->kind == GT_CODE_PTX) {
        return "PTX has no register count: the driver assigns registers when it compiles it for "
               "a GPU; build with -arch=sm_XX to see them";
    }
    if (code->is_partial) {
        return "damage has left only the names of the kernels";
    }
    return code->is_unlinked ? "not yet linked: the functions that a kernel calls can add "
                               "registers, shared memory and stack"
                             : NULL;
}

static struct gt_builder *with_separator(struct gt_builder *out) {
    gt_builder_put(out, out->size ? "; " : "");
    return out;
}

void gt_add_kernel_caveats(struct gt_builder *out, const struct gt_code *code,
                           const struct gt_code_kernel *kernel) {
    if (kernel->has_unbounded_stack) {
        gt_builder_put(with_separator(out),
                       "its stack can grow at run time (recursion, alloca or a call "
                       "through a pointer)");
    }
    if (code->kind == GT_CODE_CUBIN && gt_code_has_figures(code) &&
        kernel->figures[GT_RESOURCE_SPILL_STORES] == GT_UNKNOWN) {
        gt_builder_put(with_separator(out),
                       "the file has no whole list of its spills in a form that gtrace knows");
    }
    if (kernel->callee_spill_stores || kernel->callee_spill_loads) {
        gt_builder_printf(with_separator(out),
                          "the functions that it calls add %" PRIu64
                          " bytes spill stores and %" PRIu64 " bytes spill loads",
                          kernel->callee_spill_stores, kernel->callee_spill_loads);
    }
    if (kernel->reserved_vgprs) {
        gt_builder_printf(with_separator(out), "it reserves %" PRIu64 " VGPRs, more than it uses",
                          kernel->reserved_vgprs);
    }
}
