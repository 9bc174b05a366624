/* The HTML export: one self-contained file, made of the page from page/ followed by the job's data
 * (see blocks.h). */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analyze/analysis.h"
#include "tools/base/numbers.h"
#include "tools/collectives/hang.h"
#include "tools/collectives/words.h"
#include "tools/export/batch_label.h"
#include "tools/export/export.h"
#include "tools/export/html/places.h"
#include "tools/export/html/process.h"
#include "tools/export/html/types.h"
#include "tools/model/load/read_trace.h"
#include "tools/model/projector.h"
#include "tools/query/postmortem.h"

/* Embeds page.html. page/page.mk builds that file, and puts it on the assembler's include path. */
__asm__(".pushsection .rodata\n.global gt_html_page\n.hidden gt_html_page\ngt_html_page:\n"
        ".incbin \"page.html\"\n.byte 0\n.popsection");
extern const char gt_html_page[];

struct writer {
    struct gt_html_blocks blocks;
    struct gt_html_typer typer;
    struct gt_html_placer placer;
    struct gt_html_process process;
    struct gt_projector *projector;
    const struct gt_member *member;
    struct gt_analysis analysis;
    struct gt_batch_label label;
    bool has_trouble, has_collectives;
};

static void add_event(struct writer *writer, enum gt_html_role role, const void *owner,
                      uint64_t type, uint64_t start_ns, uint64_t end_ns, uint64_t value,
                      uint64_t place) {
    start_ns = gt_member_time(writer->member, start_ns);
    end_ns = gt_member_time(writer->member, end_ns);
    const struct gt_html_event event = {type, start_ns, gt_saturating_sub(end_ns, start_ns), value,
                                        place};
    gt_html_add_event(&writer->blocks, gt_html_track(&writer->process, role, owner), &event);
}

static void add_any_call(struct writer *writer, const struct gt_call *call, bool is_open) {
    add_event(writer, GT_HTML_CALLS, call->thread, gt_html_call_type(&writer->typer, call, is_open),
              call->start_ns, call->end_ns, call->id, gt_html_call_place(&writer->placer, call));
}

static void add_call(void *user, const struct gt_call *call) {
    add_any_call(user, call, false);
}

static void add_op(void *user, const struct gt_op *op) {
    struct writer *writer = user;
    if (op->quality == GT_IN_GRAPH && !op->repeats) {
        return;
    }
    enum gt_html_role role = gt_op_has_span(op)           ? GT_HTML_OPS
                             : op->quality == GT_IN_GRAPH ? GT_HTML_IN_GRAPH
                                                          : GT_HTML_UNTIMED;
    uint64_t wait_place;
    uint64_t place = gt_html_op_place(&writer->placer, op, &wait_place);
    uint64_t type = gt_html_op_type(&writer->typer, op, wait_place);
    /* Work without a span in a graph is not drawn, so it has its duration in place of its call. */
    add_event(writer, role, op->stream, type, op->start_ns, op->end_ns,
              op->quality == GT_IN_GRAPH ? op->inferred_ns : op->call.id, place);
    if (!gt_op_is_on_timeline(op) || op->is_within_launch) {
        return;
    }
    gt_projector_add_op(writer->projector, op);
    if (!gt_op_has_span(op)) {
        add_event(writer, GT_HTML_INFERRED, op->stream, type, gt_op_start_ns(op), gt_op_end_ns(op),
                  0, 0);
    }
}

