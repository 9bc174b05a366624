/* make_trace FILE LAUNCHES [sampled]
 *
 * Writes the complete trace of a made-up decoding loop, with the record order and data frames that
 * the library's writer would produce, and prints the counts of what the trace holds. The same
 * arguments give the same file. With `sampled`, no memset is ever timed. That is the worst case for
 * the reader's memory: the reader waits for a timed memset from which to infer the others'
 * durations, and meanwhile keeps all the work that was queued after them. */
#include <inttypes.h>
#include <string.h>

#include "tests/support/craft.h"

#define US UINT64_C(1000)
#define MS (1000 * US)
#define ORIGIN_NS (90000 * MS)

enum {
    STEP_LAUNCHES = 150,
    LAYER_LAUNCHES = 36,
    VARIANTS = 3,
    FRAME_BYTES = 512 << 10,
    SEGMENT_BYTES = 512 << 10,
    PASS_CALLS = 2300, /* This many calls half fill a thread's buffer, which wakes the writer. */
    MOST_READINGS = 2 * PASS_CALLS + 2,
    /* Figures of an H200: the time that an event adds on a busy stream and on an idle stream, and
     * the resolution of the GPU's clock. */
    BUSY_NS = 2824,
    IDLE_NS = 6030,
    TICK_NS = 32,
    SAMPLE_PERIOD = 101,
};

enum id {
    PROCESS = 1,
    THREAD,
    DEVICE,
    CALIBRATION,
    CONTEXT,
    STREAM,
    LAUNCH,
    DRIVER_LAUNCH,
    COPY,
    FILL,
    SYNC,
    FIRST_KERNEL,
};

/* Each family gives several kernel names: `before`, a number, then `after`. */
static const struct family {
    const char *before, *after;
    uint64_t ns, grid, block, shared_bytes;
} families[] = {
    {"_ZN2at6native29vectorized_elementwise_kernelILi",
     "ENS0_15CUDAFunctor_addIN3c104HalfEEESt5arrayIPcLm3EEEEviT0_T1_", 1900, 2, 128, 0},
    {"_ZN2at6native28vectorized_layer_norm_kernelIN3c104HalfEfLi", "EEEviT0_PKT_S7_S7_PS4_S8_PS5_",
     3600, 1, 128, 24},
    {"_ZN8internal5gemvx6kernelIii6__halfS2_S2_fLb0ELb1ELb1ELb0ELi",
     "ELb0E18cublasGemvParamsExIi30cublasGemvTensorStridedBatchedIKS2_ES6_S4_IS2_EfEEEvT11_", 5200,
     576, 128, 528},
    {"_ZN2at6native25CatArrayBatchedCopy_alignINS0_10OpaqueTypeILj2EEEjLi",
     "ELi64ELi64EEEvPT_NS0_25CatArrInputTensorMetadataIS4_T0_XT2_EXT3_EEEiS7_", 3100, 264, 512, 0},
    {"_ZN13pytorch_flash24flash_fwd_splitkv_kernelI23Flash_fwd_kernel_traitsILi64ELi64ELi256ELi",
     "ELb0ELb0EN7cutlass6half_tEELb0ELb0ELb0ELb1EEEvNS_16Flash_fwd_paramsE", 7400, 12, 128, 73728},
    {"_ZN2at6native27unrolled_elementwise_kernelINS0_17FillFunctorScalarIlEESt5arrayIPcLm2EELi",
     "E23TrivialOffsetCalculatorILi1EjENS0_6memory15LoadWithoutCastEEEviT_T0_T2_T3_", 2200, 1, 128,
     0},
    {"nvjet_hsh_64x8_64x16_", "x1_v_bz_bias_TNT", 4300, 48, 384, 164052},
    {"_ZN2at6native13reduce_kernelILi512ELi",
     "ENS0_8ReduceOpIN3c104HalfENS0_9ArgMaxOpsIfEEjlLi4EEEEEvT1_", 11800, 1, 512, 8192},
    {"_ZN2at6native18elementwise_kernelILi128ELi",
     "ENS0_13BinaryFunctorIfffNS0_15binary_internal10MulFunctorIfEEEEEEviT1_", 2500, 6, 128, 0},
    {"_ZN8cublasLt19splitKreduce_kernelILi32ELi",
     "Eif6__halffS1_Lb0ELb1ELb0EEEvNS_18cublasSplitKParamsIT4_EEPKT2_PKT3_PT5_", 2000, 24, 512, 0},
    {"_ZN2at6native20softmax_warp_forwardIN3c104HalfES3_fLi", "ELb0ELb0EEEvPT0_PKT_iiiPKbib", 2700,
     3, 128, 0},
    {"triton_poi_fused_add_gelu_mul_", "", 1700, 12, 128, 0},
};

