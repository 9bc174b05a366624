#include "preload/core/callsite.h"

#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#include "preload/core/os.h"
#include "preload/core/symbols.h"

enum {
    SITE_SLOTS = 8192,
    MAX_SITES = SITE_SLOTS / 2,
    MAX_DEPTH = 8,
    MAX_OWN_FRAMES = 16,
    MAX_FRAME_BYTES = 1 << 20,
    MAX_FIXED_FRAME_BYTES = 2048,
    CALLEE_SAVED_REGISTERS = 6,
    FRAME_POINTER_REGISTER = 6, /* rbp, by its DWARF number */
};

/* What a frame pointer points at. */
struct frame_record {
    uintptr_t frame_pointer;
    uintptr_t return_address;
};

/* Immutable once it is in the table. */
struct site {
    uintptr_t address;
    struct gt_public_function *answer;
    bool chained;         /* the answer lies further up, and the two fields below lead there */
    uint16_t frame_words; /* 0 if the frame pointer marks the frame's end */
    uint16_t saved_at;    /* how many words before that end the caller's frame pointer is, or 0 */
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
    struct {
        uintptr_t address, stack_pointer, frame_pointer;
    } frames[MAX_DEPTH + 1];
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
        address ? _Unwind_GetGR(context, FRAME_POINTER_REGISTER) : 0;
    return ++unwinding->count <= MAX_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Where a frame that has taken the frame pointer's register keeps its caller's value, or 0. The
 * words are another function's, so to a sanitizer they are out of bounds. */
__attribute__((no_sanitize("address"))) static uint16_t
find_saved(const uintptr_t *frame_end, size_t frame_words, uintptr_t value) {
    for (size_t back = 2; back <= frame_words && back < 2 + CALLEE_SAVED_REGISTERS; back++) {
        if (*(frame_end - back) == value) {
            return (uint16_t)back;
        }
    }
    return 0;
}

/* A frame that cannot be stepped over keeps the answer that it led to this time. */
static struct site inner_site(const struct unwinding *unwinding, unsigned i,
                              struct gt_public_function *answer) {
    struct site site = {.address = unwinding->frames[i].address, .answer = answer};
    if (i + 1 >= unwinding->count) {
        return site;
    }
    uintptr_t end = unwinding->frames[i + 1].stack_pointer;
    uintptr_t bytes = end - unwinding->frames[i].stack_pointer;
    uintptr_t callers = unwinding->frames[i + 1].frame_pointer;
    if (unwinding->frames[i].frame_pointer + sizeof(struct frame_record) == end) {
        site.chained = true;
        site.saved_at = sizeof(struct frame_record) / sizeof(uintptr_t);
    } else if (answer && bytes && bytes <= MAX_FIXED_FRAME_BYTES) {
        /* With no answer this is stripped code, which is not worth a walk at every call. */
        bool kept = unwinding->frames[i].frame_pointer == callers;
        site.frame_words = (uint16_t)(bytes / sizeof(uintptr_t));
        site.saved_at = kept ? 0 : find_saved((const uintptr_t *)end, site.frame_words, callers);
        site.chained = kept || site.saved_at;
    }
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
    const struct frame_record *record = frame;
    const uintptr_t *stack = (const uintptr_t *)(record + 1);
    uintptr_t frame_pointer = record->frame_pointer;
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        uintptr_t address = stack[-1];
        const struct site *site = find_site(address);
        if (!site && site_count < MAX_SITES) {
            int cancel_state;
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
            struct gt_public_function *answer = learn(record->return_address, classify);
            if (!find_site(address)) {
                add_site((struct site){.address = address, .answer = answer});
            }
            pthread_setcancelstate(cancel_state, NULL);
            return answer;
        }
        if (!site || !site->chained) {
            return site ? site->answer : NULL;
        }
        /* Only if other code has been loaded at a known address can this be out of range. */
        if (!site->frame_words && frame_pointer - (uintptr_t)stack >= MAX_FRAME_BYTES) {
            return NULL;
        }
        stack = site->frame_words ? stack + site->frame_words
                                  : (const uintptr_t *)(frame_pointer + sizeof *record);
        frame_pointer = site->saved_at ? *(stack - site->saved_at) : frame_pointer;
    }
    return NULL;
}
