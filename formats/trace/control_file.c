#include "formats/trace/control_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "formats/trace/record.h"

#define REQUEST_BYTES offsetof(struct gt_control_file, reply)

bool gt_control_file_path(char path[PATH_MAX], const char *trace_path, uint64_t trace) {
    const char *slash = strrchr(trace_path, '/');
    return snprintf(path, PATH_MAX, "%.*s" GT_CONTROL_FILE,
                    slash ? (int)(slash + 1 - trace_path) : 0, trace_path, trace) < PATH_MAX;
}

static uint64_t request_check(const struct gt_control_file *file) {
    return gt_hash_bytes(GT_HASH_START, file, offsetof(struct gt_control_file, request_check));
}

static uint64_t reply_check(const struct gt_control_file *file) {
    return gt_hash_bytes(GT_HASH_START, file, offsetof(struct gt_control_file, reply_check));
}

enum gt_control_stage gt_control_file_read(int fd, uint64_t trace, struct gt_control_file *file) {
    ssize_t got = pread(fd, file, sizeof *file, 0);
    if (got < (ssize_t)REQUEST_BYTES || file->trace != trace ||
        file->request_check != request_check(file)) {
        return GT_CONTROL_INVALID;
    }
    return got == (ssize_t)sizeof *file && file->reply_check == reply_check(file)
               ? GT_CONTROL_ANSWERED
               : GT_CONTROL_ASKED;
}

/* Writing past RLIMIT_FSIZE would raise SIGXFSZ. */
static int write_part(int fd, const struct gt_control_file *file, size_t from, size_t to) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && to > limit.rlim_cur) {
        return EFBIG;
    }
    ssize_t written = pwrite(fd, (const char *)file + from, to - from, (off_t)from);
    return written == (ssize_t)(to - from) ? 0 : written < 0 ? errno : ENOSPC;
}

int gt_control_file_ask(int fd, struct gt_control_file *file) {
    file->request_check = request_check(file);
    return write_part(fd, file, 0, REQUEST_BYTES);
}

int gt_control_file_answer(int fd, struct gt_control_file *file) {
    file->reply_check = reply_check(file);
    return write_part(fd, file, REQUEST_BYTES, sizeof *file);
}
