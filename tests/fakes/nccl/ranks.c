// ranks COUNT SCENARIO [NUMBER]: runs a scenario in COUNT processes, as the ranks of one
// communicator. README.md describes the scenarios.
#include "tests/e2e/programs/scenario.h"
#include "tests/fakes/nccl/nccl.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cudaProfiler.h>

enum {
    IDS = 3,
    COUNT_1_MIB = 1 << 18, // of ncclFloat32
    BUFFER_BYTES = 16 << 20,
    MS = 1000 * 1000,
};

static int ranks, rank, number = 20;
static ncclUniqueId ids[IDS];
static ncclComm_t world;
static CUstream stream;
static CUfunction compute;
static char *input, *output;

static void say(const char *text) {
    printf("%d %s\n", rank, text);
    fflush(stdout);
}

static bool is_last(void) {
    return rank == ranks - 1;
}

static void use_gpu(void) {
    use_device(0);
    stream = new_stream(CU_STREAM_NON_BLOCKING);
    compute = load_kernel("compute_spin");
    CHECK(cuMemAlloc((CUdeviceptr *)&input, BUFFER_BYTES));
    CHECK(cuMemAlloc((CUdeviceptr *)&output, BUFFER_BYTES));
}

static void begin(void) {
    use_gpu();
    CHECK(ncclCommInitRank(&world, ranks, ids[0], rank));
}

static void finish(void) {
    CHECK(cuCtxSynchronize());
    CHECK(ncclCommDestroy(world));
}

static ncclResult_t all_reduce(ncclComm_t comm, size_t count) {
    return ncclAllReduce(input, output, count, ncclFloat32, ncclSum, comm, stream);
}

static void step(uint64_t compute_ns) {
    spin(compute, stream, compute_ns);
    CHECK(ncclAllReduce(input, output, COUNT_1_MIB, ncclFloat32, ncclSum, world, stream)); // step
    CHECK(cuStreamSynchronize(stream));
}

static void steps(uint64_t compute_ns) {
    for (int i = 0; i < number; i++) {
        step(compute_ns);
    }
}

static void train(void) {
    begin();
    steps(MS);
    finish();
}

static void straggler(void) {
    begin();
    steps(is_last() ? UINT64_C(4) * MS : MS);
    finish();
}

static void host_straggler(void) {
    begin();
    for (int i = 0; i < number; i++) {
        usleep(is_last() ? 5000 : 0);
        step(MS);
    }
    finish();
}

static void overlap(void) {
    begin();
    CUstream other = new_stream(CU_STREAM_NON_BLOCKING);
    for (int i = 0; i < number; i++) {
        spin(compute, other, UINT64_C(10) * MS);
        CHECK(all_reduce(world, (size_t)4 * COUNT_1_MIB));
        CHECK(cuCtxSynchronize());
    }
    finish();
}

static void hang(void) {
    begin();
    steps(MS);
    spin(compute, stream, MS);
    if (is_last()) {
        CHECK(cuStreamSynchronize(stream)); // the last rank's last call
        say("hangs");
        pause();
    }
    CHECK(ncclAllReduce(input, output, 1024, ncclFloat32, ncclSum, world, stream)); // hang
    say("hangs");
    finish();
}

static void mismatch(void) {
    begin();
    steps(MS);
    if (is_last()) {
        CHECK(ncclAllGather(input, output, 1024, ncclFloat32, world, stream)); // other kind
    } else {
        CHECK(ncclAllReduce(input, output, 1024, ncclFloat32, ncclSum, world, stream)); // usual
    }
    say("hangs");
    finish();
}

static void size_mismatch(void) {
    begin();
    steps(MS);
    CHECK(all_reduce(world, is_last() ? 512 : 1024));
    say("hangs");
    finish();
}

static void hang_in_init(void) {
    use_gpu();
    say("hangs");
    if (is_last()) {
        pause();
    }
    CHECK(ncclCommInitRank(&world, ranks, ids[0], rank)); // hang in init
}

