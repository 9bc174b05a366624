/* service
 *
 * A loop that runs until its input ends. A step copies its input to the GPU, runs three kernels and
 * perhaps a collective's, and waits for them. Between steps, it obeys lines of input:
 *   work MS         the time of the three kernels together (at first 0, which pauses the loop)
 *   collective MS   the time of the collective's kernel; 0 for none
 *   pause MS        the time for which the host sleeps after each step
 *   incident MS     for that long, each step also runs a kernel of 200 ms
 *   stall MS        sleep once
 *   kernel MS NAME  run one kernel of that name, after "spin_"
 *   burst N         run N short kernels
 *   fail            attempt an allocation that is too large
 *   hang            wait for a kernel that never ends
 * It answers each line with "done STEPS", the number of steps so far.
 */
#include <poll.h>
#include <time.h>

#include "tests/e2e/programs/scenario.h"

enum {
    INPUT_BYTES = 4096,
    NS_PER_MS = 1000 * 1000,
    RERANK_MS = 200,
};

static uint64_t work_ns, collective_ns, pause_ns, steps;
static CUfunction layers[3], all_reduce;
static CUstream stream;
static CUdeviceptr device_input;
static void *input;

static void rerank(void) {
    static CUfunction kernel;
    kernel = kernel ? kernel : load_kernel("spin_rerank");
    void *lasts[] = {&(uint64_t){(uint64_t)RERANK_MS * NS_PER_MS}};
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, stream, lasts, NULL)); /* the incident */
}

static void step(bool has_incident) {
    CHECK(cuMemcpyHtoDAsync(device_input, input, INPUT_BYTES, stream));
    for (size_t i = 0; i < COUNT(layers); i++) {
        spin(layers[i], stream, work_ns / COUNT(layers));
    }
    if (has_incident) {
        rerank();
    }
    if (collective_ns) {
        spin(all_reduce, stream, collective_ns);
    }
    CHECK(cuStreamSynchronize(stream));
    usleep((useconds_t)(pause_ns / 1000));
    steps++;
}

static void obey(char *line) {
    char *rest = line + strcspn(line, " ");
    if (*rest) {
        *rest++ = '\0';
    }
    uint64_t number = strtoull(rest, &rest, 10);
    uint64_t ns = number * NS_PER_MS;
    if (strcmp(line, "work") == 0) {
        work_ns = ns;
    } else if (strcmp(line, "collective") == 0) {
        collective_ns = ns;
    } else if (strcmp(line, "pause") == 0) {
        pause_ns = ns;
    } else if (strcmp(line, "incident") == 0) {
        for (uint64_t i = 0; i < number / RERANK_MS; i++) {
            step(true);
        }
    } else if (strcmp(line, "stall") == 0) {
        usleep((useconds_t)(ns / 1000));
    } else if (strcmp(line, "kernel") == 0) {
        char name[8192];
        snprintf(name, sizeof name, "spin_%s", rest + 1);
        spin(load_kernel(name), stream, ns);
    } else if (strcmp(line, "burst") == 0) {
        CUfunction kernel = load_kernel("short");
        for (uint64_t i = 0; i < number; i++) {
            /* The grids vary, so that the trace does not compress well. */
            unsigned blocks = (unsigned)(i * i * 2654435761U) % 1000003 + 1;
            CHECK(cuLaunchKernel(kernel, blocks, 1, 1, 32, 1, 1, 0, stream, NULL, NULL));
        }
    } else if (strcmp(line, "fail") == 0) {
        CUdeviceptr never;
        GIVES(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&never, (size_t)1 << 50));
    } else {
        REQUIRE(strcmp(line, "hang") == 0);
        launch(load_kernel("forever"), stream, 1);
    }
    CHECK(cuStreamSynchronize(stream));
    printf("done %llu\n", (unsigned long long)steps);
    fflush(stdout);
}

int main(void) {
    use_device(0);
    stream = new_stream(CU_STREAM_NON_BLOCKING);
    CHECK(cuMemAlloc(&device_input, INPUT_BYTES));
    CHECK(cuMemAllocHost(&input, INPUT_BYTES));
    layers[0] = load_kernel("spin_embed");
    layers[1] = load_kernel("spin_attend");
    layers[2] = load_kernel("spin_project");
    all_reduce = load_kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL_spin");
    /* Unbuffered, so that poll sees every line that has not been read. */
    setvbuf(stdin, NULL, _IONBF, 0);
    for (char line[8000];;) {
        if (work_ns && poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0) {
            step(false);
        } else if (fgets(line, sizeof line, stdin)) {
            line[strcspn(line, "\n")] = '\0';
            obey(line);
        } else {
            return 0;
        }
    }
}