/* page/collectives.js documents the numbers. */
static void add_collective(void *user, const struct gt_collective *collective) {
    struct writer *writer = user;
    const struct gt_batch_label *label = &writer->label;
    if (!gt_batch_label_add(&writer->label, collective)) {
        return;
    }
    struct gt_builder text = {0};
    gt_builder_put(&text, gt_collective_kind_name(label->kind));
    if (label->collectives > 1) {
        gt_builder_printf(&text, " and %" PRIu32 " more", label->collectives - 1);
    } else if (label->peer >= 0) {
        gt_builder_printf(&text, " (%s %" PRId32 ")",
                          gt_collective_is_point_to_point(label->kind) ? "peer" : "root",
                          label->peer);
    }
    if (!label->has_many_types) {
        gt_builder_printf(&text, ", %s", gt_collective_type_name(label->data_type));
    }
    uint64_t what = gt_html_name(&writer->blocks, gt_builder_text(&text));
    gt_builder_clear(&text);
    gt_builder_printf(&text, "%s, rank %" PRIu32 " of %" PRIu32,
                      gt_comm_name(label->communicator->identity).text, label->communicator->rank,
                      label->communicator->ranks);
    const uint64_t numbers[] = {writer->member->index,
                                label->call_id,
                                label->end_ns ? gt_member_time(writer->member, label->end_ns) : 0,
                                what,
                                gt_html_name(&writer->blocks, gt_builder_text(&text)),
                                label->sequence,
                                label->bytes};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        gt_json_unsigned(&writer->blocks.tables[GT_HTML_COLLECTIVES].unwritten, NULL, numbers[i]);
    }
    gt_builder_free(&text);
}

static void add_range(void *user, const struct gt_range *range) {
    static const enum gt_html_role roles[] = {[GT_RANGE_PUSH_POP] = GT_HTML_RANGES,
                                              [GT_RANGE_START_END] = GT_HTML_SPANS,
                                              [GT_RANGE_MARKER] = GT_HTML_MARKS};
    struct writer *writer = user;
    add_event(writer, roles[range->style], range->thread,
              gt_html_range_type(&writer->typer, range, false), range->start_ns, range->end_ns,
              range->id, 0);
    gt_projector_add_range(writer->projector, range);
}

static void add_projections(void *user, const struct gt_nested *nested) {
    struct writer *writer = user;
    for (size_t i = 0; i < nested->stream_count; i++) {
        const struct gt_projection *projection = &nested->by_stream[i];
        if (projection->calls) {
            add_event(writer, GT_HTML_PROJECTIONS, projection->stream,
                      gt_html_range_type(&writer->typer, &nested->range,
                                         gt_projection_is_inferred(projection)),
                      projection->start_ns, projection->end_ns, nested->range.id, 0);
        }
    }
}

static void add_memory(void *user, const struct gt_memory_use *use) {
    static const enum gt_html_role roles[] = {[GT_POOL_DEVICE] = GT_HTML_DEVICE_MEMORY,
                                              [GT_POOL_MANAGED] = GT_HTML_MANAGED_MEMORY,
                                              [GT_POOL_PINNED] = GT_HTML_PINNED_MEMORY};
    struct writer *writer = user;
    add_event(writer, roles[use->pool], use->device, gt_html_memory_type(&writer->typer),
              use->time_ns, use->time_ns, use->bytes, 0);
}

static void add_window(void *user, bool opened, uint64_t time_ns) {
    struct writer *writer = user;
    gt_html_process_add_window(&writer->process, opened, gt_member_time(writer->member, time_ns));
}

static bool add_steps(struct writer *writer, struct gt_error *error) {
    const struct gt_steps *steps = writer->analysis.steps;
    const struct gt_loop_step *step;
    for (uint64_t i = 0; (step = gt_steps_get(steps, i)); i++) {
        uint64_t host_end_ns =
            i + 1 == steps->count ? gt_member_time(writer->member, step->host_end_ns) : 0;
        add_event(writer, GT_HTML_STEPS, NULL, gt_html_step_type(&writer->typer, step, host_end_ns),
                  step->start_ns, step->end_ns, gt_member_time(writer->member, step->host_start_ns),
                  0);
    }
    return gt_steps_check(steps, error);
}

