/* Describes the CUDA driver to the vendor-neutral hook code. It also hooks cuGetProcAddress,
 * through which the CUDA runtime gets its driver functions, so that the runtime is given gtrace's
 * hooks. */
#include <errno.h>
#include <string.h>

#include "preload/cuda/event_ops.h"
#include "preload/cuda/hook.h"
#include "preload/cuda/kernels.h"
#include "preload/cuda/memory.h"
#include "preload/cuda/naming.h"
#include "preload/cuda/profiler.h"
#include "preload/cuda/start.h"
#include "preload/cuda/streams.h"
#include "preload/hook/backend.h"

enum {
    FIRST_PER_THREAD_VERSION = 7000
};

GT_DECLARE_ENTRIES(gt_cu_api);

static uint64_t launch_flags(void) {
    return gt_cu_ops.launches_block() ? GT_WORK_STARTS_IN_CALL | GT_WORK_ENDS_IN_CALL : 0;
}

struct gt_api gt_cu_api = {
    .vendor = GT_VENDOR_CUDA,
    .library = "libcuda.so",
    .first_entry = __start_gt_cu_api_entries,
    .end_entry = __stop_gt_cu_api_entries,
    .no_target = CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND,
    .bind = gt_cu_driver_bind,
    .admit = gt_cu_start_admit,
    .function_id = gt_cu_function_id,
    .meaning_of = gt_cu_meaning_of,
    .describe_result = gt_cu_describe_result,
    .copy_flags = gt_cu_copy_flags,
    .launch_flags = launch_flags,
    .known_stream = gt_cu_stream_known,
    .valid_stream = gt_cu_stream_valid,
    .is_captured = gt_cu_stream_is_captured,
    .load_kernel = gt_cu_kernel_load,
    .profiler = &gt_cu_profiler,
    .has_chains = true,
};

const struct gt_backend gt_cu_backend = {"cu", &gt_cu_api};

/* Returns the entry of the variant that cuGetProcAddress is documented to give: the newest one that
 * is no newer than `version`, in its per-thread form if `flags` asks for that and there is one. */
static struct gt_entry *entry_for_query(const char *name, int version, cuuint64_t flags) {
    struct gt_entry *legacy = NULL;
    struct gt_entry *per_thread = NULL;
    GT_FOR_EACH_ENTRY(&gt_cu_api, at) {
        struct gt_entry *entry = *at;
        struct gt_entry **newest = entry->per_thread ? &per_thread : &legacy;
        bool exists_in_version =
            entry->since <= version && (!entry->per_thread || version >= FIRST_PER_THREAD_VERSION);
        if (exists_in_version && strcmp(entry->name, name) == 0 &&
            (!*newest || entry->since > (*newest)->since)) {
            *newest = entry;
        }
    }
    return (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) && per_thread ? per_thread
                                                                                 : legacy;
}

static struct gt_entry cuGetProcAddress_entry;

/* Returns whether `found` is a variant whose parameters gtrace knows. A request for a CUDA version
 * after GT_CU_KNOWN_VERSION may give a variant with other parameters. So it counts as known only if
 * a request for GT_CU_KNOWN_VERSION gives the same address. */
static bool is_known_variant(const char *name, int version, cuuint64_t flags, const void *found) {
    PFN_cuGetProcAddress_v11030 query = cuGetProcAddress_entry.in_library;
    void *known = NULL;
    return version <= GT_CU_KNOWN_VERSION ||
           (query && query(name, &known, GT_CU_KNOWN_VERSION, flags) == CUDA_SUCCESS &&
            known == found);
}

/* Returns the address to give the program in place of the driver's answer, `found`. */
static void *hook_for(const char *name, int version, cuuint64_t flags, void *found) {
    struct gt_entry *entry = entry_for_query(name, version, flags);
    if (!entry) {
        return found;
    }
    /* If the driver returned the address of one of its exports, that shows which variant it
     * chose. */
    void *hook = found == entry->in_library ? entry->direct_hook
                                            : gt_resolve_by_address(&gt_cu_api, name, found);
    if (hook) {
        return hook;
    }
    if (!is_known_variant(name, version, flags, found)) {
        gt_api_note_unseen(name, version);
        return found;
    }
    entry->queried = found;
    return entry->direct_hook;
}

/* The hook for both variants of cuGetProcAddress. Only cuGetProcAddress_v2 has `status`. */
static CUresult get_address(struct gt_entry *entry, struct gt_route route, const char *name,
                            void **found, int version, cuuint64_t flags,
                            CUdriverProcAddressQueryResult *status) {
    CUresult result = gt_cu_api.no_target;
    void *real = gt_hook_begin_passthrough(entry, route);
    if (real && entry == &cuGetProcAddress_entry) {
        result = ((PFN_cuGetProcAddress_v11030)real)(name, found, version, flags);
    } else if (real) {
        result = ((PFN_cuGetProcAddress_v12000)real)(name, found, version, flags, status);
    }
    if (result == CUDA_SUCCESS && gt_reentry_depth == 1 && gt_cu_api.bound && name && found &&
        *found) {
        int saved_errno = errno;
        *found = hook_for(name, version, flags, *found);
        errno = saved_errno;
    }
    gt_hook_end_passthrough();
    return result;
}

/* clang-format off */
GT_DEFINE_HOOK(gt_cu_api, CUresult, cuGetProcAddress, (.name = "cuGetProcAddress", .since = 11030),
    GT_DELEGATING_BODY, (const char *name, void **found, int version, cuuint64_t flags),
    get_address, (name, found, version, flags, NULL))
GT_DEFINE_HOOK(gt_cu_api, CUresult, cuGetProcAddress_v2,
    (.name = "cuGetProcAddress", .since = 12000), GT_DELEGATING_BODY,
    (const char *name, void **found, int version, cuuint64_t flags,
     CUdriverProcAddressQueryResult *status),
    get_address, (name, found, version, flags, status))
/* clang-format on */
