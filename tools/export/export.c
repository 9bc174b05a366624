#include "tools/export/export.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/alloc.h"
#include "tools/base/outfile.h"
#include "tools/base/text.h"
#include "tools/collectives/clocks.h"
#include "tools/collectives/log.h"
#include "tools/model/load/read_trace.h"

enum {
    EVENTS_BETWEEN_UPDATES = 4096,
};

/* Forwards the model's events to an exporter's visitor if they pass the filter, and updates the
 * progress line on the way. */
struct relay {
    struct gt_export *export;
    const struct gt_member *member;
    const struct gt_visitor *visitor;
    uint64_t events, ops_without_span;
    struct gt_idmap levels; /* by pool: the last gt_memory_use before the period */
};

static void show(struct gt_export *export, const struct gt_member *member, double done) {
    gt_progress_show(&export->progress, ((double)member->index + done) / (double)export->job.count);
}

void gt_export_progress(struct gt_export *export, const struct gt_member *member, double done) {
    show(export, member, 1 - export->after_reading * (1 - done));
}

static void advance(struct relay *relay, uint64_t time_ns) {
    if (++relay->events % EVENTS_BETWEEN_UPDATES) {
        return;
    }
    const struct gt_member *member = relay->member;
    double done = 0;
    if (time_ns > member->origin_ns && member->alive_ns > member->origin_ns) {
        done =
            (double)(time_ns - member->origin_ns) / (double)(member->alive_ns - member->origin_ns);
    }
    show(relay->export, member, (1 - relay->export->after_reading) * (done < 1 ? done : 1));
}

static void relay_call(void *user, const struct gt_call *call) {
    struct relay *relay = user;
    advance(relay, call->end_ns);
    if (gt_filter_keeps_call(relay->export->filter, call) && relay->visitor->call) {
        relay->visitor->call(relay->visitor->user, call);
    }
}

static void relay_op(void *user, const struct gt_op *op) {
    struct relay *relay = user;
    struct gt_filter *filter = relay->export->filter;
    if (gt_filter_keeps_op(filter, op) && gt_filter_keeps_work(filter, op)) {
        relay->visitor->op(relay->visitor->user, op);
        relay->ops_without_span += gt_op_has_span(op) ? 0 : gt_op_runs(op);
    }
}

/* Tells launches apart by what the exporter says of them, and by their place in the period. */
static int8_t relay_classify(void *user, const struct gt_op *launch) {
    const struct relay *relay = user;
    const struct gt_visitor *visitor = relay->visitor;
    int place = gt_filter_place_op(relay->export->filter, launch);
    return (int8_t)(place || !visitor->classify ? place * INT8_MAX
                                                : visitor->classify(visitor->user, launch));
}

static void relay_range(void *user, const struct gt_range *range) {
    struct relay *relay = user;
    advance(relay, range->end_ns);
    if (gt_filter_keeps_range(relay->export->filter, range)) {
        relay->visitor->range(relay->visitor->user, range);
    }
}

static void relay_collective(void *user, const struct gt_collective *collective) {
    const struct relay *relay = user;
    if (gt_filter_keeps_collective(relay->export->filter, collective)) {
        relay->visitor->collective(relay->visitor->user, collective);
    }
}

static void relay_sync(void *user, const struct gt_sync *sync) {
    const struct relay *relay = user;
    if (gt_filter_keeps_call(relay->export->filter, sync->call)) {
        relay->visitor->sync(relay->visitor->user, sync);
    }
}

static void relay_window(void *user, bool opened, uint64_t time_ns) {
    const struct relay *relay = user;
    relay->visitor->window(relay->visitor->user, opened, time_ns);
}

/* Gives each pool its level at the period's start. */
static void relay_levels(struct relay *relay) {
    size_t at = 0;
    for (struct gt_memory_use *level; (level = gt_next_item(&relay->levels, &at));) {
        level->time_ns = (uint64_t)relay->export->filter->kept.start_ns;
        level->call = NULL;
        relay->visitor->memory(relay->visitor->user, level);
    }
    gt_idmap_clear(&relay->levels, free);
}

