/* The function around a code address, from its object's .symtab or, failing that, .dynsym. */
#ifndef GT_PRELOAD_STACK_SYMBOLS_H
#define GT_PRELOAD_STACK_SYMBOLS_H

#include <stdint.h>

struct gt_symbol {
    uintptr_t object; /* the same for all addresses in one object; 0 outside any */
    char name[64];    /* empty if there is none; cut if it is longer */
};

/* Reads the file, so the result is worth keeping. Call it with no lock held. */
void gt_symbols_find(uintptr_t address, struct gt_symbol *symbol);

#endif
