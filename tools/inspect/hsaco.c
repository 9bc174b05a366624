/* Reads AMD's code objects, of version 3 or later. An ELF note describes the kernels. Each kernel
 * also has a symbol for its code, and a symbol NAME.kd for the descriptor from which the hardware
 * launches it. */
#include <stdio.h>
#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/image.h"
#include "tools/inspect/metadata.h"
#include "tools/inspect/readers.h"

enum {
    NOTE_METADATA = 32,
    DESCRIPTOR_BYTES = 64,
    RESOURCES_AT = 48, /* the offset of the register COMPUTE_PGM_RSRC1 in a descriptor */
    VGPR_STEPS_MASK = 0x3f,
    WGP_MODE = 1 << 29,
};

/* Processor names, indexed by the low byte of e_flags. Only code objects of version 3 need this
 * table: later ones name their processor in the metadata. */
static const char *const processors[] = {
    [0x20] = "gfx600",  [0x21] = "gfx601",  [0x22] = "gfx700",  [0x23] = "gfx701",
    [0x24] = "gfx702",  [0x25] = "gfx703",  [0x26] = "gfx704",  [0x28] = "gfx801",
    [0x29] = "gfx802",  [0x2a] = "gfx803",  [0x2b] = "gfx810",  [0x2c] = "gfx900",
    [0x2d] = "gfx902",  [0x2e] = "gfx904",  [0x2f] = "gfx906",  [0x30] = "gfx908",
    [0x31] = "gfx909",  [0x32] = "gfx90c",  [0x33] = "gfx1010", [0x34] = "gfx1011",
    [0x35] = "gfx1012", [0x36] = "gfx1030", [0x37] = "gfx1031", [0x38] = "gfx1032",
    [0x39] = "gfx1033", [0x3a] = "gfx602",  [0x3b] = "gfx705",  [0x3c] = "gfx805",
    [0x3d] = "gfx1035", [0x3e] = "gfx1034", [0x3f] = "gfx90a",  [0x40] = "gfx940",
    [0x41] = "gfx1100", [0x42] = "gfx1013", [0x44] = "gfx1103", [0x45] = "gfx1036",
    [0x46] = "gfx1101", [0x47] = "gfx1102",
};

static void name_processor(const struct gt_image *image, struct gt_code *code) {
    size_t number = image->header.e_flags & 0xff;
    if (!*code->arch && number < sizeof processors / sizeof *processors && processors[number]) {
        snprintf(code->arch, sizeof code->arch, "%s", processors[number]);
    }
}

static bool is_family(const struct gt_code *code, const char *prefix) {
    return strncmp(code->arch, prefix, strlen(prefix)) == 0;
}

/* Returns whether the processor allocates AGPRs and VGPRs from one register file. */
static bool has_unified_registers(const struct gt_code *code) {
    return is_family(code, "gfx90a") || is_family(code, "gfx94") || is_family(code, "gfx95") ||
           is_family(code, "gfx9-4");
}

/* Reads every metadata note. A linked code object has one for each of the linker's inputs. */
static bool read_notes(const struct gt_image *image, struct gt_code *code, struct gt_error *error) {
    static const char owner[] = "AMDGPU";
    bool found = false;
    for (size_t i = 1; i < image->section_count; i++) {
        struct gt_image_section section;
        if (!gt_image_section(image, i, &section, error)) {
            return false;
        }
        Elf_Data *data =
            section.header.sh_type == SHT_NOTE ? elf_getdata(section.handle, NULL) : NULL;
        GElf_Nhdr note;
        size_t at = 0, name_at = 0, body_at = 0;
        while (data && (at = gelf_getnote(data, at, &note, &name_at, &body_at))) {
            uint8_t *bytes = data->d_buf;
            if (note.n_type != NOTE_METADATA || note.n_namesz != sizeof owner ||
                memcmp(bytes + name_at, owner, sizeof owner) != 0) {
                continue;
            }
            found = true;
            if (!gt_metadata_read((struct gt_bytes){bytes + body_at, note.n_descsz}, code, error)) {
                return false;
            }
        }
    }
    if (!found && image->header.e_ident[EI_ABIVERSION] == 0) {
        return gt_fail(error, GT_ERROR_FILE,
                       "it is no HSA code object of version 3 or later; rebuild it with a newer "
                       "compiler");
    }
    return found || gt_fail(error, GT_ERROR_FILE, "the note that describes its kernels is missing");
}

