/* A file of ours in a process that may close any descriptor, reuse its number, or set limits.
 * Functions that return an int give 0 or an errno value. Not thread-safe. */
#ifndef GT_PRELOAD_BASE_SAFE_FILE_H
#define GT_PRELOAD_BASE_SAFE_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "formats/trace/chunk.h"

struct gt_safe_file {
    bool open;
    int fd;
    dev_t device;
    ino_t inode;
    uint64_t end; /* of the last whole chunk */
    char path[PATH_MAX];
};

/* Takes over `fd`, an empty file at `file->path`. */
int gt_safe_file_adopt(struct gt_safe_file *file, int fd);

/* Makes sure that `fd` is still ours, reopening the file if not. */
int gt_safe_file_verify(struct gt_safe_file *file);

/* Whether the path still names this file. */
bool gt_safe_file_is_in_place(const struct gt_safe_file *file);

int gt_safe_file_write(struct gt_safe_file *file, const void *data, uint64_t bytes,
                       uint64_t offset);

/* Seals the label and writes it. */
int gt_safe_file_write_header(struct gt_safe_file *file, struct gt_chunk_header label,
                              uint32_t held_bytes, uint64_t offset);

/* All or nothing. */
int gt_safe_file_append(struct gt_safe_file *file, const void *data, uint64_t bytes);

/* Gives real blocks to everything up to `end`, so that stores to a mapping cannot fail. */
int gt_safe_file_allocate(struct gt_safe_file *file, uint64_t end);

/* Cuts off whatever a failed write left after the last whole chunk. */
void gt_safe_file_trim(struct gt_safe_file *file);

/* Async-signal-safe. */
void gt_safe_file_close(struct gt_safe_file *file);

#endif
