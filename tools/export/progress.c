#include "tools/export/progress.h"

#include "tools/base/monotonic.h"

enum {
    DELAY_NS = 1000000000
};

void gt_progress_begin(struct gt_progress *progress, FILE *terminal) {
    *progress = (struct gt_progress){.terminal = terminal, .due_ns = gt_monotonic_ns() + DELAY_NS};
}

void gt_progress_show(struct gt_progress *progress, double done) {
    if (!progress->terminal || gt_monotonic_ns() < progress->due_ns) {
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
