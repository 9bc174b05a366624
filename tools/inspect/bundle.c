/* Reads Clang's offload bundles. A bundle holds one module compiled for several processors, and may
 * be compressed as a whole. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/inspect/containers.h"
#include "tools/inspect/expander.h"
#include "tools/inspect/metadata.h"

enum {
    MAGIC_BYTES = sizeof GT_BUNDLE_MAGIC - 1,
    HEADER_BYTES = MAGIC_BYTES + 8,
    ENTRY_HEADER_BYTES = 24,
    MAX_ENTRIES = 1024,
    MAX_ID_BYTES = 256,

    /* The offsets of two 16-bit fields in a compressed bundle's header. */
    VERSION_AT = 4,
    METHOD_AT = 6,
};

/* The layout of a compressed bundle's header, indexed by its version. */
static const struct layout {
    size_t header_bytes, raw_size_at, size_bytes;
} layouts[] = {[1] = {20, 8, 4}, [2] = {24, 12, 4}, [3] = {32, 16, 8}};

struct entry {
    uint64_t offset, size;
    char id[MAX_ID_BYTES + 1]; /* for example, hipv4-amdgcn-amd-amdhsa--gfx906 */
};

struct bundle {
    struct gt_search *search;
    struct gt_expander *expander;
    uint64_t size; /* the entries must lie within this many (decompressed) bytes */
    uint64_t end;  /* the offset just past what has been read; an entry must not start before it */
    struct entry *entries;
    size_t count;
};

static bool is_compressed(struct gt_bytes head) {
    return head.size >= 8 && gt_bytes_begin_with(head, "CCOB") && head.data[VERSION_AT] &&
           !head.data[VERSION_AT + 1] && !head.data[METHOD_AT + 1];
}

/* The bundle's magic string also begins the names of sections in object files. To tell them apart:
 * in a name more text follows the magic, and in a bundle a 64-bit entry count follows, whose top
 * byte is zero. */
bool gt_is_bundle(struct gt_bytes head) {
    return is_compressed(head) ||
           (head.size >= HEADER_BYTES && gt_bytes_begin_with(head, GT_BUNDLE_MAGIC) &&
            !head.data[HEADER_BYTES - 1]);
}

