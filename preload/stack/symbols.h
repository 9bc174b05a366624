/* Finds the name of the function that contains a code address, in the .symtab of its ELF file or,
 * if there is none, in the .dynsym. */
#ifndef GT_PRELOAD_STACK_SYMBOLS_H
#define GT_PRELOAD_STACK_SYMBOLS_H

#include <stdint.h>

struct gt_symbol {
    uintptr_t object; /* identifies the loaded object; 0 if the address is in none */
    char name[64];    /* empty if no symbol was found; truncated if too long */
};

/* Fills in `symbol` for the address. This reads the ELF file on every call, so cache the result. It
 * takes the dynamic loader's lock, so call it with no lock held. */
void gt_symbols_find(uintptr_t address, struct gt_symbol *symbol);

#endif
