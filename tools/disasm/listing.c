#include "tools/disasm/listing.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/builder.h"

void gt_asm_listing_init(struct gt_asm_listing *listing, const char *const *names, size_t count) {
    *listing = (struct gt_asm_listing){
        .functions = gt_alloc((count + 1) * sizeof *listing->functions), .function_count = count};
    for (size_t i = 0; i < count; i++) {
        listing->functions[i].name = gt_asm_listing_text(listing, names[i]);
    }
}

void gt_asm_listing_free(struct gt_asm_listing *listing) {
    for (size_t i = 0; i < listing->function_count; i++) {
        free(listing->functions[i].instructions);
    }
    for (size_t i = 0; i < listing->line_keys.count; i++) {
        free(listing->lines[i]);
    }
    free(listing->functions);
    free((void *)listing->lines);
    gt_names_free(&listing->texts);
    gt_names_free(&listing->line_keys);
    *listing = (struct gt_asm_listing){0};
}

const char *gt_asm_listing_text(struct gt_asm_listing *listing, const char *text) {
    return gt_names_add(&listing->texts, text)->text;
}

const struct gt_source_line *gt_asm_listing_line(struct gt_asm_listing *listing,
                                                 struct gt_source_line line) {
    struct gt_builder key = {0};
    line.file = gt_asm_listing_text(listing, line.file);
    line.function = gt_asm_listing_text(listing, line.function ? line.function : "");
    gt_builder_printf(&key, "%p %u %p %p", (const void *)line.file, line.line,
                      (const void *)line.function, (const void *)line.inlined_at);
    size_t index = gt_names_add(&listing->line_keys, gt_builder_text(&key))->index;
    gt_builder_free(&key);
    listing->lines = (struct gt_source_line **)gt_reserve(
        (void *)listing->lines, &listing->line_capacity, index + 1, sizeof(void *));
    if (!listing->lines[index]) {
        listing->lines[index] = gt_alloc(sizeof line);
        *listing->lines[index] = line;
    }
    return listing->lines[index];
}

struct gt_instruction *gt_asm_listing_add(struct gt_asm_listing *listing,
                                          struct gt_function_listing *function, uint64_t offset,
                                          const char *text) {
    static const char blanks[] = " \t\r\n";
    struct gt_builder words = {0};
    while (*(text += strspn(text, blanks))) {
        size_t size = strcspn(text, blanks);
        gt_builder_put(&words, words.size ? " " : "");
        gt_builder_add(&words, text, size);
        text += size;
    }
    text = gt_asm_listing_text(listing, gt_builder_text(&words));
    gt_builder_free(&words);
    function->instructions = gt_reserve(function->instructions, &function->capacity,
                                        function->count + 1, sizeof *function->instructions);
    struct gt_instruction *added = &function->instructions[function->count++];
    *added = (struct gt_instruction){
        .offset = offset, .text = text, .shape = text, .target = GT_NO_OFFSET};
    return added;
}

size_t gt_function_listing_find(const struct gt_function_listing *function, uint64_t offset) {
    size_t low = 0, high = function->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (function->instructions[middle].offset < offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}
