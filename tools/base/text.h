/* Names are the traced program's own bytes. These functions keep them text wherever they go. */
#ifndef GT_TOOLS_BASE_TEXT_H
#define GT_TOOLS_BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "tools/base/builder.h"

/* Decodes the first character of `bytes`, of which there must be at least one. Returns its length
 * in bytes, or 0 if the bytes are not well-formed UTF-8. */
size_t gt_text_decode(const char *bytes, size_t size, uint32_t *character);

/* True for C0 and C1 controls, line and paragraph separators, and bidirectional controls. */
bool gt_text_is_control(uint32_t character);

/* Adds valid UTF-8 on one line: control characters and bad bytes become \n, \x1b, \u202e, \xff. */
void gt_text_add_safe(struct gt_builder *out, const char *text);

/* Adds a CSV field from text that is already safe. An apostrophe goes before anything that a
 * spreadsheet would take for a formula. */
void gt_text_add_csv(struct gt_builder *out, const char *safe, bool always_quoted);

/* The same between tabs, of which safe text has none. */
void gt_text_add_tsv(struct gt_builder *out, const char *safe);

/* Adds one word that a POSIX shell reads back as `text`. */
void gt_text_add_shell(struct gt_builder *out, const char *text);

size_t gt_text_characters(const char *safe, size_t size);

/* How many bytes the first `characters` take. */
size_t gt_text_prefix_bytes(const char *safe, size_t characters);

/* Writes one line, made safe as a whole. */
void gt_text_line(FILE *file, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same on stderr, after "gtrace: ". */
void gt_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