static int by_offset(const void *first, const void *second) {
    const struct entry *a = first, *b = second;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static bool read_next(struct bundle *bundle, void *bytes, size_t size) {
    bundle->end += size;
    return gt_expander_read(bundle->expander, bundle->end - size, bytes, size);
}

/* Reads the table of entries, and sorts it by offset. Returns the cause of a failure, or NULL. */
static const char *read_table(struct bundle *bundle) {
    uint8_t header[HEADER_BYTES];
    if (!read_next(bundle, header, sizeof header)) {
        return gt_expander_error(bundle->expander);
    }
    uint64_t count = gt_number_at(header + MAGIC_BYTES, 8);
    if (memcmp(header, GT_BUNDLE_MAGIC, MAGIC_BYTES) != 0 || count > MAX_ENTRIES) {
        return "its header is not valid";
    }
    bundle->entries = gt_alloc((count + 1) * sizeof *bundle->entries);
    for (; bundle->count < count; bundle->count++) {
        struct entry *entry = &bundle->entries[bundle->count];
        if (!read_next(bundle, header, ENTRY_HEADER_BYTES)) {
            return gt_expander_error(bundle->expander);
        }
        entry->offset = gt_number_at(header, 8);
        entry->size = gt_number_at(header + 8, 8);
        uint64_t id_bytes = gt_number_at(header + 16, 8);
        if (id_bytes > MAX_ID_BYTES) {
            return "an entry's name has an impossible length";
        }
        if (!read_next(bundle, entry->id, id_bytes)) {
            return gt_expander_error(bundle->expander);
        }
    }
    qsort(bundle->entries, bundle->count, sizeof *bundle->entries, by_offset);
    return NULL;
}

/* Reads the code object in one entry, if it is wanted. Returns what is wrong with the bundle, or
 * NULL. */
static const char *search_entry(struct bundle *bundle, const struct entry *entry) {
    struct gt_code code = {0};
    if (!entry->size) {
        return NULL;
    }
    if (!gt_lies_within(entry->offset, entry->size, bundle->size)) {
        return "it is cut short, or an entry lies outside it";
    }
    if (entry->offset < bundle->end) {
        return "its entries overlap";
    }
    bundle->end = entry->offset + entry->size;
    gt_code_take_target(&code, entry->id, strlen(entry->id));
    if (strncmp(entry->id, "host-", strlen("host-")) == 0 ||
        !gt_search_begin(bundle->search, &code) ||
        !gt_search_allocate(bundle->search, &code, entry->size)) {
        return NULL;
    }
    if (!gt_expander_read(bundle->expander, entry->offset, code.bytes.data, code.bytes.size)) {
        gt_code_free(&code);
        return gt_expander_error(bundle->expander);
    }
    gt_search_finish(bundle->search, &code);
    return NULL;
}

/* Reads the table and then each entry, continuing after a bad entry. Returns the cause of the first
 * failure, or NULL. */
static const char *search_entries(struct bundle *bundle) {
    const char *problem = read_table(bundle);
    size_t count = problem ? 0 : bundle->count;
    for (size_t i = 0; i < count && !gt_expander_error(bundle->expander); i++) {
        const char *entry_problem = search_entry(bundle, &bundle->entries[i]);
        problem = problem ? problem : entry_problem;
    }
    return problem;
}

/* Returns the layout of a compressed bundle's header, or NULL if its version or its compression
 * method is unknown. */
static const struct layout *layout_of(const uint8_t *header) {
    uint8_t version = header[VERSION_AT];
    return version < sizeof layouts / sizeof *layouts && header[METHOD_AT] <= 1 ? &layouts[version]
                                                                                : NULL;
}

bool gt_seems_bundle(struct gt_extent extent) {
    static const char zstd_magic[] = "\x28\xb5\x2f\xfd", zlib_magic[] = "\x78";
    uint8_t header[HEADER_BYTES + ENTRY_HEADER_BYTES] = {0};
    struct gt_bytes head = {header, gt_extent_read(extent, 0, header, sizeof header)};
    if (is_compressed(head)) {
        const struct layout *layout = layout_of(header);
        const char *magic = header[METHOD_AT] ? zstd_magic : zlib_magic;
        return layout && memcmp(header + layout->header_bytes, magic, strlen(magic)) == 0;
    }
    uint64_t count = gt_number_at(header + MAGIC_BYTES, 8);
    uint64_t id_bytes = gt_number_at(header + HEADER_BYTES + 16, 8);
    return count && count <= MAX_ENTRIES && id_bytes && id_bytes <= MAX_ID_BYTES;
}

static const char *search_compressed(struct bundle *bundle, struct gt_extent extent,
                                     const uint8_t *header, uint64_t *size) {
    const struct layout *layout = layout_of(header);
    if (!layout) {
        return "it is compressed in a way that this gtrace does not know";
    }
    uint64_t most_bytes = bundle->search->most_bytes;
    bundle->size = gt_number_at(header + layout->raw_size_at, layout->size_bytes);
    bundle->expander =
        gt_expander_new(gt_extent_part(extent, layout->header_bytes, UINT64_MAX),
                        header[METHOD_AT] ? GT_COMPRESSION_ZSTD : GT_COMPRESSION_ZLIB,
                        bundle->size < most_bytes ? bundle->size : most_bytes);
    const char *problem = search_entries(bundle);
    if (problem) {
        return problem;
    }
    *size = layout->header_bytes + gt_expander_finish(bundle->expander, bundle->size);
    return gt_expander_error(bundle->expander);
}

uint64_t gt_bundle_search(struct gt_search *search, struct gt_extent extent) {
    uint8_t header[HEADER_BYTES] = {0};
    struct gt_bytes head = {header, gt_extent_read(extent, 0, header, sizeof header)};
    struct bundle bundle = {.search = search, .size = extent.size};
    const char *problem = NULL;
    uint64_t size = 0;
    if (is_compressed(head)) {
        problem = search_compressed(&bundle, extent, header, &size);
    } else {
        bundle.expander = gt_expander_new(extent, GT_COMPRESSION_NONE, 0);
        problem = search_entries(&bundle);
        size = bundle.end;
    }
    if (problem) {
        gt_search_fail(search, "the %soffload bundle at byte %" PRIu64 " cannot be read: %s",
                       is_compressed(head) ? "compressed " : "", extent.offset, problem);
    }
    if (bundle.expander) {
        gt_expander_free(bundle.expander);
    }
    free(bundle.entries);
    return problem ? 0 : size;
}
