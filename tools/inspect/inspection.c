#include "tools/inspect/inspection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tools/base/demangle.h"
#include "tools/base/text.h"
#include "tools/inspect/comparison.h"
#include "tools/inspect/host.h"

enum {
    MAX_ERRORS_SHOWN = 10, /* for each file */
    MAX_ARCHS_NAMED = 40,
};

/* Collects the notes that are printed at the end of each file. */
struct file_state {
    const char *path;
    size_t index; /* among the files that were named */
    uint64_t errors;
    struct gt_names fallbacks, remarks;
};

/* The kernels of a code object that -k accepts, with their demangled names. */
struct matches {
    const struct gt_code_kernel **kernels;
    char **names;
    size_t count;
};

struct progress {
    struct gt_inspection *inspection;
    struct gt_table table;
    struct gt_assembly assembly;
    struct gt_comparison comparison;
    struct file_state file;
    struct gt_names archs;
    uint64_t codes, wanted_codes, shown_codes, kernels, failed_files;
    bool has_remarks, has_nvidia, has_amd;
    bool has_stopped; /* an extraction failed, and `error` says why */
    struct gt_error *error;
};

static bool is_text(const struct progress *progress) {
    return !progress->inspection->style.format;
}

/* Returns the stream for explanations: the output file for plain text, and stderr for a table
 * format, so that the output stays a valid table. */
static FILE *prose_file(const struct progress *progress) {
    return is_text(progress) ? progress->inspection->file : stderr;
}

static void remember_arch(struct gt_names *archs, const char *arch) {
    if (*arch && archs->count < MAX_ARCHS_NAMED) {
        gt_names_add(archs, arch);
    }
}

/* Returns whether to list the code object's kernels. PTX that accompanies machine code would only
 * repeat every kernel without its figures, so it is listed only when --arch is given. */
static bool is_listed(const struct progress *progress, const struct gt_code *code) {
    return !code->is_fallback || progress->inspection->wanted.arch_count;
}

static bool wants(void *user, const struct gt_code *code) {
    struct progress *progress = user;
    const struct gt_inspection *inspection = progress->inspection;
    progress->codes++;
    remember_arch(&progress->archs, code->arch);
    if (progress->has_stopped || !gt_wants_arch(&inspection->wanted, code->arch)) {
        return false;
    }
    progress->wanted_codes++;
    if (!is_listed(progress, code)) {
        remember_arch(&progress->file.fallbacks, code->arch);
    }
    return is_listed(progress, code) || inspection->extraction.directory;
}

static void skipped(void *user, const char *reason) {
    struct progress *progress = user;
    progress->has_remarks = true;
    gt_names_add(&progress->file.remarks, reason);
}

static void failed(void *user, const char *source, const char *cause) {
    struct progress *progress = user;
    if (++progress->file.errors <= MAX_ERRORS_SHOWN) {
        fflush(progress->inspection->file);
        gt_note("%s: %s", source, cause);
    }
}

static void begin_code(struct progress *progress, const struct gt_code *code) {
    if (is_text(progress)) {
        fputs(progress->shown_codes++ ? "\n" : "", progress->inspection->file);
        gt_print_code_heading(progress->inspection->file, code);
    }
}

static struct gt_table *table_of(struct progress *progress) {
    return is_text(progress) ? NULL : &progress->table;
}

/* `function` is NULL without --asm. */
static void show(struct progress *progress, const struct gt_code *code,
                 const struct gt_code_kernel *kernel, const char *name,
                 const struct gt_function_listing *function) {
    const struct gt_inspection *inspection = progress->inspection;
    struct gt_inspected inspected = {code, kernel, name,
                                     gt_fit_of(code, kernel, inspection->block)};
    struct gt_asm_printer printer = {.assembly = &progress->assembly, .table = table_of(progress)};
    if (is_text(progress)) {
        gt_print_kernel(inspection->file, &inspected);
    } else if (!function) {
        gt_kernel_rows_add(&progress->table, &inspected);
    }
    for (size_t i = 0; function && i < function->count; i++) {
        gt_print_instruction(&printer, &inspected, &function->instructions[i], GT_NOT_COMPARED);
    }
}

