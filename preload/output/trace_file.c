#include "preload/output/trace_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/trace/leftovers.h"
#include "preload/base/config.h"
#include "preload/base/launcher_log.h"
#include "preload/base/log.h"
#include "preload/base/os.h"
#include "preload/base/run_id.h"
#include "preload/output/buffer_map.h"
#include "preload/output/control_channel.h"
#include "preload/output/disk_space.h"
#include "preload/output/frame_space.h"
#include "preload/output/trace_name.h"

/* How often the file's name and the disk's free space are looked up. On a network file system,
 * each is a request to a server. */
#define LOOKUP_NS GT_SECOND
/* A changed file is judged only after this time, because `cp` empties it before it fills it. */
#define SETTLE_NS (20 * GT_MS)

enum {
    /* The free space is also looked up whenever the file has taken one of this many parts of the
     * room, because other processes may be taking the same room. */
    LOOKUPS_IN_ROOM = 256
};

static struct {
    struct gt_safe_file file;
    struct gt_frame_space space;
    struct gt_chunk_header header;
    char link[PATH_MAX]; /* the path in the LINK chunk; empty if there is no buffer file */
    bool linked;
    uint64_t losses;                      /* the bits of enum gt_loss */
    blkcnt_t blocks;                      /* the file's disk blocks at the last check */
    uint64_t name_due_ns;                 /* when the file's name is looked up next */
    uint64_t disk_bytes;                  /* the size that the disk allows the file */
    uint64_t disk_due_ns, disk_due_bytes; /* `disk_bytes` holds until this time and file size */
    uint64_t quota_bytes; /* the size at which the file reached the user's quota, or 0 */
    bool abandoned;
    bool warned_of_write;
    _Atomic bool warned_of_buffer;
} trace;

static const char *cause_of(int error) {
    return error == EFBIG    ? "the file-size limit (ulimit -f) is reached"
           : error == ENODEV ? "no file system here has safe shared mappings"
                             : strerror(error);
}

/* The third chunk is a LINK for as long as there is a buffer file. */
static struct gt_chunk_header third_header(void) {
    struct gt_chunk_header header = {.tag = trace.linked ? GT_TAG_LINK : GT_TAG_PAD, .status = {0}};
    header.link.losses = trace.losses;
    gt_chunk_header_seal(&header, (uint32_t)strlen(trace.link));
    return header;
}

static int write_third_header(void) {
    struct gt_chunk_header header = third_header();
    return gt_safe_file_write(&trace.file, &header, sizeof header, GT_HEADER_BYTES);
}

/* Writes the chunks that come before the data frames, and sets the file's end after them. They go
 * in one write, so that a kill cannot leave a part of them. */
static int write_start(const struct gt_status *status) {
    struct {
        struct gt_chunk_header file, status, link;
        char path[PATH_MAX];
    } start = {.file = trace.header,
               .status = {.tag = GT_TAG_STATUS, .status = *status},
               .link = third_header()};
    size_t length = strlen(trace.link);
    memcpy(start.path, trace.link, length);
    gt_chunk_header_seal(&start.status, 0);
    trace.file.end = GT_HEADER_BYTES + sizeof start.link + length;
    return gt_safe_file_write(&trace.file, &start, trace.file.end, 0);
}

static int create_files(void) {
    int fd = gt_trace_name_create(gt_run_id(), trace.file.path);
    if (fd < 0) {
        return errno;
    }
    int error = gt_safe_file_adopt(&trace.file, fd);
    if (!error && !gt_chunk_header_read(trace.file.fd, 0, GT_TAG_FILE, &trace.header)) {
        error = EIO;
    }
    if (!error) {
        /* A reader that finds the trace unlocked, however briefly, takes the process for dead. */
        gt_safe_file_keep_lock(&trace.file);
        const char *link = gt_buffer_map_open(trace.file.path, &trace.header);
        memcpy(trace.link, link ? link : "", link ? strlen(link) : 0);
        trace.linked = link != NULL;
        gt_buffer_map_set_trace(trace.file.path, trace.file.inode);
        error = write_start(&(struct gt_status){.alive_ns = gt_now_ns()});
    }
    if (error) {
        gt_buffer_map_remove();
        gt_safe_file_close(&trace.file);
        unlink(trace.file.path);
    }
    return error;
}

bool gt_trace_file_open(void) {
    gt_leftovers_sweep_temporary();
    int error = create_files();
    if (error) {
        gt_log("cannot create %s: %s; the program runs on untraced", trace.file.path,
               cause_of(error));
        gt_log_to_launcher(GT_RUN_NO_TRACE, cause_of(error));
        return false;
    }
    gt_log_to_launcher(GT_RUN_TRACE, trace.file.path);
    /* It is enough that one rank of a job lists the directory, which may be large and remote. */
    if (gt_config.rank_plus_1 <= 1) {
        gt_leftovers_sweep_beside(trace.file.path);
    }
    return true;
}

