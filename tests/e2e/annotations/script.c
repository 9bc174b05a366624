/* Runs the steps given as arguments, in order. A step is a word, with any operand after a colon.
 *
 *   push:TEXT, pop       pushes or pops an NVTX range
 *   start:TEXT, end      starts an NVTX range, or ends the oldest started range that is open
 *   mark:TEXT            makes an NVTX marker
 *   domain:NAME          sets the NVTX domain of later steps; empty for the default
 *   gpu, reset           starts using the device, or resets it
 *   launch:NAME          launches a kernel
 *   dependent:NAME       launches a kernel as a programmatic dependent launch
 *   spin:MICROSECONDS    launches a kernel that lasts this long
 *   sync                 waits for the GPU
 *   alloc:BYTES, free    allocates device memory, or frees the newest allocation
 *   on, off              calls cuProfilerStart or cuProfilerStop
 *   sleep:MILLISECONDS   sleeps
 *   kill                 kills the process
 *   thread( ... )        runs the enclosed steps in a thread, and waits for it
 *   fork( ... )          runs the enclosed steps in a child process, and waits for it
 *   N( ... )             runs the enclosed steps N times
 */
#include <signal.h>
#include <sys/wait.h>

#include "tests/e2e/programs/scenario.h"

#include <nvtx3/nvToolsExt.h>

/* The CUDA toolkit ships the header for these functions in a separate package. */
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

static nvtxDomainHandle_t domain;
static nvtxRangeId_t started[64];
static size_t start_count, end_count;
static CUdeviceptr blocks[64];
static size_t block_count;
static CUmodule module;

static const char *operand_of(const char *word, const char *name) {
    size_t length = strcspn(word, ":");
    bool matches = strlen(name) == length && strncmp(word, name, length) == 0;
    return matches ? word + length + (word[length] == ':') : NULL;
}

static uint64_t number(const char *text) {
    return strtoull(text, NULL, 10);
}

static bool annotate(const char *word) {
    const char *text = strchr(word, ':');
    const nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = text ? text + 1 : ""};
    if (operand_of(word, "push")) {
        nvtxDomainRangePushEx(domain, &event);
    } else if (operand_of(word, "pop")) {
        nvtxDomainRangePop(domain);
    } else if (operand_of(word, "mark") && !domain) {
        nvtxMarkA(event.message.ascii);
    } else if (operand_of(word, "mark")) {
        nvtxDomainMarkEx(domain, &event);
    } else if (operand_of(word, "start")) {
        started[start_count++ % COUNT(started)] = nvtxDomainRangeStartEx(domain, &event);
    } else if (operand_of(word, "end")) {
        nvtxDomainRangeEnd(domain, started[end_count++ % COUNT(started)]);
    } else if (operand_of(word, "domain")) {
        domain = *event.message.ascii ? nvtxDomainCreateA(event.message.ascii) : NULL;
    } else {
        return false;
    }
    return true;
}

static CUfunction kernel_named(const char *name) {
    CUfunction kernel;
    CHECK(cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

static void launch_dependent(CUfunction kernel) {
    CUlaunchAttribute attribute = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    const CUlaunchConfig config = {1, 1, 1, 32, 1, 1, .attrs = &attribute, .numAttrs = 1};
    CHECK(cuLaunchKernelEx(&config, kernel, NULL, NULL));
}

static bool use_gpu(const char *word) {
    const char *operand;
    if (operand_of(word, "gpu")) {
        use_device(0);
        CHECK(cuModuleLoadData(&module, "any image"));
    } else if (operand_of(word, "reset")) {
        CHECK(cuDevicePrimaryCtxReset(0));
    } else if ((operand = operand_of(word, "launch"))) {
        launch(kernel_named(operand), NULL, 1);
    } else if ((operand = operand_of(word, "dependent"))) {
        launch_dependent(kernel_named(operand));
    } else if ((operand = operand_of(word, "spin"))) {
        spin(kernel_named("spin"), NULL, 1000 * number(operand));
    } else if (operand_of(word, "sync")) {
        CHECK(cuCtxSynchronize());
    } else if ((operand = operand_of(word, "alloc"))) {
        CHECK(cuMemAlloc(&blocks[block_count++ % COUNT(blocks)], number(operand)));
    } else if (operand_of(word, "free")) {
        CHECK(cuMemFree(blocks[--block_count % COUNT(blocks)]));
    } else if (operand_of(word, "on")) {
        CHECK(cuProfilerStart());
    } else if (operand_of(word, "off")) {
        CHECK(cuProfilerStop());
    } else {
        return false;
    }
    return true;
}

static bool opens_block(const char *word) {
    return *word && word[strlen(word) - 1] == '(';
}

static void *run_block(void *words);

static void run_nested(char **words) {
    if (strcmp(*words, "thread(") == 0) {
        join_thread(start_thread(run_block, words + 1));
    } else if (strcmp(*words, "fork(") == 0) {
        int status = -1;
        pid_t child = fork();
        if (!child) {
            run_block(words + 1);
            _exit(0);
        }
        GIVES(child, waitpid(child, &status, 0));
        CHECK(status);
    }
    for (uint64_t i = 0; i < number(*words); i++) {
        run_block(words + 1);
    }
}

static void run_word(char **words) {
    const char *operand;
    if (opens_block(*words)) {
        run_nested(words);
    } else if ((operand = operand_of(*words, "sleep"))) {
        usleep((useconds_t)(1000 * number(operand)));
    } else if (operand_of(*words, "kill")) {
        raise(SIGKILL);
    } else {
        REQUIRE(annotate(*words) || use_gpu(*words));
    }
}

static void *run_block(void *words) {
    int depth = 0;
    for (char **word = words; *word && (depth -= strcmp(*word, ")") == 0) >= 0; word++) {
        if (!depth && strcmp(*word, ")") != 0) {
            run_word(word);
        }
        depth += opens_block(*word);
    }
    return NULL;
}

int main(int argc, char **argv) {
    (void)argc;
    run_block(argv + 1);
    return 0;
}
