/* Writes the page's data as it arrives, in JSON blocks that page/decode.js reads in order:
 *
 *   {"names": [...], "types": [...], "frames": [...], "places": [...], "loans": [...],
 *    "collectives": [...], "events": "BASE64", "process": {...}}
 *
 * Names, types, frames and places are each numbered across all blocks. A type holds everything
 * about an event except its times, its value and its place. An event is five or six varints: track,
 * type, start, duration, value and place. The start and the value are zigzag-encoded differences
 * from the previous event on the same track.
 *
 * Programs loop, so an event's place is usually the one that last followed the previous event's
 * place. It is then left out. The track's number is doubled, and 1 is added if the place is there.
 *
 * Only a process's last block has "process", which describes the process and its tracks. The file's
 * last block has "job" instead. */
#ifndef GT_TOOLS_EXPORT_HTML_BLOCKS_H
#define GT_TOOLS_EXPORT_HTML_BLOCKS_H

#include "tools/base/json.h"
#include "tools/export/export.h"

enum {
    GT_HTML_MOST_KEY_NUMBERS = 24,
    GT_HTML_FOLLOWERS = 1 << 16, /* page/decode.js has the same number */
};

enum gt_html_table {
    GT_HTML_NAMES,
    GT_HTML_TYPES,
    GT_HTML_FRAMES,
    GT_HTML_PLACES,
    GT_HTML_LOANS, /* the entries of these two have no keys */
    GT_HTML_COLLECTIVES,
    GT_HTML_TABLE_COUNT,
};

/* Gives a number to each distinct entry of a table. To bound its memory, the dictionary forgets all
 * its keys when they exceed a size limit. A forgotten key that comes again is defined again, under
 * a new number. */
struct gt_html_dictionary {
    struct gt_names keys;
    uint64_t forgotten;
    size_t bytes;
    struct gt_json unwritten; /* The entries added since the last block. */
};

struct gt_html_blocks {
    struct gt_export *export;
    struct gt_html_dictionary tables[GT_HTML_TABLE_COUNT];
    /* The place that last followed each place on a track, by a hash of the two. */
    uint64_t *followers;
    struct gt_builder events; /* The varints of the events since the last block. */
    struct gt_json block;
    uint64_t event_count;
};

/* The encoder's state for one track: the start, value and place of its last event.
 * Set `number`, and zero the rest. */
struct gt_html_series {
    uint64_t number, count;
    uint64_t start_ns, value, place;
};

struct gt_html_event {
    uint64_t type, start_ns, duration_ns, value;
    uint64_t place; /* a code from places.h */
};

void gt_html_blocks_init(struct gt_html_blocks *blocks, struct gt_export *export);

/* Returns the number of a name, and defines the name if it is new. */
uint64_t gt_html_name(struct gt_html_blocks *blocks, const char *text);

/* Looks up the entry that the `count` integers in `key` identify, and sets `*number` to its number.
 * If the entry is new, returns the writer to which the caller must add its JSON value; otherwise
 * returns NULL. */
struct gt_json *gt_html_entry(struct gt_html_blocks *blocks, enum gt_html_table table,
                              const uint64_t *key, size_t count, uint64_t *number);

/* Adds an event to a track, and writes out a block if enough data has gathered. */
void gt_html_add_event(struct gt_html_blocks *blocks, struct gt_html_series *series,
                       const struct gt_html_event *event);

/* Begins a block with the entries and events added since the last one. The caller may add
 * members to the returned object, and then calls gt_html_end_block to write the block out. */
struct gt_json *gt_html_begin_block(struct gt_html_blocks *blocks);
void gt_html_end_block(struct gt_html_blocks *blocks);

void gt_html_blocks_free(struct gt_html_blocks *blocks);

#endif
