/* Writes the traces of a job to one file. A type of export is a gt_exporter, and one row in
 * exporters.c. */
#ifndef GT_TOOLS_EXPORT_EXPORT_H
#define GT_TOOLS_EXPORT_EXPORT_H

#include "tools/base/builder.h"
#include "tools/base/spill.h"
#include "tools/export/progress.h"
#include "tools/query/notes.h"

/* What an exporter works with. */
struct gt_export {
    struct gt_job job;
    FILE *file;            /* empty, and checked for errors afterwards */
    const char *draft;     /* its path, for a library that opens it itself; NULL for stdout */
    const char *path;      /* what to call it in messages */
    struct gt_spill spill; /* checked afterwards too */
    bool with_empty_tables;
    struct gt_progress progress;
    double after_reading; /* the share of each member's work that gt_export_progress reports */

    /* Private. */
    int failure;           /* the errno of the first write that failed */
    struct gt_notes notes; /* of the members that have been read */
    size_t noted;          /* how many those are */
    uint64_t ops_without_span;
};

struct gt_exporter {
    const char *name, *extension, *summary; /* "perfetto", ".pftrace" */
    const char *without_span; /* for a note: where operations that have none are; or NULL */
    bool needs_file;          /* it cannot write to stdout */
    bool (*write)(struct gt_export *export, struct gt_error *error);
};

/* It ends with NULL. The first is the default. */
extern const struct gt_exporter *const gt_exporters[];

/* For exporters: gt_trace_read, with progress and notes. One pass over all the members completes
 * the progress. Returns NULL too if the file or the spill has failed so far. */
struct gt_trace *gt_export_read(struct gt_export *export, struct gt_member *member,
                                const struct gt_visitor *visitor, struct gt_error *error);

/* How much of the work that follows a member's reading is done, from 0 to 1. */
void gt_export_progress(struct gt_export *export, const struct gt_member *member, double done);

/* Moves `bytes` to the file. Unlike stdio, it remembers why a write failed. */
void gt_export_write(struct gt_export *export, struct gt_builder *bytes);

/* Fails if the file or the spill has, so far. */
bool gt_export_check(struct gt_export *export, struct gt_error *error);

struct gt_export_request {
    const struct gt_exporter *exporter;
    const char *path; /* "-" for stdout */
    bool replace;
    bool with_empty_tables;
    bool hides_progress, hides_notes;
};

bool gt_export_is_to_stdout(const struct gt_export_request *request);

/* By its name. A wrong one is an error of usage. */
const struct gt_exporter *gt_exporter_find(const char *name, struct gt_error *error);

/* By the extension of a file, or NULL. */
const struct gt_exporter *gt_exporter_of(const char *path);

/* The trace's path with the exporter's extension in place of its own. The caller frees it. */
char *gt_exporter_path(const struct gt_exporter *exporter, const char *trace_path);

/* The file appears whole or not at all. The traces' notes then go to stderr. */
bool gt_export_traces(const struct gt_names *paths, const struct gt_export_request *request,
                      struct gt_error *error);

#endif
