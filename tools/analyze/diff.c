/* How noise is estimated. A trace shows how much a time varies within one run, but not how much it
 * varies between runs. The noise of a change is therefore taken as three standard errors, plus an
 * allowance (see struct allowance) for the variation between runs. */
#include "tools/analyze/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/base/duration.h"
#include "tools/base/struct_map.h"
#include "tools/base/text.h"
#include "tools/model/load/read_trace.h"
#include "tools/report/group.h"

enum {
    MOST_SHAPES = 1 << 18,
};

enum category {
    KERNEL,
    MEMORY,
    CALL,
};

/* How much one time may differ between runs: a fraction of the time, plus a fixed amount. */
struct allowance {
    double share, each_ns;
};

/* The allowance for each kind of work. for_waits is for times that depend on the host or on other
 * ranks: calls, copies of pageable memory, and collectives. */
static const struct allowance for_kernels = {0.02, 750}, for_copies = {0.15, 3000},
                              for_waits = {0.5, 5000};
/* Work that ran only once has no standard deviation to measure. Its standard deviation is taken to
 * be its allowance times this factor. */
static const double lone_deviations = 1.5;
/* A change smaller than this fraction of all GPU time is never called a regression. */
static const double least_weight = 0.001;

struct side {
    struct gt_group group;
    double variance;     /* the variance of the group's total time */
    double allowance_ns; /* the sum of the allowances of the group's times */
    uint64_t untimed;    /* how many of the group's items have no time to add to its total */
};

struct row {
    struct {
        const struct gt_name *name;
        uint64_t category;
    } key;
    struct side sides[2];
    double unseen_ns; /* the estimated change in the total time of the untimed operations */
};

/* The calls or operations that have the same name and size, and so should take about the same time.
 * `squares` is the sum of their squared deviations from the mean, kept by Welford's method. */
struct shape {
    struct side *side;
    double count, mean_ns, squares, lone_variance;
};

struct gt_diff {
    struct gt_spill spill;
    struct gt_namer namer;
    struct gt_struct_map rows;
    struct gt_idmap shapes;
    enum gt_side side;
    struct row totals[CALL]; /* one row for KERNEL and one for MEMORY; they have no name */
};

struct gt_diff *gt_diff_new(void) {
    struct gt_diff *diff = gt_alloc(sizeof *diff);
    diff->spill.memory_bytes = GT_SPILL_MEMORY_BYTES;
    diff->totals[MEMORY].key.category = MEMORY;
    diff->rows = (struct gt_struct_map)GT_STRUCT_MAP(struct row);
    return diff;
}

void gt_diff_free(struct gt_diff *diff) {
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct row *row = diff->rows.items[i];
        gt_group_free(&row->sides[GT_BEFORE].group);
        gt_group_free(&row->sides[GT_AFTER].group);
    }
    gt_struct_map_free(&diff->rows);
    gt_namer_free(&diff->namer);
    gt_spill_free(&diff->spill);
    free(diff);
}

static struct side *side_of(struct gt_diff *diff, const struct gt_name *name,
                            enum category category) {
    const uint64_t key[] = {(uintptr_t)name, category};
    return &((struct row *)gt_struct_map_find_or_add(&diff->rows, key))->sides[diff->side];
}

static void add_time(struct gt_diff *diff, struct side *side, uint64_t size, double ns,
                     struct allowance allowance) {
    uint64_t key = gt_hash_mix((uintptr_t)side, diff->shapes.count < MOST_SHAPES ? size : 0);
    struct shape *shape = gt_idmap_get(&diff->shapes, key);
    double allowed_ns = allowance.share * ns + allowance.each_ns;
    if (!shape) {
        gt_put(&diff->shapes, key, shape = gt_alloc(sizeof *shape));
        shape->side = side;
        shape->lone_variance = pow(lone_deviations * allowed_ns, 2);
    }
    double step = ns - shape->mean_ns;
    shape->mean_ns += step / ++shape->count;
    shape->squares += step * (ns - shape->mean_ns);
    side->allowance_ns += allowed_ns;
}

static void add_call(void *user, const struct gt_call *call) {
    struct gt_diff *diff = user;
    struct side *side = side_of(diff, gt_namer_call(&diff->namer, call), CALL);
    gt_group_add(&side->group, call->end_ns - call->start_ns, &diff->spill);
    add_time(diff, side, 0, (double)(call->end_ns - call->start_ns), for_waits);
}

static struct allowance allowance_of(const struct gt_op *op) {
    if (gt_op_host_kind(op) == GT_MEMORY_PAGEABLE || (op->kernel && op->kernel->is_collective)) {
        return for_waits;
    }
    return op->kernel || op->kind == GT_OP_GRAPH ? for_kernels : for_copies;
}

