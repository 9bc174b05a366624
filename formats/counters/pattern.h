/* The names that users give for kernels and metrics. */
#ifndef GT_FORMATS_COUNTERS_PATTERN_H
#define GT_FORMATS_COUNTERS_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "formats/util/regex.h"

#define GT_REGEX_PREFIX "regex:"

/* What follows GT_REGEX_PREFIX, or NULL if `text` does not begin with it. */
const char *gt_regex_in(const char *text);

enum gt_name_base {
    GT_NAME_FUNCTION,
    GT_NAME_DEMANGLED,
    GT_NAME_MANGLED,
};

#define GT_NAME_BASE_WORDS "function, demangled or mangled"
bool gt_parse_name_base(const char *text, enum gt_name_base *base);

/* The caller frees it. NULL when memory is short. */
char *gt_kernel_name_as(const char *mangled, enum gt_name_base base);

bool gt_parse_count(const char *text, uint64_t *count);

/* Which launches to take. All zeros is every one. */
struct gt_launch_filter {
    const char *name; /* not owned; NULL for any */
    bool is_regex;
    regex_t regex;
    enum gt_name_base base;
    uint64_t skip, count; /* of those that match; a count of 0 is no limit */
};

/* A name must match whole. With GT_REGEX_PREFIX, or any of a regular expression's signs, a match
 * with a part will do too. */
bool gt_launch_filter_set_name(struct gt_launch_filter *filter, const char *name,
                               char why[GT_PATTERN_TEXT_BYTES]);
bool gt_launch_filter_matches(const struct gt_launch_filter *filter, const char *mangled);
void gt_launch_filter_free(struct gt_launch_filter *filter);

/* For the launch with this number, from 0, among those that match. */
static inline bool gt_launch_filter_takes(const struct gt_launch_filter *filter, uint64_t number) {
    return number >= filter->skip && (!filter->count || number - filter->skip < filter->count);
}

#endif
