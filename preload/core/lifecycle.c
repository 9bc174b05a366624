#include "preload/core/lifecycle.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/core/config.h"
#include "preload/core/poller.h"
#include "preload/core/queue.h"
#include "preload/core/say.h"
#include "preload/core/scope.h"
#include "preload/core/store.h"
#include "preload/core/writer.h"

_Atomic enum gt_phase gt_phase;

static struct gt_lock start_lock;
static pthread_once_t prepared = PTHREAD_ONCE_INIT;
static _Atomic pid_t recording_pid;
static bool inherited;

/* A child made by vfork or a raw clone shares our state, but not our pid. */
static bool is_recording(void) {
    return gt_phase == GT_PHASE_RECORDING && recording_pid == getpid();
}

/* As one word for a shell. A word that does not fit is cut short. */
static void quote(const char *text, char *word, size_t capacity) {
    static const char apostrophe[] = "'\\''";
    bool plain = !strpbrk(text, " \t\"$&'()*;<>?[\\]`{|}~#!");
    char *at = stpcpy(word, plain ? "" : "'");
    for (; *text && at + sizeof apostrophe < word + capacity; text++) {
        at = *text == '\'' ? stpcpy(at, apostrophe) : mempcpy(at, text, 1);
    }
    stpcpy(at, plain ? "" : "'");
}

static void announce(void) {
    char word[PATH_MAX];
    const char *path = gt_store_path();
    size_t directory = strlen(gt_config.directory);
    if (gt_config.quiet) {
        return;
    }
    if (strncmp(path, gt_config.directory, directory) == 0 && path[directory] == '/' &&
        path[directory + 1] != '-' && path[directory + 1] != '/') {
        path += directory + 1;
    }
    quote(path, word, sizeof word);
    gt_say("wrote %s; next: gtrace stats %s", path, word);
}

void gt_lifecycle_end(enum gt_ending ending, unsigned code) {
    if (!is_recording()) {
        return;
    }
    int saved_errno = errno;
    if (ending != GT_ENDING_NONE) {
        gt_poller_drain_all(ending == GT_ENDING_EXIT);
    }
    if (ending != GT_ENDING_EXIT) {
        gt_writer_flush(ending, code);
    } else if (atomic_exchange(&gt_phase, GT_PHASE_OVER) == GT_PHASE_RECORDING) {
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
    if (is_recording()) {
        gt_poller_drain_all(true);
        gt_poller_await_stop();
    }
}

/* Registered at load, so it runs last, after destructors that may still free GPU memory. */
static void close_at_exit(int status, void *unused) {
    (void)unused;
    gt_lifecycle_end(GT_ENDING_EXIT, (unsigned)status);
}

/* The child has the parent's buffers and perhaps its locks, but none of our threads. */
static void forget_in_child(void) {
    int saved_errno = errno;
    inherited |= gt_phase != GT_PHASE_DORMANT;
    gt_phase = gt_poller_was_started() ? GT_PHASE_OVER : GT_PHASE_DORMANT;
    start_lock = (struct gt_lock){0};
    gt_config_set_origin();
    gt_queue_forget();
    gt_store_forget();
    gt_scope_forget();
    errno = saved_errno;
}

static void prepare(void) {
    gt_config_prepare();
    gt_say_prepare();
    pthread_atfork(NULL, NULL, forget_in_child);
    on_exit(close_at_exit, NULL);
}

/* Another library's constructor may have made a GPU call before this runs. */
__attribute__((constructor)) static void on_load(void) {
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
    static char command[GT_MAX_TEXT_BYTES / 4];
    gt_define(&(struct gt_record){GT_REC_PROCESS,
                                  .process = {
                                      .pid = (uint64_t)getpid(),
                                      .parent_pid = (uint64_t)getppid(),
                                      .rank_plus_1 = gt_config.rank_plus_1,
                                      .origin_ns = gt_config.origin_ns,
                                      .origin_unix_ns = gt_config.origin_unix_ns,
                                      .max_bytes = gt_config.max_bytes,
                                      .timing_mode = gt_config.mode,
                                      .command = {command, read_command(command, sizeof command)},
                                      .host = gt_text_of(gt_config.host),
                                      .writer = gt_text_of("gtrace " GT_VERSION),
                                  }});
}

static bool begin(void) {
    pthread_once(&prepared, prepare);
    gt_config_read();
    if (!gt_store_open()) {
        return false;
    }
    int error = gt_queue_start() ? gt_writer_start(announce) : ENOMEM;
    if (error) {
        gt_say("cannot start recording: %s; the program runs on untraced", strerror(error));
        return false;
    }
    define_process();
    recording_pid = getpid();
    return true;
}

bool gt_lifecycle_start(void) {
    gt_lock(&start_lock);
    if (gt_phase == GT_PHASE_DORMANT) {
        gt_phase = begin() ? GT_PHASE_RECORDING : GT_PHASE_OVER;
    }
    gt_unlock(&start_lock);
    return gt_phase == GT_PHASE_RECORDING;
}

bool gt_lifecycle_inherited(void) {
    return inherited;
}

void gt_lifecycle_driver_started(_Atomic bool *registered) {
    if (!*registered && !atomic_exchange(registered, true)) {
        on_exit(drain_before_driver, NULL);
    }
}