static bool read_descriptor(const struct gt_image *image, const struct gt_image_symbol *symbol,
                            const struct gt_code *code, struct gt_code_kernel *kernel,
                            struct gt_error *error) {
    struct gt_image_section section;
    struct gt_bytes bytes;
    if (!gt_image_section(image, symbol->section, &section, error) ||
        !gt_image_contents(image, &section, &bytes, error)) {
        return false;
    }
    uint64_t at = symbol->entry.st_value - section.header.sh_addr;
    if (!gt_lies_within(at, DESCRIPTOR_BYTES, bytes.size)) {
        return gt_fail(error, GT_ERROR_FILE, "%s lies outside its section", symbol->name);
    }
    uint64_t resources = gt_number_at(bytes.data + at + RESOURCES_AT, 4);
    /* VGPRs are allocated in steps, and the descriptor holds the number of steps minus one. */
    uint64_t step =
        has_unified_registers(code) || kernel->figures[GT_RESOURCE_WAVEFRONT] == 32 ? 8 : 4;
    uint64_t all_but_last = (resources & VGPR_STEPS_MASK) * step;
    if (all_but_last && all_but_last >= kernel->figures[GT_RESOURCE_VGPRS]) {
        kernel->reserved_vgprs = all_but_last + step;
    }
    kernel->is_cu_mode = is_family(code, "gfx1") && !(resources & WGP_MODE);
    return true;
}

struct named {
    const char *name;
    size_t size;
    struct gt_code_kernel *kernel;
};

static int by_name(const void *first, const void *second) {
    const struct named *a = first, *b = second;
    return a->size != b->size ? (a->size < b->size ? -1 : 1) : memcmp(a->name, b->name, a->size);
}

static bool read_symbols(const struct gt_image *image, struct gt_code *code,
                         struct gt_error *error) {
    static const char suffix[] = ".kd";
    struct named *index = gt_alloc((code->kernel_count + 1) * sizeof *index);
    for (size_t i = 0; i < code->kernel_count; i++) {
        struct gt_code_kernel *kernel = &code->kernels[i];
        index[i] = (struct named){kernel->name, strlen(kernel->name), kernel};
    }
    qsort(index, code->kernel_count, sizeof *index, by_name);
    bool ok = true;
    for (size_t i = 1; ok && i < image->symbol_count; i++) {
        struct gt_image_symbol symbol;
        ok = gt_image_symbol(image, i, &symbol, error);
        const char *dot = strrchr(symbol.name, '.');
        bool is_descriptor = dot && strcmp(dot, suffix) == 0;
        struct named key = {symbol.name, strlen(symbol.name) - (is_descriptor ? strlen(suffix) : 0),
                            NULL};
        const struct named *found =
            symbol.section ? bsearch(&key, index, code->kernel_count, sizeof *index, by_name)
                           : NULL;
        if (found && is_descriptor) {
            ok = read_descriptor(image, &symbol, code, found->kernel, error);
        } else if (found && GELF_ST_TYPE(symbol.entry.st_info) == STT_FUNC &&
                   symbol.entry.st_size) {
            found->kernel->figures[GT_RESOURCE_CODE] = symbol.entry.st_size;
        }
    }
    free(index);
    return ok;
}

/* Sets unknown AGPR counts to 0 if the processor has no AGPRs. The metadata omits the count for
 * such a processor. */
static void resolve_agprs(struct gt_code *code) {
    bool may_have_them = !*code->arch || is_family(code, "gfx908") || has_unified_registers(code);
    for (size_t i = 0; !may_have_them && i < code->kernel_count; i++) {
        uint64_t *agprs = &code->kernels[i].figures[GT_RESOURCE_AGPRS];
        *agprs = *agprs == GT_UNKNOWN ? 0 : *agprs;
    }
}

bool gt_hsaco_read(struct gt_code *code, struct gt_error *error) {
    struct gt_image image;
    bool ok = gt_image_open(&image, code->bytes, error) && read_notes(&image, code, error);
    name_processor(&image, code);
    resolve_agprs(code);
    ok = ok && read_symbols(&image, code, error);
    gt_image_close(&image);
    return ok;
}
