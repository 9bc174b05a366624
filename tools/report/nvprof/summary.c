/*
 * nvprof's summary, the default output of `gtrace stats`: the times of GPU activities and of API
 * calls, by name. It is printed as text or in nvprof's own CSV layout. The variants show only one
 * of the two sections, or a section for each GPU.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/text.h"
#include "tools/report/nvprof/nvprof.h"
#include "tools/report/tally.h"

enum time_column {
    TOTAL,
    MEAN,
    MIN,
    MAX,
    TIME_COUNT,
};

enum {
    WIDTH_BEFORE_NAME = 77
};

struct section {
    const char *type;
    const struct gt_device *device; /* NULL unless the section is for a single GPU */
    struct gt_tally *tally;         /* NULL if this report leaves the section out */
    double sum_ns;
};

struct summary {
    struct section gpu, api;
    struct gt_naming naming;
    struct section *gpus;
    size_t gpu_count, gpu_capacity;
};

/* How to print one or two sections that share a header, and so share their units. */
struct layout {
    struct gt_table *table;
    const struct section *sections[2];
    size_t count;
    const struct gt_unit *units[TIME_COUNT];
    struct gt_nvprof_names names;
};

static struct summary *create_with(struct gt_naming naming, bool gpu, bool api) {
    struct summary *summary = gt_alloc(sizeof *summary);
    naming.nvprof = true;
    summary->naming = naming;
    summary->gpu.type = "GPU activities";
    summary->api.type = "API calls";
    summary->gpu.tally = gpu ? gt_tally_create(naming, NULL) : NULL;
    summary->api.tally = api ? gt_tally_create(naming, NULL) : NULL;
    return summary;
}

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    (void)spill;
    return create_with(naming, true, true);
}

static void *create_gpu(struct gt_naming naming, struct gt_spill *spill) {
    (void)spill;
    return create_with(naming, true, false);
}

static void *create_api(struct gt_naming naming, struct gt_spill *spill) {
    (void)spill;
    return create_with(naming, false, true);
}

static void add_call(void *summary, const struct gt_call *call) {
    gt_tally_call_time(((struct summary *)summary)->api.tally, call);
}

static void add_op(void *summary, const struct gt_op *op) {
    gt_tally_op_time(((struct summary *)summary)->gpu.tally, op);
}

/* Finds the section of the operation's GPU by binary search, and inserts it if it is missing. */
static void add_op_by_gpu(void *state, const struct gt_op *op) {
    struct summary *summary = state;
    const struct gt_device *device = op->stream->context->device;
    size_t at = 0;
    for (size_t end = summary->gpu_count; at < end;) {
        size_t middle = (at + end) / 2;
        if (summary->gpus[middle].device->number < device->number) {
            at = middle + 1;
        } else {
            end = middle;
        }
    }
    if (at == summary->gpu_count || summary->gpus[at].device->number != device->number) {
        summary->gpus = gt_reserve(summary->gpus, &summary->gpu_capacity, summary->gpu_count + 1,
                                   sizeof *summary->gpus);
        memmove(&summary->gpus[at + 1], &summary->gpus[at],
                (summary->gpu_count++ - at) * sizeof *summary->gpus);
        summary->gpus[at] = (struct section){.type = summary->gpu.type,
                                             .device = device,
                                             .tally = gt_tally_create(summary->naming, NULL)};
    }
    gt_tally_op_time(summary->gpus[at].tally, op);
}

static void for_each_section(struct summary *summary, void (*visit)(struct section *section)) {
    for (size_t i = 0; i < summary->gpu_count; i++) {
        visit(&summary->gpus[i]);
    }
    if (summary->gpu.tally) {
        visit(&summary->gpu);
    }
    if (summary->api.tally) {
        visit(&summary->api);
    }
}

static void end_section_trace(struct section *section) {
    gt_tally_end_trace(section->tally, NULL);
}

