#include "tools/inspect/search.h"

#include <elf.h>
#include <inttypes.h>
#include <stddef.h>

#include "tools/base/builder.h"
#include "tools/inspect/readers.h"

enum gt_code_kind gt_code_kind_of(struct gt_bytes head) {
    if (gt_bytes_begin_with(head, ELFMAG) && head.size >= offsetof(Elf64_Ehdr, e_version)) {
        uint64_t machine = gt_number_at(head.data + offsetof(Elf64_Ehdr, e_machine), 2);
        return machine == EM_CUDA     ? GT_CODE_CUBIN
               : machine == EM_AMDGPU ? GT_CODE_AMD
                                      : GT_CODE_UNKNOWN;
    }
    if (gt_bytes_begin_with(head, "BC\xc0\xde")) {
        return GT_CODE_BITCODE;
    }
    return gt_is_ptx(head) ? GT_CODE_PTX : GT_CODE_UNKNOWN;
}

bool gt_search_begin(struct gt_search *search, struct gt_code *code) {
    code->source = search->source;
    code->number = ++search->code_count;
    code->was_asked_about = *code->arch;
    return !code->was_asked_about || search->wants(search->user, code);
}

__attribute__((format(printf, 3, 0))) static void report(struct gt_search *search,
                                                         const struct gt_code *code,
                                                         const char *format, va_list arguments) {
    struct gt_builder cause = {0};
    if (code) {
        gt_builder_printf(&cause, "code object %" PRIu64 "%s%s cannot be read: ", code->number,
                          *code->arch ? " for " : "", code->arch);
    }
    gt_builder_vprintf(&cause, format, arguments);
    search->failed(search->user, search->source, gt_builder_text(&cause));
    gt_builder_free(&cause);
}

void gt_search_abandon(struct gt_search *search, struct gt_code *code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(search, code, format, arguments);
    va_end(arguments);
    gt_code_free(code);
}

void gt_search_fail(struct gt_search *search, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(search, NULL, format, arguments);
    va_end(arguments);
}

bool gt_search_allocate(struct gt_search *search, struct gt_code *code, uint64_t size) {
    if (!size) {
        gt_search_abandon(search, code, "it is empty");
        return false;
    }
    if (size > search->most_bytes) {
        gt_search_abandon(search, code, "it claims %" PRIu64 " bytes, and the limit is %" PRIu64,
                          size, search->most_bytes);
        return false;
    }
    code->bytes = (struct gt_bytes){gt_alloc(size), size};
    return true;
}

bool gt_search_load(struct gt_search *search, struct gt_code *code, struct gt_extent extent) {
    if (!gt_search_allocate(search, code, extent.size)) {
        return false;
    }
    if (gt_extent_read(extent, 0, code->bytes.data, code->bytes.size) < code->bytes.size) {
        gt_search_abandon(search, code, "reading the file failed");
        return false;
    }
    return true;
}

static bool read_kernels(struct gt_code *code, struct gt_error *error) {
    switch (code->kind) {
    case GT_CODE_CUBIN:
        return gt_cubin_read(code, error);
    case GT_CODE_PTX:
        return gt_ptx_read(code, error);
    case GT_CODE_AMD:
        return gt_hsaco_read(code, error);
    case GT_CODE_BITCODE:
        return true;
    default:
        return gt_fail(error, GT_ERROR_FILE,
                       "it is neither a cubin, PTX, an AMD code object nor LLVM bitcode");
    }
}

void gt_search_finish(struct gt_search *search, struct gt_code *code) {
    struct gt_error error;
    code->kind = gt_code_kind_of(code->bytes);
    bool ok = read_kernels(code, &error);
    if (code->kind != GT_CODE_UNKNOWN &&
        (code->was_asked_about || search->wants(search->user, code))) {
        search->found(search->user, code);
    }
    if (ok) {
        gt_code_free(code);
    } else {
        gt_search_abandon(search, code, "%s", error.message);
    }
}
