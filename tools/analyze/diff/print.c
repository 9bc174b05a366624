/* Prints a comparison. People get one table for the steps and one for the rest. Programs get a
 * single table with the columns of both, in which the rows of the steps come last. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tools/analyze/diff/comparison.h"
#include "tools/analyze/diff/diff.h"
#include "tools/base/duration.h"
#include "tools/base/text.h"

enum layout {
    OF_RUNS,
    OF_STEPS,
    OF_BOTH,
};

/* A figure that is NAN leaves its cell empty. */
struct figure {
    double value;
    enum gt_certainty certainty;
};

/* The cells of a row. */
struct cells {
    const char *verdict, *category, *name;
    double change_ns, noise_ns, compared_ns; /* `compared_ns` is 0 if there is no percentage */
    enum gt_certainty certainty;
    struct side_cells {
        uint64_t total_ns, count;
        bool has_total;
        enum gt_certainty total_certainty;
        struct figure median, step_ns;
        double step_count;
    } sides[2];
};

#define CHANGE_COLUMNS                                               \
    {"Verdict", GT_COLUMN_TEXT}, {"Change (%)", GT_COLUMN_NUMBER}, { \
        "Noise (%)", GT_COLUMN_NUMBER                                \
    }
#define PAIR(title, kind)      \
    {title " Before", kind}, { \
        title " After", kind   \
    }
#define RUN_COLUMNS PAIR("Total", GT_COLUMN_TIME), PAIR("Count", GT_COLUMN_NUMBER)
#define NAME_COLUMNS                                                   \
    PAIR("Med", GT_COLUMN_TIME), {"Med Change (%)", GT_COLUMN_NUMBER}, \
        {"Category", GT_COLUMN_TEXT}, {                                \
        "Name", GT_COLUMN_TEXT                                         \
    }

static const struct gt_column *const columns[] = {
    [OF_RUNS] = (const struct gt_column[]){CHANGE_COLUMNS, RUN_COLUMNS, NAME_COLUMNS, {0}},
    [OF_STEPS] = (const struct gt_column[]){CHANGE_COLUMNS,
                                            PAIR("Time", GT_COLUMN_TIME),
                                            PAIR("Count", GT_COLUMN_NUMBER),
                                            NAME_COLUMNS,
                                            {0}},
    [OF_BOTH] = (const struct gt_column[]){CHANGE_COLUMNS,
                                           RUN_COLUMNS,
                                           NAME_COLUMNS,
                                           PAIR("Step Time", GT_COLUMN_TIME),
                                           PAIR("Step Count", GT_COLUMN_NUMBER),
                                           {0}},
};

static struct cells cells_of_row(const struct gt_diff_row *row) {
    static const char *const categories[] = {
        [GT_DIFF_KERNEL] = "kernel", [GT_DIFF_MEMORY] = "memory", [GT_DIFF_CALL] = "call"};
    struct cells cells = {
        .verdict = row->verdict,
        .category = row->key.name ? categories[row->key.category] : "total",
        .name = gt_diff_row_name(row),
        .change_ns = row->change_ns,
        .noise_ns = row->noise_ns,
        .compared_ns = gt_diff_row_is_comparable(row) ? gt_diff_row_amount(row, GT_BEFORE)->ns : 0};
    for (int side = GT_BEFORE; side <= GT_AFTER; side++) {
        const struct gt_group *group = &row->sums[side].group;
        const struct gt_distribution spread = gt_group_spread(group);
        const struct gt_amount *amount = gt_diff_row_amount(row, side);
        bool is_by_step = row->basis == GT_BY_STEP;
        bool has_total = gt_group_value_count(group);
        enum gt_certainty certainty = gt_group_mean_certainty(group);
        cells.certainty = certainty == GT_CERTAIN ? cells.certainty : GT_ESTIMATE;
        cells.sides[side] = (struct side_cells){
            .total_ns = gt_group_total(group),
            .count = group->count,
            .has_total = has_total,
            .total_certainty = gt_group_total_certainty(group),
            .median = {row->key.name && spread.count ? gt_distribution_median(&spread) : NAN,
                       gt_group_spread_certainty(group)},
            .step_ns = {is_by_step && has_total ? amount->ns : NAN, certainty},
            .step_count = is_by_step ? amount->count : NAN};
    }
    return cells;
}

