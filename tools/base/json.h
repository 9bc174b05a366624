/* A streaming JSON writer. It keeps no tree: each call appends to `text`, which the caller may
 * write out and empty between any two calls.
 *
 * Every function that adds a value takes a `key`: the member's name inside an object, and NULL
 * anywhere else. Keys are copied without escaping, for speed, so they must be gtrace's own words
 * and never names from a trace. Objects and arrays may nest 64 deep. */
#ifndef GT_TOOLS_BASE_JSON_H
#define GT_TOOLS_BASE_JSON_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/base/builder.h"

/* A zeroed gt_json is empty, and writes no whitespace. */
struct gt_json {
    struct gt_builder text;
    bool spaced;       /* Put a space after each comma and colon. */
    bool escapes_tags; /* Escape "<", so that the text can stand inside an HTML script element. */

    bool needs_comma;
    /* A bit for each open level, innermost lowest: 1 for an array, 0 for an object. */
    uint64_t open_arrays;
    /* The whitespace that gt_json_break asked for, or NULL once it has been written. */
    const char *line_break;
    struct gt_builder scratch;
};

void gt_json_begin_object(struct gt_json *json, const char *key);
void gt_json_begin_array(struct gt_json *json, const char *key);

/* Closes the innermost open object or array. */
void gt_json_end(struct gt_json *json);

/* Puts `whitespace`, such as a newline and an indent, before the next value or closing bracket. */
static inline void gt_json_break(struct gt_json *json, const char *whitespace) {
    json->line_break = whitespace;
}

void gt_json_null(struct gt_json *json, const char *key);
void gt_json_bool(struct gt_json *json, const char *key, bool value);
void gt_json_unsigned(struct gt_json *json, const char *key, uint64_t value);
void gt_json_signed(struct gt_json *json, const char *key, int64_t value);

/* Writes units / 10^decimals exactly, and much faster than printf. `decimals` is at most 19. */
void gt_json_fixed(struct gt_json *json, const char *key, uint64_t units, unsigned decimals);

/* Writes `value` with enough digits to read the same double back. Values that JSON lacks become the
 * strings "NaN", "Infinity" and "-Infinity". */
void gt_json_real(struct gt_json *json, const char *key, double value);

/* Like gt_json_real, but writes `decimals` digits after the point. */
void gt_json_rounded(struct gt_json *json, const char *key, double value, int decimals);

/* Writes a string that parses back to `text`, except that invalid UTF-8 bytes become U+FFFD. */
void gt_json_string(struct gt_json *json, const char *key, const char *text);

/* Writes a name from the traced program as a string, with its control characters and invalid bytes
 * spelled out by gt_text_add_safe. A NULL `name` is written as null. */
void gt_json_name(struct gt_json *json, const char *key, const char *name);

/* Starts a value that the caller formats, and returns the builder to append that value to. */
struct gt_builder *gt_json_raw(struct gt_json *json, const char *key);

/* Moves the values that `items` holds at its top level into the array that is open in `json`. */
void gt_json_move_items(struct gt_json *json, struct gt_json *items);

/* Empties the writer for another document. `spaced` and `escapes_tags` are kept. */
void gt_json_clear(struct gt_json *json);

void gt_json_free(struct gt_json *json);

/* Appends `bytes` to `out` as one quoted JSON string, without needing a gt_json. `bytes` may
 * include null bytes. */
void gt_json_quote(struct gt_builder *out, const char *bytes, size_t size);

#endif
