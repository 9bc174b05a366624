#include "tools/inspect/host.h"

#include <ar.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/builder.h"
#include "tools/inspect/containers.h"
#include "tools/inspect/metadata.h"
#include "tools/inspect/zip.h"

static void search_code(struct gt_search *search, struct gt_extent extent, const char *target) {
    struct gt_code code = {0};
    gt_code_take_target(&code, target, strlen(target));
    if (gt_search_begin(search, &code) && gt_search_load(search, &code, extent)) {
        gt_search_finish(search, &code);
    }
}

/* Reads the section's header and returns its name, or NULL if either cannot be read. */
static const char *name_of(Elf *elf, Elf_Scn *section, GElf_Shdr *header) {
    size_t names = 0;
    return elf_getshdrstrndx(elf, &names) == 0 && gelf_getshdr(section, header)
               ? elf_strptr(elf, names, header->sh_name)
               : NULL;
}

/* Returns whether the header and name of every section can be read. Also sets `*is_linked` if the
 * file holds linked CUDA device code. */
static bool has_valid_sections(Elf *elf, bool *is_linked) {
    GElf_Ehdr file;
    Elf_Scn *section = NULL;
    if (!gelf_getehdr(elf, &file) || !elf_nextscn(elf, NULL)) {
        return false;
    }
    while ((section = elf_nextscn(elf, section))) {
        GElf_Shdr header;
        const char *name = name_of(elf, section, &header);
        if (!name) {
            return false;
        }
        *is_linked |= file.e_type != ET_REL && strcmp(name, ".nv_fatbin") == 0;
    }
    return true;
}

/* Returns whether a section holds initialized data. Such sections are searched too, because
 * libraries such as cuFFT keep their fat binaries there and load them through the driver API. */
static bool is_data(const GElf_Shdr *header) {
    return header->sh_type == SHT_PROGBITS &&
           (header->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
}

static void search_section(struct gt_search *search, struct gt_extent file, const char *name,
                           const GElf_Shdr *header, bool is_linked) {
    bool is_unlinked = strcmp(name, "__nv_relfatbin") == 0;
    bool has_containers =
        is_unlinked || strcmp(name, ".nv_fatbin") == 0 || strcmp(name, ".hip_fatbin") == 0;
    bool is_code = strncmp(name, GT_BUNDLE_MAGIC, strlen(GT_BUNDLE_MAGIC)) == 0 &&
                   !strstr(name, GT_BUNDLE_MAGIC "host-");
    struct gt_extent extent = gt_extent_part(file, header->sh_offset, header->sh_size);
    if (strcmp(name, ".llvm.offloading") == 0) {
        search->skipped(search->user,
                        "code in .llvm.offloading, from clang's new offload driver, is left out");
    }
    if (!has_containers && !is_code) {
        if (is_data(header)) {
            gt_containers_search(search, extent, true);
        }
        return;
    }
    if (header->sh_type == SHT_NOBITS) {
        search->skipped(search->user,
                        "its section for GPU code is empty: the code is in another file");
        return;
    }
    if (extent.size < header->sh_size) {
        gt_search_fail(search, "section %s reaches past the end of the file", name);
    }
    if (is_code) {
        search_code(search, extent, name);
    } else {
        search->skips_cubins = is_unlinked && is_linked;
        gt_containers_search(search, extent, false);
        search->skips_cubins = false;
    }
}

static void search_sections(struct gt_search *search, Elf *elf, struct gt_extent file) {
    bool is_linked = false;
    if (!has_valid_sections(elf, &is_linked)) {
        GElf_Ehdr header;
        /* An e_shoff of 0 is no error: a program needs no section table, and some tools strip
         * it. */
        if (!gelf_getehdr(elf, &header) || header.e_shoff) {
            gt_search_fail(search, "it is cut short, or its ELF section table is damaged");
        }
        gt_containers_search(search, file, true);
        return;
    }
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = name_of(elf, section, &header);
        if (name) {
            search_section(search, file, name, &header, is_linked);
        }
    }
}

/* Searches a file or an archive's member. Returns false if it is not of a kind that can hold GPU
 * code. `elf` may be NULL. */
static bool search_contents(struct gt_search *search, Elf *elf, struct gt_extent extent) {
    uint8_t bytes[GT_HEAD_BYTES];
    struct gt_bytes head = {bytes, gt_extent_read(extent, 0, bytes, sizeof bytes)};
    if (gt_is_container(head)) {
        gt_containers_search(search, extent, false);
    } else if (gt_code_kind_of(head) != GT_CODE_UNKNOWN) {
        search_code(search, extent, "");
    } else if (gt_bytes_begin_with(head, ELFMAG)) {
        search_sections(search, elf, extent);
    } else {
        return false;
    }
    return true;
}

