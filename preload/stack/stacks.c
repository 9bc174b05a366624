#include "preload/stack/stacks.h"

#include <stdlib.h>

#include "formats/util/hash.h"
#include "formats/util/idmap.h"
#include "preload/base/config.h"
#include "preload/base/dl_guard.h"
#include "preload/output/queue.h"
#include "preload/stack/modules.h"
#include "preload/stack/unwinder.h"

enum {
    MOST_FRAMES = 1 << 17,
    /* Under a size limit, every segment repeats the definitions of all stack frames. So at most one
     * stack frame is defined for each LIMIT_BYTES_PER_FRAME bytes of the limit. */
    LIMIT_BYTES_PER_FRAME = 256,
};

static struct {
    struct gt_lock lock; /* guards both tables, and the calls of gt_module_id */
    /* The ids of whole stacks, by a hash of their return addresses. The hash includes the number of
     * unloaded libraries, because after an unload the same address may be different code. */
    struct gt_idmap by_addresses;
    struct gt_idmap frames; /* the ids of frames, by a hash of caller, module and offset */
} cache;

static size_t most_frames(void) {
    uint64_t allowed = gt_config.max_bytes / LIMIT_BYTES_PER_FRAME;
    return allowed && allowed < MOST_FRAMES ? allowed : MOST_FRAMES;
}

/* Finds or defines a stack frame. Returns 0 if the limit on frames is reached. Needs the lock. */
static uint64_t frame_id(uint64_t caller, uint64_t module, uint64_t offset) {
    uint64_t key = gt_hash_mix(gt_hash_mix(gt_hash_mix(0, caller), module), offset);
    uint64_t id = (uintptr_t)gt_idmap_get(&cache.frames, key);
    if (!id && cache.frames.count < most_frames()) {
        struct gt_rec_frame frame = {.caller = caller, .module = module, .offset = offset};
        id = gt_define(&(struct gt_record){GT_REC_FRAME, .frame = frame});
        gt_idmap_put(&cache.frames, key, (void *)(uintptr_t)id);
    }
    return id;
}

/* Defines the frames from the outermost inward, and returns the id of the innermost, or 0. It
 * leaves out gtrace's own frames, such as that of a hook for NCCL, which it recognises because
 * addresses[0] is always in this library. Needs the lock. */
static uint64_t define_frames(const uintptr_t *addresses, const struct gt_module *modules,
                              size_t count) {
    uint64_t id = 0;
    uint64_t module_id = 0;
    for (size_t i = count; i--;) {
        if (modules[i].headers == modules[0].headers) {
            continue;
        }
        if (i + 1 == count || modules[i].headers != modules[i + 1].headers) {
            module_id = modules[i].headers ? gt_module_id(&modules[i]) : 0;
        }
        if (!(id = frame_id(id, module_id, addresses[i] - modules[i].bias))) {
            break;
        }
    }
    return id;
}

/* Defines a stack and caches its id. The table holds the id plus 1, so that it also remembers a
 * stack whose id is 0. */
static uint64_t add_stack(const uintptr_t *addresses, size_t count, uint64_t hash) {
    struct gt_module *modules = malloc(count * sizeof *modules);
    if (!modules) {
        return 0;
    }
    gt_modules_find(addresses, modules, count);
    gt_lock(&cache.lock);
    uint64_t id = define_frames(addresses, modules, count);
    if (cache.by_addresses.count >= MOST_FRAMES) {
        gt_idmap_clear(&cache.by_addresses, NULL);
    }
    gt_idmap_put(&cache.by_addresses, hash, (void *)(uintptr_t)(id + 1));
    gt_unlock(&cache.lock);
    free(modules);
    return id;
}

__attribute__((noinline)) uint64_t gt_stacks_take(void) {
    static _Atomic uint64_t unloads_at_flush;
    uintptr_t addresses[GT_MOST_STACK_DEPTH];
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    gt_dl_guard_enter();
    uint64_t unloads = gt_modules_unloads();
    if (GT_LOAD_RELAXED(unloads_at_flush) != unloads &&
        atomic_exchange(&unloads_at_flush, unloads) != unloads) {
        gt_unwinder_flush();
    }
    size_t count = gt_unwinder_walk(addresses, GT_MOST_STACK_DEPTH);
    uint64_t hash = unloads;
    for (size_t i = 0; i < count; i++) {
        hash = gt_hash_mix(hash, addresses[i]);
    }
    gt_lock(&cache.lock);
    uint64_t id_plus_1 = (uintptr_t)gt_idmap_get(&cache.by_addresses, hash);
    gt_unlock(&cache.lock);
    uint64_t id = 0;
    if (id_plus_1) {
        id = id_plus_1 - 1;
    } else if (count) {
        id = add_stack(addresses, count, hash);
    }
    gt_dl_guard_leave();
    pthread_setcancelstate(cancel_state, NULL);
    return id;
}

void gt_stacks_reset_after_fork(void) {
    cache = (__typeof__(cache)){0};
    gt_modules_reset_after_fork();
}
