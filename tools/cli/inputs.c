#include "tools/cli/inputs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "formats/settings/file_names.h"
#include "tools/base/text.h"
#include "tools/cli/find_traces.h"
#include "tools/cli/siblings.h"
#include "tools/model/runs.h"
#include "tools/model/unpack.h"

enum {
    MOST_LISTED = 8
};

/* A list of described traces. Those that cannot be read have no `program`. */
struct traces {
    struct gt_member *items;
    size_t count, capacity;
};

struct search {
    struct gt_names paths; /* holds the text of every member's path */
    struct traces chosen;
    struct gt_names named; /* the paths that were found by a name, and so may have siblings */
    /* The traces of the other side of a comparison, by their ids; NULL if there is none. */
    const struct gt_idmap *avoided;
    char *stem;
    bool quiet;
};

static void append(struct traces *traces, const struct gt_member *member) {
    traces->items =
        gt_reserve(traces->items, &traces->capacity, traces->count + 1, sizeof *traces->items);
    traces->items[traces->count++] = *member;
}

static void free_traces(struct traces *traces) {
    for (size_t i = 0; i < traces->count; i++) {
        gt_member_free(&traces->items[i]);
    }
    free(traces->items);
}

/* Prints a note that ends in a list of paths, and frees the note and the list. */
static void note_paths(const struct search *search, struct gt_builder *note,
                       struct gt_names *paths) {
    for (size_t i = 0; i < paths->count && i < MOST_LISTED; i++) {
        gt_builder_printf(note, "%s%s", i ? ", " : ": ", paths->items[i]->text);
    }
    if (paths->count > MOST_LISTED) {
        gt_builder_printf(note, " and %zu more", paths->count - MOST_LISTED);
    }
    if (paths->count && !search->quiet) {
        gt_note("%s", note->data);
    }
    gt_builder_free(note);
    gt_names_free(paths);
}

/* Returns a number that is equal only for two paths of one file, or 0 if there is no such file. */
static uint64_t file_key(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) {
        return 0;
    }
    const uint64_t identity[] = {status.st_dev, status.st_ino};
    return gt_hash_bytes(GT_HASH_START, identity, sizeof identity);
}

/* Returns a number that is equal for a trace and its copies. */
static uint64_t trace_key(const struct gt_member *member) {
    uint64_t key = member->run_id ? member->trace_id : file_key(member->path);
    return key ? key : gt_hash_bytes(GT_HASH_START, member->path, strlen(member->path));
}

/* A copy may have been taken while the process ran, or may be cut short. Of equal ones, the
 * original is likely to have the shorter name. */
static bool is_better_copy(const struct gt_member *a, const struct gt_member *b) {
    if (a->alive_ns != b->alive_ns) {
        return a->alive_ns > b->alive_ns;
    }
    return a->bytes != b->bytes ? a->bytes > b->bytes : strlen(a->path) < strlen(b->path);
}

/* Saved parts of one trace are no copies of each other if their periods do not overlap. */
static bool is_other_period(const struct gt_member *a, const struct gt_member *b) {
    struct gt_period periods[] = {gt_member_period(a), gt_member_period(b)};
    for (size_t i = 0; i < 2; i++) {
        int64_t alive_ns = (int64_t)(i ? b : a)->alive_ns;
        periods[i].end_ns = alive_ns < periods[i].end_ns ? alive_ns : periods[i].end_ns;
    }
    struct gt_period both = gt_period_overlap(periods[0], periods[1]);
    return a->is_part && b->is_part && both.start_ns >= both.end_ns;
}

