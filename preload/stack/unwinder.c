/* libunwind is loaded with RTLD_LOCAL, because as an ordinary dependency it would take over the
 * program's C++ exceptions.
 *
 * libunwind tests whether an address is readable by writing from it to a pipe. The program may
 * close the pipe's low descriptors and reuse the numbers for its own files, which libunwind would
 * then corrupt. So this file makes libunwind's pipe2 call fail, and gives it another way to read
 * memory. */
#include "preload/stack/unwinder.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "preload/base/dl_guard.h"
#include "preload/base/loader.h"
#include "preload/base/os.h"
#include "preload/base/readable.h"

#define QUOTED(name) #name
#define SYMBOL(name) QUOTED(name)

enum {
    PAGE_BYTES = 4096, /* the smallest page size; larger ones are multiples of it */
};

/* On aarch64, libunwind 1.6 stops at the first function that signs its return address. */
#ifdef __aarch64__
static const bool use_libunwind = false;
#else
static const bool use_libunwind = true;
#endif

static _Atomic bool tried;
static struct gt_wakeup opened;
/* libunwind's unw_backtrace, or NULL until libunwind is ready. It is set last, so a thread that
 * sees it set may also use `flush_cache` and `address_space`. */
static _Atomic(__typeof__(&unw_backtrace)) backtrace;
static __typeof__(&unw_flush_cache) flush_cache;
static unw_addr_space_t *address_space;
static int (*next_pipe2)(int *, int);

static GT_THREAD_LOCAL bool in_libunwind;
static GT_THREAD_LOCAL uintptr_t readable_page; /* the last page found readable in this walk */

__attribute__((constructor)) static void find_next(void) {
    next_pipe2 = gt_loader_find(RTLD_NEXT, "pipe2");
}

GT_EXPORT int pipe2(int ends[2], int flags) {
    if (in_libunwind) {
        errno = ENOSYS;
        return -1;
    }
    return next_pipe2 ? next_pipe2(ends, flags) : (int)syscall(SYS_pipe2, ends, flags);
}

static bool is_readable(uintptr_t address) {
    uintptr_t last_byte = address + sizeof(unw_word_t) - 1;
    uintptr_t last_page = last_byte / PAGE_BYTES;
    if (in_libunwind && readable_page && address / PAGE_BYTES == readable_page &&
        last_page == readable_page) {
        return true;
    }
    int saved_errno = errno;
    bool readable = gt_is_readable((const void *)address, sizeof(unw_word_t));
    errno = saved_errno;
    readable_page = readable ? last_page : 0;
    return readable;
}

/* Replaces libunwind's access_mem callback. If the program uses the same copy of libunwind, its own
 * unwinding also calls this function, so it must support writes too. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static int
access_memory(unw_addr_space_t unused, unw_word_t address, unw_word_t *value, int write,
              void *cursor) {
    (void)unused;
    (void)cursor;
    if (write) {
        *(unw_word_t *)address = *value;
    } else if (is_readable(address)) {
        *value = *(const unw_word_t *)address;
    } else {
        return -UNW_EINVAL;
    }
    return 0;
}

static void open_library(void) {
    /* Do without libunwind under ThreadSanitizer, which crashes when libunwind takes a lock at the
     * very end of a thread. */
    if (gt_loader_find(RTLD_DEFAULT, "__tsan_init")) {
        return;
    }
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    /* gtrace's packages ship a copy of libunwind under another name, so that the program's plugins
     * do not bind to that copy when they ask for libunwind. */
    library = library ? library : dlopen("libgtrace-unwind.so", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        return;
    }
    __typeof__(&unw_get_accessors) accessors = gt_loader_find(library, SYMBOL(unw_get_accessors));
    __typeof__(&unw_backtrace) found = gt_loader_find(library, "unw_backtrace");
    flush_cache = gt_loader_find(library, SYMBOL(unw_flush_cache));
    address_space = gt_loader_find(library, SYMBOL(unw_local_addr_space));
    if (accessors && found && flush_cache && address_space) {
        in_libunwind = true;
        accessors(*address_space)->access_mem = access_memory;
        in_libunwind = false;
        backtrace = found;
    }
}

