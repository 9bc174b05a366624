/* A file that gtrace writes inside a process that may close any descriptor, reuse its number, or
 * set a file-size limit. Every write first checks the descriptor and the limit.
 *
 * Functions that return an int return 0 or an errno value. None of them is thread-safe. */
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
    uint64_t end;      /* the offset just after the last complete chunk */
    void *lock_holder; /* the mapping that gt_safe_file_keep_lock made, or NULL */
    char path[PATH_MAX];
};

/* Takes ownership of `fd`, which must be open on the file at `file->path`. Appending starts at
 * offset 0. On failure it closes `fd`. */
int gt_safe_file_adopt(struct gt_safe_file *file, int fd);

/* Keeps the descriptor's flock even if the program closes the descriptor. It does so with a mapping
 * that can be neither read nor written, and so cannot fault. */
void gt_safe_file_keep_lock(struct gt_safe_file *file);

/* Checks that `file->fd` still refers to this file, and reopens the path if it does not. */
int gt_safe_file_verify(struct gt_safe_file *file);

/* Returns whether `file->fd` still refers to this file. */
bool gt_safe_file_is_open(const struct gt_safe_file *file);

/* Returns whether `file->path` still names this file. */
bool gt_safe_file_is_in_place(const struct gt_safe_file *file);

/* If the file or one of its directories has been renamed, updates `file->path` and returns true. */
bool gt_safe_file_follow_rename(struct gt_safe_file *file);

int gt_safe_file_write(struct gt_safe_file *file, const void *data, uint64_t bytes,
                       uint64_t offset);

/* Completes the chunk header with gt_chunk_header_seal, and writes it at `offset`. */
int gt_safe_file_write_header(struct gt_safe_file *file, struct gt_chunk_header header,
                              uint32_t held_bytes, uint64_t offset);

/* Writes at `file->end` and advances it. After a failure, the file is cut back to its previous
 * end. */
int gt_safe_file_append(struct gt_safe_file *file, const void *data, uint64_t bytes);

/* Allocates disk blocks from `file->end` up to `end`, so that writing there through mmap cannot
 * fail for lack of space. */
int gt_safe_file_allocate(struct gt_safe_file *file, uint64_t end);

/* Frees the disk blocks of this range, which then reads as zeros. */
int gt_safe_file_deallocate(struct gt_safe_file *file, uint64_t offset, uint64_t bytes);

/* Truncates the file at `file->end`, to remove what a failed write left there. */
void gt_safe_file_trim(struct gt_safe_file *file);

/* Closes the descriptor, unless the program has reused its number. Async-signal-safe. */
void gt_safe_file_close(struct gt_safe_file *file);

#endif