static void drop_copies(const struct search *search, struct traces *traces) {
    struct gt_idmap kept = {0};
    struct gt_names copies = {0};
    size_t count = 0;
    for (size_t i = 0; i < traces->count; i++) {
        struct gt_member member = traces->items[i];
        uint64_t key = trace_key(&member);
        struct gt_member *same;
        while ((same = gt_idmap_get(&kept, key)) && is_other_period(same, &member) &&
               file_key(member.path) != file_key(same->path)) {
            key++;
        }
        if (!same) {
            traces->items[count] = member;
            gt_put(&kept, key, &traces->items[count++]);
            continue;
        }
        bool is_one_file = file_key(member.path) == file_key(same->path);
        if (!is_one_file && is_better_copy(&member, same)) {
            struct gt_member worse = *same;
            *same = member;
            member = worse;
        }
        if (!is_one_file) {
            gt_names_add(&copies, member.path);
        }
        gt_member_free(&member);
    }
    traces->count = count;
    gt_idmap_clear(&kept, NULL);
    struct gt_builder note = {0};
    gt_builder_printf(&note, "each trace counts once, so %zu %s left out", copies.count,
                      copies.count == 1 ? "copy is" : "copies are");
    note_paths(search, &note, &copies);
}

/* Drops the traces that only look like a numbered one of `shape`, such as SHAPE.PID.gtrace. */
static void drop_other_names(struct traces *traces, const char *shape) {
    struct gt_idmap stems = gt_runs_list_stems(traces->items, traces->count);
    struct traces sorted[2] = {0};
    for (size_t i = 0; i < traces->count; i++) {
        const struct gt_member *member = &traces->items[i];
        bool fits = gt_shape_matches(shape, member->path, gt_stem_length(member->path)) ||
                    gt_shape_matches(shape, member->path, gt_runs_name_length(member, &stems));
        append(&sorted[fits], member);
    }
    gt_idmap_clear(&stems, NULL);
    free(traces->items);
    *traces = sorted[true];
    free_traces(&sorted[false]);
}

/* Moves the traces that cannot be read to the end, and returns how many can. */
static size_t put_readable_first(struct traces *traces) {
    struct traces sorted = {0};
    size_t readable = 0;
    for (int wanted = 1; wanted >= 0; wanted--) {
        for (size_t i = 0; i < traces->count; i++) {
            if ((traces->items[i].program != NULL) == wanted) {
                append(&sorted, &traces->items[i]);
                readable += (size_t)wanted;
            }
        }
    }
    free(traces->items);
    *traces = sorted;
    return readable;
}

/* Returns the newest run that is not on the other side of a comparison, or else the newest. */
static size_t choose_run(const struct search *search, const struct traces *traces, size_t readable,
                         const struct gt_runs *runs) {
    bool *avoided = gt_alloc((runs->count + 1) * sizeof *avoided);
    for (size_t i = 0; search->avoided && i < readable; i++) {
        avoided[runs->of_member[i]] |=
            gt_idmap_get(search->avoided, trace_key(&traces->items[i])) != NULL;
    }
    size_t left = runs->count;
    while (left && avoided[left - 1]) {
        left--;
    }
    free(avoided);
    return (left ? left : runs->count) - 1;
}

/* Returns whether a file that cannot be read may be of this run. It is of an earlier one if it was
 * last written before that one ended and this one began. */
static bool may_be_of_run(const struct gt_member *file, const struct traces *traces,
                          size_t readable, const struct gt_runs *runs, size_t run) {
    bool before_an_end = false;
    for (size_t i = 0; i < readable; i++) {
        const struct gt_member *member = &traces->items[i];
        if (runs->of_member[i] == run && member->origin_unix_ns <= file->end_unix_ns) {
            return true;
        }
        before_an_end |= runs->of_member[i] < run && file->end_unix_ns <= member->end_unix_ns;
    }
    return !before_an_end || !file->end_unix_ns;
}

