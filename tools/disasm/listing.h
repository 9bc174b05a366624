/* The instructions of some functions of one code object, with their source lines. */
#ifndef GT_TOOLS_DISASM_LISTING_H
#define GT_TOOLS_DISASM_LISTING_H

#include <stdint.h>

#include "tools/base/names.h"

#define GT_NO_OFFSET UINT64_MAX

/* Within a listing, equal lines have the same address. */
struct gt_source_line {
    const char *file;
    unsigned line;
    const char *function;                    /* the base name of an inlined function, or "" */
    const struct gt_source_line *inlined_at; /* NULL if the line was not inlined */
};

struct gt_instruction {
    uint64_t offset; /* from the start of the function; GT_NO_OFFSET in PTX */
    /* In the disassembler's words, except that a place in the function is given as its offset. */
    const char *text;
    const char *shape; /* the text without its addresses, which change when other code does */
    uint64_t target;   /* the offset that it branches or refers to, or GT_NO_OFFSET */
    const struct gt_source_line *source; /* NULL if the binary gives none */
    /* The symbol of the subroutine that it belongs to, or NULL. ptxas puts the functions that a
     * kernel calls after the kernel's own code. */
    const char *subroutine;
};

struct gt_function_listing {
    const char *name; /* mangled */
    struct gt_instruction *instructions;
    size_t count, capacity;
    size_t padding; /* how many of the last instructions only fill the space up to the next code */
};

/* It owns every string and line that its instructions point to. */
struct gt_asm_listing {
    struct gt_function_listing *functions;
    size_t function_count;
    size_t undecoded; /* the instructions that the disassembler did not know */
    struct gt_names texts, line_keys;
    struct gt_source_line **lines;
    size_t line_capacity;
};

/* Gives the listing an empty function for each name, in the same order. */
void gt_asm_listing_init(struct gt_asm_listing *listing, const char *const *names, size_t count);

/* Also accepts a zeroed listing, and leaves one. */
void gt_asm_listing_free(struct gt_asm_listing *listing);

/* Returns the listing's own copy of `text`. */
const char *gt_asm_listing_text(struct gt_asm_listing *listing, const char *text)
    __attribute__((returns_nonnull));

/* Returns the listing's own copy of `line`, whose `inlined_at` must be such a copy too. */
const struct gt_source_line *gt_asm_listing_line(struct gt_asm_listing *listing,
                                                 struct gt_source_line line)
    __attribute__((returns_nonnull));

/* Appends an instruction, whose text loses its surplus blanks. The result is valid until the next
 * is added. */
struct gt_instruction *gt_asm_listing_add(struct gt_asm_listing *listing,
                                          struct gt_function_listing *function, uint64_t offset,
                                          const char *text) __attribute__((returns_nonnull));

/* Returns the index of the first instruction at or after `offset`. */
size_t gt_function_listing_find(const struct gt_function_listing *function, uint64_t offset);

#endif
