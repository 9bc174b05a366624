/* What the user has chosen to see, and the keys that change it. */
#ifndef GT_TOOLS_TOP_VIEW_H
#define GT_TOOLS_TOP_VIEW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum gt_top_table {
    GT_TOP_KERNELS,
    GT_TOP_LINES,
    GT_TOP_WAITS,
    GT_TOP_TABLE_COUNT,
};

enum gt_top_sort {
    GT_SORT_TIME,
    GT_SORT_CALLS,
    GT_SORT_AVERAGE,
    GT_SORT_NAME,
    GT_SORT_COUNT,
};

/* As the options spell them. */
extern const char *const gt_top_table_names[GT_TOP_TABLE_COUNT];
extern const char *const gt_top_sort_names[GT_SORT_COUNT];

/* The keys that are not characters. */
enum gt_key {
    GT_KEY_UP = 0x100,
    GT_KEY_DOWN,
    GT_KEY_LEFT,
    GT_KEY_RIGHT,
    GT_KEY_PAGE_UP,
    GT_KEY_PAGE_DOWN,
    GT_KEY_HOME,
    GT_KEY_END,
    GT_KEY_BACK_TAB,
};

struct gt_view {
    const char *title;      /* the operands; empty if top looks for the user's processes itself */
    const char *step_range; /* or NULL */
    unsigned history_s;     /* as the monitor's */
    size_t most_rows;       /* of the table, in a frame that is printed */

    /* The figures are those of `window_s` seconds, which end `ago_s` before the newest. */
    unsigned window_s, ago_s;
    enum gt_top_table table;
    enum gt_top_sort sort;
    bool is_reversed, is_frozen, shows_help, shows_only_processes, shows_whole_names;

    /* The process and GPU that the charts and the table are about, or else all. */
    bool has_choice;
    uint64_t serial, ordinal;
    /* Keys ask for these moves, in rows. Drawing, which knows the rows, carries them out. */
    long choice_move, table_move;
    /* Drawing sets these. */
    size_t list_top, list_page, table_top, table_page;
    bool has_one_entry;
    unsigned oldest_s; /* how far back there are figures */
};

/* Returns false if the key asks to quit. */
bool gt_view_press(struct gt_view *view, int key);

#endif