/* Keeps only the newest run of those that `operand` stands for. */
static void keep_one_run(const struct search *search, struct traces *traces, const char *operand) {
    size_t readable = put_readable_first(traces);
    if (!readable) {
        return;
    }
    struct gt_runs runs = gt_runs_find(traces->items, readable);
    size_t run = choose_run(search, traces, readable, &runs);
    struct traces sorted[2] = {0};
    struct gt_names others = {0};
    const char *first = NULL;
    for (size_t i = 0; i < traces->count; i++) {
        const struct gt_member *member = &traces->items[i];
        bool kept = i < readable ? runs.of_member[i] == run
                                 : may_be_of_run(member, traces, readable, &runs, run);
        append(&sorted[kept], member);
        first = kept && !first ? member->path : first;
        if (!kept) {
            gt_names_add(&others, member->path);
        }
    }
    free(traces->items);
    *traces = sorted[true];
    free_traces(&sorted[false]);
    struct gt_builder note = {0};
    gt_builder_printf(&note, "%s has %zu runs; reading the newest%s (%s", operand, runs.count,
                      run + 1 < runs.count ? " that is not on the other side" : "", first);
    if (traces->count > 1) {
        gt_builder_printf(&note, " and %zu more", traces->count - 1);
    }
    gt_builder_put(&note, "), and leaving out");
    note_paths(search, &note, &others);
    if (runs.in_doubt[run] && !search->quiet) {
        gt_note("%s: adding up %zu traces that separate commands recorded, one after the other; "
                "name the files to read only some",
                operand, traces->count);
    }
    gt_runs_free(&runs);
}

static char *stem_of(const struct gt_found *found, const char *first_path) {
    if (found->shape && !strpbrk(found->shape, GT_ANY_NUMBER GT_ANY_TEXT)) {
        return gt_copy_text(found->shape, strlen(found->shape));
    }
    struct stat status;
    if (strcmp(first_path, GT_STDIN_PATH) == 0 || strcmp(first_path, "/dev/stdin") == 0 ||
        (stat(first_path, &status) == 0 && S_ISFIFO(status.st_mode))) {
        return gt_copy_text("stdin", strlen("stdin"));
    }
    return gt_copy_text(first_path, gt_stem_length(first_path));
}

static bool add_operand(struct search *search, const char *operand, struct gt_error *error) {
    struct gt_found found;
    struct traces traces = {0};
    bool ok = gt_find_traces(&found, operand, error);
    for (size_t i = 0; ok && i < found.paths.count; i++) {
        struct gt_member member = {
            .path = gt_names_add(&search->paths, found.paths.items[i]->text)->text};
        struct gt_error unreadable;
        gt_member_describe(&member, &unreadable);
        append(&traces, &member);
    }
    if (found.shape) {
        drop_other_names(&traces, found.shape);
    }
    if (ok && !traces.count) {
        ok = gt_fail(error, GT_ERROR_FILE, "%s: no run has this name; %s is the closest", operand,
                     found.paths.items[0]->text);
    }
    if (found.kind == GT_OPERAND_NAME || found.kind == GT_OPERAND_DIRECTORY) {
        drop_copies(search, &traces);
        keep_one_run(search, &traces, operand);
    }
    for (size_t i = 0; i < traces.count; i++) {
        append(&search->chosen, &traces.items[i]);
        if (found.kind == GT_OPERAND_FILE || found.kind == GT_OPERAND_NAME) {
            gt_names_add(&search->named, traces.items[i].path);
        }
    }
    if (traces.count && !search->stem) {
        search->stem = stem_of(&found, traces.items[0].path);
    }
    free(traces.items);
    gt_found_free(&found);
    return ok;
}

static void note_several_runs(struct search *search) {
    size_t readable = put_readable_first(&search->chosen);
    struct gt_runs runs = gt_runs_find(search->chosen.items, readable);
    if (runs.count > 1) {
        gt_note(
            "adding up %zu runs, since their traces were all named; give their directory or the "
            "name from -o to read only the newest",
            runs.count);
    }
    gt_runs_free(&runs);
}

static void note_siblings(const struct search *search) {
    struct gt_names siblings = {0};
    struct gt_builder note = {0};
    gt_find_siblings(&search->named, search->chosen.items, search->chosen.count, &siblings);
    gt_builder_printf(&note, "this is only a part of the run, which has %zu more trace%s",
                      siblings.count, siblings.count == 1 ? "" : "s");
    note_paths(search, &note, &siblings);
}