const char *gt_trace_file_path(void) {
    return trace.file.path;
}

struct gt_buffer *gt_trace_file_add_buffer(enum gt_buffer_role role, bool *in_file) {
    int error = 0;
    struct gt_buffer *buffer = gt_buffer_map_new(role, &error);
    *in_file = !error;
    if (error && !atomic_exchange(&trace.warned_of_buffer, true)) {
        gt_log("cannot keep buffers in a file: %s; a kill would lose the last calls",
               cause_of(error));
    }
    return buffer;
}

bool gt_trace_file_has_buffers_beside(void) {
    return trace.linked && *basename(trace.link) == '.';
}

/* Notes in the file why data frames are gone. Returns whether that reason is new. */
static bool add_loss(enum gt_loss loss) {
    bool is_new = !(trace.losses & loss);
    if (is_new) {
        trace.losses |= loss;
        write_third_header();
    }
    return is_new;
}

/* Closing the file frees its disk space, if it has no name and nobody else has it open. */
static enum gt_trace_file_state abandon(const char *what_happened) {
    gt_log("%s was %s; the program runs on, and nothing more is recorded", trace.file.path,
           what_happened);
    trace.abandoned = true;
    trace.warned_of_buffer = true;
    gt_safe_file_close(&trace.file);
    gt_buffer_map_remove();
    return GT_TRACE_FILE_ABANDONED;
}

/* Follows a rename of the file, and returns whether the file was deleted. NFS and FUSE delete an
 * open file by giving it a hidden name. */
static bool is_deleted(const struct stat *found) {
    uint64_t now = gt_now_ns();
    if (found->st_nlink && now < trace.name_due_ns) {
        return false;
    }
    trace.name_due_ns = now + LOOKUP_NS;
    if (!gt_safe_file_follow_rename(&trace.file)) {
        return !found->st_nlink && !gt_safe_file_is_in_place(&trace.file);
    }
    gt_buffer_map_set_trace(trace.file.path, trace.file.inode);
    const char *name = strrchr(trace.file.path, '/') + 1;
    return strncmp(name, ".nfs", strlen(".nfs")) == 0 ||
           strncmp(name, ".fuse_hidden", strlen(".fuse_hidden")) == 0;
}

/* Returns whether the file has its header, its size and no new hole. The size is tested by reading
 * across the end, because a network file system may report an old one. */
static bool looks_unchanged(const struct stat *found) {
    char last[2];
    int fd = trace.file.fd;
    enum gt_content content = gt_chunk_identify(fd, trace.header.file.trace);
    ssize_t got = pread(fd, last, sizeof last, (off_t)trace.file.end - 1);
    off_t hole =
        found->st_blocks < trace.blocks && !trace.quota_bytes ? lseek(fd, 0, SEEK_HOLE) : -1;
    trace.blocks = found->st_blocks;
    return content == GT_CONTENT_UNREADABLE || got < 0 ||
           (content == GT_CONTENT_OURS && got == 1 && (hole < 0 || hole >= (off_t)trace.file.end));
}

static enum gt_trace_file_state repair(const struct gt_status *status) {
    uint64_t kept_bytes = trace.space.kept_bytes;
    gt_sleep_ns(SETTLE_NS);
    if (gt_safe_file_verify(&trace.file)) {
        return GT_TRACE_FILE_UNCHANGED;
    }
    if (gt_chunk_identify(trace.file.fd, trace.header.file.trace) == GT_CONTENT_FOREIGN) {
        return abandon("overwritten");
    }
    /* After a failure here, the next check finds the file changed and tries again. */
    write_start(status);
    gt_frame_space_rescan(&trace.space, &trace.file);
    trace.blocks = 0;
    trace.disk_due_ns = 0;
    if (trace.space.kept_bytes < kept_bytes && add_loss(GT_LOSS_TRUNCATED)) {
        gt_log("%s was truncated; recording goes on in it", trace.file.path);
    }
    return GT_TRACE_FILE_REPAIRED;
}

enum gt_trace_file_state gt_trace_file_check(const struct gt_status *status) {
    struct stat found;
    if (trace.abandoned) {
        return GT_TRACE_FILE_ABANDONED;
    }
    if (gt_safe_file_verify(&trace.file) || fstat(trace.file.fd, &found)) {
        return GT_TRACE_FILE_UNCHANGED; /* the next write fails, and reports why */
    }
    if (is_deleted(&found)) {
        return abandon("deleted or replaced");
    }
    return looks_unchanged(&found) ? GT_TRACE_FILE_UNCHANGED : repair(status);
}

