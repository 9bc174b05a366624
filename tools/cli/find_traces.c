#include "tools/cli/find_traces.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "formats/settings/file_names.h"
#include "tools/base/builder.h"
#include "tools/cli/find_pids.h"
#include "tools/export/sqlite/nsys_schema.h"
#include "tools/model/unpack.h"

static const char sqlite_extension[] = ".sqlite";

static bool ends_with(const char *text, const char *end) {
    return strlen(text) > strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Returns the file's type and mode, or 0 if there is no such file. */
static mode_t mode_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mode : 0;
}

static bool holds_trace(const char *path) {
    struct gt_chunk_header header;
    return gt_unpack_header(path, &header);
}

static bool has_trace_extension(const char *path) {
    return gt_stem_length(path) < gt_unpacked_length(path);
}

/* A file called NAME.gtrace counts whatever it holds, so that damage is reported. A hidden one,
 * such as those that macOS adds to archives, or one with nsys's extension, counts only if it is a
 * trace. */
static bool counts_as_trace(const char *path) {
    return (gt_is_named_as_trace(path) && *basename(path) != '.') ||
           (has_trace_extension(path) && holds_trace(path));
}

/* Adds the traces in `directory`, whose path is empty or ends in a slash, down to `depth` levels
 * below it. Returns false with errno set if it cannot be listed.
 *
 * The search goes no deeper than the directory that a symbolic link points to, which keeps it out
 * of loops and out of a data set that is linked in. */
/* NOLINTNEXTLINE(misc-no-recursion): the length of a path limits the depth. */
static bool add_directory(struct gt_names *paths, const char *directory, unsigned depth) {
    struct dirent **entries = NULL;
    int count = scandir(*directory ? directory : ".", &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        struct gt_builder path = {0};
        gt_builder_printf(&path, "%s%s", directory, name);
        if (entries[i]->d_type == DT_REG || !S_ISDIR(mode_of(path.data))) {
            if (counts_as_trace(path.data)) {
                gt_names_add(paths, path.data);
            }
        } else if (depth && *name != '.' && strcmp(name, "lost+found") != 0) {
            struct stat link;
            bool is_link = lstat(path.data, &link) == 0 && S_ISLNK(link.st_mode);
            gt_builder_put(&path, "/");
            if (!add_directory(paths, path.data, is_link ? 0 : depth - 1)) {
                gt_names_add(paths, path.data);
            }
        }
        gt_builder_free(&path);
        free(entries[i]);
    }
    free(entries);
    return count >= 0;
}

static bool add_tree(struct gt_found *found, const char *directory) {
    struct gt_builder path = {0};
    gt_builder_printf(&path, "%s%s", directory, directory[strlen(directory) - 1] == '/' ? "" : "/");
    bool listed = add_directory(&found->paths, path.data, UINT_MAX);
    gt_builder_free(&path);
    found->kind = GT_OPERAND_DIRECTORY;
    return listed;
}

void gt_find_traces_beside(struct gt_names *paths, const char *path) {
    char *directory = gt_copy_text(path, (size_t)(basename(path) - path));
    add_directory(paths, directory, 0);
    free(directory);
}

/* Puts NAME.gtrace before NAME.2.gtrace, and that before NAME.10.gtrace. */
static int by_stem(const void *left, const void *right) {
    const char *paths[] = {*(char *const *)left, *(char *const *)right};
    char *a = gt_copy_text(paths[0], gt_stem_length(paths[0]));
    char *b = gt_copy_text(paths[1], gt_stem_length(paths[1]));
    int order = strverscmp(a, b);
    free(a);
    free(b);
    return order ? order : strcmp(paths[0], paths[1]);
}

/* Adds the traces that `-o` with this shape may have written. If there are none, it adds those in
 * the directories that fit it. */
static bool add_shape(struct gt_found *found, const char *shape) {
    char pattern[PATH_MAX];
    glob_t paths = {0};
    if (!gt_shape_glob(shape, pattern, sizeof pattern) ||
        glob(pattern, GLOB_NOSORT, NULL, &paths)) {
        globfree(&paths);
        return false;
    }
    qsort(paths.gl_pathv, paths.gl_pathc, sizeof *paths.gl_pathv, by_stem);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        const char *path = paths.gl_pathv[i];
        size_t length = gt_stem_length(path);
        if ((gt_shape_matches(shape, path, length) ||
             (gt_take_name_number(path, &length) && gt_shape_matches(shape, path, length))) &&
            !S_ISDIR(mode_of(path)) && counts_as_trace(path)) {
            gt_names_add(&found->paths, path);
        }
    }
    if (found->paths.count) {
        found->kind = GT_OPERAND_NAME;
        found->shape = gt_copy_text(shape, strlen(shape));
    }
    for (size_t i = 0; !found->shape && i < paths.gl_pathc; i++) {
        const char *path = paths.gl_pathv[i];
        if (gt_shape_matches(shape, path, strlen(path)) && S_ISDIR(mode_of(path))) {
            add_tree(found, path);
        }
    }
    globfree(&paths);
    return found->paths.count > 0;
}

/* Adds the traces that have the first `length` bytes of `operand` as their name. If there are none,
 * it looks for those that the name gives as a pattern. */
