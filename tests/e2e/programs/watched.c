/* watched PHASE...
 *
 * A server for `gtrace top` to watch. A step copies 100 KB in, runs attention_spin for 6 ms and
 * mlp_spin twice for 1 ms, copies 10 KB out, waits, and sleeps for 2 ms. The phases are:
 *
 *   serve=N      run N steps             until=FILE   run steps until that file exists
 *   stall=MS     sleep                   attention=MS change that kernel's duration
 *   also=NAME    add a kernel to a step  reduce=MS    add a collective of that duration to a step
 *   hang         launch a kernel that never ends, and wait for it
 *   exit=STATUS  exit                    device=N     go on with that GPU
 */
#include "tests/e2e/programs/scenario.h"

enum {
    MS = 1000000,
    IN_BYTES = 100000,
    OUT_BYTES = 10000,
    MOST_EXTRAS = 64,
};

static struct {
    CUstream stream;
    CUfunction attention, mlp, reduce, extras[MOST_EXTRAS];
    CUdeviceptr device;
    void *host;
    uint64_t attention_ns, reduce_ns;
    size_t extra_count;
} server = {.attention_ns = 6 * (uint64_t)MS};

static void set_up(CUdevice device) {
    use_device(device);
    server.stream = new_stream(CU_STREAM_NON_BLOCKING);
    server.attention = load_kernel("attention_spin");
    server.mlp = load_kernel("mlp_spin");
    server.reduce = load_kernel("ncclDevKernel_AllReduce_spin");
    CHECK(cuMemAlloc(&server.device, IN_BYTES));
    CHECK(cuMemAllocHost(&server.host, IN_BYTES));
}

static void step(void) {
    CHECK(cuMemcpyHtoDAsync(server.device, server.host, IN_BYTES, server.stream));
    spin(server.attention, server.stream, server.attention_ns);
    spin(server.mlp, server.stream, MS);
    spin(server.mlp, server.stream, MS);
    for (size_t i = 0; i < server.extra_count; i++) {
        launch(server.extras[i], server.stream, 1);
    }
    if (server.reduce_ns) {
        spin(server.reduce, server.stream, server.reduce_ns);
    }
    CHECK(cuMemcpyDtoHAsync(server.host, server.device, OUT_BYTES, server.stream));
    CHECK(cuStreamSynchronize(server.stream)); /* the step's wait */
    usleep(2000);
}

static void hang(void) {
    CUfunction kernel = load_kernel("waits_forever");
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, server.stream, NULL, NULL)); /* hangs */
    CHECK(cuStreamSynchronize(server.stream));
}

static bool is_phase(const char *word, const char *name) {
    return strcspn(word, "=") == strlen(name) && strncmp(word, name, strlen(name)) == 0;
}

static void run_phase(const char *word) {
    const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : "";
    long number = strtol(value, NULL, 10);
    if (is_phase(word, "serve")) {
        for (long i = 0; i < number; i++) {
            step();
        }
    } else if (is_phase(word, "until")) {
        while (access(value, F_OK) != 0) {
            step();
        }
    } else if (is_phase(word, "stall")) {
        usleep((useconds_t)number * 1000);
    } else if (is_phase(word, "attention")) {
        server.attention_ns = (uint64_t)number * MS;
    } else if (is_phase(word, "reduce")) {
        server.reduce_ns = (uint64_t)number * MS;
    } else if (is_phase(word, "also")) {
        REQUIRE(server.extra_count < MOST_EXTRAS);
        server.extras[server.extra_count++] = load_kernel(value);
    } else if (is_phase(word, "device")) {
        set_up((CUdevice)number);
    } else if (is_phase(word, "hang")) {
        hang();
    } else {
        REQUIRE(is_phase(word, "exit"));
        exit((int)number);
    }
}

int main(int argc, char **argv) {
    set_up(0);
    for (int i = 1; i < argc; i++) {
        run_phase(argv[i]);
    }
    return 0;
}
