/* Part of the stand-in CUPTI, in builds with a sanitizer. Sanitizers abort a program that opens a
 * library with RTLD_DEEPBIND, so this file gives the real CUPTI a dlopen that drops the flag. */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *open_plainly(const char *path, int flags) {
    return dlopen(path, flags & ~RTLD_DEEPBIND);
}

/* Returns an entry of the library's dynamic section. The loader has already made the addresses in
 * that section absolute. */
static uintptr_t dynamic_value(const struct link_map *library, Elf64_Sxword tag) {
    const Elf64_Dyn *entry = library->l_ld;
    while (entry->d_tag != tag && entry->d_tag != DT_NULL) {
        entry++;
    }
    return entry->d_un.d_val;
}

__attribute__((constructor)) static void replace_cuptis_dlopen(void) {
    const struct link_map *cupti = dlopen("libcupti.so.13", RTLD_LAZY | RTLD_NOLOAD);
    const Elf64_Rela *slots = (const Elf64_Rela *)dynamic_value(cupti, DT_JMPREL);
    const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic_value(cupti, DT_SYMTAB);
    const char *names = (const char *)dynamic_value(cupti, DT_STRTAB);
    size_t page_bytes = (size_t)getpagesize();
    for (size_t i = 0; i < dynamic_value(cupti, DT_PLTRELSZ) / sizeof *slots; i++) {
        uintptr_t slot = cupti->l_addr + slots[i].r_offset;
        if (strcmp(names + symbols[ELF64_R_SYM(slots[i].r_info)].st_name, "dlopen") != 0) {
            continue;
        }
        if (mprotect((void *)(slot - slot % page_bytes), page_bytes, PROT_READ | PROT_WRITE)) {
            abort();
        }
        *(uintptr_t *)slot = (uintptr_t)open_plainly;
    }
}
