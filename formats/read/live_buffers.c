#include "formats/read/live_buffers.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/util/read_at.h"

#include "formats/read/scan.h"

static void free_view(void *value) {
    struct gt_buffer_view *view = value;
    if (view) {
        free((void *)view->buffer);
        free(view);
    }
}

/* A live owner overwrites only what lies below the tail, so the bytes between the tail read
 * afterwards and the head read beforehand are whole. */
static struct gt_buffer_view *copy_buffer(const struct gt_scan *scan) {
    struct gt_buffer before;
    struct gt_buffer after;
    uint64_t chunk_bytes = gt_chunk_bytes(&scan->label);
    uint64_t inset = scan->label.buffer.offset;
    uint64_t offset = scan->offset + inset;
    if (inset > chunk_bytes || chunk_bytes - inset < sizeof before ||
        !gt_read_at(scan->fd, &before, sizeof before, offset) || before.capacity == 0 ||
        before.capacity > GT_MAX_BUFFER_BYTES ||
        before.capacity > chunk_bytes - inset - sizeof before) {
        return NULL;
    }
    uint64_t data_bytes = before.head > before.tail ? before.capacity : 0;
    struct gt_buffer *buffer = malloc(sizeof *buffer + data_bytes);
    struct gt_buffer_view *view = malloc(sizeof *view);
    if (!buffer || !view ||
        !gt_read_at(scan->fd, buffer->data, data_bytes, offset + sizeof after) ||
        !gt_read_at(scan->fd, &after, sizeof after, offset) || after.tail < before.tail ||
        (before.head > after.tail && before.head - after.tail > before.capacity)) {
        free(buffer);
        free(view);
        return NULL;
    }
    memcpy(buffer, &before, sizeof before);
    if (after.open_id != before.open_id) {
        buffer->open_id = 0;
    }
    *view = (struct gt_buffer_view){.buffer = buffer, .position = after.tail, .head = before.head};
    return view;
}

static void keep(struct gt_live_buffers *rescue, struct gt_buffer_view *view) {
    if (!view || gt_idmap_get(&rescue->views, view->buffer->id) ||
        !gt_idmap_put(&rescue->views, view->buffer->id, view)) {
        rescue->damaged++;
        free_view(view);
        return;
    }
    rescue->lost += view->buffer->lost;
}

static uint64_t role_of(const struct gt_scan *scan) {
    uint64_t role = GT_BUFFER_CALLS;
    gt_read_at(scan->fd, &role, sizeof role,
               scan->offset + scan->label.buffer.offset + offsetof(struct gt_buffer, role));
    return role < GT_BUFFER_READINGS ? role : GT_BUFFER_READINGS;
}

/* Against the order of draining, so that whatever a copied record refers to is copied too. */
static void copy_buffers(struct gt_live_buffers *rescue, int fd) {
    for (int role = GT_BUFFER_READINGS; role >= GT_BUFFER_DEFINITIONS; role--) {
        struct gt_scan scan;
        bool any = false;
        gt_scan_start(&scan, fd);
        while (gt_scan_next(&scan)) {
            any |= scan.label.tag == GT_TAG_BUFFER;
            if (scan.label.tag == GT_TAG_BUFFER && role_of(&scan) == (uint64_t)role) {
                keep(rescue, copy_buffer(&scan));
            }
        }
        if (!any) {
            return;
        }
    }
}

/* The path comes from the trace, so nothing but a regular file with the trace's id is read. */
static int open_linked(int fd, const struct gt_chunk_header *link, uint64_t offset,
                       uint64_t trace) {
    char path[PATH_MAX] = {0};
    struct stat file;
    struct gt_chunk_header label;
    uint64_t length = gt_chunk_bytes(link) - sizeof *link;
    if (length >= sizeof path || !gt_read_at(fd, path, length, offset + sizeof *link) ||
        lstat(path, &file) || !S_ISREG(file.st_mode)) {
        return -1;
    }
    int linked = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (linked >= 0 &&
        (!gt_chunk_header_read(linked, 0, GT_TAG_FILE, &label) || label.file.trace != trace)) {
        close(linked);
        return -1;
    }
    return linked;
}

void gt_live_buffers_copy(struct gt_live_buffers *rescue, int fd, uint64_t trace) {
    struct gt_chunk_header link;
    if (!gt_chunk_header_read(fd, GT_HEADER_BYTES, GT_TAG_LINK, &link)) {
        copy_buffers(rescue, fd);
        return;
    }
    int linked = open_linked(fd, &link, GT_HEADER_BYTES, trace);
    rescue->missing = linked < 0;
    if (linked >= 0) {
        copy_buffers(rescue, linked);
        close(linked);
    }
}

void gt_live_buffers_drop(struct gt_live_buffers *rescue, const struct gt_rec_drained *drained) {
    struct gt_buffer_view *view = gt_idmap_get(&rescue->views, drained->buffer);
    if (view && drained->position > view->position) {
        view->position = drained->position;
    }
}

static bool start_merge(struct gt_live_buffers *rescue) {
    size_t count = 0;
    rescue->heap = calloc(rescue->views.count + 1, sizeof(struct gt_buffer_view *));
    if (!rescue->heap) {
        rescue->damaged += rescue->views.count;
        return false;
    }
    for (size_t i = 0; i < rescue->views.capacity; i++) {
        if (rescue->views.slots[i].value) {
            rescue->heap[count++] = rescue->views.slots[i].value;
        }
    }
    gt_merge_start(&rescue->merge, rescue->heap, count, UINT64_MAX);
    return true;
}

bool gt_live_buffers_next(struct gt_live_buffers *rescue, struct gt_record *record) {
    if (!rescue->heap && !start_merge(rescue)) {
        return false;
    }
    do {
        if (rescue->rows.at && gt_buffer_next_record(&rescue->rows, record)) {
            return true;
        }
        rescue->damaged += rescue->rows.at != rescue->rows.end;
        rescue->rows = (struct gt_cursor){0};
    } while (gt_merge_next(&rescue->merge, &rescue->rows));

    while (rescue->next_slot < rescue->views.capacity) {
        const struct gt_buffer_view *view = rescue->views.slots[rescue->next_slot++].value;
        rescue->damaged += view && view->position < view->head;
        if (view && gt_buffer_get_open_call(view->buffer, &record->open_call)) {
            record->type = GT_REC_OPEN_CALL;
            return true;
        }
    }
    return false;
}

void gt_live_buffers_free(struct gt_live_buffers *rescue) {
    gt_idmap_clear(&rescue->views, free_view);
    free(rescue->heap);
}