static void show_all(struct progress *progress, const struct gt_code *code,
                     const struct matches *matches) {
    const struct gt_inspection *inspection = progress->inspection;
    struct gt_asm_listing listing = {0};
    progress->kernels += matches->count;
    progress->has_amd |= code->kind == GT_CODE_AMD;
    progress->has_nvidia |= code->kind != GT_CODE_AMD;
    if (inspection->compares) {
        size_t side = progress->comparison.compares_files
                          ? progress->file.index
                          : gt_wanted_arch_index(&inspection->wanted, code->arch);
        gt_comparison_add(&progress->comparison, side != 0, code, matches->kernels, matches->count);
        return;
    }
    if (inspection->shows_asm) {
        gt_assembly_list(&progress->assembly, code, matches->kernels, matches->count, &listing);
    }
    for (size_t i = 0; i < matches->count; i++) {
        show(progress, code, matches->kernels[i], matches->names[i],
             listing.functions ? &listing.functions[i] : NULL);
    }
    gt_asm_listing_free(&listing);
}

static struct matches find_matches(const struct gt_wanted *wanted, const struct gt_code *code) {
    size_t bytes = (code->kernel_count + 1) * sizeof(void *);
    struct matches matches = {(void *)gt_alloc(bytes), (char **)gt_alloc(bytes), 0};
    for (size_t i = 0; i < code->kernel_count; i++) {
        char *name = gt_demangle_full(code->kernels[i].name);
        if (gt_wants_kernel(wanted, code->kernels[i].name, name)) {
            matches.kernels[matches.count] = &code->kernels[i];
            matches.names[matches.count++] = name;
        } else {
            free(name);
        }
    }
    return matches;
}

static void found(void *user, const struct gt_code *code) {
    struct progress *progress = user;
    struct gt_inspection *inspection = progress->inspection;
    if (code->kind == GT_CODE_BITCODE) {
        skipped(progress,
                "LLVM bitcode gets its registers when it is linked: inspect the linked program");
    }
    struct matches matches = find_matches(&inspection->wanted, code);
    bool extracts =
        inspection->extraction.directory && (matches.count || !inspection->wanted.pattern);
    if ((matches.count && !inspection->compares) || extracts) {
        begin_code(progress, code);
    }
    /* Once the output has failed, as a closed pipe does, disassembling would only waste time. */
    if (matches.count && is_listed(progress, code) &&
        !(progress->kernels && ferror(inspection->file))) {
        show_all(progress, code, &matches);
    }
    if (extracts) {
        progress->has_stopped = !gt_extract(&inspection->extraction, progress->file.path, code,
                                            prose_file(progress), progress->error);
    }
    for (size_t i = 0; i < matches.count; i++) {
        free(matches.names[i]);
    }
    free((void *)matches.names);
    free((void *)matches.kernels);
}

static void end_file(struct progress *progress) {
    struct file_state *file = &progress->file;
    fflush(progress->inspection->file);
    if (file->errors > MAX_ERRORS_SHOWN) {
        gt_note("%s: %" PRIu64 " more parts cannot be read", file->path,
                file->errors - MAX_ERRORS_SHOWN);
    }
    for (size_t i = 0; i < file->remarks.count; i++) {
        gt_note("%s: %s", file->path, file->remarks.items[i]->text);
    }
    if (file->fallbacks.count) {
        char *archs = gt_names_joined(&file->fallbacks);
        gt_note("%s also has PTX for %s; name it with --arch to list its kernels", file->path,
                archs);
        free(archs);
    }
    progress->failed_files += file->errors > 0;
    gt_names_free(&file->fallbacks);
    gt_names_free(&file->remarks);
}

static void inspect_file(struct progress *progress, const char *path, size_t index,
                         bool is_one_of_several) {
    struct stat status;
    struct gt_search search = {
        .user = progress,
        .wants = wants,
        .found = found,
        .failed = failed,
        .skipped = skipped,
        .most_bytes = progress->inspection->most_code_bytes,
    };
    progress->file = (struct file_state){.path = path, .index = index};
    if (stat(path, &status) == 0 && status.st_mtime > progress->assembly.built) {
        progress->assembly.built = status.st_mtime;
    }
    gt_search_file(&search, path);
    if (is_one_of_several && !search.code_count && !progress->file.errors &&
        !progress->file.remarks.count) {
        gt_names_add(&progress->file.remarks, "it holds no GPU code");
    }
    end_file(progress);
}

