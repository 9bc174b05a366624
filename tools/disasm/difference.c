#include "tools/disasm/difference.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/builder.h"
#include "tools/base/run_program.h"

/* Takes the heading of a hunk, "@@ -FIRST,COUNT +FIRST,COUNT @@". A COUNT of 1 is left out. */
static void take_line(void *user, char *line) {
    struct gt_difference *difference = user;
    if (strncmp(line, "@@ -", 4) != 0) {
        return;
    }
    for (size_t side = 0; side < 2 && (line = strchr(line, "-+"[side])); side++) {
        size_t first = strtoul(line + 1, &line, 10);
        size_t count = *line == ',' ? strtoul(line + 1, &line, 10) : 1;
        for (size_t i = first - 1; count && i < difference->counts[side]; i++, count--) {
            difference->is_changed[side][i] = true;
        }
    }
}

static bool run_diff(const struct gt_builder shapes[2], struct gt_difference *difference,
                     struct gt_error *error) {
    const char *words[] = {"diff", "-U0", GT_FIRST_INPUT, GT_SECOND_INPUT, NULL};
    struct gt_program_run run = {
        .words = words, .worst_status = 1, .take_line = take_line, .user = difference};
    for (; run.input_count < 2; run.input_count++) {
        const struct gt_builder *text = &shapes[run.input_count];
        if ((run.inputs[run.input_count] = gt_memory_file(text->data, text->size, error)) < 0) {
            break;
        }
    }
    struct gt_error cause;
    bool ok = run.input_count == 2 &&
              (gt_run_program(&run, &cause) ||
               gt_fail(error, GT_ERROR_FILE, "%s. It is in the package diffutils", cause.message));
    while (run.input_count) {
        close(run.inputs[--run.input_count]);
    }
    return ok;
}

/* Marks the pairs of branches that look alike but lead to different places. A place is known by the
 * number of unchanged instructions before it. */
static void compare_targets(const struct gt_function_listing *const functions[2],
                            struct gt_difference *difference) {
    size_t *places[2], *unchanged[2], counts[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        places[side] = gt_alloc((functions[side]->count + 1) * sizeof(size_t));
        unchanged[side] = gt_alloc((functions[side]->count + 1) * sizeof(size_t));
        for (size_t i = 0; i <= functions[side]->count; i++) {
            places[side][i] = counts[side];
            if (i < difference->counts[side] && !difference->is_changed[side][i]) {
                unchanged[side][counts[side]++] = i;
            }
        }
    }
    for (size_t pair = 0; pair < counts[0] && pair < counts[1]; pair++) {
        size_t targets[2];
        for (size_t side = 0; side < 2; side++) {
            uint64_t target = functions[side]->instructions[unchanged[side][pair]].target;
            targets[side] = target == GT_NO_OFFSET
                                ? SIZE_MAX
                                : places[side][gt_function_listing_find(functions[side], target)];
        }
        for (size_t side = 0; side < 2; side++) {
            difference->is_changed[side][unchanged[side][pair]] = targets[0] != targets[1];
        }
    }
    for (size_t side = 0; side < 2; side++) {
        free(places[side]);
        free(unchanged[side]);
    }
}

bool gt_difference_find(const struct gt_function_listing *const functions[2],
                        struct gt_difference *difference, struct gt_error *error) {
    struct gt_builder shapes[2] = {{0}};
    *difference = (struct gt_difference){0};
    for (size_t side = 0; side < 2; side++) {
        difference->counts[side] = functions[side]->count - functions[side]->padding;
        difference->is_changed[side] = gt_alloc(functions[side]->count + 1);
        for (size_t i = 0; i < difference->counts[side]; i++) {
            gt_builder_printf(&shapes[side], "%s\n", functions[side]->instructions[i].shape);
        }
    }
    bool ok = strcmp(gt_builder_text(&shapes[0]), gt_builder_text(&shapes[1])) == 0 ||
              run_diff(shapes, difference, error);
    compare_targets(functions, difference);
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < difference->counts[side]; i++) {
            difference->changed_counts[side] += difference->is_changed[side][i];
        }
        gt_builder_free(&shapes[side]);
    }
    return ok;
}

void gt_difference_free(struct gt_difference *difference) {
    free(difference->is_changed[0]);
    free(difference->is_changed[1]);
}
