#include "tools/inspect/assembly.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/base/text.h"
#include "tools/inspect/ptx_listing.h"

enum {
    MOST_MESSAGES = 10
};

void gt_assembly_fail(struct gt_assembly *assembly, const struct gt_code *code, const char *cause) {
    size_t known = assembly->failures.count;
    if (gt_names_add(&assembly->failures, cause)->index == known && known < MOST_MESSAGES) {
        fflush(assembly->file);
        gt_note("%s, code object %" PRIu64 ": %s", code->source, code->number, cause);
    }
}

static void check(struct gt_assembly *assembly, const struct gt_code *code,
                  const struct gt_asm_listing *listing) {
    bool has_lines = false;
    for (size_t i = 0; i < listing->function_count; i++) {
        const struct gt_function_listing *function = &listing->functions[i];
        for (size_t j = 0; !has_lines && j < function->count; j++) {
            has_lines = function->instructions[j].source;
        }
        if (!function->count && code->kind != GT_CODE_PTX) {
            struct gt_error error;
            gt_fail(&error, GT_ERROR_FILE, "found no instructions for %s", function->name);
            gt_assembly_fail(assembly, code, error.message);
        }
    }
    if (!has_lines) {
        gt_names_add(&assembly->notes, code->kind == GT_CODE_AMD
                                           ? "for source lines, build with -gline-tables-only or -g"
                                           : "for source lines, build with -lineinfo");
    }
    if (listing->undecoded) {
        gt_names_add(&assembly->notes, "llvm-objdump could not decode some instructions; one as "
                                       "new as the compiler may know them");
    }
}

void gt_assembly_list(struct gt_assembly *assembly, const struct gt_code *code,
                      const struct gt_code_kernel *const *kernels, size_t count,
                      struct gt_asm_listing *listing) {
    struct gt_error error;
    const char **names = (const char **)gt_alloc((count + 1) * sizeof *names);
    for (size_t i = 0; i < count; i++) {
        names[i] = kernels[i]->name;
    }
    if (code->kind == GT_CODE_PTX) {
        gt_asm_listing_init(listing, names, count);
        gt_ptx_list(code, kernels, listing);
        check(assembly, code, listing);
    } else if (code->is_partial) {
        gt_asm_listing_init(listing, names, count);
    } else if (gt_disassemble(&assembly->disassemblers, code->bytes,
                              *code->arch ? code->arch : "this architecture", names, count, listing,
                              &error)) {
        check(assembly, code, listing);
    } else {
        gt_assembly_fail(assembly, code, error.message);
        gt_asm_listing_free(listing);
        gt_asm_listing_init(listing, names, count);
    }
    free((void *)names);
}

const char *gt_assembly_source_text(struct gt_assembly *assembly,
                                    const struct gt_source_line *source) {
    size_t known = assembly->sources.paths.count;
    const struct gt_source_file *file = gt_source_file_at(&assembly->sources, source->file);
    if (assembly->sources.paths.count > known && file->modified > assembly->built) {
        struct gt_builder note = {0};
        gt_builder_printf(&note, "%s is newer than the binary, so its lines may have moved",
                          source->file);
        gt_names_add(&assembly->notes, gt_builder_text(&note));
        gt_builder_free(&note);
    }
    return gt_source_file_line(file, source->line);
}

bool gt_assembly_finish(struct gt_assembly *assembly) {
    bool ok = !assembly->failures.count;
    fflush(assembly->file);
    for (size_t i = 0; i < assembly->notes.count && i < MOST_MESSAGES; i++) {
        gt_note("%s", assembly->notes.items[i]->text);
    }
    gt_disassemblers_free(&assembly->disassemblers);
    gt_source_files_free(&assembly->sources);
    gt_names_free(&assembly->failures);
    gt_names_free(&assembly->notes);
    return ok;
}
