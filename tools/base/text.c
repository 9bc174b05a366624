#include "tools/base/text.h"

#include <inttypes.h>
#include <string.h>

static bool continues(char byte) {
    return ((unsigned char)byte & 0xc0) == 0x80;
}

size_t gt_text_decode(const char *bytes, size_t size, uint32_t *character) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)*bytes;
    if (lead < 0x80) {
        *character = lead;
        return 1;
    }
    size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead > 0xf4 || length > size) {
        return 0;
    }
    uint32_t value = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!continues(bytes[i])) {
            return 0;
        }
        value = value << 6 | ((unsigned char)bytes[i] & 0x3fU);
    }
    *character = value;
    bool surrogate = value >= 0xd800 && value <= 0xdfff;
    return value < least[length] || value > 0x10ffff || surrogate ? 0 : length;
}

bool gt_text_is_control(uint32_t character) {
    return character < 0x20 || (character >= 0x7f && character <= 0x9f) || character == 0x61c ||
           character == 0x200e || character == 0x200f ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static const char *short_escape(uint32_t character) {
    switch (character) {
    case '\n':
        return "\\n";
    case '\r':
        return "\\r";
    case '\t':
        return "\\t";
    default:
        return NULL;
    }
}

/* Skips printable ASCII in steps of eight bytes. The result may be up to seven bytes before the
 * first other byte, or before `end`. */
static const char *skip_printable(const char *text, const char *end) {
    const uint64_t each = UINT64_MAX / 0xff;
    for (uint64_t bytes; end - text >= (ptrdiff_t)sizeof bytes; text += sizeof bytes) {
        memcpy(&bytes, text, sizeof bytes);
        if (((bytes - ' ' * each) | (bytes + each)) & 0x80 * each) {
            break;
        }
    }
    return text;
}

void gt_text_add_safe(struct gt_builder *out, const char *text) {
    const char *end = text + strlen(text);
    const char *plain = text;
    text = skip_printable(text, end);
    while (text < end) {
        uint32_t character = 0;
        size_t length = gt_text_decode(text, (size_t)(end - text), &character);
        if (length && !gt_text_is_control(character)) {
            text += length;
            continue;
        }
        gt_builder_add(out, plain, (size_t)(text - plain));
        if (length > 1) {
            gt_builder_printf(out, "\\u%04" PRIx32, character);
        } else if (length && short_escape(character)) {
            gt_builder_put(out, short_escape(character));
        } else {
            gt_builder_printf(out, "\\x%02x", (unsigned char)*text);
        }
        text += length ? length : 1;
        plain = text;
    }
    gt_builder_add(out, plain, (size_t)(end - plain));
}

/* Adds `text` with `replacement` in place of each `quote`. */
static void add_replacing(struct gt_builder *out, const char *text, char quote,
                          const char *replacement) {
    for (const char *next; (next = strchr(text, quote)); text = next + 1) {
        gt_builder_add(out, text, (size_t)(next - text));
        gt_builder_put(out, replacement);
    }
    gt_builder_put(out, text);
}

static void add_field(struct gt_builder *out, const char *safe, bool quoted) {
    const char *quote = quoted ? "\"" : "";
    char first = safe[strspn(safe, " ")];
    gt_builder_put(out, quote);
    if (first && strchr("=+-@", first)) {
        gt_builder_put(out, "'");
    }
    add_replacing(out, safe, '"', "\"\"");
    gt_builder_put(out, quote);
}

void gt_text_add_csv(struct gt_builder *out, const char *safe, bool always_quoted) {
    add_field(out, safe, always_quoted || strpbrk(safe, ",\""));
}

void gt_text_add_tsv(struct gt_builder *out, const char *safe) {
    add_field(out, safe, strchr(safe, '"'));
}

void gt_text_add_shell(struct gt_builder *out, const char *text) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    if (*text && !text[strspn(text, plain)]) {
        gt_builder_put(out, text);
        return;
    }
    gt_builder_put(out, "'");
    add_replacing(out, text, '\'', "'\\''");
    gt_builder_put(out, "'");
}

size_t gt_text_characters(const char *safe, size_t size) {
    const char *end = safe + size;
    for (const char *at = skip_printable(safe, end); at < end; at++) {
        size -= continues(*at);
    }
    return size;
}

size_t gt_text_prefix_bytes(const char *safe, size_t characters) {
    size_t bytes = 0;
    for (; safe[bytes] && (characters || continues(safe[bytes])); bytes++) {
        characters -= !continues(safe[bytes]);
    }
    return bytes;
}

/* The line goes out in one write, so that the lines of several ranks do not mix on an unbuffered
 * stream. */
__attribute__((format(printf, 3, 0))) static void
write_line(FILE *file, const char *prefix, const char *format, va_list arguments) {
    struct gt_builder raw = {0};
    struct gt_builder line = {0};
    gt_builder_vprintf(&raw, format, arguments);
    gt_builder_put(&line, prefix);
    gt_text_add_safe(&line, gt_builder_text(&raw));
    gt_builder_put(&line, "\n");
    fputs(gt_builder_text(&line), file);
    gt_builder_free(&raw);
    gt_builder_free(&line);
}

void gt_text_line(FILE *file, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(file, "", format, arguments);
    va_end(arguments);
}

void gt_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(stderr, "gtrace: ", format, arguments);
    va_end(arguments);
}
