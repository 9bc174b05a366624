#include "formats/read/scan.h"

#include <string.h>
#include <sys/stat.h>

#include "formats/util/read_at.h"

void gt_scan_start(struct gt_scan *scan, int fd) {
    struct stat file;
    *scan = (struct gt_scan){.fd = fd, .size = fstat(fd, &file) ? 0 : (uint64_t)file.st_size};
}

/* The offset of the first valid label from `offset` on, or the file's size. */
static uint64_t search(const struct gt_scan *scan, uint64_t offset) {
    static const uint32_t magic = GT_CHUNK_MAGIC;
    char block[1 << 16];
    struct gt_chunk_header label;
    while (offset + sizeof label <= scan->size) {
        size_t bytes = scan->size - offset < sizeof block ? scan->size - offset : sizeof block;
        if (!gt_read_at(scan->fd, block, bytes, offset)) {
            break;
        }
        const char *last = block + bytes - sizeof label;
        for (const char *at = block;
             at <= last &&
             (at = memmem(at, (size_t)(last - at) + sizeof magic, &magic, sizeof magic));
             at++) {
            memcpy(&label, at, sizeof label);
            if (gt_chunk_header_valid(&label)) {
                return offset + (uint64_t)(at - block);
            }
        }
        offset += bytes - sizeof label + 1;
    }
    return scan->size;
}

bool gt_scan_next(struct gt_scan *scan) {
    while (scan->next_offset < scan->size) {
        scan->offset = scan->next_offset;
        uint64_t left = scan->size - scan->offset;
        if (left < sizeof scan->label) {
            scan->cut = true;
            break;
        }
        if (!gt_read_at(scan->fd, &scan->label, sizeof scan->label, scan->offset) ||
            !gt_chunk_header_valid(&scan->label)) {
            scan->damaged++;
            scan->next_offset = search(scan, scan->offset + 1);
            continue;
        }
        if (gt_chunk_bytes(&scan->label) > left) {
            /* Unused space holds nothing to miss. */
            scan->cut = scan->label.tag != GT_TAG_PAD;
            scan->cut_in_frame = scan->label.tag == GT_TAG_FRAME;
            break;
        }
        scan->next_offset += gt_chunk_bytes(&scan->label);
        return true;
    }
    return false;
}
