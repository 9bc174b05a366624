/*
 * nsys's nvtx_gpu_proj_sum: the projected time of ranges, with one row for each name and style. A
 * range's projection runs from the start of the first GPU operation launched inside it to the end
 * of the last.
 */
#include "tools/report/cells.h"
#include "tools/report/summary.h"

static const struct gt_column columns[] = {
    {"Range", GT_COLUMN_TEXT},
    {"Style", GT_COLUMN_TEXT},
    {"Total Proj Time", GT_COLUMN_TIME},
    {"Total Range Time", GT_COLUMN_TIME},
    {"Range Instances", GT_COLUMN_NUMBER},
    GT_SPREAD_COLUMNS("Proj "),
    {"Total GPU Ops", GT_COLUMN_NUMBER},
    {"Avg GPU Ops", GT_COLUMN_NUMBER},
    {"Avg Range Lvl", GT_COLUMN_NUMBER},
    {"Avg Num Child", GT_COLUMN_NUMBER},
    {0},
};

struct row {
    struct key {
        const struct gt_name *name;
        uint64_t style;
    } key;
    struct gt_group projected;
    uint64_t range_ns, calls, levels, children;
    bool is_partial; /* some operations in these ranges have no time */
};

static void add_nested(void *state, const struct gt_nested *nested) {
    struct gt_summary *summary = state;
    const struct gt_projection *projection = &nested->projection;
    if (!projection->calls && !nested->unprojected_ops) {
        return;
    }
    const struct key key = {gt_namer_range(&summary->namer, &nested->range), nested->range.style};
    struct row *row = gt_struct_map_find_or_add(&summary->rows, &key);
    row->projected.name = key.name;
    row->is_partial |= nested->unprojected_ops > 0;
    if (!projection->calls) {
        return;
    }
    uint64_t ns = projection->end_ns - projection->start_ns;
    gt_group_add(&row->projected, ns, summary->spill);
    if (gt_projection_is_inferred(projection)) {
        row->projected.coverage.doubtful++;
        row->projected.coverage.doubtful_ns += ns;
    }
    row->range_ns = gt_saturating_add(row->range_ns, nested->range.end_ns - nested->range.start_ns);
    row->calls += projection->calls;
    row->levels += nested->level;
    row->children += nested->projected_children;
}

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    return gt_summary_project(
        gt_summary_create(naming, spill, (struct gt_struct_map)GT_STRUCT_MAP(struct row), 1),
        (struct gt_projector_visitor){.range = add_nested});
}

static void print(void *state, struct gt_table *table) {
    struct gt_summary *summary = state;
    gt_summary_sort(summary);
    gt_table_begin(table, columns);
    for (size_t i = 0; i < summary->rows.count; i++) {
        const struct row *row = summary->rows.items[i];
        double count = (double)row->projected.count;
        enum gt_certainty certainty = row->is_partial ? GT_AT_LEAST : GT_CERTAIN;
        if (!row->projected.count) {
            continue;
        }
        gt_table_text(table, row->key.name->text);
        gt_cell_style(table, row->key.style);
        gt_table_qualify(table,
                         row->is_partial ? GT_AT_LEAST : gt_group_total_certainty(&row->projected));
        gt_table_integer(table, gt_group_total(&row->projected));
        gt_table_integer(table, row->range_ns);
        gt_table_integer(table, row->projected.count);
        gt_group_print_spread(&row->projected, table);
        gt_table_qualify(table, certainty);
        gt_table_integer(table, row->calls);
        gt_table_real(table, (double)row->calls / count);
        gt_table_real(table, (double)row->levels / count);
        gt_table_real(table, (double)row->children / count);
    }
    gt_table_end(table);
}

const struct gt_report gt_nvtx_gpu_proj_sum = {
    .name = "nvtx_gpu_proj_sum",
    .title = "NVTX GPU Projection Summary",
    .row = "range name, timed by the GPU work that was launched inside it",
    .infers_spans = true,
    .create = create,
    .op = gt_summary_add_op,
    .range = gt_summary_add_range,
    .end_trace = gt_summary_end_trace,
    .print = print,
    .destroy = gt_summary_destroy,
};
