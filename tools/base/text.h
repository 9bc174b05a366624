/* Escapes and quotes text for terminals, CSV and shells. A name from a traced program may hold any
 * bytes. "Safe" text, here and in the rest of the tool, is valid UTF-8 without control
 * characters. */
#ifndef GT_TOOLS_BASE_TEXT_H
#define GT_TOOLS_BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "tools/base/builder.h"

/* Decodes the first character of `bytes`; `size` must be at least 1. Returns the character's length
 * in bytes, or 0 if it is not well-formed UTF-8. */
size_t gt_text_decode(const char *bytes, size_t size, uint32_t *character);

/* True for C0 and C1 controls, line and paragraph separators, and bidirectional controls. */
bool gt_text_is_control(uint32_t character);

/* Appends `text` as safe text. Control characters and invalid bytes become escapes such as \n,
 * \x1b, \u202e and \xff. */
void gt_text_add_safe(struct gt_builder *out, const char *text);

/* Appends safe text as a CSV field. A field that a spreadsheet would take for a formula gets an
 * apostrophe in front. */
void gt_text_add_csv(struct gt_builder *out, const char *safe, bool always_quoted);

/* Like gt_text_add_csv, but for a tab-separated field. Safe text has no tabs, so the field is
 * quoted only if it contains a quote. */
void gt_text_add_tsv(struct gt_builder *out, const char *safe);

/* Appends `text`, quoted if necessary so that a POSIX shell reads it back as one word. */
void gt_text_add_shell(struct gt_builder *out, const char *text);

/* Returns the number of characters in the first `size` bytes. */
size_t gt_text_characters(const char *safe, size_t size);

/* Returns how many bytes the first `characters` characters take. */
size_t gt_text_prefix_bytes(const char *safe, size_t characters);

/* Formats one line, makes it safe, and writes it with a newline. */
void gt_text_line(FILE *file, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints one line of safe text to stderr, with the prefix "gtrace: ". */
void gt_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
