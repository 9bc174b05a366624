/* The form of a record in memory, and the table that describes each record type to the encoder and
 * the decoders. Both are generated from the lists in schema.h. */
#ifndef GT_FORMATS_TRACE_RECORD_H
#define GT_FORMATS_TRACE_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "formats/trace/schema.h"

enum {
    GT_MAX_NUMBERS = 24,
    GT_MAX_TEXTS = 3,
    GT_MAX_TEXT_BYTES = 64 << 10,
};

/* A string that is not owned. It may hold any bytes, and has no terminating NUL. */
struct gt_text {
    const char *data;
    size_t size;
};

#define GT_SCHEMA_NOTHING(...)

#define GT_SCHEMA_ENUM(number, TYPE, member, role) GT_REC_##TYPE = (number),
enum gt_record_type {
    GT_RECORD_TYPES(GT_SCHEMA_ENUM) GT_REC_LIMIT
};

#define GT_SCHEMA_NUMBER(name, coding) uint64_t name;
#define GT_SCHEMA_TEXT(name) struct gt_text name;
#define GT_SCHEMA_STRUCT(number, TYPE, member, role)       \
    struct gt_rec_##member {                               \
        GT_FIELDS_##TYPE(GT_SCHEMA_NUMBER, GT_SCHEMA_TEXT) \
    };
GT_RECORD_TYPES(GT_SCHEMA_STRUCT)

/* Declares one member of gt_record's union. In a record, only the member that `type` selects is
 * valid, and `numbers` overlays that member's numeric fields. */
#define GT_SCHEMA_MEMBER(number, TYPE, member, role) struct gt_rec_##member member;
struct gt_record {
    enum gt_record_type type;
    union {
        uint64_t numbers[GT_MAX_NUMBERS];
        GT_RECORD_TYPES(GT_SCHEMA_MEMBER)
    };
};

enum gt_coding {
    GT_CODING_PLAIN,
    GT_CODING_DELTA,
    GT_CODING_REF,
};

/* A standing record describes the whole trace, and every segment repeats it. A definition gives an
 * id to a thing, and is repeated by the segments that use it. Standing records and definitions have
 * their id as field 0. Every other record has GT_ROLE_EVENT. */
enum gt_role {
    GT_ROLE_STANDING,
    GT_ROLE_DEFINITION,
    GT_ROLE_EVENT,
};

struct gt_layout {
    const char *name;
    enum gt_role role;
    unsigned numbers, texts;
    unsigned char codings[GT_MAX_NUMBERS];
    const char *fields[GT_MAX_NUMBERS + GT_MAX_TEXTS];
};

/* The layout of each record type, indexed by the type. Entry 0 is empty. */
extern const struct gt_layout gt_layouts[GT_REC_LIMIT];

static inline bool gt_record_type_known(uint64_t type) {
    return type > 0 && type < GT_REC_LIMIT;
}

struct gt_text gt_record_text(const struct gt_record *record, unsigned index);
void gt_record_set_text(struct gt_record *record, unsigned index, struct gt_text text);

/* Wraps a C string without copying it, truncated to GT_MAX_TEXT_BYTES. NULL gives an empty text. */
struct gt_text gt_text_of(const char *string);

bool gt_text_equal(struct gt_text a, struct gt_text b);

/* gt_hash_bytes computes FNV-1a. Pass it GT_HASH_START as `hash`, or an earlier result to hash
 * several pieces as one. */
#define GT_HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t gt_hash_bytes(uint64_t hash, const void *bytes, size_t size);

static inline bool gt_is_host_memory(uint64_t kind) {
    return kind == GT_MEMORY_PAGEABLE || kind == GT_MEMORY_PINNED;
}

/* Returns the key that pairs an ALLOC record with its FREE. The key of an ordinary pointer is its
 * address. A memory handle or a reserved or mapped address range may have the same value as such a
 * pointer, so its kind is mixed into the key. */
static inline uint64_t gt_allocation_key(uint64_t kind, uint64_t address) {
    bool pointer = kind != GT_MEMORY_ARRAY && kind <= GT_MEMORY_REGISTERED;
    uint64_t family = kind == GT_MEMORY_PHYSICAL_HOST ? GT_MEMORY_PHYSICAL : kind;
    return pointer ? address : address ^ (family << 60);
}

#endif
