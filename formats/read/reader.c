#include "formats/read/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/read/frames.h"
#include "formats/read/live_buffers.h"
#include "formats/read/read_ahead.h"
#include "formats/read/recent.h"
#include "formats/trace/leftovers.h"
#include "formats/util/secrets.h"

enum {
    /* For a trace with fewer data frames than this, a second thread costs more than it saves. */
    READ_AHEAD_FRAMES = 16
};

struct gt_reader {
    /* NULL unless a background thread decodes the trace. That thread owns all the other fields
     * until the last record is read. */
    struct gt_read_ahead *read_ahead;
    struct gt_record record; /* the record last returned, if `read_ahead` is NULL */
    int fd;
    struct gt_file_state state;
    struct gt_file_state state_at_open;
    uint64_t damaged_buffers_at_open;
    struct gt_live_buffers live_buffers;
    struct gt_frames frames;
    uint64_t next_number; /* the number of the data frame that should come next */
    uint64_t missing;     /* data frames skipped since the last GAP record */
    uint64_t trace_id;
    /* The fields from here to `gap_frames` are for gt_reader_follow. While `is_following`, only the
     * data frames that the status counts are read, and no buffers. */
    bool was_followed, is_following, needs_last_list;
    struct gt_frame_search search;
    struct gt_recent recent;
    uint64_t gap_frames; /* in all GAP records so far */
    bool loaded, finished;
    char masked[GT_MAX_TEXT_BYTES]; /* the text that `mask` last returned */
};

static const char *describe_foreign_file(const char *start, size_t size) {
    static const struct {
        const char *magic, *what;
    } kinds[] = {
        {"NVIDIA Tegra Profiler", "an Nsight Systems report, which only nsys reads"},
        {"SQLite format 3", "an SQLite database, such as nvprof and nsys export write"},
        {"\x28\xb5\x2f\xfd", "a zstd file; unpack it first"},
        {"\x1f\x8b", "a gzip file; unpack it first"},
        {"\3757zXZ", "an xz file; unpack it first"},
        {"BZh", "a bzip2 file; unpack it first"},
        {"\x04\x22\x4d\x18", "an lz4 file; unpack it first"},
        {"PK\3\4", "a zip archive; unpack it first"},
        {"\177ELF", "a program; trace it with gtrace record"},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        size_t length = strlen(kinds[i].magic);
        if (size >= length && memcmp(start, kinds[i].magic, length) == 0) {
            return kinds[i].what;
        }
    }
    return NULL;
}

