/* The options of `gtrace metrics`, and what they come to. */
#ifndef GT_TOOLS_CMD_METRICS_CHOICES_H
#define GT_TOOLS_CMD_METRICS_CHOICES_H

#include "tools/cli/logfile.h"
#include "tools/launcher/record_options.h"
#include "tools/metrics/page.h"
#include "tools/metrics/query.h"

struct gt_metrics_choices {
    /* As they were given; NULL if they were not: */
    const char *kernel, *name_base, *skip, *count, *targets, *from_start;
    const char *page_name, *units, *printed_name_base, *log_file, *import, *query_mode;
    struct gt_string_list metrics, section_words, set_words, chips;
    bool help, lists_sets, lists_sections, lists_metrics, lists_chips, queries;

    char **program;                /* its command line, which may be empty */
    struct gt_string_list imports; /* then it is */
    struct gt_record_options recording;
    struct gt_builder output;
    unsigned sections; /* those to measure; `view` has those that were named */
    bool is_for_children;
    struct gt_launch_filter filter;
    struct gt_view view;
    struct gt_page page;
    struct gt_logfile log;
    struct gt_query query;
};

/* `choices` starts as all zeros, and is freed either way. Names what it ignores in a note. */
bool gt_metrics_choose(struct gt_metrics_choices *choices, char **arguments,
                       struct gt_error *error);
void gt_metrics_choices_free(struct gt_metrics_choices *choices);

#endif
