#include "tools/export/html/process.h"

#include <stdlib.h>
#include <string.h>

#include "tools/query/notes.h"
#include "tools/query/postmortem.h"

struct gt_html_track {
    struct gt_html_series series;
    enum gt_html_role role;
    const void *owner;
};

struct gt_html_series *gt_html_track(struct gt_html_process *process, enum gt_html_role role,
                                     const void *owner) {
    uint64_t key = (uintptr_t)owner + 1;
    struct gt_html_track *track = gt_idmap_get(&process->by_owner[role], key);
    if (!track) {
        track = gt_alloc(sizeof *track);
        *track =
            (struct gt_html_track){.series.number = process->count, .role = role, .owner = owner};
        process->tracks = gt_reserve(process->tracks, &process->capacity, process->count + 1,
                                     sizeof(struct gt_html_track *));
        process->tracks[process->count++] = track;
        gt_put(&process->by_owner[role], key, track);
    }
    return &track->series;
}

static void add_break_edge(struct gt_html_process *process, uint64_t time_ns) {
    process->breaks_ns = gt_reserve(process->breaks_ns, &process->break_capacity,
                                    process->break_count + 1, sizeof time_ns);
    process->breaks_ns[process->break_count++] = time_ns;
}

void gt_html_process_add_window(struct gt_html_process *process, bool opened, uint64_t time_ns) {
    if (opened && !process->break_count) {
        add_break_edge(process, 0);
    }
    if (opened == process->break_count % 2) {
        add_break_edge(process, time_ns);
    }
}

/* The page expects a string even where the trace has no name. */
static void add_text(struct gt_json *json, const char *key, const char *text) {
    gt_json_name(json, key, text ? text : "");
}

static void add_gpu(struct gt_json *json, const struct gt_device *device) {
    gt_json_begin_object(json, "gpu");
    gt_json_unsigned(json, "number", device->number);
    add_text(json, "name", device->name);
    add_text(json, "uuid", device->uuid);
    gt_json_end(json);
}

static void add_owner(struct gt_json *json, const char *key, size_t index, uint64_t number,
                      const char *name) {
    gt_json_begin_object(json, key);
    gt_json_unsigned(json, "index", index);
    gt_json_unsigned(json, "number", number);
    add_text(json, "name", name);
    gt_json_end(json);
}

static void add_track(struct gt_json *json, const struct gt_html_track *track) {
    static const char *const roles[GT_HTML_ROLE_COUNT] = {
        [GT_HTML_MARKS] = "marks",
        [GT_HTML_SPANS] = "spans",
        [GT_HTML_RANGES] = "ranges",
        [GT_HTML_CALLS] = "calls",
        [GT_HTML_PROJECTIONS] = "projections",
        [GT_HTML_OPS] = "ops",
        [GT_HTML_UNTIMED] = "untimed",
        [GT_HTML_INFERRED] = "inferred",
        [GT_HTML_IN_GRAPH] = "inGraph",
        [GT_HTML_DEVICE_MEMORY] = "device",
        [GT_HTML_MANAGED_MEMORY] = "managed",
        [GT_HTML_PINNED_MEMORY] = "pinned",
        [GT_HTML_STEPS] = "steps",
    };
    gt_json_begin_object(json, NULL);
    gt_json_string(json, "role", roles[track->role]);
    gt_json_unsigned(json, "count", track->series.count);
    if (track->role <= GT_HTML_CALLS) {
        const struct gt_thread *thread = track->owner;
        add_owner(json, "thread", thread->index, thread->tid, thread->name);
    } else if (track->role <= GT_HTML_IN_GRAPH) {
        const struct gt_stream *stream = track->owner;
        add_owner(json, "stream", stream->index, stream->number, stream->name);
        add_gpu(json, stream->context->device);
    } else if (track->owner) {
        add_gpu(json, track->owner);
    }
    gt_json_end(json);
}

static void add_categories(struct gt_json *json, const struct gt_trace *trace) {
    gt_json_begin_array(json, "categories");
    for (size_t i = 0; i < trace->category_count; i++) {
        const struct gt_category *category = &trace->categories[i];
        gt_json_begin_object(json, NULL);
        gt_json_unsigned(json, "number", category->number);
        add_text(json, "domain", category->domain->name);
        add_text(json, "name", category->name);
        gt_json_end(json);
    }
    gt_json_end(json);
}

static void add_notes(struct gt_json *json, const struct gt_trace *trace) {
    struct gt_notes notes = {0};
    gt_notes_add(&notes, trace);
    gt_json_begin_array(json, "notes");
    for (size_t i = 0; i < notes.kinds.count; i++) {
        gt_json_name(json, NULL, gt_notes_first_text(&notes, i));
    }
    gt_json_end(json);
    gt_notes_free(&notes);
}

/* Returns the trace's file name. The directory is left out, because the page may be shared. */
static const char *file_of(const struct gt_trace *trace) {
    const char *slash = strrchr(trace->member->path, '/');
    return slash ? slash + 1 : trace->member->path;
}

static void add_postmortem(struct gt_json *json, const struct gt_trace *trace) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = gt_postmortem_wanted(trace) ? open_memstream(&text, &size) : NULL;
    if (file) {
        gt_postmortem_print(file, file_of(trace), trace);
        fclose(file);
    }
    gt_json_begin_array(json, "postmortem");
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (*line) {
            gt_json_name(json, NULL, line);
        }
    }
    gt_json_end(json);
    free(text);
}

void gt_html_process_describe(const struct gt_html_process *process, const struct gt_trace *trace,
                              struct gt_json *json) {
    gt_json_begin_object(json, "process");
    gt_json_unsigned(json, "pid", trace->pid);
    add_text(json, "label", trace->member->label);
    add_text(json, "host", trace->host);
    add_text(json, "command", trace->command);
    add_text(json, "file", file_of(trace));
    add_categories(json, trace);
    add_notes(json, trace);
    add_postmortem(json, trace);
    gt_json_begin_array(json, "breaks");
    for (size_t i = 0; i < process->break_count; i++) {
        gt_json_unsigned(json, NULL, process->breaks_ns[i]);
    }
    gt_json_end(json);
    gt_json_begin_array(json, "tracks");
    for (size_t i = 0; i < process->count; i++) {
        add_track(json, process->tracks[i]);
    }
    gt_json_end(json);
    gt_json_end(json);
}

void gt_html_process_free(struct gt_html_process *process) {
    for (size_t role = 0; role < GT_HTML_ROLE_COUNT; role++) {
        gt_idmap_clear(&process->by_owner[role], free);
    }
    free(process->tracks);
    free(process->breaks_ns);
    *process = (struct gt_html_process){0};
}