static void relay_memory(void *user, const struct gt_memory_use *use) {
    struct relay *relay = user;
    const struct gt_filter *filter = relay->export->filter;
    int place = gt_filter_place(filter, use->time_ns);
    if (place < 0 && !filter->lacks_range) {
        uint64_t key = use->device ? (uintptr_t)use->device : use->pool;
        *(struct gt_memory_use *)gt_item_for(&relay->levels, key, sizeof *use) = *use;
    } else if (place == 0) {
        relay_levels(relay);
        relay->visitor->memory(relay->visitor->user, use);
    }
}

void gt_export_write(struct gt_export *export, struct gt_builder *bytes) {
    if (!export->failure &&
        fwrite(gt_builder_text(bytes), 1, bytes->size, export->file) != bytes->size) {
        export->failure = errno;
    }
    gt_builder_clear(bytes);
}

bool gt_export_check(struct gt_export *export, struct gt_error *error) {
    if (!export->failure && (fflush(export->file) != 0 || ferror(export->file))) {
        export->failure = errno ? errno : EIO;
    }
    if (export->failure) {
        return gt_fail(error, GT_ERROR_FILE, "cannot write %s: %s", export->path,
                       strerror(export->failure));
    }
    return gt_spill_check(&export->spill, error);
}

struct gt_trace *gt_export_read(struct gt_export *export, struct gt_member *member,
                                const struct gt_visitor *visitor, struct gt_error *error) {
    if (!gt_filter_begin_trace(export->filter, member, error)) {
        return NULL;
    }
    gt_sources_begin_trace(&export->sources, member);
    struct relay relay = {.export = export, .member = member, .visitor = visitor};
    const struct gt_visitor relayed = {
        .call = relay_call,
        .op = visitor->op ? relay_op : NULL,
        .range = visitor->range ? relay_range : NULL,
        .collective = visitor->collective ? relay_collective : NULL,
        .sync = visitor->sync ? relay_sync : NULL,
        .memory = visitor->memory ? relay_memory : NULL,
        .window = visitor->window ? relay_window : NULL,
        .classify = visitor->classify || export->filter->has_period ? relay_classify : NULL,
        .user = &relay,
        .wants_places = visitor->wants_places,
        .infers_spans = visitor->infers_spans,
    };
    show(export, member, 0);
    struct gt_trace *trace = gt_trace_read(member, &relayed, error);
    gt_filter_end_trace(export->filter, trace);
    relay_levels(&relay);
    if (!trace) {
        return NULL;
    }
    if (!gt_export_check(export, error)) {
        gt_trace_free(trace);
        return NULL;
    }
    if (member->index == export->noted) {
        gt_notes_add(&export->notes, trace);
        export->noted++;
        gt_notes_add_filter(&export->notes, export->filter);
        export->ops_without_span += relay.ops_without_span;
    }
    bool is_last = member->index + 1 == export->job.count;
    if (is_last && !gt_filter_check(export->filter, error)) {
        gt_trace_free(trace);
        return NULL;
    }
    return trace;
}

/* Runs an exporter that needs a file, and copies what it wrote to export->file. */
static bool write_through_scratch(struct gt_export *export, const struct gt_exporter *exporter,
                                  struct gt_error *error) {
    export->fd = gt_outfile_scratch(export->path);
    if (export->fd < 0) {
        export->failure = errno;
        return gt_export_check(export, error);
    }
    bool ok = exporter->write(export, error);
    if (ok) {
        export->failure = gt_outfile_copy(export->fd, export->file);
    }
    close(export->fd);
    return ok;
}