static void add_op(void *user, const struct gt_op *op) {
    struct gt_diff *diff = user;
    if (!gt_op_runs(op)) {
        return;
    }
    struct side *side = side_of(diff, gt_namer_op(&diff->namer, op),
                                op->kernel || op->kind == GT_OP_GRAPH ? KERNEL : MEMORY);
    struct allowance allowance = allowance_of(op);
    gt_group_add_op_time(&side->group, op, &diff->spill);
    if (gt_op_has_span(op)) {
        uint64_t size_hash = gt_hash_mix(gt_hash_mix(op->bytes, op->grid[0]),
                                         (uint64_t)op->grid[1] << 32 | op->grid[2]);
        add_time(diff, side, size_hash, (double)(op->end_ns - op->start_ns), allowance);
    } else if (op->quality == GT_INFERRED) {
        side->allowance_ns += 2 * (allowance.share * (double)op->inferred_ns + allowance.each_ns);
    } else if (op->quality != GT_IN_GRAPH) {
        side->untimed++;
    }
    if (op->is_replayed) {
        struct side *calls = side_of(diff, gt_namer_call(&diff->namer, &op->call), CALL);
        calls->group.count++;
        calls->untimed++;
    }
}

static void close_shape(void *value) {
    struct shape *shape = value;
    shape->side->variance += shape->count > 1 ? shape->count * shape->squares / (shape->count - 1)
                                              : shape->lone_variance;
    free(shape);
}

/* Estimates the total time of a side's untimed operations. Each is assumed to take the mean time of
 * that side's timed operations, or of the other side's if that side has none. */
static double untimed_ns(const struct row *row, enum gt_side side) {
    const struct gt_group *own = &row->sides[side].group;
    return (double)row->sides[side].untimed *
           gt_group_mean(gt_group_value_count(own) ? own : &row->sides[!side].group);
}

static void add_up(struct gt_diff *diff) {
    diff->totals[KERNEL].unseen_ns = diff->totals[MEMORY].unseen_ns = 0;
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct row *row = diff->rows.items[i];
        const struct side *side = &row->sides[diff->side];
        row->unseen_ns = untimed_ns(row, GT_AFTER) - untimed_ns(row, GT_BEFORE);
        if (row->key.category != CALL) {
            diff->totals[row->key.category].unseen_ns += row->unseen_ns;
            struct side *all = &diff->totals[row->key.category].sides[diff->side];
            all->group.count += side->group.count;
            all->group.measured.count += gt_group_value_count(&side->group);
            all->group.measured.total =
                gt_saturating_add(all->group.measured.total, gt_group_total(&side->group));
            all->variance += side->variance;
            all->allowance_ns += side->allowance_ns;
        }
    }
}

bool gt_diff_read(struct gt_diff *diff, enum gt_side side, const struct gt_names *paths,
                  struct gt_notes *notes, struct gt_error *error) {
    const struct gt_visitor visitor = {.call = add_call, .op = add_op, .user = diff};
    struct gt_job job;
    bool ok = gt_job_open(&job, paths, error);
    diff->side = side;
    for (size_t i = 0; ok && i < job.count; i++) {
        struct gt_trace *trace = gt_trace_read(&job.members[i], &visitor, error);
        if ((ok = trace != NULL)) {
            gt_notes_add(notes, trace);
        }
        gt_namer_end_trace(&diff->namer);
        gt_trace_free(trace);
    }
    gt_idmap_clear(&diff->shapes, close_shape);
    add_up(diff);
    gt_job_free(&job);
    return ok && gt_spill_check(&diff->spill, error);
}

static double total_ns(const struct row *row, enum gt_side side) {
    return (double)gt_group_total(&row->sides[side].group);
}

static double change_ns(const struct row *row) {
    return total_ns(row, GT_AFTER) - total_ns(row, GT_BEFORE);
}

static double noise_ns(const struct row *row) {
    const struct side *sides = row->sides;
    return 3 * sqrt(sides[GT_BEFORE].variance + sides[GT_AFTER].variance) +
           fmin(sides[GT_BEFORE].allowance_ns, sides[GT_AFTER].allowance_ns) + fabs(row->unseen_ns);
}

static bool is_comparable(const struct row *row) {
    return gt_group_value_count(&row->sides[GT_BEFORE].group) &&
           gt_group_value_count(&row->sides[GT_AFTER].group);
}

/* Returns the word for the row's Verdict column. It is "" if both sides have the same count, and
 * any change in time is within the noise. */
static const char *verdict_of(const struct row *row) {
    uint64_t before = row->sides[GT_BEFORE].group.count;
    uint64_t after = row->sides[GT_AFTER].group.count;
    if (!before || !after) {
        return after ? "new" : before ? "gone" : "";
    }
    if (is_comparable(row) && fabs(change_ns(row)) > noise_ns(row)) {
        return change_ns(row) > 0 ? "slower" : "faster";
    }
    return after > before ? "more" : after < before ? "fewer" : "";
}

