#include "formats/trace/record.h"

#include <string.h>

#define ONE(...) +1 /* NOLINT(bugprone-macro-parentheses): a term of a sum */
#define CODING(name, coding) GT_CODING_##coding,
#define NUMBER_NAME(name, coding) #name,
#define TEXT_NAME(name) #name,
#define LAYOUT(number, TYPE, member, ROLE)                     \
    [number] = {#member,                                       \
                GT_ROLE_##ROLE,                                \
                0 GT_FIELDS_##TYPE(ONE, GT_SCHEMA_NOTHING),    \
                0 GT_FIELDS_##TYPE(GT_SCHEMA_NOTHING, ONE),    \
                {GT_FIELDS_##TYPE(CODING, GT_SCHEMA_NOTHING)}, \
                {GT_FIELDS_##TYPE(NUMBER_NAME, TEXT_NAME)}},

const struct gt_layout gt_layouts[GT_REC_LIMIT] = {GT_RECORD_TYPES(LAYOUT)};

static size_t text_offset(const struct gt_record *record, unsigned index) {
    return offsetof(struct gt_record, numbers) +
           gt_layouts[record->type].numbers * sizeof(uint64_t) + index * sizeof(struct gt_text);
}

struct gt_text gt_record_text(const struct gt_record *record, unsigned index) {
    struct gt_text text;
    memcpy(&text, (const char *)record + text_offset(record, index), sizeof text);
    return text;
}

void gt_record_set_text(struct gt_record *record, unsigned index, struct gt_text text) {
    memcpy((char *)record + text_offset(record, index), &text, sizeof text);
}

struct gt_text gt_text_of(const char *string) {
    if (!string) {
        return (struct gt_text){"", 0};
    }
    return (struct gt_text){string, strnlen(string, GT_MAX_TEXT_BYTES)};
}

bool gt_text_equal(struct gt_text a, struct gt_text b) {
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

uint64_t gt_hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    const unsigned char *byte = bytes;
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ byte[i]) * UINT64_C(0x100000001b3);
    }
    return hash;
}
