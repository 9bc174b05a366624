#include "formats/trace/chunk.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "formats/trace/record.h"

static uint32_t checksum(struct gt_chunk_header header) {
    header.check = 0;
    uint64_t hash = gt_hash_bytes(GT_HASH_START, &header, sizeof header);
    return (uint32_t)(hash ^ (hash >> 32));
}

void gt_chunk_header_seal(struct gt_chunk_header *header, uint32_t held_bytes) {
    header->magic = GT_CHUNK_MAGIC;
    header->size = (uint32_t)(sizeof *header - GT_CHUNK_SKIP_HEADER_BYTES) + held_bytes;
    header->check = checksum(*header);
}

bool gt_chunk_header_valid(const struct gt_chunk_header *header) {
    return header->magic == GT_CHUNK_MAGIC &&
           header->size >= sizeof *header - GT_CHUNK_SKIP_HEADER_BYTES &&
           header->check == checksum(*header) &&
           (header->tag != GT_TAG_FRAME || header->frame.bytes <= GT_MAX_FRAME_BYTES);
}

uint64_t gt_chunk_bytes(const struct gt_chunk_header *header) {
    uint64_t bytes = GT_CHUNK_SKIP_HEADER_BYTES + (uint64_t)header->size;
    return header->tag == GT_TAG_FRAME ? bytes + header->frame.bytes : bytes;
}

bool gt_chunk_header_read(int fd, uint64_t offset, enum gt_tag tag,
                          struct gt_chunk_header *header) {
    return pread(fd, header, sizeof *header, (off_t)offset) == (ssize_t)sizeof *header &&
           gt_chunk_header_valid(header) && header->tag == tag;
}

bool gt_chunk_file_is_being_written(int fd) {
    if (flock(fd, LOCK_SH | LOCK_NB)) {
        return errno == EWOULDBLOCK;
    }
    flock(fd, LOCK_UN);
    return false;
}

enum gt_content gt_chunk_identify(int fd, uint64_t trace) {
    static const char zeros[sizeof(struct gt_chunk_header)];
    static const uint32_t magic = GT_CHUNK_MAGIC;
    struct gt_chunk_header start[2] = {0};
    ssize_t got = pread(fd, start, sizeof start, 0);
    if (got < 0) {
        return GT_CONTENT_UNREADABLE;
    }
    size_t size = (size_t)got;
    if (size == sizeof start && gt_chunk_header_valid(start)) {
        return start->tag == GT_TAG_FILE && start->file.trace == trace ? GT_CONTENT_OURS
                                                                       : GT_CONTENT_FOREIGN;
    }
    bool cut = size < sizeof start &&
               memcmp(start, &magic, size < sizeof magic ? size : sizeof magic) == 0;
    /* `echo > FILE` leaves a newline. Zeros follow it if the writer was in the middle of a pass. */
    if (start->magic == '\n') {
        start->magic = 0;
    }
    return cut || memcmp((const char *)start, zeros, sizeof zeros) == 0 ? GT_CONTENT_EMPTIED
                                                                        : GT_CONTENT_FOREIGN;
}