static int by_change(const void *left, const void *right) {
    const struct row *a = *(struct row *const *)left;
    const struct row *b = *(struct row *const *)right;
    if ((a->key.category == CALL) != (b->key.category == CALL)) {
        return a->key.category == CALL ? 1 : -1;
    }
    if (!*verdict_of(a) != !*verdict_of(b)) {
        return *verdict_of(a) ? -1 : 1;
    }
    if (fabs(change_ns(a)) != fabs(change_ns(b))) {
        return fabs(change_ns(a)) > fabs(change_ns(b)) ? -1 : 1;
    }
    return strcmp(a->key.name->text, b->key.name->text);
}

static const char *name_of(const struct row *row) {
    return row->key.name                 ? row->key.name->text
           : row->key.category == KERNEL ? "all kernels"
                                         : "all memory operations";
}

static void print_percent(struct gt_table *table, double part, double whole) {
    if (whole > 0) {
        double percent = round(1000 * part / whole) / 10;
        gt_table_printf(table, "%.1f", percent == 0 ? 0 : percent);
    } else {
        gt_table_skip(table, 1);
    }
}

static void print_row(const struct row *row, struct gt_table *table) {
    static const char *const categories[] = {
        [KERNEL] = "kernel", [MEMORY] = "memory", [CALL] = "call"};
    double compared_ns = is_comparable(row) ? total_ns(row, GT_BEFORE) : 0;
    double medians[2] = {0};
    gt_table_text(table, verdict_of(row));
    print_percent(table, change_ns(row), compared_ns);
    print_percent(table, noise_ns(row), compared_ns);
    for (int side = GT_BEFORE; side <= GT_AFTER; side++) {
        gt_group_print_total(&row->sides[side].group, table);
    }
    for (int side = GT_BEFORE; side <= GT_AFTER; side++) {
        gt_table_integer(table, row->sides[side].group.count);
    }
    for (int side = GT_BEFORE; side <= GT_AFTER; side++) {
        const struct gt_distribution *distribution = gt_group_spread(&row->sides[side].group);
        if (row->key.name && distribution->count) {
            gt_table_real(table, medians[side] = gt_distribution_median(distribution));
        } else {
            gt_table_skip(table, 1);
        }
    }
    print_percent(table, medians[GT_AFTER] - medians[GT_BEFORE],
                  compared_ns > 0 ? medians[GT_BEFORE] : 0);
    gt_table_text(table, row->key.name ? categories[row->key.category] : "total");
    gt_table_text(table, name_of(row));
}

bool gt_diff_print(struct gt_diff *diff, struct gt_table *table, struct gt_error *error) {
    static const struct gt_column columns[] = {
        {"Verdict", GT_COLUMN_TEXT},
        {"Change (%)", GT_COLUMN_NUMBER},
        {"Noise (%)", GT_COLUMN_NUMBER},
        {"Total Before", GT_COLUMN_TIME},
        {"Total After", GT_COLUMN_TIME},
        {"Count Before", GT_COLUMN_NUMBER},
        {"Count After", GT_COLUMN_NUMBER},
        {"Med Before", GT_COLUMN_TIME},
        {"Med After", GT_COLUMN_TIME},
        {"Med Change (%)", GT_COLUMN_NUMBER},
        {"Category", GT_COLUMN_TEXT},
        {"Name", GT_COLUMN_TEXT},
        {0},
    };
    gt_struct_map_sort(&diff->rows, by_change);
    gt_table_begin(table, columns);
    print_row(&diff->totals[KERNEL], table);
    print_row(&diff->totals[MEMORY], table);
    for (size_t i = 0; i < diff->rows.count; i++) {
        print_row(diff->rows.items[i], table);
    }
    gt_table_end(table);
    return gt_spill_check(&diff->spill, error);
}

bool gt_diff_has_times(const struct gt_diff *diff) {
    return is_comparable(&diff->totals[KERNEL]) || is_comparable(&diff->totals[MEMORY]);
}

static bool name_if_regressed(const struct gt_diff *diff, const struct row *row, double share) {
    double ns = change_ns(row);
    double all_ns =
        total_ns(&diff->totals[KERNEL], GT_BEFORE) + total_ns(&diff->totals[MEMORY], GT_BEFORE);
    bool is_new_total = !row->key.name && !row->sides[GT_BEFORE].group.count;
    double base_ns = is_new_total ? all_ns : total_ns(row, GT_BEFORE);
    bool is_judged = row->key.category != CALL && (is_comparable(row) || is_new_total);
    bool regressed =
        is_judged && ns > noise_ns(row) && ns > share * base_ns && ns > least_weight * all_ns;
    if (regressed) {
        gt_note("regression: %s went from %s to %s", name_of(row),
                gt_duration_of(gt_group_total(&row->sides[GT_BEFORE].group)).text,
                gt_duration_of(gt_group_total(&row->sides[GT_AFTER].group)).text);
    }
    return regressed;
}

bool gt_diff_name_regressions(const struct gt_diff *diff, double share) {
    bool any = name_if_regressed(diff, &diff->totals[KERNEL], share);
    any |= name_if_regressed(diff, &diff->totals[MEMORY], share);
    for (size_t i = 0; i < diff->rows.count; i++) {
        any |= name_if_regressed(diff, diff->rows.items[i], share);
    }
    return any;
}
