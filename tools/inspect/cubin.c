/* Reads a cubin, which is an ELF file of NVIDIA's machine code. Each function has its own text
 * section. The sections that describe a function hold the index of that text section in sh_info. */
#include <stdio.h>
#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/image.h"
#include "tools/inspect/readers.h"
#include "tools/inspect/spills.h"
#include "tools/inspect/stack.h"

enum {
    SYMBOL_IS_KERNEL = 0x10, /* in st_other */
    FORMAT_SIZED = 4,
    RECORD_HEADER_BYTES = 4,
    RESERVED_SHARED_BYTES = 1024,
};

/* The kinds of record in the .nv.info sections, which NVIDIA calls attributes. */
enum attribute {
    MAX_THREADS = 0x05,
    REQUIRED_THREADS = 0x10,
    FRAME_BYTES = 0x11,
    STACK_BYTES = 0x12,
    REGISTERS = 0x2f,
    TOOLKIT = 0x37,
    BARRIERS = 0x4c,
    ANNOTATIONS = 0x55,

    IS_SPECIFIC = 0x09, /* this attribute is in the .nv.compat section */
};

struct record {
    uint8_t attribute;
    uint64_t value;
    struct gt_bytes data;
};

struct function {
    struct gt_code_kernel *kernel; /* NULL unless the function is a kernel */
    size_t symbol;
    uint64_t toolkit;
    struct gt_spill_count spills;
};

struct cubin {
    struct gt_code *code;
    struct gt_image image;
    struct function *functions; /* indexed by the number of the function's text section */
    bool is_specific;           /* the code runs on only one architecture, as with sm_90a */
    struct gt_error *error;
};

typedef void record_handler(struct cubin *cubin, struct function *function, struct record record);

static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static uint64_t word(struct record record, size_t index) {
    return record.data.size >= 4 * (index + 1) ? gt_number_at(record.data.data + 4 * index, 4) : 0;
}

static uint64_t threads_in(struct record record) {
    uint64_t threads = 1;
    for (size_t i = 0; i < 3; i++) {
        threads *= word(record, i) < UINT16_MAX ? word(record, i) : UINT16_MAX;
    }
    return threads;
}

static void take_kernel_record(struct cubin *cubin, struct function *function,
                               struct record record) {
    (void)cubin;
    if (record.attribute == BARRIERS) {
        function->kernel->figures[GT_RESOURCE_BARRIERS] = record.value;
    } else if (record.attribute == MAX_THREADS) {
        function->kernel->most_threads = threads_in(record);
    } else if (record.attribute == REQUIRED_THREADS) {
        function->kernel->required_threads = threads_in(record);
    } else if (record.attribute == TOOLKIT) {
        function->toolkit = word(record, 0);
    } else if (record.attribute == ANNOTATIONS) {
        gt_spills_add(&function->spills, record.data);
    }
}

static void take_module_record(struct cubin *cubin, struct function *function,
                               struct record record) {
    enum gt_resource figure = record.attribute == REGISTERS     ? GT_RESOURCE_REGISTERS
                              : record.attribute == FRAME_BYTES ? GT_RESOURCE_FRAME
                              : record.attribute == STACK_BYTES ? GT_RESOURCE_STACK
                                                                : GT_RESOURCE_COUNT;
    struct gt_image_symbol symbol;
    if (figure == GT_RESOURCE_COUNT || record.data.size < 8 ||
        !gt_image_symbol(&cubin->image, word(record, 0), &symbol, cubin->error)) {
        return;
    }
    function = &cubin->functions[symbol.section];
    if (function->kernel && function->symbol == word(record, 0)) {
        bool is_unbounded = word(record, 1) == UINT32_MAX;
        function->kernel->figures[figure] = is_unbounded ? GT_UNKNOWN : word(record, 1);
        function->kernel->has_unbounded_stack |= is_unbounded && figure == GT_RESOURCE_STACK;
    }
}

static void take_target_record(struct cubin *cubin, struct function *function,
                               struct record record) {
    (void)function;
    cubin->is_specific |= record.attribute == IS_SPECIFIC && record.value;
}