#define KERNELS (COUNT(families) * VARIANTS)

struct run {
    FILE *file;
    struct gt_encoder *encoder;
    uint64_t frames, segment, segment_bytes;
    uint64_t random;
    bool sampled;
    /* On the host's clock: the current time, and the times of the latest GPU event and the latest
     * anchor. */
    uint64_t now_ns, event_ns, anchor_ns;
    /* The marks and anchors of the current writer pass. end_pass writes them after that pass's
     * calls. */
    struct gt_record readings[MOST_READINGS];
    size_t reading_count;
    uint64_t calls, launches, copies, fills, bytes;
};

static void add(struct run *run, struct gt_record record) {
    gt_encoder_add(run->encoder, &record);
}

static void define_function(struct run *run, enum id id, enum gt_call_kind kind, const char *name) {
    enum gt_layer layer = id == DRIVER_LAUNCH ? GT_LAYER_DRIVER : GT_LAYER_RUNTIME;
    add(run, (struct gt_record){GT_REC_FUNCTION,
                                .function = {id, GT_VENDOR_CUDA, layer, kind, gt_text_of(name)}});
}

static void begin_segment(struct run *run) {
    run->segment++;
    run->segment_bytes = 0;
    add(run,
        (struct gt_record){GT_REC_PROCESS, .process = {.id = PROCESS,
                                                       .pid = 4120,
                                                       .origin_ns = ORIGIN_NS,
                                                       .origin_unix_ns = ORIGIN_NS << 24,
                                                       .timing_mode = run->sampled ? GT_MODE_SAMPLED
                                                                                   : GT_MODE_EVENTS,
                                                       .command = gt_text_of("decode"),
                                                       .host = gt_text_of("bench")}});
    add(run, (struct gt_record){GT_REC_THREAD, .thread = {THREAD, 4120, gt_text_of("python")}});
    add(run, (struct gt_record){GT_REC_DEVICE, .device = {.id = DEVICE,
                                                          .vendor = GT_VENDOR_CUDA,
                                                          .name = gt_text_of("Made-up GPU")}});
    add(run, (struct gt_record){GT_REC_CALIBRATION, .calibration = {.id = CALIBRATION,
                                                                    .measured = 1,
                                                                    .spin_ns = 8192,
                                                                    .busy_ns = 11616,
                                                                    .idle_ns = 14822,
                                                                    .event_busy_ns = 1280,
                                                                    .event_idle_ns = 5932,
                                                                    .unmarked_ns = 9745}});
    add(run,
        (struct gt_record){GT_REC_CONTEXT, .context = {CONTEXT, DEVICE, CALIBRATION, .number = 1}});
    add(run, (struct gt_record){GT_REC_STREAM, .stream = {STREAM, CONTEXT, .number = 1}});
    define_function(run, LAUNCH, GT_CALL_LAUNCH, "cudaLaunchKernel");
    define_function(run, DRIVER_LAUNCH, GT_CALL_LAUNCH, "cuLaunchKernelEx");
    define_function(run, COPY, GT_CALL_COPY, "cudaMemcpyAsync");
    define_function(run, FILL, GT_CALL_FILL, "cudaMemsetAsync");
    define_function(run, SYNC, GT_CALL_SYNC, "cudaStreamSynchronize");
    for (size_t i = 0; i < KERNELS; i++) {
        const struct family *family = &families[i % COUNT(families)];
        char name[256];
        snprintf(name, sizeof name, "%s%d%s", family->before, 2 << i / COUNT(families),
                 family->after);
        add(run, (struct gt_record){GT_REC_KERNEL, .kernel = {FIRST_KERNEL + i, 16 + 4 * i, 0, 0,
                                                              .name = gt_text_of(name)}});
    }
}

