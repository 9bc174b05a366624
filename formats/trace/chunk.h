/* The container. A trace is a run of chunks, each beginning with a label, and each label is a
 * skippable zstd frame, so the whole file is also a valid zstd stream. */
#ifndef GT_FORMATS_TRACE_CHUNK_H
#define GT_FORMATS_TRACE_CHUNK_H

#include <stdbool.h>
#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "labels are stored as they lie in memory");

enum {
    GT_FORMAT_VERSION = 1,
    GT_CHUNK_MAGIC = 0x184d2a57,
    GT_CHUNK_SKIP_HEADER_BYTES = 8, /* magic and size, which `size` does not count */
    GT_MAX_FRAME_BYTES = 16 << 20,  /* compressed or not */
    GT_MAX_EXPANSION = 1000,        /* of frames, by decompression; most expand about ten times */
};

/* Four letters each, as they read in the file. */
enum gt_tag {
    GT_TAG_FILE = 0x63727467,   /* "gtrc": first in the file */
    GT_TAG_STATUS = 0x74737467, /* "gtst": second, and rewritten in place */
    GT_TAG_FRAME = 0x72667467,  /* "gtfr": a zstd frame of records follows */
    GT_TAG_BUFFER = 0x66627467, /* "gtbf": holds a buffer of records not yet in a frame */
    GT_TAG_LINK = 0x6e6c7467,   /* "gtln": third, if any; names a file with the buffers */
    GT_TAG_PAD = 0x64707467,    /* "gtpd": unused space */
};

enum gt_ending {
    GT_ENDING_NONE, /* still running, or ended without a word */
    GT_ENDING_EXIT,
    GT_ENDING_EXEC,
    GT_ENDING_SIGNAL,
};

struct gt_status {
    uint64_t frames;   /* how many were written */
    uint64_t lost;     /* calls that could not be recorded */
    uint64_t alive_ns; /* when the process was last seen */
    uint32_t ending;
    uint32_t code; /* exit status or signal number */
};

struct gt_chunk_header {
    uint32_t magic, size, tag, check;
    union {
        struct {
            uint64_t version;
            uint64_t run;   /* shared by the processes of one run */
            uint64_t trace; /* this trace's own, repeated in a linked file */
        } file;
        struct gt_status status;
        struct {
            uint64_t number, segment, bytes;
        } frame;
        struct {
            uint64_t offset; /* from the label to the buffer */
        } buffer;
    };
};

_Static_assert(sizeof(struct gt_chunk_header) == 48, "the label's size is part of the format");

#define GT_STATUS_OFFSET sizeof(struct gt_chunk_header)
#define GT_HEADER_BYTES (2 * sizeof(struct gt_chunk_header))

/* Fills in everything but the tag and the union. `held_bytes` lie inside the skippable frame,
 * after the label. Async-signal-safe. */
void gt_chunk_header_seal(struct gt_chunk_header *label, uint32_t held_bytes);

bool gt_chunk_header_valid(const struct gt_chunk_header *label);

/* From a valid label to the next one. */
uint64_t gt_chunk_bytes(const struct gt_chunk_header *label);

/* Reads a valid label with this tag at this offset. */
bool gt_chunk_header_read(int fd, uint64_t offset, enum gt_tag tag, struct gt_chunk_header *label);

#endif
