/* Fuzzes the reader and the model. An input that begins with a trace's first byte is used as a
 * trace file, unchanged. The checksums reject nearly every mutation of such a file, so any other
 * input is read as a series of pieces (a kind, a 16-bit size and that many bytes), and each piece
 * is wrapped in a valid chunk. */
#include <fcntl.h>
#include <sys/file.h>

#include "tests/support/craft.h"
#include "tools/analyze/analysis.h"
#include "tools/base/alloc.h"
#include "tools/live/monitor.h"
#include "tools/metrics/show.h"
#include "tools/model/load/read_trace.h"
#include "tools/model/projector.h"
#include "tools/report/run.h"

#define REQUIRE(condition) require((condition), #condition)

enum piece {
    RECORDS_IN_FRAME,
    RECORDS_IN_BUFFER,
    COLUMNS,
    ZSTD_FRAME,
    BUFFER_BYTES,
    LABEL,
    STATUS,
    MISSING_FRAME,
    LOOSE_BYTES,
    PIECE_KINDS
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct craft craft;

static void require(bool holds, const char *condition) {
    if (!holds) {
        fprintf(stderr, "the model broke a promise: %s\n", condition);
        abort();
    }
}

static size_t left(struct gt_cursor in) {
    return (size_t)(in.end - in.at);
}

/* Reads a varint from the input. Returns 0 at the end of the input. */
static uint64_t take_number(struct gt_cursor *in) {
    uint64_t value = 0;
    gt_varint_get(in, &value);
    return value;
}

static struct gt_cursor take_bytes(struct gt_cursor *in, size_t size) {
    const uint8_t *start = in->at;
    in->at += size < left(*in) ? size : left(*in);
    return (struct gt_cursor){start, in->at};
}

static void take_struct(struct gt_cursor *in, void *out, size_t size) {
    struct gt_cursor bytes = take_bytes(in, size);
    memcpy(out, bytes.at, left(bytes));
}

/* A record is its type less one, how many numbers follow, those numbers, and its texts. So a seed
 * stays valid when its records gain fields. */
static struct gt_record take_record(struct gt_cursor *in) {
    struct gt_record record = {.type = 1 + take_number(in) % (GT_REC_LIMIT - 1)};
    const struct gt_layout *layout = &gt_layouts[record.type];
    uint64_t numbers = take_number(in);
    for (unsigned i = 0; i < numbers && i < layout->numbers; i++) {
        record.numbers[i] = take_number(in);
    }
    for (unsigned i = 0; i < layout->texts; i++) {
        struct gt_cursor text = take_bytes(in, take_number(in) % 32);
        gt_record_set_text(&record, i, (struct gt_text){(const char *)text.at, left(text)});
    }
    return record;
}

static void add_records_in_buffer(struct gt_cursor in) {
    uint64_t id = take_number(&in);
    struct gt_buffer *buffer = craft_new_buffer(id, id % 4, 2048);
    buffer->head = buffer->tail = take_number(&in);
    while (left(in)) {
        struct gt_record record = take_record(&in);
        if (record.type == GT_REC_OPEN_CALL) {
            gt_buffer_open_call(buffer, &record.open_call);
        } else {
            gt_buffer_append(buffer, record.numbers[0], &record, 1);
        }
    }
    craft_buffer(&craft, buffer, buffer->capacity);
    free(buffer);
}

static void add_buffer_bytes(struct gt_cursor in) {
    uint64_t id = take_number(&in);
    struct gt_buffer *buffer = craft_new_buffer(id, id % 4, left(in));
    uint64_t excess = take_number(&in);
    buffer->tail = take_number(&in);
    buffer->head = buffer->tail + take_number(&in);
    buffer->lost = take_number(&in);
    buffer->capacity = left(in) + excess;
    memcpy(buffer->data, in.at, left(in));
    craft_buffer(&craft, buffer, left(in));
    free(buffer);
}

/* Adds a chunk header whose fields come from the input, followed by the rest of the input. Link
 * chunks are left empty, because the reader would open any path that the input chose. */
static void add_chunk(struct gt_cursor in) {
    static const uint32_t tags[] = {GT_TAG_FILE,   GT_TAG_STATUS, GT_TAG_FRAME, GT_TAG_PAD,
                                    GT_TAG_BUFFER, GT_TAG_LINK,   0x12345678};
    struct gt_chunk_header header = {.tag = tags[take_number(&in) % COUNT(tags)], .status = {0}};
    uint64_t held_bytes = take_number(&in);
    header.frame.number = take_number(&in);
    header.frame.segment = take_number(&in);
    header.frame.bytes = take_number(&in);
    craft_chunk_header(&craft, header, header.tag == GT_TAG_LINK ? 0 : held_bytes);
    craft_bytes(&craft, in.at, left(in));
}

static void add_piece(enum piece kind, struct gt_cursor in) {
    struct gt_status status = {0};
    switch (kind) {
    case RECORDS_IN_FRAME:
        while (left(in)) {
            struct gt_record record = take_record(&in);
            gt_encoder_add(craft.encoder, &record);
        }
        craft_frame(&craft);
        break;
    case RECORDS_IN_BUFFER:
        add_records_in_buffer(in);
        break;
    case COLUMNS:
        craft_stored_frame(&craft, in.at, left(in));
        break;
    case ZSTD_FRAME:
        craft_frame_header(&craft, left(in));
        craft_bytes(&craft, in.at, left(in));
        break;
    case BUFFER_BYTES:
        add_buffer_bytes(in);
        break;
    case LABEL:
        add_chunk(in);
        break;
    case STATUS:
        take_struct(&in, &status, sizeof status);
        craft_status(&craft, status);
        break;
    case MISSING_FRAME:
        craft.frames += take_number(&in);
        break;
    default:
        craft_bytes(&craft, in.at, left(in));
    }
}

/* Reads the whole name, so that ASan reports a name that was freed or is not terminated. */
static void check_name(const char *name) {
    REQUIRE(name && strlen(name) <= 4 * GT_MAX_TEXT_BYTES + 4);
}

static void check_call(void *user, const struct gt_call *call) {
    (void)user;
    REQUIRE(call->start_ns <= call->end_ns);
    check_name(call->function->name);
    check_name(call->thread->name);
    check_name(call->result ? call->result->name : "");
}

static void check_op(void *count, const struct gt_op *op) {
    *(uint64_t *)count += op->quality == GT_IN_GRAPH ? op->repeats : 1;
    check_call(NULL, &op->call);
    REQUIRE(op->quality < GT_QUALITY_COUNT && op->direction < GT_DIRECTION_COUNT);
    REQUIRE(op->call.start_ns <= op->start_ns && op->start_ns <= op->end_ns);
    REQUIRE((op->kind == GT_OP_KERNEL) == (op->kernel != NULL));
    check_name(op->kernel ? op->kernel->name : "");
    check_name(op->stream->context->device->name);
}

static void check_trace(const struct gt_trace *trace, uint64_t ops) {
    uint64_t counted = 0;
    for (size_t i = 0; i < GT_QUALITY_COUNT; i++) {
        counted += trace->ops_by_quality[i];
    }
    REQUIRE(counted == ops);
    check_name(trace->command);
    check_name(trace->host);
    for (size_t i = 0; i < trace->open_call_count; i++) {
        check_call(NULL, &trace->open_calls[i]);
    }
    for (size_t i = 0; i < trace->stream_end_count; i++) {
        const struct gt_stream_end *end = &trace->stream_ends[i];
        REQUIRE(end->open_count <= ops);
        if (end->has_finished) {
            check_op(&counted, &end->finished);
        }
        if (end->has_open) {
            check_op(&counted, &end->open);
            REQUIRE(!gt_op_has_span(&end->open));
        }
    }
}

static struct gt_projector *projector;

static void take_op(void *count, const struct gt_op *op) {
    check_op(count, op);
    gt_projector_add_op(projector, op);
}

static void take_range(void *user, const struct gt_range *range) {
    (void)user;
    REQUIRE(range->start_ns <= range->end_ns);
    check_name(range->text);
    check_name(range->domain->name);
    gt_projector_add_range(projector, range);
}

static void check_nested(void *user, const struct gt_nested *nested) {
    const struct gt_nested *parent = nested->parent;
    (void)user;
    REQUIRE(nested->projection.start_ns <= nested->projection.end_ns);
    REQUIRE(!parent || (parent->range.start_ns <= nested->range.start_ns &&
                        parent->range.end_ns >= nested->range.end_ns));
}

static void check_sync(void *user, const struct gt_sync *sync) {
    check_call(user, sync->call);
}

static void analyze(struct gt_member *member) {
    struct gt_filter filter = {0};
    struct gt_analysis analysis = {.filter = &filter};
    struct gt_builder json = {0};
    struct gt_error error;
    REQUIRE(gt_analysis_add(&analysis, member, &error));
    gt_analysis_finish(&analysis);
    gt_analysis_add_json(&analysis, &json, "");
    gt_builder_free(&json);
    gt_analysis_free(&analysis);
}

static void report_sites(const struct gt_names *paths) {
    static const char *const names[] = {"lines",     "operators", "syncs",
                                        "transfers", "memory",    "steps"};
    struct gt_request *requests = gt_alloc(COUNT(names) * sizeof *requests);
    struct gt_error error;
    for (size_t i = 0; i < COUNT(names); i++) {
        REQUIRE(gt_request_parse(names[i], &requests[i], &error) &&
                gt_style_parse("csv", &requests[i].style, &error));
    }
    struct gt_run_options options = {.console = fopen("/dev/null", "we")};
    REQUIRE(options.console && gt_run_reports(paths, requests, COUNT(names), options, &error));
    fclose(options.console);
    free(requests);
}

static void show_counters(const struct gt_names *paths, bool is_raw_csv) {
    struct gt_page page = {fopen("/dev/null", "we"), is_raw_csv, is_raw_csv, .is_scaled = true};
    struct gt_showing showing = {&page, &(struct gt_view){0}, &(struct gt_launch_filter){0},
                                 .measured = 0};
    struct gt_error error;
    REQUIRE(page.file && gt_show_measurements(&showing, paths, &error));
    gt_showing_free(&showing);
    gt_page_free(&page);
    fclose(page.file);
}

static void check_memory(void *user, const struct gt_memory_use *use) {
    (void)user;
    REQUIRE((use->pool == GT_POOL_DEVICE) == (use->device != NULL));
}

static void list_crafted(void *unused, struct gt_names *paths) {
    (void)unused;
    gt_names_add(paths, craft.path);
}

/* With its file locked, the trace is that of a running process. */
static void follow(void) {
    int fd = open(craft.path, O_RDONLY | O_CLOEXEC);
    struct gt_monitor *monitor = gt_monitor_new(
        &(struct gt_monitor_options){.list = list_crafted, .history_s = 2, .skips_past = true});
    REQUIRE(flock(fd, LOCK_EX) == 0);
    gt_monitor_refresh(monitor);
    close(fd);
    gt_monitor_refresh(monitor);
    gt_monitor_free(monitor);
}

static void read_crafted(void) {
    uint64_t ops = 0;
    const struct gt_visitor visitor = {.call = check_call,
                                       .op = take_op,
                                       .user = &ops,
                                       .range = take_range,
                                       .sync = check_sync,
                                       .memory = check_memory};
    struct gt_spill spill = {.memory_bytes = 1 << 20};
    struct gt_names paths = {0};
    struct gt_job job;
    struct gt_error error;
    gt_names_add(&paths, craft.path);
    projector = gt_projector_new(&spill);
    struct gt_trace *trace =
        gt_job_open(&job, &paths, &error) ? gt_trace_read(job.members, &visitor, &error) : NULL;
    if (trace) {
        check_trace(trace, ops);
        gt_projector_finish(projector, &(struct gt_projector_visitor){.range = check_nested});
        analyze(job.members);
        report_sites(&paths);
        follow();
    }
    if (trace && gt_trace_has_replays(trace)) {
        show_counters(&paths, false);
        show_counters(&paths, true);
    }
    gt_projector_free(projector);
    gt_trace_free(trace);
    gt_job_free(&job);
    gt_names_free(&paths);
    gt_spill_free(&spill);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct gt_cursor in = {data, data + size};
    if (!craft.encoder) {
        craft_open(&craft);
    }
    if (size && *data == (GT_CHUNK_MAGIC & 0xff)) {
        craft_cut(&craft, 0);
        craft_bytes(&craft, data, size);
    } else {
        craft_header(&craft, GT_FORMAT_VERSION);
        while (left(in)) {
            enum piece kind = *in.at++ % PIECE_KINDS;
            uint16_t bytes = 0;
            take_struct(&in, &bytes, sizeof bytes);
            add_piece(kind, take_bytes(&in, bytes));
        }
    }

    read_crafted();
    return 0;
}
