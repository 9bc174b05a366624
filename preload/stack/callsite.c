#include "preload/stack/callsite.h"

#include <stdlib.h>
#include <string.h>

#include "preload/base/os.h"
#include "preload/stack/symbols.h"
#include "preload/stack/unwinder.h"

enum {
    CACHE_SLOTS = 8192,
    MAX_ENTRIES = CACHE_SLOTS / 2,
    MAX_DEPTH = 8,
    MAX_OWN_FRAMES = 16,
};

/* What is known about one return address. If `ask_caller` is false, the search for the public
 * function ends here with `function`. An entry never changes once it is in the cache. */
struct cache_entry {
    uintptr_t address;
    struct gt_public_function *function; /* may be NULL */
    bool ask_caller;                     /* the search goes on to the caller's frame */
    struct gt_frame_step step;           /* how to reach the caller's frame */
};

struct known_function {
    struct gt_public_function function;
    struct known_function *older;
};

/* A lock-free hash table with linear probing. Entries are never removed, and the table is never
 * more than half full, so every search ends. */
static _Atomic(const struct cache_entry *) cache[CACHE_SLOTS];
static _Atomic unsigned entry_count;
static _Atomic(struct known_function *) newest_function;

struct unwinding {
    uintptr_t first_address;
    unsigned skipped, count;
    struct gt_frame frames[MAX_DEPTH + 1];
};

static size_t first_slot(uintptr_t address) {
    return (size_t)((address * UINT64_C(0x9e3779b97f4a7c15)) >> 32) % CACHE_SLOTS;
}

static const struct cache_entry *find_entry(uintptr_t address) {
    for (size_t slot = first_slot(address);; slot = (slot + 1) % CACHE_SLOTS) {
        const struct cache_entry *entry = atomic_load_explicit(&cache[slot], memory_order_acquire);
        if (!entry || entry->address == address) {
            return entry;
        }
    }
}

GT_COLD static void add_entry(struct cache_entry learnt) {
    struct cache_entry *entry =
        !find_entry(learnt.address) && entry_count++ < MAX_ENTRIES ? malloc(sizeof *entry) : NULL;
    if (!entry) {
        return;
    }
    *entry = learnt;
    for (size_t slot = first_slot(entry->address);; slot = (slot + 1) % CACHE_SLOTS) {
        const struct cache_entry *empty = NULL;
        if (atomic_compare_exchange_strong(&cache[slot], &empty, entry)) {
            return;
        }
    }
}

/* Finds or adds the function with this name. Returns NULL when out of memory. Two threads may race
 * and add the same name twice, which is harmless. */
static struct gt_public_function *function_named(const char *name) {
    struct known_function *known = newest_function;
    while (known && strcmp(known->function.name, name) != 0) {
        known = known->older;
    }
    if (!known && (known = calloc(1, sizeof *known))) {
        memcpy(known->function.name, name, strlen(name));
        known->older = newest_function;
        while (!atomic_compare_exchange_weak(&newest_function, &known->older, known)) {
        }
    }
    return known ? &known->function : NULL;
}

/* Collects the stack frames from `first_address` outward, after skipping gtrace's own. */
static bool note_frame(const struct gt_frame frames[2], void *user) {
    struct unwinding *unwinding = user;
    if (!unwinding->count && frames[1].address != unwinding->first_address) {
        return ++unwinding->skipped < MAX_OWN_FRAMES;
    }
    unwinding->frames[unwinding->count] = frames[1];
    return ++unwinding->count <= MAX_DEPTH;
}

/* Makes the cache entry for frame `i`, which is inside the runtime. `function` is the public
 * function that this unwinding found, or NULL. If no step to the caller's frame can be learnt, the
 * entry gives that same result for every later call. */
static struct cache_entry inner_entry(const struct unwinding *unwinding, unsigned i,
                                      struct gt_public_function *function) {
    struct cache_entry entry = {.address = unwinding->frames[i].address, .function = function};
    /* If no public function was found, this is probably stripped code, where later searches would
     * find none either. A step is then accepted only if it follows a frame pointer, which is
     * cheap. */
    entry.ask_caller = i + 1 < unwinding->count &&
                       gt_frame_learn_step(&unwinding->frames[i], function != NULL, &entry.step);
    return entry;
}

/* Unwinds the stack from `first_address` and returns the public function, or NULL. It caches an
 * entry for each frame that it searches. The search ends at a frame that `classify` does not call
 * internal, or that is in a different ELF object from the first. */
GT_COLD static struct gt_public_function *unwind_and_cache(uintptr_t first_address,
                                                           gt_frame_classifier *classify) {
    struct unwinding unwinding = {.first_address = first_address};
    struct gt_public_function *function = NULL;
    uintptr_t object = 0;
    unsigned inner = 0;
    gt_unwinder_visit(note_frame, &unwinding);
    if (!unwinding.count) {
        add_entry((struct cache_entry){.address = first_address});
    }
    for (; inner < unwinding.count && inner < MAX_DEPTH; inner++) {
        struct gt_symbol symbol;
        uintptr_t address = unwinding.frames[inner].address;
        const struct cache_entry *known = find_entry(address);
        if (known && known->ask_caller) {
            continue;
        }
        if (known) {
            function = known->function;
            break;
        }
        gt_symbols_find(address - 1, &symbol);
        enum gt_frame_role role = classify(symbol.name);
        if (role != GT_FRAME_INTERNAL || !symbol.object || (object && symbol.object != object)) {
            function = role == GT_FRAME_PUBLIC ? function_named(symbol.name) : NULL;
            add_entry((struct cache_entry){.address = address, .function = function});
            break;
        }
        object = symbol.object;
    }
    while (inner-- > 0) {
        add_entry(inner_entry(&unwinding, inner, function));
    }
    return function;
}

struct gt_public_function *gt_callsite_find(const void *frame, gt_frame_classifier *classify) {
    struct gt_frame_walk walk = gt_frame_start(frame);
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        uintptr_t address = gt_frame_return_address(walk);
        const struct cache_entry *entry = find_entry(address);
        /* Unwind if only the unwinder can step over this frame, or if the address is unknown and
         * the cache still has room for it. */
        if (entry ? gt_frame_needs_unwinder(entry->step) : entry_count < MAX_ENTRIES) {
            int cancel_state;
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
            struct gt_public_function *function =
                unwind_and_cache(gt_frame_return_address(gt_frame_start(frame)), classify);
            if (!find_entry(address)) {
                add_entry((struct cache_entry){.address = address, .function = function});
            }
            pthread_setcancelstate(cancel_state, NULL);
            return function;
        }
        if (!entry || !entry->ask_caller) {
            return entry ? entry->function : NULL;
        }
        if (!gt_frame_take_step(&walk, &entry->step)) {
            return NULL;
        }
    }
    return NULL;
}