static void finish(struct search *search, struct gt_inputs *inputs, size_t operands) {
    drop_copies(search, &search->chosen);
    for (size_t i = 0; i < search->chosen.count; i++) {
        gt_names_add(&inputs->paths, search->chosen.items[i].path);
    }
    if (operands > 1) {
        note_several_runs(search);
    }
    note_siblings(search);
    inputs->stem = search->stem;
    search->stem = NULL;
}

static void free_search(struct search *search) {
    free_traces(&search->chosen);
    gt_names_free(&search->paths);
    gt_names_free(&search->named);
    free(search->stem);
}

/* A rerun without -f leaves NAME.gtrace as it was, and its user may not expect that. */
static void note_newer_run(const struct gt_member *member) {
    struct search search = {.quiet = true};
    struct gt_error ignored;
    char *name = gt_copy_text(member->path, gt_stem_length(member->path));
    bool is_newer = add_operand(&search, name, &ignored) && search.named.count;
    for (size_t i = 0; i < search.chosen.count; i++) {
        const struct gt_member *other = &search.chosen.items[i];
        is_newer &= other->run_id != member->run_id && other->name_number > 1 &&
                    other->origin_unix_ns > member->origin_unix_ns;
    }
    if (is_newer) {
        gt_note("a newer run wrote %s; give the name %s to read that run",
                search.chosen.items[0].path, name);
    }
    free_search(&search);
    free(name);
}

bool gt_inputs_add_all(struct gt_inputs *inputs, const char *command,
                       const struct gt_string_list *names, struct gt_error *error) {
    struct search search = {0};
    bool ok = names->count || gt_fail(error, GT_ERROR_USAGE,
                                      "%s needs a trace; see gtrace %s --help", command, command);
    for (size_t i = 0; ok && i < names->count; i++) {
        ok = add_operand(&search, names->items[i], error);
    }
    if (ok) {
        finish(&search, inputs, names->count);
    }
    if (ok && search.chosen.count == 1 && gt_is_named_as_trace(names->items[0])) {
        note_newer_run(search.chosen.items);
    }
    free_search(&search);
    return ok;
}

bool gt_inputs_add_pair(struct gt_inputs *before, const char *before_name, struct gt_inputs *after,
                        const char *after_name, struct gt_error *error) {
    struct gt_idmap taken = {0};
    struct search first = {.avoided = &taken};
    struct search second = {0};
    bool ok = add_operand(&second, after_name, error);
    for (size_t i = 0; i < second.chosen.count; i++) {
        gt_put(&taken, trace_key(&second.chosen.items[i]), &taken);
    }
    ok = ok && add_operand(&first, before_name, error);
    if (ok) {
        finish(&first, before, 1);
        finish(&second, after, 1);
    }
    gt_idmap_clear(&taken, NULL);
    free_search(&first);
    free_search(&second);
    return ok;
}

void gt_inputs_list_newest(const char *name, struct gt_names *traces) {
    struct search search = {.quiet = true};
    struct gt_error ignored;
    add_operand(&search, name, &ignored);
    for (size_t i = 0; i < search.chosen.count; i++) {
        gt_names_add(traces, search.chosen.items[i].path);
    }
    free_search(&search);
}

bool gt_inputs_are(const char *name, const struct gt_names *traces) {
    struct search search = {.quiet = true};
    struct gt_idmap files = {0};
    struct gt_error ignored;
    bool same = add_operand(&search, name, &ignored) && search.chosen.count == traces->count;
    for (size_t i = 0; same && i < traces->count; i++) {
        gt_put(&files, file_key(traces->items[i]->text), &files);
    }
    for (size_t i = 0; same && i < traces->count; i++) {
        same = gt_idmap_get(&files, file_key(search.chosen.items[i].path)) != NULL;
    }
    gt_idmap_clear(&files, NULL);
    free_search(&search);
    return same;
}

void gt_inputs_free(struct gt_inputs *inputs) {
    gt_names_free(&inputs->paths);
    free(inputs->stem);
    inputs->stem = NULL;
}