static void end_trace(void *summary, const struct gt_trace *trace) {
    (void)trace;
    for_each_section(summary, end_section_trace);
}

static void free_section(struct section *section) {
    gt_tally_destroy(section->tally);
}

static void destroy(void *summary) {
    for_each_section(summary, free_section);
    free(((struct summary *)summary)->gpus);
    free(summary);
}

static double time_ns(const struct gt_group *group, enum time_column column) {
    if (column == MEAN) {
        return gt_group_mean(group);
    }
    struct gt_extremes extremes = gt_group_extremes(group);
    return (double)(column == TOTAL ? gt_group_total(group)
                    : column == MIN ? extremes.min
                                    : extremes.max);
}

/*
 * Prints one row of the text layout. Each column of times is nine characters wide: eight for the
 * time, and one for the sign of its certainty.
 */
static void print_text_row(struct layout *layout, const char *type, const struct gt_group *group,
                           double sum_ns) {
    struct gt_short_text percent = {"-"};
    struct gt_short_text times[TIME_COUNT] = {{"-"}, {"-"}, {"-"}, {"-"}};
    struct gt_extremes extremes = gt_group_extremes(group);
    const enum gt_certainty certainties[TIME_COUNT] = {gt_group_total_certainty(group),
                                                       gt_group_mean_certainty(group),
                                                       extremes.of_min, extremes.of_max};
    for (int column = 0; gt_group_value_count(group) && column < TIME_COUNT; column++) {
        snprintf(times[column].text, sizeof times[column].text, "%s%.20s",
                 gt_table_sign(layout->table, certainties[column]),
                 gt_nvprof_time(time_ns(group, column), layout->units[column]).text);
        snprintf(percent.text, sizeof percent.text, "%.2f%s", gt_group_percent(group, sum_ns),
                 layout->units[TOTAL] ? "" : "%");
    }
    fprintf(layout->table->file, "%15s%s%9s %9s %9" PRIu64 " %9s %9s %9s  %*s%s\n", type,
            *type ? ":" : " ", percent.text, times[TOTAL].text, group->count, times[MEAN].text,
            times[MIN].text, times[MAX].text, layout->names.gap, "",
            gt_nvprof_name(&layout->names, group->name->text));
}

static void print_csv_row(struct layout *layout, const char *type, const struct gt_group *group,
                          double sum_ns) {
    const char *name = gt_nvprof_name(&layout->names, group->name->text);
    if (!gt_group_value_count(group)) {
        fprintf(layout->table->file, "\"%s\",,,%" PRIu64 ",,,,%s\n", type, group->count, name);
        return;
    }
    double times[TIME_COUNT];
    for (int column = 0; column < TIME_COUNT; column++) {
        times[column] = time_ns(group, column) / layout->units[column]->size;
    }
    fprintf(layout->table->file, "\"%s\",%f,%f,%" PRIu64 ",%f,%f,%f,%s\n", type,
            gt_group_percent(group, sum_ns), times[TOTAL], group->count, times[MEAN], times[MIN],
            times[MAX], name);
}

static void print_header(const struct layout *layout) {
    FILE *file = layout->table->file;
    const struct gt_unit *const *units = layout->units;
    if (gt_nvprof_is_csv(layout->table)) {
        fputs("\"Type\",\"Time(%)\",\"Time\",\"Calls\",\"Avg\",\"Min\",\"Max\",\"Name\"\n", file);
        fprintf(file, ",%%,%s,,%s,%s,%s,\n", units[TOTAL]->name, units[MEAN]->name,
                units[MIN]->name, units[MAX]->name);
        return;
    }
    fputs("            Type  Time(%)      Time     Calls       Avg       Min       Max  ", file);
    fprintf(file, "%*sName\n", layout->names.gap, "");
    if (units[TOTAL]) {
        fprintf(file, "%25s%10s%20s%10s%10s\n", "%", units[TOTAL]->name, units[MEAN]->name,
                units[MIN]->name, units[MAX]->name);
    }
}

