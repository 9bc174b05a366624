#include "preload/base/launcher_log.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "preload/base/config.h"
#include "preload/base/log.h"

void gt_log_to_launcher(enum gt_run_event event, const char *text) {
    char entry[PATH_MAX + 32];
    int cancel_state;
    if (!*gt_config_launcher_file()) {
        return;
    }
    snprintf(entry, sizeof entry, "%c%ld %s", (char)event, (long)getpid(), text);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int fd =
        open(gt_config_launcher_file(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd >= 0) {
        gt_write_without_signals(fd, entry, strlen(entry) + 1);
        close(fd);
    }
    pthread_setcancelstate(cancel_state, NULL);
}
