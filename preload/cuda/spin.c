#include "preload/cuda/spin.h"

#include <stddef.h>

#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n.balign 16\n.global " #name "\n.hidden " #name "\n" #name ":\n" \
            ".incbin \"" path "\"\n.byte 0\n.popsection")

EMBED(gt_cu_spin_ptx, "preload/cuda/spin.ptx");

#ifdef GT_SPIN_BINARY
EMBED(gt_cu_spin_fatbin, GT_SPIN_BINARY);
extern const char gt_cu_spin_fatbin[];
#endif

const void *gt_cu_spin_binary(void) {
#ifdef GT_SPIN_BINARY
    return *gt_cu_spin_fatbin ? gt_cu_spin_fatbin : NULL;
#else
    return NULL;
#endif
}
