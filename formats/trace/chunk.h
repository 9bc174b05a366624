/* The container format. A trace file is a sequence of chunks, each of which begins with a chunk
 * header. Every header is a skippable zstd frame, so the whole file is also a valid zstd stream. */
#ifndef GT_FORMATS_TRACE_CHUNK_H
#define GT_FORMATS_TRACE_CHUNK_H

#include <stdbool.h>
#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "chunk headers are stored as they lie in memory");

enum {
    GT_FORMAT_VERSION = 1,
    GT_CHUNK_MAGIC = 0x184d2a57,
    /* The size of the fields `magic` and `size`, which `size` does not count. */
    GT_CHUNK_SKIP_HEADER_BYTES = 8,
    /* The limit on a data frame's size, both compressed and decompressed. */
    GT_MAX_FRAME_BYTES = 16 << 20,
    /* The highest compression ratio that a reader accepts. A typical trace has a ratio of about
     * 10. */
    GT_MAX_EXPANSION = 1000,
};

/* The kind of a chunk. Each value appears in the file as the four letters shown. */
enum gt_tag {
    GT_TAG_FILE = 0x63727467,   /* "gtrc": first in the file */
    GT_TAG_STATUS = 0x74737467, /* "gtst": second, and rewritten in place */
    GT_TAG_FRAME = 0x72667467,  /* "gtfr": a zstd frame of records follows */
    GT_TAG_BUFFER = 0x66627467, /* "gtbf": holds a ring buffer of records (buffer.h) */
    /* "gtln": the third chunk, if present; names the buffer file (buffer_file.h). */
    GT_TAG_LINK = 0x6e6c7467,
    GT_TAG_PAD = 0x64707467, /* "gtpd": unused space */
};

enum gt_ending {
    GT_ENDING_NONE, /* still running, or died without recording how */
    GT_ENDING_EXIT,
    GT_ENDING_EXEC,
    GT_ENDING_SIGNAL,
    GT_ENDING_SAVED, /* the trace is a saved part, and the process ran on after it */
};

/* Why data frames that were once in the file are gone. */
enum gt_loss {
    GT_LOSS_TRUNCATED = 1,  /* someone else cut the file while it was being written */
    GT_LOSS_DISK_SPACE = 2, /* the oldest were dropped to leave room on the disk */
};

struct gt_status {
    uint64_t frames;   /* data frames written so far */
    uint64_t lost;     /* calls that could not be recorded */
    uint64_t alive_ns; /* when the process was last seen alive */
    uint32_t ending;
    uint32_t code; /* exit status or signal number */
};

struct gt_chunk_header {
    uint32_t magic, size, tag, check;
    union {
        struct {
            uint64_t version;
            uint64_t run;   /* shared by the processes under one launcher */
            uint64_t trace; /* identifies this trace; its buffer file repeats it */
            /* The process's gt_job_id and rank. Both are 0 if it has no rank, and in the traces of
             * gtrace 0.1. */
            uint32_t job, rank_plus_1;
        } file;
        struct gt_status status;
        struct {
            uint64_t number, segment, bytes;
        } frame;
        struct {
            uint64_t offset; /* from the start of this header to the gt_buffer */
        } buffer;
        /* The third chunk keeps this when its tag changes from LINK to PAD. */
        struct {
            uint64_t losses; /* the bits of enum gt_loss */
            uint64_t inode;  /* in a buffer file: the trace's, which a rename does not change */
        } link;
    };
};

_Static_assert(sizeof(struct gt_chunk_header) == 48, "the header's size is part of the format");

#define GT_STATUS_OFFSET sizeof(struct gt_chunk_header)
#define GT_HEADER_BYTES (2 * sizeof(struct gt_chunk_header))

/* Completes a header whose tag and union are set: fills in the magic, the size and the checksum.
 * `held_bytes` is the size of the data that follows the header inside the skippable zstd frame.
 * Async-signal-safe. */
void gt_chunk_header_seal(struct gt_chunk_header *header, uint32_t held_bytes);

bool gt_chunk_header_valid(const struct gt_chunk_header *header);

/* Returns the size of the whole chunk, which is the distance from this valid header to the next. */
uint64_t gt_chunk_bytes(const struct gt_chunk_header *header);

/* Reads the header at `offset`. Returns false unless it is valid and has this tag. */
bool gt_chunk_header_read(int fd, uint64_t offset, enum gt_tag tag, struct gt_chunk_header *header);

/* Returns whether a process holds the file's exclusive flock, as it does for as long as it lives.
 */
bool gt_chunk_file_is_being_written(int fd);

enum gt_content {
    GT_CONTENT_OURS,
    GT_CONTENT_EMPTIED, /* what truncation leaves of a header: nothing, a part of it, or zeros */
    GT_CONTENT_FOREIGN,
    GT_CONTENT_UNREADABLE,
};

/* Says what a file holds that was once the trace with the id `trace`, judging by its start. */
enum gt_content gt_chunk_identify(int fd, uint64_t trace);

#endif