static struct cells cells_of_steps(const struct gt_diff *diff, enum gt_step_measure measure) {
    const struct gt_step_change change = gt_step_change_of(diff->steps, measure);
    struct cells cells = {.verdict = fabs(change.ns) <= change.noise_ns ? ""
                                     : change.ns > 0                    ? "slower"
                                                                        : "faster",
                          .category = "step",
                          .name = gt_step_measure_name(measure),
                          .change_ns = change.ns,
                          .noise_ns = change.noise_ns,
                          .compared_ns = diff->steps[GT_BEFORE].means[GT_STEP_TIME].ns};
    for (int side = GT_BEFORE; side <= GT_AFTER; side++) {
        const struct gt_step_mean *mean = &diff->steps[side].means[measure];
        cells.certainty = mean->certainty == GT_CERTAIN ? cells.certainty : GT_ESTIMATE;
        cells.sides[side] = (struct side_cells){.total_ns = mean->total_ns,
                                                .count = mean->count,
                                                .has_total = true,
                                                .median = {mean->median_ns, mean->certainty},
                                                .step_ns = {mean->ns, mean->certainty},
                                                .step_count = NAN};
        if (measure == GT_STEP_IDLE && !gt_run_steps_know_idle(&diff->steps[side])) {
            cells.sides[side].has_total = false;
            cells.sides[side].median.value = cells.sides[side].step_ns.value = NAN;
            cells.verdict = "";
            cells.compared_ns = 0;
        }
    }
    return cells;
}

static void print_percent(struct gt_table *table, double part, double whole) {
    if (whole > 0 && !isnan(part)) {
        double percent = round(1000 * part / whole) / 10;
        gt_table_printf(table, "%.1f", percent == 0 ? 0 : percent);
    } else {
        gt_table_skip(table, 1);
    }
}

static void print_figure(struct gt_table *table, struct figure figure) {
    gt_table_qualify(table, isnan(figure.value) ? GT_CERTAIN : figure.certainty);
    gt_table_real(table, figure.value);
}

static void print_totals(struct gt_table *table, const struct side_cells sides[2]) {
    for (int side = GT_BEFORE; side <= GT_AFTER; side++) {
        if (sides[side].has_total) {
            gt_table_qualify(table, sides[side].total_certainty);
            gt_table_integer(table, sides[side].total_ns);
        } else {
            gt_table_skip(table, 1);
        }
    }
    gt_table_integer(table, sides[GT_BEFORE].count);
    gt_table_integer(table, sides[GT_AFTER].count);
}

static void print_per_step(struct gt_table *table, const struct side_cells sides[2]) {
    print_figure(table, sides[GT_BEFORE].step_ns);
    print_figure(table, sides[GT_AFTER].step_ns);
    for (int side = GT_BEFORE; side <= GT_AFTER; side++) {
        double count = sides[side].step_count;
        gt_table_printf(table, "%.*f",
                        fabs(count - round(count)) < 1e-6 ? 0
                        : count < 0.1                     ? 4
                                                          : 2,
                        count);
    }
}

static void print_cells(struct gt_table *table, enum layout layout, const struct cells *cells) {
    const struct side_cells *sides = cells->sides;
    gt_table_text(table, cells->verdict);
    gt_table_qualify(table, cells->compared_ns > 0 ? cells->certainty : GT_CERTAIN);
    print_percent(table, cells->change_ns, cells->compared_ns);
    print_percent(table, cells->noise_ns, cells->compared_ns);
    (layout == OF_STEPS ? print_per_step : print_totals)(table, sides);
    print_figure(table, sides[GT_BEFORE].median);
    print_figure(table, sides[GT_AFTER].median);
    print_percent(table, sides[GT_AFTER].median.value - sides[GT_BEFORE].median.value,
                  cells->compared_ns > 0 ? sides[GT_BEFORE].median.value : 0);
    gt_table_text(table, cells->category);
    gt_table_text(table, cells->name);
    if (layout == OF_BOTH) {
        print_per_step(table, sides);
    }
}

static int by_change(const void *left, const void *right) {
    const struct gt_diff_row *a = *(struct gt_diff_row *const *)left;
    const struct gt_diff_row *b = *(struct gt_diff_row *const *)right;
    if ((a->key.category == GT_DIFF_CALL) != (b->key.category == GT_DIFF_CALL)) {
        return a->key.category == GT_DIFF_CALL ? 1 : -1;
    }
    if (!*a->verdict != !*b->verdict) {
        return *a->verdict ? -1 : 1;
    }
    if (a->basis != b->basis) {
        return a->basis == GT_BY_STEP ? -1 : 1;
    }
    if (fabs(a->change_ns) != fabs(b->change_ns)) {
        return fabs(a->change_ns) > fabs(b->change_ns) ? -1 : 1;
    }
    return strcmp(a->key.name->text, b->key.name->text);
}

