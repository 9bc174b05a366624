/* The entry points through which gtrace hears of the program's use of the dynamic loader. The
 * exported dlsym gives a program the hook in place of a hooked function. glibc's dlsym uses its
 * return address to decide which objects RTLD_NEXT and RTLD_DEFAULT search, so the entry point is a
 * stub, which passes a lookup on by jumping to glibc's dlsym rather than calling it.
 *
 * Allocators and sanitizers call dlsym before anything is initialised. The path that passes a
 * lookup on therefore calls no function that they could have replaced. */
#include <errno.h>
#include <unistd.h>

#include "preload/base/loader.h"
#include "preload/base/os.h"
#include "preload/hook/backend.h"
#include "preload/hook/bypass.h"
#include "preload/hook/lookup.h"
#include "preload/hook/nccl.h"
#include "preload/hook/resolve.h"
#include "preload/python/interpreter.h"

static _Atomic bool started;

static struct gt_decision decide(const struct gt_lookup *lookup) {
    struct gt_decision decision = {NULL, lookup->real};
    if (gt_reentry_depth || !lookup->name) {
        return decision;
    }
    if (started && lookup->handle != RTLD_DEFAULT && lookup->handle != RTLD_NEXT) {
        int saved_errno = errno;
        gt_reentry_depth++;
        gt_bypass_opened(lookup->handle);
        gt_reentry_depth--;
        errno = saved_errno;
    }
    if (started && gt_nccl_may_have(lookup->name)) {
        int saved_errno = errno;
        gt_reentry_depth++;
        if (gt_nccl_is_hooked(lookup->name) && gt_lookup_answer(NULL, lookup, &decision.answer)) {
            decision.jump_to = NULL;
        }
        gt_reentry_depth--;
        errno = saved_errno;
    }
    for (const struct gt_backend *const *backend = gt_backends; *backend && decision.jump_to;
         backend++) {
        if (gt_backend_may_have(*backend, lookup->name)) {
            int saved_errno = errno;
            gt_reentry_depth++;
            if ((*backend)->api->looked_up) {
                (*backend)->api->looked_up(lookup->name, lookup->caller);
            }
            if (gt_lookup_answer((*backend)->api, lookup, &decision.answer)) {
                decision.jump_to = NULL;
            }
            gt_reentry_depth--;
            errno = saved_errno;
        }
    }
    return decision;
}

static struct gt_decision on_dlsym(const struct gt_stub *stub, void *const *arguments,
                                   const void *caller) {
    return decide(
        &(struct gt_lookup){arguments[0], arguments[1], NULL, caller,
                            stub->target ? stub->target : (void *)gt_loader_real_dlsym()});
}

/* gtrace cannot export dlvsym, which it needs for finding glibc's dlsym. */
static struct gt_decision on_dlvsym(const struct gt_stub *stub, void *const *arguments,
                                    const void *caller) {
    return decide(&(struct gt_lookup){arguments[0], arguments[2] ? arguments[1] : NULL,
                                      arguments[2], caller, stub->target});
}

__attribute__((used, visibility("hidden"))) struct gt_stub gt_dlsym_stub = {.decide = on_dlsym};

__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl dlsym\n"
        ".type dlsym, %function\n"
        "dlsym:\n"
        ".cfi_startproc\n" GT_STUB_CODE("gt_dlsym_stub") ".cfi_endproc\n"
                                                         ".size dlsym, . - dlsym\n"
                                                         ".popsection\n");

extern void asan_init(void) __asm__("__asan_init") __attribute__((weak));
extern void tsan_init(void) __asm__("__tsan_init") __attribute__((weak));

/* Runs for an object that starts ahead of gtrace. Returns whether that is a plugin, which an
 * earlier constructor has opened. `environ` is NULL until libc has started, and a sanitizer may not
 * have started either. */
static bool meet_early_object(const void *address) {
    if (!environ || asan_init || tsan_init) {
        return false;
    }
    for (const struct gt_backend *const *backend = gt_backends; *backend; backend++) {
        if ((*backend)->api->before_constructors) {
            (*backend)->api->before_constructors();
        }
    }
    gt_bypass_prepare(on_dlsym, on_dlvsym);
    return !gt_loader_loaded_at_start(address);
}

GT_EXPORT void on_object_loaded(void) __asm__("__gmon_start__");

/* The _init function that the compiler gives each shared library calls __gmon_start__, a hook for
 * gprof, if any object defines it. That is after the library's relocation and before its
 * constructors. A program that is built for gprof has its own, and keeps it.
 *
 * Wrapping dlopen would be too late for the constructors, and would make gtrace the caller whose
 * RUNPATH and $ORIGIN count. */
void on_object_loaded(void) {
    gt_python_library_loaded();
    if ((started || meet_early_object(__builtin_return_address(0))) && !gt_reentry_depth) {
        int saved_errno = errno;
        gt_reentry_depth++;
        gt_bypass_loaded(__builtin_return_address(0));
        gt_reentry_depth--;
        errno = saved_errno;
    }
}

/* Binds the GPU libraries that are already loaded at start-up. The lookups clear any pending
 * dlerror message, so they are best done before the program has one.
 *
 * NVTX also loads this library into a child that was started without LD_PRELOAD, and into a dlmopen
 * namespace. Such a copy would see only some of the calls, so it redirects none. */
__attribute__((constructor)) static void start(void) {
    int saved_errno = errno;
    gt_reentry_depth++;
    for (const struct gt_backend *const *backend = gt_backends; *backend; backend++) {
        gt_resolve_bind((*backend)->api);
    }
    if (gt_loader_is_preloaded()) {
        gt_bypass_prepare(on_dlsym, on_dlvsym);
        gt_bypass_start();
        started = true;
    }
    gt_reentry_depth--;
    errno = saved_errno;
}
