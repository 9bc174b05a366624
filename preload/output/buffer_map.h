/* Puts buffers into files, where they outlive the process. */
#ifndef GT_PRELOAD_OUTPUT_BUFFER_MAP_H
#define GT_PRELOAD_OUTPUT_BUFFER_MAP_H

#include "formats/trace/buffer.h"
#include "preload/base/safe_file.h"

enum {
    GT_BUFFER_BYTES = 256 << 10 /* with its header */
};

/* Whether a store to a mapping of this file is sure to be quick and to succeed. */
bool gt_buffer_map_is_safe(int fd);

/* Creates a file for buffers on this machine's own storage. */
bool gt_buffer_map_create_local(struct gt_safe_file *file, uint64_t trace);

/* Appends a buffer to the file. Returns NULL with errno set. */
struct gt_buffer *gt_buffer_map_in_file(struct gt_safe_file *file, uint64_t id,
                                        enum gt_buffer_role role);

/* A buffer that dies with the process. */
struct gt_buffer *gt_buffer_map_in_memory(uint64_t id, enum gt_buffer_role role);

/* In the child of a fork: cuts the buffer loose from the parent's. Async-signal-safe. */
void gt_buffer_map_abandon(struct gt_buffer *buffer);

#endif
