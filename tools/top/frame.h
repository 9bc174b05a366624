/* Draws one frame of `gtrace top`: it shares out the lines among the panels (panels.h), and adds
 * the heading, the flags and the keys. */
#ifndef GT_TOOLS_TOP_FRAME_H
#define GT_TOOLS_TOP_FRAME_H

#include "tools/live/monitor.h"
#include "tools/top/canvas.h"
#include "tools/top/view.h"

/* The canvas must be empty. It never gets more lines than its height. */
void gt_frame_draw(struct gt_canvas *canvas, struct gt_view *view,
                   const struct gt_monitor *monitor);

#endif
