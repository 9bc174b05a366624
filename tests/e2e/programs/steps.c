/* steps STEP...
 *
 * Runs the steps in order. A lane here is a launching thread with its own stream.
 *   counts=FILE   keep in FILE a 64-bit count of each lane's launches that have returned
 *   lanes=N       use N lanes; the first is the main thread
 *   kernel=NAME   launch this kernel from here on
 *   launch=N      launch N times on each lane; grid x numbers the launch and y the lane, from 1
 *   names=N       launch N kernels with long, distinct names
 *   sync          wait for every lane's stream
 *   hang          leave a thread named "hanger" waiting for an endless kernel on another stream
 *   alloc=BYTES   allocate device memory
 *   free          free the newest allocation
 *   fail          attempt an allocation that is too large
 *   sleep=MS      sleep
 *   say=WORD      print WORD
 *   wait          wait for a line of input
 *   memory        print the process's peak memory in KiB
 *   close         close every file descriptor above 2
 *   exec=FILE     call exec, which must fail
 *   leave=STATUS  call _exit from a handler on a small signal stack
 *   kill, segfault, abort   die in that way
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cuda.h>

#define CHECK(call) check((int)(call), #call)

enum {
    MOST_LANES = 8
};

static struct lane {
    CUstream stream;
    pthread_t thread;
    long launches_due;
} lanes[MOST_LANES];

static _Atomic uint64_t private_counts[MOST_LANES];
static _Atomic uint64_t *counts = private_counts;
static long lane_count = 1;
static CUcontext context;
static CUmodule module;
static CUfunction kernel;
static CUdeviceptr newest_allocation;

static void check(int result, const char *call) {
    if (result) {
        fprintf(stderr, "%s: error %d\n", call, result);
        exit(3);
    }
}

static void share_counts(const char *path) {
    int fd = open(path, O_RDWR);
    counts = mmap(NULL, sizeof private_counts, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(counts == MAP_FAILED);
    close(fd);
}

static void *run_lane(void *own) {
    struct lane *lane = own;
    unsigned index = (unsigned)(lane - lanes);
    CHECK(cuCtxSetCurrent(context));
    if (!lane->stream) {
        CHECK(cuStreamCreate(&lane->stream, CU_STREAM_NON_BLOCKING));
    }
    for (; lane->launches_due > 0; lane->launches_due--) {
        CHECK(cuLaunchKernel(kernel, (unsigned)counts[index] + 1, index + 1, 1, 32, 1, 1, 0,
                             lane->stream, NULL, NULL));
        counts[index]++;
    }
    return NULL;
}

static void launch(long count) {
    for (long i = 1; i < lane_count; i++) {
        lanes[i].launches_due = count;
        CHECK(pthread_create(&lanes[i].thread, NULL, run_lane, &lanes[i]));
    }
    lanes[0].launches_due = count;
    run_lane(&lanes[0]);
    for (long i = 1; i < lane_count; i++) {
        CHECK(pthread_join(lanes[i].thread, NULL));
    }
}

static void *hang(void *unused) {
    CUfunction forever;
    CUstream stream;
    prctl(PR_SET_NAME, "hanger");
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleGetFunction(&forever, module, "forever"));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuLaunchKernel(forever, 1, MOST_LANES + 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    CHECK(cuStreamSynchronize(stream));
    return unused;
}

static void print_peak_memory(void) {
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(!status);
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, "VmHWM:", 6) == 0) {
            printf("%ld\n", strtol(line + 6, NULL, 10));
        }
    }
    fclose(status);
}

static void launch_distinct(long count) {
    uint64_t noise = 1;
    for (long i = 0; i < count; i++) {
        char name[129] = "";
        for (size_t at = 0; at + 1 < sizeof name; at++) {
            noise = noise * UINT64_C(6364136223846793005) + 1;
            name[at] = (char)('A' + (noise >> 60));
        }
        CHECK(cuModuleGetFunction(&kernel, module, name));
        launch(1);
    }
}

static volatile sig_atomic_t leaving_status;

static void leave(int number) {
    (void)number;
    _exit(leaving_status);
}

/* Calls _exit from a handler on a small signal stack. The stack has 8 KiB (the classic SIGSTKSZ)
 * more than Linux needs to deliver a signal, and a guard page below it. */
