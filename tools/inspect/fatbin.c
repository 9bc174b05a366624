/* Reads NVIDIA's fat binaries. A fat binary holds one module, as cubins and PTX for several
 * architectures. */
#include <inttypes.h>
#include <lz4.h>
#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

#include "tools/base/alloc.h"
#include "tools/inspect/containers.h"

enum {
    HEADER_BYTES = 16,
    MIN_ENTRY_HEADER_BYTES = 64,

    ENTRY_VERSION = 0x101,

    KIND_PTX = 1,
    KIND_CUBIN = 2,
    KIND_LTO = 8,

    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_SPECIFIC = 0x100000, /* as in sm_90a */
    FLAG_FAMILY = 0x200000,   /* as in sm_100f */
};

struct entry {
    uint64_t kind, version, sm, flags, compressed_bytes, raw_bytes;
    struct gt_extent payload;
    uint64_t end;
};

bool gt_is_fatbin(struct gt_bytes head) {
    static const uint8_t magic[] = {0x50, 0xed, 0x55, 0xba, 1, 0, HEADER_BYTES, 0};
    return head.size >= sizeof magic && memcmp(head.data, magic, sizeof magic) == 0;
}

static bool read_entry(struct gt_extent entries, uint64_t at, struct entry *entry) {
    uint8_t header[MIN_ENTRY_HEADER_BYTES];
    if (gt_extent_read(entries, at, header, sizeof header) < sizeof header) {
        return false;
    }
    uint64_t header_bytes = gt_number_at(header + 4, 4);
    uint64_t payload_bytes = gt_number_at(header + 8, 8);
    *entry = (struct entry){
        .kind = gt_number_at(header, 2),
        .version = gt_number_at(header + 2, 2),
        .compressed_bytes = gt_number_at(header + 16, 4),
        .sm = gt_number_at(header + 28, 4),
        .flags = gt_number_at(header + 40, 8),
        .raw_bytes = gt_number_at(header + 56, 8),
        .payload = gt_extent_part(entries, at + header_bytes, payload_bytes),
        .end = at + header_bytes + payload_bytes,
    };
    return header_bytes >= sizeof header &&
           gt_lies_within(at + header_bytes, payload_bytes, entries.size);
}

bool gt_seems_fatbin(struct gt_extent extent) {
    struct entry first;
    return read_entry(extent, HEADER_BYTES, &first) && first.version == ENTRY_VERSION;
}

/* Decompresses an entry's zstd or LZ4 data into `raw`. Returns the cause of a failure, or NULL. */
static const char *decompress(const struct entry *entry, const char *compressed,
                              struct gt_bytes raw) {
    size_t size = 0;
    if (entry->flags & FLAG_ZSTD) {
        size = ZSTD_decompress(raw.data, raw.size, compressed, entry->compressed_bytes);
        if (ZSTD_isError(size)) {
            return ZSTD_getErrorName(size);
        }
    } else {
        int result = LZ4_decompress_safe(compressed, (char *)raw.data, (int)entry->compressed_bytes,
                                         (int)raw.size);
        if (result < 0) {
            return "not a valid block";
        }
        size = (size_t)result;
    }
    return size == raw.size ? NULL : "shorter than its header says";
}

static bool load_compressed(struct gt_search *search, struct gt_code *code,
                            const struct entry *entry) {
    if (entry->compressed_bytes > entry->payload.size ||
        entry->compressed_bytes > search->most_bytes) {
        gt_search_abandon(search, code, "its compressed size is more than it has room for");
        return false;
    }
    if (!gt_search_allocate(search, code, entry->raw_bytes)) {
        return false;
    }
    char *compressed = gt_alloc(entry->compressed_bytes + 1);
    size_t got = gt_extent_read(entry->payload, 0, compressed, entry->compressed_bytes);
    const char *problem = got < entry->compressed_bytes
                              ? "reading the file failed"
                              : decompress(entry, compressed, code->bytes);
    free(compressed);
    if (problem) {
        gt_search_abandon(search, code, "its %s data is damaged (%s)",
                          entry->flags & FLAG_ZSTD ? "zstd" : "LZ4", problem);
    }
    return !problem;
}

static void search_entry(struct gt_search *search, const struct entry *entry, bool has_cubin) {
    struct gt_code code = {.is_fallback = has_cubin && entry->kind == KIND_PTX};
    if (entry->kind != KIND_PTX && entry->kind != KIND_CUBIN) {
        search->skipped(search->user,
                        entry->kind == KIND_LTO
                            ? "code for link-time optimisation gets its registers when it is "
                              "linked: inspect the linked program"
                            : "entries that are neither cubins nor PTX are left out");
        return;
    }
    if (entry->kind == KIND_CUBIN && search->skips_cubins) {
        return;
    }
    snprintf(code.arch, sizeof code.arch, "%s_%" PRIu64 "%s",
             entry->kind == KIND_PTX ? "compute" : "sm", entry->sm,
             entry->flags & FLAG_SPECIFIC ? "a"
             : entry->flags & FLAG_FAMILY ? "f"
                                          : "");
    if (!gt_search_begin(search, &code)) {
        return;
    }
    bool is_compressed = entry->flags & (FLAG_ZSTD | FLAG_LZ4);
    bool is_loaded = is_compressed ? load_compressed(search, &code, entry)
                                   : gt_search_load(search, &code, entry->payload);
    if (is_loaded) {
        gt_search_finish(search, &code);
    }
}

static bool holds_cubin(struct gt_extent entries) {
    struct entry entry;
    for (uint64_t at = 0; read_entry(entries, at, &entry); at = entry.end) {
        if (entry.kind == KIND_CUBIN) {
            return true;
        }
    }
    return false;
}

uint64_t gt_fatbin_search(struct gt_search *search, struct gt_extent extent) {
    uint8_t header[HEADER_BYTES] = {0};
    bool has_header = gt_extent_read(extent, 0, header, sizeof header) == sizeof header;
    uint64_t size = gt_number_at(header + 8, 8);
    struct gt_extent entries = gt_extent_part(extent, HEADER_BYTES, size);
    bool has_cubin = holds_cubin(entries);
    uint64_t at = 0;
    for (struct entry entry; read_entry(entries, at, &entry); at = entry.end) {
        search_entry(search, &entry, has_cubin);
    }
    if (!has_header || entries.size < size) {
        gt_search_fail(search, "the fat binary at byte %" PRIu64 " is cut short", extent.offset);
    } else if (at < size) {
        gt_search_fail(search, "the fat binary's entry at byte %" PRIu64 " has impossible sizes",
                       entries.offset + at);
    }
    return has_header && at == size ? HEADER_BYTES + size : 0;
}
