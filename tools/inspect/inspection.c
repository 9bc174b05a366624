#include "tools/inspect/inspection.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/base/demangle.h"
#include "tools/base/text.h"
#include "tools/inspect/host.h"
#include "tools/inspect/print.h"

enum {
    MAX_ERRORS_SHOWN = 10, /* for each file */
    MAX_ARCHS_NAMED = 40,
};

/* Collects the notes that are printed at the end of each file. */
struct file_state {
    const char *path;
    uint64_t errors;
    struct gt_names fallbacks, remarks;
};

struct progress {
    struct gt_inspection *inspection;
    struct gt_table table;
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

static void show(struct progress *progress, struct gt_inspected *inspected) {
    const struct gt_inspection *inspection = progress->inspection;
    inspected->fit = gt_fit_of(inspected->code, inspected->kernel, inspection->block);
    progress->kernels++;
    progress->has_amd |= inspected->code->kind == GT_CODE_AMD;
    progress->has_nvidia |= inspected->code->kind != GT_CODE_AMD;
    if (is_text(progress)) {
        gt_print_kernel(inspection->file, inspected);
    } else {
        gt_kernel_rows_add(&progress->table, inspected);
    }
}

static void found(void *user, const struct gt_code *code) {
    struct progress *progress = user;
    struct gt_inspection *inspection = progress->inspection;
    size_t matches = 0;
    if (code->kind == GT_CODE_BITCODE) {
        skipped(progress,
                "LLVM bitcode gets its registers when it is linked: inspect the linked program");
    }
    for (size_t i = 0; i < code->kernel_count; i++) {
        char *name = gt_demangle_full(code->kernels[i].name);
        struct gt_inspected inspected = {.code = code, .kernel = &code->kernels[i], .name = name};
        bool is_wanted = gt_wants_kernel(&inspection->wanted, inspected.kernel->name, name);
        if (is_wanted && !matches++) {
            begin_code(progress, code);
        }
        if (is_wanted && is_listed(progress, code)) {
            show(progress, &inspected);
        }
        free(name);
    }
    if (inspection->extraction.directory && (matches || !inspection->wanted.pattern)) {
        if (!matches) {
            begin_code(progress, code);
        }
        progress->has_stopped = !gt_extract(&inspection->extraction, progress->file.path, code,
                                            prose_file(progress), progress->error);
    }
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

static void inspect_file(struct progress *progress, const char *path, bool is_one_of_several) {
    struct gt_search search = {
        .user = progress,
        .wants = wants,
        .found = found,
        .failed = failed,
        .skipped = skipped,
        .most_bytes = progress->inspection->most_code_bytes,
    };
    progress->file = (struct file_state){.path = path};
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

bool gt_inspect(struct gt_inspection *inspection, char *const *paths, size_t count,
                struct gt_error *error) {
    struct progress progress = {
        .inspection = inspection,
        .table = {.file = inspection->file, .style = inspection->style},
        .error = error,
    };
    if (!is_text(&progress)) {
        gt_kernel_rows_begin(&progress.table);
    }
    for (size_t i = 0; i < count && !progress.has_stopped; i++) {
        inspect_file(&progress, paths[i], count > 1);
    }
    gt_table_close(&progress.table);
    fflush(inspection->file);
    if (inspection->explains && progress.has_nvidia) {
        gt_print_nvidia_terms(prose_file(&progress));
    }
    if (inspection->explains && progress.has_amd) {
        gt_print_amd_terms(prose_file(&progress));
    }
    fflush(inspection->file);
    bool ok = check_outcome(&progress, paths, count);
    gt_names_free(&progress.archs);
    return ok;
}
