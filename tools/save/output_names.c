#include "tools/save/output_names.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/settings/file_names.h"
#include "tools/base/builder.h"
#include "tools/model/unpack.h"

/* A name with its placeholders filled in. */
struct name {
    char stem[PATH_MAX];
    const char *extension; /* of the first trace; "" if the name is a directory's */
};

static bool exists(const char *path) {
    struct stat found;
    return lstat(path, &found) == 0;
}

static char *path_of(const struct name *name, size_t number) {
    struct gt_builder path = {0};
    if (number > 1) {
        gt_builder_printf(&path, "%s.%zu" GT_TRACE_SUFFIX, name->stem, number);
    } else {
        gt_builder_printf(&path, "%s%s", name->stem, name->extension);
    }
    return gt_builder_take(&path);
}

static bool is_taken(const struct name *name) {
    char *path = path_of(name, 1);
    bool taken = exists(path);
    free(path);
    return taken;
}

/* As when recording, a name means a directory if it ends in a slash, or if that directory exists
 * and NAME.gtrace does not. %n counts up to a name that is free. */
static bool expand(struct name *name, const char *pattern, uint64_t pid, struct gt_error *error) {
    char host[HOST_NAME_MAX + 1] = "";
    char cause[256];
    gethostname(host, sizeof host - 1);
    struct gt_name_values values = {.host = host, .pid = (long)pid};
    if (!*pattern) {
        return gt_fail(error, GT_ERROR_USAGE, "--output needs a name");
    }
    do {
        values.number++;
        if (!gt_expand_name(pattern, &values, name->stem, sizeof name->stem, cause, sizeof cause)) {
            return gt_fail(error, GT_ERROR_USAGE, "--output '%.1000s': %s", pattern, cause);
        }
        struct stat found;
        const char *given = gt_trace_extension(name->stem, strlen(name->stem));
        name->stem[strlen(name->stem) - strlen(given)] = '\0';
        name->extension = *given ? given : GT_TRACE_SUFFIX;
        if (!*given && !is_taken(name) &&
            (!*basename(name->stem) || (stat(name->stem, &found) == 0 && S_ISDIR(found.st_mode)))) {
            name->extension = "";
        }
    } while (values.used_number && is_taken(name));
    return true;
}

static bool is_input(const struct stat *file, const struct gt_job *job) {
    struct stat input;
    for (size_t i = 0; job && i < job->count; i++) {
        if (stat(job->members[i].path, &input) == 0 && input.st_dev == file->st_dev &&
            input.st_ino == file->st_ino) {
            return true;
        }
    }
    return false;
}

/* `job` may be NULL. */
static bool check_path(const char *path, bool replaces, const struct gt_job *job,
                       struct gt_error *error) {
    struct stat found;
    if (lstat(path, &found)) {
        return true;
    }
    const char *what = !S_ISREG(found.st_mode)     ? "no regular file"
                       : is_input(&found, job)     ? "one of the traces to save"
                       : gt_is_being_written(path) ? "the trace of a running process"
                                                   : NULL;
    if (what) {
        return gt_fail(error, GT_ERROR_FILE, "%s is %s; give the output another name", path, what);
    }
    return replaces ||
           gt_fail(error, GT_ERROR_FILE, "%s exists; --force-overwrite replaces it", path);
}

/* Finds the numbered traces of this name beyond those that the job needs. They would be read as a
 * part of the new run, or in its place. */
static bool find_outdated(struct gt_output_names *names, const struct name *name, bool replaces,
                          const struct gt_job *job, struct gt_error *error) {
    char pattern[PATH_MAX];
    glob_t found = {0};
    bool ok = true;
    if (gt_shape_glob(name->stem, pattern, sizeof pattern)) {
        glob(pattern, 0, NULL, &found);
    }
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        struct gt_member other = {.path = found.gl_pathv[i]};
        struct gt_error ignored;
        size_t length = gt_stem_length(other.path);
        unsigned number = gt_take_name_number(other.path, &length);
        if (number > job->count && length == strlen(name->stem) &&
            gt_member_describe(&other, &ignored) && other.name_number == number) {
            ok = check_path(other.path, replaces, job, error);
            gt_names_add(&names->outdated, other.path);
        }
        gt_member_free(&other);
    }
    globfree(&found);
    return ok;
}