static void hang_in_group(void) {
    begin();
    say("hangs");
    if (is_last()) {
        pause();
    }
    CHECK(ncclGroupStart());
    CHECK(all_reduce(world, 1024));
    CHECK(ncclGroupEnd()); // hang in group
}

static void kinds(void) {
    int config = 0;
    begin();
    CHECK(ncclAllReduce(input, output, 100, ncclFloat32, ncclSum, world, stream));
    CHECK(ncclAllGather(input, output, 101, ncclBfloat16, world, stream));
    CHECK(ncclReduceScatter(input, output, 102, ncclFloat64, ncclAvg, world, stream));
    CHECK(ncclBroadcast(input, output, 103, ncclInt8, 1, world, stream));
    CHECK(ncclBcast(input, 104, ncclInt32, 0, world, stream));
    CHECK(ncclReduce(input, output, 105, ncclInt64, ncclMax, 1, world, stream));
    CHECK(ncclAlltoAll(input, output, 106, ncclFloat16, world, stream));
    CHECK(ncclGather(input, output, 107, ncclUint8, 1, world, stream));
    CHECK(ncclScatter(input, output, 108, ncclUint64, 0, world, stream));
    CHECK(ncclAllReduceConfig(input, output, 109, (ncclDataType_t)12, (ncclRedOp_t)77, world,
                              stream, (const void *)&config));
    CHECK(all_reduce(world, 0));
    finish();
}

static void exchange(size_t count) {
    CHECK(ncclGroupStart());
    CHECK(ncclSend(input, count, ncclFloat32, (rank + 1) % ranks, world, stream));
    CHECK(ncclRecv(output, count, ncclFloat32, (rank + ranks - 1) % ranks, world, stream));
    CHECK(ncclGroupEnd());
}

static void ring(void) {
    begin();
    for (int i = 0; i < number; i++) {
        spin(compute, stream, MS);
        exchange(COUNT_1_MIB);
    }
    finish();
}

static void groups(void) {
    ncclComm_t second;
    begin();
    CUstream other = new_stream(CU_STREAM_NON_BLOCKING);
    CHECK(ncclCommInitRank(&second, ranks, ids[1], rank));
    CHECK(ncclGroupStart());
    CHECK(all_reduce(world, 1));
    exchange(2);
    spin(compute, stream, MS);
    CHECK(ncclAllGather(input, output, 3, ncclFloat32, second, other));
    CHECK(ncclGroupEnd());

    CHECK(ncclGroupStart());
    for (size_t count = 10; count < 20; count++) {
        CHECK(all_reduce(world, count));
    }
    CHECK(ncclGroupEnd());

    CHECK(ncclGroupStart());
    CHECK(all_reduce(world, 20));
    CHECK(all_reduce(second, 21));
    CHECK(ncclGroupEnd());
    finish();
}

static void errors(void) {
    begin();
    errno = ENOTTY;
    CHECK(ncclGroupStart());
    GIVES(ENOTTY, errno);
    CHECK(all_reduce(world, 1));
    CHECK(ncclGroupSimulateEnd(NULL));
    GIVES(ncclInvalidUsage, ncclGroupEnd());
    GIVES(ncclInvalidArgument, all_reduce(NULL, 2));
    GIVES(EDOM, errno);
    GIVES(ncclInvalidArgument, ncclCommInitRankScalable(NULL, 1, 0, 1, NULL, NULL));
    GIVES(ncclInvalidArgument, ncclCommGetAsyncError(world, NULL));
    CHECK(ncclGroupStart());
    CHECK(all_reduce(world, 3));
    GIVES(ncclInvalidArgument, ncclSend(input, 4, ncclFloat32, ranks, world, stream));
    GIVES(ncclInvalidArgument, ncclGroupEnd());
    CHECK(pncclAllReduce(input, output, 5, ncclFloat32, ncclSum, world, stream));
    CHECK(all_reduce(world, 6));
    finish();
}

// Each communicator runs one all-reduce, whose count tells them apart.
static void use_once(ncclComm_t comm, size_t count) {
    CHECK(all_reduce(comm, count));
    CHECK(cuStreamSynchronize(stream));
    CHECK(ncclCommDestroy(comm));
}

