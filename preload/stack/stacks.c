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
    MOST_DEPTH = 128,
    MOST_FRAMES = 1 << 17,
    /* Under a size limit, every segment states them all again. */
    LIMIT_BYTES_A_FRAME = 256,
};

static struct {
    struct gt_lock lock;
    struct gt_idmap by_addresses; /* whole stacks, by those and the count of unloaded libraries */
    struct gt_idmap frames;
} self;

static size_t most_frames(void) {
    uint64_t allowed = gt_config.max_bytes / LIMIT_BYTES_A_FRAME;
    return allowed && allowed < MOST_FRAMES ? allowed : MOST_FRAMES;
}

/* With the lock. Returns 0 if there are too many. */
static uint64_t frame_id(uint64_t caller, uint64_t module, uint64_t offset) {
    uint64_t key = gt_hash_mix(gt_hash_mix(gt_hash_mix(0, caller), module), offset);
    uint64_t id = (uintptr_t)gt_idmap_get(&self.frames, key);
    if (!id && self.frames.count < most_frames()) {
        id = gt_define(&(struct gt_record){GT_REC_FRAME, .frame = {0, caller, module, offset}});
        gt_idmap_put(&self.frames, key, (void *)(uintptr_t)id);
    }
    return id;
}

/* With the lock. The innermost frame is ours, and so shows which module is. */
static uint64_t define(const uintptr_t *addresses, const struct gt_module *modules, size_t count) {
    size_t own = 0;
    while (own < count && modules[own].parts == modules[0].parts) {
        own++;
    }
    uint64_t id = 0;
    uint64_t module_id = 0;
    for (size_t i = count; i-- > own;) {
        if (i + 1 == count || modules[i].parts != modules[i + 1].parts) {
            module_id = modules[i].parts ? gt_module_id(&modules[i]) : 0;
        }
        if (!(id = frame_id(id, module_id, addresses[i] - modules[i].bias))) {
            break;
        }
    }
    return id;
}

/* The table holds the id plus 1, so that it also remembers a stack that got none. */
static uint64_t learn(const uintptr_t *addresses, size_t count, uint64_t hash) {
    struct gt_module *modules = malloc(count * sizeof *modules);
    if (!modules) {
        return 0;
    }
    gt_modules_find(addresses, modules, count);
    gt_lock(&self.lock);
    uint64_t id = define(addresses, modules, count);
    if (self.by_addresses.count >= MOST_FRAMES) {
        gt_idmap_clear(&self.by_addresses, NULL);
    }
    gt_idmap_put(&self.by_addresses, hash, (void *)(uintptr_t)(id + 1));
    gt_unlock(&self.lock);
    free(modules);
    return id;
}

__attribute__((noinline)) uint64_t gt_stacks_take(void) {
    static _Atomic uint64_t flushed;
    uintptr_t addresses[MOST_DEPTH];
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    gt_dl_guard_enter();
    uint64_t unloads = gt_modules_unloads();
    if (GT_LOAD_RELAXED(flushed) != unloads && atomic_exchange(&flushed, unloads) != unloads) {
        gt_unwinder_flush();
    }
    size_t count = gt_unwinder_walk(addresses, MOST_DEPTH);
    uint64_t hash = unloads;
    for (size_t i = 0; i < count; i++) {
        hash = gt_hash_mix(hash, addresses[i]);
    }
    gt_lock(&self.lock);
    uint64_t known = (uintptr_t)gt_idmap_get(&self.by_addresses, hash);
    gt_unlock(&self.lock);
    uint64_t id = known ? known - 1 : count ? learn(addresses, count, hash) : 0;
    gt_dl_guard_leave();
    pthread_setcancelstate(cancel_state, NULL);
    return id;
}

void gt_stacks_reset_after_fork(void) {
    self = (__typeof__(self)){0};
    gt_modules_reset_after_fork();
}
