#include "tools/base/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tools/base/text.h"

static inline void add_char(struct gt_builder *out, char byte) {
    *gt_builder_extend(out, 1) = byte;
}

/* Copies like memcpy, but without a call for up to 8 bytes. Most keys and values are so short that
 * a call would cost more than the copy. */
static inline void copy_short(char *to, const char *from, size_t size) {
    if (size > 8) {
        memcpy(to, from, size);
    } else if (size >= 4) {
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else if (size) {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
}

/* Returns the end of the run of ASCII characters, from `at`, that need no escape. */
static inline const char *skip_plain(const char *at, const char *end, bool escapes_tags) {
    const char tag = escapes_tags ? '<' : '"';
    /* Kernel names are long, so test 8 bytes at a time. A top bit is set in `special` if any byte
     * is below a space, is above "~", or is a quote, a backslash or `tag`. */
    const uint64_t ones = UINT64_MAX / 0xff;
    for (uint64_t word; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        uint64_t special = (word - ' ' * ones) | (word + ones) | ((word ^ '"' * ones) - ones) |
                           ((word ^ '\\' * ones) - ones) | ((word ^ (uint64_t)tag * ones) - ones);
        if (special & 0x80 * ones) {
            break;
        }
    }
    while (at < end && *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\' && *at != tag) {
        at++;
    }
    return at;
}

static void add_quoted(struct gt_builder *out, const char *bytes, size_t size, bool escapes_tags) {
    static const char with_letter[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    const char *end = bytes + size;
    const char *unwritten = bytes;
    add_char(out, '"');
    for (const char *at = bytes; (at = skip_plain(at, end, escapes_tags)) < end;) {
        uint32_t character = 0;
        size_t length = gt_text_decode(at, (size_t)(end - at), &character);
        const char *named = memchr(with_letter, *at, sizeof with_letter - 1);
        if (length && !named && !gt_text_is_control(character) && !(*at == '<' && escapes_tags)) {
            at += length;
            continue;
        }
        gt_builder_add(out, unwritten, (size_t)(at - unwritten));
        if (named) {
            gt_builder_printf(out, "\\%c", letters[named - with_letter]);
        } else {
            gt_builder_printf(out, "\\u%04" PRIx32, length ? character : 0xfffd);
        }
        at += length ? length : 1;
        unwritten = at;
    }
    gt_builder_add(out, unwritten, (size_t)(end - unwritten));
    add_char(out, '"');
}

void gt_json_quote(struct gt_builder *out, const char *bytes, size_t size) {
    add_quoted(out, bytes, size, false);
}

/* Writes the comma, if one is due, and the whitespace that follows it. Not inlined, so that it does
 * not slow the exports, which write no whitespace. */
__attribute__((noinline)) static void add_separator(struct gt_json *json) {
    if (json->needs_comma) {
        gt_builder_put(&json->text, json->line_break ? "," : ", ");
        json->needs_comma = false;
    }
    if (json->line_break) {
        gt_builder_put(&json->text, json->line_break);
        json->line_break = NULL;
    }
}

/* Writes the comma, whitespace and key that go before a value, and returns room for `size` bytes of
 * the value. An export spends much of its time here, so the text is extended only once. */
__attribute__((always_inline)) static inline char *extend(struct gt_json *json, const char *key,
                                                          size_t size) {
    if (json->line_break || json->spaced) {
        add_separator(json);
    }
    size_t comma_size = json->needs_comma;
    json->needs_comma = true;
    size_t key_size = key ? strlen(key) : 0;
    size_t member_size = key ? key_size + strlen("\"\":") + json->spaced : 0;
    char *at = gt_builder_extend(&json->text, comma_size + member_size + size);
    if (comma_size) {
        *at++ = ',';
    }
    if (key) {
        at[0] = '"';
        at[key_size + 1] = '"';
        at[key_size + 2] = ':';
        if (json->spaced) {
            at[member_size - 1] = ' ';
        }
        copy_short(at + 1, key, key_size);
    }
    return at + member_size;
}

struct gt_builder *gt_json_raw(struct gt_json *json, const char *key) {
    extend(json, key, 0);
    return &json->text;
}

static void begin(struct gt_json *json, const char *key, bool is_array) {
    *extend(json, key, 1) = is_array ? '[' : '{';
    json->open_arrays = json->open_arrays << 1 | is_array;
    json->needs_comma = false;
}

void gt_json_begin_object(struct gt_json *json, const char *key) {
    begin(json, key, false);
}

void gt_json_begin_array(struct gt_json *json, const char *key) {
    begin(json, key, true);
}

void gt_json_end(struct gt_json *json) {
    if (json->line_break) {
        json->needs_comma = false;
        add_separator(json);
    }
    add_char(&json->text, json->open_arrays & 1 ? ']' : '}');
    json->open_arrays >>= 1;
    json->needs_comma = true;
}

void gt_json_null(struct gt_json *json, const char *key) {
    gt_builder_put(gt_json_raw(json, key), "null");
}

void gt_json_bool(struct gt_json *json, const char *key, bool value) {
    gt_builder_put(gt_json_raw(json, key), value ? "true" : "false");
}

void gt_json_fixed(struct gt_json *json, const char *key, uint64_t units, unsigned decimals) {
    char digits[sizeof "1.8446744073709551615"];
    char *const end = digits + sizeof digits;
    char *first = end;
    if (decimals) {
        for (; decimals; decimals--, units /= 10) {
            *--first = (char)('0' + units % 10);
        }
        *--first = '.';
    }
    for (; units >= 10; units /= 10) {
        *--first = (char)('0' + units % 10);
    }
    *--first = (char)('0' + units);
    size_t size = (size_t)(end - first);
    copy_short(extend(json, key, size), first, size);
}

/* `flatten` inlines gt_json_fixed here, so that this most frequent call has no code for
 * decimals. */
__attribute__((flatten)) void gt_json_unsigned(struct gt_json *json, const char *key,
                                               uint64_t value) {
    gt_json_fixed(json, key, value, 0);
}

void gt_json_signed(struct gt_json *json, const char *key, int64_t value) {
    gt_builder_printf(gt_json_raw(json, key), "%" PRId64, value);
}

void gt_json_real(struct gt_json *json, const char *key, double value) {
    if (isfinite(value)) {
        gt_builder_printf(gt_json_raw(json, key), "%.17g", value);
    } else {
        gt_json_string(json, key, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
    }
}

void gt_json_rounded(struct gt_json *json, const char *key, double value, int decimals) {
    if (isfinite(value)) {
        gt_builder_printf(gt_json_raw(json, key), "%.*f", decimals, value);
    } else {
        gt_json_real(json, key, value);
    }
}

void gt_json_string(struct gt_json *json, const char *key, const char *text) {
    size_t size = strlen(text);
    if (skip_plain(text, text + size, json->escapes_tags) == text + size) {
        char *room = extend(json, key, size + 2);
        room[0] = room[size + 1] = '"';
        copy_short(room + 1, text, size);
    } else {
        add_quoted(gt_json_raw(json, key), text, size, json->escapes_tags);
    }
}

void gt_json_name(struct gt_json *json, const char *key, const char *name) {
    if (!name) {
        gt_json_null(json, key);
        return;
    }
    gt_builder_clear(&json->scratch);
    gt_text_add_safe(&json->scratch, name);
    gt_json_string(json, key, gt_builder_text(&json->scratch));
}

void gt_json_move_items(struct gt_json *json, struct gt_json *items) {
    if (items->text.size) {
        gt_builder_add(gt_json_raw(json, NULL), items->text.data, items->text.size);
    }
    gt_json_clear(items);
}

void gt_json_clear(struct gt_json *json) {
    gt_builder_clear(&json->text);
    json->needs_comma = false;
}

void gt_json_free(struct gt_json *json) {
    gt_builder_free(&json->text);
    gt_builder_free(&json->scratch);
}
