#include "formats/read/live_buffers.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "formats/trace/buffer_file.h"
#include "formats/trace/scan.h"
#include "formats/util/read_at.h"

/* A view of a copied buffer. */
struct copied_view {
    struct gt_buffer_view view;
    uint64_t first_position; /* where its entries began when the merge did */
};

static void free_view(void *value) {
    struct gt_buffer_view *view = value;
    if (view) {
        free((void *)view->buffer);
        free(view);
    }
}

/* Copies the buffer in the scan's current chunk. Returns NULL if it is damaged or memory runs out.
 * A running process may overwrite entries during the copy, but only those below the buffer's tail.
 * So the returned view starts at the tail as read after the copy, and ends at the head as read
 * before it. */
static struct gt_buffer_view *copy_buffer(const struct gt_scan *scan) {
    struct gt_buffer before;
    struct gt_buffer after;
    uint64_t chunk_bytes = gt_chunk_bytes(&scan->header);
    uint64_t inset = scan->header.buffer.offset;
    uint64_t offset = scan->offset + inset;
    if (inset > chunk_bytes || chunk_bytes - inset < sizeof before ||
        !gt_read_at(scan->fd, &before, sizeof before, offset) || before.capacity == 0 ||
        before.capacity > GT_MAX_BUFFER_BYTES ||
        before.capacity > chunk_bytes - inset - sizeof before) {
        return NULL;
    }
    uint64_t data_bytes = before.head > before.tail ? before.capacity : 0;
    struct gt_buffer *buffer = malloc(sizeof *buffer + data_bytes);
    struct copied_view *copied = malloc(sizeof *copied);
    if (!buffer || !copied ||
        !gt_read_at(scan->fd, buffer->data, data_bytes, offset + sizeof after) ||
        !gt_read_at(scan->fd, &after, sizeof after, offset) || after.tail < before.tail ||
        (before.head > after.tail && before.head - after.tail > before.capacity)) {
        free(buffer);
        free(copied);
        return NULL;
    }
    memcpy(buffer, &before, sizeof before);
    if (after.open_id != before.open_id) {
        buffer->open_id = 0;
    }
    if (after.outer_id != before.outer_id) {
        buffer->outer_id = 0;
    }
    copied->view =
        (struct gt_buffer_view){.buffer = buffer, .position = after.tail, .head = before.head};
    return &copied->view;
}

static void keep(struct gt_live_buffers *buffers, struct gt_buffer_view *view) {
    if (!view || gt_idmap_get(&buffers->views, view->buffer->id) ||
        !gt_idmap_put(&buffers->views, view->buffer->id, view)) {
        buffers->damaged++;
        free_view(view);
        return;
    }
    buffers->lost += view->buffer->lost;
}

static uint64_t role_of(const struct gt_scan *scan) {
    uint64_t role = GT_BUFFER_CALLS;
    gt_read_at(scan->fd, &role, sizeof role,
               scan->offset + scan->header.buffer.offset + offsetof(struct gt_buffer, role));
    return role < GT_BUFFER_READINGS ? role : GT_BUFFER_READINGS;
}

/* Copies the buffers in reverse order of role: readings, calls, definitions. A record refers only
 * to records that were written before it, so whatever a copied record refers to is not missed. */
static void copy_buffers(struct gt_live_buffers *buffers, int fd) {
    for (int role = GT_BUFFER_READINGS; role >= GT_BUFFER_DEFINITIONS; role--) {
        struct gt_scan scan;
        bool any = false;
        gt_scan_start(&scan, fd);
        while (gt_scan_next(&scan)) {
            any |= scan.header.tag == GT_TAG_BUFFER;
            if (scan.header.tag == GT_TAG_BUFFER && role_of(&scan) == (uint64_t)role) {
                keep(buffers, copy_buffer(&scan));
            }
        }
        if (!any) {
            return;
        }
    }
}

/* The buffer file is opened before the LINK chunk is checked, because the file's removal comes just
 * after that chunk's, at exit or in a fold. */
void gt_live_buffers_copy(struct gt_live_buffers *buffers, int fd, uint64_t trace) {
    char path[PATH_MAX];
    struct gt_chunk_header link;
    int linked = gt_buffer_file_open(fd, trace, path);
    if (linked >= 0) {
        copy_buffers(buffers, linked);
        close(linked);
    } else if (gt_chunk_header_read(fd, GT_HEADER_BYTES, GT_TAG_LINK, &link)) {
        buffers->missing = true;
    } else {
        copy_buffers(buffers, fd);
    }
}

void gt_live_buffers_drop(struct gt_live_buffers *buffers, const struct gt_rec_drained *drained) {
    struct gt_buffer_view *view = gt_idmap_get(&buffers->views, drained->buffer);
    if (view && drained->position > view->position) {
        view->position = drained->position;
    }
}

static bool start_merge(struct gt_live_buffers *buffers) {
    size_t count = 0;
    buffers->heap = calloc(buffers->views.count + 1, sizeof(struct gt_buffer_view *));
    if (!buffers->heap) {
        buffers->damaged += buffers->views.count;
        return false;
    }
    for (size_t i = 0; i < buffers->views.capacity; i++) {
        struct copied_view *copied = buffers->views.slots[i].value;
        if (copied) {
            copied->first_position = copied->view.position;
            buffers->heap[count++] = &copied->view;
        }
    }
    gt_merge_start(&buffers->merge, buffers->heap, count, UINT64_MAX);
    return true;
}

bool gt_live_buffers_next(struct gt_live_buffers *buffers, struct gt_record *record) {
    if (!buffers->heap && !start_merge(buffers)) {
        return false;
    }
    do {
        if (buffers->rows.at && gt_buffer_next_record(&buffers->rows, record)) {
            return true;
        }
        buffers->damaged += buffers->rows.at != buffers->rows.end;
        buffers->rows = (struct gt_cursor){0};
    } while (gt_merge_next(&buffers->merge, &buffers->rows));

    /* Each slot takes two turns, for its buffer's outer call and for the other. */
    while (buffers->next_slot < 2 * buffers->views.capacity) {
        bool is_outer = buffers->next_slot % 2 == 0;
        const struct gt_buffer_view *view = buffers->views.slots[buffers->next_slot++ / 2].value;
        buffers->damaged += is_outer && view && view->position < view->head;
        if (view && gt_buffer_get_open_call(view->buffer, is_outer, &record->open_call)) {
            record->type = GT_REC_OPEN_CALL;
            return true;
        }
    }
    return false;
}

void gt_live_buffers_rewind(struct gt_live_buffers *buffers) {
    for (size_t i = 0; buffers->heap && i < buffers->views.capacity; i++) {
        struct copied_view *copied = buffers->views.slots[i].value;
        if (copied) {
            copied->view.position = copied->first_position;
        }
    }
    free(buffers->heap);
    buffers->heap = NULL;
    buffers->rows = (struct gt_cursor){0};
    buffers->next_slot = 0;
}

void gt_live_buffers_free(struct gt_live_buffers *buffers) {
    gt_idmap_clear(&buffers->views, free_view);
    free(buffers->heap);
}
