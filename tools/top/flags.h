/* Finds what needs the user's attention: a stream that has stopped, a fault, a death, or a rank
 * that differs from the others. Ranks with the same trouble share one flag. */
#ifndef GT_TOOLS_TOP_FLAGS_H
#define GT_TOOLS_TOP_FLAGS_H

#include "tools/base/builder.h"
#include "tools/top/readings.h"

/* The gravest first. */
enum gt_flag_kind {
    GT_FLAG_FAULT,
    GT_FLAG_DEATH,
    GT_FLAG_NOT_STUCK, /* while most of its job is: the likely cause of that */
    GT_FLAG_STUCK,
    GT_FLAG_SILENT,
    GT_FLAG_ODD,
    GT_FLAG_ERRORS,
    GT_FLAG_LOSSES,
};

struct gt_flag {
    enum gt_flag_kind kind;
    struct gt_builder text; /* a sentence that begins with the processes concerned */
    const struct gt_top_entry **entries;
    size_t count, capacity;
    char *what; /* the end of `text`, as it is for the first of the entries */
};

/* A zeroed structure has no flags. */
struct gt_flags {
    struct gt_flag **items; /* the gravest first, and then the rarest */
    size_t count, capacity;
    struct gt_names keys;
};

/* Also sets each entry's `flag`. */
void gt_flags_find(struct gt_flags *flags, struct gt_top_entries entries);
void gt_flags_free(struct gt_flags *flags);

static inline bool gt_flag_is_alarm(const struct gt_flag *flag) {
    return flag->kind <= GT_FLAG_SILENT;
}

/* Returns one word for the entry's state, which is its timing mode if nothing else is notable. */
struct gt_short_text gt_top_entry_state(const struct gt_top_entry *entry);

#endif
