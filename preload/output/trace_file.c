#include "preload/output/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/base/config.h"
#include "preload/base/launcher_log.h"
#include "preload/base/log.h"
#include "preload/base/os.h"
#include "preload/base/run_id.h"
#include "preload/output/buffer_map.h"
#include "preload/output/frame_space.h"
#include "preload/output/trace_name.h"

#define STALL_WAIT_NS GT_SECOND

/* The writer holds `lock` for as long as the disk takes, so the program's threads must be able to
 * get a buffer without it. Whoever needs both locks takes `buffers_lock` first. */
static struct store {
    struct gt_lock lock;         /* for `trace`, `space` and `link_bytes` */
    struct gt_lock buffers_lock; /* for `local`, `buffers` and `stalled` */
    struct gt_chunk_header header;
    struct gt_safe_file trace;
    struct gt_safe_file local; /* holds the buffers where the trace itself cannot be mapped */
    struct gt_frame_space space;
    uint32_t link_bytes; /* of the path to `local` in the trace; 0 if it has none */
    uint64_t buffers;
    bool stalled; /* the last wait for `lock` ran out */
    _Atomic bool mappable, warned, buffers_elsewhere;
} self;

static const char *cause_of(int error) {
    return error == EFBIG ? "the file-size limit (ulimit -f) is reached" : strerror(error);
}

static int write_header(struct gt_safe_file *file, const struct gt_status *status) {
    struct gt_chunk_header labels[] = {self.header, {.tag = GT_TAG_STATUS, .status = *status}};
    gt_chunk_header_seal(&labels[0], 0);
    gt_chunk_header_seal(&labels[1], 0);
    return gt_safe_file_append(file, labels, sizeof labels);
}

static void remove_local(void) {
    if (self.local.open && gt_safe_file_is_in_place(&self.local)) {
        unlink(self.local.path);
    }
    gt_safe_file_close(&self.local);
}

/* Only before the first buffer, since the link has a fixed place. */
static void move_buffers_to_local_file(void) {
    struct {
        struct gt_chunk_header label;
        char path[PATH_MAX];
    } link = {.label = {.tag = GT_TAG_LINK, .status = {0}}};
    self.mappable = false;
    if (!gt_buffer_map_create_local(&self.local, self.header.file.trace)) {
        return;
    }
    size_t length = strlen(self.local.path);
    memcpy(link.path, self.local.path, length);
    gt_chunk_header_seal(&link.label, (uint32_t)length);
    if (write_header(&self.local, &(struct gt_status){0}) ||
        gt_safe_file_append(&self.trace, &link, sizeof link.label + length)) {
        remove_local();
    } else {
        self.link_bytes = (uint32_t)length;
    }
}

static int create_trace(void) {
    uint64_t run = gt_run_id();
    uint64_t own[] = {run, (uint64_t)getpid(), gt_clock_ns(CLOCK_REALTIME)};
    self.header = (struct gt_chunk_header){.tag = GT_TAG_FILE, .status = {0}};
    self.header.file.version = GT_FORMAT_VERSION;
    self.header.file.run = run;
    self.header.file.trace = gt_hash_bytes(GT_HASH_START, own, sizeof own);
    int fd = gt_trace_name_create(run, self.trace.path);
    if (fd < 0) {
        return errno;
    }
    int error = gt_safe_file_adopt(&self.trace, fd);
    error = error ? error : write_header(&self.trace, &(struct gt_status){.alive_ns = gt_now_ns()});
    if (error) {
        gt_safe_file_close(&self.trace);
        unlink(self.trace.path);
    }
    return error;
}

bool gt_trace_file_open(void) {
    int error = create_trace();
    if (error) {
        gt_log("cannot create %s: %s; the program runs on untraced", self.trace.path,
               cause_of(error));
        gt_log_to_launcher(GT_RUN_NO_TRACE, cause_of(error));
        return false;
    }
    gt_log_to_launcher(GT_RUN_TRACE, self.trace.path);
    self.space.max_bytes = gt_config.max_bytes ? gt_config.max_bytes - GT_HEADER_BYTES : 0;
    self.mappable = true;
    if (!gt_buffer_map_is_safe(self.trace.fd)) {
        move_buffers_to_local_file();
    }
    return true;
}

const char *gt_trace_file_path(void) {
    return self.trace.path;
}

static void warn_of_memory_buffer(int error) {
    const char *cause = error == ENODEV      ? "the file system has no safe shared mappings"
                        : error == ETIMEDOUT ? "the disk is not answering"
                                             : cause_of(error);
    if (!atomic_exchange(&self.warned, true)) {
        gt_log("cannot keep buffers in %s: %s; calls may be lost, and the trace counts those "
               "unless the program is killed",
               self.trace.path, cause);
    }
}