static void families(void) {
    ncclComm_t comm;
    ncclComm_t child;
    begin();
    CHECK(ncclCommSplit(world, rank % 2, -rank, &comm, NULL));
    use_once(comm, 10 + (size_t)rank % 2);
    CHECK(ncclCommSplit(world, rank ? 0 : NCCL_SPLIT_NOCOLOR, 0, &comm, NULL));
    if (rank) {
        use_once(comm, 20);
    }
    if (rank < ranks - 2) {
        int excluded[] = {ranks - 1 - rank % 2, ranks - 2 + rank % 2};
        CHECK(ncclCommShrink(world, excluded, 2, &comm, NULL, 0));
        use_once(comm, 30);
    }
    CHECK(ncclGroupStart());
    CHECK(ncclCommSplit(world, 0, 0, &comm, NULL));
    CHECK(ncclGroupEnd());
    CHECK(ncclCommSplit(comm, 0, 0, &child, NULL));
    use_once(comm, 40);
    use_once(child, 50);
    CHECK(ncclGroupStart());
    CHECK(ncclCommInitRankScalable(&comm, ranks, rank, 2, &ids[1], NULL));
    CHECK(ncclGroupEnd());
    use_once(comm, 60);
    CHECK(all_reduce(world, 70));
    finish();
}

// The last rank joins the others' communicator. The root passes the id on in a file.
static void grow(void) {
    ncclComm_t old = NULL;
    ncclUniqueId id;
    FILE *file;
    use_gpu();
    if (!is_last()) {
        CHECK(ncclCommInitRank(&old, ranks - 1, ids[0], rank));
    }
    if (rank == 0) {
        CHECK(ncclCommGetUniqueId(old, &id));
        REQUIRE((file = fopen("id.new", "w")) && fwrite(&id, sizeof id, 1, file) && !fclose(file));
        CHECK(rename("id.new", "id"));
    } else if (is_last()) {
        while (!(file = fopen("id", "r"))) {
            usleep(1000);
        }
        REQUIRE(fread(&id, sizeof id, 1, file) && !fclose(file) && !unlink("id"));
    }
    CHECK(ncclCommGrow(old, ranks, rank == 0 || is_last() ? &id : NULL, old ? -1 : rank, &world,
                       NULL));
    steps(MS);
    ncclComm_t child = world;
    for (size_t count = 1; count <= 2; count++) {
        ncclComm_t parent = child;
        CHECK(ncclCommSplit(parent, 0, rank, &child, NULL));
        CHECK(all_reduce(child, count));
    }
    finish();
}

static void await(ncclComm_t comm, ncclResult_t state) {
    GIVES(ncclInProgress, state);
    while (state == ncclInProgress) {
        usleep(100);
        CHECK(ncclCommGetAsyncError(comm, &state));
    }
    CHECK(state);
}

static void begin_nonblocking(void) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclResult_t state = ncclCommInitRankConfig(&world, ranks, ids[0], rank, &config); // polled
    await(world, state);
}

static void hang_in_polled_init(void) {
    use_gpu();
    say("hangs");
    if (is_last()) {
        pause();
    }
    begin_nonblocking();
}

static void hang_in_polled_call(void) {
    use_gpu();
    begin_nonblocking();
    say("hangs");
    if (is_last()) {
        pause();
    }
    await(world, all_reduce(world, 1024));
}

// The last rank leaves. The others poll their first collective for NUMBER ms, and then abort.
static void polled_timeout(void) {
    use_gpu();
    begin_nonblocking();
    if (!is_last()) {
        ncclResult_t state = all_reduce(world, 1024);
        for (int i = 0; i < number && state == ncclInProgress; i++) {
            usleep(1000);
            CHECK(ncclCommGetAsyncError(world, &state));
        }
        CHECK(ncclCommAbort(world));
    }
}

static void nonblocking(void) {
    ncclComm_t child;
    use_gpu();
    begin_nonblocking();
    CHECK(ncclCommSplit(world, 0, 0, &child, NULL));
    await(world, ncclInProgress);
    for (int i = 0; i < number; i++) {
        await(world, all_reduce(world, COUNT_1_MIB));
        spin(compute, stream, MS);
        await(child, all_reduce(child, 1));
    }
    finish();
}

