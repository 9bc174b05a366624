/* The exported dlsym, which gives a program the hook in place of a hooked function. glibc's dlsym
 * uses its return address to decide which objects RTLD_NEXT and RTLD_DEFAULT search. So the entry
 * point is written in assembly, and passes a lookup on by jumping to glibc's dlsym rather than
 * calling it.
 *
 * Allocators and sanitizers call dlsym before anything is initialised. The path that passes a
 * lookup on therefore calls no function that they could have replaced. */
#include <errno.h>

#include "preload/base/loader.h"
#include "preload/base/os.h"
#include "preload/hook/backend.h"
#include "preload/hook/resolve.h"

/* The assembly below relies on this struct being returned in two registers. */
struct decision {
    void *answer;
    gt_dlsym_function *jump_to; /* glibc's dlsym, or NULL to return `answer` */
};

struct decision gt_dlsym_decide(void *handle, const char *name, const void *caller);

static bool starts_with(const char *name, const char *prefix) {
    while (*prefix && *name == *prefix) {
        name++;
        prefix++;
    }
    return !*prefix;
}

__attribute__((used)) struct decision gt_dlsym_decide(void *handle, const char *name,
                                                      const void *caller) {
    struct decision decision = {NULL, gt_loader_real_dlsym()};
    for (const struct gt_backend *const *backend = gt_backends; name && *backend; backend++) {
        if (!gt_reentry_depth && starts_with(name, (*backend)->prefix)) {
            int saved_errno = errno;
            gt_reentry_depth++;
            if (gt_resolve_look_up((*backend)->api, handle, name, caller, &decision.answer)) {
                decision.jump_to = NULL;
            }
            gt_reentry_depth--;
            errno = saved_errno;
        }
    }
    return decision;
}

/* Calls gt_resolve_bind for the GPU libraries that are already loaded at start-up. Its lookups
 * clear any pending dlerror message, so they are best done before the program has one. */
__attribute__((constructor)) static void bind_linked(void) {
    int saved_errno = errno;
    gt_reentry_depth++;
    for (const struct gt_backend *const *backend = gt_backends; *backend; backend++) {
        gt_resolve_bind((*backend)->api);
    }
    gt_reentry_depth--;
    errno = saved_errno;
}

#if defined(__x86_64__)
__asm__(".pushsection .text\n"
        ".globl dlsym\n"
        ".type dlsym, @function\n"
        "dlsym:\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    mov (%rsp), %rdx\n"
        "    sub $24, %rsp\n"
        "    .cfi_adjust_cfa_offset 24\n"
        "    mov %rdi, (%rsp)\n"
        "    mov %rsi, 8(%rsp)\n"
        "    call gt_dlsym_decide\n"
        "    mov (%rsp), %rdi\n"
        "    mov 8(%rsp), %rsi\n"
        "    add $24, %rsp\n"
        "    .cfi_adjust_cfa_offset -24\n"
        "    test %rdx, %rdx\n"
        "    jz 1f\n"
        "    jmp *%rdx\n"
        "1:  ret\n"
        "    .cfi_endproc\n"
        ".size dlsym, . - dlsym\n"
        ".popsection\n");
#elif defined(__aarch64__)
/* Hints 34, 25 and 29 are bti c, paciasp and autiasp. They are given by number because older
 * assemblers lack the names; older processors ignore them. The jump uses x16 because a function
 * that is guarded by BTI accepts an indirect jump only through x16 or x17. */
#ifdef __ARM_FEATURE_PAC_DEFAULT
#define RETURN_ADDRESS_HINT(number) "    hint " #number "\n    .cfi_window_save\n"
#else
#define RETURN_ADDRESS_HINT(number)
#endif
/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl dlsym\n"
        ".type dlsym, %function\n"
        "dlsym:\n"
        "    .cfi_startproc\n"
        "    hint 34\n"
        "    mov x2, x30\n"
        RETURN_ADDRESS_HINT(25)
        "    stp x29, x30, [sp, -32]!\n"
        "    .cfi_def_cfa_offset 32\n"
        "    .cfi_offset x29, -32\n"
        "    .cfi_offset x30, -24\n"
        "    mov x29, sp\n"
        "    stp x0, x1, [sp, 16]\n"
        "    bl gt_dlsym_decide\n"
        "    mov x16, x1\n"
        "    ldp x2, x1, [sp, 16]\n"
        "    ldp x29, x30, [sp], 32\n"
        "    .cfi_restore x29\n"
        "    .cfi_restore x30\n"
        "    .cfi_def_cfa_offset 0\n"
        RETURN_ADDRESS_HINT(29)
        "    cbz x16, 1f\n"
        "    mov x0, x2\n"
        "    br x16\n"
        "1:  ret\n"
        "    .cfi_endproc\n"
        ".size dlsym, . - dlsym\n"
        ".popsection\n");
/* clang-format on */
#else
#error "dlsym's entry is written for x86-64 and aarch64 only"
#endif
