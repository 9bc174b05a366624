#include "tools/export/draft.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU};

enum {
    SIGNAL_COUNT = sizeof signals / sizeof *signals
};

/* draft_path and `earlier` change only while the signals are blocked, so the handler never sees
 * them half set. */
static const char *draft_path;
static struct sigaction earlier[SIGNAL_COUNT];

static void remove_draft(void) {
    if (draft_path) {
        unlink(draft_path);
    }
}

static void die(int number) {
    remove_draft();
    signal(number, SIG_DFL);
    raise(number);
}

static sigset_t block_signals(void) {
    sigset_t blocked, before;
    sigemptyset(&blocked);
    for (size_t i = 0; i < SIGNAL_COUNT; i++) {
        sigaddset(&blocked, signals[i]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

static void guard(const char *path) {
    static bool runs_at_exit;
    runs_at_exit = runs_at_exit || atexit(remove_draft) == 0;
    draft_path = path;
    for (size_t i = 0; i < SIGNAL_COUNT; i++) {
        sigaction(signals[i], NULL, &earlier[i]);
        /* A signal that is being ignored, such as SIGHUP under nohup, stays ignored. */
        if (earlier[i].sa_handler != SIG_IGN) {
            sigaction(signals[i], &(struct sigaction){.sa_handler = die}, NULL);
        }
    }
}

static void end_guard(void) {
    draft_path = NULL;
    for (size_t i = 0; i < SIGNAL_COUNT; i++) {
        sigaction(signals[i], &earlier[i], NULL);
    }
}

bool gt_draft_open(struct gt_outfile *out, const char *path, struct gt_error *error) {
    sigset_t before = block_signals();
    bool opened = gt_outfile_open(out, path, error);
    if (opened) {
        guard(gt_builder_text(&out->draft));
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return opened;
}

bool gt_draft_commit(struct gt_outfile *out, struct gt_error *error) {
    sigset_t before = block_signals();
    end_guard();
    bool done = gt_outfile_commit(out, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return done;
}

void gt_draft_discard(struct gt_outfile *out) {
    sigset_t before = block_signals();
    end_guard();
    gt_outfile_discard(out);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
