#include "tools/export/html/process.h"

#include <inttypes.h>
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
        *track = (struct gt_html_track){{.number = process->count}, role, owner};
        process->tracks = gt_reserve(process->tracks, &process->capacity, process->count + 1,
                                     sizeof(struct gt_html_track *));
        process->tracks[process->count++] = track;
        gt_put(&process->by_owner[role], key, track);
    }
    return &track->series;
}

static void add_text(struct gt_builder *json, const char *member, const char *text) {
    gt_builder_printf(json, ",\"%s\":", member);
    gt_html_add_text(json, text ? text : "");
}

static void add_gpu(struct gt_builder *json, const struct gt_device *device) {
    gt_builder_printf(json, ",\"gpu\":{\"number\":%" PRIu64, device->number);
    add_text(json, "name", device->name);
    add_text(json, "uuid", device->uuid);
    gt_builder_put(json, "}");
}

static void add_track(struct gt_builder *json, const struct gt_html_track *track) {
    static const char *const roles[GT_HTML_ROLE_COUNT] = {
        [GT_HTML_MARKS] = "marks",
        [GT_HTML_SPANS] = "spans",
        [GT_HTML_RANGES] = "ranges",
        [GT_HTML_CALLS] = "calls",
        [GT_HTML_PROJECTIONS] = "projections",
        [GT_HTML_OPS] = "ops",
        [GT_HTML_UNTIMED] = "untimed",
        [GT_HTML_IN_GRAPH] = "inGraph",
        [GT_HTML_DEVICE_MEMORY] = "device",
        [GT_HTML_MANAGED_MEMORY] = "managed",
        [GT_HTML_PINNED_MEMORY] = "pinned",
    };
    gt_builder_printf(json, "{\"role\":\"%s\",\"count\":%" PRIu64, roles[track->role],
                      track->series.count);
    if (track->role <= GT_HTML_CALLS) {
        const struct gt_thread *thread = track->owner;
        gt_builder_printf(json, ",\"thread\":{\"index\":%zu,\"number\":%" PRIu64, thread->index,
                          thread->tid);
        add_text(json, "name", thread->name);
        gt_builder_put(json, "}");
    } else if (track->role <= GT_HTML_IN_GRAPH) {
        const struct gt_stream *stream = track->owner;
        gt_builder_printf(json, ",\"stream\":{\"index\":%zu,\"number\":%" PRIu64, stream->index,
                          stream->number);
        add_text(json, "name", stream->name);
        gt_builder_put(json, "}");
        add_gpu(json, stream->context->device);
    } else if (track->owner) {
        add_gpu(json, track->owner);
    }
    gt_builder_put(json, "}");
}

static void add_categories(struct gt_builder *json, const struct gt_trace *trace) {
    gt_builder_put(json, ",\"categories\":[");
    for (size_t i = 0; i < trace->category_count; i++) {
        const struct gt_category *category = &trace->categories[i];
        gt_builder_printf(json, "%s{\"number\":%" PRIu64, i ? "," : "", category->number);
        add_text(json, "domain", category->domain->name);
        add_text(json, "name", category->name);
        gt_builder_put(json, "}");
    }
    gt_builder_put(json, "]");
}

static void add_notes(struct gt_builder *json, const struct gt_trace *trace) {
    struct gt_notes notes = {0};
    gt_notes_add(&notes, trace);
    gt_builder_put(json, ",\"notes\":[");
    for (size_t i = 0; i < notes.kinds.count; i++) {
        gt_builder_put(json, i ? "," : "");
        gt_html_add_text(json, gt_notes_first_text(&notes, i));
    }
    gt_builder_put(json, "]");
    gt_notes_free(&notes);
}

/* The page is passed around, so it names a trace without its directory. */
static const char *file_of(const struct gt_trace *trace) {
    const char *slash = strrchr(trace->member->path, '/');
    return slash ? slash + 1 : trace->member->path;
}

static void add_postmortem(struct gt_builder *json, const struct gt_trace *trace) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = gt_postmortem_wanted(trace) ? open_memstream(&text, &size) : NULL;
    if (file) {
        gt_postmortem_print(file, file_of(trace), trace);
        fclose(file);
    }
    gt_builder_put(json, ",\"postmortem\":[");
    const char *separator = "";
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (*line) {
            gt_builder_put(json, separator);
            gt_html_add_text(json, line);
            separator = ",";
        }
    }
    gt_builder_put(json, "]");
    free(text);
}

void gt_html_process_describe(const struct gt_html_process *process, const struct gt_trace *trace,
                              struct gt_builder *json) {
    gt_builder_printf(json, "{\"pid\":%" PRIu64, trace->pid);
    add_text(json, "label", trace->member->label);
    add_text(json, "host", trace->host);
    add_text(json, "command", trace->command);
    add_text(json, "file", file_of(trace));
    add_categories(json, trace);
    add_notes(json, trace);
    add_postmortem(json, trace);
    gt_builder_put(json, ",\"tracks\":[");
    for (size_t i = 0; i < process->count; i++) {
        gt_builder_put(json, i ? "," : "");
        add_track(json, process->tracks[i]);
    }
    gt_builder_put(json, "]}");
}

void gt_html_process_free(struct gt_html_process *process) {
    for (size_t role = 0; role < GT_HTML_ROLE_COUNT; role++) {
        gt_idmap_clear(&process->by_owner[role], free);
    }
    free(process->tracks);
    *process = (struct gt_html_process){0};
}
