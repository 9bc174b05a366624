/* Scenarios in which a program could notice a tracer, or disturb it: errno, file descriptors,
 * signals, bad arguments and exit handlers. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "tests/e2e/programs/scenario.h"

enum {
    MANY_DESCRIPTORS = 1010,
    LONGER_THAN_A_FLUSH_US = 250000,
};

#define UNDISTURBED(call)                       \
    REQUIRE(!dlopen("libabsent.so", RTLD_NOW)); \
    errno = EDOM;                               \
    call;                                       \
    GIVES(EDOM, errno);                         \
    REQUIRE(dlerror())

static void error_state(void) {
    CUfunction kernel;
    CUdeviceptr device;
    CHECK(cuInit(0));
    UNDISTURBED(use_device(0));
    UNDISTURBED(kernel = load_kernel("kernel"));
    UNDISTURBED(launch(kernel, NULL, 2));
    UNDISTURBED(GIVES(CUDA_ERROR_INVALID_VALUE, cuMemAlloc(NULL, 1)));
    UNDISTURBED(CHECK(cuMemAlloc(&device, 1)));
    UNDISTURBED(CHECK(cuDevicePrimaryCtxReset(0)));
}

static void descriptors(void) {
    run_kernel("kernel", 1);
    printf("next descriptor: %d\n", dup(STDOUT_FILENO));
    for (int fd = STDERR_FILENO + 1; fd < MANY_DESCRIPTORS; fd++) {
        close(fd);
    }
    int own = open("own", O_RDWR | O_CREAT | O_TRUNC, 0600);
    int last = own;
    while (last + 1 < MANY_DESCRIPTORS && dup2(own, last + 1) >= 0) {
        last++;
    }
    run_kernel("kernel", 1000);
    usleep(LONGER_THAN_A_FLUSH_US);
    for (int fd = own; fd <= last; fd++) {
        GIVES(0, lseek(fd, 0, SEEK_END));
    }
}

static void reused_stderr(void) {
    run_kernel("kernel", 1);
    close(STDERR_FILENO);
    GIVES(STDERR_FILENO, open("own", O_WRONLY | O_CREAT, 0600));
}

static void wander(void) {
    CHECK(mkdir("first", 0700) || chdir("first"));
    CHECK(clearenv());
    run_kernel("kernel", 1);
    CHECK(mkdir("second", 0700) || chdir("second"));
    run_kernel("kernel", 1);
}

static void print_signal_state(void) {
    sigset_t blocked;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &blocked));
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        printf("%d%d ", action.sa_handler == SIG_DFL, sigismember(&blocked, number));
    }
    puts("");
}

/* Blocks SIGTERM, sends it to the process, and collects it with sigwait. If one of gtrace's threads
 * left SIGTERM unblocked, that thread would receive the signal and the process would die. */
static void signals(void) {
    sigset_t wanted;
    int number;
    run_kernel("kernel", 1);
    print_signal_state();
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    CHECK(pthread_sigmask(SIG_BLOCK, &wanted, NULL));
    CHECK(kill(getpid(), SIGTERM));
    usleep(20000);
    CHECK(sigwait(&wanted, &number));
    GIVES(SIGTERM, number);
}

#define SHOW(call) printf("%d\n", call)

static void misuse(CUfunction kernel, CUstream stream) {
    CUdeviceptr device;
    char host[8];
    SHOW(cuLaunchKernel(kernel, 0, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    SHOW(cuLaunchKernel(NULL, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    SHOW(cuLaunchKernel((CUfunction)8, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    SHOW(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, (CUstream)8, NULL, NULL));
    SHOW(cuLaunchKernelEx(NULL, kernel, NULL, NULL));
    SHOW(cuGraphLaunch(NULL, stream));
    SHOW(cuMemAlloc(NULL, 1));
    SHOW(cuMemAlloc(&device, SIZE_MAX));
    SHOW(cuMemFree(8));
    SHOW(cuMemcpyHtoD(8, host, sizeof host));
    SHOW(cuMemcpyDtoHAsync(NULL, 8, 1, (CUstream)8));
    SHOW(cuMemcpyAtoH(host, (CUarray)8, 0, 1));
    SHOW(cuMemcpy2D(NULL));
    SHOW(cuMemcpy3DAsync(NULL, stream));
    SHOW(cuMemcpyBatchAsync(NULL, NULL, NULL, 3, NULL, NULL, 0, stream));
    SHOW(cuMemcpy3DBatchAsync(3, NULL, 0, stream));
    SHOW(cuMemsetD32(0, 0, SIZE_MAX));
    SHOW(cuArrayCreate(NULL, NULL));
    SHOW(cuMemCreate(NULL, 1, NULL, 0));
    SHOW(cuModuleGetFunction(NULL, NULL, NULL));
    SHOW(cuModuleUnload(NULL));
    SHOW(cuStreamCreate(NULL, 0));
    SHOW(cuStreamDestroy((CUstream)8));
    SHOW(cuStreamSynchronize((CUstream)8));
    SHOW(cuEventRecord(NULL, stream));
    SHOW(cuCtxDestroy(NULL));
    SHOW(cuGreenCtxDestroy(NULL));
    SHOW(cuDevicePrimaryCtxReset(-1));
    SHOW(cuDevicePrimaryCtxRelease(99));
}

static void bad_arguments(void) {
    use_device(0);
    CUfunction kernel = load_kernel("kernel");
    CUstream stream = new_stream(CU_STREAM_DEFAULT);
    misuse(kernel, stream);
    launch(kernel, stream, 1);
    CHECK(cuCtxSetCurrent(NULL));
    misuse(kernel, NULL);
    CHECK(cuStreamSynchronize(stream));
}

static void sticky_error(void) {
    use_device(0);
    CUfunction kernel = load_kernel("kernel");
    launch(load_kernel("fault"), NULL, 1);
    SHOW(cuCtxSynchronize());
    usleep(20000);
    SHOW(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    SHOW(cuDevicePrimaryCtxReset(0));
    run_kernel("recovered", 2);
}

static CUdeviceptr kept;

static void free_at_exit(void) {
    SHOW(cuMemFree(kept));
}

/* Calls the driver from two exit handlers. The one registered after cuInit runs before the driver's
 * own exit handler, and the one registered before cuInit runs after it. */
static void calls_at_exit(void) {
    CHECK(atexit(free_at_exit));
    use_device(0);
    CHECK(atexit(free_at_exit));
    CHECK(cuMemAlloc(&kept, 1));
    spin(load_kernel("last_spin"), NULL, 1000000);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(error_state),  SCENARIO(descriptors),   SCENARIO(reused_stderr),
        SCENARIO(wander),       SCENARIO(signals),       SCENARIO(bad_arguments),
        SCENARIO(sticky_error), SCENARIO(calls_at_exit),
    };
    (void)argc;
    return run_scenario(scenarios, COUNT(scenarios), argv[1]);
}
