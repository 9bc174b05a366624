#include "formats/trace/chunk.h"

#include <unistd.h>

#include "formats/trace/record.h"

static uint32_t checksum(struct gt_chunk_header label) {
    label.check = 0;
    uint64_t hash = gt_hash_bytes(GT_HASH_START, &label, sizeof label);
    return (uint32_t)(hash ^ (hash >> 32));
}

void gt_chunk_header_seal(struct gt_chunk_header *label, uint32_t held_bytes) {
    label->magic = GT_CHUNK_MAGIC;
    label->size = (uint32_t)(sizeof *label - GT_CHUNK_SKIP_HEADER_BYTES) + held_bytes;
    label->check = checksum(*label);
}

bool gt_chunk_header_valid(const struct gt_chunk_header *label) {
    return label->magic == GT_CHUNK_MAGIC &&
           label->size >= sizeof *label - GT_CHUNK_SKIP_HEADER_BYTES &&
           label->check == checksum(*label) &&
           (label->tag != GT_TAG_FRAME || label->frame.bytes <= GT_MAX_FRAME_BYTES);
}

uint64_t gt_chunk_bytes(const struct gt_chunk_header *label) {
    uint64_t bytes = GT_CHUNK_SKIP_HEADER_BYTES + (uint64_t)label->size;
    return label->tag == GT_TAG_FRAME ? bytes + label->frame.bytes : bytes;
}

bool gt_chunk_header_read(int fd, uint64_t offset, enum gt_tag tag, struct gt_chunk_header *label) {
    return pread(fd, label, sizeof *label, (off_t)offset) == (ssize_t)sizeof *label &&
           gt_chunk_header_valid(label) && label->tag == tag;
}
