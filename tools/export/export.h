/* Writes the traces of a job to one file. To add a type of export, define a gt_exporter and give it
 * a row in exporters.c. */
#ifndef GT_TOOLS_EXPORT_EXPORT_H
#define GT_TOOLS_EXPORT_EXPORT_H

#include "tools/base/builder.h"
#include "tools/base/spill.h"
#include "tools/export/compress.h"
#include "tools/export/progress.h"
#include "tools/export/selection.h"
#include "tools/export/sources.h"
#include "tools/query/notes.h"

/* The state of one export, which is passed to the exporter. */
struct gt_export {
    struct gt_job job;
    FILE *file; /* starts empty; checked for errors after the exporter returns */
    int fd;     /* for an exporter with `needs_file`: an empty file to write in place of `file` */
    const char *path;      /* the name of the output in messages */
    struct gt_spill spill; /* also checked for errors after the exporter returns */
    const struct gt_selection *selection;
    struct gt_filter *filter;  /* gt_export_read applies it */
    const char *step_range;    /* the value of --step-range, or NULL */
    const char *job_name;      /* likewise of --job-name */
    size_t top;                /* the value of --top, or 0 */
    struct gt_sources sources; /* gt_export_read begins each trace */
    struct gt_progress progress;
    /* For the progress line: the fraction of the time for each process that the exporter spends
     * after it has read the trace. The exporter reports on that part with gt_export_progress. */
    double after_reading;

    /* Exporters do not set the fields below. */
    int failure;           /* the errno of the first write that failed */
    struct gt_notes notes; /* the notes on the traces that have been read */
    size_t noted;          /* how many traces have had their notes added */
    uint64_t ops_without_span;
};

struct gt_exporter {
    const char *name, *extension, *summary; /* for example "perfetto" and ".pftrace" */
    /* The end of the note "N operations have no span: ...", which says where the export puts such
     * operations. NULL for no note. */
    const char *without_span;
    bool needs_file; /* true if the exporter seeks, and so cannot write to stdout */
    bool is_binary;
    bool obeys_selection, shows_steps;
    bool (*write)(struct gt_export *export, struct gt_error *error);
};

/* Every exporter, followed by NULL. The first is the default. */
extern const struct gt_exporter *const gt_exporters[];

/* Exporters call this in place of gt_trace_read. It passes on only what the filter keeps. It also
 * collects the trace's notes and shows progress, which reaches 100% after one pass over all the
 * members. Returns NULL if the trace cannot be read, or if the output file or the spill file has
 * failed. */
struct gt_trace *gt_export_read(struct gt_export *export, struct gt_member *member,
                                const struct gt_visitor *visitor, struct gt_error *error);

/* Updates the progress line after `member` has been read. `done`, from 0 to 1, is how much of the
 * exporter's remaining processing of that member is finished. */
void gt_export_progress(struct gt_export *export, const struct gt_member *member, double done);

/* Writes `bytes` to the file and empties the builder. The errno of the first failure is kept for
 * gt_export_check; stdio alone would lose it. */
void gt_export_write(struct gt_export *export, struct gt_builder *bytes);

/* Flushes the output, and fails if any write to it or to the spill file has failed. */
bool gt_export_check(struct gt_export *export, struct gt_error *error);

struct gt_export_request {
    const struct gt_exporter *exporter;
    const char *path; /* "-" for stdout */
    enum gt_compression compression;
    bool replace;
    struct gt_selection selection;
    struct gt_filter *filter; /* NULL to keep everything */
    const char *step_range, *job_name;
    size_t top;
    bool hides_progress, hides_notes;
};

bool gt_export_is_to_stdout(const struct gt_export_request *request);

/* Returns whether to print notes. That is not so if they would become a part of the export, as with
 * `-o - >FILE 2>&1`. */
bool gt_export_may_note(const struct gt_export_request *request);

/* Returns the exporter of that name, or NULL with a usage error. */
const struct gt_exporter *gt_exporter_find(const char *name, struct gt_error *error);

/* Returns `stem` with the exporter's extension added. The caller frees it. */
char *gt_exporter_path(const struct gt_exporter *exporter, const char *stem);

/* Exports the traces at `paths`, and then prints their notes on stderr. An output file appears
 * complete or not at all. */
bool gt_export_traces(const struct gt_names *paths, const struct gt_export_request *request,
                      struct gt_error *error);

#endif