static void *abort_later(void *comm) {
    usleep(20000);
    CHECK(ncclCommAbort(comm));
    return NULL;
}

static void aborted(void) {
    begin();
    if (!is_last()) {
        CHECK(ncclGroupStart());
        CHECK(all_reduce(world, 1));
        pthread_t thread = start_thread(abort_later, world);
        GIVES(ncclInternalError, ncclGroupEnd());
        join_thread(thread);
    }
}

static CUgraphExec capture_step(void) {
    CUgraph captured;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    spin(compute, stream, MS);
    CHECK(ncclAllReduce(input, output, COUNT_1_MIB, ncclFloat32, ncclSum, world, stream)); // graph
    CHECK(ncclGroupStart());
    for (size_t count = 10; count < 19; count++) {
        CHECK(all_reduce(world, count));
    }
    CHECK(ncclGroupEnd());
    exchange(2);
    CHECK(cuStreamEndCapture(stream, &captured));
    CHECK(cuGraphInstantiateWithFlags(&exec, captured, 0));
    CHECK(cuGraphDestroy(captured));
    return exec;
}

static CUgraphExec replay_steps(void) {
    begin();
    CHECK(all_reduce(world, 1));
    CUgraphExec exec = capture_step();
    for (int i = 0; i < number; i++) {
        CHECK(cuGraphLaunch(exec, stream));
        CHECK(cuStreamSynchronize(stream));
    }
    return exec;
}

static void graph(void) {
    replay_steps();
    CHECK(all_reduce(world, 3));
    finish();
}

// As in PyTorch, the all-reduce has a stream of its own, which joins a capture through an event.
static void beside(CUstream side, CUevent event) {
    spin(compute, stream, MS);
    CHECK(cuEventRecord(event, stream));
    CHECK(cuStreamWaitEvent(side, event, 0));
    CHECK(ncclAllReduce(input, output, 1024, ncclFloat32, ncclSum, world, side)); // beside
    CHECK(cuEventRecord(event, side));
    CHECK(cuStreamWaitEvent(stream, event, 0));
}

// Only the first rank replays a graph, as when a server's ranks have batches of different sizes.
static void side_stream(void) {
    CUevent event;
    CUgraph captured;
    CUgraphExec exec;
    begin();
    CUstream side = new_stream(CU_STREAM_NON_BLOCKING);
    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CHECK(all_reduce(world, 1));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    beside(side, event);
    CHECK(cuStreamEndCapture(stream, &captured));
    CHECK(cuGraphInstantiateWithFlags(&exec, captured, 0));
    for (int i = 0; i < number; i++) {
        if (rank) {
            beside(side, event);
        } else {
            CHECK(cuGraphLaunch(exec, stream));
        }
    }
    CHECK(all_reduce(world, 2));
    finish();
}

static void shared_graph(void) {
    ncclComm_t second;
    CUgraph captured;
    CUgraphExec exec;
    begin();
    CHECK(ncclCommInitRank(&second, ranks, ids[1], rank));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(ncclGroupStart());
    CHECK(all_reduce(world, COUNT_1_MIB));
    CHECK(all_reduce(second, COUNT_1_MIB));
    CHECK(ncclGroupEnd());
    CHECK(cuStreamEndCapture(stream, &captured));
    CHECK(cuGraphInstantiateWithFlags(&exec, captured, 0));
    for (int i = 0; i < number; i++) {
        CHECK(cuGraphLaunch(exec, stream));
    }
    finish();
}

static void hang_in_graph(void) {
    CUgraphExec exec = replay_steps();
    if (!is_last()) {
        CHECK(cuGraphLaunch(exec, stream));
    }
    say("hangs");
    CHECK(cuStreamSynchronize(stream));
    pause();
}

// The capture range has only the last of the steps.
static void window(void) {
    CUgraphExec exec = replay_steps();
    steps(1000);
    CHECK(cuProfilerStart());
    CHECK(cuGraphLaunch(exec, stream));
    step(1000);
    CHECK(cuProfilerStop());
    finish();
}

