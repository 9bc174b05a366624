#include "tools/metrics/page.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"
#include "tools/metrics/dashed.h"
#include "tools/metrics/quantity.h"

static const char launch_headings[] =
    "\"ID\",\"Process ID\",\"Process Name\",\"Host Name\",\"Kernel Name\",\"Context\",\"Stream\","
    "\"Block Size\",\"Grid Size\",\"Device\",\"CC\"";

enum {
    LAUNCH_COLUMNS = 11
};

struct shape {
    char text[48];
};

static struct shape shape_of(const uint32_t sizes[3]) {
    struct shape shape;
    snprintf(shape.text, sizeof shape.text, "(%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")", sizes[0],
             sizes[1], sizes[2]);
    return shape;
}

static struct gt_quantity quantity_of(const struct gt_shown *shown, bool scaled) {
    struct gt_quantity quantity = {0};
    if (shown->value) {
        return gt_quantity_of(shown->value->number, shown->value->metric->unit, scaled);
    }
    snprintf(quantity.value, sizeof quantity.value, "%s", shown->text);
    return quantity;
}

static void print_text(struct gt_page *page, const struct gt_member *member,
                       const struct gt_op *launch, const char *name,
                       const struct gt_shown_list *list) {
    const struct gt_context *context = launch->stream->context;
    struct gt_dashed table = {
        .headings = {"Metric Name", "Metric Unit", "Metric Value"},
        .right_aligned = 1 << 1 | 1 << 2,
        .indent = page->is_raw ? 2 : 4,
    };
    if (page->member != member) {
        gt_text_line(page->file, "[%" PRIu64 "] %s@%s", member->pid, member->program, member->host);
    }
    gt_text_line(page->file,
                 "  %s %sx%s, Context %" PRIu64 ", Stream %" PRIu64 ", Device %" PRIu64
                 ", CC %" PRIu64 ".%" PRIu64,
                 name, shape_of(launch->grid).text, shape_of(launch->block).text, context->number,
                 launch->stream->number, context->device->ordinal,
                 context->device->properties->arch_major, context->device->properties->arch_minor);
    for (size_t i = 0; i < list->count; i++) {
        const struct gt_shown *shown = &list->items[i];
        const struct gt_quantity quantity = quantity_of(shown, page->is_scaled);
        if (!table.count && shown->section) {
            fprintf(page->file, "    Section: %s\n", shown->section);
        }
        gt_dashed_add(&table, shown->label);
        gt_dashed_add(&table, quantity.unit);
        gt_dashed_add(&table, quantity.value);
        if (i + 1 == list->count || shown[1].section != shown->section) {
            gt_dashed_flush(&table, page->file);
            if (shown->verdict) {
                fprintf(page->file, "    %s\n", shown->verdict);
            }
            fputc('\n', page->file);
        }
    }
}

static void add_field(struct gt_builder *line, const char *text) {
    struct gt_builder safe = {0};
    gt_text_add_safe(&safe, text);
    gt_builder_put(line, ",");
    gt_text_add_csv(line, gt_builder_text(&safe), true);
    gt_builder_free(&safe);
}

/* Appends a number as a CSV field. add_field will not do, because it would take a leading minus
 * sign for the start of a spreadsheet formula, and escape it. */
static void add_number(struct gt_builder *line, const char *number) {
    gt_builder_printf(line, ",\"%s\"", number);
}

static void add_launch(struct gt_builder *line, const struct gt_member *member, uint64_t id,
                       const struct gt_op *launch, const char *name) {
    const struct gt_context *context = launch->stream->context;
    gt_builder_printf(line, "\"%" PRIu64 "\",\"%" PRIu64 "\"", id, member->pid);
    add_field(line, member->program);
    add_field(line, member->host);
    add_field(line, name);
    gt_builder_printf(line,
                      ",\"%" PRIu64 "\",\"%" PRIu64 "\",\"%s\",\"%s\",\"%" PRIu64 "\",\"%" PRIu64
                      ".%" PRIu64 "\"",
                      context->number, launch->stream->number, shape_of(launch->block).text,
                      shape_of(launch->grid).text, context->device->ordinal,
                      context->device->properties->arch_major,
                      context->device->properties->arch_minor);
}

