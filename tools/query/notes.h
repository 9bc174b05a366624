/* What a reader must know before trusting a report's figures. */
#ifndef GT_TOOLS_QUERY_NOTES_H
#define GT_TOOLS_QUERY_NOTES_H

#include <stdio.h>

#include "tools/base/names.h"
#include "tools/model/trace.h"
#include "tools/query/filter.h"

/* All zeros is an empty one. The notes of one kind are one line, however many traces have one. */
struct gt_notes {
    struct gt_names kinds;
    struct gt_note_source *sources; /* by their kind's index */
    size_t capacity;
};

/* The paths of all that they are given must outlive the notes. */
void gt_notes_add(struct gt_notes *notes, const struct gt_trace *trace);

/* Only those on what the file lacks, for output that has no times. */
void gt_notes_add_file(struct gt_notes *notes, const struct gt_trace *trace);

/* One of the caller's own. */
void gt_notes_say(struct gt_notes *notes, const char *path, const char *text);

/* What the filter did to the trace that it saw last. */
void gt_notes_add_filter(struct gt_notes *notes, const struct gt_filter *filter);

/* What the first trace to have one of the `kinds` said. */
const char *gt_notes_first_text(const struct gt_notes *notes, size_t kind);

void gt_notes_print(const struct gt_notes *notes, FILE *file);
void gt_notes_print_advice(const struct gt_names *advice);
void gt_notes_print_job(const struct gt_job *job, FILE *file);
void gt_notes_free(struct gt_notes *notes);

#endif