static bool add_member(struct writer *writer, struct gt_export *export, struct gt_member *member,
                       struct gt_error *error) {
    const struct gt_visitor visitor = {.call = add_call,
                                       .op = add_op,
                                       .range = add_range,
                                       .memory = add_memory,
                                       .collective = add_collective,
                                       .window = add_window,
                                       .user = writer,
                                       .wants_places = true,
                                       .infers_spans = true};
    writer->member = member;
    writer->projector = gt_projector_new(&export->spill);
    gt_html_placer_begin_trace(&writer->placer, member);
    struct gt_trace *trace = gt_export_read(export, member, &visitor, error);
    for (size_t i = 0; trace && i < trace->open_call_count; i++) {
        if (gt_filter_keeps_call(export->filter, &trace->open_calls[i])) {
            add_any_call(writer, &trace->open_calls[i], true);
        }
    }
    gt_html_placer_end_trace(&writer->placer);
    gt_idmap_clear(&writer->typer.launchers, free);
    if (!trace) {
        gt_projector_free(writer->projector);
        return false;
    }
    gt_projector_finish(writer->projector,
                        &(struct gt_projector_visitor){.range = add_projections, .user = writer});
    bool ok = gt_export_check(export, error);
    gt_projector_free(writer->projector);
    gt_spill_free(&export->spill);
    ok = ok && gt_analysis_add(&writer->analysis, member, error) && add_steps(writer, error);
    writer->has_trouble |= gt_postmortem_wanted(trace);
    writer->has_collectives |= gt_hang_may_be_in(trace);
    gt_html_process_describe(&writer->process, trace, gt_html_begin_block(&writer->blocks));
    gt_html_end_block(&writer->blocks);
    gt_html_process_free(&writer->process);
    gt_namer_end_trace(&writer->typer.namer);
    gt_trace_free(trace);
    return ok && gt_export_check(export, error);
}

/* Writes the last block. The page takes the presence of this block as proof that the file is
 * complete. */
static void add_job(struct writer *writer, const struct gt_job *job, struct gt_hang *hang) {
    struct gt_json *json = gt_html_begin_block(&writer->blocks);
    gt_json_begin_object(json, "job");
    gt_json_unsigned(json, "events", writer->blocks.event_count);
    gt_json_unsigned(json, "startedMs", job->origin_unix_ns / 1000000);
    struct gt_builder clocks = {0};
    gt_notes_describe_clocks(job, &clocks);
    gt_json_name(json, "clocks", gt_builder_text(&clocks));
    gt_builder_free(&clocks);
    gt_json_begin_array(json, "postmortem");
    for (char *rest = hang->text.data, *line; (line = strsep(&rest, "\n")) && *line;) {
        gt_json_name(json, NULL, line);
    }
    gt_json_end(json);
    gt_analysis_finish(&writer->analysis);
    gt_analysis_add_json(&writer->analysis, gt_json_raw(json, "analysis"), "");
    gt_json_end(json);
    gt_html_end_block(&writer->blocks);
}

static bool write_page(struct gt_export *export, struct gt_error *error) {
    struct writer writer = {
        .typer.blocks = &writer.blocks,
        .placer.blocks = &writer.blocks,
        .analysis = {.step_range = export->step_range, .filter = export->filter}};
    gt_html_blocks_init(&writer.blocks, export);
    gt_builder_put(&writer.blocks.block.text, gt_html_page);
    export->after_reading = 0.5;
    bool ok = true;
    for (size_t i = 0; ok && i < export->job.count; i++) {
        ok = add_member(&writer, export, &export->job.members[i], error);
    }
    struct gt_hang hang = {0};
    if (ok && writer.has_trouble && writer.has_collectives) {
        ok = gt_hang_find(&hang, &export->job, error);
    }
    if (ok) {
        add_job(&writer, &export->job, &hang);
    }
    gt_hang_free(&hang);
    gt_html_process_free(&writer.process);
    gt_namer_free(&writer.typer.namer);
    gt_html_placer_free(&writer.placer);
    gt_analysis_free(&writer.analysis);
    gt_html_blocks_free(&writer.blocks);
    return ok;
}

const struct gt_exporter gt_export_html = {
    .name = "html",
    .extension = ".html",
    .summary = "a timeline and summaries in one file, for any browser",
    .shows_steps = true,
    .write = write_page,
};
