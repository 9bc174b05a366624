/* A frame as lines of styled text. Everything that top shows passes through here, and is made safe
 * for a terminal on the way. The terminal shows a canvas, and --once prints one. */
#ifndef GT_TOOLS_TOP_CANVAS_H
#define GT_TOOLS_TOP_CANVAS_H

#include <stdbool.h>
#include <stdio.h>

#include "tools/base/builder.h"

enum gt_style {
    GT_STYLE_PLAIN,
    GT_STYLE_BOLD,
    GT_STYLE_FAINT,
    GT_STYLE_HEADING,
    GT_STYLE_CHOSEN,
    GT_STYLE_CHART,
    GT_STYLE_BUSY_CHART,
    GT_STYLE_STEP_CHART,
    GT_STYLE_WARNING,
    GT_STYLE_ALARM,
    GT_STYLE_COUNT,
};

struct gt_canvas_line {
    struct gt_builder text;
    struct gt_builder styles; /* an enum gt_style for each byte of `text` */
    size_t columns;
};

/* The caller sets the first four fields, and zeroes the rest. */
struct gt_canvas {
    size_t width;
    size_t height; /* 0 for a frame that is printed, and may have any number of lines */
    bool clips;    /* text past `width` is dropped; in a file or a pipe, it is kept */
    bool is_utf8;  /* otherwise the frame is all ASCII */
    struct gt_canvas_line *lines;
    size_t count, capacity;
};

/* Sets the locale of characters from the environment, and returns whether it is UTF-8. */
bool gt_canvas_set_locale(void);

/* Starts a line, to which the functions below add. */
void gt_canvas_line(struct gt_canvas *canvas);

void gt_canvas_put(struct gt_canvas *canvas, enum gt_style style, const char *text);
void gt_canvas_printf(struct gt_canvas *canvas, enum gt_style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds blanks up to a column. */
void gt_canvas_pad(struct gt_canvas *canvas, enum gt_style style, size_t column);

/* These fill exactly `width` columns. A longer text loses its middle. */
void gt_canvas_left(struct gt_canvas *canvas, enum gt_style style, size_t width, const char *text);
void gt_canvas_right(struct gt_canvas *canvas, enum gt_style style, size_t width, const char *text);

/* Adds a text that goes on in new lines, after `indent` blanks, while the canvas has fewer than
 * `most_lines`. */
void gt_canvas_wrap(struct gt_canvas *canvas, enum gt_style style, const char *text, size_t indent,
                    size_t most_lines);

static inline size_t gt_canvas_column(const struct gt_canvas *canvas) {
    return canvas->lines[canvas->count - 1].columns;
}

/* Returns the text as it would be shown, with escapes for whatever cannot be. The caller frees
 * it. */
char *gt_canvas_escape(const struct gt_canvas *canvas, const char *text);

/* Returns how many columns the text would take. */
size_t gt_canvas_measure(const struct gt_canvas *canvas, const char *text);

void gt_canvas_print(const struct gt_canvas *canvas, FILE *file);
void gt_canvas_free(struct gt_canvas *canvas);

#endif
