#include "tools/export/progress.h"

#include <time.h>

enum {
    DELAY_NS = 1000000000
};

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void gt_progress_begin(struct gt_progress *progress, FILE *terminal) {
    *progress = (struct gt_progress){.terminal = terminal, .due_ns = now_ns() + DELAY_NS};
}

void gt_progress_show(struct gt_progress *progress, double done) {
    if (!progress->terminal || now_ns() < progress->due_ns) {
        return;
    }
    int percent = (int)(100 * (done < 1 ? done : 1));
    if (progress->is_shown && percent <= progress->percent) {
        return;
    }
    progress->is_shown = true;
    progress->percent = percent;
    fprintf(progress->terminal, "\rgtrace: exporting, %d%%", percent);
    fflush(progress->terminal);
}

void gt_progress_end(struct gt_progress *progress) {
    if (progress->is_shown) {
        fprintf(progress->terminal, "\r%*s\r", (int)sizeof "gtrace: exporting, 100%", "");
        fflush(progress->terminal);
    }
    progress->is_shown = false;
}
