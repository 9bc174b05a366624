/* The settings, and the facts about this process that its trace begins with. */
#ifndef GT_PRELOAD_BASE_CONFIG_H
#define GT_PRELOAD_BASE_CONFIG_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "formats/settings/window_settings.h"

/* The variables on hardware counters, each empty if it is not set. */
struct gt_counter_settings {
    const char *metrics, *sections, *kernel, *name_base, *skip, *count, *cupti;
};

struct gt_config {
    /* From the load of the library: */
    char directory[PATH_MAX];
    uint64_t loaded_unix_ns;
    uint64_t origin_ns, origin_unix_ns; /* or from the fork */
    uint64_t run_age_ns;                /* at the load */
    struct gt_window_settings capture;
    bool annotates, traces_forks;
    /* From the first GPU call: */
    char output[PATH_MAX];
    char host[HOST_NAME_MAX + 1];
    enum gt_timing_mode mode;
    enum gt_backtrace backtrace;
    bool times_nodes; /* of graphs */
    bool force;
    bool quiet; /* also on ranks above 0, and where `gtrace record` names the traces */
    uint64_t max_bytes;
    uint64_t rank_plus_1;
    bool reads_counters;
    struct gt_counter_settings counters; /* only then */
};

extern struct gt_config gt_config;

/* At load. Silent, and allocates nothing. */
void gt_config_prepare(void);

void gt_config_set_origin(void);

/* The file in which `gtrace record` collects news of its run; empty without one. */
const char *gt_config_launcher_file(void);

/* At the first GPU call. Names each value that is wrong, and uses the default for it. */
void gt_config_read(void);

#endif
