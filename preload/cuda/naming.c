#include "preload/cuda/naming.h"

#include <ctype.h>
#include <string.h>

#include "preload/core/callsite.h"
#include "preload/core/queue.h"

/* cudaMemcpy_ptds, cudaGetDeviceProperties_v2, cudaMalloc.part.0 and __cudaLaunchKernel are all
 * public; libcudart_static_1f25... and __cudart123 are the runtime's own. */
static enum gt_frame_role classify(char *name) {
    const char *start = name + strspn(name, "_");
    if (strncmp(start, "cuda", 4) == 0 && isupper((unsigned char)start[4])) {
        size_t length = strcspn(start, "_.@");
        memmove(name, start, length);
        name[length] = '\0';
        return GT_FRAME_PUBLIC;
    }
    return !*name || strstr(name, "cudart") ? GT_FRAME_INTERNAL : GT_FRAME_FOREIGN;
}

static bool is_principal(const char *starts, const char *name) {
    for (;; starts++) {
        const char *at = name;
        while (*at && *at == *starts) {
            at++;
            starts++;
        }
        if (!*starts || *starts == '|') {
            return true;
        }
        if (!(starts = strchr(starts, '|'))) {
            return false;
        }
    }
}

static uint64_t define_once(_Atomic uint64_t *id, const char *name, enum gt_layer layer,
                            enum gt_call_kind kind) {
    if (!gt_is_defined(*id)) {
        *id = gt_define(&(struct gt_record){
            GT_REC_FUNCTION, .function = {0, GT_VENDOR_CUDA, layer, kind, gt_text_of(name)}});
    }
    return *id;
}

uint64_t gt_cu_function_id(struct gt_cu_entry *entry, const void *frame) {
    struct gt_public_function *caller = entry->runtime ? gt_callsite_find(frame, classify) : NULL;
    if (caller && is_principal(entry->runtime, caller->name)) {
        return define_once(&caller->id, caller->name, GT_LAYER_RUNTIME, entry->kind);
    }
    return define_once(&entry->id, entry->name, GT_LAYER_DRIVER, entry->kind);
}
