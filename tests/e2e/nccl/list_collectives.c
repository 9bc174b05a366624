/* list_collectives TRACE...: prints each collective that the model visits, as a line of JSON. */
#include <inttypes.h>
#include <stdio.h>

#include "tools/model/collective.h"
#include "tools/model/load/read_trace.h"

static void print_text(const char *name, const char *text) {
    printf("\"%s\": \"%s\", ", name, text ? text : "");
}

static void print_number(const char *name, uint64_t number) {
    printf("\"%s\": %" PRIu64 ", ", name, number);
}

static void print_collective(void *member, const struct gt_collective *collective) {
    static const char *const states[] = {"queued", "no work", "not launched", "failed"};
    static const char *const qualities[GT_QUALITY_COUNT] = {
        "measured", "grouped", "estimated", "untimed", "unfinished", "inferred", "in graph"};
    const struct gt_place *place = collective->call.place;
    const struct gt_python_frame *python = place->origin ? place->origin->python : NULL;
    printf("{");
    print_number("process", ((const struct gt_member *)member)->index);
    print_number("id", collective->call.id);
    print_number("identity", collective->communicator->identity);
    print_number("ranks", collective->communicator->ranks);
    print_number("rank", collective->communicator->rank);
    print_text("vendor", collective->communicator->vendor == GT_VENDOR_HIP ? "RCCL" : "NCCL");
    print_number("version", collective->communicator->version);
    print_text("function", collective->call.function->name);
    print_text("kind", gt_collective_kind_name(collective->kind));
    print_number("sequence", collective->sequence);
    print_number("count", collective->count);
    print_number("bytes", collective->bytes);
    print_text("type", gt_collective_type_name(collective->data_type));
    print_text("reduction", gt_collective_reduces(collective->kind)
                                ? gt_collective_reduction_name(collective->reduction)
                                : NULL);
    print_text("state", states[collective->state]);
    print_text("result", collective->call.result ? collective->call.result->name : NULL);
    print_text("quality", collective->stream ? qualities[collective->quality] : NULL);
    print_text("kernel", collective->kernel ? collective->kernel->name : NULL);
    print_number("is_replay", collective->is_replay);
    print_number("batch_size", collective->batch_size);
    print_number("batch_bytes", collective->batch_bytes);
    print_number("queued_by", collective->queued_by);
    print_number("device", collective->stream ? collective->stream->context->device->ordinal : 0);
    print_number("start_ns", collective->start_ns);
    print_number("end_ns", collective->end_ns);
    print_number("line", python ? python->line : 0);
    print_text("module", place->stack && place->stack->module ? place->stack->module->path : NULL);
    print_number("offset", place->stack ? place->stack->offset : 0);
    printf("\"peer\": %d}\n", collective->peer);
}

static void print_op(void *member, const struct gt_op *op) {
    if (op->is_communication) {
        printf("{");
        print_number("process", ((const struct gt_member *)member)->index);
        print_number("runs", gt_op_runs(op));
        printf("\"op\": \"%s\"}\n", op->kernel ? "kernel" : "copy");
    }
}

int main(int argc, char **argv) {
    struct gt_names paths = {0};
    struct gt_job job = {0};
    struct gt_error error;
    for (int i = 1; i < argc; i++) {
        gt_names_add(&paths, argv[i]);
    }
    bool ok = gt_job_open(&job, &paths, &error);
    for (size_t i = 0; ok && i < job.count; i++) {
        const struct gt_visitor visitor = {.op = print_op,
                                           .collective = print_collective,
                                           .user = &job.members[i],
                                           .wants_places = true};
        struct gt_trace *trace = gt_trace_read(&job.members[i], &visitor, &error);
        ok = trace;
        for (size_t call = 0; ok && call < trace->open_call_count; call++) {
            printf("{\"process\": %zu, \"open\": \"%s\"}\n", i,
                   trace->open_calls[call].function->name);
        }
        gt_trace_free(trace);
    }
    if (!ok) {
        fprintf(stderr, "%s\n", error.message);
    }
    gt_job_free(&job);
    gt_names_free(&paths);
    return !ok;
}