static bool read_records(struct cubin *cubin, const struct gt_image_section *section,
                         struct function *function, record_handler *take) {
    struct gt_bytes bytes;
    if (!gt_image_contents(&cubin->image, section, &bytes, cubin->error)) {
        return false;
    }
    for (size_t at = 0; at < bytes.size;) {
        uint8_t *header = bytes.data + at;
        bool has_header = gt_lies_within(at, RECORD_HEADER_BYTES, bytes.size);
        uint64_t value = has_header ? gt_number_at(header + 2, 2) : 0;
        size_t size = *header == FORMAT_SIZED ? value : 0;
        at += RECORD_HEADER_BYTES;
        if (!gt_lies_within(at, size, bytes.size) || !*header || *header > FORMAT_SIZED) {
            return gt_fail(cubin->error, GT_ERROR_FILE, "section %s has a broken record",
                           section->name);
        }
        take(cubin, function, (struct record){header[1], value, {bytes.data + at, size}});
        at += size;
    }
    return true;
}

/* Returns a kernel's static shared memory, given the size of its .nv.shared section. From sm_90 on,
 * that section starts in linked code with 1 KiB that the system reserves, which is not counted. */
static uint64_t shared_bytes(const struct cubin *cubin, uint64_t section_bytes) {
    bool has_reserve = cubin->code->sm >= 90 && cubin->image.header.e_type != ET_REL &&
                       section_bytes >= RESERVED_SHARED_BYTES;
    return section_bytes - (has_reserve ? RESERVED_SHARED_BYTES : 0);
}

static void take_bank(struct cubin *cubin, const char *number, struct gt_code_kernel *kernel,
                      uint64_t bytes) {
    char *rest = NULL;
    unsigned long bank = strtoul(number, &rest, 10);
    if (rest == number || bank >= GT_CONSTANT_BANKS) {
        return;
    }
    if (!*rest) {
        cubin->code->constant_bytes[bank] = bytes;
    } else if (kernel) {
        kernel->constant_bytes[bank] = bytes;
    }
}

static bool read_section(struct cubin *cubin, const struct gt_image_section *section) {
    const char *name = section->name;
    const char *bank = after(name, ".nv.constant");
    uint64_t bytes = section->header.sh_size;
    size_t owner = section->header.sh_info;
    struct function *function = &cubin->functions[owner < cubin->image.section_count ? owner : 0];
    if (strcmp(name, ".nv.info") == 0) {
        return read_records(cubin, section, NULL, take_module_record);
    }
    if (strcmp(name, ".nv.compat") == 0) {
        return read_records(cubin, section, NULL, take_target_record);
    }
    if (function->kernel && after(name, ".nv.info.")) {
        return read_records(cubin, section, function, take_kernel_record);
    }
    if (function->kernel && after(name, ".nv.shared.")) {
        function->kernel->figures[GT_RESOURCE_SHARED] = shared_bytes(cubin, bytes);
    } else if (strcmp(name, ".nv.global") == 0 || strcmp(name, ".nv.global.init") == 0) {
        cubin->code->global_bytes += bytes;
    } else if (bank) {
        take_bank(cubin, bank, function->kernel, bytes);
    }
    return true;
}

/* Older toolkits store the counts of registers and barriers in the header of the text section. Any
 * .nv.info records, which are read later, override those counts. */
static bool begin_kernel(struct cubin *cubin, size_t text_index, struct gt_code_kernel *kernel) {
    struct function *function = &cubin->functions[text_index];
    struct gt_image_section text;
    if (!gt_image_section(&cubin->image, text_index, &text, cubin->error)) {
        return false;
    }
    uint64_t registers = text.header.sh_info >> 24;
    function->kernel = kernel;
    kernel->figures[GT_RESOURCE_REGISTERS] = registers ? registers : GT_UNKNOWN;
    kernel->figures[GT_RESOURCE_BARRIERS] = text.header.sh_flags >> 20 & 0x1f;
    kernel->figures[GT_RESOURCE_SHARED] = 0;
    return gt_image_contents(&cubin->image, &text, &function->spills.text, cubin->error);
}

