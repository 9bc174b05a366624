/* The hook for creating an HSA queue. It adds room for gtrace's marks to HIP's queues.
 *
 * It also detects a process that uses an AMD GPU directly through HSA, as OpenMP offload does. Such
 * work passes through no HIP hook, so the user must be warned that the trace is empty or
 * incomplete. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "preload/base/config.h"
#include "preload/base/log.h"
#include "preload/hip/event_ops.h"
#include "preload/hook/backend.h"
#include "preload/hook/define.h"

enum {
    HSA_STATUS_ERROR = 0x1000,
    /* Packets that are enough for all marks in flight, and the few flushes between them. A queue's
     * size must be a power of 2. */
    ROOM_FOR_MARKS = 2 * GT_HIP_MOST_RECORDED,
};

GT_DECLARE_ENTRIES(gt_hsa_api);

static struct gt_api gt_hsa_api = {
    .vendor = GT_VENDOR_HIP,
    .library = "libhsa-runtime64",
    .first_entry = __start_gt_hsa_api_entries,
    .end_entry = __stop_gt_hsa_api_entries,
};

const struct gt_backend gt_hsa_backend = {"hsa_queue_", &gt_hsa_api};

/* Returns whether the address is in HIP's library. HIP itself creates HSA queues, sometimes in
 * calls that gtrace does not hook, so gt_reentry_depth is not enough to recognise those queues. */
static bool is_in_hip(const void *address) {
    Dl_info info;
    return dladdr(address, &info) && info.dli_fname && strstr(info.dli_fname, "libamdhip64");
}

static void note_direct_use(const char *name) {
    static _Atomic bool logged;
    if (!atomic_exchange(&logged, true) && gt_api_begin_trace()) {
        gt_api_note_unseen(name, 0);
        gt_log(
            "this process uses AMD's HSA runtime directly, as OpenMP offload does; that GPU work "
            "is not traced");
    }
}

/* hsa_agent_t is a struct that holds one 64-bit handle, so it is passed in the same way as a
 * uint64_t. */
#define QUEUE_PARAMS                                                          \
    uint64_t agent, uint32_t size, uint32_t type, void *callback, void *user, \
        uint32_t private_bytes, uint32_t group_bytes, void **out
#define QUEUE_ARGS agent, size, type, callback, user, private_bytes, group_bytes, out

/* A thread that finds a queue full waits. If the queue is held by something that only this thread
 * will end, the program hangs. With the added room, that takes as many launches as untraced. HIP
 * reads the size from the queue that it gets. */
static int create_with_room(int (*real)(QUEUE_PARAMS), QUEUE_PARAMS) {
    uint32_t asked = size;
    size = 2 * (asked > ROOM_FOR_MARKS ? asked : ROOM_FOR_MARKS);
    if (!real(QUEUE_ARGS)) {
        return 0;
    }
    size = asked;
    return real(QUEUE_ARGS);
}

static int create_queue(struct gt_entry *entry, struct gt_route route, const void *caller,
                        QUEUE_PARAMS) {
    int (*real)(QUEUE_PARAMS) = gt_hook_begin_passthrough(entry, route);
    bool is_for_hip = gt_reentry_depth > 1 || is_in_hip(caller);
    bool needs_room = is_for_hip && gt_config.started_mode != GT_MODE_OFF;
    int status = !real        ? HSA_STATUS_ERROR
                 : needs_room ? create_with_room(real, QUEUE_ARGS)
                              : real(QUEUE_ARGS);
    int saved_errno = errno;
    if (!status && !is_for_hip) {
        note_direct_use(entry->name);
    }
    errno = saved_errno;
    gt_hook_end_passthrough();
    return status;
}

/* clang-format off */
GT_DEFINE_HOOK(gt_hsa_api, int, hsa_queue_create, (.name = "hsa_queue_create"), GT_DELEGATING_BODY,
    (QUEUE_PARAMS), create_queue, (__builtin_return_address(0), QUEUE_ARGS))
/* clang-format on */
