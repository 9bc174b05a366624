/* What a reader must know before trusting a report's figures. */
#ifndef GT_TOOLS_REPORT_NOTES_H
#define GT_TOOLS_REPORT_NOTES_H

#include <stdio.h>

#include "tools/base/names.h"
#include "tools/model/trace.h"

/* All zeros is an empty one. A note that holds for several traces is printed once. */
struct gt_notes {
    struct gt_names texts;
    struct gt_note_source *sources; /* by their texts' index */
    size_t capacity;
};

/* `path` must outlive the notes. */
void gt_notes_add(struct gt_notes *notes, const char *path, const struct gt_trace *trace,
                  bool simulated);

void gt_notes_print(const struct gt_notes *notes, FILE *file);
void gt_notes_free(struct gt_notes *notes);

#endif
