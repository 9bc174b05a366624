/* Calls each form of NVTX's functions, and calls them in awkward situations, such as from many
 * threads or from a signal handler. */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "tests/e2e/annotations/library.h"
#include "tests/e2e/programs/scenario.h"

#include <nvtx3/nvToolsExtCuda.h>

#define EVENT(...) \
    (&(nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE, __VA_ARGS__})
#define SAYS(text) .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = (text)

enum {
    THREADS = 4,
    ROUNDS = 500,
};

static uint32_t own_tid(void) {
    return (uint32_t)syscall(SYS_gettid);
}

static void forms(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateW(L"dom\u00e4ne");
    nvtxStringHandle_t narrow = nvtxDomainRegisterStringA(domain, "registered");
    nvtxStringHandle_t wide = nvtxDomainRegisterStringW(NULL, L"\u20ac registered");
    run_kernel("kernel", 1);
    errno = EDOM;
    nvtxMarkA("narrow");
    nvtxMarkW((const wchar_t[]){'a', 0xe9, 0x20ac, 0x1f600, 0xd800, -1, 0});
    nvtxMarkEx(EVENT(.messageType = NVTX_MESSAGE_TYPE_REGISTERED, .message.registered = wide));
    nvtxMarkA(NULL);
    nvtxMarkEx(NULL);
    GIVES(0, nvtxRangePushA("outer"));
    GIVES(1, nvtxRangePushW(L"middle"));
    GIVES(2, nvtxRangePushEx(EVENT(SAYS("inner"))));
    GIVES(0, nvtxDomainRangePushEx(domain, EVENT(.messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                                 .message.registered = narrow)));
    GIVES(2, nvtxRangePop());
    GIVES(0, nvtxDomainRangePop(domain));
    GIVES(1, nvtxDomainRangePop(NULL));
    GIVES(0, nvtxRangePop());
    GIVES(-1, nvtxRangePop());
    nvtxRangeId_t first = nvtxRangeStartA("first");
    nvtxRangeId_t second = nvtxRangeStartW(L"second");
    nvtxRangeId_t third = nvtxDomainRangeStartEx(domain, EVENT(SAYS("third")));
    nvtxRangeEnd(first);
    nvtxRangeEnd(third);
    nvtxDomainRangeEnd(NULL, second);
    nvtxRangeEnd(99);
    nvtxDomainDestroy(domain);
    GIVES(EDOM, errno);
}

static void attributes(void) {
    run_kernel("kernel", 1);
    nvtxMarkEx(EVENT(.category = 7, .colorType = NVTX_COLOR_ARGB, .color = 0xffffffff,
                     .payloadType = NVTX_PAYLOAD_TYPE_DOUBLE, .payload.dValue = 1.5));
    nvtxMarkEx(EVENT(.color = 5, .payloadType = NVTX_PAYLOAD_TYPE_INT32, .payload.llValue = -2));
    nvtxMarkEx(EVENT(.payloadType = NVTX_PAYLOAD_TYPE_INT64, .payload.llValue = -2));
    nvtxMarkEx(EVENT(.payloadType = 99, .payload.ullValue = 3));
}

static void *name_itself(void *unused) {
    nvtxNameOsThreadW((uint32_t)pthread_self(), L"worker");
    nvtxMarkA("worker");
    return unused;
}

static void names(void) {
    nvtxNameOsThreadA(own_tid(), "main");
    nvtxNameCategoryA(1, "io");
    use_device(0);
    CUfunction kernel = load_kernel("kernel");
    CUstream streams[] = {new_stream(0), new_stream(0), NULL};
    nvtxDomainNameCategoryW(nvtxDomainCreateA("library"), 1, L"math");
    nvtxNameCuStreamA(streams[0], "copies");
    nvtxResourceAttributes_t resource = {NVTX_VERSION, NVTX_RESOURCE_ATTRIB_STRUCT_SIZE,
                                         NVTX_RESOURCE_TYPE_CUDA_STREAM,
                                         .identifier.pValue = streams[1], SAYS("compute")};
    nvtxDomainResourceDestroy(nvtxDomainResourceCreate(NULL, &resource));
    nvtxNameCuStreamW(NULL, L"default");
    nvtxNameCuStreamA((CUstream)&resource, "no stream at all");
    for (size_t i = 0; i < COUNT(streams); i++) {
        launch(kernel, streams[i], 1);
    }
    join_thread(start_thread(name_itself, NULL));
    CHECK(cuCtxSynchronize());
}

