#include "tools/symbols/binary.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/base/builder.h"
#include "tools/symbols/elfutils.h"

enum {
    MOST_INLINED = 64,
    MOST_NESTING = 200,
};

struct gt_binary {
    enum gt_binary_state state;
    const struct gt_elfutils *dw;
    Dwfl *session;
    Dwfl_Module *module;
    struct gt_idmap located; /* a cache of gt_locations, by return offset */
    /* The function of the last look-up, which spares a walk through the unit for the next
     * instruction. */
    Dwarf_Die last_function;
};

/* The function that contains an address, followed by those inlined into it there, outermost
 * first. */
struct scopes {
    Dwarf_Die items[MOST_INLINED];
    size_t count;
};

static bool is_same_build(const struct gt_binary *binary, const struct gt_module *module,
                          const struct stat *file) {
    if (!*module->build_id) {
        return (uint64_t)file->st_size == module->file_bytes &&
               (uint64_t)file->st_mtim.tv_sec * 1000000000 + (uint64_t)file->st_mtim.tv_nsec ==
                   module->modified_unix_ns;
    }
    const unsigned char *bytes = NULL;
    GElf_Addr ignored;
    struct gt_builder digits = {0};
    binary->dw->dwfl_module_getelf(binary->module, &ignored);
    int size = binary->dw->dwfl_module_build_id(binary->module, &bytes, &ignored);
    for (int i = 0; i < size; i++) {
        gt_builder_printf(&digits, "%02x", bytes[i]);
    }
    bool same = strcmp(gt_builder_text(&digits), module->build_id) == 0;
    gt_builder_free(&digits);
    return same;
}

static void try_file(struct gt_binary *binary, const struct gt_module *module, const char *path) {
    static Dwfl_Callbacks callbacks;
    const struct gt_elfutils *dw = binary->dw;
    struct stat file;
    if (binary->state == GT_BINARY_FOUND || stat(path, &file) != 0 || !S_ISREG(file.st_mode)) {
        return;
    }
    callbacks.find_debuginfo = dw->dwfl_standard_find_debuginfo;
    binary->session = dw->dwfl_begin(&callbacks);
    /* The file is loaded with a bias of 0, so that its addresses equal the offsets in the trace. */
    binary->module =
        binary->session ? dw->dwfl_report_elf(binary->session, path, path, -1, 0, true) : NULL;
    if (binary->module && dw->dwfl_report_end(binary->session, NULL, NULL) == 0 &&
        (!module || is_same_build(binary, module, &file))) {
        binary->state = GT_BINARY_FOUND;
        return;
    }
    binary->state = GT_BINARY_REBUILT;
    dw->dwfl_end(binary->session);
    binary->session = NULL;
}

static struct gt_binary *new_binary(void) {
    struct gt_binary *binary = gt_alloc(sizeof *binary);
    binary->dw = gt_elfutils();
    binary->state = binary->dw ? GT_BINARY_MISSING : GT_BINARY_NO_LIBDW;
    return binary;
}

struct gt_binary *gt_binary_open_file(const char *path) {
    struct gt_binary *binary = new_binary();
    if (binary->dw) {
        try_file(binary, NULL, path);
    }
    return binary;
}

struct gt_binary *gt_binary_open(const struct gt_module *module, const char *trace_path) {
    struct gt_binary *binary = new_binary();
    if (!binary->dw) {
        return binary;
    }
    try_file(binary, module, module->path);
    /* Try the trace's directory, and then the current directory. Each is given as the length of a
     * prefix of `trace_path`. */
    const int directory_lengths[] = {(int)(basename(trace_path) - trace_path), 0};
    for (size_t i = 0; i < sizeof directory_lengths / sizeof *directory_lengths; i++) {
        struct gt_builder path = {0};
        gt_builder_printf(&path, "%.*s%s", directory_lengths[i], trace_path,
                          basename(module->path));
        try_file(binary, module, gt_builder_text(&path));
        gt_builder_put(&path, ".debug");
        try_file(binary, module, gt_builder_text(&path));
        gt_builder_free(&path);
    }
    return binary;
}

void gt_binary_close(struct gt_binary *binary) {
    if (binary->session) {
        binary->dw->dwfl_end(binary->session);
    }
    gt_idmap_clear(&binary->located, free);
    free(binary);
}

enum gt_binary_state gt_binary_state(const struct gt_binary *binary) {
    return binary->state;
}

/* Returns the compilation unit that contains `*address`, or NULL, and converts `*address` to the
 * DWARF's own addresses. The address index (.debug_aranges) is not enough: Clang omits it, and a
 * look-up in a gap between units returns the unit before the gap. If the index fails, every unit is
 * checked. */
static Dwarf_Die *unit_at(const struct gt_binary *binary, Dwarf_Addr *address) {
    const struct gt_elfutils *dw = binary->dw;
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = dw->dwfl_module_addrdie(binary->module, *address, &bias);
    if (!unit || dw->dwarf_haspc(unit, *address - bias) <= 0) {
        unit = NULL;
        while ((unit = dw->dwfl_module_nextcu(binary->module, unit, &bias)) &&
               dw->dwarf_haspc(unit, *address - bias) <= 0) {
        }
    }
    *address -= bias;
    return unit;
}