static bool check_outcome(const struct progress *progress, char *const *paths, size_t count) {
    struct gt_error *error = progress->error;
    const char *subject = count == 1 ? paths[0] : "the files";
    const char *pattern = progress->inspection->wanted.pattern;
    if (progress->has_stopped) {
        return false;
    }
    if (progress->failed_files) {
        const char *rest = progress->kernels ? "; what could be read is shown" : "";
        return count == 1 ? gt_fail(error, GT_ERROR_FILE, "cannot read %s%s%s",
                                    progress->kernels ? "all of " : "", subject, rest)
                          : gt_fail(error, GT_ERROR_FILE,
                                    "cannot read all of %" PRIu64 " of the %zu files%s",
                                    progress->failed_files, count, rest);
    }
    if (!progress->codes && !progress->has_remarks) {
        return gt_fail(error, GT_ERROR_FILE,
                       "found no GPU code in %s; the kernels may be in a library (see ldd), or be "
                       "loaded or compiled at run time",
                       subject);
    }
    if (progress->codes && !progress->wanted_codes) {
        char *archs = gt_names_joined(&progress->archs);
        gt_fail(error, GT_ERROR_FILE, "found no code for that architecture in %s, only for %s",
                subject, *archs ? archs : "unknown ones");
        free(archs);
        return false;
    }
    if (!progress->kernels && pattern) {
        return gt_fail(error, GT_ERROR_FILE, "no kernel in %s matches '%s'", subject, pattern);
    }
    if (!progress->kernels && !progress->has_remarks) {
        gt_note("the GPU code in %s has no kernels", subject);
    }
    return true;
}

static void begin(struct progress *progress, char *const *paths) {
    const struct gt_inspection *inspection = progress->inspection;
    bool by_files = inspection->wanted.arch_count != 2;
    char *const *sides = by_files ? paths : inspection->wanted.archs;
    if (inspection->compares) {
        progress->comparison = (struct gt_comparison){.assembly = &progress->assembly,
                                                      .table = table_of(progress),
                                                      .side_names = {sides[0], sides[1]},
                                                      .compares_files = by_files,
                                                      .block = inspection->block};
    }
    if (is_text(progress)) {
        return;
    }
    if (inspection->shows_asm || inspection->compares) {
        gt_instruction_rows_begin(&progress->table, inspection->compares);
    } else {
        gt_kernel_rows_begin(&progress->table);
    }
}

bool gt_inspect(struct gt_inspection *inspection, char *const *paths, size_t count,
                struct gt_error *error) {
    struct progress progress = {
        .inspection = inspection,
        .table = {.file = inspection->file, .style = inspection->style},
        .assembly = {.file = inspection->file},
        .error = error,
    };
    begin(&progress, paths);
    for (size_t i = 0; i < count && !progress.has_stopped; i++) {
        inspect_file(&progress, paths[i], i, count > 1);
    }
    struct gt_error comparison_error;
    bool has_compared =
        !inspection->compares || gt_comparison_finish(&progress.comparison, &comparison_error);
    gt_table_close(&progress.table);
    fflush(inspection->file);
    if (inspection->explains && progress.has_nvidia) {
        gt_print_nvidia_terms(prose_file(&progress));
    }
    if (inspection->explains && progress.has_amd) {
        gt_print_amd_terms(prose_file(&progress));
    }
    bool has_listed = gt_assembly_finish(&progress.assembly);
    bool ok = check_outcome(&progress, paths, count) &&
              (has_compared || gt_fail(error, GT_ERROR_FILE, "%s", comparison_error.message)) &&
              (has_listed || gt_fail(error, GT_ERROR_FILE, "cannot show every kernel's code"));
    gt_names_free(&progress.archs);
    return ok;
}
