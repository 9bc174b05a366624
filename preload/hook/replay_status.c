#include "preload/hook/replay_status.h"

#include <stdatomic.h>

#include "preload/base/launcher_log.h"
#include "preload/base/log.h"

static _Atomic bool is_over;

bool gt_replay_is_over(void) {
    return is_over;
}

void gt_replay_finish(void) {
    is_over = true;
}

void gt_replay_complain(const char *text) {
    gt_log("%s", text);
    gt_log_to_launcher(GT_RUN_UNMEASURED, "");
}

void gt_replay_give_up(const char *cause) {
    if (!atomic_exchange(&is_over, true)) {
        gt_log("cannot read hardware counters: %s. The timeline is still recorded", cause);
        gt_log_to_launcher(GT_RUN_UNMEASURED, "");
    }
}
