/* What a vendor's annotation functions do. None of them begins a trace, or changes errno. Each does
 * nothing inside another of our calls, as from a signal handler. */
#ifndef GT_PRELOAD_PROCESS_ANNOTATION_API_H
#define GT_PRELOAD_PROCESS_ANNOTATION_API_H

#include "preload/record/open_ranges.h"

enum {
    GT_ANNOTATE_NOTHING_TO_POP = -1,
    GT_ANNOTATE_UNTRACKED = -2,
};

/* The caller sets the domain, the text and what it has of category, colour and payload; for a start
 * or an end, also the range. The pushes and pops return the range's depth, or one of the above. */
void gt_annotate_mark(struct gt_annotation *mark);
int gt_annotate_push(struct gt_annotation *push);
int gt_annotate_pop(struct gt_domain *domain);
void gt_annotate_start(struct gt_annotation *start);
void gt_annotate_end(struct gt_domain *domain, uint64_t range);

/* For the functions that start and stop a profiler. */
void gt_annotate_profiler(bool start);

void gt_annotate_name_thread(uint64_t tid, struct gt_text name);
void gt_annotate_name_category(struct gt_domain *domain, uint64_t category, struct gt_text name);

/* `find` gives the stream, or NULL. It runs only once GPU calls are being traced. */
struct gt_stream;
void gt_annotate_name_stream(struct gt_stream *(*find)(const void *handle), const void *handle,
                             struct gt_text name);

#endif
