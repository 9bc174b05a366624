/* libunwind is opened privately, because as a dependency it would take over C++ exceptions.
 *
 * It also tests addresses by writing them to a pipe, whose low descriptors a program may close and
 * use again for its own files. So it is refused the pipe, and given another way to read memory. */
#include "preload/stack/unwinder.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "preload/base/loader.h"
#include "preload/base/os.h"

#define QUOTED(name) #name
#define SYMBOL(name) QUOTED(name)

enum {
    PAGE_BYTES = 4096, /* the smallest, of which a larger page is a whole number */
    KERNEL_SIGSET_BYTES = 8,
};

/* libunwind 1.6 stops at the first function that signs its return address. */
#ifdef __aarch64__
static const bool libunwind_serves = false;
#else
static const bool libunwind_serves = true;
#endif

static _Atomic bool tried;
static struct gt_wakeup opened;
static _Atomic(__typeof__(&unw_backtrace)) backtrace;
static __typeof__(&unw_flush_cache) flush_cache;
static unw_addr_space_t *space;
static int (*next_pipe2)(int *, int);

static GT_THREAD_LOCAL bool in_libunwind;
static GT_THREAD_LOCAL uintptr_t readable_page; /* during one walk */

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

/* The kernel reads the new mask before it looks at `how`, which is invalid, so nothing changes. */
static bool is_readable(uintptr_t address) {
    uintptr_t last_page = (address + sizeof(unw_word_t) - 1) / PAGE_BYTES;
    if (address < PAGE_BYTES) {
        return false;
    }
    if (in_libunwind && address / PAGE_BYTES == readable_page && last_page == readable_page) {
        return true;
    }
    int saved_errno = errno;
    bool readable =
        syscall(SYS_rt_sigprocmask, ~0, address, NULL, KERNEL_SIGSET_BYTES) == 0 || errno != EFAULT;
    errno = saved_errno;
    readable_page = readable ? last_page : 0;
    return readable;
}

/* The program may use the same copy of libunwind, and then comes here too. */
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
    /* libunwind takes a lock at the very end of a thread, which crashes ThreadSanitizer. */
    if (gt_loader_find(RTLD_DEFAULT, "__tsan_init")) {
        return;
    }
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    /* The packages' copy has another name, or the program's plugins would get it for their own. */
    library = library ? library : dlopen("libgtrace-unwind.so", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        return;
    }
    __typeof__(&unw_get_accessors) accessors = gt_loader_find(library, SYMBOL(unw_get_accessors));
    __typeof__(&unw_backtrace) found = gt_loader_find(library, "unw_backtrace");
    flush_cache = gt_loader_find(library, SYMBOL(unw_flush_cache));
    space = gt_loader_find(library, SYMBOL(unw_local_addr_space));
    if (accessors && found && flush_cache && space) {
        in_libunwind = true;
        accessors(*space)->access_mem = access_memory;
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

/* On a thread of its own, which leaves the caller's dlerror alone. The wait keeps the program from
 * forking meanwhile. It is bounded because the caller may hold the loader's lock. */
void gt_unwinder_prepare(void) {
    if (libunwind_serves && !atomic_exchange(&tried, true) &&
        gt_start_thread(open_in_background) == 0) {
        gt_wakeup_wait(&opened, 50 * GT_MS);
    }
}

struct walk {
    uintptr_t *addresses;
    size_t count, capacity;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *user) {
    struct walk *walk = user;
    uintptr_t address = _Unwind_GetIP(context);
    if (address) {
        walk->addresses[walk->count++] = address;
    }
    return address && walk->count < walk->capacity ? _URC_NO_REASON : _URC_END_OF_STACK;
}

size_t gt_unwinder_walk(uintptr_t *addresses, size_t capacity) {
    __typeof__(&unw_backtrace) by_libunwind = backtrace;
    if (!by_libunwind) {
        struct walk walk = {.capacity = capacity};
        walk.addresses = addresses;
        _Unwind_Backtrace(add_frame, &walk);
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
        flush_cache(*space, 0, 0);
    }
}
