/* A server that has an incident: `incidents INCIDENT BEFORE DURING AFTER`, with the numbers of
 * requests. They come every few milliseconds, at uneven intervals, or with "rush" as fast as can
 * be. A comment marks each line that a test expects to be named. */
#include <signal.h>

#include "scenario.h"

enum {
    LAYERS = 4,
    BIG_BYTES = 16 << 20,
    KEPT_BLOCKS = 20,
};

static const char *incident;
static CUfunction attend, project, rerank;
static CUstream stream;
static CUdeviceptr device, blocks[KEPT_BLOCKS];
static void *pinned, *pageable;

static bool is(const char *name) {
    return strcmp(incident, name) == 0;
}

/* It keeps its latest blocks and frees the oldest, which is no leak. */
static void replace_block(unsigned request) {
    CUdeviceptr *block = &blocks[request % KEPT_BLOCKS];
    if (*block && !is("leak")) {
        CHECK(cuMemFree(*block));
    }
    CHECK(cuMemAlloc(block, 4096)); /* block */
}

__attribute__((noinline)) static void serve(bool is_slow) {
    uint64_t kernel_ns = is("rush") ? 0 : 200000;
    CHECK(cuMemcpyHtoDAsync(device, pinned, 4096, stream)); /* upload */
    if (is_slow && is("stall")) {
        usleep(50000);
    }
    if (is_slow && is("pageable")) {
        CHECK(cuMemcpyHtoDAsync(device, pageable, BIG_BYTES, stream)); /* pageable */
    }
    for (int layer = 0; layer < LAYERS; layer++) {
        uint64_t slow_ns = is("kernel") ? 12500000 : is("spike") ? 500000000 : 2 * kernel_ns;
        spin(attend, stream, is_slow ? slow_ns : 2 * kernel_ns);
        spin(project, stream, kernel_ns);
        if (is_slow && is("sync")) {
            CHECK(cuCtxSynchronize()); /* sync */
            usleep(500);
        }
    }
    if (is_slow && is("new")) {
        spin(rerank, stream, 200000000);
    }
    CHECK(cuMemcpyDtoHAsync(pinned, device, 4096, stream));
    CHECK(cuStreamSynchronize(stream)); /* wait */
}

static void serve_many(const char *count, bool is_slow) {
    static unsigned requests, seed = 1;
    if (is_slow && is("freeze")) {
        usleep(2000000);
    }
    if (is_slow && is("once")) {
        spin(rerank, stream, 2000000000);
        CHECK(cuCtxSynchronize());
    }
    for (unsigned long left = strtoul(count, NULL, 10); left; left--) {
        serve(is_slow);
        if (requests++ % 4 == 0) {
            replace_block(requests / 4);
        }
        if (!is("rush")) {
            usleep(100 + (useconds_t)rand_r(&seed) % 2000);
        }
    }
}

int main(int argc, char **argv) {
    REQUIRE(argc == 5);
    incident = argv[1];
    use_device(0);
    attend = load_kernel("attend_spin");
    project = load_kernel("project_spin");
    rerank = load_kernel("rerank_spin");
    stream = new_stream(CU_STREAM_NON_BLOCKING);
    pageable = calloc(1, BIG_BYTES);
    CHECK(cuMemAlloc(&device, BIG_BYTES));
    CHECK(cuMemAllocHost(&pinned, 4096));
    serve_many(argv[2], false);
    serve_many(argv[3], true);
    serve_many(argv[4], false);
    if (is("crash")) {
        usleep(2000000);
        raise(SIGKILL);
    }
    return 0;
}