static bool make_directories(const char *path, struct gt_error *error) {
    char *copy = gt_copy_text(path, strlen(path));
    bool ok = true;
    for (char *slash = strchr(copy + 1, '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        ok = exists(copy) || mkdir(copy, 0777) == 0 || errno == EEXIST ||
             gt_fail(error, GT_ERROR_FILE, "cannot make the directory %s: %s", copy,
                     strerror(errno));
        *slash = '/';
    }
    free(copy);
    return ok;
}

/* In a directory, each trace keeps its own name, unless another has that too. */
static void name_in_directory(struct gt_output_names *names, const char *directory,
                              const struct gt_job *job) {
    struct gt_names taken = {0};
    for (size_t i = 0; i < job->count; i++) {
        const struct gt_member *member = &job->members[i];
        const char *base = basename(member->path);
        size_t length = gt_unpacked_length(base);
        struct gt_builder path = {0};
        names->items[i].number = member->name_number;
        for (size_t copy = 1, known = taken.count; taken.count == known; copy++) {
            gt_builder_clear(&path);
            gt_builder_printf(&path, "%s%s", directory, *basename(directory) ? "/" : "");
            if (copy > 1) {
                gt_builder_printf(&path, "%.*s.%zu" GT_TRACE_SUFFIX, (int)gt_stem_length(base),
                                  base, copy);
                names->items[i].number = copy;
            } else if (*gt_trace_extension(base, length)) {
                gt_builder_add(&path, base, length);
            } else {
                gt_builder_printf(&path, "process.%" PRIu64 GT_TRACE_SUFFIX, member->pid);
            }
            gt_names_add(&taken, path.data);
        }
        names->items[i].path = gt_builder_take(&path);
    }
    gt_names_free(&taken);
}

static void take_given_paths(struct gt_output_names *names, const struct gt_names *paths,
                             const struct gt_job *job, const struct gt_names *traces) {
    for (size_t i = 0; i < job->count; i++) {
        size_t index = 0;
        while (traces->items[index]->text != job->members[i].path) {
            index++;
        }
        const char *path = paths->items[index]->text;
        names->items[i] =
            (struct gt_output_name){gt_copy_text(path, strlen(path)), job->members[i].name_number};
    }
}

bool gt_output_names_choose(struct gt_output_names *names, const struct gt_save_output *output,
                            const struct gt_job *job, const struct gt_names *traces,
                            struct gt_error *error) {
    struct name name = {.extension = ""};
    *names =
        (struct gt_output_names){gt_alloc(job->count * sizeof *names->items), .count = job->count};
    if (output->paths) {
        take_given_paths(names, output->paths, job, traces);
        return true;
    }
    if (!expand(&name, output->name, job->members->pid, error)) {
        return false;
    }
    if (!*name.extension) {
        name_in_directory(names, name.stem, job);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < job->count; i++) {
        if (*name.extension) {
            names->items[i] = (struct gt_output_name){path_of(&name, i + 1), i + 1};
        }
        ok = check_path(names->items[i].path, output->replaces, job, error);
    }
    return ok && (!*name.extension || find_outdated(names, &name, output->replaces, job, error)) &&
           make_directories(names->items->path, error);
}

bool gt_output_name_check(const struct gt_save_output *output, struct gt_error *error) {
    struct name name = {.extension = ""};
    if (!expand(&name, output->name, 0, error)) {
        return false;
    }
    char *path = path_of(&name, 1);
    bool ok = !*name.extension || check_path(path, output->replaces, NULL, error);
    free(path);
    return ok;
}

void gt_output_names_free(struct gt_output_names *names) {
    for (size_t i = 0; i < names->count; i++) {
        free(names->items[i].path);
    }
    free(names->items);
    gt_names_free(&names->outdated);
}