static void leave_from_handler(int status) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t bytes = getauxval(AT_MINSIGSTKSZ) + 8192;
    char *stack = mmap(NULL, page + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(stack == MAP_FAILED || mprotect(stack + page, bytes, PROT_READ | PROT_WRITE));
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack + page, .ss_size = bytes}, NULL));
    CHECK(
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, NULL));
    leaving_status = status;
    raise(SIGUSR1);
}

static bool take_gpu_step(const char *step, const char *text, long number) {
    pthread_t thread;
    if (strcmp(step, "lanes") == 0) {
        CHECK(number > MOST_LANES);
        lane_count = number;
    } else if (strcmp(step, "kernel") == 0) {
        CHECK(cuModuleGetFunction(&kernel, module, text));
    } else if (strcmp(step, "launch") == 0) {
        launch(number);
    } else if (strcmp(step, "names") == 0) {
        launch_distinct(number);
    } else if (strcmp(step, "sync") == 0) {
        for (long i = 0; i < lane_count; i++) {
            CHECK(cuStreamSynchronize(lanes[i].stream));
        }
    } else if (strcmp(step, "hang") == 0) {
        CHECK(pthread_create(&thread, NULL, hang, NULL) || pthread_detach(thread));
    } else if (strcmp(step, "alloc") == 0) {
        CHECK(cuMemAlloc(&newest_allocation, (size_t)number));
    } else if (strcmp(step, "free") == 0) {
        CHECK(cuMemFree(newest_allocation));
    } else if (strcmp(step, "fail") == 0) {
        CHECK(cuMemAlloc(&(CUdeviceptr){0}, (size_t)1 << 50) != CUDA_ERROR_OUT_OF_MEMORY);
    } else {
        return false;
    }
    return true;
}

static void take_host_step(const char *step, const char *text, long number) {
    if (strcmp(step, "counts") == 0) {
        share_counts(text);
    } else if (strcmp(step, "sleep") == 0) {
        usleep((useconds_t)number * 1000);
    } else if (strcmp(step, "say") == 0) {
        puts(text);
    } else if (strcmp(step, "wait") == 0) {
        CHECK(getchar() != '\n');
    } else if (strcmp(step, "memory") == 0) {
        print_peak_memory();
    } else if (strcmp(step, "close") == 0) {
        for (int fd = 3; fd < 2048; fd++) {
            close(fd);
        }
    } else if (strcmp(step, "exec") == 0) {
        execl(text, text, NULL);
    } else if (strcmp(step, "leave") == 0) {
        leave_from_handler((int)number);
    } else if (strcmp(step, "kill") == 0) {
        raise(SIGKILL);
    } else if (strcmp(step, "segfault") == 0) {
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
    } else {
        CHECK(strcmp(step, "abort"));
        abort();
    }
}

int main(int argc, char **argv) {
    /* Restore SIGINT's default action, because a shell script's background jobs inherit it as
     * ignored. */
    signal(SIGINT, SIG_DFL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, "any image"));
    CHECK(cuModuleGetFunction(&kernel, module, "step"));
    for (int i = 1; i < argc; i++) {
        char step[16];
        int length = (int)strcspn(argv[i], "=");
        const char *text = argv[i] + length + (argv[i][length] == '=');
        long number = strtol(text, NULL, 10);
        snprintf(step, sizeof step, "%.*s", length, argv[i]);
        if (!take_gpu_step(step, text, number)) {
            take_host_step(step, text, number);
        }
    }
    return 0;
}
