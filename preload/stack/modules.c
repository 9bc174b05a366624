#include "preload/stack/modules.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/util/idmap.h"
#include "preload/output/queue.h"

enum {
    MOST_BUILD_ID_BYTES = 64
};

static const char own_file[] = "/proc/self/exe";
static struct gt_idmap ids; /* by name and build id */

static int read_unloads(struct dl_phdr_info *info, size_t size, void *unloads) {
    (void)size;
    *(uint64_t *)unloads = info->dlpi_subs;
    return 1;
}

uint64_t gt_modules_unloads(void) {
    uint64_t unloads = 0;
    dl_iterate_phdr(read_unloads, &unloads);
    return unloads;
}

struct search {
    const uintptr_t *addresses;
    struct gt_module *modules;
    size_t count, found;
};

static int search_module(struct dl_phdr_info *info, size_t size, void *user) {
    struct search *search = user;
    (void)size;
    for (const Elf64_Phdr *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        for (size_t i = 0; part->p_type == PT_LOAD && part->p_flags & PF_X && i < search->count;
             i++) {
            if (search->addresses[i] - 1 - info->dlpi_addr - part->p_vaddr < part->p_memsz) {
                search->modules[i] = (struct gt_module){info->dlpi_addr, info->dlpi_name,
                                                        info->dlpi_phdr, info->dlpi_phnum};
                search->found++;
            }
        }
    }
    return search->found == search->count;
}

void gt_modules_find(const uintptr_t *addresses, struct gt_module *modules, size_t count) {
    memset(modules, 0, count * sizeof *modules);
    dl_iterate_phdr(search_module, &(struct search){addresses, modules, count, 0});
}

static bool is_loaded(const struct gt_module *module, const Elf64_Phdr *notes) {
    for (const Elf64_Phdr *part = module->parts; part < module->parts + module->part_count;
         part++) {
        if (part->p_type == PT_LOAD && notes->p_vaddr >= part->p_vaddr &&
            notes->p_vaddr + notes->p_memsz <= part->p_vaddr + part->p_memsz) {
            return true;
        }
    }
    return false;
}

static size_t padded(size_t size, size_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

/* From memory, since the file may have been replaced. */
static struct gt_text build_id_of(const struct gt_module *module) {
    for (const Elf64_Phdr *part = module->parts; part < module->parts + module->part_count;
         part++) {
        const char *notes = (const char *)(module->bias + part->p_vaddr);
        size_t size = part->p_type == PT_NOTE && is_loaded(module, part) ? part->p_memsz : 0;
        size_t alignment = part->p_align == 8 ? 8 : 4;
        for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
            Elf64_Nhdr note;
            memcpy(&note, notes + at, sizeof note);
            size_t content = padded(at + sizeof note + note.n_namesz, alignment);
            if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
                content + note.n_descsz <= size && note.n_descsz <= MOST_BUILD_ID_BYTES &&
                memcmp(notes + at + sizeof note, "GNU", sizeof "GNU") == 0) {
                return (struct gt_text){notes + content, note.n_descsz};
            }
            at = padded(content + note.n_descsz, alignment);
        }
    }
    return gt_text_of(NULL);
}

static uint64_t define(const char *name, struct gt_text build_id, const struct stat *file) {
    char digits[2 * MOST_BUILD_ID_BYTES + 1] = "";
    for (size_t i = 0; i < build_id.size; i++) {
        snprintf(digits + 2 * i, 3, "%02x", (unsigned char)build_id.data[i]);
    }
    char *path = realpath(name, NULL);
    uint64_t id = gt_define(&(struct gt_record){
        GT_REC_MODULE,
        .module = {0, (uint64_t)file->st_size,
                   (uint64_t)file->st_mtim.tv_sec * GT_SECOND + (uint64_t)file->st_mtim.tv_nsec,
                   gt_text_of(path               ? path
                              : name == own_file ? program_invocation_name
                                                 : name),
                   gt_text_of(digits)}});
    free(path);
    return id;
}

uint64_t gt_module_id(const struct gt_module *module) {
    const char *name = *module->name ? module->name : own_file;
    struct gt_text build_id = build_id_of(module);
    struct stat file = {0};
    /* Without a build id, only these tell one build from the next. */
    if (!build_id.size && stat(name, &file) != 0) {
        file = (struct stat){0};
    }
    uint64_t key = gt_hash_bytes(GT_HASH_START, name, strlen(name));
    key = gt_hash_bytes(key, build_id.data, build_id.size);
    key = gt_hash_bytes(key, &file.st_mtim, sizeof file.st_mtim);
    uint64_t id = (uintptr_t)gt_idmap_get(&ids, key);
    if (!id) {
        id = define(name, build_id, &file);
        gt_idmap_put(&ids, key, (void *)(uintptr_t)id);
    }
    return id;
}

void gt_modules_reset_after_fork(void) {
    ids = (struct gt_idmap){0};
}
