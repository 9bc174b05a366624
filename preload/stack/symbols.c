#include "preload/stack/symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/util/read_at.h"
#include "preload/base/dl_guard.h"

enum {
    SYMBOLS_PER_READ = 2048
};

struct object {
    uintptr_t address, bias, identity;
    char path[PATH_MAX];
};

static int find_object(struct dl_phdr_info *info, size_t size, void *user) {
    struct object *object = user;
    (void)size;
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type == PT_LOAD &&
            object->address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            object->bias = info->dlpi_addr;
            object->identity = (uintptr_t)info->dlpi_phdr;
            snprintf(object->path, sizeof object->path, "%s",
                     *info->dlpi_name ? info->dlpi_name : "/proc/self/exe");
            return 1;
        }
    }
    return 0;
}

/* Reads the section headers of the symbol table and of its string table. */
static bool find_tables(int fd, Elf64_Shdr *symbols, Elf64_Shdr *strings) {
    Elf64_Ehdr header;
    Elf64_Shdr section;
    *symbols = (Elf64_Shdr){0};
    if (!gt_read_at(fd, &header, sizeof header, 0) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
        return false;
    }
    for (unsigned i = 0; i < header.e_shnum && symbols->sh_type != SHT_SYMTAB; i++) {
        if (!gt_read_at(fd, &section, sizeof section, header.e_shoff + i * sizeof section)) {
            return false;
        }
        if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM) {
            *symbols = section;
        }
    }
    return symbols->sh_type && gt_read_at(fd, strings, sizeof *strings,
                                          header.e_shoff + symbols->sh_link * sizeof section);
}

/* The symbol table is read in blocks rather than mapped. A large table then costs little memory,
 * and a file that is rebuilt meanwhile cannot cause SIGBUS. */
static void search(int fd, uint64_t value, struct gt_symbol *symbol) {
    Elf64_Shdr table;
    Elf64_Shdr strings;
    Elf64_Sym *block = malloc(SYMBOLS_PER_READ * sizeof *block);
    uint64_t total = block && find_tables(fd, &table, &strings) ? table.sh_size / sizeof *block : 0;
    for (uint64_t first = 0; first < total && !*symbol->name; first += SYMBOLS_PER_READ) {
        uint64_t count = total - first < SYMBOLS_PER_READ ? total - first : SYMBOLS_PER_READ;
        if (!gt_read_at(fd, block, count * sizeof *block,
                        table.sh_offset + first * sizeof *block)) {
            break;
        }
        for (const Elf64_Sym *entry = block; entry < block + count; entry++) {
            if (value - entry->st_value < entry->st_size && entry->st_shndx != SHN_UNDEF &&
                ELF64_ST_TYPE(entry->st_info) == STT_FUNC &&
                pread(fd, symbol->name, sizeof symbol->name - 1,
                      (off_t)(strings.sh_offset + entry->st_name)) > 0) {
                break;
            }
        }
    }
    free(block);
}

void gt_symbols_find(uintptr_t address, struct gt_symbol *symbol) {
    struct object object = {.address = address};
    Dl_info info;
    *symbol = (struct gt_symbol){0};
    if (!gt_dl_guard_visit(find_object, &object)) {
        return;
    }
    symbol->object = object.identity;
    int fd = open(object.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0) {
        search(fd, address - object.bias, symbol);
        close(fd);
    } else if (dladdr((void *)address, &info) && info.dli_sname) {
        snprintf(symbol->name, sizeof symbol->name, "%s", info.dli_sname);
    }
}