static void write_frame(struct run *run) {
    struct gt_text chunk;
    craft_need(gt_encoder_finish(run->encoder, run->frames++, run->segment, &chunk) &&
               fwrite(chunk.data, chunk.size, 1, run->file) == 1);
    run->segment_bytes += chunk.size;
}

/* Ends the data frame or begins a segment, if either is due. Never call this between the records of
 * one call, because the library's writer keeps those together. */
static void make_room(struct run *run) {
    if (gt_encoder_bytes(run->encoder) >= FRAME_BYTES) {
        write_frame(run);
    }
    if (!run->segment || run->segment_bytes >= SEGMENT_BYTES) {
        begin_segment(run);
    }
}

static void end_pass(struct run *run) {
    for (size_t i = 0; i < run->reading_count; i++) {
        make_room(run);
        add(run, run->readings[i]);
    }
    run->reading_count = 0;
    write_frame(run);
}

/* Returns `ns` plus or minus up to an eighth, with small changes the most likely. One result in 256
 * is an outlier, up to 17 times as long. */
static uint64_t noisy(struct run *run, uint64_t ns) {
    uint64_t bits = craft_random(&run->random);
    uint64_t usual = ns - ns / 8 + ns * ((bits & 0xfff) + (bits >> 12 & 0xfff)) / 0x8000;
    return usual + (bits >> 56 ? 0 : ns * (bits >> 24 & 0xffff) / 0x1000);
}

/* Converts a host time to the GPU's clock, which has its own origin and runs 8 ppm fast. */
static uint64_t gpu_time(uint64_t host_ns) {
    uint64_t ns = host_ns - ORIGIN_NS;
    return (ns + ns / 125000) / TICK_NS * TICK_NS;
}

static void add_anchor(struct run *run) {
    run->anchor_ns = run->now_ns > run->event_ns ? run->now_ns : run->event_ns;
    run->readings[run->reading_count++] =
        (struct gt_record){GT_REC_ANCHOR, .anchor = {CONTEXT, gpu_time(run->anchor_ns),
                                                     run->anchor_ns, noisy(run, 6 * US)}};
}

/* Adds a call that lasts `ns`, after any anchor or end of a writer pass that is due. Returns the
 * call's id. */
static uint64_t add_call(struct run *run, enum id function, uint64_t ns) {
    if (run->now_ns >= run->anchor_ns + 100 * MS) {
        add_anchor(run);
    }
    if (run->calls && run->calls % PASS_CALLS == 0) {
        end_pass(run);
    }
    make_room(run);
    add(run, (struct gt_record){GT_REC_CALL, .call = {++run->calls, THREAD, function, run->now_ns,
                                                      .duration_ns = ns}});
    run->now_ns += ns;
    return run->calls;
}

/* Adds a call and its work record, and an end mark if the work is timed. Returns the call's id. The
 * caller must then add the operation's record. */
static uint64_t add_work(struct run *run, enum id function, uint64_t gpu_ns) {
    run->now_ns += noisy(run, 35 * US);
    uint64_t call = add_call(run, function, noisy(run, 5 * US));
    uint64_t busy_ns = run->event_ns + BUSY_NS;
    uint64_t idle_ns = run->now_ns + IDLE_NS;
    run->event_ns = (busy_ns > idle_ns ? busy_ns : idle_ns) + noisy(run, gpu_ns);
    bool timed = !run->sampled || (call % SAMPLE_PERIOD == 0 && function != FILL);
    add(run, (struct gt_record){
                 GT_REC_WORK,
                 .work = {call, STREAM, 1, .timing = timed ? GT_TIMED : GT_UNTIMED_UNSAMPLED}});
    if (!timed) {
        return call;
    }
    run->readings[run->reading_count++] =
        (struct gt_record){GT_REC_MARK, .mark = {call, GT_MARK_END, gpu_time(run->event_ns)}};
    return call;
}