static bool has_suffix(const char *text, const char *suffix) {
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* Returns whether a file whose first chunk header is invalid can still be read as a trace, which it
 * can if its status chunk is valid. Otherwise says in `error` why the file cannot be read. */
static bool salvageable(int fd, const char *path, char *error, size_t error_size) {
    static const uint32_t magic = GT_CHUNK_MAGIC;
    char start[sizeof(struct gt_chunk_header)];
    struct gt_chunk_header status;
    if (gt_chunk_header_read(fd, GT_STATUS_OFFSET, GT_TAG_STATUS, &status)) {
        return true;
    }
    ssize_t got = pread(fd, start, sizeof start, 0);
    size_t size = got > 0 ? (size_t)got : 0;
    const char *what = describe_foreign_file(start, size);
    if (got <= 0) {
        snprintf(error, error_size, "%s", got ? strerror(errno) : "the file is empty");
    } else if (what) {
        snprintf(error, error_size, "not a gtrace trace: it is %s", what);
    } else if (has_suffix(path, ".nsys-rep") || has_suffix(path, ".qdrep")) {
        snprintf(error, error_size, "not a gtrace trace: Nsight Systems reports need nsys");
    } else if (memcmp(start, &magic, size < sizeof magic ? size : sizeof magic) == 0) {
        snprintf(error, error_size, "the trace is cut or damaged within its header");
    } else {
        snprintf(error, error_size, "not a gtrace trace");
    }
    return false;
}

static bool list_frames(struct gt_reader *reader) {
    const struct gt_frame_places *list = &reader->frames.list;
    struct gt_scan scan;
    if (!gt_frames_list(&reader->frames,
                        reader->is_following ? reader->state.status.frames : UINT64_MAX,
                        reader->is_following ? &reader->search : NULL, &scan)) {
        return false;
    }
    if (list->count && !reader->next_number) {
        reader->state.first_frame = list->items->number;
    }
    /* A running process may change the file under the scan, which is no damage. */
    if (reader->is_following) {
        return true;
    }
    reader->state.damaged_chunks += scan.damaged;
    /* A partly written last data frame does not count as a cut if the process is still running, or
     * was killed while writing it: the frame's records are still in the ring buffers. */
    bool half_written =
        reader->state.running || (scan.cut_in_frame && reader->live_buffers.views.count);
    reader->state.cut = scan.cut && !half_written;
    return true;
}

static void read_status(struct gt_reader *reader) {
    struct gt_chunk_header header;
    reader->state.running = gt_chunk_file_is_being_written(reader->fd);
    /* A running process rewrites the status in place, so one read may see it half written. */
    for (int try = 0; try < 3; try++) {
        if (gt_chunk_header_read(reader->fd, GT_STATUS_OFFSET, GT_TAG_STATUS, &header)) {
            reader->state.has_status = true;
            reader->state.status = header.status;
            break;
        }
    }
    if (gt_chunk_header_read(reader->fd, GT_HEADER_BYTES, GT_TAG_LINK, &header) ||
        gt_chunk_header_read(reader->fd, GT_HEADER_BYTES, GT_TAG_PAD, &header)) {
        reader->state.losses = header.link.losses;
    }
}

static bool goes_on(const struct gt_reader *reader) {
    return reader->state.running && reader->state.status.ending != GT_ENDING_EXIT;
}

/* Finds all that there is to read. The buffers must come first (live_buffers.h). */
static bool find_records(struct gt_reader *reader) {
    if (!reader->is_following) {
        gt_live_buffers_copy(&reader->live_buffers, reader->fd, reader->trace_id);
    }
    return list_frames(reader);
}

static bool open_file(struct gt_reader *reader, const char *path, char *error, size_t error_size) {
    struct stat file;
    struct gt_chunk_header header = {0};
    if (fstat(reader->fd, &file)) {
        snprintf(error, error_size, "%s", strerror(errno));
        return false;
    }
    if (!S_ISREG(file.st_mode)) {
        snprintf(error, error_size, "%s",
                 S_ISDIR(file.st_mode) ? "it is a directory, not a trace"
                                       : "not a regular file; save the trace to one first");
        return false;
    }
    if (!gt_chunk_header_read(reader->fd, 0, GT_TAG_FILE, &header)) {
        if (!salvageable(reader->fd, path, error, error_size)) {
            return false;
        }
        header.file.version = GT_FORMAT_VERSION;
    }
    reader->state.version = header.file.version;
    if (header.file.version > GT_FORMAT_VERSION) {
        snprintf(error, error_size,
                 "the trace has format version %" PRIu64
                 ", and this gtrace reads up to version %d; upgrade gtrace",
                 header.file.version, GT_FORMAT_VERSION);
        return false;
    }
    read_status(reader);
    reader->trace_id = header.file.trace;
    reader->is_following = reader->was_followed && goes_on(reader);
    if (!find_records(reader)) {
        snprintf(error, error_size, "out of memory");
        return false;
    }
    if (reader->frames.is_joined) {
        snprintf(error, error_size,
                 "it holds several traces, joined; give each as a file of its own");
    }
    return !reader->frames.is_joined;
}

static bool read_record(void *state, struct gt_record *record);

static bool has_second_cpu(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) || CPU_COUNT(&cpus) > 1;
}

static void start_reading(struct gt_reader *reader) {
    if (reader->frames.list.count >= READ_AHEAD_FRAMES && has_second_cpu()) {
        reader->read_ahead = gt_read_ahead_start(read_record, reader);
    }
}

static int open_path(const char *path) {
    gt_leftovers_fold(path);
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

struct gt_reader *gt_reader_open(const char *path, char *error, size_t error_size) {
    int fd = open_path(path);
    if (fd < 0) {
        snprintf(error, error_size, "%s", strerror(errno));
        return NULL;
    }
    return gt_reader_adopt(fd, path, error, error_size);
}

static struct gt_reader *make_reader(int fd, const char *path, bool follows, char *error,
                                     size_t error_size) {
    struct gt_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        snprintf(error, error_size, "out of memory");
        close(fd);
        return NULL;
    }
    reader->fd = reader->frames.fd = fd;
    reader->was_followed = follows;
    if (!open_file(reader, path, error, error_size)) {
        gt_reader_close(reader);
        return NULL;
    }
    reader->state_at_open = reader->state;
    reader->damaged_buffers_at_open = reader->live_buffers.damaged;
    return reader;
}

struct gt_reader *gt_reader_adopt(int fd, const char *path, char *error, size_t error_size) {
    struct gt_reader *reader = make_reader(fd, path, false, error, error_size);
    if (reader) {
        start_reading(reader);
    }
    return reader;
}

