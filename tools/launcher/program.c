#include "tools/launcher/program.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "formats/util/read_at.h"

enum {
    MAX_SEGMENTS = 64,
    MAX_DYNAMIC_ENTRIES = 1024,
};

struct elf {
    int fd;
    Elf64_Phdr segments[MAX_SEGMENTS];
    size_t segment_count;
};

bool gt_program_is_asan(const char *library) {
    const char *name = basename(library);
    return strstr(name, "libasan.so") == name || strstr(name, "libclang_rt.asan") == name;
}

static bool is_runnable(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool locate(const char *name, char path[PATH_MAX]) {
    if (strchr(name, '/')) {
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX;
    }
    const char *list = getenv("PATH");
    list = list ? list : "/bin:/usr/bin";
    do {
        int size = (int)strcspn(list, ":");
        if (snprintf(path, PATH_MAX, "%.*s%s%s", size, list, size ? "/" : "", name) < PATH_MAX &&
            is_runnable(path)) {
            return true;
        }
        list += size;
    } while (*list++);
    return false;
}

static bool read_segments(struct elf *elf) {
    Elf64_Ehdr header;
    if (!gt_read_at(elf->fd, &header, sizeof header, 0) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > MAX_SEGMENTS) {
        return false;
    }
    elf->segment_count = header.e_phnum;
    return gt_read_at(elf->fd, elf->segments, header.e_phnum * sizeof(Elf64_Phdr), header.e_phoff);
}

static const Elf64_Phdr *find_segment(const struct elf *elf, uint32_t type) {
    for (size_t i = 0; i < elf->segment_count; i++) {
        if (elf->segments[i].p_type == type) {
            return &elf->segments[i];
        }
    }
    return NULL;
}

/*
 * Reads the string at a virtual address. Leaves `name` empty if no ELF segment holds the address.
 */
static void read_name(const struct elf *elf, uint64_t address, char name[NAME_MAX + 1]) {
    ssize_t size = 0;
    for (size_t i = 0; i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        uint64_t inside = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && inside < segment->p_filesz) {
            size = pread(elf->fd, name, NAME_MAX, (off_t)(segment->p_offset + inside));
        }
    }
    name[size > 0 ? size : 0] = '\0';
}

static void read_dynamic(const struct elf *elf, struct gt_program *program) {
    Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
    const Elf64_Phdr *dynamic = find_segment(elf, PT_DYNAMIC);
    size_t count = dynamic ? dynamic->p_filesz / sizeof *entries : 0;
    count = count < MAX_DYNAMIC_ENTRIES ? count : MAX_DYNAMIC_ENTRIES;
    if (!count || !gt_read_at(elf->fd, entries, count * sizeof *entries, dynamic->p_offset)) {
        return;
    }
    uint64_t strings = 0;
    for (size_t i = 0; i < count; i++) {
        strings = entries[i].d_tag == DT_STRTAB ? entries[i].d_un.d_ptr : strings;
        /*
         * The program may be ld.so itself. Like a static program, ld.so has no PT_INTERP, but it
         * does honour LD_PRELOAD. It is recognised by having a DT_SONAME.
         */
        program->is_static = program->is_static && entries[i].d_tag != DT_SONAME;
    }
    for (size_t i = 0; i < count; i++) {
        char name[NAME_MAX + 1];
        if (entries[i].d_tag == DT_NEEDED) {
            read_name(elf, strings + entries[i].d_un.d_val, name);
            if (gt_program_is_asan(name)) {
                snprintf(program->asan, sizeof program->asan, "%s", name);
            }
        }
    }
}

static bool gains_privilege(const char *path, const struct stat *status) {
    return ((status->st_mode & S_ISUID) && status->st_uid != getuid()) ||
           ((status->st_mode & S_ISGID) && status->st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

struct gt_program gt_program_inspect(const char *name) {
    struct gt_program program = {0};
    char path[PATH_MAX];
    struct stat status;
    if (!locate(name, path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return program;
    }
    program.privileged = gains_privilege(path, &status);
    struct elf elf = {.fd = open(path, O_RDONLY | O_CLOEXEC)};
    if (elf.fd < 0) {
        return program;
    }
    if (read_segments(&elf)) {
        program.is_static = !find_segment(&elf, PT_INTERP);
        read_dynamic(&elf, &program);
    }
    close(elf.fd);
    return program;
}
