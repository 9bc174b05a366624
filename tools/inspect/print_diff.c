#include "tools/inspect/print_diff.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/base/text.h"

static void print_origin(FILE *file, const char *before, const struct gt_code *code,
                         const char *after) {
    gt_text_line(file, "%s %s, code object %" PRIu64 ", %s%s", before, code->source, code->number,
                 *code->arch ? code->arch : "unknown architecture", after);
}

/* Prints the lines of each side's figures that the other side lacks. */
static void print_figures(FILE *file, const struct gt_inspected sides[2]) {
    char *texts[2];
    for (size_t side = 0; side < 2; side++) {
        size_t size = 0;
        FILE *memory = gt_allocated(open_memstream(&texts[side], &size));
        gt_print_kernel(memory, &sides[side]);
        fclose(memory);
    }
    for (size_t side = 0; side < 2; side++) {
        /* Each line is taken with the newlines before and after it. The first is the name. */
        const char *other = texts[!side], *end = NULL;
        for (const char *line = strchr(texts[side], '\n'); line && (end = strchr(line + 1, '\n'));
             line = end) {
            if (!memmem(other, strlen(other), line, (size_t)(end - line) + 1)) {
                fprintf(file, "%c%.*s", "-+"[side], (int)(end - line - 1), line + 2);
            }
        }
    }
    free(texts[0]);
    free(texts[1]);
}

static void print_heading(FILE *file, const struct gt_inspected sides[2],
                          const struct gt_difference *difference) {
    gt_text_line(file, "%s", sides[0].name);
    for (size_t side = 0; side < 2; side++) {
        char counts[96];
        snprintf(counts, sizeof counts, ": %zu of %zu instruction%s differ%s",
                 difference->changed_counts[side], difference->counts[side],
                 difference->counts[side] == 1 ? "" : "s",
                 difference->changed_counts[side] == 1 ? "s" : "");
        print_origin(file, side ? "+++" : "---", sides[side].code,
                     difference->changed_counts[0] || difference->changed_counts[1] ? counts : "");
    }
    print_figures(file, sides);
}

static void print_identical(struct gt_asm_printer *printer, const struct gt_inspected sides[2],
                            size_t count) {
    if (printer->table) {
        gt_verdict_row_add(printer->table, &sides[0], GT_IDENTICAL);
        gt_verdict_row_add(printer->table, &sides[1], GT_IDENTICAL);
    } else {
        fprintf(printer->assembly->file, "    identical code, %zu instruction%s\n", count,
                count == 1 ? "" : "s");
    }
}

void gt_print_difference(struct gt_asm_printer *printer, const struct gt_inspected sides[2],
                         const struct gt_function_listing *const functions[2],
                         const struct gt_difference *difference) {
    FILE *file = printer->assembly->file;
    const size_t *counts = difference->counts;
    if (!printer->table) {
        print_heading(file, sides, difference);
    }
    if (!difference->changed_counts[0] && !difference->changed_counts[1]) {
        print_identical(printer, sides, counts[0]);
    }
    bool has_printed = false, has_gap = false;
    for (size_t at[2] = {0, 0}; at[0] < counts[0] || at[1] < counts[1]; at[0]++, at[1]++) {
        for (size_t side = 0; side < 2; side++) {
            for (; at[side] < counts[side] && difference->is_changed[side][at[side]]; at[side]++) {
                fputs(has_gap && !printer->table ? "        ...\n" : "", file);
                gt_print_instruction(printer, &sides[side],
                                     &functions[side]->instructions[at[side]],
                                     side ? GT_ADDED : GT_REMOVED);
                has_printed = true;
                has_gap = false;
            }
        }
        has_gap = has_printed;
    }
}

void gt_print_unpaired(FILE *file, struct gt_table *table, const struct gt_inspected *inspected) {
    if (table) {
        gt_verdict_row_add(table, inspected, GT_UNPAIRED);
    } else {
        gt_text_line(file, "%s", inspected->name);
        print_origin(file, "    only in", inspected->code, "");
    }
}