static void stop_reading(struct gt_reader *reader) {
    gt_read_ahead_stop(reader->read_ahead);
    reader->read_ahead = NULL;
}

void gt_reader_rewind(struct gt_reader *reader) {
    stop_reading(reader);
    reader->state = reader->state_at_open;
    reader->frames.next = reader->next_number = reader->missing = 0;
    reader->loaded = reader->finished = false;
    gt_live_buffers_rewind(&reader->live_buffers);
    reader->live_buffers.damaged = reader->damaged_buffers_at_open;
    gt_decoder_free(reader->frames.decoder);
    reader->frames.decoder = NULL;
    start_reading(reader);
}

bool gt_reader_hold_frames(struct gt_reader *reader) {
    const struct gt_frame_places *list = &reader->frames.list;
    stop_reading(reader);
    bool is_whole = gt_frames_hold(&reader->frames);
    if (is_whole && list->count) {
        reader->state_at_open.first_frame = list->items->number;
        reader->state_at_open.damaged_chunks = 0;
        is_whole = list->items[list->count - 1].number + 1 >= reader->state_at_open.status.frames;
    }
    gt_reader_rewind(reader);
    return is_whole;
}

/* Loads the next data frame, or counts it as missing. */
static void load_frame(struct gt_reader *reader, const struct gt_frame_place *frame) {
    if (frame->number < reader->next_number) {
        return;
    }
    reader->missing += frame->number - reader->next_number;
    reader->next_number = frame->number + 1;
    enum gt_frame_outcome outcome = gt_frames_load(&reader->frames, frame);
    reader->loaded = outcome == GT_FRAME_LOADED;
    reader->missing += !reader->loaded;
    reader->state.damaged_chunks += outcome == GT_FRAME_DAMAGED;
}

struct gt_reader *gt_reader_follow(const char *path, uint64_t recent_ns) {
    char ignored[1];
    struct stat file;
    int fd = stat(path, &file) == 0 && S_ISREG(file.st_mode) ? open_path(path) : -1;
    struct gt_reader *reader = fd < 0 ? NULL : make_reader(fd, path, true, ignored, sizeof ignored);
    if (reader && recent_ns && reader->state.status.alive_ns > recent_ns) {
        reader->recent = gt_recent_find(&reader->frames, reader->state.status.alive_ns - recent_ns);
        if (reader->recent.first) {
            reader->missing = reader->next_number = reader->state.first_frame =
                reader->frames.list.items[reader->recent.first].number;
            reader->state_at_open = reader->state;
        }
    }
    return reader;
}

bool gt_reader_poll(struct gt_reader *reader, bool is_last) {
    if (!reader->was_followed) {
        return false;
    }
    /* Another file may have been copied over the trace. */
    if (gt_chunk_identify(reader->fd, reader->trace_id) == GT_CONTENT_FOREIGN) {
        reader->finished |= reader->is_following;
        reader->state.cut |= reader->is_following;
        reader->is_following = reader->state.running = false;
        return false;
    }
    read_status(reader);
    if (reader->is_following && (is_last || !goes_on(reader))) {
        reader->is_following = false;
        gt_live_buffers_copy(&reader->live_buffers, reader->fd, reader->trace_id);
        reader->needs_last_list = true;
    }
    return reader->is_following;
}

uint64_t gt_reader_missed_frames(const struct gt_reader *reader) {
    return reader->gap_frames > reader->state.first_frame
               ? reader->gap_frames - reader->state.first_frame
               : 0;
}

/* Goes on from the listed data frames to those that were written since. Returns false if there are
 * none. */
static bool follow_frames(struct gt_reader *reader) {
    struct gt_frame_place found;
    if (reader->needs_last_list) {
        reader->needs_last_list = false;
        return list_frames(reader);
    }
    const struct gt_frame_places *list = &reader->frames.list;
    uint64_t written = reader->state.status.frames;
    if (reader->next_number >= written) {
        /* Of many readers, each then uses the same memory in turn. */
        gt_frames_clear(&reader->frames);
        return false;
    }
    if (gt_frame_search_find(&reader->search, reader->fd, reader->next_number, &found)) {
        load_frame(reader, &found);
    } else if (!list_frames(reader) || !list->count ||
               list->items[list->count - 1].number < reader->next_number) {
        reader->missing = written - reader->next_number;
        reader->next_number = written;
    }
    return true;
}

static inline bool next_decoded(struct gt_reader *reader, struct gt_record *record) {
    if (!gt_decoder_next(reader->frames.decoder, record)) {
        return false;
    }
    if (record->type == GT_REC_DRAINED) {
        gt_live_buffers_drop(&reader->live_buffers, &record->drained);
    }
    return true;
}

