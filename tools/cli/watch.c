#include "tools/cli/watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/settings/file_names.h"
#include "formats/util/hash.h"
#include "tools/base/alloc.h"
#include "tools/cli/find_pids.h"
#include "tools/cli/find_traces.h"
#include "tools/cli/inputs.h"
#include "tools/model/runs.h"
#include "tools/model/unpack.h"

/* What has been decided about a file. */
struct verdict {
    enum {
        UNDECIDED,
        WANTED,
        EARLIER_RUN, /* until the file changes */
        OTHER_NAME,
    } kind;
    struct timespec modified;
    bool is_present;
};

struct gt_watch {
    const struct gt_string_list *operands;
    struct gt_idmap verdicts; /* by operand, path and inode */
    bool has_listed;
};

/* Whether the operand may come to stand for traces, though it has none yet. */
static bool may_get_traces(const char *operand) {
    struct stat status;
    if (stat(operand, &status) == 0) {
        return S_ISDIR(status.st_mode) && access(operand, R_OK | X_OK) == 0;
    }
    return gt_parse_pid(operand) && gt_pid_is_traced(gt_parse_pid(operand));
}

struct gt_watch *gt_watch_new(const char *command, const struct gt_string_list *operands,
                              struct gt_error *error) {
    bool ok =
        operands->count ||
        gt_fail(error, GT_ERROR_USAGE, "%s needs a trace; see gtrace %s --help", command, command);
    for (size_t i = 0; ok && i < operands->count; i++) {
        struct gt_found found;
        ok =
            gt_find_traces(&found, operands->items[i], error) || may_get_traces(operands->items[i]);
        gt_found_free(&found);
    }
    struct gt_watch *watch = ok ? gt_alloc(sizeof *watch) : NULL;
    if (watch) {
        watch->operands = operands;
    }
    return watch;
}

void gt_watch_free(struct gt_watch *watch) {
    if (watch) {
        gt_idmap_clear(&watch->verdicts, free);
        free(watch);
    }
}

/* NAME.2.gtrace belongs to the name, and NAME.PID.gtrace does not. Only the trace can tell which it
 * is, once its process has described itself there. */
static int judge_name(const char *path, const char *shape) {
    if (!shape || gt_shape_matches(shape, path, gt_stem_length(path))) {
        return WANTED;
    }
    struct gt_member member = {.path = path};
    struct gt_error ignored;
    if (!gt_member_describe(&member, &ignored)) {
        return UNDECIDED;
    }
    bool fits = gt_shape_matches(shape, path, gt_runs_name_length(&member, &(struct gt_idmap){0}));
    gt_member_free(&member);
    return fits ? WANTED : member.pid ? OTHER_NAME : UNDECIDED;
}

static bool has_name(struct gt_names *names, const char *text) {
    size_t count = names->count;
    return gt_names_add(names, text)->index < count;
}

/* `newest` has the traces of the operand's newest run at the first listing, and is NULL later. */
static bool is_wanted(struct gt_watch *watch, size_t operand, const char *path, const char *shape,
                      struct gt_names *newest) {
    struct stat status = {0};
    stat(path, &status);
    uint64_t key = gt_hash_bytes(gt_hash_mix(operand, status.st_ino), path, strlen(path));
    struct verdict *verdict = gt_item_for(&watch->verdicts, key, sizeof *verdict);
    bool has_changed = memcmp(&verdict->modified, &status.st_mtim, sizeof status.st_mtim) != 0;
    if (newest && has_name(newest, path)) {
        verdict->kind = WANTED;
    } else if (newest && !gt_is_being_written(path)) {
        verdict->kind = EARLIER_RUN;
    } else if (verdict->kind == UNDECIDED || (verdict->kind == EARLIER_RUN && has_changed)) {
        verdict->kind = judge_name(path, shape);
    }
    verdict->modified = status.st_mtim;
    verdict->is_present = true;
    return verdict->kind == WANTED;
}

static bool free_if_gone(void *value, void *unused) {
    bool is_gone = !((struct verdict *)value)->is_present;
    (void)unused;
    if (is_gone) {
        free(value);
    }
    return is_gone;
}

void gt_watch_list(void *user, struct gt_names *paths) {
    struct gt_watch *watch = user;
    size_t position = 0;
    for (struct verdict *verdict; (verdict = gt_next_item(&watch->verdicts, &position));) {
        verdict->is_present = false;
    }
    for (size_t i = 0; i < watch->operands->count; i++) {
        struct gt_found found;
        struct gt_error ignored;
        struct gt_names newest = {0};
        gt_find_traces(&found, watch->operands->items[i], &ignored);
        bool has_runs = found.kind == GT_OPERAND_NAME || found.kind == GT_OPERAND_DIRECTORY;
        if (has_runs && !watch->has_listed) {
            gt_inputs_list_newest(watch->operands->items[i], &newest);
        }
        for (size_t k = 0; k < found.paths.count; k++) {
            const char *path = found.paths.items[k]->text;
            if (!has_runs ||
                is_wanted(watch, i, path, found.shape, watch->has_listed ? NULL : &newest)) {
                gt_names_add(paths, path);
            }
        }
        gt_names_free(&newest);
        gt_found_free(&found);
    }
    watch->has_listed = true;
    gt_idmap_remove_if(&watch->verdicts, free_if_gone, NULL);
}