static void *open_in_background(void *unused) {
    gt_become_background("gtrace-open");
    open_library();
    gt_wakeup_post(&opened);
    return unused;
}

/* libunwind is loaded on a separate thread, so that the caller's dlerror is untouched. The caller
 * waits, so that it does not fork in the middle of the dlopen. The wait has a timeout because the
 * caller may itself hold the dynamic loader's lock. */
void gt_unwinder_prepare(void) {
    if (use_libunwind && !atomic_exchange(&tried, true) &&
        gt_start_thread(open_in_background) == 0) {
        gt_wakeup_wait(&opened, 50 * GT_MS);
    }
}

/* The code of Python's greenlet module, or zeros. Greenlets take turns on one stack, so the words
 * above the frame that started one may be another's. Either unwinder would crash on them. */
static _Atomic uintptr_t greenlet_start, greenlet_bytes;

void gt_unwinder_note_object(const struct dl_phdr_info *object) {
    const void *function = gt_loader_definition(object, "PyInit__greenlet");
    const Elf64_Phdr *segment = function ? gt_loader_segment_at(object, function) : NULL;
    if (segment) {
        greenlet_start = object->dlpi_addr + segment->p_vaddr;
        greenlet_bytes = segment->p_memsz;
    }
}

struct visit {
    gt_frame_visitor *visit;
    void *user;
    struct gt_frame frames[2];
    bool is_complete;
};

/* The visitor runs outside the guard, so that it may take locks. */
static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *user) {
    struct visit *visit = user;
    uintptr_t address = _Unwind_GetIP(context);
    visit->is_complete = !address || address - greenlet_start < greenlet_bytes;
    if (visit->is_complete) {
        return _URC_END_OF_STACK;
    }
    visit->frames[0] = visit->frames[1];
    visit->frames[1] = (struct gt_frame){address, _Unwind_GetCFA(context),
                                         _Unwind_GetGR(context, GT_FRAME_POINTER_REGISTER)};
    gt_dl_guard_leave();
    bool goes_on = visit->visit(visit->frames, visit->user);
    gt_dl_guard_enter();
    return goes_on ? _URC_NO_REASON : _URC_END_OF_STACK;
}

bool gt_unwinder_visit(gt_frame_visitor *visitor, void *user) {
    struct visit visit = {.visit = visitor, .user = user};
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    gt_dl_guard_enter();
    _Unwind_Backtrace(visit_frame, &visit);
    gt_dl_guard_leave();
    pthread_setcancelstate(cancel_state, NULL);
    return visit.is_complete;
}

struct walk {
    uintptr_t *addresses;
    size_t count, capacity;
};

static bool add_address(const struct gt_frame frames[2], void *user) {
    struct walk *walk = user;
    walk->addresses[walk->count++] = frames[1].address;
    return walk->count < walk->capacity;
}

size_t gt_unwinder_walk(uintptr_t *addresses, size_t capacity) {
    __typeof__(&unw_backtrace) by_libunwind = backtrace;
    if (!by_libunwind || greenlet_bytes) {
        struct walk walk = {.capacity = capacity};
        walk.addresses = addresses;
        _Unwind_Backtrace(visit_frame, &(struct visit){.visit = add_address, .user = &walk});
        return walk.count;
    }
    in_libunwind = true;
    readable_page = 0;
    int count = by_libunwind((void **)addresses, (int)capacity);
    in_libunwind = false;
    return count > 0 ? (size_t)count : 0;
}

void gt_unwinder_flush(void) {
    if (backtrace) {
        flush_cache(*address_space, 0, 0);
    }
}