/* Appends the functions under `parent` that contain `address` to `scopes`, and returns whether it
 * found any. Until the first is found it also searches inside other functions, because a lambda's
 * DWARF entry may be nested in a function whose address range does not contain the lambda's
 * code. */
static bool find_scopes(const struct gt_elfutils *dw, Dwarf_Die *parent, Dwarf_Addr address,
                        struct scopes *scopes, int depth) {
    Dwarf_Die child;
    for (int end = depth > MOST_NESTING || dw->dwarf_child(parent, &child); !end;
         end = dw->dwarf_siblingof(&child, &child)) {
        int tag = dw->dwarf_tag(&child);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (is_function && scopes->count < MOST_INLINED && dw->dwarf_haspc(&child, address) > 0) {
            scopes->items[scopes->count++] = child;
            find_scopes(dw, &child, address, scopes, depth + 1);
            return true;
        }
        bool may_hold = tag == DW_TAG_lexical_block ||
                        (!scopes->count && (tag == DW_TAG_subprogram || tag == DW_TAG_namespace ||
                                            tag == DW_TAG_module || tag == DW_TAG_structure_type ||
                                            tag == DW_TAG_class_type));
        if (may_hold && find_scopes(dw, &child, address, scopes, depth + 1)) {
            return true;
        }
    }
    return false;
}

static const char *name_of(const struct gt_elfutils *dw, Dwarf_Die *function) {
    static const unsigned kinds[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *name = NULL;
    for (size_t i = 0; !name && i < sizeof kinds / sizeof *kinds; i++) {
        Dwarf_Attribute attribute;
        name = dw->dwarf_formstring(dw->dwarf_attr_integrate(function, kinds[i], &attribute));
    }
    return name;
}

/* Returns the file and line from which an inlined function was called. */
static struct gt_location call_of(const struct gt_elfutils *dw, Dwarf_Die *unit,
                                  Dwarf_Die *inlined) {
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dw->dwarf_formudata(dw->dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
        dw->dwarf_formudata(dw->dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) || !line ||
        dw->dwarf_getsrcfiles(unit, &files, NULL)) {
        return (struct gt_location){0};
    }
    return (struct gt_location){NULL, dw->dwarf_filesrc(files, file, NULL, NULL), (unsigned)line};
}

static size_t locate(struct gt_binary *binary, Dwarf_Addr address, struct gt_location *out,
                     const char **directory) {
    const struct gt_elfutils *dw = binary->dw;
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char *name =
        dw->dwfl_module_addrinfo(binary->module, address, &offset, &symbol, NULL, NULL, NULL);
    name = name && offset < symbol.st_size ? name : NULL;
    struct scopes scopes = {.count = 0};
    Dwarf_Die *unit = unit_at(binary, &address);
    Dwarf_Line *row = unit ? dw->dwarf_getsrc_die(unit, address) : NULL;
    Dwarf_Attribute attribute;
    *directory = dw->dwarf_formstring(dw->dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    int line = 0;
    if (row && dw->dwarf_lineno(row, &line) == 0 && line > 0) {
        out[0] = (struct gt_location){NULL, dw->dwarf_linesrc(row, NULL, NULL), (unsigned)line};
    }
    /* With -gsplit-dwarf, this unit is a skeleton, and the functions are in a .dwo file. */
    Dwarf_Die split;
    uint8_t type = 0;
    if (unit && dw->dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton && split.addr) {
        unit = &split;
    }
    if (unit && binary->last_function.cu == unit->cu &&
        dw->dwarf_haspc(&binary->last_function, address) > 0) {
        scopes.items[scopes.count++] = binary->last_function;
        find_scopes(dw, &binary->last_function, address, &scopes, 1);
    } else if (unit && find_scopes(dw, unit, address, &scopes, 0)) {
        binary->last_function = scopes.items[0];
    }
    size_t count = 1;
    for (size_t i = scopes.count; i-- > 0;) {
        out[count - 1].function = name_of(dw, &scopes.items[i]);
        if (i) {
            out[count++] = call_of(dw, unit, &scopes.items[i]);
        }
    }
    out[count - 1].function = name ? name : out[count - 1].function;
    return count;
}

const struct gt_locations *gt_binary_locate(struct gt_binary *binary, uint64_t return_offset) {
    struct gt_locations *found = gt_idmap_get(&binary->located, return_offset);
    if (!found) {
        struct gt_location items[MOST_INLINED] = {{0}};
        const char *directory = NULL;
        size_t count = binary->state == GT_BINARY_FOUND
                           ? locate(binary, return_offset - 1, items, &directory)
                           : 1;
        found = gt_alloc(sizeof *found + count * sizeof *items);
        found->count = count;
        found->directory = directory;
        memcpy(found->items, items, count * sizeof *items);
        gt_put(&binary->located, return_offset, found);
    }
    return found;
}
