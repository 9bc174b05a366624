/* Reads the text of source lines from the files that a binary names. */
#ifndef GT_TOOLS_DISASM_SOURCE_TEXT_H
#define GT_TOOLS_DISASM_SOURCE_TEXT_H

#include <time.h>

#include "tools/base/names.h"

struct gt_source_file {
    char *text;   /* NULL if the file cannot be read */
    char **lines; /* without their indentation */
    size_t line_count;
    time_t modified;
};

/* A zeroed gt_source_files is empty. */
struct gt_source_files {
    struct gt_names paths;
    struct gt_source_file *files; /* one for each of `paths` */
    size_t capacity;
};

/* Reads the file on first use. The result is valid until the next call, and its lines until the
 * files are freed. */
const struct gt_source_file *gt_source_file_at(struct gt_source_files *files, const char *path)
    __attribute__((returns_nonnull));

/* Returns "" if the file has no such line. The first is 1. */
const char *gt_source_file_line(const struct gt_source_file *file, unsigned line);

void gt_source_files_free(struct gt_source_files *files);

#endif
