/*
 * The options and values of nsys and ncu that ask for something gtrace does not do. They are
 * accepted, so that existing scripts keep working, and one note lists those that were ignored.
 */
#ifndef GT_TOOLS_CLI_UNSUPPORTED_H
#define GT_TOOLS_CLI_UNSUPPORTED_H

#include "tools/base/builder.h"
#include "tools/cli/options.h"

enum {
    GT_UNSUPPORTED_OPTIONS = 48 /* the most that either tool's table may hold */
};

/*
 * The ignored options of one command line. Set `is_ncu` to true for ncu's options or to false for
 * nsys's, and zero the other fields.
 */
struct gt_unsupported {
    bool is_ncu;
    struct {
        const char *value;
        bool on;
    } values[GT_UNSUPPORTED_OPTIONS];
    struct gt_builder ignored;
};

/*
 * Fills `rows` with an option-table entry for each ignored option, at most GT_UNSUPPORTED_OPTIONS
 * of them. When the table is parsed, their values are stored in `unsupported`.
 */
void gt_unsupported_options(struct gt_unsupported *unsupported, struct gt_option *rows);

/* Returns whether `name` is a value of nsys's -t that gtrace ignores. */
bool gt_unsupported_is_api(const char *name);
/* Returns whether `type` is a value of nsys's --export that gtrace ignores. */
bool gt_unsupported_is_export(const char *type);
/* Returns whether `name` is a value of ncu's --section that gtrace ignores. */
bool gt_unsupported_is_section(const char *name);
/* Returns whether `name` is a value of ncu's --set that gtrace ignores. */
bool gt_unsupported_is_set(const char *name);

/* Adds an ignored option to the note. `value` may be NULL. */
void gt_unsupported_add(struct gt_unsupported *unsupported, const char *option, const char *value);

/* Prints the note, if anything was ignored. Call it after the options have been parsed. */
void gt_unsupported_note(struct gt_unsupported *unsupported);
void gt_unsupported_free(struct gt_unsupported *unsupported);

#endif