static void print_details_csv(struct gt_page *page, const char *launch,
                              const struct gt_shown_list *list) {
    struct gt_builder line = {0};
    if (!page->member) {
        fprintf(page->file,
                "%s,\"Section Name\",\"Metric Name\",\"Metric Unit\",\"Metric Value\"\n",
                launch_headings);
    }
    for (size_t i = 0; i < list->count; i++) {
        const struct gt_shown *shown = &list->items[i];
        const struct gt_quantity quantity = quantity_of(shown, page->is_scaled);
        gt_builder_clear(&line);
        add_field(&line, shown->section);
        add_field(&line, shown->label);
        add_field(&line, quantity.unit);
        add_number(&line, quantity.value);
        fprintf(page->file, "%s%s\n", launch, gt_builder_text(&line));
    }
    gt_builder_free(&line);
}

void gt_page_survey(struct gt_page *page, const struct gt_shown_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        const struct gt_shown *shown = &list->items[i];
        size_t index = gt_names_add(&page->columns, shown->label)->index;
        page->units = (char **)gt_reserve((void *)page->units, &page->unit_capacity, index + 1,
                                          sizeof(char *));
        if (!page->units[index]) {
            page->units[index] = gt_allocated(strdup(quantity_of(shown, false).unit));
        }
    }
}

static void print_raw_headings(struct gt_page *page) {
    struct gt_builder names = {0};
    struct gt_builder units = {0};
    size_t count = page->columns.count;
    gt_names_sort(&page->columns);
    for (size_t i = 1; i < LAUNCH_COLUMNS; i++) {
        add_field(&units, "");
    }
    for (size_t i = 0; i < count; i++) {
        add_field(&names, page->columns.items[i]->text);
        add_field(&units, page->units[page->columns.items[i]->index]);
    }
    fprintf(page->file, "%s%s\n\"\"%s\n", launch_headings, gt_builder_text(&names),
            gt_builder_text(&units));
    gt_builder_free(&names);
    gt_builder_free(&units);
}

/* Prints one launch as a row of the raw page. The values are never scaled, because all those in a
 * column must have the same unit. */
static void print_raw_csv(struct gt_page *page, struct gt_builder *line,
                          const struct gt_shown_list *list) {
    if (!page->member) {
        print_raw_headings(page);
    }
    for (size_t i = 0, next = 0; i < page->columns.count; i++) {
        const char *name = page->columns.items[i]->text;
        while (next < list->count && strcmp(list->items[next].label, name) < 0) {
            next++;
        }
        bool has_value = next < list->count && strcmp(list->items[next].label, name) == 0;
        add_number(line, has_value ? quantity_of(&list->items[next], false).value : "");
    }
    fprintf(page->file, "%s\n", gt_builder_text(line));
}

void gt_page_print(struct gt_page *page, const struct gt_member *member, uint64_t id,
                   const struct gt_op *launch, const struct gt_shown_list *list) {
    struct gt_builder line = {0};
    char *name = gt_allocated(gt_kernel_name_as(launch->kernel->name, page->name_base));
    add_launch(&line, member, id, launch, name);
    if (!page->is_csv) {
        print_text(page, member, launch, name, list);
    } else if (page->is_raw) {
        print_raw_csv(page, &line, list);
    } else {
        print_details_csv(page, gt_builder_text(&line), list);
    }
    page->member = member;
    gt_builder_free(&line);
    free(name);
}

void gt_page_free(struct gt_page *page) {
    for (size_t i = 0; i < page->columns.count; i++) {
        free(page->units[i]);
    }
    free((void *)page->units);
    gt_names_free(&page->columns);
}
