/* A job for `gtrace control`. It carries out its arguments in order:
 *   steps=N     N steps of a loop, each with a copy, three kernels, a wait and some host work
 *   graphs=N    N launches of a graph of two kernels, each with a wait
 *   chains=N    N chains of four dependent launches, each with a wait
 *   burst=N     N kernels behind a wait for another stream, queued far ahead of the GPU
 *   flood=N     N launches with grids that do not compress
 *   slow=N      from now on, the kernel spin_long takes N times as long; graphs too
 *   alloc=N     allocates N bytes; free frees the latest allocation
 *   annotate=L  from now on, the work is in ranges of the ROCTx library L
 *   init        begins the trace, without making a context
 *   sleep=MS
 *   range=1|0   calls cuProfilerStart or cuProfilerStop
 *   wait        prints "waiting", and waits for a line or the end of its input
 *   crowd       launches from several threads until a line comes, and prints how often
 *   mix         the same, with threads that capture graphs, hold streams, chain launches and fork
 *   hang        waits as `wait` does, but inside cuStreamSynchronize
 *   hold=N      N kernels behind a wait for a word, which it then sets
 *   fork        forks a child, which has one range and exits
 *   control=A,B runs `gtrace control A B .` on the virtual clock; $GTRACE_TEST_TOOL is the tool
 *   later=A,B   the same, but goes on at once, so that the change comes in the middle of the work
 */
#include <dlfcn.h>
#include <glob.h>
#include <poll.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/e2e/programs/scenario.h"

enum {
    COPY_BYTES = 1 << 16,
    CROWD = 3,
    NEARLY_FULL = 1900, /* the simulator's streams hold 2,048 items */
    WRITER_TICK_US = 40000,
};

CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

static CUcontext context;
static CUstream stream;
static CUfunction short_kernel, long_kernel, last_kernel;
static CUdeviceptr buffer, allocations[8];
static size_t allocation_count;
static void *pinned;
static uint64_t slowdown = 1;
static pid_t command;
static int output = STDOUT_FILENO;
static atomic_bool is_dismissed;
static atomic_long crowd_launches;

static void start(void) {
    if (!context) {
        context = use_device(0);
        stream = new_stream(CU_STREAM_NON_BLOCKING);
        short_kernel = load_kernel("spin_short");
        long_kernel = load_kernel("spin_long");
        last_kernel = load_kernel("spin_last");
        CHECK(cuMemAlloc(&buffer, COPY_BYTES));
        CHECK(cuMemAllocHost(&pinned, COPY_BYTES));
    }
}

static int no_push(const char *name) {
    (void)name;
    return 0;
}

static int no_pop(void) {
    return 0;
}

static int (*push)(const char *) = no_push;
static int (*pop)(void) = no_pop;

static void annotate(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    REQUIRE(library);
    /* The library's stand-in prints each call. */
    output = dup(STDOUT_FILENO);
    REQUIRE(freopen("/dev/null", "w", stdout));
    *(void **)&push = dlsym(library, "roctxRangePushA");
    *(void **)&pop = dlsym(library, "roctxRangePop");
}

static void step(void) {
    push("step");
    CHECK(cuMemcpyHtoDAsync(buffer, pinned, COPY_BYTES, stream));
    spin(short_kernel, stream, 50000);
    spin(long_kernel, stream, 600000 * slowdown);
    spin(last_kernel, stream, 100000);
    CHECK(cuStreamSynchronize(stream));
    usleep(200);
    pop();
}