/*
 * Scans the rows to choose each column's unit and to collect the names. Returns whether there are
 * any rows.
 */
static bool measure_columns(struct layout *layout) {
    double most_ns[TIME_COUNT] = {0};
    size_t rows = 0;
    for (size_t i = 0; i < layout->count; i++) {
        const struct gt_tally *tally = layout->sections[i]->tally;
        for (const struct gt_group *group = tally->groups;
             tally->count && group < tally->groups + tally->count; group++, rows++) {
            gt_nvprof_names_expect(&layout->names, group->name->text);
            for (int column = 0; column < TIME_COUNT; column++) {
                double ns = time_ns(group, column);
                most_ns[column] = ns > most_ns[column] ? ns : most_ns[column];
            }
        }
    }
    for (int column = 0; column < TIME_COUNT; column++) {
        layout->units[column] = gt_nvprof_time_unit(layout->table, most_ns[column]);
    }
    gt_nvprof_names_place(&layout->names, WIDTH_BEFORE_NAME, 0);
    return rows > 0;
}

/*
 * Prints one or two sections under one header. `second` may be NULL, and a section without a tally
 * is skipped.
 */
static void print_sections(struct gt_table *table, const struct section *first,
                           const struct section *second) {
    struct layout layout = {.table = table, .names.table = table};
    bool csv = gt_nvprof_is_csv(table);
    if (first->tally) {
        layout.sections[layout.count++] = first;
    }
    if (second && second->tally) {
        layout.sections[layout.count++] = second;
    }
    if (measure_columns(&layout) || csv) {
        print_header(&layout);
    }
    for (size_t i = 0; i < layout.count; i++) {
        const struct section *section = layout.sections[i];
        for (size_t row = 0; row < section->tally->count; row++) {
            const struct gt_group *group = &section->tally->groups[row];
            if (csv) {
                print_csv_row(&layout, section->type, group, section->sum_ns);
            } else {
                print_text_row(&layout, row == 0 ? section->type : "", group, section->sum_ns);
            }
        }
    }
    gt_nvprof_names_free(&layout.names);
}

static void sort_section(struct section *section) {
    section->sum_ns = gt_tally_sort(section->tally);
}

static void print(void *state, struct gt_table *table) {
    struct summary *summary = state;
    bool csv = gt_nvprof_is_csv(table);
    for_each_section(summary, sort_section);
    gt_nvprof_begin(table);
    if (!csv && summary->gpu.tally && !summary->gpu.tally->count && !summary->gpu_count) {
        fputs("No kernels were profiled.\n", table->file);
    }
    for (size_t i = 0; i < summary->gpu_count; i++) {
        const struct gt_device *device = summary->gpus[i].device;
        fputc('\n', table->file);
        gt_text_line(table->file, "======== Device \"%s (%" PRIu64 ")\"", device->name,
                     device->number);
        print_sections(table, &summary->gpus[i], NULL);
    }
    if (summary->gpu_count) {
        fputc('\n', table->file);
    }
    print_sections(table, &summary->gpu, &summary->api);
    if (!csv && summary->api.tally && !summary->api.tally->count) {
        fputs("No API activities were profiled.\n", table->file);
    }
}

#define SUMMARY(...)                                                                       \
    {                                                                                      \
        .names_kernels = true, .end_trace = end_trace, .print = print, .destroy = destroy, \
        __VA_ARGS__                                                                        \
    }

const struct gt_report gt_nvprof_summary =
    SUMMARY(.create = create, .call = add_call, .op = add_op);
const struct gt_report gt_nvprof_gpu_summary = SUMMARY(.create = create_gpu, .op = add_op);
const struct gt_report gt_nvprof_api_summary = SUMMARY(.create = create_api, .call = add_call);
const struct gt_report gt_nvprof_summary_per_gpu =
    SUMMARY(.create = create, .call = add_call, .op = add_op_by_gpu);