/* Returns NULL with errno set. */
static struct gt_buffer *add_buffer_to_trace(uint64_t id, enum gt_buffer_role role) {
    self.stalled = !gt_lock_within(&self.lock, self.stalled ? 0 : STALL_WAIT_NS);
    if (self.stalled) {
        errno = ETIMEDOUT;
        return NULL;
    }
    errno = ENODEV;
    struct gt_buffer *buffer = self.mappable ? gt_buffer_map_in_file(&self.trace, id, role) : NULL;
    int error = errno;
    if (!buffer && id == 1 && error != ENOSPC && error != EDQUOT && error != EFBIG) {
        move_buffers_to_local_file();
    }
    gt_unlock(&self.lock);
    errno = error;
    return buffer;
}

struct gt_buffer *gt_trace_file_add_buffer(enum gt_buffer_role role, bool *in_file) {
    gt_lock(&self.buffers_lock);
    uint64_t id = ++self.buffers;
    errno = ENODEV;
    struct gt_buffer *buffer = self.mappable ? add_buffer_to_trace(id, role) : NULL;
    if (!buffer) {
        self.buffers_elsewhere = true;
        buffer = self.local.open ? gt_buffer_map_in_file(&self.local, id, role) : NULL;
    }
    *in_file = buffer != NULL;
    if (!buffer) {
        warn_of_memory_buffer(errno);
        buffer = gt_buffer_map_in_memory(id, role);
    }
    gt_unlock(&self.buffers_lock);
    return buffer;
}

bool gt_trace_file_holds_buffers(void) {
    return !self.buffers_elsewhere;
}

bool gt_trace_file_put_frame(struct gt_text chunk, uint64_t segment) {
    gt_lock(&self.lock);
    int error = gt_frame_space_put(&self.space, &self.trace, chunk, segment);
    if (error && !atomic_exchange(&self.warned, true)) {
        gt_log("cannot write to %s: %s; the program runs on, and the trace counts the calls "
               "that it misses",
               self.trace.path, cause_of(error));
    }
    gt_unlock(&self.lock);
    return !error;
}

void gt_trace_file_put_status(const struct gt_status *status) {
    gt_lock(&self.lock);
    gt_safe_file_write_header(&self.trace,
                              (struct gt_chunk_header){.tag = GT_TAG_STATUS, .status = *status}, 0,
                              GT_STATUS_OFFSET);
    gt_unlock(&self.lock);
}

/* Returns whether the trace has a link, which now has this tag. */
static bool relabel_link(enum gt_tag tag) {
    gt_lock(&self.lock);
    bool done =
        self.link_bytes &&
        gt_safe_file_write_header(&self.trace, (struct gt_chunk_header){.tag = tag, .status = {0}},
                                  self.link_bytes, GT_HEADER_BYTES) == 0;
    gt_unlock(&self.lock);
    return done;
}

void gt_trace_file_unlink_buffers(void) {
    if (relabel_link(GT_TAG_PAD)) {
        gt_lock(&self.buffers_lock);
        remove_local();
        gt_unlock(&self.buffers_lock);
    }
}

void gt_trace_file_relink_buffers(void) {
    relabel_link(GT_TAG_LINK);
}

/* Truncating would be SIGBUS for a thread that is still appending, so the frames move to a new
 * file, which then takes the name. If any step fails, the old one stays, and is as good. */
static void replace_with_copy(const struct gt_status *status) {
    struct gt_safe_file copy = {0};
    struct stat original;
    int directory = (int)(strrchr(self.trace.path, '/') - self.trace.path);
    if (gt_safe_file_verify(&self.trace) || fstat(self.trace.fd, &original) ||
        snprintf(copy.path, sizeof copy.path, "%.*s/.gtrace-%016" PRIx64, directory,
                 self.trace.path, self.header.file.trace) >= PATH_MAX) {
        return;
    }
    int fd = open(copy.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        return;
    }
    bool done = gt_safe_file_adopt(&copy, fd) == 0 &&
                fchmod(copy.fd, original.st_mode & 0777) == 0 && write_header(&copy, status) == 0 &&
                gt_frame_space_copy(&self.space, &self.trace, &copy) == 0 &&
                gt_safe_file_is_in_place(&self.trace) && rename(copy.path, self.trace.path) == 0;
    if (!done) {
        unlink(copy.path);
    }
    gt_safe_file_close(&copy);
}

void gt_trace_file_compact(const struct gt_status *status) {
    /* A thread that starts from here on gets a buffer in memory, with no warning. */
    self.warned = true;
    bool has_buffers = atomic_exchange(&self.mappable, false);
    gt_trace_file_unlink_buffers();
    gt_lock(&self.lock);
    if (has_buffers || self.space.max_bytes) {
        replace_with_copy(status);
    }
    gt_unlock(&self.lock);
}

void gt_trace_file_reset_after_fork(void) {
    gt_safe_file_close(&self.trace);
    gt_safe_file_close(&self.local);
    memset(&self, 0, sizeof self);
}
