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

/* Set `is_ncu` to choose ncu's options and not nsys's, and zero the rest. */
struct gt_unsupported {
    bool is_ncu;
    struct {
        const char *value;
        bool on;
    } values[GT_UNSUPPORTED_OPTIONS];
    struct gt_builder ignored;
};

/*
 * Writes up to GT_UNSUPPORTED_OPTIONS rows of an option table. Parsing with them stores the values
 * in `unsupported`.
 */
void gt_unsupported_options(struct gt_unsupported *unsupported, struct gt_option *rows);

/*
 * These tell whether a value is one that nsys (-t, --export) or ncu (--section, --set) accepts and
 * gtrace ignores.
 */
bool gt_unsupported_is_api(const char *name);
bool gt_unsupported_is_export(const char *type);
bool gt_unsupported_is_section(const char *name);
bool gt_unsupported_is_set(const char *name);

/* Adds an ignored option to the note. `value` may be NULL. */
void gt_unsupported_add(struct gt_unsupported *unsupported, const char *option, const char *value);

/* Prints the note, if anything was ignored. Call it after the options have been parsed. */
void gt_unsupported_note(struct gt_unsupported *unsupported);
void gt_unsupported_free(struct gt_unsupported *unsupported);

#endif
