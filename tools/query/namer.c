#include "tools/query/namer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/builder.h"
#include "tools/base/demangle.h"

static const struct {
    const char *nsys, *nvprof;
} copy_names[GT_DIRECTION_COUNT] = {
    [GT_COPY_UNKNOWN] = {"memcpy Unknown", "memcpy"},
    [GT_COPY_HOST_TO_DEVICE] = {"memcpy Host-to-Device", "memcpy HtoD"},
    [GT_COPY_DEVICE_TO_HOST] = {"memcpy Device-to-Host", "memcpy DtoH"},
    [GT_COPY_HOST_TO_ARRAY] = {"memcpy Host-to-Array", "memcpy HtoA"},
    [GT_COPY_ARRAY_TO_HOST] = {"memcpy Array-to-Host", "memcpy AtoH"},
    [GT_COPY_ARRAY_TO_ARRAY] = {"memcpy Array-to-Array", "memcpy AtoA"},
    [GT_COPY_ARRAY_TO_DEVICE] = {"memcpy Array-to-Device", "memcpy AtoD"},
    [GT_COPY_DEVICE_TO_ARRAY] = {"memcpy Device-to-Array", "memcpy DtoA"},
    [GT_COPY_DEVICE_TO_DEVICE] = {"memcpy Device-to-Device", "memcpy DtoD"},
    [GT_COPY_HOST_TO_HOST] = {"memcpy Host-to-Host", "memcpy HtoH"},
    [GT_COPY_PEER_TO_PEER] = {"memcpy Peer-to-Peer", "memcpy PtoP"},
};

static const char *const other_names[] = {
    [GT_OP_FILL] = "memset",
    [GT_OP_PREFETCH] = "prefetch",
    [GT_OP_GRAPH] = "graph launch",
};

const char *gt_direction_name(enum gt_direction direction) {
    return copy_names[direction].nsys + strlen("memcpy ");
}

const char *gt_memory_name(unsigned kind) {
    static const char *const names[] = {
        [GT_MEMORY_UNKNOWN] = "Unknown", [GT_MEMORY_PAGEABLE] = "Pageable",
        [GT_MEMORY_PINNED] = "Pinned",   [GT_MEMORY_DEVICE] = "Device",
        [GT_MEMORY_ARRAY] = "Array",     [GT_MEMORY_MANAGED] = "Managed",
    };
    return names[kind < sizeof names / sizeof *names ? kind : GT_MEMORY_UNKNOWN];
}

static const struct gt_name **slot_of(struct gt_name_cache *cache, size_t index) {
    if (index >= cache->capacity) {
        cache->by_index =
            gt_reserve(cache->by_index, &cache->capacity, index + 1, sizeof(struct gt_name *));
    }
    return &cache->by_index[index];
}

static const struct gt_name *cached(struct gt_namer *namer, struct gt_name_cache *cache,
                                    size_t index, const char *text) {
    const struct gt_name **slot = slot_of(cache, index);
    if (!*slot) {
        *slot = gt_names_add(&namer->names, text);
    }
    return *slot;
}

static const struct gt_name *kernel_name(struct gt_namer *namer, const struct gt_kernel *kernel) {
    const struct gt_name **slot = slot_of(&namer->kernels, kernel->index);
    if (!*slot) {
        enum gt_kernel_naming naming = namer->naming.kernels;
        char *demangled = naming == GT_NAMING_MANGLED ? NULL
                          : naming == GT_NAMING_BASE  ? gt_demangle_base(kernel->name)
                                                      : gt_demangle_full(kernel->name);
        struct gt_builder text = {0};
        if (kernel->range) {
            gt_builder_printf(&text, "%s/", kernel->range);
        }
        gt_builder_put(&text, demangled ? demangled : kernel->name);
        *slot = gt_names_add(&namer->names, gt_builder_text(&text));
        gt_builder_free(&text);
        free(demangled);
    }
    return *slot;
}

/* Returns a name such as "[CUDA memset]". `index` selects its entry in the cache. */
static const struct gt_name *bracketed(struct gt_namer *namer, enum gt_vendor vendor, size_t index,
                                       const char *description) {
    const struct gt_name **slot = slot_of(&namer->others, gt_vendor_slot(index, vendor));
    if (!*slot) {
        struct gt_builder text = {0};
        gt_builder_printf(&text, "[%s %s]", gt_vendor_name(vendor), description);
        *slot = gt_names_add(&namer->names, gt_builder_text(&text));
        gt_builder_free(&text);
    }
    return *slot;
}

const struct gt_name *gt_namer_find_op(struct gt_namer *namer, const struct gt_op *op) {
    if (op->kind == GT_OP_KERNEL) {
        return kernel_name(namer, op->kernel);
    }
    enum gt_vendor vendor = gt_op_vendor(op);
    if (op->kind == GT_OP_COPY) {
        return bracketed(namer, vendor, op->direction,
                         namer->naming.nvprof ? copy_names[op->direction].nvprof
                                              : copy_names[op->direction].nsys);
    }
    return bracketed(namer, vendor, GT_DIRECTION_COUNT + op->kind, other_names[op->kind]);
}

const struct gt_name *gt_namer_find_call(struct gt_namer *namer, const struct gt_call *call) {
    return cached(namer, &namer->functions, call->function->index, call->function->name);
}

const struct gt_name *gt_namer_range(struct gt_namer *namer, const struct gt_range *range) {
    gt_builder_clear(&namer->scratch);
    gt_builder_put(&namer->scratch, range->domain->name);
    gt_builder_put(&namer->scratch, ":");
    gt_builder_put(&namer->scratch, range->text);
    return gt_names_add(&namer->names, gt_builder_text(&namer->scratch));
}

size_t gt_range_operator_length(const char *text) {
    static const char id[] = ", op_id = ";
    static const char seq[] = ", seq = ";
    const char *end = strstr(text, id);
    if (!end || !isdigit((unsigned char)end[strlen(id)])) {
        return 0;
    }
    const char *numbered = strstr(text, seq);
    return (size_t)((numbered && numbered < end ? numbered : end) - text);
}

static void clear_cache(struct gt_name_cache *cache) {
    free(cache->by_index);
    *cache = (struct gt_name_cache){0};
}

void gt_namer_end_trace(struct gt_namer *namer) {
    clear_cache(&namer->kernels);
    clear_cache(&namer->functions);
}

void gt_namer_free(struct gt_namer *namer) {
    gt_namer_end_trace(namer);
    clear_cache(&namer->others);
    gt_names_free(&namer->names);
    gt_builder_free(&namer->scratch);
}
