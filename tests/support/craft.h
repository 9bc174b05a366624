/* Builds trace files in memory, chunk by chunk, for the unit tests and the fuzzer. */
#ifndef GT_TESTS_SUPPORT_CRAFT_H
#define GT_TESTS_SUPPORT_CRAFT_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "formats/trace/buffer.h"
#include "formats/trace/encoder.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    CRAFT_TRACE_ID = 77
};

struct craft {
    int fd;
    char path[32];
    uint64_t size;
    uint64_t frames; /* The number of the next data frame. */
    struct gt_encoder *encoder;
};

/* Aborts if `done` is false. Use it for failures of the machine, such as a lack of memory, which
 * say nothing about the code under test. */
static inline void craft_need(bool done) {
    if (!done) {
        perror("cannot craft a trace");
        abort();
    }
}

/* SplitMix64: the same numbers from the same seed on every system. */
static inline uint64_t craft_random(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

static inline void craft_open(struct craft *craft) {
    *craft = (struct craft){.fd = memfd_create("trace", 0), .encoder = gt_encoder_new()};
    craft_need(craft->fd >= 0 && craft->encoder);
    snprintf(craft->path, sizeof craft->path, "/proc/self/fd/%d", craft->fd);
}

static inline void craft_close(struct craft *craft) {
    gt_encoder_free(craft->encoder);
    close(craft->fd);
}

static inline void craft_cut(struct craft *craft, uint64_t size) {
    craft_need(ftruncate(craft->fd, (off_t)size) == 0);
    craft->size = size;
}

static inline void craft_patch(struct craft *craft, uint64_t offset, const void *data,
                               size_t size) {
    craft_need(pwrite(craft->fd, data, size, (off_t)offset) == (ssize_t)size);
}

static inline void craft_bytes(struct craft *craft, const void *data, size_t size) {
    craft_patch(craft, craft->size, data, size);
    craft->size += size;
}

static inline void craft_chunk_header(struct craft *craft, struct gt_chunk_header header,
                                      size_t held_bytes) {
    gt_chunk_header_seal(&header, (uint32_t)held_bytes);
    craft_bytes(craft, &header, sizeof header);
}

static inline void craft_status(struct craft *craft, struct gt_status status) {
    struct gt_chunk_header header = {.tag = GT_TAG_STATUS, .status = status};
    gt_chunk_header_seal(&header, 0);
    craft_patch(craft, GT_STATUS_OFFSET, &header, sizeof header);
}

/* Empties the file and writes its header, with a status that records no exit. */
static inline void craft_header(struct craft *craft, uint64_t version) {
    struct gt_chunk_header header = {.tag = GT_TAG_FILE, .status = {0}};
    header.file.version = version;
    header.file.trace = CRAFT_TRACE_ID;
    craft_cut(craft, 0);
    craft->frames = 0;
    craft_chunk_header(craft, header, 0);
    craft_chunk_header(craft, (struct gt_chunk_header){.tag = GT_TAG_STATUS, .status = {0}}, 0);
}

/* Writes a data frame with the records that were added to `craft->encoder` since the previous
 * frame. */
static inline void craft_frame(struct craft *craft) {
    struct gt_text chunk;
    craft_need(gt_encoder_finish(craft->encoder, craft->frames++, 1, &chunk));
    craft_bytes(craft, chunk.data, chunk.size);
}

static inline void craft_frame_header(struct craft *craft, size_t zstd_bytes) {
    struct gt_chunk_header header = {.tag = GT_TAG_FRAME, .status = {0}};
    header.frame.number = craft->frames++;
    header.frame.bytes = zstd_bytes;
    craft_chunk_header(craft, header, 0);
}

/* Writes a data frame that holds `content` uncompressed, as one raw zstd block with no checksum.
 * The content need not be valid, but must be smaller than 64 KiB. */
static inline void craft_stored_frame(struct craft *craft, const void *content, size_t size) {
    uint8_t head[12] = {0x28, 0xb5, 0x2f, 0xfd, 0xa0};
    uint32_t block = (uint32_t)size << 3 | 1;
    memcpy(head + 5, &size, 4);
    memcpy(head + 9, &block, 3);
    craft_frame_header(craft, sizeof head + size);
    craft_bytes(craft, head, sizeof head);
    craft_bytes(craft, content, size);
}

static inline struct gt_buffer *craft_new_buffer(uint64_t id, uint64_t role, size_t capacity) {
    struct gt_buffer *buffer = calloc(1, sizeof *buffer + capacity);
    craft_need(buffer != NULL);
    buffer->id = id;
    buffer->role = role;
    buffer->capacity = capacity;
    return buffer;
}

/* Writes a buffer's chunk, with the first `data_bytes` of its data. A test can make that size
 * disagree with the buffer's capacity. */
static inline void craft_buffer(struct craft *craft, const struct gt_buffer *buffer,
                                size_t data_bytes) {
    struct gt_chunk_header header = {.tag = GT_TAG_BUFFER, .status = {0}};
    header.buffer.offset = sizeof header;
    craft_chunk_header(craft, header, sizeof *buffer + data_bytes);
    craft_bytes(craft, buffer, sizeof *buffer + data_bytes);
}

#endif
