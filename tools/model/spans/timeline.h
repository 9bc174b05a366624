/* Joins each call's GPU work to its marks, and hands on the operations once their spans are known.
 * It holds only work that is waiting for a mark or for the anchor after it. */
#ifndef GT_TOOLS_MODEL_SPANS_TIMELINE_H
#define GT_TOOLS_MODEL_SPANS_TIMELINE_H

#include "tools/model/spans/definitions.h"

struct gt_timeline *gt_timeline_new(struct gt_trace *trace, const struct gt_visitor *visitor);

/* `call` is the newest before the record. */
void gt_timeline_add_work(struct gt_timeline *timeline, const struct gt_rec_work *record,
                          const struct gt_call *call);
void gt_timeline_add_operation(struct gt_timeline *timeline, const struct gt_record *record);
void gt_timeline_add_mark(struct gt_timeline *timeline, const struct gt_rec_mark *mark);

/* Takes any record but those above. */
void gt_timeline_add_other(struct gt_timeline *timeline, const struct gt_record *record,
                           const struct gt_call *call);

/* Hands on what is left, fills in the trace's stream ends, and frees the timeline. */
void gt_timeline_finish(struct gt_timeline *timeline);

#endif