static bool write_compressed(struct gt_export *export, const struct gt_export_request *request,
                             struct gt_error *error) {
    const struct gt_exporter *exporter = request->exporter;
    FILE *file = export->file;
    export->file = gt_compress_into(file, request->compression);
    if (!export->file) {
        export->failure = errno;
        return gt_export_check(export, error);
    }
    bool ok = (exporter->needs_file ? write_through_scratch(export, exporter, error)
                                    : exporter->write(export, error)) &&
              gt_export_check(export, error);
    if (fclose(export->file) != 0) {
        export->failure = errno;
    }
    export->file = file;
    return ok;
}

static bool write_file(struct gt_export *export, const struct gt_export_request *request,
                       struct gt_error *error) {
    struct gt_outfile out;
    if (!gt_outfile_open(&out, request->path, error)) {
        return false;
    }
    export->file = out.file;
    export->fd = fileno(out.file);
    export->path = request->path;
    bool ok = request->compression ? write_compressed(export, request, error)
                                   : request->exporter->write(export, error);
    if (!ok || !gt_export_check(export, error)) {
        gt_outfile_discard(&out);
        return false;
    }
    return gt_outfile_commit(&out, error);
}

static bool write_stdout(struct gt_export *export, const struct gt_exporter *exporter,
                         struct gt_error *error) {
    if (exporter->needs_file) {
        return gt_fail(error, GT_ERROR_USAGE, "%s cannot go to standard output; name a file",
                       exporter->name);
    }
    if (isatty(STDOUT_FILENO)) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "an export is not for a terminal; name a file, or use a pipe");
    }
    export->file = stdout;
    export->path = "to standard output";
    return exporter->write(export, error) && gt_export_check(export, error);
}

static void print_notes(const struct gt_export *export, const struct gt_exporter *exporter) {
    gt_filter_note(export->filter);
    gt_notes_print(&export->notes, stderr);
    gt_notes_print_job(&export->job, stderr);
    if (export->ops_without_span && exporter->without_span) {
        gt_note("%" PRIu64 " %s no span: %s", export->ops_without_span,
                export->ops_without_span == 1 ? "operation has" : "operations have",
                exporter->without_span);
    }
}

bool gt_export_is_to_stdout(const struct gt_export_request *request) {
    return strcmp(request->path, "-") == 0 || strcmp(request->path, "/dev/stdout") == 0;
}

bool gt_export_may_note(const struct gt_export_request *request) {
    struct stat out, err;
    bool is_merged = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
                     out.st_dev == err.st_dev && out.st_ino == err.st_ino;
    return !request->hides_notes && !(is_merged && gt_export_is_to_stdout(request));
}

bool gt_export_traces(const struct gt_names *paths, const struct gt_export_request *request,
                      struct gt_error *error) {
    bool to_stdout = gt_export_is_to_stdout(request);
    for (size_t i = 0; i < paths->count; i++) {
        gt_outfile_protect(paths->items[i]->text);
    }
    if (!to_stdout && !gt_outfile_check(request->path, request->replace, error)) {
        return false;
    }
    struct gt_filter no_filter = {0};
    struct gt_export export = {.filter = request->filter ? request->filter : &no_filter,
                               .spill.memory_bytes = GT_SPILL_MEMORY_BYTES,
                               .selection = &request->selection,
                               .step_range = request->step_range,
                               .job_name = request->job_name,
                               .top = request->top};
    gt_progress_begin(&export.progress,
                      !request->hides_progress && isatty(STDERR_FILENO) ? stderr : NULL);
    bool ok = gt_job_open_aligned(&export.job, paths, error) &&
              gt_filter_begin_job(export.filter, &export.job, error) &&
              (to_stdout ? write_stdout(&export, request->exporter, error)
                         : write_file(&export, request, error));
    gt_progress_end(&export.progress);
    if (ok && gt_export_may_note(request)) {
        print_notes(&export, request->exporter);
    }
    gt_sources_free(&export.sources);
    gt_notes_free(&export.notes);
    gt_spill_free(&export.spill);
    gt_job_free(&export.job);
    return ok;
}