/* Beside a table of steps, people see only those of the other rows that have a verdict. */
static bool is_shown(const struct gt_diff *diff, const struct gt_diff_row *row,
                     enum layout layout) {
    if (layout == OF_RUNS) {
        return row->basis == GT_BY_RUN && (diff->basis == GT_BY_RUN || *row->verdict);
    }
    return layout == OF_BOTH || row->basis == GT_BY_STEP;
}

static void print_steps(const struct gt_diff *diff, struct gt_table *table, enum layout layout) {
    for (int measure = 0; diff->has_steps && measure < GT_STEP_MEASURES; measure++) {
        const struct cells cells = cells_of_steps(diff, measure);
        print_cells(table, layout, &cells);
    }
}

static void print_table(const struct gt_diff *diff, struct gt_table *table, enum layout layout) {
    gt_table_begin(table, columns[layout]);
    if (layout == OF_STEPS) {
        print_steps(diff, table, layout);
    }
    for (size_t i = 0; i < GT_DIFF_CALL + diff->rows.count; i++) {
        const struct gt_diff_row *row =
            i < GT_DIFF_CALL ? &diff->totals[i] : diff->rows.items[i - GT_DIFF_CALL];
        if (is_shown(diff, row, layout)) {
            const struct cells cells = cells_of_row(row);
            print_cells(table, layout, &cells);
        }
    }
    if (layout == OF_BOTH) {
        print_steps(diff, table, layout);
    }
    gt_table_end(table);
}

static void print_for_people(const struct gt_diff *diff, const struct gt_table *blank) {
    struct gt_table table = *blank;
    struct gt_builder title = {0};
    gt_builder_printf(&title, "Changes in a step (%.0f steady steps before, %.0f after)",
                      gt_diff_step_count(diff, GT_BEFORE, true),
                      gt_diff_step_count(diff, GT_AFTER, true));
    table.title = gt_builder_text(&title);
    print_table(diff, &table, OF_STEPS);
    table = *blank;
    table.title =
        diff->basis == GT_BY_STEP ? "Changes outside the steps" : "Changes in the whole run";
    table.hidden_if_empty = table.follows_another = true;
    print_table(diff, &table, OF_RUNS);
    gt_builder_free(&title);
}

static void print_notes(const struct gt_diff *diff) {
    const struct gt_run_steps *runs = diff->steps;
    for (int side = GT_BEFORE; side <= GT_AFTER; side++) {
        const struct gt_step_mean *mean = &runs[side].means[GT_STEP_TIME];
        double all_ns = (double)mean->total_ns / (double)mean->count;
        if (mean->disturbed && all_ns > 1.01 * mean->ns) {
            gt_note("the %s was held up once, so its step time leaves out %" PRIu64 " of %" PRIu64
                    " steps; with them it is %s",
                    gt_side_name(diff, side), mean->disturbed, mean->count,
                    gt_duration_of((uint64_t)all_ns).text);
        }
    }
    if (runs[GT_BEFORE].processes > 1 || runs[GT_AFTER].processes > 1) {
        gt_note(
            "the step time is that of the slowest process, and the idle time that of the idlest%s",
            diff->basis == GT_BY_STEP ? "; the other figures for a step are the processes' mean"
                                      : "");
    }
    double before = gt_diff_step_count(diff, GT_BEFORE, false);
    double after = gt_diff_step_count(diff, GT_AFTER, false);
    if (diff->basis == GT_BY_RUN && fabs(before - after) >= 1) {
        gt_note("these are the totals of %.0f steps and of %.0f; --by step compares runs of "
                "different length",
                before, after);
    }
}

bool gt_diff_print(struct gt_diff *diff, struct gt_table *table, struct gt_error *error) {
    gt_struct_map_sort(&diff->rows, by_change);
    if (!table->style.format->is_for_people) {
        print_table(diff, table, OF_BOTH);
    } else if (diff->has_steps) {
        print_for_people(diff, table);
    } else {
        print_table(diff, table, OF_RUNS);
    }
    fflush(table->file);
    if (diff->has_steps) {
        print_notes(diff);
    }
    if (diff->options.is_of_incident && diff->has_unsampled) {
        gt_note(
            "sampled work has the times of earlier samples, so a short slowdown may show only in "
            "the step time and the waits");
    }
    return gt_spill_check(&diff->spill, error);
}
