/* The panels of a frame. Each says how many lines it could use, and draws in those that it gets. */
#ifndef GT_TOOLS_TOP_PANELS_H
#define GT_TOOLS_TOP_PANELS_H

#include "tools/top/canvas.h"
#include "tools/top/flags.h"
#include "tools/top/view.h"

struct gt_top_frame {
    struct gt_canvas *canvas;
    struct gt_view *view;
    struct gt_seconds window;
    uint64_t newest_unix_ns;
    struct gt_top_entries all;
    struct gt_top_entries chosen; /* one entry, or `all` */
    struct gt_flags flags;
};

/* The list of processes and GPUs, after a line of headings and, if there are several, their sum.
 * It carries out the view's move, and sets `frame->chosen`. */
size_t gt_list_lines(const struct gt_top_frame *frame);
void gt_list_draw(struct gt_top_frame *frame, size_t lines);

/* One bar for each entry, so that a long list can be taken in at a glance. */
size_t gt_strip_lines(const struct gt_top_frame *frame);
void gt_strip_draw(const struct gt_top_frame *frame, size_t lines);

/* The histories of what is chosen. With fewer lines, some are left out; with more than
 * GT_HISTORY_LINES, the first two grow. */
enum {
    GT_HISTORY_LINES = 8
};
void gt_histories_draw(const struct gt_top_frame *frame, size_t lines);

/* Adds the history of one metric in `columns` seconds to the line. */
void gt_history_add(const struct gt_top_frame *frame, struct gt_top_entries entries,
                    enum gt_metric metric, size_t columns);

/* Returns the last column of a history with this many, which is placed so as to show the window. */
struct gt_seconds gt_history_end(const struct gt_top_frame *frame, size_t columns);

/* The table of kernels, lines or waits of what is chosen. It carries out the view's move. */
void gt_ranking_draw(const struct gt_top_frame *frame, size_t lines);

/* Returns the time of day at which the figures of `ago_s` seconds ago end. */
struct gt_short_text gt_frame_clock(const struct gt_top_frame *frame, unsigned ago_s);

#endif