static bool next_in_frames(struct gt_reader *reader, struct gt_record *record) {
    if (reader->recent.first && gt_recent_skim(&reader->recent, &reader->frames, record)) {
        return true;
    }
    for (;;) {
        if (reader->missing) {
            *record = (struct gt_record){.type = GT_REC_GAP, .gap = {reader->missing}};
            reader->gap_frames += reader->missing;
            reader->missing = 0;
            return true;
        }
        if (reader->loaded && next_decoded(reader, record)) {
            return true;
        }
        if (reader->loaded && gt_decoder_broke(reader->frames.decoder)) {
            reader->state.damaged_chunks++;
            reader->missing++;
        } else if (reader->frames.next < reader->frames.list.count) {
            reader->loaded = false;
            load_frame(reader, &reader->frames.list.items[reader->frames.next++]);
            continue;
        } else if (reader->is_following || reader->needs_last_list) {
            reader->loaded = false;
            if (!follow_frames(reader)) {
                return false;
            }
            continue;
        } else if (reader->next_number < reader->state.status.frames) {
            reader->state.cut = true;
            reader->missing = reader->state.status.frames - reader->next_number;
            reader->next_number = reader->state.status.frames;
        } else {
            return false;
        }
        reader->loaded = false;
    }
}

static void finish(struct gt_reader *reader) {
    struct gt_file_state *state = &reader->state;
    reader->finished = true;
    state->damaged_chunks += reader->live_buffers.damaged;
    /* A process empties its buffers before an exec, but keeps their file in case the exec fails. */
    state->buffers_missing = reader->live_buffers.missing && state->status.ending != GT_ENDING_EXEC;
    state->cut |= (state->losses & GT_LOSS_TRUNCATED) != 0;
    if (reader->live_buffers.lost > state->status.lost) {
        state->status.lost = reader->live_buffers.lost;
    }
    state->cut |= !state->has_status && !reader->frames.list.count;
}

__attribute__((noinline)) static bool next_slowly(struct gt_reader *reader,
                                                  struct gt_record *record) {
    if (reader->finished) {
        return false;
    }
    if (next_in_frames(reader, record) ||
        (!reader->is_following && gt_live_buffers_next(&reader->live_buffers, record))) {
        return true;
    }
    if (!reader->is_following) {
        finish(reader);
    }
    return false;
}

/* A trace of release 0.1 has its secrets unmasked. */
__attribute__((noinline)) static struct gt_text mask(struct gt_reader *reader,
                                                     struct gt_text text) {
    size_t size = text.size < sizeof reader->masked ? text.size : sizeof reader->masked;
    memcpy(reader->masked, size ? text.data : "", size);
    return (struct gt_text){reader->masked, gt_mask_secrets(reader->masked, size)};
}

/* Reads the next record. The fast path continues in the data frame that is loaded. It need not
 * check for a GAP record, because those come only between data frames. */
static bool read_record(void *state, struct gt_record *record) {
    struct gt_reader *reader = state;
    if (!(reader->loaded && next_decoded(reader, record)) && !next_slowly(reader, record)) {
        return false;
    }
    if (record->type == GT_REC_PROCESS) {
        record->process.command = mask(reader, record->process.command);
    } else if (record->type == GT_REC_THREAD) {
        record->thread.name = mask(reader, record->thread.name);
    }
    return true;
}

__attribute__((noinline)) static const struct gt_record *
next_without_thread(struct gt_reader *reader) {
    return read_record(reader, &reader->record) ? &reader->record : NULL;
}

const struct gt_record *gt_reader_next(struct gt_reader *reader) {
    return reader->read_ahead ? gt_read_ahead_next(reader->read_ahead)
                              : next_without_thread(reader);
}

uint64_t gt_reader_alive_ns(const struct gt_reader *reader) {
    return reader->state.status.alive_ns;
}

const struct gt_file_state *gt_reader_state(const struct gt_reader *reader) {
    return &reader->state;
}

const struct gt_file_state *gt_reader_state_at_open(const struct gt_reader *reader) {
    return &reader->state_at_open;
}

void gt_reader_close(struct gt_reader *reader) {
    gt_read_ahead_stop(reader->read_ahead);
    if (reader->fd >= 0) {
        close(reader->fd);
    }
    gt_live_buffers_free(&reader->live_buffers);
    gt_frames_clear(&reader->frames);
    gt_frame_search_free(&reader->search);
    free(reader);
}
