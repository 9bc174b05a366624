#include "preload/process/lifecycle.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "formats/util/secrets.h"
#include "preload/base/clock_identity.h"
#include "preload/base/config.h"
#include "preload/base/dl_guard.h"
#include "preload/base/launcher_log.h"
#include "preload/base/log.h"
#include "preload/output/queue.h"
#include "preload/output/trace_file.h"
#include "preload/output/trace_name.h"
#include "preload/output/writer.h"
#include "preload/process/live_settings.h"
#include "preload/python/stacks.h"
#include "preload/record/names.h"
#include "preload/record/pending_allocations.h"
#include "preload/record/pending_records.h"
#include "preload/record/thread.h"
#include "preload/record/window.h"
#include "preload/stack/stacks.h"
#include "preload/stack/unwinder.h"
#include "preload/timing/control.h"
#include "preload/timing/late_start.h"
#include "preload/torch/backward.h"

static struct gt_lock start_lock; /* held while the trace is being begun */
static pthread_once_t prepared = PTHREAD_ONCE_INIT;
static _Atomic pid_t recording_pid;
static bool inherited;
static _Atomic bool awaits_annotation; /* in a forked child: an annotation will begin the trace */

/* Returns whether this process has an open trace. The pid is compared because a child of vfork or
 * of a raw clone has the parent's state, and no fork handler has reset it. */
static bool is_recording(void) {
    enum gt_phase phase = gt_phase;
    return (phase == GT_PHASE_RECORDING || phase == GT_PHASE_ANNOTATING) &&
           recording_pid == getpid();
}

/* Quotes `text` as one word for a shell. It is truncated if it does not fit in `capacity`. */
static void quote(const char *text, char *word, size_t capacity) {
    static const char apostrophe[] = "'\\''";
    bool plain = !strpbrk(text, " \t\"$&'()*;<>?[\\]`{|}~#!");
    char *at = stpcpy(word, plain ? "" : "'");
    for (; *text && at + sizeof apostrophe < word + capacity; text++) {
        at = *text == '\'' ? stpcpy(at, apostrophe) : mempcpy(at, text, 1);
    }
    stpcpy(at, plain ? "" : "'");
}

static void explain_empty_trace(void) {
    const char *reason = gt_window_complaint();
    if (reason && *gt_config_run_key()) {
        gt_log_to_launcher(GT_RUN_NO_WINDOW, reason);
    } else if (reason && gt_config.rank_plus_1 <= 1) {
        gt_log("nothing was recorded in this process: %s", reason);
    }
}

static void print_closing_message(void) {
    char word[PATH_MAX];
    const char *path = gt_trace_file_path();
    size_t directory = strlen(gt_config.directory);
    explain_empty_trace();
    if (gt_config.quiet) {
        return;
    }
    /* Print the path relative to gt_config.directory where possible, unless the result would begin
     * with '-' or '/'. */
    if (strncmp(path, gt_config.directory, directory) == 0 && path[directory] == '/' &&
        path[directory + 1] != '-' && path[directory + 1] != '/') {
        path += directory + 1;
    }
    quote(path, word, sizeof word);
    gt_log("wrote %s; next: gtrace stats %s", path, word);
}

void gt_lifecycle_end(enum gt_ending ending, unsigned code) {
    if (!is_recording()) {
        return;
    }
    int saved_errno = errno;
    if (ending != GT_ENDING_NONE && gt_phase == GT_PHASE_RECORDING) {
        gt_timing_drain_all(ending == GT_ENDING_EXIT);
    }
    if (ending != GT_ENDING_EXIT) {
        gt_writer_flush(ending, code);
    } else if (atomic_exchange(&gt_phase, GT_PHASE_OVER) != GT_PHASE_OVER) {
        gt_writer_flush(ending, code & 0xff);
    }
    errno = saved_errno;
}

void gt_lifecycle_exec_failed(void) {
    gt_lifecycle_end(GT_ENDING_NONE, 0);
}

static void drain_before_driver(int status, void *unused) {
    (void)status;
    (void)unused;
    if (is_recording() && gt_phase == GT_PHASE_RECORDING) {
        gt_late_start_forbid();
        gt_timing_drain_all(true);
        gt_timing_await_stop();
    }
}

/* This exit handler is registered at load, so it runs last, after the destructors that may still
 * free GPU memory. */
static void close_at_exit(int status, void *unused) {
    (void)unused;
    if (is_recording() && !gt_reentry_depth) {
        gt_reentry_depth++;
        gt_window_poll(gt_now_ns());
        gt_reentry_depth--;
    }
    gt_lifecycle_end(GT_ENDING_EXIT, (unsigned)status);
}

