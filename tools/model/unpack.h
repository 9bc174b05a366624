/* Opens a trace in whatever form it comes: plain, compressed with gzip or zstd, or through a pipe.
 * The reader needs to seek, so the other forms are copied to a temporary file without a name. */
#ifndef GT_TOOLS_MODEL_UNPACK_H
#define GT_TOOLS_MODEL_UNPACK_H

#include "formats/read/reader.h"

/* The path that stands for the standard input. */
#define GT_STDIN_PATH "-"

/* What is known of a trace's file before its records are read. */
struct gt_unpacked {
    uint64_t bytes;
    struct gt_chunk_header header; /* zeroed if it is damaged */
};

/* Does what gt_reader_open does, for any form. A pipe can be opened again, because its contents are
 * kept. `unpacked` may be NULL. */
struct gt_reader *gt_unpack_reader(const char *path, struct gt_unpacked *unpacked, char *error,
                                   size_t error_size);

/* Reads only the first chunk header of a regular file. Returns false if it is not a trace's. */
bool gt_unpack_header(const char *path, struct gt_chunk_header *header);

/* Returns whether the file is the trace of a process that is running. */
bool gt_is_being_written(const char *path);

/* Returns the length of `path` without a compressor's extension, such as .gz. */
size_t gt_unpacked_length(const char *path);

/* Returns the length of `path` without that extension and a trace's. */
size_t gt_stem_length(const char *path);

/* Returns whether `path` ends in .gtrace, apart from a compressor's extension. */
bool gt_is_named_as_trace(const char *path);

#endif
