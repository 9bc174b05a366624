/*
 * Notes: the warnings that follow a report and say how far its figures can be trusted, such as "3
 * untimed operations" or "the file is cut short".
 */
#ifndef GT_TOOLS_QUERY_NOTES_H
#define GT_TOOLS_QUERY_NOTES_H

#include <stdio.h>

#include "tools/base/names.h"
#include "tools/model/trace.h"
#include "tools/query/filter.h"

/*
 * A zeroed structure has no notes. Notes of the same kind are merged into one line, however many
 * traces have them.
 */
struct gt_notes {
    struct gt_names kinds;
    struct gt_note_source *sources; /* indexed like `kinds` */
    size_t capacity;
    /* Print every note whole. Otherwise those that ask nothing of the user share one line. */
    bool are_whole;
};

/*
 * Adds every note that applies to a trace. The trace's path is not copied, by this or any other
 * gt_notes_add function, so it must outlive `notes`.
 */
void gt_notes_add(struct gt_notes *notes, const struct gt_trace *trace);

/*
 * Adds only the notes that do not concern timing: that the file is incomplete, or that the device
 * is simulated. It is for commands that do not print the trace's times.
 */
void gt_notes_add_file(struct gt_notes *notes, const struct gt_trace *trace);

/* Adds only the notes which say that calls are missing from the trace against the user's will. */
void gt_notes_add_losses(struct gt_notes *notes, const struct gt_trace *trace);

/* Adds a note with the caller's own text, which is copied. */
void gt_notes_add_text(struct gt_notes *notes, const char *path, const char *text);

/* Returns why operations were not timed, as in "timing was off". */
const char *gt_untimed_cause_text(enum gt_timing_status cause);

/* Adds notes on what the filter left out of the trace that was read last. */
void gt_notes_add_filter(struct gt_notes *notes, const struct gt_filter *filter);

/* Returns the text of the first note of a kind. `kind` is an index in `kinds`. */
const char *gt_notes_first_text(const struct gt_notes *notes, size_t kind);

void gt_notes_print(const struct gt_notes *notes, FILE *file);
/* Prints on stderr the advice that tables gave, and the notes. */
void gt_notes_print_with_advice(const struct gt_notes *notes, const struct gt_names *advice);
/* These two say how well the traces' clocks agree, or nothing if they have one. */
void gt_notes_describe_clocks(const struct gt_job *job, struct gt_builder *out);
void gt_notes_print_job(const struct gt_job *job, FILE *file);
void gt_notes_free(struct gt_notes *notes);

#endif