static bool find_kernels(struct cubin *cubin) {
    size_t *texts = gt_alloc(cubin->image.section_count * sizeof *texts);
    bool ok = true;
    for (size_t i = 0; i < cubin->image.section_count; i++) {
        cubin->functions[i].spills.own_bytes = UINT64_MAX;
    }
    for (size_t i = 1; ok && i < cubin->image.symbol_count; i++) {
        struct gt_image_symbol symbol;
        ok = gt_image_symbol(&cubin->image, i, &symbol, cubin->error);
        if (!ok || GELF_ST_TYPE(symbol.entry.st_info) != STT_FUNC || !symbol.section) {
            continue;
        }
        struct function *function = &cubin->functions[symbol.section];
        uint64_t start = symbol.entry.st_value;
        if (symbol.entry.st_other & SYMBOL_IS_KERNEL && !function->symbol) {
            function->symbol = i;
            texts[cubin->code->kernel_count] = symbol.section;
            gt_code_add_kernel(cubin->code, symbol.name, strlen(symbol.name));
        } else if (start && start < function->spills.own_bytes) {
            function->spills.own_bytes = start;
        }
    }
    for (size_t i = 0; ok && i < cubin->code->kernel_count; i++) {
        ok = begin_kernel(cubin, texts[i], &cubin->code->kernels[i]);
    }
    free(texts);
    return ok;
}

static void read_flags(struct cubin *cubin) {
    const GElf_Ehdr *header = &cubin->image.header;
    bool is_old = header->e_ident[EI_ABIVERSION] < 8;
    cubin->code->sm = (is_old ? header->e_flags : header->e_flags >> 8) & 0xff;
    cubin->is_specific = header->e_flags & (is_old ? 0x800 : 0x8);
}

static uint64_t find_confirmed_toolkit(const struct cubin *cubin) {
    uint64_t newest = 0;
    for (size_t i = 1; i < cubin->image.section_count; i++) {
        const struct function *function = &cubin->functions[i];
        if (gt_spills_confirm_encoding(&function->spills) && function->toolkit > newest) {
            newest = function->toolkit;
        }
    }
    return newest;
}

static bool read_image(struct cubin *cubin) {
    struct gt_code *code = cubin->code;
    read_flags(cubin);
    bool ok = find_kernels(cubin);
    for (size_t i = 1; ok && i < cubin->image.section_count; i++) {
        struct gt_image_section section;
        ok = gt_image_section(&cubin->image, i, &section, cubin->error) &&
             read_section(cubin, &section);
    }
    uint64_t confirmed_toolkit = find_confirmed_toolkit(cubin);
    for (size_t i = 1; ok && i < cubin->image.section_count; i++) {
        const struct function *function = &cubin->functions[i];
        if (function->kernel) {
            gt_spills_resolve(&function->spills, code->sm, function->toolkit, confirmed_toolkit,
                              function->kernel);
            /* A relocatable file counts as unlinked only if a kernel's stack size is unknown.
             * cuBLAS has relocatable files that need no more linking, and their stack sizes are
             * known. */
            code->is_unlinked |= cubin->image.header.e_type == ET_REL &&
                                 function->kernel->figures[GT_RESOURCE_STACK] == GT_UNKNOWN;
            gt_stack_resolve(function->spills.text, function->spills.own_bytes, code->sm,
                             function->kernel);
        }
    }
    if (!*code->arch) {
        snprintf(code->arch, sizeof code->arch, "sm_%u%s", code->sm, cubin->is_specific ? "a" : "");
    }
    return ok;
}

/* Discards all the kernels' figures after a failure. A figure is 0 when its section is absent, so
 * no figure can be trusted unless every section was read. */
static void reset_figures(struct gt_code *code) {
    code->is_partial = true;
    for (size_t i = 0; i < code->kernel_count; i++) {
        gt_code_kernel_reset(&code->kernels[i]);
    }
}

bool gt_cubin_read(struct gt_code *code, struct gt_error *error) {
    struct cubin cubin = {.code = code, .error = error};
    bool ok = gt_image_open(&cubin.image, code->bytes, error);
    if (ok) {
        cubin.functions = gt_alloc(cubin.image.section_count * sizeof *cubin.functions);
        ok = read_image(&cubin);
    }
    if (!ok) {
        reset_figures(code);
    }
    ok = ok && gt_image_check_end(&cubin.image, error);
    free(cubin.functions);
    gt_image_close(&cubin.image);
    return ok;
}
