#include "preload/stack/callsite.h"

#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#include "preload/base/os.h"
#include "preload/stack/frame_step.h"
#include "preload/stack/symbols.h"

enum {
    SITE_SLOTS = 8192,
    MAX_SITES = SITE_SLOTS / 2,
    MAX_DEPTH = 8,
    MAX_OWN_FRAMES = 16,
};

/* Immutable once it is in the table. */
struct site {
    uintptr_t address;
    struct gt_public_function *answer;
    bool chained;              /* the answer lies further up */
    struct gt_frame_step step; /* and this leads there */
};

struct known_function {
    struct gt_public_function function;
    struct known_function *older;
};

static _Atomic(const struct site *) sites[SITE_SLOTS];
static _Atomic unsigned site_count;
static _Atomic(struct known_function *) newest_function;

struct unwinding {
    uintptr_t first_address;
    unsigned skipped, count;
    struct gt_frame frames[MAX_DEPTH + 1];
};

static size_t first_slot(uintptr_t address) {
    return (size_t)((address * UINT64_C(0x9e3779b97f4a7c15)) >> 32) % SITE_SLOTS;
}

static const struct site *find_site(uintptr_t address) {
    for (size_t slot = first_slot(address);; slot = (slot + 1) % SITE_SLOTS) {
        const struct site *site = atomic_load_explicit(&sites[slot], memory_order_acquire);
        if (!site || site->address == address) {
            return site;
        }
    }
}

GT_COLD static void add_site(struct site learnt) {
    struct site *site =
        !find_site(learnt.address) && site_count++ < MAX_SITES ? malloc(sizeof *site) : NULL;
    if (!site) {
        return;
    }
    *site = learnt;
    for (size_t slot = first_slot(site->address);; slot = (slot + 1) % SITE_SLOTS) {
        const struct site *empty = NULL;
        if (atomic_compare_exchange_strong(&sites[slot], &empty, site)) {
            return;
        }
    }
}

/* Two threads may add one name twice, which does no harm. */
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

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *user) {
    struct unwinding *unwinding = user;
    uintptr_t address = _Unwind_GetIP(context);
    if (!unwinding->count && address != unwinding->first_address) {
        return ++unwinding->skipped < MAX_OWN_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
    }
    unwinding->frames[unwinding->count].address = address;
    unwinding->frames[unwinding->count].stack_pointer = _Unwind_GetCFA(context);
    unwinding->frames[unwinding->count].frame_pointer =
        address ? _Unwind_GetGR(context, GT_FRAME_POINTER_REGISTER) : 0;
    return ++unwinding->count <= MAX_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* A frame that cannot be stepped over keeps the answer that it led to this time. */
static struct site inner_site(const struct unwinding *unwinding, unsigned i,
                              struct gt_public_function *answer) {
    struct site site = {.address = unwinding->frames[i].address, .answer = answer};
    /* With no answer this is stripped code, which is not worth more than a cheap step. */
    site.chained = i + 1 < unwinding->count &&
                   gt_frame_learn_step(&unwinding->frames[i], answer != NULL, &site.step);
    return site;
}

GT_COLD static struct gt_public_function *learn(uintptr_t first_address,
                                                gt_frame_classifier *classify) {
    struct unwinding unwinding = {.first_address = first_address};
    struct gt_public_function *answer = NULL;
    uintptr_t object = 0;
    unsigned inner = 0;
    _Unwind_Backtrace(note_frame, &unwinding);
    if (!unwinding.count) {
        add_site((struct site){.address = first_address});
    }
    for (; inner < unwinding.count && inner < MAX_DEPTH; inner++) {
        struct gt_symbol symbol;
        uintptr_t address = unwinding.frames[inner].address;
        const struct site *known = find_site(address);
        if (known && known->chained) {
            continue;
        }
        if (known) {
            answer = known->answer;
            break;
        }
        gt_symbols_find(address - 1, &symbol);
        enum gt_frame_role role = classify(symbol.name);
        if (role != GT_FRAME_INTERNAL || !symbol.object || (object && symbol.object != object)) {
            answer = role == GT_FRAME_PUBLIC ? function_named(symbol.name) : NULL;
            add_site((struct site){.address = address, .answer = answer});
            break;
        }
        object = symbol.object;
    }
    while (inner-- > 0) {
        add_site(inner_site(&unwinding, inner, answer));
    }
    return answer;
}

struct gt_public_function *gt_callsite_find(const void *frame, gt_frame_classifier *classify) {
    struct gt_frame_walk walk = gt_frame_start(frame);
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        uintptr_t address = gt_frame_return_address(walk);
        const struct site *site = find_site(address);
        if (site ? gt_frame_needs_unwinder(site->step) : site_count < MAX_SITES) {
            int cancel_state;
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
            struct gt_public_function *answer =
                learn(gt_frame_return_address(gt_frame_start(frame)), classify);
            if (!find_site(address)) {
                add_site((struct site){.address = address, .answer = answer});
            }
            pthread_setcancelstate(cancel_state, NULL);
            return answer;
        }
        if (!site || !site->chained) {
            return site ? site->answer : NULL;
        }
        if (!gt_frame_take_step(&walk, &site->step)) {
            return NULL;
        }
    }
    return NULL;
}