static void look_up_disk_space(void) {
    uint64_t now = gt_now_ns();
    uint64_t end = trace.file.end;
    if ((now >= trace.disk_due_ns || end > trace.disk_due_bytes) &&
        gt_safe_file_verify(&trace.file) == 0) {
        uint64_t room = trace.quota_bytes ? 0 : gt_disk_space_room(trace.file.fd, end);
        trace.disk_bytes = trace.quota_bytes > end ? trace.quota_bytes : end + room;
        trace.disk_due_bytes = end + room / LOOKUPS_IN_ROOM;
        trace.disk_due_ns = now + LOOKUP_NS;
    }
}

static uint64_t max_size_bytes(void) {
    return gt_config.max_bytes ? gt_config.max_bytes : UINT64_MAX;
}

uint64_t gt_trace_file_limit_bytes(void) {
    look_up_disk_space();
    return trace.disk_bytes < max_size_bytes() ? trace.disk_bytes : max_size_bytes();
}

/* Segments must stand alone well before the first is dropped, so that those which stay do. */
bool gt_trace_file_may_drop(void) {
    return gt_config.max_bytes || gt_trace_file_limit_bytes() / 4 < trace.file.end;
}

static int put_within_limits(struct gt_text chunk, uint64_t segment) {
    uint64_t limit_bytes = gt_trace_file_limit_bytes();
    trace.space.limit_bytes = limit_bytes < GT_SMALLEST_RING_BYTES ? UINT64_MAX : limit_bytes;
    trace.space.hard_limit_bytes = trace.disk_bytes ? trace.disk_bytes : UINT64_MAX;
    return gt_frame_space_put(&trace.space, &trace.file, chunk, segment);
}

bool gt_trace_file_put_frame(struct gt_text chunk, uint64_t segment) {
    trace.space.has_dropped = false;
    int error = put_within_limits(chunk, segment);
    /* A user's quota shows only when it is reached, so the reserve is made by giving space back. */
    if (error == EDQUOT && !trace.quota_bytes && trace.file.end >= GT_SMALLEST_RING_BYTES) {
        trace.disk_bytes = trace.quota_bytes = trace.file.end;
        gt_frame_space_shrink(&trace.space, &trace.file, trace.space.kept_bytes / 2, segment);
        error = put_within_limits(chunk, segment);
    }
    if (trace.space.has_dropped && trace.disk_bytes < max_size_bytes() &&
        add_loss(GT_LOSS_DISK_SPACE)) {
        gt_log("the disk is nearly full; %s stops growing, and keeps only its newest part",
               trace.file.path);
    }
    /* A file that is at its limit makes room when the writer tries again with a new segment. */
    bool makes_room = error == ENOSPC && trace.space.kept.count &&
                      trace.file.end + chunk.size > trace.space.limit_bytes;
    if (error && !makes_room && !trace.warned_of_write) {
        trace.warned_of_write = true;
        gt_log("cannot write to %s: %s; the program runs on, and the trace counts the calls "
               "that it misses",
               trace.file.path, cause_of(error));
    }
    trace.disk_due_ns = error ? 0 : trace.disk_due_ns;
    return !error;
}

void gt_trace_file_put_status(const struct gt_status *status) {
    struct gt_chunk_header header = {.tag = GT_TAG_STATUS, .status = *status};
    if (gt_safe_file_write_header(&trace.file, header, 0, GT_STATUS_OFFSET) == 0) {
        gt_buffer_map_set_status(status);
    }
    /* Only now is the trace's time recent enough to judge the control file's age by. */
    gt_control_channel_look(&trace.file, trace.header.file.trace);
}

bool gt_trace_file_close(bool drained) {
    /* A thread that needs a buffer after this point gets one in anonymous memory, without a
     * warning. */
    trace.warned_of_buffer = true;
    if (trace.abandoned) {
        return false;
    }
    gt_safe_file_follow_rename(&trace.file);
    gt_control_channel_close(&trace.file, trace.header.file.trace);
    trace.linked &= !drained;
    if (drained && write_third_header() == 0) {
        gt_buffer_map_remove();
    }
    return true;
}

void gt_trace_file_reset_after_fork(void) {
    gt_buffer_map_reset_after_fork();
    gt_control_channel_reset_after_fork();
    gt_safe_file_close(&trace.file);
    memset(&trace, 0, sizeof trace);
}
