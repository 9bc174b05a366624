/* The vendor-neutral implementation of NVTX's and ROCTx's functions. These functions preserve
 * errno. They do not begin a trace, except in a forked child under --trace-fork-before-exec. They
 * do nothing if the thread is already inside gtrace's code, as a signal handler may be. */
#ifndef GT_PRELOAD_PROCESS_ANNOTATION_API_H
#define GT_PRELOAD_PROCESS_ANNOTATION_API_H

#include "preload/record/open_ranges.h"

enum {
    GT_ANNOTATE_NOTHING_TO_POP = -1,
    GT_ANNOTATE_UNTRACKED = -2,
};

/* The caller fills in the annotation's domain and text, and its category, colour and payload if it
 * has them. For a start, it also sets `range` to the range's id. gt_annotate_marker records a
 * marker. A push or pop returns the range's depth, or one of the two values above. */
void gt_annotate_marker(struct gt_annotation *mark);
int gt_annotate_push(struct gt_annotation *push);
int gt_annotate_pop(struct gt_domain *domain);
void gt_annotate_start(struct gt_annotation *start);
void gt_annotate_end(struct gt_domain *domain, uint64_t range);

/* For cudaProfilerStart, cudaProfilerStop and their equivalents. It begins or ends the capture
 * range, if the user chose those functions as its trigger. */
void gt_annotate_profiler(bool start);

void gt_annotate_name_thread(uint64_t tid, struct gt_text name);
void gt_annotate_name_category(struct gt_domain *domain, uint64_t category, struct gt_text name);

struct gt_stream;

/* `find` returns the stream with this handle, or NULL. It is called only while GPU calls are being
 * traced; at other times the name is dropped. */
void gt_annotate_name_stream(struct gt_stream *(*find)(const void *handle), const void *handle,
                             struct gt_text name);

#endif
