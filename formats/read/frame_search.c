#include "formats/read/frame_search.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* This bounds the memory. A place that is not kept costs only a scan. */
    MOST_PLACES = 1 << 13
};

bool gt_frame_places_add(struct gt_frame_places *places, struct gt_frame_place place) {
    if (places->count == places->capacity) {
        size_t capacity = 2 * places->capacity + 16;
        struct gt_frame_place *items = reallocarray(places->items, capacity, sizeof *items);
        if (!items) {
            return false;
        }
        places->items = items;
        places->capacity = capacity;
    }
    places->items[places->count++] = place;
    return true;
}

static uint64_t end_of(struct gt_frame_place frame) {
    return frame.offset + sizeof(struct gt_chunk_header) + frame.bytes;
}

void gt_frame_search_add_room(struct gt_frame_search *search, uint64_t offset) {
    if (search->rooms.count < MOST_PLACES) {
        gt_frame_places_add(&search->rooms, (struct gt_frame_place){.offset = offset});
    }
}

void gt_frame_search_add_frame(struct gt_frame_search *search, struct gt_frame_place frame) {
    bool continues = end_of(search->newest) == frame.offset && search->newest.offset &&
                     search->newest.segment == frame.segment;
    if (!continues && search->runs.count < MOST_PLACES) {
        gt_frame_places_add(&search->runs, frame);
    }
    search->newest = frame;
}

/* Returns whether a data frame begins at `offset`, and if so describes it. */
static bool read_frame(int fd, uint64_t offset, struct gt_frame_place *frame) {
    struct gt_chunk_header header;
    if (!gt_chunk_header_read(fd, offset, GT_TAG_FRAME, &header)) {
        return false;
    }
    *frame = gt_frame_place_of(&header, offset);
    return true;
}

/* Looks in the newest room first. A place that holds an older data frame is no room. */
static bool find_in_rooms(struct gt_frame_places *rooms, int fd, uint64_t number,
                          struct gt_frame_place *frame) {
    for (size_t i = rooms->count; i-- > 0;) {
        if (!read_frame(fd, rooms->items[i].offset, frame) || frame->number > number) {
            continue;
        }
        if (frame->number == number) {
            return true;
        }
        rooms->items[i] = rooms->items[--rooms->count];
    }
    return false;
}

/* Turns the runs that have been dropped into rooms. Returns whether there were any. */
static bool collect_dropped(struct gt_frame_search *search, int fd) {
    struct gt_frame_places *runs = &search->runs;
    struct gt_frame_place found;
    size_t dropped = 0;
    while (dropped < runs->count && (!read_frame(fd, runs->items[dropped].offset, &found) ||
                                     found.number != runs->items[dropped].number)) {
        gt_frame_search_add_room(search, runs->items[dropped++].offset);
    }
    if (dropped) {
        runs->count -= dropped;
        memmove(runs->items, runs->items + dropped, runs->count * sizeof *runs->items);
    }
    return dropped;
}

bool gt_frame_search_find(struct gt_frame_search *search, int fd, uint64_t number,
                          struct gt_frame_place *frame) {
    struct gt_frame_places *rooms = &search->rooms;
    if (!find_in_rooms(rooms, fd, number, frame) &&
        !(collect_dropped(search, fd) && find_in_rooms(rooms, fd, number, frame))) {
        return false;
    }
    for (size_t i = rooms->count; i-- > 0;) {
        if (rooms->items[i].offset >= frame->offset && rooms->items[i].offset <= end_of(*frame)) {
            rooms->items[i] = rooms->items[--rooms->count];
        }
    }
    gt_frame_search_add_room(search, end_of(*frame));
    gt_frame_search_add_frame(search, *frame);
    return true;
}

void gt_frame_search_free(struct gt_frame_search *search) {
    free(search->rooms.items);
    free(search->runs.items);
    *search = (struct gt_frame_search){0};
}
