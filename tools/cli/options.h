/* Command lines as nsys reads them, which getopt cannot: a switch is bare, or has =VALUE, or is
 * followed by the word true or false. */
#ifndef GT_TOOLS_CLI_OPTIONS_H
#define GT_TOOLS_CLI_OPTIONS_H

#include <stddef.h>

#include "tools/base/error.h"

/* All zeros is an empty one. It owns copies of its words. */
struct gt_string_list {
    char **items;
    size_t count, capacity;
};

/* Set one of `on`, `value` and `list`. A table of options ends with a NULL name. */
struct gt_option {
    const char *name;
    char letter;      /* or 0 */
    bool may_be_bare; /* `value` is then empty */
    bool *on;
    const char **value;          /* the last one given wins */
    struct gt_string_list *list; /* split at commas; repeating the option adds to it */
};

/* For options mixed with operands, which are added to `operands`. */
bool gt_options_parse(const char *command, const struct gt_option *options, char **arguments,
                      struct gt_string_list *operands, struct gt_error *error);

/* For options before a program's own command line. Returns where that begins, or NULL on error. */
char **gt_options_parse_leading(const char *command, const struct gt_option *options,
                                char **arguments, struct gt_error *error);

void gt_string_list_add(struct gt_string_list *words, const char *text, size_t size);
void gt_string_list_free(struct gt_string_list *words);

#endif
