/* Prints kernels as rows of a table. Both vendors share one set of columns, so that any mix of
 * files gives one table. In each row, the other vendor's cells are empty. */
#include <inttypes.h>

#include "tools/inspect/caveats.h"
#include "tools/inspect/print.h"

enum {
    BANK_COLUMNS = 5
};

/* The columns for the figures must be in the order of `enum gt_resource`. */
static const struct gt_column columns[] = {
    {"File", GT_COLUMN_TEXT},
    {"Code Object", GT_COLUMN_NUMBER},
    {"Arch", GT_COLUMN_TEXT},
    {"Name", GT_COLUMN_TEXT},
    {"Mangled Name", GT_COLUMN_TEXT},

    {"Registers", GT_COLUMN_NUMBER},
    {"Barriers", GT_COLUMN_NUMBER},
    {"Shared (B)", GT_COLUMN_NUMBER},
    {"Stack Frame (B)", GT_COLUMN_NUMBER},
    {"Cumulative Stack (B)", GT_COLUMN_NUMBER},
    {"Spill Stores (B)", GT_COLUMN_NUMBER},
    {"Spill Loads (B)", GT_COLUMN_NUMBER},
    {"cmem[0] (B)", GT_COLUMN_NUMBER},
    {"cmem[1] (B)", GT_COLUMN_NUMBER},
    {"cmem[2] (B)", GT_COLUMN_NUMBER},
    {"cmem[3] (B)", GT_COLUMN_NUMBER},
    {"cmem[4] (B)", GT_COLUMN_NUMBER},
    {"gmem (B)", GT_COLUMN_NUMBER},

    {"SGPRs", GT_COLUMN_NUMBER},
    {"VGPRs", GT_COLUMN_NUMBER},
    {"AGPRs", GT_COLUMN_NUMBER},
    {"LDS (B)", GT_COLUMN_NUMBER},
    {"Scratch (B)", GT_COLUMN_NUMBER},
    {"SGPR Spills", GT_COLUMN_NUMBER},
    {"VGPR Spills", GT_COLUMN_NUMBER},
    {"Kernarg (B)", GT_COLUMN_NUMBER},
    {"Wavefront", GT_COLUMN_NUMBER},
    {"Code (B)", GT_COLUMN_NUMBER},

    {"Launch Bound", GT_COLUMN_NUMBER},
    {"Block", GT_COLUMN_NUMBER},
    {"Blocks per SM", GT_COLUMN_NUMBER},
    {"Warps per SM", GT_COLUMN_NUMBER},
    {"Waves per SIMD", GT_COLUMN_NUMBER},
    {"Occupancy (%)", GT_COLUMN_NUMBER},
    {"Limited By", GT_COLUMN_TEXT},
    {"Next Threshold", GT_COLUMN_TEXT},
    {"Note", GT_COLUMN_TEXT},
    {0},
};

_Static_assert(sizeof columns / sizeof *columns - 1 <= GT_MAX_COLUMNS, "a table holds them all");

void gt_kernel_rows_begin(struct gt_table *table) {
    gt_table_begin(table, columns);
}

/* Fills the next cell with `value` if `applies` is true, and otherwise leaves it empty. GT_UNKNOWN
 * is printed as "unknown", or as null in JSON. */
static void add_number(struct gt_table *table, bool applies, uint64_t value) {
    if (!applies || (value == GT_UNKNOWN && table->style.format == &gt_format_json)) {
        gt_table_skip(table, 1);
    } else if (value == GT_UNKNOWN) {
        gt_table_text(table, "unknown");
    } else {
        gt_table_integer(table, value);
    }
}

static uint64_t bank_bytes(const struct gt_inspected *inspected, int bank) {
    return gt_code_has_figures(inspected->code)
               ? inspected->kernel->constant_bytes[bank] + inspected->code->constant_bytes[bank]
               : GT_UNKNOWN;
}

static void add_figures(struct gt_table *table, const struct gt_inspected *inspected) {
    const struct gt_code *code = inspected->code;
    const struct gt_code_kernel *kernel = inspected->kernel;
    bool is_amd = code->kind == GT_CODE_AMD;
    for (int figure = 0; figure < GT_FIRST_AMD_FIGURE; figure++) {
        add_number(table, !is_amd, kernel->figures[figure]);
    }
    for (int bank = 0; bank < BANK_COLUMNS; bank++) {
        add_number(table, !is_amd, bank_bytes(inspected, bank));
    }
    add_number(table, !is_amd, gt_code_has_figures(code) ? code->global_bytes : GT_UNKNOWN);
    for (int figure = GT_FIRST_AMD_FIGURE; figure < GT_RESOURCE_COUNT; figure++) {
        add_number(table, is_amd, kernel->figures[figure]);
    }
    uint64_t bound = kernel->required_threads ? kernel->required_threads : kernel->most_threads;
    bound = gt_code_has_figures(code) ? bound : GT_UNKNOWN;
    add_number(table, bound, bound);
}

static void add_fit(struct gt_table *table, const struct gt_fit *fit, bool is_amd) {
    add_number(table, fit->threads, fit->threads);
    add_number(table, fit->threads && !is_amd, fit->is_known ? fit->blocks : GT_UNKNOWN);
    add_number(table, fit->threads && !is_amd, fit->is_known ? fit->warps : GT_UNKNOWN);
    add_number(table, is_amd, fit->is_known ? fit->waves : GT_UNKNOWN);
    if (fit->is_known) {
        gt_table_real(table, fit->percent);
    } else {
        add_number(table, fit->threads || is_amd, GT_UNKNOWN);
    }
    gt_table_text(table, fit->is_known ? fit->cause : "");
    gt_table_text(table, fit->threshold);
}

static void add_note(struct gt_table *table, const struct gt_inspected *inspected) {
    const struct gt_code *code = inspected->code;
    struct gt_builder note = {0};
    gt_builder_put(&note, gt_code_caveat(code) ? gt_code_caveat(code) : "");
    gt_add_kernel_caveats(&note, code, inspected->kernel);
    for (int bank = BANK_COLUMNS; gt_code_has_figures(code) && bank < GT_CONSTANT_BANKS; bank++) {
        if (bank_bytes(inspected, bank)) {
            gt_builder_printf(&note, "%s%" PRIu64 " bytes cmem[%d]", note.size ? "; " : "",
                              bank_bytes(inspected, bank), bank);
        }
    }
    if (inspected->fit.threads && !inspected->fit.is_known && gt_code_has_figures(code)) {
        gt_builder_printf(&note, "%soccupancy is unknown, since %s", note.size ? "; " : "",
                          inspected->fit.cause);
    }
    gt_table_text(table, gt_builder_text(&note));
    gt_builder_free(&note);
}

void gt_kernel_cells_add(struct gt_table *table, const struct gt_inspected *inspected) {
    const struct gt_code *code = inspected->code;
    gt_table_text(table, code->source);
    gt_table_integer(table, code->number);
    gt_table_text(table, *code->arch ? code->arch : "unknown");
    gt_table_text(table, inspected->name);
    gt_table_text(table, inspected->kernel->name);
}

void gt_kernel_rows_add(struct gt_table *table, const struct gt_inspected *inspected) {
    gt_kernel_cells_add(table, inspected);
    add_figures(table, inspected);
    add_fit(table, &inspected->fit, inspected->code->kind == GT_CODE_AMD);
    add_note(table, inspected);
}
