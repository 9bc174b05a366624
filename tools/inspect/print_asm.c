#include "tools/inspect/print_asm.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/base/demangle.h"
#include "tools/base/text.h"

enum {
    INSTRUCTION_COLUMNS = 9,
    MOST_CALLERS_SHOWN = 256,
};

static const struct gt_column columns[] = {
    {"Change", GT_COLUMN_TEXT},

    {"File", GT_COLUMN_TEXT},
    {"Code Object", GT_COLUMN_NUMBER},
    {"Arch", GT_COLUMN_TEXT},
    {"Name", GT_COLUMN_TEXT},
    {"Mangled Name", GT_COLUMN_TEXT},

    {"Offset", GT_COLUMN_TEXT},
    {"Predicate", GT_COLUMN_TEXT},
    {"Instruction", GT_COLUMN_TEXT},
    {"Subroutine", GT_COLUMN_TEXT},
    {"Source File", GT_COLUMN_TEXT},
    {"Line", GT_COLUMN_NUMBER},
    {"Inlined Function", GT_COLUMN_TEXT},
    {"Inlined At", GT_COLUMN_TEXT},
    {"Source", GT_COLUMN_TEXT},
    {0},
};

static const char *const change_words[] = {[GT_REMOVED] = "removed",
                                           [GT_ADDED] = "added",
                                           [GT_IDENTICAL] = "identical",
                                           [GT_UNPAIRED] = "unpaired"};

void gt_instruction_rows_begin(struct gt_table *table, bool compares) {
    gt_table_begin(table, compares ? columns : columns + 1);
}

/* Returns the path from the current directory, if the file lies under it. */
static const char *short_path(const char *path) {
    static char here[PATH_MAX];
    size_t size = *here || getcwd(here, sizeof here) ? strlen(here) : 0;
    return size && strncmp(path, here, size) == 0 && path[size] == '/' ? path + size + 1 : path;
}

static void add_callers(struct gt_builder *out, const struct gt_source_line *source,
                        bool shortens) {
    size_t count = 0;
    while ((source = source->inlined_at) && count < MOST_CALLERS_SHOWN) {
        gt_builder_printf(out, "%s%s:%u", count++ ? " < " : "",
                          shortens ? short_path(source->file) : source->file, source->line);
        if (*source->function) {
            gt_builder_printf(out, " (%s)", source->function);
        }
    }
}

/* ptxas names its copy of a function $KERNEL$FUNCTION. The caller frees the result. */
static char *subroutine_name(const char *symbol) {
    const char *dollar = strrchr(symbol, '$');
    return gt_demangle_full(dollar ? dollar + 1 : symbol);
}

static void print_source(struct gt_asm_printer *printer, const struct gt_source_line *source) {
    FILE *file = printer->assembly->file;
    const char *text = gt_assembly_source_text(printer->assembly, source);
    gt_text_line(file, "    %s:%u%s%s", short_path(source->file), source->line, *text ? "  " : "",
                 text);
    if (source->inlined_at) {
        struct gt_builder callers = {0};
        add_callers(&callers, source, true);
        gt_text_line(file, "    (%s%sinlined at %s)", source->function,
                     *source->function ? ", " : "", gt_builder_text(&callers));
        gt_builder_free(&callers);
    }
}

static void print_text(struct gt_asm_printer *printer, const struct gt_instruction *instruction,
                       enum gt_change change) {
    FILE *file = printer->assembly->file;
    const char *sign = change == GT_REMOVED ? "-" : change == GT_ADDED ? "+" : " ";
    const char *subroutine = instruction->subroutine;
    if (subroutine && (!printer->subroutine || strcmp(subroutine, printer->subroutine) != 0)) {
        char *name = subroutine_name(subroutine);
        gt_text_line(file, "    subroutine %s", name);
        free(name);
    }
    /* The two sides of a comparison have lines of their own, so addresses do not tell. */
    const struct gt_source_line *source = instruction->source, *a = source, *b = printer->source;
    while (a != b && a && b && a->line == b->line && strcmp(a->file, b->file) == 0) {
        a = a->inlined_at;
        b = b->inlined_at;
    }
    if (source && a != b) {
        print_source(printer, source);
    }
    printer->source = source;
    printer->subroutine = subroutine;
    if (instruction->offset == GT_NO_OFFSET) {
        gt_text_line(file, "%s       %s", sign, instruction->text);
    } else {
        gt_text_line(file, "%s       %04" PRIx64 "  %s", sign, instruction->offset,
                     instruction->text);
    }
}

static void begin_row(struct gt_table *table, const struct gt_inspected *inspected,
                      enum gt_change change) {
    if (change != GT_NOT_COMPARED) {
        gt_table_text(table, change_words[change]);
    }
    gt_kernel_cells_add(table, inspected);
}

/* The predicate has a cell of its own, without its @, which a spreadsheet would take for the start
 * of a formula. */
static void add_instruction(struct gt_table *table, const struct gt_instruction *instruction) {
    const char *text = instruction->text, *blank = *text == '@' ? strchr(text, ' ') : NULL;
    char *predicate = gt_copy_text(text + (blank != NULL), blank ? (size_t)(blank - text - 1) : 0);
    char *subroutine = subroutine_name(instruction->subroutine ? instruction->subroutine : "");
    if (instruction->offset == GT_NO_OFFSET) {
        gt_table_skip(table, 1);
    } else {
        gt_table_printf(table, "0x%" PRIx64, instruction->offset);
    }
    gt_table_text(table, predicate);
    gt_table_text(table, blank ? blank + 1 : text);
    gt_table_text(table, subroutine);
    free(predicate);
    free(subroutine);
}

static void add_source(struct gt_asm_printer *printer, const struct gt_source_line *source) {
    struct gt_table *table = printer->table;
    struct gt_builder callers = {0};
    if (!source) {
        gt_table_skip(table, 5);
        return;
    }
    add_callers(&callers, source, false);
    gt_table_text(table, source->file);
    gt_table_integer(table, source->line);
    gt_table_text(table, source->function);
    gt_table_text(table, gt_builder_text(&callers));
    gt_table_text(table, gt_assembly_source_text(printer->assembly, source));
    gt_builder_free(&callers);
}

void gt_print_instruction(struct gt_asm_printer *printer, const struct gt_inspected *inspected,
                          const struct gt_instruction *instruction, enum gt_change change) {
    if (!printer->table) {
        print_text(printer, instruction, change);
        return;
    }
    begin_row(printer->table, inspected, change);
    add_instruction(printer->table, instruction);
    add_source(printer, instruction->source);
}

void gt_verdict_row_add(struct gt_table *table, const struct gt_inspected *inspected,
                        enum gt_change change) {
    begin_row(table, inspected, change);
    gt_table_skip(table, INSTRUCTION_COLUMNS);
}