/* Runs in the child of a fork, which has the parent's buffers and perhaps its held locks, but none
 * of gtrace's threads. It must be async-signal-safe, so the modules abandon their memory instead of
 * freeing it. */
static void reset_in_child(void) {
    int saved_errno = errno;
    inherited |= gt_phase != GT_PHASE_DORMANT;
    gt_phase = gt_timing_has_thread() ? GT_PHASE_OVER : GT_PHASE_DORMANT;
    awaits_annotation = inherited && gt_config.traces_forks && gt_config.annotates;
    start_lock = (struct gt_lock){0};
    gt_config_set_origin();
    gt_queue_reset_after_fork();
    gt_trace_file_reset_after_fork();
    gt_thread_reset_after_fork();
    gt_stacks_reset_after_fork();
    gt_python_reset_after_fork();
    gt_torch_backward_reset_after_fork();
    gt_open_ranges_reset_after_fork(inherited);
    gt_pending_allocations_reset_after_fork();
    gt_window_reset_after_fork();
    gt_pending_records_reset_after_fork();
    if (gt_recording_reset_after_fork()) {
        gt_names_reset_after_fork();
    }
    errno = saved_errno;
}

static void prepare(void) {
    gt_config_prepare();
    gt_log_prepare();
    gt_window_prepare();
    gt_dl_guard_prepare();
    pthread_atfork(NULL, NULL, reset_in_child);
    on_exit(close_at_exit, NULL);
}

__attribute__((constructor)) void gt_lifecycle_prepare(void) {
    int saved_errno = errno;
    pthread_once(&prepared, prepare);
    errno = saved_errno;
}

static size_t read_command(char *command, size_t capacity) {
    size_t size = 0;
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        size = strnlen(program_invocation_name, capacity);
        memcpy(command, program_invocation_name, size);
        return size;
    }
    for (ssize_t got; size < capacity && (got = read(fd, command + size, capacity - size)) > 0;) {
        size += (size_t)got;
    }
    close(fd);
    return size;
}

static void define_process(void) {
    static char command[GT_MAX_COMMAND_BYTES];
    size_t size = gt_mask_secrets(command, read_command(command, sizeof command));
    gt_define(&(struct gt_record){GT_REC_PROCESS, .process = {
                                                      .pid = (uint64_t)getpid(),
                                                      .parent_pid = (uint64_t)getppid(),
                                                      .rank_plus_1 = gt_config.rank_plus_1,
                                                      .origin_ns = gt_config.origin_ns,
                                                      .origin_unix_ns = gt_config.origin_unix_ns,
                                                      .max_bytes = gt_config.max_bytes,
                                                      .timing_mode = gt_config.mode,
                                                      .clock = gt_clock_identity(),
                                                      .backtrace = gt_config.backtrace,
                                                      .name_number = gt_trace_name_number(),
                                                      .command = {command, size},
                                                      .host = gt_text_of(gt_config.host),
                                                      .writer = gt_text_of("gtrace " GT_VERSION),
                                                  }});
}

static bool begin_trace(void) {
    gt_lifecycle_prepare();
    awaits_annotation = false;
    gt_config_read();
    if (!gt_trace_file_open()) {
        return false;
    }
    int error = gt_queue_start() ? gt_writer_start(print_closing_message) : ENOMEM;
    if (error) {
        gt_log("cannot start recording: %s; the program runs on untraced", strerror(error));
        return false;
    }
    define_process();
    gt_window_go_live();
    gt_live_settings_start();
    recording_pid = getpid();
    return true;
}

bool gt_lifecycle_start(void) {
    gt_lock(&start_lock);
    if (gt_phase == GT_PHASE_DORMANT) {
        gt_phase = begin_trace() ? GT_PHASE_RECORDING : GT_PHASE_OVER;
    }
    gt_unlock(&start_lock);
    if (gt_phase == GT_PHASE_RECORDING && gt_config.backtrace != GT_BACKTRACE_NONE) {
        gt_unwinder_prepare();
    }
    return gt_phase == GT_PHASE_RECORDING;
}

GT_COLD void gt_lifecycle_annotated(void) {
    gt_lifecycle_prepare();
    if (awaits_annotation) {
        gt_lock(&start_lock);
        if (awaits_annotation) {
            gt_phase = GT_PHASE_DORMANT;
            gt_phase = begin_trace() ? GT_PHASE_ANNOTATING : GT_PHASE_OVER;
        }
        gt_unlock(&start_lock);
    }
}

bool gt_lifecycle_inherited(void) {
    return inherited;
}

void gt_lifecycle_driver_started(_Atomic bool *registered) {
    if (!*registered && !atomic_exchange(registered, true)) {
        on_exit(drain_before_driver, NULL);
    }
}