static CUgraphExec capture(CUstream on, uint64_t long_ns) {
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(on, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    spin(short_kernel, on, 50000);
    spin(long_kernel, on, long_ns);
    CHECK(cuStreamEndCapture(on, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphDestroy(graph));
    return exec;
}

static void graph_step(void) {
    static CUgraphExec execs[4];
    REQUIRE(slowdown < COUNT(execs));
    if (!execs[slowdown]) {
        execs[slowdown] = capture(stream, 600000 * slowdown);
    }
    CHECK(cuGraphLaunch(execs[slowdown], stream));
    CHECK(cuStreamSynchronize(stream));
}

static void chain(void) {
    CUlaunchAttribute dependent = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {1, 1, 1, 32, 1, 1, 0, stream, &dependent, 1};
    uint64_t duration_ns = 100000;
    for (int i = 0; i < 4; i++) {
        CHECK(cuLaunchKernelEx(&config, i % 2 ? long_kernel : short_kernel,
                               (void *[]){&duration_ns}, NULL));
    }
    CHECK(cuStreamSynchronize(stream));
}

static void burst(long kernels) {
    CUevent event;
    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    spin(long_kernel, NULL, 20000000);
    CHECK(cuEventRecord(event, NULL));
    CHECK(cuStreamWaitEvent(stream, event, 0));
    for (long i = 0; i < kernels; i++) {
        spin(short_kernel, stream, 50000);
    }
    CHECK(cuCtxSynchronize());
}

static void flood(void) {
    static uint64_t random = 1;
    random = random * 6364136223846793005 + 1442695040888963407;
    CHECK(cuLaunchKernel(short_kernel, 1 + (unsigned)(random >> 34), 1 + (random >> 19 & 0x7fff),
                         1 + (random >> 4 & 0x7fff), 32, 1, 1, 0, stream,
                         (void *[]){&(uint64_t){1000}}, NULL));
}

static void wait_for_line(void) {
    dprintf(output, "waiting\n");
    for (int byte = 0; byte != '\n' && byte != EOF;) {
        byte = getchar();
    }
}

/* Makes the stream wait until the word that this returns is set. One thread may use it. */
static _Atomic uint32_t *hold_back(CUstream on) {
    static void *word;
    if (!word) {
        CHECK(cuMemAllocHost(&word, sizeof(uint32_t)));
    }
    *(_Atomic uint32_t *)word = 0;
    CHECK(cuStreamWaitValue32(on, (CUdeviceptr)word, 1, CU_STREAM_WAIT_VALUE_EQ));
    return word;
}

static void hold(CUstream on, long kernels) {
    _Atomic uint32_t *word = hold_back(on);
    for (long i = 0; i < kernels; i++) {
        spin(short_kernel, on, 1000);
    }
    *word = 1;
    CHECK(cuStreamSynchronize(on));
}

static void *release_after_line(void *word) {
    usleep(100000);
    wait_for_line();
    *(_Atomic uint32_t *)word = 1;
    return NULL;
}

static void hang(void) {
    pthread_t thread = start_thread(release_after_line, (void *)hold_back(stream));
    CHECK(cuStreamSynchronize(stream));
    join_thread(thread);
}

static void *launch_until_dismissed(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    CUstream own = new_stream(CU_STREAM_NON_BLOCKING);
    while (!is_dismissed) {
        CUdeviceptr memory;
        push("crowd");
        CHECK(cuMemAlloc(&memory, 256));
        for (int i = 0; i < 8; i++, crowd_launches++) {
            spin(short_kernel, own, 5000);
        }
        CHECK(cuMemFree(memory));
        pop();
        usleep(500);
    }
    return unused;
}

static void reap(pid_t child) {
    int status;
    GIVES(child, waitpid(child, &status, 0));
    CHECK(status);
}

static void fork_child(void) {
    pid_t child = fork();
    if (!child) {
        push("child");
        pop();
        _exit(0);
    }
    reap(child);
}

static void *mix_until_dismissed(void *unused) {
    static atomic_int threads;
    int role = threads++;
    CHECK(cuCtxSetCurrent(context));
    CUstream own = new_stream(CU_STREAM_NON_BLOCKING);
    for (; !is_dismissed; usleep(20000)) {
        push("mix");
        if (role == 0) {
            CUgraphExec exec = capture(own, 5000);
            for (int i = 0; i < 8; i++) {
                CHECK(cuGraphLaunch(exec, own));
            }
            CHECK(cuStreamSynchronize(own));
            CHECK(cuGraphExecDestroy(exec));
        } else if (role == 1) {
            hold(own, NEARLY_FULL);
        } else {
            chain();
            fork_child();
        }
        pop();
    }
    return unused;
}

static void crowd(void *(*body)(void *)) {
    pthread_t threads[CROWD];
    for (size_t i = 0; i < CROWD; i++) {
        threads[i] = start_thread(body, NULL);
    }
    wait_for_line();
    is_dismissed = true;
    for (size_t i = 0; i < CROWD; i++) {
        join_thread(threads[i]);
    }
    CHECK(cuCtxSynchronize());
    dprintf(output, "%ld\n", crowd_launches);
}

static bool has_request(void) {
    glob_t found;
    struct stat file;
    bool is_there = glob(".gtrace.*.control", 0, NULL, &found) == 0 &&
                    stat(found.gl_pathv[0], &file) == 0 && file.st_size;
    globfree(&found);
    return is_there;
}

static void await_command(void) {
    if (command) {
        reap(command);
    }
    command = 0;
}

/* poll and waitpid take no virtual time, so the request is always obeyed at the writer's next tick,
 * however long the command takes. */
static void start_command(char *words) {
    char *arguments[16] = {getenv("GTRACE_TEST_TOOL"), "control", "--timeout=10m", "."};
    size_t count = 4;
    await_command();
    REQUIRE(arguments[0]);
    for (char *word; (word = strsep(&words, ",")) && count + 1 < COUNT(arguments);) {
        arguments[count++] = word;
    }
    CHECK(posix_spawn(&command, arguments[0], NULL, NULL, arguments, (char *[]){NULL}));
    while (!has_request()) {
        CHECK(waitpid(command, NULL, WNOHANG));
        poll(NULL, 0, 1);
    }
}

static bool repeat(const char *name, long count) {
    static const struct scenario loops[] = {
        {"steps", step}, {"graphs", graph_step}, {"chains", chain}, {"flood", flood}};
    for (size_t i = 0; i < COUNT(loops); i++) {
        if (strcmp(name, loops[i].name) == 0) {
            while (count-- > 0) {
                loops[i].run();
            }
            return true;
        }
    }
    return false;
}

static void carry_out(const char *name, char *value) {
    long number = value ? strtol(value, NULL, 10) : 0;
    if (strcmp(name, "wait") == 0) {
        wait_for_line();
        return;
    }
    if (strcmp(name, "init") == 0) {
        CUevent event;
        CHECK(cuInit(0));
        GIVES(CUDA_ERROR_INVALID_CONTEXT, cuEventCreate(&event, 0));
        return;
    }
    start();
    if (strcmp(name, "burst") == 0) {
        burst(number);
    } else if (strcmp(name, "annotate") == 0) {
        annotate(value);
    } else if (strcmp(name, "slow") == 0) {
        slowdown = (uint64_t)number;
    } else if (strcmp(name, "alloc") == 0) {
        CHECK(cuMemAlloc(&allocations[allocation_count++], (size_t)number));
    } else if (strcmp(name, "free") == 0) {
        CHECK(cuMemFree(allocations[--allocation_count]));
    } else if (strcmp(name, "sleep") == 0) {
        usleep((useconds_t)number * 1000);
    } else if (strcmp(name, "range") == 0) {
        CHECK(number ? cuProfilerStart() : cuProfilerStop());
    } else if (strcmp(name, "crowd") == 0) {
        crowd(launch_until_dismissed);
    } else if (strcmp(name, "mix") == 0) {
        crowd(mix_until_dismissed);
    } else if (strcmp(name, "hang") == 0) {
        hang();
    } else if (strcmp(name, "hold") == 0) {
        hold(stream, number);
    } else if (strcmp(name, "fork") == 0) {
        fork_child();
    } else if (strcmp(name, "control") == 0) {
        start_command(value);
        usleep(2 * WRITER_TICK_US);
        await_command();
    } else if (strcmp(name, "later") == 0) {
        start_command(value);
    } else {
        REQUIRE(repeat(name, number));
    }
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        char *value = argv[i];
        const char *name = strsep(&value, "=");
        carry_out(name, value);
    }
    await_command();
    return 0;
}
