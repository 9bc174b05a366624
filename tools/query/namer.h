/*
 * Gives operations, functions and ranges the names that reports show. Each kernel is demangled only
 * once in a trace. Equal names share one gt_name, even across traces, so they compare by pointer.
 */
#ifndef GT_TOOLS_QUERY_NAMER_H
#define GT_TOOLS_QUERY_NAMER_H

#include "tools/base/builder.h"
#include "tools/base/names.h"
#include "tools/model/trace.h"

enum gt_kernel_naming {
    GT_NAMING_DEMANGLED,
    GT_NAMING_BASE,
    GT_NAMING_MANGLED,
};

struct gt_naming {
    enum gt_kernel_naming kernels;
    bool nvprof; /* use nvprof's names for copies: HtoD, not Host-to-Device */
};

struct gt_name_cache {
    const struct gt_name **by_index;
    size_t capacity;
};

/* The names made so far, and caches for finding them. Set `naming`, and zero the rest. */
struct gt_namer {
    struct gt_naming naming;
    struct gt_names names;
    struct gt_name_cache kernels, functions, others;
    struct gt_builder scratch;
};

static inline enum gt_vendor gt_op_vendor(const struct gt_op *op) {
    return op->stream->context->device->vendor;
}

/*
 * Returns "HIP" or "CUDA". A damaged trace may hold any number for a vendor, so every value but
 * HIP's counts as CUDA.
 */
static inline const char *gt_vendor_name(enum gt_vendor vendor) {
    return vendor == GT_VENDOR_HIP ? "HIP" : "CUDA";
}

/* Returns "Host-to-Device", "Device-to-Host" and so on. */
const char *gt_direction_name(enum gt_direction direction);

/* Returns "Pageable", "Pinned", "Device" and so on, for a gt_memory_kind. */
const char *gt_memory_name(unsigned kind);

/* Returns a position in an array that has two entries for each index: CUDA's, and then HIP's. */
static inline size_t gt_vendor_slot(size_t index, enum gt_vendor vendor) {
    return 2 * index + (vendor == GT_VENDOR_HIP);
}

/* The slow paths of gt_namer_op and gt_namer_call, for a name that is not in the cache. */
const struct gt_name *gt_namer_find_op(struct gt_namer *namer, const struct gt_op *op);
const struct gt_name *gt_namer_find_call(struct gt_namer *namer, const struct gt_call *call);

static inline const struct gt_name *gt_name_cached(const struct gt_name_cache *cache,
                                                   size_t index) {
    return index < cache->capacity ? cache->by_index[index] : NULL;
}

static inline const struct gt_name *gt_namer_op(struct gt_namer *namer, const struct gt_op *op) {
    const struct gt_name *name =
        op->kind == GT_OP_KERNEL ? gt_name_cached(&namer->kernels, op->kernel->index) : NULL;
    return name ? name : gt_namer_find_op(namer, op);
}

static inline const struct gt_name *gt_namer_call(struct gt_namer *namer,
                                                  const struct gt_call *call) {
    const struct gt_name *name = gt_name_cached(&namer->functions, call->function->index);
    return name ? name : gt_namer_find_call(namer, call);
}

/* Returns the range's name, in the form DOMAIN:TEXT. */
const struct gt_name *gt_namer_range(struct gt_namer *namer, const struct gt_range *range);

/*
 * Returns the length of the operator's name in the text of a range from PyTorch's emit_nvtx, such
 * as "aten::mm, seq = 7, op_id = 9, sizes = [[2, 3]]". Returns 0 for any other text.
 */
size_t gt_range_operator_length(const char *text);

/*
 * Empties the caches. Call it after each trace, because the next trace has its own indexes for
 * kernels and functions.
 */
void gt_namer_end_trace(struct gt_namer *namer);

void gt_namer_free(struct gt_namer *namer);

#endif