static bool add_name(struct gt_found *found, const char *operand, size_t length) {
    char shape[PATH_MAX];
    char ignored[1];
    struct gt_name_values values = {.any_number = GT_ANY_NUMBER, .any_text = GT_ANY_TEXT};
    char *name = gt_copy_text(operand, length - (length && operand[length - 1] == '/'));
    bool added = *name && (add_shape(found, name) ||
                           (strchr(name, '%') &&
                            gt_expand_name(name, &values, shape, sizeof shape, ignored, 1) &&
                            *shape && add_shape(found, shape)));
    free(name);
    return added;
}

static bool add_file(struct gt_found *found, const char *path) {
    mode_t mode = mode_of(path);
    if (!mode || S_ISDIR(mode)) {
        return false;
    }
    gt_names_add(&found->paths, path);
    return true;
}

/* Adds `trace`, one of the traces that the SQLite file `export` was made from. It is looked for in
 * the export's directory first, and then at the path that the export recorded. */
static bool add_exported(struct gt_found *found, const char *export, const char *trace,
                         bool has_namesake, struct gt_error *error) {
    struct gt_builder beside = {0};
    gt_builder_printf(&beside, "%.*s%s", (int)(basename(export) - export), export,
                      has_namesake ? trace : basename(trace));
    bool added = add_file(found, beside.data) || add_file(found, trace);
    gt_builder_free(&beside);
    return added || gt_fail(error, GT_ERROR_FILE, "%s is an export, and its trace %s is missing",
                            export, trace);
}

/* Adds the traces that an SQLite export was made from. This is for scripts written for nsys, which
 * accepts an export in place of its own trace file. Any other file is added itself. */
static bool add_export(struct gt_found *found, const char *export, struct gt_error *error) {
    struct gt_names traces = {0};
    struct gt_names names = {0};
    gt_nsys_list_traces(export, &traces);
    for (size_t i = 0; i < traces.count; i++) {
        gt_names_add(&names, basename(traces.items[i]->text));
    }
    bool ok = traces.count || add_file(found, export);
    for (size_t i = 0; ok && i < traces.count; i++) {
        ok = add_exported(found, export, traces.items[i]->text, names.count < traces.count, error);
    }
    found->kind = traces.count ? GT_OPERAND_EXPORT : GT_OPERAND_FILE;
    gt_names_free(&traces);
    gt_names_free(&names);
    return ok;
}

static bool add_regular_file(struct gt_found *found, const char *path, struct gt_error *error) {
    if (ends_with(path, sqlite_extension)) {
        return add_export(found, path, error);
    }
    bool added = false;
    if (!has_trace_extension(path)) {
        /* After `gtrace record -o app ./app`, the name "app" means the run and not the program. */
        added = !holds_trace(path) && add_name(found, path, strlen(path));
    } else if (!gt_is_named_as_trace(path)) {
        added = holds_trace(path) && add_name(found, path, gt_stem_length(path));
    }
    return added || add_file(found, path);
}

/* Adds what a path that does not exist stands for. A script written for nsys or nvprof records with
 * -o NAME, and then reads the file that its profiler would have written. */
static bool add_missing(struct gt_found *found, const char *path) {
    size_t length = strlen(path);
    const char *extension =
        ends_with(path, sqlite_extension) ? sqlite_extension : gt_trace_extension(path, length);
    size_t stem_length = length - strlen(extension);
    if (strcmp(extension, GT_TRACE_SUFFIX) != 0) {
        return add_name(found, path, length) || (*extension && add_name(found, path, stem_length));
    }
    /* `-o NAME` writes no NAME.gtrace if NAME is a pattern, a directory, or has nsys's extension.
     */
    char *stem = gt_copy_text(path, stem_length);
    bool added = strchr(stem, '%') || S_ISDIR(mode_of(stem))
                     ? add_name(found, stem, stem_length)
                     : has_trace_extension(stem) && add_file(found, stem);
    free(stem);
    return added;
}

bool gt_find_traces(struct gt_found *found, const char *operand, struct gt_error *error) {
    *found = (struct gt_found){.kind = GT_OPERAND_FILE};
    if (strcmp(operand, GT_STDIN_PATH) == 0) {
        gt_names_add(&found->paths, operand);
        return true;
    }
    mode_t mode = mode_of(operand);
    int failure = errno;
    if (!mode && add_missing(found, operand)) {
        return true;
    }
    if (!mode && gt_parse_pid(operand)) {
        found->kind = GT_OPERAND_PID;
        return gt_find_pid_traces(&found->paths, gt_parse_pid(operand), error);
    }
    if (!mode) {
        return gt_fail(error, GT_ERROR_FILE, "%s: %s", operand, strerror(failure));
    }
    if (!S_ISDIR(mode)) {
        return S_ISREG(mode) ? add_regular_file(found, operand, error) : add_file(found, operand);
    }
    /* As in the library, NAME.gtrace comes before a directory NAME that has no traces of its own.
     */
    struct gt_builder inside = {0};
    gt_builder_printf(&inside, "%s/", operand);
    bool listed = add_directory(&found->paths, inside.data, 0);
    failure = errno;
    bool has_own = found->paths.count > 0;
    gt_builder_free(&inside);
    gt_names_free(&found->paths);
    if (has_own || ends_with(operand, "/") || !add_shape(found, operand)) {
        add_tree(found, operand);
    }
    return found->paths.count ||
           gt_fail(error, GT_ERROR_FILE, "%s: %s", operand,
                   listed ? "this directory holds no traces (*" GT_TRACE_SUFFIX
                            "); make one with gtrace record"
                          : strerror(failure));
}

void gt_found_free(struct gt_found *found) {
    gt_names_free(&found->paths);
    free(found->shape);
}