static void renaming(void) {
    use_device(0);
    CUstream stream = new_stream(0);
    for (unsigned i = 0; i < 100000; i++) {
        char name[32];
        snprintf(name, sizeof name, "%08x %u", i * 2654435761U, i);
        nvtxNameOsThreadA(own_tid(), name);
        nvtxNameCuStreamA(stream, name);
        nvtxNameCategoryA(1, "unchanged");
    }
}

static void libraries(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("shared");
    run_kernel("kernel", 1);
    GIVES(0, nvtxRangePushA("program"));
    GIVES(1, library_push(NULL, "library"));
    GIVES(0, library_push("shared", "library"));
    GIVES(0, nvtxDomainRangePop(domain));
    GIVES(1, nvtxRangePop());
    GIVES(0, nvtxRangePop());
}

static atomic_bool stopping;

static void *annotate_until_stopped(void *unused) {
    GIVES(0, nvtxRangePushA("life"));
    for (int i = 0; i < ROUNDS || !stopping; i++) {
        GIVES(1, nvtxRangePushA("round"));
        nvtxRangeEnd(nvtxRangeStartA("errand"));
        GIVES(1, nvtxRangePop());
        usleep(i < ROUNDS ? 0 : 100);
    }
    GIVES(0, nvtxRangePop());
    return unused;
}

/* Annotates from several threads, while the main thread's calls begin the trace and, if the test
 * sets a capture range, open and close the recording window. */
static void crowd(void) {
    /* NVTX's own headers have a data race if several threads initialise NVTX at once. */
    nvtxInitialize(NULL);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        threads[i] = start_thread(annotate_until_stopped, NULL);
    }
    use_device(0);
    CUfunction kernel = load_kernel("kernel");
    for (int i = 0; i < 20; i++) {
        nvtxRangePushA("step");
        launch(kernel, NULL, 1);
        usleep(500);
        nvtxRangePop();
        launch(kernel, NULL, 1);
    }
    stopping = true;
    for (int i = 0; i < THREADS; i++) {
        join_thread(threads[i]);
    }
    CHECK(cuCtxSynchronize());
}

static atomic_int interruptions;

static void annotate_in_handler(int number) {
    (void)number;
    nvtxRangePushA("handler");
    nvtxRangePop();
    interruptions++;
}

static void interrupted(void) {
    run_kernel("kernel", 1);
    nvtxRangePushA("main");
    /* Call the handler directly once, so that gtrace allocates the memory for its annotations
     * outside a signal handler. */
    annotate_in_handler(0);
    nvtxRangePop();
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = annotate_in_handler}, NULL));
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL));
    while (interruptions < 100) {
        GIVES(0, nvtxRangePushA("main"));
        GIVES(0, nvtxRangePop());
    }
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL));
}

static void long_texts(void) {
    static char text[100 << 10];
    memset(text, 'x', sizeof text - 1);
    run_kernel("kernel", 1);
    for (int i = 0; i < 200; i++) {
        nvtxMarkA(text);
    }
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(forms),     SCENARIO(attributes), SCENARIO(names),       SCENARIO(renaming),
        SCENARIO(libraries), SCENARIO(crowd),      SCENARIO(interrupted), SCENARIO(long_texts),
    };
    return run_scenario(scenarios, COUNT(scenarios), argc > 1 ? argv[1] : NULL);
}