static void burst(void) {
    begin();
    for (int i = 0; i < number; i++) {
        CHECK(all_reduce(world, 1 + (size_t)i % 1000));
    }
    finish();
}

static void alone(void) {
    begin();
    CHECK(all_reduce(world, 1000));
    CHECK(ncclAllReduce(input, input, 1001, ncclFloat32, ncclSum, world, stream));
    finish();
}

// One process drives two GPUs, on their default streams.
static void devices(void) {
    ncclComm_t comms[2];
    CHECK(ncclCommInitAll(comms, 2, NULL));
    use_gpu();
    for (int i = 0; i < number; i++) {
        CHECK(ncclGroupStart());
        CHECK(ncclAllReduce(input, output, 1000, ncclFloat32, ncclSum, comms[1], NULL));
        CHECK(ncclAllReduce(input, output, 1000, ncclFloat32, ncclSum, comms[0], NULL));
        CHECK(ncclGroupEnd());
    }
    CHECK(cuCtxSynchronize());
    use_device(1);
    CHECK(cuCtxSynchronize());
}

static void forks(void) {
    int status;
    begin();
    step(MS);
    pid_t child = fork();
    if (!child) {
        GIVES(ncclInvalidArgument, ncclBcast(input, 1, ncclInt8, -1, world, stream));
        _exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    step(MS);
    finish();
}

static const struct scenario scenarios[] = {
    SCENARIO(train),
    SCENARIO(straggler),
    SCENARIO(host_straggler),
    SCENARIO(overlap),
    SCENARIO(hang),
    SCENARIO(mismatch),
    SCENARIO(size_mismatch),
    SCENARIO(hang_in_init),
    SCENARIO(hang_in_group),
    SCENARIO(kinds),
    SCENARIO(ring),
    SCENARIO(groups),
    SCENARIO(errors),
    SCENARIO(families),
    SCENARIO(grow),
    SCENARIO(nonblocking),
    SCENARIO(aborted),
    SCENARIO(graph),
    SCENARIO(hang_in_graph),
    SCENARIO(window),
    SCENARIO(burst),
    SCENARIO(alone),
    SCENARIO(devices),
    SCENARIO(forks),
    SCENARIO(side_stream),
    SCENARIO(shared_graph),
    SCENARIO(hang_in_polled_init),
    SCENARIO(hang_in_polled_call),
    SCENARIO(polled_timeout),
};

static void set_number(const char *name, int value) {
    char text[16];
    snprintf(text, sizeof text, "%d", value);
    setenv(name, text, 1);
}

// Starts the ranks as torchrun would, with the ids on their stdin. They die with this process.
static int start_ranks(char **argv) {
    int failures = 0;
    for (int i = 0; i < IDS; i++) {
        CHECK(ncclGetUniqueId(&ids[i]));
    }
    set_number("WORLD_SIZE", ranks);
    for (int i = 0; i < ranks; i++) {
        int ends[2];
        REQUIRE(!pipe(ends) && write(ends[1], ids, sizeof ids) == sizeof ids && !close(ends[1]));
        set_number("RANK", i);
        if (!fork()) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            dup2(ends[0], STDIN_FILENO);
            execv("/proc/self/exe", argv);
            _exit(127);
        }
        close(ends[0]);
    }
    for (int status; wait(&status) > 0;) {
        failures += status != 0;
    }
    return failures ? 3 : 0;
}

int main(int argc, char **argv) {
    const char *own_rank = getenv("RANK");
    REQUIRE(argc >= 3);
    ranks = (int)strtol(argv[1], NULL, 10);
    number = argc > 3 ? (int)strtol(argv[3], NULL, 10) : number;
    if (!own_rank) {
        return start_ranks(argv);
    }
    rank = (int)strtol(own_rank, NULL, 10);
    REQUIRE(read(STDIN_FILENO, ids, sizeof ids) == sizeof ids);
    return run_scenario(scenarios, COUNT(scenarios), argv[2]);
}
