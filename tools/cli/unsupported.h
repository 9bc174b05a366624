/* What nsys's and ncu's command lines ask for and gtrace does not do. It is accepted, so that
 * scripts keep working, and named in one note. */
#ifndef GT_TOOLS_CLI_UNSUPPORTED_H
#define GT_TOOLS_CLI_UNSUPPORTED_H

#include "tools/base/builder.h"
#include "tools/cli/options.h"

enum {
    GT_UNSUPPORTED_OPTIONS = 48 /* at most */
};

/* Set `is_ncu`, and zero the rest. */
struct gt_unsupported {
    bool is_ncu;
    struct {
        const char *value;
        bool on;
    } given[GT_UNSUPPORTED_OPTIONS];
    struct gt_builder ignored;
};

/* Fills in up to GT_UNSUPPORTED_OPTIONS rows of a table, which point into `unsupported`. */
void gt_unsupported_options(struct gt_unsupported *unsupported, struct gt_option *rows);

bool gt_unsupported_is_api(const char *name);
bool gt_unsupported_is_export(const char *type);
bool gt_unsupported_is_section(const char *name);
bool gt_unsupported_is_set(const char *name);

/* For the note. `value` may be NULL. */
void gt_unsupported_add(struct gt_unsupported *unsupported, const char *option, const char *value);

void gt_unsupported_note(struct gt_unsupported *unsupported);
void gt_unsupported_free(struct gt_unsupported *unsupported);

#endif
