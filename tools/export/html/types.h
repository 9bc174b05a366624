/* Turns calls, operations and ranges into the page's types, which page/trace.js documents. Each
 * function returns a type's number, and defines the type if it is new. */
#ifndef GT_TOOLS_EXPORT_HTML_TYPES_H
#define GT_TOOLS_EXPORT_HTML_TYPES_H

#include "tools/export/html/blocks.h"
#include "tools/query/namer.h"
#include "tools/query/steps.h"

/* The state for defining types. Set `blocks`, and zero the rest. The owner must free `namer`, and
 * clear `launchers` after each trace. */
struct gt_html_typer {
    struct gt_html_blocks *blocks;
    struct gt_namer namer;
    struct gt_idmap launchers; /* a number for each place that launched a graph */
};

uint64_t gt_html_call_type(struct gt_html_typer *typer, const struct gt_call *call, bool is_open);
/* `wait_place` is from gt_html_op_place. */
uint64_t gt_html_op_type(struct gt_html_typer *typer, const struct gt_op *op, uint64_t wait_place);
/* `is_estimate` is for a projection that rests on inferred spans. */
uint64_t gt_html_range_type(struct gt_html_typer *typer, const struct gt_range *range,
                            bool is_estimate);
/* `host_end_ns` is on the job's timeline. It is 0 except for the last step, since each of the
 * others ends on the host where the next begins. */
uint64_t gt_html_step_type(struct gt_html_typer *typer, const struct gt_loop_step *step,
                           uint64_t host_end_ns);
uint64_t gt_html_memory_type(struct gt_html_typer *typer);

#endif
