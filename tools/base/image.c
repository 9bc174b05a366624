#include "tools/base/image.h"

static bool find_symbols(struct gt_image *image, struct gt_error *error) {
    for (size_t i = 1; i < image->section_count; i++) {
        struct gt_image_section section;
        if (!gt_image_section(image, i, &section, error)) {
            return false;
        }
        uint32_t type = section.header.sh_type;
        if (type == SHT_SYMTAB_SHNDX) {
            image->large_indices = elf_getdata(section.handle, NULL);
        } else if (type == SHT_SYMTAB || (type == SHT_DYNSYM && !image->symbols)) {
            image->symbols = elf_getdata(section.handle, NULL);
            if (!image->symbols) {
                return gt_fail(error, GT_ERROR_FILE, "its symbol table cannot be read (%s)",
                               elf_errmsg(-1));
            }
            image->symbol_names = section.header.sh_link;
            image->symbol_count =
                image->symbols->d_size / gelf_fsize(image->elf, ELF_T_SYM, 1, EV_CURRENT);
        }
    }
    return true;
}

bool gt_image_open(struct gt_image *image, struct gt_bytes bytes, struct gt_error *error) {
    elf_version(EV_CURRENT);
    *image = (struct gt_image){.bytes = bytes, .elf = elf_memory((char *)bytes.data, bytes.size)};
    if (!image->elf || !gelf_getehdr(image->elf, &image->header)) {
        return gt_fail(error, GT_ERROR_FILE, "its ELF header is not valid");
    }
    /* If the section table lies past the end of the file, libelf reports 0 sections and no
     * error. */
    if (elf_getshdrnum(image->elf, &image->section_count) != 0 || !image->section_count ||
        elf_getshdrstrndx(image->elf, &image->section_names) != 0) {
        return gt_fail(error, GT_ERROR_FILE, "its section table is missing or cut short");
    }
    return find_symbols(image, error);
}

void gt_image_close(struct gt_image *image) {
    elf_end(image->elf);
}

bool gt_image_check_end(const struct gt_image *image, struct gt_error *error) {
    const GElf_Ehdr *header = &image->header;
    return !header->e_phnum ||
           gt_lies_within(header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize,
                          image->bytes.size) ||
           gt_fail(error, GT_ERROR_FILE, "its table of program headers is cut short");
}

bool gt_image_section(const struct gt_image *image, size_t index, struct gt_image_section *section,
                      struct gt_error *error) {
    *section = (struct gt_image_section){.name = "", .handle = elf_getscn(image->elf, index)};
    if (!section->handle || !gelf_getshdr(section->handle, &section->header)) {
        return gt_fail(error, GT_ERROR_FILE, "it has no section %zu", index);
    }
    const char *name = elf_strptr(image->elf, image->section_names, section->header.sh_name);
    if (!name) {
        return gt_fail(error, GT_ERROR_FILE, "the name of section %zu cannot be read", index);
    }
    section->name = name;
    return true;
}

bool gt_image_contents(const struct gt_image *image, const struct gt_image_section *section,
                       struct gt_bytes *contents, struct gt_error *error) {
    const GElf_Shdr *header = &section->header;
    *contents = (struct gt_bytes){image->bytes.data, 0};
    if (header->sh_type == SHT_NOBITS ||
        !gt_lies_within(header->sh_offset, header->sh_size, image->bytes.size)) {
        return gt_fail(error, GT_ERROR_FILE, "section %s lies outside it", section->name);
    }
    *contents = (struct gt_bytes){image->bytes.data + header->sh_offset, header->sh_size};
    return true;
}

bool gt_image_symbol(const struct gt_image *image, size_t index, struct gt_image_symbol *symbol,
                     struct gt_error *error) {
    Elf32_Word large = 0;
    const char *name = NULL;
    *symbol = (struct gt_image_symbol){.name = ""};
    if (index >= image->symbol_count ||
        !gelf_getsymshndx(image->symbols, image->large_indices, (int)index, &symbol->entry,
                          &large) ||
        !(name = elf_strptr(image->elf, image->symbol_names, symbol->entry.st_name))) {
        return gt_fail(error, GT_ERROR_FILE, "symbol %zu cannot be read", index);
    }
    size_t section = symbol->entry.st_shndx;
    if (section == SHN_XINDEX) {
        section = large;
    } else if (section >= SHN_LORESERVE) {
        section = 0;
    }
    if (section >= image->section_count) {
        return gt_fail(error, GT_ERROR_FILE, "symbol %s lies in a section that is not there", name);
    }
    symbol->name = name;
    symbol->section = section;
    return true;
}
