/* Which launches get their counters read, by the settings. */
#ifndef GT_PRELOAD_HOOK_REPLAY_FILTER_H
#define GT_PRELOAD_HOOK_REPLAY_FILTER_H

#include <stdbool.h>
#include <stdint.h>

/* Once for each launch. `id` is the kernel's definition, or 0 if it has none yet. */
bool gt_replay_filter_takes(uint64_t id, const void *kernel, const char *(*name_of)(void *kernel));

/* These two are for after it has taken one. */
unsigned gt_replay_filter_sections(void);
bool gt_replay_filter_is_complete(uint64_t taken_count);

#endif
