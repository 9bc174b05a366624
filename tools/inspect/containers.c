#include "tools/inspect/containers.h"

#include <inttypes.h>

enum {
    WINDOW_BYTES = 8192
};

bool gt_is_container(struct gt_bytes head) {
    return gt_is_fatbin(head) || gt_is_bundle(head);
}

/* Tests only the first two bytes of each magic, which cheaply rejects most of a library's data. */
static bool may_be_container(const uint8_t *bytes) {
    return memcmp(bytes, "\x50\xed", 2) == 0 || memcmp(bytes, "__", 2) == 0 ||
           memcmp(bytes, "CC", 2) == 0;
}

/* Returns the offset of the first container at or after `at`, or the extent's size if there is
 * none. If a byte before that offset is not zero or cannot be read, lowers `*stray` to the offset
 * of the first such byte. */
static uint64_t find_next(struct gt_extent extent, uint64_t at, uint64_t *stray, bool *is_fatbin) {
    uint8_t window[WINDOW_BYTES + GT_MAGIC_BYTES];
    for (; at < extent.size; at += WINDOW_BYTES) {
        size_t size = gt_extent_read(extent, at, window, sizeof window);
        if (size < sizeof window && size < extent.size - at) {
            *stray = *stray < at ? *stray : at;
            break;
        }
        for (size_t i = 0; i < size && i < WINDOW_BYTES; i++) {
            struct gt_bytes head = {window + i, size - i};
            if (head.size >= 2 && may_be_container(head.data) && gt_is_container(head)) {
                *is_fatbin = gt_is_fatbin(head);
                return at + i;
            }
            *stray = window[i] && at + i < *stray ? at + i : *stray;
        }
    }
    return extent.size;
}

void gt_containers_search(struct gt_search *search, struct gt_extent extent,
                          bool among_other_data) {
    bool follows_damage = false;
    for (uint64_t at = 0; at < extent.size;) {
        uint64_t stray = UINT64_MAX;
        bool is_fatbin = false;
        at = find_next(extent, at, &stray, &is_fatbin);
        if (stray != UINT64_MAX && !among_other_data && !follows_damage) {
            gt_search_fail(search,
                           "bytes %" PRIu64 " to %" PRIu64
                           " are neither a fat binary nor an offload bundle",
                           extent.offset + stray, extent.offset + at - 1);
        }
        struct gt_extent rest = gt_extent_part(extent, at, UINT64_MAX);
        if (among_other_data && !(is_fatbin ? gt_seems_fatbin(rest) : gt_seems_bundle(rest))) {
            at++;
        } else if (rest.size) {
            uint64_t size =
                is_fatbin ? gt_fatbin_search(search, rest) : gt_bundle_search(search, rest);
            follows_damage = !size;
            at += size ? size : 1;
        }
    }
}
