/* The control file, through which `gtrace control` changes the settings of a running process.
 *
 * The command creates the file beside the trace, with a request in it. The process looks for it
 * many times a second, and writes its reply after the request. The command then removes the file.
 * So it exists only for a moment, and it holds one request at a time.
 *
 * The process obeys only a file that its own user or root owns, and that nobody else may write. It
 * reads the file and never maps it, so nothing that happens to the file can harm the process. */
#ifndef GT_FORMATS_TRACE_CONTROL_FILE_H
#define GT_FORMATS_TRACE_CONTROL_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "formats/trace/schema.h"

#define GT_CONTROL_FILE ".gtrace.%016" PRIx64 ".control" /* with the trace's id */

/* How long a change lasts. */
#define GT_FOREVER UINT64_MAX
#define GT_DEFAULT_CHANGE_NS (60 * UINT64_C(1000000000))

enum {
    /* A command keeps touching its file, so one of this age was left by a command that died. */
    GT_CONTROL_STALE_SECONDS = 3
};

enum gt_control_flag {
    /* First return every setting to what the process was started with. */
    GT_CONTROL_RESET = 1,
    /* End any --delay, and count --duration and the capture ranges from now, even if they were
     * over. */
    GT_CONTROL_RESTART_SCHEDULE = 2,
};

/* A zeroed request changes nothing, and only asks for the reply.
 *
 * Each setting has a *lasting* value, which at first is the one that the process was started with.
 * A change that is GT_FOREVER replaces that. Any other change holds for its time, and then the
 * lasting value returns. A change of a setting replaces any earlier one that still holds. */
struct gt_control_request {
    uint64_t flags;                      /* the bits of enum gt_control_flag */
    uint64_t values_plus_1[GT_SETTINGS]; /* 0 leaves a setting as it is */
    /* With 0, a value that the process was started with is GT_FOREVER, and any other lasts for
     * GT_DEFAULT_CHANGE_NS. */
    uint64_t for_ns;
};

/* Why a process made none of a request's changes. */
enum gt_refusal {
    GT_REFUSED_NOTHING,
    GT_REFUSED_UNKNOWN,  /* it does not know a value or a flag */
    GT_REFUSED_NO_GATES, /* it was not started with --timing=precise */
};

struct gt_setting_state {
    uint64_t value, lasting, started;
    uint64_t left_ns; /* until `lasting` returns; 0 if `value` is lasting */
};

/* The state of the process after the request. */
struct gt_control_reply {
    uint64_t refusal;
    uint64_t pid, rank_plus_1;
    uint64_t is_recording; /* the recording window is open */
    struct gt_setting_state settings[GT_SETTINGS];
    char host[72];
};

/* What the file holds. It ends after `request_check` until the process has replied. */
struct gt_control_file {
    uint64_t trace; /* the id of the trace that the request is for */
    uint64_t nonce; /* tells this request from others */
    struct gt_control_request request;
    uint64_t request_check;
    struct gt_control_reply reply;
    uint64_t reply_check;
};

enum gt_control_stage {
    GT_CONTROL_INVALID, /* it is not written yet, or is damaged, or is for another trace */
    GT_CONTROL_ASKED,
    GT_CONTROL_ANSWERED,
};

/* Sets `path` to that of the control file of the trace with this path and id. Returns false if it
 * is too long. */
bool gt_control_file_path(char path[PATH_MAX], const char *trace_path, uint64_t trace);

/* The age is judged by the trace, which its process keeps writing, so that the clocks of different
 * hosts do not matter. */
static inline bool gt_control_file_is_stale(const struct stat *file, const struct stat *trace) {
    return file->st_mtime < trace->st_mtime - GT_CONTROL_STALE_SECONDS;
}

enum gt_control_stage gt_control_file_read(int fd, uint64_t trace, struct gt_control_file *file);

/* These two set their part's checksum and write that part. They return 0 or an errno value. */
int gt_control_file_ask(int fd, struct gt_control_file *file);
int gt_control_file_answer(int fd, struct gt_control_file *file);

#endif
