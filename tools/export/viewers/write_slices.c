#include "tools/export/viewers/write_slices.h"

#include <stdlib.h>

#include "tools/base/text.h"
#include "tools/export/viewers/describe.h"
#include "tools/export/viewers/lanes.h"

enum {
    ROWS_BETWEEN_UPDATES = 4096
};

/* The fraction of the progress line that is given to writing, as opposed to reading. */
static const double WRITING_SHARE = 0.75;

struct layout {
    struct gt_export *export;
    const struct gt_slice_writer *writer;
    struct gt_describer describer;
    const struct gt_trace *trace;
    struct gt_builder name; /* the name of the process, and later of the current track */

    struct gt_track track;
    size_t track_index;
    struct gt_lanes lanes;
    uint64_t *lane_ids; /* the ids that writer->lane returned for the current track */
    size_t lane_count, lane_capacity;

    uint64_t *arrows; /* the arrows that start at the next call */
    size_t arrow_count, arrow_capacity;
};

static const char *make_safe(struct layout *layout, const char *text) {
    gt_builder_clear(&layout->name);
    gt_text_add_safe(&layout->name, text ? text : "");
    return gt_builder_text(&layout->name);
}

static void write_end(const struct layout *layout, size_t lane, uint64_t end_ns) {
    if (layout->writer->end) {
        layout->writer->end(layout->writer->user, layout->lane_ids[lane], end_ns);
    }
}

static void end_slices(struct layout *layout, uint64_t now_ns) {
    for (uint64_t end_ns; gt_lanes_pop(&layout->lanes, now_ns, &end_ns);) {
        write_end(layout, 0, end_ns);
    }
}

static void end_track(struct layout *layout) {
    end_slices(layout, UINT64_MAX);
    gt_lanes_free(&layout->lanes);
    layout->lane_count = 0;
}

static void enter_track(struct layout *layout, const struct gt_row *row) {
    struct gt_track *track = &layout->track;
    if (layout->lane_count && row->track_kind == track->kind &&
        row->track_index == layout->track_index) {
        return;
    }
    end_track(layout);
    layout->track_index = row->track_index;
    *track = (struct gt_track){.kind = row->track_kind};
    if (track->kind == GT_TRACK_THREAD || track->kind == GT_TRACK_THREAD_RANGES) {
        track->thread = layout->trace->threads[row->track_index];
        track->name = make_safe(layout, track->thread->name);
    } else {
        track->stream = layout->trace->streams[row->track_index];
        track->name = make_safe(layout, track->stream->name);
    }
}

static uint64_t id_of_lane(struct layout *layout, size_t lane) {
    if (lane == layout->lane_count) {
        layout->lane_ids =
            gt_reserve(layout->lane_ids, &layout->lane_capacity, lane + 1, sizeof(uint64_t));
        layout->lane_ids[layout->lane_count++] =
            layout->writer->lane(layout->writer->user, &layout->track, lane);
    }
    return layout->lane_ids[lane];
}

static void add_arrow(struct layout *layout, uint64_t arrow) {
    layout->arrows = gt_reserve(layout->arrows, &layout->arrow_capacity, layout->arrow_count + 1,
                                sizeof(uint64_t));
    layout->arrows[layout->arrow_count++] = arrow;
}

static void set_arrows(struct layout *layout, const struct gt_row *row, struct gt_slice *slice) {
    if (row->kind == GT_ROW_CALL && row->arrow) {
        add_arrow(layout, row->arrow);
    }
    slice->arrows_out = layout->arrows;
    slice->arrow_count = row->kind == GT_ROW_CALL ? layout->arrow_count : 0;
    slice->arrow_in = row->kind == GT_ROW_OP ? row->arrow : 0;
    layout->arrow_count = 0;
}

static void write_row(struct layout *layout, const struct gt_row *row) {
    struct gt_slice slice;
    enter_track(layout, row);
    end_slices(layout, row->start_ns);
    gt_describe(&layout->describer, layout->trace, row, &slice);
    set_arrows(layout, row, &slice);
    bool can_enclose = row->kind == GT_ROW_RANGE || row->kind == GT_ROW_PROJECTION;
    size_t lane = slice.is_instant
                      ? 0
                      : gt_lanes_place(&layout->lanes, row->start_ns, row->end_ns, can_enclose);
    layout->writer->begin(layout->writer->user, id_of_lane(layout, lane), &slice);
    if (lane) {
        write_end(layout, lane, row->end_ns);
    }
}

static void write_rows(struct layout *layout, struct gt_gathered *gathered) {
    struct gt_export *export = layout->export;
    uint64_t done = 0;
    layout->trace = gathered->trace;
    layout->describer.collectives = &gathered->collectives;
    for (const struct gt_row *row; !export->failure && (row = gt_sorter_next(gathered->rows));) {
        if (row->kind == GT_ROW_ARROW) {
            add_arrow(layout, row->arrow);
        } else {
            write_row(layout, row);
        }
        if (++done % ROWS_BETWEEN_UPDATES == 0) {
            gt_export_progress(export, layout->trace->member,
                               (double)done / (double)gathered->row_count);
        }
    }
    end_track(layout);
    gt_dictionary_end_trace(&layout->describer.dictionary);
}

static bool write_member(struct layout *layout, struct gt_member *member, struct gt_error *error) {
    const struct gt_slice_writer *writer = layout->writer;
    struct gt_gathered gathered;
    writer->begin_process(writer->user, member, make_safe(layout, member->label));
    bool ok = gt_gather(&gathered, layout->export, member, writer, error);
    if (ok) {
        write_rows(layout, &gathered);
        if (writer->end_process) {
            writer->end_process(writer->user, gathered.trace);
        }
        ok = gt_export_check(layout->export, error);
    }
    gt_gathered_free(&gathered, layout->export);
    return ok;
}

bool gt_slices_write(struct gt_export *export, const struct gt_slice_writer *writer,
                     struct gt_error *error) {
    struct layout layout = {.export = export, .writer = writer, .describer.spill = &export->spill};
    bool ok = true;
    export->after_reading = WRITING_SHARE;
    for (size_t i = 0; ok && i < export->job.count; i++) {
        ok = write_member(&layout, &export->job.members[i], error);
    }
    gt_describer_free(&layout.describer);
    gt_builder_free(&layout.name);
    free(layout.lane_ids);
    free(layout.arrows);
    return ok;
}
