#include "tools/top/canvas.h"

#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "tools/base/numbers.h"
#include "tools/base/text.h"

static const char ellipsis[] = "..";

static bool names_utf8_locale(void) {
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *name = getenv(variables[i]);
        if (name && *name) {
            return strcasestr(name, "UTF-8") || strcasestr(name, "UTF8");
        }
    }
    return false;
}

/* ssh passes the name of a locale on to hosts and containers that do not have it. */
bool gt_canvas_set_locale(void) {
    if (!setlocale(LC_CTYPE, "") && names_utf8_locale()) {
        setlocale(LC_CTYPE, "C.UTF-8");
    }
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

char *gt_canvas_escape(const struct gt_canvas *canvas, const char *text) {
    struct gt_builder safe = {0};
    struct gt_builder shown = {0};
    gt_text_add_safe(&safe, text);
    for (size_t at = 0, bytes; at < safe.size; at += bytes) {
        uint32_t character;
        bytes = gt_text_decode(safe.data + at, safe.size - at, &character);
        if (bytes == 1 || (canvas->is_utf8 && wcwidth((wchar_t)character) >= 0)) {
            gt_builder_add(&shown, safe.data + at, bytes);
        } else {
            gt_builder_printf(&shown, character > 0xffff ? "\\U%08x" : "\\u%04x", character);
        }
    }
    gt_builder_free(&safe);
    return gt_builder_take(&shown);
}

/* The start of an escaped text. */
struct prefix {
    size_t bytes, columns;
};

static struct prefix prefix_within(const char *shown, size_t columns) {
    struct prefix prefix = {0};
    for (size_t size = strlen(shown); prefix.bytes < size;) {
        uint32_t character;
        size_t bytes = gt_text_decode(shown + prefix.bytes, size - prefix.bytes, &character);
        size_t width = bytes == 1 ? 1 : (size_t)wcwidth((wchar_t)character);
        if (width > columns - prefix.columns) {
            break;
        }
        prefix.bytes += bytes;
        prefix.columns += width;
    }
    return prefix;
}

size_t gt_canvas_measure(const struct gt_canvas *canvas, const char *text) {
    char *shown = gt_canvas_escape(canvas, text);
    size_t columns = prefix_within(shown, SIZE_MAX).columns;
    free(shown);
    return columns;
}

void gt_canvas_line(struct gt_canvas *canvas) {
    canvas->lines =
        gt_reserve(canvas->lines, &canvas->capacity, canvas->count + 1, sizeof *canvas->lines);
    canvas->count++;
}

static size_t room_in_line(const struct gt_canvas *canvas) {
    return canvas->clips ? canvas->width - gt_canvas_column(canvas) : SIZE_MAX;
}

/* Adds as much of an escaped text as fits in `columns` and in the line. Returns its bytes. */
static size_t add(struct gt_canvas *canvas, enum gt_style style, const char *shown,
                  size_t columns) {
    struct gt_canvas_line *line = &canvas->lines[canvas->count - 1];
    struct prefix prefix = prefix_within(shown, gt_min(columns, room_in_line(canvas)));
    gt_builder_add(&line->text, shown, prefix.bytes);
    gt_builder_repeat(&line->styles, (char)style, prefix.bytes);
    line->columns += prefix.columns;
    return prefix.bytes;
}

void gt_canvas_put(struct gt_canvas *canvas, enum gt_style style, const char *text) {
    char *shown = gt_canvas_escape(canvas, text);
    add(canvas, style, shown, SIZE_MAX);
    free(shown);
}

void gt_canvas_printf(struct gt_canvas *canvas, enum gt_style style, const char *format, ...) {
    struct gt_builder text = {0};
    va_list arguments;
    va_start(arguments, format);
    gt_builder_vprintf(&text, format, arguments);
    va_end(arguments);
    gt_canvas_put(canvas, style, gt_builder_text(&text));
    gt_builder_free(&text);
}

void gt_canvas_pad(struct gt_canvas *canvas, enum gt_style style, size_t column) {
    while (gt_canvas_column(canvas) < column && add(canvas, style, " ", 1)) {
    }
}

void gt_canvas_left(struct gt_canvas *canvas, enum gt_style style, size_t width, const char *text) {
    char *shown = gt_canvas_escape(canvas, text);
    size_t end = gt_canvas_column(canvas) + width;
    size_t columns = prefix_within(shown, SIZE_MAX).columns;
    size_t skipped = 0;
    if (columns > width && width > strlen(ellipsis)) {
        size_t tail = (width - strlen(ellipsis) + 1) / 2;
        add(canvas, style, shown, width - strlen(ellipsis) - tail);
        add(canvas, style, ellipsis, SIZE_MAX);
        skipped = prefix_within(shown, columns - tail).bytes;
    }
    add(canvas, style, shown + skipped, end - gt_canvas_column(canvas));
    gt_canvas_pad(canvas, style, end);
    free(shown);
}

void gt_canvas_right(struct gt_canvas *canvas, enum gt_style style, size_t width,
                     const char *text) {
    size_t columns = gt_min(gt_canvas_measure(canvas, text), width);
    gt_canvas_pad(canvas, style, gt_canvas_column(canvas) + width - columns);
    gt_canvas_left(canvas, style, columns, text);
}

/* Returns how many bytes of an escaped text go in a line with this room, breaking at a blank where
 * that wastes little. */
static size_t break_of(const char *shown, size_t room) {
    size_t bytes = prefix_within(shown, room).bytes;
    const char *blank = shown[bytes] ? memrchr(shown, ' ', bytes + 1) : NULL;
    return blank && (size_t)(blank - shown) > bytes / 2 ? (size_t)(blank - shown) : bytes;
}

void gt_canvas_wrap(struct gt_canvas *canvas, enum gt_style style, const char *text, size_t indent,
                    size_t most_lines) {
    char *shown = gt_canvas_escape(canvas, text);
    const char *rest = shown;
    while (canvas->count < most_lines && indent + 2 <= canvas->width) {
        size_t bytes = break_of(rest, room_in_line(canvas));
        if (!rest[bytes]) {
            break;
        }
        char *piece = gt_copy_text(rest, bytes);
        add(canvas, style, piece, SIZE_MAX);
        free(piece);
        rest += bytes + (rest[bytes] == ' ');
        gt_canvas_line(canvas);
        gt_canvas_pad(canvas, GT_STYLE_PLAIN, indent);
    }
    add(canvas, style, rest, SIZE_MAX);
    free(shown);
}

void gt_canvas_print(const struct gt_canvas *canvas, FILE *file) {
    for (size_t i = 0; i < canvas->count; i++) {
        const char *text = gt_builder_text(&canvas->lines[i].text);
        size_t size = canvas->lines[i].text.size;
        while (size && text[size - 1] == ' ') {
            size--;
        }
        fwrite(text, 1, size, file);
        fputc('\n', file);
    }
}

void gt_canvas_free(struct gt_canvas *canvas) {
    for (size_t i = 0; i < canvas->count; i++) {
        gt_builder_free(&canvas->lines[i].text);
        gt_builder_free(&canvas->lines[i].styles);
    }
    free(canvas->lines);
}
