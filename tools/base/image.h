/* Checked access, through libelf, to the sections and symbols of a GPU's ELF file in memory. */
#ifndef GT_TOOLS_BASE_IMAGE_H
#define GT_TOOLS_BASE_IMAGE_H

#include <gelf.h>

#include "tools/base/bytes.h"
#include "tools/base/error.h"

struct gt_image {
    struct gt_bytes bytes;
    Elf *elf;
    GElf_Ehdr header;
    size_t section_count, symbol_count;
    size_t section_names, symbol_names;
    Elf_Data *symbols, *large_indices;
};

struct gt_image_section {
    const char *name;
    GElf_Shdr header;
    Elf_Scn *handle;
};

struct gt_image_symbol {
    const char *name;
    GElf_Sym entry;
    size_t section; /* 0 if the symbol is in no section */
};

/* Opens the ELF file in `bytes`, which must outlive the image. Call gt_image_close even after a
 * failure. */
bool gt_image_open(struct gt_image *image, struct gt_bytes bytes, struct gt_error *error);
void gt_image_close(struct gt_image *image);

/* Fails if the program headers are truncated. They are the last part of a cubin, and inspect reads
 * nothing from them, so only this check notices a file that was cut there. */
bool gt_image_check_end(const struct gt_image *image, struct gt_error *error);

bool gt_image_section(const struct gt_image *image, size_t index, struct gt_image_section *section,
                      struct gt_error *error);
bool gt_image_contents(const struct gt_image *image, const struct gt_image_section *section,
                       struct gt_bytes *contents, struct gt_error *error);
bool gt_image_symbol(const struct gt_image *image, size_t index, struct gt_image_symbol *symbol,
                     struct gt_error *error);

#endif
