/* A program that is not linked with the driver. It finds the driver's functions at run time, as the
 * CUDA runtime does. */
#include <dlfcn.h>
#include <errno.h>

#include "tests/e2e/programs/scenario.h"
#include "tests/fakes/cuda/sim.h"

typedef CUresult old_resolver(const char *, void **, int, cuuint64_t);
typedef CUresult new_resolver(const char *, void **, int, cuuint64_t,
                              CUdriverProcAddressQueryResult *);
typedef CUresult launcher(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                          unsigned, CUstream, void **, void **);

static void *driver;
static old_resolver *resolve_old;
static new_resolver *resolve_new;
static int version = 11080;
static cuuint64_t flags;
static CUfunction kernel;

static void open_driver(void) {
    driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    REQUIRE(driver);
}

static void *find(const char *name, const char *symbol) {
    void *found = NULL;
    if (resolve_new) {
        CHECK(resolve_new(name, &found, version, flags, NULL));
    } else if (resolve_old) {
        CHECK(resolve_old(name, &found, version, flags));
    } else if (symbol) {
        found = dlsym(driver, symbol);
    }
    REQUIRE(found);
    return found;
}

/* Looks up a driver function at run time and calls it. `variant` is the suffix, such as _v2, that
 * cuda.h adds to the name. Only a lookup by dlsym needs it. */
#define CALL(name, variant, ...) ((__typeof__(name) *)find(#name, #name #variant))(__VA_ARGS__)

static void start(void) {
    CUcontext context;
    CUmodule module;
    CHECK(CALL(cuInit, , 0));
    CHECK(CALL(cuDevicePrimaryCtxRetain, , &context, 0));
    CHECK(CALL(cuCtxSetCurrent, , context));
    CHECK(CALL(cuModuleLoadData, , &module, "any image"));
    CHECK(CALL(cuModuleGetFunction, , &kernel, module, "found"));
}

