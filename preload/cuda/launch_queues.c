#include "preload/cuda/launch_queues.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/base/config.h"
#include "preload/base/os.h"
#include "preload/cuda/driver.h"

#define VARIABLE "CUDA_SCALE_LAUNCH_QUEUES"

enum {
    FIRST_DRIVER = 12060 /* the oldest driver that is known to read the variable */
};

static _Atomic bool is_claimed, is_doubled;
static GT_THREAD_LOCAL bool is_mine; /* this thread has changed the environment */
static char **our_environment;
static const char *program_value; /* the program's own "NAME=VALUE", or NULL */

/* Returns "NAME=VALUE" for twice the length that the program asked for, or NULL if there is no such
 * value. */
static const char *doubled(const char *value) {
    return !value || !strcmp(value, "1x") ? VARIABLE "=2x"
           : !strcmp(value, "0.25x")      ? VARIABLE "=0.5x"
           : !strcmp(value, "0.5x")       ? VARIABLE "=1x"
           : !strcmp(value, "2x")         ? VARIABLE "=4x"
                                          : NULL;
}

/* Sampling needs no room itself, but `gtrace control` may turn full timing on later. */
static bool is_wanted(void) {
    int version = 0;
    /* On Jetson boards, longer queues are known to hang the driver. */
    return gt_config.started_mode != GT_MODE_OFF && gt_cu.version(&version) == CUDA_SUCCESS &&
           version >= FIRST_DRIVER && access("/etc/nv_tegra_release", F_OK) != 0 &&
           access("/dev/nvmap", F_OK) != 0;
}

/* setenv may free the array that another thread's getenv is reading. So this makes a new array,
 * which is never freed, and only switches the pointer. */
void gt_cu_launch_queues_before_init(void) {
    const char *value = getenv(VARIABLE);
    const char *setting = doubled(value);
    if (!setting || !is_wanted() || atomic_exchange(&is_claimed, true)) {
        return;
    }
    size_t count = 0;
    while (environ && environ[count]) {
        count++;
    }
    if (!(our_environment = calloc(count + 2, sizeof *our_environment))) {
        return;
    }
    char **program_environment = environ;
    program_value = value ? value - sizeof VARIABLE : NULL;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (program_environment[i] != program_value) {
            our_environment[kept++] = program_environment[i];
        }
    }
    our_environment[kept] = (char *)setting;
    environ = our_environment;
    is_mine = true;
    is_doubled = true;
}

/* The array is not switched back, because the driver or another thread may have changed other
 * variables meanwhile. Replacing or removing one entry frees nothing. */
void gt_cu_launch_queues_after_init(void) {
    if (is_mine && program_value) {
        putenv((char *)program_value);
    } else if (is_mine) {
        unsetenv(VARIABLE);
    }
    is_mine = false;
}

bool gt_cu_launch_queues_are_doubled(void) {
    return is_doubled;
}