static void add_launch(struct run *run, size_t kernel) {
    const struct family *family = &families[kernel % COUNT(families)];
    uint64_t call = add_work(run, *family->before == '_' ? LAUNCH : DRIVER_LAUNCH,
                             family->ns + 150 * (kernel / COUNT(families)));
    add(run, (struct gt_record){GT_REC_LAUNCH,
                                .launch = {call, FIRST_KERNEL + kernel, family->grid, 1, 1,
                                           family->block, 1, 1,
                                           .dynamic_shared_bytes = family->shared_bytes}});
    run->launches++;
}

static void add_copy(struct run *run, uint64_t bytes, enum gt_memory_kind from,
                     enum gt_memory_kind to) {
    uint64_t call = add_work(run, COPY, 2 * US + bytes / 50);
    add(run, (struct gt_record){GT_REC_COPY, .copy = {call, bytes, from, to, UINT64_C(0x7f0e) << 32,
                                                      .to = UINT64_C(0x7f10) << 32}});
    run->copies++;
    run->bytes += bytes;
}

static void add_fill(struct run *run, uint64_t bytes) {
    uint64_t call = add_work(run, FILL, 1500);
    add(run, (struct gt_record){GT_REC_FILL, .fill = {call, bytes, GT_MEMORY_DEVICE,
                                                      .address = UINT64_C(0x7f12) << 32}});
    run->fills++;
    run->bytes += bytes;
}

static void add_step(struct run *run, uint64_t step, uint64_t most_launches) {
    add_copy(run, 8 * (1 + step % 1024), GT_MEMORY_PINNED, GT_MEMORY_DEVICE);
    add_fill(run, 4096);
    for (size_t i = 0; i < STEP_LAUNCHES && run->launches < most_launches; i++) {
        add_launch(run, i % LAYER_LAUNCHES * 7 % KERNELS);
    }
    add_copy(run, 1536 * (1 + step % 1024), GT_MEMORY_DEVICE, GT_MEMORY_DEVICE);
    add_copy(run, 8, GT_MEMORY_DEVICE, GT_MEMORY_PINNED);
    uint64_t call = add_call(run, SYNC, run->event_ns - run->now_ns + noisy(run, 2 * US));
    add(run, (struct gt_record){GT_REC_SYNC, .sync = {.call = call, .stream = STREAM}});
}

static void write_header(struct run *run) {
    struct gt_chunk_header labels[] = {
        {.tag = GT_TAG_FILE, .status = {0}},
        {.tag = GT_TAG_STATUS, .status = {run->frames, 0, run->now_ns, GT_ENDING_EXIT, 0}},
    };
    labels[0].file.version = GT_FORMAT_VERSION;
    labels[0].file.trace = CRAFT_TRACE_ID;
    gt_chunk_header_seal(&labels[0], 0);
    gt_chunk_header_seal(&labels[1], 0);
    craft_need(fseek(run->file, 0, SEEK_SET) == 0 &&
               fwrite(labels, sizeof labels, 1, run->file) == 1);
}

int main(int argc, char **argv) {
    static struct run run;
    run.sampled = argc == 4 && strcmp(argv[3], "sampled") == 0;
    uint64_t launches = argc == 3 || run.sampled ? strtoull(argv[2], NULL, 10) : 0;
    if (!launches) {
        fputs("usage: make_trace FILE LAUNCHES [sampled]\n", stderr);
        return 2;
    }
    run.file = fopen(argv[1], "wb");
    run.encoder = gt_encoder_new();
    run.now_ns = ORIGIN_NS + 500 * MS;
    craft_need(run.file && run.encoder);
    write_header(&run);
    add_anchor(&run);
    for (uint64_t step = 0; run.launches < launches; step++) {
        add_step(&run, step, launches);
    }
    add_anchor(&run);
    end_pass(&run);
    write_header(&run);
    craft_need(fclose(run.file) == 0);
    gt_encoder_free(run.encoder);
    printf("{\"calls\": %" PRIu64 ", \"launches\": %" PRIu64 ", \"memory_operations\": %" PRIu64
           ", \"bytes\": %" PRIu64 "}\n",
           run.calls, run.launches, run.copies + run.fills, run.bytes);
    return 0;
}
