#include "tools/cli/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "formats/settings/settings.h"
#include "tools/base/builder.h"
#include "tools/export/sqlite/nsys_schema.h"

/* Returns false, adding nothing, if there is no such file or it is a directory. */
static bool add_file(struct gt_inputs *inputs, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || S_ISDIR(status.st_mode)) {
        return false;
    }
    char identity[48];
    snprintf(identity, sizeof identity, "%jx:%jx", (uintmax_t)status.st_dev,
             (uintmax_t)status.st_ino);
    size_t known = inputs->files.count;
    if (gt_names_add(&inputs->files, identity)->index == known) {
        gt_names_add(&inputs->paths, path);
    }
    return true;
}

/* The filter for scandir. It skips hidden files, as the shell's *.gtrace would. */
static int is_trace(const struct dirent *entry) {
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, GT_TRACE_SUFFIX) == 0;
}

static bool add_directory(struct gt_inputs *inputs, const char *directory, struct gt_error *error) {
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_trace, versionsort);
    if (count < 0) {
        return gt_fail(error, GT_ERROR_FILE, "%s: %s", directory, strerror(errno));
    }
    const char *slash = directory[strlen(directory) - 1] == '/' ? "" : "/";
    bool found = false;
    for (int i = 0; i < count; i++) {
        struct gt_builder path = {0};
        gt_builder_printf(&path, "%s%s%s", directory, slash, entries[i]->d_name);
        found = add_file(inputs, gt_builder_text(&path)) || found;
        gt_builder_free(&path);
        free(entries[i]);
    }
    free(entries);
    return found || gt_fail(error, GT_ERROR_FILE,
                            "%s: this directory holds no traces (*" GT_TRACE_SUFFIX
                            "); make one with gtrace record",
                            directory);
}

static bool begins_as_program(const char *path) {
    struct stat status;
    char magic[4] = {0};
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file) {
        return false;
    }
    bool program = fread(magic, sizeof magic, 1, file) == 1 &&
                   (memcmp(magic, "\177ELF", 4) == 0 || memcmp(magic, "#!", 2) == 0);
    fclose(file);
    return program;
}

/*
 * Adds NAME.gtrace for a missing NAME.nsys-rep or the like. A script written for nsys or nvprof
 * records with -o NAME, and then reads the file that its profiler would have written.
 */
static bool add_in_place_of(struct gt_inputs *inputs, const char *name) {
    static const char *const suffixes[] = {".nsys-rep", ".qdrep", ".sqlite", ".nvvp", ".nvprof"};
    const char *suffix = strrchr(name, '.');
    bool found = false;
    for (size_t i = 0; suffix && i < sizeof suffixes / sizeof *suffixes; i++) {
        if (strcmp(suffix, suffixes[i]) == 0) {
            struct gt_builder path = {0};
            gt_builder_printf(&path, "%.*s" GT_TRACE_SUFFIX, (int)(suffix - name), name);
            found = add_file(inputs, gt_builder_text(&path));
            gt_builder_free(&path);
        }
    }
    return found;
}

/*
 * Adds `trace`, one of the traces that the SQLite file `export` was made from. It is looked for in
 * the export's directory first, and then at the path that the export recorded.
 */
static bool add_exported(struct gt_inputs *inputs, const char *export, const char *trace,
                         struct gt_error *error) {
    const char *slash = strrchr(export, '/');
    struct gt_builder beside = {0};
    gt_builder_printf(&beside, "%.*s%s", slash ? (int)(slash + 1 - export) : 0, export,
                      basename(trace));
    bool found = add_file(inputs, gt_builder_text(&beside)) || add_file(inputs, trace);
    gt_builder_free(&beside);
    return found || gt_fail(error, GT_ERROR_FILE, "%s is an export, and its trace %s is missing",
                            export, trace);
}

/*
 * If `name` is an SQLite export made by gtrace, adds the traces that it was made from, sets `*ok`
 * to whether all were found, and returns true. This is for scripts written for nsys, which accepts
 * an export in place of its own trace file.
 */
static bool add_if_export(struct gt_inputs *inputs, const char *name, bool *ok,
                          struct gt_error *error) {
    const char *suffix = strrchr(name, '.');
    struct gt_names traces = {0};
    if (suffix && strcmp(suffix, ".sqlite") == 0) {
        gt_nsys_list_traces(name, &traces);
    }
    bool is_export = *ok = traces.count > 0;
    for (size_t i = 0; *ok && i < traces.count; i++) {
        *ok = add_exported(inputs, name, traces.items[i]->text, error);
    }
    gt_names_free(&traces);
    return is_export;
}

bool gt_inputs_add(struct gt_inputs *inputs, const char *name, struct gt_error *error) {
    struct stat status;
    int failure = stat(name, &status) == 0 ? 0 : errno;
    if (!failure && S_ISDIR(status.st_mode) && add_directory(inputs, name, error)) {
        return true;
    }
    bool ok = false;
    if (!failure && S_ISREG(status.st_mode) && add_if_export(inputs, name, &ok, error)) {
        return ok;
    }
    /* After `gtrace record -o app ./app`, the name "app" means app.gtrace and not the program. */
    struct gt_builder suffixed = {0};
    gt_builder_printf(&suffixed, "%s" GT_TRACE_SUFFIX, name);
    bool found = (!begins_as_program(name) && add_file(inputs, name)) ||
                 add_file(inputs, gt_builder_text(&suffixed)) || add_file(inputs, name) ||
                 (failure == ENOENT && add_in_place_of(inputs, name));
    gt_builder_free(&suffixed);
    if (found || (!failure && S_ISDIR(status.st_mode))) {
        return found;
    }
    return gt_fail(error, GT_ERROR_FILE, "%s: %s", name, strerror(failure ? failure : ENOENT));
}

bool gt_inputs_add_all(struct gt_inputs *inputs, const char *command,
                       const struct gt_string_list *names, struct gt_error *error) {
    for (size_t i = 0; i < names->count; i++) {
        if (!gt_inputs_add(inputs, names->items[i], error)) {
            return false;
        }
    }
    return names->count || gt_fail(error, GT_ERROR_USAGE, "%s needs a trace; see gtrace %s --help",
                                   command, command);
}

void gt_inputs_free(struct gt_inputs *inputs) {
    gt_names_free(&inputs->paths);
    gt_names_free(&inputs->files);
}
