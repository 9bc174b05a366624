#include "tools/export/html/blocks.h"

#include <stdlib.h>

#include "formats/trace/varint.h"
#include "tools/base/numbers.h"

enum {
    BLOCK_BYTES = 1 << 20,
    DICTIONARY_BYTES = 8 << 20,
    ENTRY_BYTES = 64, /* the approximate memory that an entry takes, besides its key */
    EVENT_NUMBERS = 6,
    TRACK_STRIDE = 4099, /* keeps tracks apart in `followers`; page/decode.js has the same number */
};

/* An event's start, duration and value are capped at this. JavaScript's numbers are exact up to
 * 2^53, and a zigzag-encoded difference needs one bit more than the numbers that were
 * subtracted. */
#define MOST_EXACT ((UINT64_C(1) << 52) - 1)

void gt_html_blocks_init(struct gt_html_blocks *blocks, struct gt_export *export) {
    const struct gt_json empty = {.escapes_tags = true};
    *blocks = (struct gt_html_blocks){.export = export,
                                      .followers =
                                          gt_alloc(GT_HTML_FOLLOWERS * sizeof *blocks->followers),
                                      .block = empty};
    for (size_t table = 0; table < GT_HTML_TABLE_COUNT; table++) {
        blocks->tables[table].unwritten = empty;
    }
}

/* Sets `*number` to the key's number. For a new key, returns the writer to which the caller must
 * add the entry; otherwise returns NULL. */
static struct gt_json *look_up(struct gt_html_dictionary *dictionary, const char *key,
                               uint64_t *number) {
    if (dictionary->bytes > DICTIONARY_BYTES) {
        dictionary->forgotten += dictionary->keys.count;
        dictionary->bytes = 0;
        gt_names_free(&dictionary->keys);
    }
    size_t known = dictionary->keys.count;
    *number = dictionary->forgotten + gt_names_add(&dictionary->keys, key)->index;
    if (dictionary->keys.count == known) {
        return NULL;
    }
    dictionary->bytes += strlen(key) + ENTRY_BYTES;
    return &dictionary->unwritten;
}

uint64_t gt_html_name(struct gt_html_blocks *blocks, const char *text) {
    uint64_t number;
    struct gt_json *json = look_up(&blocks->tables[GT_HTML_NAMES], text, &number);
    if (json) {
        gt_json_name(json, NULL, text);
    }
    return number;
}

struct gt_json *gt_html_entry(struct gt_html_blocks *blocks, enum gt_html_table table,
                              const uint64_t *key, size_t count, uint64_t *number) {
    /* The dictionary's keys are C strings, so they may not contain a zero byte. Only the varint of
     * 0 has one, so 0 is written as '0', and any other number as '+' and its varint. */
    uint8_t text[GT_HTML_MOST_KEY_NUMBERS * (GT_VARINT_MAX_BYTES + 1) + 1];
    uint8_t *end = text;
    for (size_t i = 0; i < count; i++) {
        *end++ = key[i] ? '+' : '0';
        end = key[i] ? gt_varint_put(end, key[i]) : end;
    }
    *end = '\0';
    return look_up(&blocks->tables[table], (const char *)text, number);
}

/* Appends `bytes` as a quoted base64 string. The padding is left out, as atob does not need it. */
static void add_base64_string(struct gt_builder *out, const struct gt_builder *bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    gt_builder_put(out, "\"");
    char *next = gt_builder_extend(out, (bytes->size * 8 + 5) / 6);
    uint32_t bits = 0;
    unsigned held = 0;
    for (size_t i = 0; i < bytes->size; i++) {
        bits = bits << 8 | (uint8_t)bytes->data[i];
        for (held += 8; held >= 6; held -= 6) {
            *next++ = digits[bits >> (held - 6) & 63];
        }
    }
    if (held) {
        *next = digits[bits << (6 - held) & 63];
    }
    gt_builder_put(out, "\"");
}

struct gt_json *gt_html_begin_block(struct gt_html_blocks *blocks) {
    static const char *const keys[GT_HTML_TABLE_COUNT] = {"names",  "types", "frames",
                                                          "places", "loans", "collectives"};
    struct gt_json *json = &blocks->block;
    gt_builder_put(&json->text, "<script type=\"application/json\">");
    gt_json_begin_object(json, NULL);
    for (size_t table = 0; table < GT_HTML_TABLE_COUNT; table++) {
        gt_json_begin_array(json, keys[table]);
        gt_json_move_items(json, &blocks->tables[table].unwritten);
        gt_json_end(json);
    }
    add_base64_string(gt_json_raw(json, "events"), &blocks->events);
    gt_builder_clear(&blocks->events);
    return json;
}

void gt_html_end_block(struct gt_html_blocks *blocks) {
    struct gt_json *json = &blocks->block;
    gt_json_end(json);
    gt_builder_put(&json->text, "</script>\n");
    gt_export_write(blocks->export, &json->text);
    gt_json_clear(json);
}

void gt_html_add_event(struct gt_html_blocks *blocks, struct gt_html_series *series,
                       const struct gt_html_event *event) {
    uint64_t start_ns = gt_min(event->start_ns, MOST_EXACT);
    uint64_t value = gt_min(event->value, MOST_EXACT);
    uint64_t *follower =
        &blocks->followers[(series->number * TRACK_STRIDE + series->place) % GT_HTML_FOLLOWERS];
    bool has_place = *follower != event->place;
    uint8_t bytes[EVENT_NUMBERS * GT_VARINT_MAX_BYTES];
    uint8_t *end = gt_varint_put(bytes, series->number * 2 + has_place);
    end = gt_varint_put(end, event->type);
    end = gt_varint_put(end, gt_zigzag(start_ns - series->start_ns));
    end = gt_varint_put(end, gt_min(event->duration_ns, MOST_EXACT));
    end = gt_varint_put(end, gt_zigzag(value - series->value));
    end = has_place ? gt_varint_put(end, event->place) : end;
    gt_builder_add(&blocks->events, (const char *)bytes, (size_t)(end - bytes));
    series->start_ns = start_ns;
    series->value = value;
    series->place = *follower = event->place;
    series->count++;
    blocks->event_count++;
    size_t unwritten_bytes = blocks->events.size;
    for (size_t table = 0; table < GT_HTML_TABLE_COUNT; table++) {
        unwritten_bytes += blocks->tables[table].unwritten.text.size;
    }
    if (unwritten_bytes >= BLOCK_BYTES) {
        gt_html_begin_block(blocks);
        gt_html_end_block(blocks);
    }
}

void gt_html_blocks_free(struct gt_html_blocks *blocks) {
    for (size_t table = 0; table < GT_HTML_TABLE_COUNT; table++) {
        gt_names_free(&blocks->tables[table].keys);
        gt_json_free(&blocks->tables[table].unwritten);
    }
    free(blocks->followers);
    gt_builder_free(&blocks->events);
    gt_json_free(&blocks->block);
}
