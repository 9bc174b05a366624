/* Writes the page's data as it arrives, in JSON blocks that page/decode.js reads in order:
 *
 *   {"names": [...], "types": [...], "events": "BASE64", "process": {...}}
 *
 * Names and types are numbered across all blocks. A type holds everything about an event except its
 * times and its value. An event is five varints: track, type, start, duration and value. The start
 * and the value are zigzag-encoded differences from the previous event on the same track.
 *
 * Only a process's last block has "process", which describes the process and its tracks. The file's
 * last block has "job" instead. */
#ifndef GT_TOOLS_EXPORT_HTML_BLOCKS_H
#define GT_TOOLS_EXPORT_HTML_BLOCKS_H

#include "tools/base/json.h"
#include "tools/export/export.h"

enum {
    GT_HTML_MOST_KEY_NUMBERS = 24
};

/* Gives a number to each distinct name or type. To bound its memory, the dictionary forgets all its
 * keys when they exceed a size limit. A forgotten key that comes again is defined again, under a
 * new number. */
struct gt_html_dictionary {
    struct gt_names keys;
    uint64_t forgotten;
    size_t bytes;
    struct gt_json unwritten; /* The entries added since the last block. */
};

struct gt_html_blocks {
    struct gt_export *export;
    struct gt_html_dictionary names, types;
    struct gt_builder events; /* The varints of the events since the last block. */
    struct gt_json block;
    uint64_t event_count;
};

/* The encoder's state for one track: the last start and value, from which differences are taken.
 * Set `number`, and zero the rest. */
struct gt_html_series {
    uint64_t number, count;
    uint64_t start_ns, value;
};

void gt_html_blocks_init(struct gt_html_blocks *blocks, struct gt_export *export);

/* Returns the number of a name, and defines the name if it is new. */
uint64_t gt_html_name(struct gt_html_blocks *blocks, const char *text);

/* Looks up the type that the `count` integers in `key` identify, and sets `*type` to its number. If
 * the type is new, returns the writer to which the caller must add its JSON value; otherwise
 * returns NULL. */
struct gt_json *gt_html_type(struct gt_html_blocks *blocks, const uint64_t *key, size_t count,
                             uint64_t *type);

/* Adds an event to a track, and writes out a block if enough data has gathered. */
void gt_html_event(struct gt_html_blocks *blocks, struct gt_html_series *series, uint64_t type,
                   uint64_t start_ns, uint64_t duration_ns, uint64_t value);

/* Begins a block with the names, types and events added since the last one. The caller may add
 * members to the returned object, and then calls gt_html_end_block to write the block out. */
struct gt_json *gt_html_begin_block(struct gt_html_blocks *blocks);
void gt_html_end_block(struct gt_html_blocks *blocks);

void gt_html_blocks_free(struct gt_html_blocks *blocks);

#endif