/* Returns whether an archive member has the size that its header states. libelf silently shortens a
 * member to what is left of a truncated file. */
static bool is_whole(struct gt_extent file, struct gt_extent member) {
    struct ar_hdr header = {0};
    char digits[sizeof header.ar_size + 1] = "";
    gt_extent_read(file, member.offset - sizeof header, &header, sizeof header);
    memcpy(digits, header.ar_size, sizeof header.ar_size);
    return strtoull(digits, NULL, 10) == member.size;
}

static void search_archive(struct gt_search *search, Elf *archive, struct gt_extent file) {
    const char *path = search->source;
    struct gt_builder source = {0};
    uint64_t end = SARMAG;
    Elf_Cmd command = ELF_C_READ;
    for (Elf *member; (member = elf_begin(file.fd, command, archive)); elf_end(member)) {
        const Elf_Arhdr *header = elf_getarhdr(member);
        if (!header || header->ar_size < 0) {
            elf_end(member);
            break;
        }
        struct gt_extent extent =
            gt_extent_part(file, (uint64_t)elf_getbase(member), (uint64_t)header->ar_size);
        gt_builder_clear(&source);
        gt_builder_printf(&source, "%s(%s)", path, header->ar_name);
        search->source = gt_builder_text(&source);
        search_contents(search, member, extent);
        if (!is_whole(file, extent)) {
            elf_end(member);
            break;
        }
        end = extent.offset + extent.size + extent.size % 2;
        command = elf_next(member);
    }
    search->source = path;
    gt_builder_free(&source);
    if (end < file.size) {
        gt_search_fail(search, "the archive's member at byte %" PRIu64 " is cut short or damaged",
                       end);
    }
}

static void explain_unknown_file(struct gt_search *search, struct gt_bytes head) {
    if (!head.size) {
        gt_search_fail(search, "it is empty");
    } else if (gt_bytes_begin_with(head, "!<thin>\n")) {
        gt_search_fail(search,
                       "a thin archive holds only names; inspect the files that ar t lists");
    } else if (gt_bytes_begin_with(head, "#!")) {
        gt_search_fail(search, "it is a script; inspect the program or libraries that it runs");
    } else {
        gt_search_fail(search, "it is no program, library, object, archive, wheel, fat binary, "
                               "offload bundle, cubin, PTX or AMD code object");
    }
}

/* Searches the whole of a file. Returns false if it is not of a kind that can hold GPU code. */
static bool search_binary(struct gt_search *search, struct gt_extent file) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file.fd, ELF_C_READ, NULL);
    bool is_known = true;
    if (elf_kind(elf) == ELF_K_AR) {
        search_archive(search, elf, file);
    } else {
        is_known = search_contents(search, elf, file);
    }
    elf_end(elf);
    return is_known;
}

/* A library is unpacked whatever it begins with, so that its checksum shows any damage there. */
static bool may_hold_code(const char *name, struct gt_bytes head) {
    return gt_is_container(head) || gt_code_kind_of(head) != GT_CODE_UNKNOWN ||
           gt_bytes_begin_with(head, ELFMAG) || gt_bytes_begin_with(head, ARMAG) ||
           strstr(name, ".so");
}

static void search_zip_member(struct gt_search *search, struct gt_extent member) {
    search_binary(search, member);
}

static void search_open_file(struct gt_search *search, struct gt_extent file) {
    uint8_t bytes[SARMAG];
    struct gt_bytes head = {bytes, gt_extent_read(file, 0, bytes, sizeof bytes)};
    if (gt_is_zip(head)) {
        gt_zip_search(search, file, &(struct gt_zip_visitor){may_hold_code, search_zip_member});
    } else if (!search_binary(search, file)) {
        explain_unknown_file(search, head);
    }
}

void gt_search_file(struct gt_search *search, const char *path) {
    struct stat status;
    search->source = path;
    search->code_count = 0;
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0) {
        gt_search_fail(search, "%s", strerror(errno));
    } else if (!S_ISREG(status.st_mode)) {
        gt_search_fail(search, S_ISDIR(status.st_mode) ? "it is a directory; name the files in it"
                                                       : "it is no regular file; save it as one");
    } else {
        search_open_file(search, (struct gt_extent){fd, 0, (uint64_t)status.st_size});
    }
    if (fd >= 0) {
        close(fd);
    }
}
