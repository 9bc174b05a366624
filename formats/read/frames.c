#include "formats/read/frames.h"

#include <stdlib.h>
#include <string.h>

#include "formats/util/read_at.h"

static int by_number(const void *a, const void *b) {
    uint64_t first = ((const struct gt_frame_place *)a)->number;
    uint64_t second = ((const struct gt_frame_place *)b)->number;
    return (first > second) - (first < second);
}

bool gt_frames_list(struct gt_frames *frames, uint64_t end, struct gt_frame_search *search,
                    struct gt_scan *scan) {
    struct gt_frame_places *list = &frames->list;
    const struct gt_chunk_header *header = &scan->header;
    list->count = frames->next = 0;
    if (search) {
        gt_frame_search_free(search);
    }
    for (gt_scan_start(scan, frames->fd); gt_scan_next(scan);) {
        frames->is_joined |= header->tag == GT_TAG_FILE && scan->offset;
        if (header->tag == GT_TAG_FRAME && header->frame.number < end) {
            if (!gt_frame_places_add(list, gt_frame_place_of(header, scan->offset))) {
                return false;
            }
        } else if (search) {
            gt_frame_search_add_room(search, scan->offset);
        }
    }
    if (list->count) {
        qsort(list->items, list->count, sizeof *list->items, by_number);
    }
    if (search) {
        gt_frame_search_add_room(search, scan->next_offset);
        for (size_t i = 0; i < list->count; i++) {
            gt_frame_search_add_frame(search, list->items[i]);
        }
    }
    return true;
}

static bool is_replaced(const struct gt_frames *frames, const struct gt_frame_place *frame) {
    struct gt_chunk_header header;
    return !gt_chunk_header_read(frames->fd, frame->offset, GT_TAG_FRAME, &header) ||
           header.frame.number != frame->number;
}

static bool read_frame(const struct gt_frames *frames, const struct gt_frame_place *frame,
                       char *bytes) {
    return bytes && gt_read_at(frames->fd, bytes, frame->bytes,
                               frame->offset + sizeof(struct gt_chunk_header));
}

/* The chunk header is checked only after the data has been read. */
enum gt_frame_outcome gt_frames_load(struct gt_frames *frames, const struct gt_frame_place *frame) {
    if (!frame->held && frame->bytes >= frames->compressed_capacity) {
        free(frames->compressed);
        frames->compressed = malloc(frame->bytes + 1);
        frames->compressed_capacity = frames->compressed ? frame->bytes + 1 : 0;
    }
    frames->decoder = frames->decoder ? frames->decoder : gt_decoder_new();
    char *bytes = frame->held ? frame->held : frames->compressed;
    bool read = frame->held || read_frame(frames, frame, bytes);
    if (!frame->held && is_replaced(frames, frame)) {
        return GT_FRAME_REPLACED;
    }
    return read && frames->decoder && gt_decoder_load(frames->decoder, bytes, frame->bytes)
               ? GT_FRAME_LOADED
               : GT_FRAME_DAMAGED;
}

/* Goes from the newest data frame back, since the oldest are the first to be replaced. */
bool gt_frames_hold(struct gt_frames *frames) {
    struct gt_frame_place *items = frames->list.items;
    size_t count = frames->list.count;
    size_t first = count;
    for (; first && (first == count || items[first - 1].number + 1 == items[first].number);
         first--) {
        struct gt_frame_place *frame = &items[first - 1];
        frame->held = malloc(frame->bytes + 1);
        if (!read_frame(frames, frame, frame->held) || is_replaced(frames, frame)) {
            break;
        }
    }
    /* A data frame that the list lacks is no loss if the ones before it have gone too. */
    bool is_whole = !first || is_replaced(frames, &items[first - 1]);
    if (first && is_whole) {
        while (first < count && items[first].segment == items[first - 1].segment) {
            first++;
        }
        is_whole = first < count;
    }
    for (size_t i = 0; i < (is_whole ? first : count); i++) {
        free(items[i].held);
        items[i].held = NULL;
    }
    if (is_whole && count) {
        frames->list.count -= first;
        memmove(items, items + first, frames->list.count * sizeof *items);
    }
    return is_whole;
}

void gt_frames_clear(struct gt_frames *frames) {
    for (size_t i = 0; i < frames->list.count; i++) {
        free(frames->list.items[i].held);
    }
    free(frames->list.items);
    free(frames->compressed);
    gt_decoder_free(frames->decoder);
    *frames = (struct gt_frames){.fd = frames->fd};
}
