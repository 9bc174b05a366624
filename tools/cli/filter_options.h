/* The options that choose a part of the traces, for every command that has them. gt_filter_parse
 * (tools/query/filter.h) takes their values. */
#ifndef GT_TOOLS_CLI_FILTER_OPTIONS_H
#define GT_TOOLS_CLI_FILTER_OPTIONS_H

#include "tools/cli/options.h"
#include "tools/query/filter.h"

/* The rows of a table of options that fill in the gt_filter_options at `to`. */
/* clang-format off */
#define GT_FILTER_OPTIONS(to)                                     \
    {"last", 0, .value = &(to)->last, .is_filter = true},         \
    {"since", 0, .value = &(to)->since, .is_filter = true},       \
    {"until", 0, .value = &(to)->until, .is_filter = true},       \
    {"filter-time", 0, .value = &(to)->time, .is_filter = true},  \
    {"filter-nvtx", 0, .value = &(to)->range, .is_filter = true}, \
    {"kernels", 'k', .value = &(to)->kernels, .is_filter = true}
/* clang-format on */

/* Their lines in a command's help. A command in which -k has no meaning refuses it. */
#define GT_FILTER_HELP                                                                             \
    "      --last DURATION       keep the last 10s or 5m, up to now, the end or --until\n"         \
    "      --since TIME, --until TIME   as in 14:03:10, 2027-01-01T14:03:10Z or '5m ago'\n"        \
    "      --filter-time [START]/[END]  keep what overlaps that time of the run, as in 1.5s/2s\n"  \
    "      --filter-nvtx NAME[@DOMAIN][/INDEX]  keep what overlaps that range; INDEX counts from " \
    "0\n"
#define GT_KERNEL_FILTER_HELP "  -k, --kernels REGEX       keep the kernels whose names match\n"

#endif