static void work(void) {
    CUdeviceptr device;
    int sent = 42;
    int received = 0;
    start();
    CHECK(CALL(cuMemAlloc, _v2, &device, sizeof sent));
    CHECK(CALL(cuMemcpyHtoD, _v2, device, &sent, sizeof sent));
    for (int i = 0; i < 3; i++) {
        CHECK(CALL(cuLaunchKernel, , kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    }
    CHECK(CALL(cuMemcpyDtoH, _v2, &received, device, sizeof sent));
    CHECK(CALL(cuMemFree, _v2, device));
    GIVES(sent, received);
}

static void by_dlsym(void) {
    open_driver();
    work();
}

static void by_default_scope(void) {
    REQUIRE(dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL));
    driver = RTLD_DEFAULT;
    work();
}

static void after_dlclose(void) {
    open_driver();
    REQUIRE(dlsym(driver, "cuInit"));
    CHECK(dlclose(driver));
    by_dlsym();
}

static void by_old_resolver(void) {
    open_driver();
    resolve_old = dlsym(driver, "cuGetProcAddress");
    resolve_old = find("cuGetProcAddress", NULL);
    work();
}

static void open_new_resolver(int wanted_version) {
    open_driver();
    version = wanted_version;
    resolve_new = dlsym(driver, "cuGetProcAddress_v2");
    resolve_new = find("cuGetProcAddress", NULL);
}

static void by_new_resolver(void) {
    open_new_resolver(13000);
    work();
}

static void by_old_resolver_from_new(void) {
    open_new_resolver(13000);
    version = 11030;
    resolve_old = find("cuGetProcAddress", NULL);
    resolve_new = NULL;
    work();
}

static void *launch_on_stream_0(void *function) {
    CHECK(((launcher *)function)(kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    return NULL;
}

static void *launch_in_thread(void *function) {
    CUcontext context;
    CHECK(CALL(cuDevicePrimaryCtxRetain, , &context, 0));
    CHECK(CALL(cuCtxSetCurrent, , context));
    return launch_on_stream_0(function);
}

/* Uses stream 0 both as the legacy stream and as the per-thread stream, in one process. */
static void per_thread_streams(void) {
    open_new_resolver(12000);
    start();
    void *legacy = find("cuLaunchKernel", NULL);
    flags = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    void *per_thread = find("cuLaunchKernel", NULL);
    launch_on_stream_0(legacy);
    launch_on_stream_0(per_thread);
    launch_on_stream_0(dlsym(driver, "cuLaunchKernel_ptsz"));
    join_thread(start_thread(launch_in_thread, per_thread));
    join_thread(start_thread(launch_in_thread, legacy));
    CHECK(CALL(cuCtxSynchronize, , ));
}

static void old_variants(void) {
    struct {
        unsigned address, guard;
    } narrow = {0, 7};
    CUcontext context;
    open_new_resolver(12000);
    start();
    CUresult (*allocate)(unsigned *, unsigned) = dlsym(driver, "cuMemAlloc");
    printf("32-bit cuMemAlloc: %d\n", allocate(&narrow.address, 16));
    GIVES(7, narrow.guard);
    version = 13000;
    CHECK(((CUresult(*)(CUcontext))find("cuCtxSynchronize", NULL))(NULL));
    version = 7000;
    launch_on_stream_0(find("cuLaunchKernel", NULL));
    CHECK(CALL(cuDevicePrimaryCtxReset, , 0));
    start();
    launch_on_stream_0(find("cuLaunchKernel", NULL));
    CHECK(CALL(cuCtxSynchronize, , ));
    CHECK(CALL(cuDevicePrimaryCtxRelease, , 0));
    CHECK(CALL(cuDevicePrimaryCtxRelease, , 0));
    CHECK(
        ((CUresult(*)(CUcontext *, unsigned, CUdevice))find("cuCtxCreate", NULL))(&context, 0, 0));
    version = 2000;
    CHECK(CALL(cuCtxDestroy, , context));
}

static void future_driver(void) {
    open_new_resolver(14000);
    gt_sim_future_launch_fn future_launch = find("cuLaunchKernel", NULL);
    CUdeviceptr device;
    start();
    CHECK(future_launch(&(struct gt_sim_future_launch){kernel, {1, 1, 1}, {32, 1, 1}, 0, 0, 0}));
    CHECK(CALL(cuMemAlloc, , &device, 16));
    CHECK(CALL(cuMemFree, , device));
}

static void odd_queries(void) {
    static const char *const names[] = {"", "cuNothing", "cuMemAlloc_v2", "cuMemAllocAsync", NULL};
    static const int versions[] = {0, 11000, 13000, 99000};
    open_new_resolver(13000);
    resolve_old = dlsym(driver, "cuGetProcAddress");
    for (size_t i = 0; i < COUNT(names) * COUNT(versions); i++) {
        const char *name = names[i / COUNT(versions)];
        int asked = versions[i % COUNT(versions)];
        CUdriverProcAddressQueryResult status = 0;
        void *found = NULL;
        CUresult result = resolve_new(name, &found, asked, 0, &status);
        printf("%d %d %d, ", result, status, found != NULL);
        result = resolve_old(name, &found, asked, 0);
        printf("%d %d, %d\n", result, found != NULL, resolve_new(name, NULL, asked, 0, NULL));
    }
    work();
}

static void probe(void *handle) {
    static const char *const names[] = {"cuInit",  "cuInit",   "cuLaunchGrid", "cuMemAlloc_v9",
                                        "cuNever", "cudnnNew", "cuserid",      "cuDeviceGet"};
    for (size_t i = 0; i < COUNT(names); i++) {
        REQUIRE(!dlopen("libabsent.so", RTLD_NOW));
        errno = EDOM;
        void *found = dlsym(handle, names[i]);
        int error = errno;
        const char *message = dlerror();
        printf("%s: %d %d %s\n", names[i], found != NULL, error, message ? message : "no error");
    }
}

static void probe_every_scope(void) {
    probe(RTLD_DEFAULT);
    probe(RTLD_NEXT);
    probe(dlopen(NULL, RTLD_NOW));
    probe(dlopen("libc.so.6", RTLD_NOW));
    if (driver) {
        probe(driver);
    }
}

static void probes(void) {
    probe_every_scope();
    open_driver();
    probe_every_scope();
    REQUIRE(dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL));
    probe_every_scope();
    work();
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(by_dlsym),
        SCENARIO(by_default_scope),
        SCENARIO(after_dlclose),
        SCENARIO(by_old_resolver),
        SCENARIO(by_new_resolver),
        SCENARIO(by_old_resolver_from_new),
        SCENARIO(per_thread_streams),
        SCENARIO(old_variants),
        SCENARIO(future_driver),
        SCENARIO(odd_queries),
        SCENARIO(probes),
        SCENARIO(open_driver),
    };
    (void)argc;
    return run_scenario(scenarios, COUNT(scenarios), argv[1]);
}
