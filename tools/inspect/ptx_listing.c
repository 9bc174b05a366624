#include "tools/inspect/ptx_listing.h"

#include <ctype.h>
#include <stdlib.h>

#include "tools/base/builder.h"

struct lister {
    struct gt_asm_listing *listing;
    struct gt_idmap files;  /* paths, by their number */
    struct gt_idmap places; /* the last source line that each position was given */
    const struct gt_source_line *source;
};

/* Returns what follows the directive if the line is that directive, and otherwise NULL. */
static char *operands_of(char *line, const char *directive) {
    size_t size = strlen(directive);
    return strncmp(line, directive, size) == 0 && isspace((unsigned char)line[size]) ? line + size
                                                                                     : NULL;
}

static char *next_line(char **rest) {
    char *line = strsep(rest, "\n");
    return line ? line + strspn(line, " \t\r") : NULL;
}

static void read_files(struct lister *lister, struct gt_bytes ptx) {
    char *text = gt_copy_text((const char *)ptx.data, ptx.size), *rest = text;
    for (char *line; (line = next_line(&rest));) {
        char *operands = operands_of(line, ".file");
        char *path = operands ? strchr(operands, '"') : NULL;
        if (path) {
            path[1 + strcspn(path + 1, "\"")] = '\0';
            gt_put(&lister->files, strtoul(operands, NULL, 10),
                   (void *)gt_asm_listing_text(lister->listing, path + 1));
        }
    }
    free(text);
}

/* Parses FILE LINE COLUMN into `source`, and returns a key for `places`. */
static uint64_t parse_position(const struct lister *lister, char *text,
                               struct gt_source_line *source) {
    uint64_t file = strtoul(text, &text, 10);
    source->file = gt_idmap_get(&lister->files, file);
    source->line = (unsigned)strtoul(text, &text, 10);
    return (file << 48) ^ ((uint64_t)source->line << 16) ^ strtoul(text, NULL, 10);
}

/* A caller is given by its position, and an earlier .loc says where that was inlined in turn. */
static void take_position(struct lister *lister, char *operands) {
    struct gt_source_line source = {0}, caller = {0};
    uint64_t key = parse_position(lister, operands, &source);
    char *inlined = strstr(operands, "inlined_at");
    if (inlined) {
        source.inlined_at = gt_idmap_get(
            &lister->places, parse_position(lister, inlined + strlen("inlined_at"), &caller));
        if (!source.inlined_at && caller.file) {
            source.inlined_at = gt_asm_listing_line(lister->listing, caller);
        }
    }
    if (source.file && source.line) {
        lister->source = gt_asm_listing_line(lister->listing, source);
        gt_put(&lister->places, key, (void *)lister->source);
    }
}

static void list_body(struct lister *lister, struct gt_function_listing *function, char *body) {
    lister->source = NULL;
    for (char *line; (line = next_line(&body));) {
        char *comment = strstr(line, "//"), *position = operands_of(line, ".loc");
        if (comment) {
            *comment = '\0';
        }
        if (position) {
            take_position(lister, position);
        } else if (*line) {
            gt_asm_listing_add(lister->listing, function, GT_NO_OFFSET, line)->source =
                lister->source;
        }
    }
    gt_idmap_clear(&lister->places, NULL);
}

void gt_ptx_list(const struct gt_code *code, const struct gt_code_kernel *const *kernels,
                 struct gt_asm_listing *listing) {
    struct lister lister = {.listing = listing};
    read_files(&lister, code->bytes);
    for (size_t i = 0; i < listing->function_count; i++) {
        char *body = gt_copy_text((const char *)code->bytes.data + kernels[i]->body_start,
                                  kernels[i]->body_size);
        list_body(&lister, &listing->functions[i], body);
        free(body);
    }
    gt_idmap_clear(&lister.files, NULL);
}
