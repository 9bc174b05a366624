/* Makes each kind of call, and prints the records that the trace should have for it: the record's
 * type, the function's name and some fields. Needs GTSIM_DEVICES=2. */
#include "formats/trace/schema.h"
#include "tests/e2e/programs/scenario.h"

#define EXPECT(type, function, format, ...) printf(type " " #function " " format "\n", __VA_ARGS__)
#define NUMBER(value) ((unsigned long long)(uintptr_t)(value))

enum {
    BYTES = 4096,
    ROW_BYTES = 64,
};

/* cuda.h maps these names to their newer variants, so the older ones are declared by symbol. */
CUresult batch_12080(CUdeviceptr *, CUdeviceptr *, size_t *, size_t, CUmemcpyAttributes *, size_t *,
                     size_t, size_t *, CUstream) __asm__("cuMemcpyBatchAsync");
CUresult batch_3d_12080(size_t, CUDA_MEMCPY3D_BATCH_OP *, size_t *, unsigned long long,
                        CUstream) __asm__("cuMemcpy3DBatchAsync");
CUresult prefetch_8000(CUdeviceptr, size_t, CUdevice, CUstream) __asm__("cuMemPrefetchAsync");

static CUcontext context, peer_context;
static CUstream stream;
static CUdeviceptr device, other, managed, peer;
static char pageable[BYTES], registered[BYTES];
static void *pinned;
static CUarray array, other_array, volume;

static void start(void) {
    context = use_device(0);
    stream = new_stream(CU_STREAM_NON_BLOCKING);
}

static void start_with_memory(void) {
    peer_context = use_device(1);
    CHECK(cuMemAlloc(&peer, BYTES));
    start();
    CHECK(cuMemAlloc(&device, BYTES));
    CHECK(cuMemAlloc(&other, BYTES));
    CHECK(cuMemAllocManaged(&managed, BYTES, CU_MEM_ATTACH_GLOBAL));
    CHECK(cuMemAllocHost(&pinned, BYTES));
    CHECK(cuMemHostRegister(registered, BYTES, 0));
    CUDA_ARRAY_DESCRIPTOR line = {BYTES, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1};
    CHECK(cuArrayCreate(&array, &line));
    CHECK(cuArrayCreate(&other_array, &line));
    CHECK(cuArray3DCreate(&volume, &(CUDA_ARRAY3D_DESCRIPTOR){16, 4, 4, CU_AD_FORMAT_FLOAT, 1, 0}));
}

static void kernels(void) {
    start();
    CUfunction plain = load_kernel("plain");
    CUfunction tiled = load_kernel("tiled");
    CHECK(cuLaunchKernel(tiled, INT32_MAX, 65535, 7, 8, 4, 2, 512, stream, NULL, NULL));
    EXPECT("launch", cuLaunchKernel,
           "name=tiled registers=40 static_shared_bytes=2048 local_bytes=16 grid_x=%d grid_y=65535 "
           "grid_z=7 block_x=8 block_y=4 block_z=2 dynamic_shared_bytes=512 flags=0",
           INT32_MAX);
    CHECK(cuLaunchCooperativeKernel(plain, 2, 3, 4, 5, 6, 7, 8, NULL, NULL));
    EXPECT("launch", cuLaunchCooperativeKernel,
           "name=plain registers=32 static_shared_bytes=0 local_bytes=0 grid_x=2 grid_y=3 grid_z=4 "
           "block_x=5 block_y=6 block_z=7 dynamic_shared_bytes=8 flags=%d",
           GT_LAUNCH_COOPERATIVE);
    CUlaunchAttribute attributes[] = {
        {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {4, 2, 1}},
        {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
         .value.programmaticStreamSerializationAllowed = 1},
    };
    CUlaunchConfig config = {8, 6, 1, 32, 2, 3, 64, stream, attributes, COUNT(attributes)};
    CHECK(cuLaunchKernelEx(&config, plain, NULL, NULL));
    EXPECT("launch", cuLaunchKernelEx,
           "name=plain grid_x=8 grid_y=6 block_x=32 block_y=2 block_z=3 dynamic_shared_bytes=64 "
           "cluster_x=4 cluster_y=2 cluster_z=1 flags=%d",
           GT_LAUNCH_DEPENDENT);

    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    CHECK(cuLibraryLoadData(&library, "any image", NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, "tiled_in_library"));
    CHECK(cuKernelGetFunction(&function, kernel));
    CUfunction handles[] = {(CUfunction)kernel, function};
    for (size_t i = 0; i < COUNT(handles); i++) {
        launch(handles[i], stream, 1);
        EXPECT("launch", cuLaunchKernel, "name=tiled_in_library registers=%d local_bytes=16", 40);
    }
    CHECK(cuCtxSynchronize());
}

#define COPY(bytes, FROM, TO, function, ...) \
    CHECK(function(__VA_ARGS__));            \
    EXPECT_COPY(#function, bytes, GT_MEMORY_##FROM, GT_MEMORY_##TO)
#define EXPECT_COPY(name, bytes, from, to) \
    printf("copy %s bytes=%d from_kind=%d to_kind=%d\n", name, bytes, from, to)

static void linear_copies(void) {
    start_with_memory();
    COPY(101, PAGEABLE, DEVICE, cuMemcpyHtoD, device, pageable, 101);
    COPY(102, PINNED, DEVICE, cuMemcpyHtoD, device + 8, (char *)pinned + 8, 102);
    COPY(103, PINNED, DEVICE, cuMemcpyHtoDAsync, device, registered, 103, stream);
    COPY(104, DEVICE, PAGEABLE, cuMemcpyDtoH, pageable, device, 104);
    COPY(105, DEVICE, PINNED, cuMemcpyDtoHAsync, pinned, device, 105, stream);
    COPY(106, DEVICE, DEVICE, cuMemcpyDtoD, other, device, 106);
    COPY(107, MANAGED, DEVICE, cuMemcpyDtoDAsync, other, managed, 107, stream);
    COPY(108, PAGEABLE, MANAGED, cuMemcpy, managed, (uintptr_t)pageable, 108);
    COPY(109, PAGEABLE, PINNED, cuMemcpy, (uintptr_t)pinned, (uintptr_t)pageable, 109);
    COPY(110, DEVICE, PINNED, cuMemcpyAsync, (uintptr_t)pinned, device, 110, stream);
    COPY(111, DEVICE, DEVICE, cuMemcpyPeer, peer, peer_context, device, context, 111);
    COPY(112, DEVICE, DEVICE, cuMemcpyPeerAsync, device, context, peer, peer_context, 112, stream);
    COPY(113, PAGEABLE, ARRAY, cuMemcpyHtoA, array, 4, pageable, 113);
    COPY(114, PINNED, ARRAY, cuMemcpyHtoAAsync, array, 4, pinned, 114, stream);
    COPY(115, ARRAY, PAGEABLE, cuMemcpyAtoH, pageable, array, 4, 115);
    COPY(116, ARRAY, PINNED, cuMemcpyAtoHAsync, pinned, array, 4, 116, stream);
    COPY(117, DEVICE, ARRAY, cuMemcpyDtoA, array, 4, device, 117);
    COPY(118, ARRAY, DEVICE, cuMemcpyAtoD, device, array, 4, 118);
    COPY(119, ARRAY, ARRAY, cuMemcpyAtoA, other_array, 8, array, 4, 119);
    CUmodule module;
    CUdeviceptr symbol;
    CHECK(cuModuleLoadData(&module, "any image"));
    CHECK(cuModuleGetGlobal(&symbol, NULL, module, "table"));
    COPY(120, PAGEABLE, DEVICE, cuMemcpyHtoD, symbol, pageable, 120);
    CHECK(cuMemcpyHtoD(device, pageable, 0));
    CHECK(cuCtxSynchronize());
}

static void shaped_copies(void) {
    start_with_memory();
    CUDA_MEMCPY2D plane = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                           .srcHost = pageable,
                           .srcPitch = ROW_BYTES,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = device,
                           .dstPitch = ROW_BYTES,
                           .WidthInBytes = 10,
                           .Height = 3};
    COPY(30, PAGEABLE, DEVICE, cuMemcpy2D, &plane);
    plane.Height = 4;
    plane.srcHost = pinned;
    COPY(40, PINNED, DEVICE, cuMemcpy2DAsync, &plane, stream);
    plane.Height = 5;
    plane.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
    plane.srcDevice = managed;
    COPY(50, MANAGED, DEVICE, cuMemcpy2DUnaligned, &plane);
    CUDA_MEMCPY3D box = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                         .srcHost = pinned,
                         .srcPitch = ROW_BYTES,
                         .srcHeight = 4,
                         .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                         .dstArray = volume,
                         .WidthInBytes = 12,
                         .Height = 3,
                         .Depth = 2};
    COPY(72, PINNED, ARRAY, cuMemcpy3D, &box);
    box.Depth = 3;
    COPY(108, PINNED, ARRAY, cuMemcpy3DAsync, &box, stream);
    CUDA_MEMCPY3D_PEER across = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                 .srcDevice = device,
                                 .srcContext = context,
                                 .srcPitch = ROW_BYTES,
                                 .srcHeight = 4,
                                 .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                 .dstDevice = peer,
                                 .dstContext = peer_context,
                                 .dstPitch = ROW_BYTES,
                                 .dstHeight = 4,
                                 .WidthInBytes = 7,
                                 .Height = 3,
                                 .Depth = 2};
    COPY(42, DEVICE, DEVICE, cuMemcpy3DPeer, &across);
    across.Depth = 3;
    COPY(63, DEVICE, DEVICE, cuMemcpy3DPeerAsync, &across, stream);
    CHECK(cuCtxSynchronize());
}

/* Makes batched copies. The one-dimensional batches have more copies than gtrace collects for a
 * call at one time. */
static void batches(void) {
    enum {
        MEMBERS = 100
    };
    start_with_memory();
    CUdeviceptr to[MEMBERS];
    CUdeviceptr from[MEMBERS];
    size_t sizes[MEMBERS];
    size_t first = 0;
    size_t failed;
    CUmemcpyAttributes order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    for (int i = 0; i < MEMBERS; i++) {
        to[i] = device;
        from[i] = i % 2 ? other : (uintptr_t)pinned;
        sizes[i] = (size_t)i + 1;
    }
    CHECK(cuMemcpyBatchAsync(to, from, sizes, MEMBERS, &order, &first, 1, stream));
    CHECK(batch_12080(to, from, sizes, MEMBERS, &order, &first, 1, &failed, stream));
    for (int i = 0; i < 2 * MEMBERS; i++) {
        EXPECT_COPY("cuMemcpyBatchAsync", i % MEMBERS + 1,
                    i % 2 ? GT_MEMORY_DEVICE : GT_MEMORY_PINNED, GT_MEMORY_DEVICE);
    }
    CUDA_MEMCPY3D_BATCH_OP boxes[] = {
        {.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr = {.ptr = device}},
         .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr = {.ptr = (uintptr_t)pinned}},
         .extent = {5, 3, 2},
         .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM},
        {.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr = {.ptr = device}},
         .dst = {CU_MEMCPY_OPERAND_TYPE_ARRAY, .op.array = {.array = volume}},
         .extent = {5, 3, 2},
         .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM},
    };
    CHECK(cuMemcpy3DBatchAsync(COUNT(boxes), boxes, 0, stream));
    CHECK(batch_3d_12080(COUNT(boxes), boxes, &failed, 0, stream));
    for (int i = 0; i < 2; i++) {
        EXPECT_COPY("cuMemcpy3DBatchAsync", 30, GT_MEMORY_DEVICE, GT_MEMORY_PINNED);
        EXPECT_COPY("cuMemcpy3DBatchAsync", 120, GT_MEMORY_DEVICE, GT_MEMORY_ARRAY);
    }
    CHECK(cuCtxSynchronize());
}

#define FILL(bytes, KIND, function, address, ...)                                                 \
    CHECK(function(address, __VA_ARGS__));                                                        \
    printf("fill " #function " bytes=%d kind=%d address=%llu value=9\n", bytes, GT_MEMORY_##KIND, \
           NUMBER(address))

static void fills(void) {
    start_with_memory();
    FILL(10, DEVICE, cuMemsetD8, device, 9, 10);
    FILL(22, MANAGED, cuMemsetD16, managed, 9, 11);
    FILL(48, PINNED, cuMemsetD32, (uintptr_t)pinned, 9, 12);
    FILL(13, DEVICE, cuMemsetD8Async, device, 9, 13, stream);
    FILL(28, DEVICE, cuMemsetD16Async, device, 9, 14, stream);
    FILL(60, DEVICE, cuMemsetD32Async, device, 9, 15, stream);
    FILL(6, DEVICE, cuMemsetD2D8, other, ROW_BYTES, 9, 3, 2);
    FILL(12, DEVICE, cuMemsetD2D16, other, ROW_BYTES, 9, 3, 2);
    FILL(24, DEVICE, cuMemsetD2D32, other, ROW_BYTES, 9, 3, 2);
    FILL(35, DEVICE, cuMemsetD2D8Async, device, ROW_BYTES, 9, 7, 5, stream);
    FILL(70, DEVICE, cuMemsetD2D16Async, device, ROW_BYTES, 9, 7, 5, stream);
    FILL(140, DEVICE, cuMemsetD2D32Async, device, ROW_BYTES, 9, 7, 5, stream);
    CHECK(cuCtxSynchronize());
}

#define PREFETCHED(function, bytes, device_plus_1) \
    printf("prefetch " #function " bytes=%d device_plus_1=%d\n", bytes, device_plus_1)

static void prefetches(void) {
    start_with_memory();
    CUmemLocation places[] = {{CU_MEM_LOCATION_TYPE_DEVICE, 1}, {CU_MEM_LOCATION_TYPE_HOST, 0}};
    CHECK(cuMemPrefetchAsync(managed, 100, places[0], 0, stream));
    PREFETCHED(cuMemPrefetchAsync, 100, 2);
    CHECK(prefetch_8000(managed, 200, CU_DEVICE_CPU, stream));
    PREFETCHED(cuMemPrefetchAsync, 200, 0);
    CUdeviceptr addresses[] = {managed, managed + 1024, managed + 2048};
    size_t sizes[] = {300, 400, 500};
    size_t starts[] = {0, 2};
    CHECK(cuMemPrefetchBatchAsync(addresses, sizes, 3, places, starts, 2, 0, stream));
    PREFETCHED(cuMemPrefetchBatchAsync, 300, 2);
    PREFETCHED(cuMemPrefetchBatchAsync, 400, 2);
    PREFETCHED(cuMemPrefetchBatchAsync, 500, 0);
    CHECK(cuCtxSynchronize());
}

#define ALLOCATED(function, KIND, address, bytes)                                     \
    printf("alloc " #function " kind=%d address=%llu bytes=%llu\n", GT_MEMORY_##KIND, \
           NUMBER(address), NUMBER(bytes))
#define FREE(KIND, address, function, ...) \
    CHECK(function(__VA_ARGS__));          \
    printf("free " #function " kind=%d address=%llu\n", GT_MEMORY_##KIND, NUMBER(address))

static void virtual_memory(void) {
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemGenericAllocationHandle physical;
    size_t bytes;
    CHECK(cuMemGetAllocationGranularity(&bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    CHECK(cuMemAddressReserve(&device, 2 * bytes, 0, 0, 0));
    ALLOCATED(cuMemAddressReserve, RESERVED, device, 2 * bytes);
    CHECK(cuMemCreate(&physical, bytes, &properties, 0));
    ALLOCATED(cuMemCreate, PHYSICAL, physical, bytes);
    CHECK(cuMemMap(device, bytes, 0, physical, 0));
    ALLOCATED(cuMemMap, MAPPED, device, bytes);
    FREE(MAPPED, device, cuMemUnmap, device, bytes);
    FREE(PHYSICAL, physical, cuMemRelease, physical);
    FREE(RESERVED, device, cuMemAddressFree, device, 2 * bytes);
}

static void allocations(void) {
    size_t pitch;
    CUmemoryPool pool;
    start();
    CHECK(cuMemAlloc(&device, 100));
    ALLOCATED(cuMemAlloc, DEVICE, device, 100);
    FREE(DEVICE, device, cuMemFree, device);
    CHECK(cuMemAllocPitch(&device, &pitch, 100, 3, 4));
    ALLOCATED(cuMemAllocPitch, DEVICE, device, 3 * pitch);
    CHECK(cuMemAllocManaged(&managed, 200, CU_MEM_ATTACH_GLOBAL));
    ALLOCATED(cuMemAllocManaged, MANAGED, managed, 200);
    CHECK(cuMemAllocHost(&pinned, 300));
    ALLOCATED(cuMemAllocHost, PINNED, pinned, 300);
    FREE(PINNED, pinned, cuMemFreeHost, pinned);
    CHECK(cuMemHostAlloc(&pinned, 400, CU_MEMHOSTALLOC_PORTABLE));
    ALLOCATED(cuMemHostAlloc, PINNED, pinned, 400);
    CHECK(cuMemHostRegister(registered, 500, 0));
    ALLOCATED(cuMemHostRegister, REGISTERED, registered, 500);
    FREE(REGISTERED, registered, cuMemHostUnregister, registered);
    CHECK(cuMemAllocAsync(&device, 600, stream));
    ALLOCATED(cuMemAllocAsync, DEVICE, device, 600);
    FREE(DEVICE, device, cuMemFreeAsync, device, stream);
    CHECK(cuDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cuMemAllocFromPoolAsync(&device, 700, pool, stream));
    ALLOCATED(cuMemAllocFromPoolAsync, DEVICE, device, 700);
    CHECK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){10, 3, CU_AD_FORMAT_HALF, 2}));
    ALLOCATED(cuArrayCreate, ARRAY, array, 120);
    FREE(ARRAY, array, cuArrayDestroy, array);
    CHECK(cuArray3DCreate(&volume, &(CUDA_ARRAY3D_DESCRIPTOR){5, 3, 2, CU_AD_FORMAT_FLOAT, 4, 0}));
    ALLOCATED(cuArray3DCreate, ARRAY, volume, 480);
    virtual_memory();
}

static void do_nothing(void *unused) {
    (void)unused;
}

static void call_back(CUstream from, CUresult result, void *unused) {
    (void)from;
    (void)result;
    (void)unused;
}

#define WAIT(KIND, handle, function, ...) \
    CHECK(function(__VA_ARGS__));         \
    printf("wait " #function " kind=%d handle=%llu\n", GT_WAIT_##KIND, NUMBER(handle))

static void waits(void) {
    CUevent event;
    CUexternalSemaphore semaphore;
    start_with_memory();
    CHECK(cuEventCreate(&event, 0));
    CHECK(cuEventRecord(event, NULL));
    EXPECT("signal", cuEventRecord, "event=%llu stream_kind=%d", NUMBER(event), GT_STREAM_LEGACY);
    WAIT(EVENT, event, cuStreamWaitEvent, stream, event, 0);
    WAIT(HOST_FUNCTION, do_nothing, cuLaunchHostFunc, stream, do_nothing, NULL);
    WAIT(HOST_FUNCTION, call_back, cuStreamAddCallback, stream, call_back, NULL, 0);
    WAIT(MEMORY, device, cuStreamWriteValue32, stream, device, 1, 0);
    WAIT(MEMORY, device, cuStreamWaitValue32, stream, device, 1, CU_STREAM_WAIT_VALUE_EQ);
    WAIT(MEMORY, other, cuStreamWriteValue64, stream, other, 1, 0);
    WAIT(MEMORY, other, cuStreamWaitValue64, stream, other, 1, CU_STREAM_WAIT_VALUE_EQ);
    CUstreamBatchMemOpParams write = {
        .writeValue = {.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32, .address = device}};
    WAIT(MEMORY, 0, cuStreamBatchMemOp, stream, 1, &write, 0);
    CHECK(cuImportExternalSemaphore(&semaphore,
                                    &(CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC){
                                        .type = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD}));
    WAIT(SEMAPHORE, semaphore, cuSignalExternalSemaphoresAsync, &semaphore,
         &(CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS){0}, 1, stream);
    WAIT(SEMAPHORE, semaphore, cuWaitExternalSemaphoresAsync, &semaphore,
         &(CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS){0}, 1, stream);
    CHECK(cuStreamSynchronize(stream));
    EXPECT("sync", cuStreamSynchronize, "stream_kind=%d event=0", GT_STREAM_NON_BLOCKING);
    CHECK(cuStreamQuery(stream));
    EXPECT("sync", cuStreamQuery, "stream_kind=%d", GT_STREAM_NON_BLOCKING);
    CHECK(cuEventSynchronize(event));
    EXPECT("sync", cuEventSynchronize, "stream=0 event=%llu", NUMBER(event));
    CHECK(cuEventQuery(event));
    EXPECT("sync", cuEventQuery, "event=%llu", NUMBER(event));
    CHECK(cuCtxSynchronize());
    EXPECT("sync", cuCtxSynchronize, "stream=%d event=0", 0);
}

#define LIFE(OBJECT, ended, handle, function, ...)                                           \
    CHECK(function(__VA_ARGS__));                                                            \
    printf("life " #function " object=%d ended=%d handle=%llu\n", GT_OBJECT_##OBJECT, ended, \
           NUMBER(handle))

static void lives(void) {
    CUevent event;
    CUmodule module;
    CUlibrary library;
    CUgraph graph;
    CUgraphExec runnable;
    CHECK(cuInit(0));
    LIFE(CONTEXT, 0, peer_context, cuDevicePrimaryCtxRetain, &peer_context, 1);
    CHECK(cuDevicePrimaryCtxRetain(&peer_context, 1));
    LIFE(CONTEXT, 0, context, cuCtxCreate, &context, NULL, 0, 0);
    LIFE(STREAM, 0, stream, cuStreamCreateWithPriority, &stream, CU_STREAM_NON_BLOCKING, -1);
    LIFE(EVENT, 0, event, cuEventCreate, &event, 0);
    LIFE(MODULE, 0, module, cuModuleLoadData, &module, "any image");
    LIFE(MODULE, 0, library, cuLibraryLoadData, &library, "any", NULL, NULL, 0, NULL, NULL, 0);
    LIFE(CAPTURE, 0, stream, cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    LIFE(CAPTURE, 1, stream, cuStreamEndCapture, stream, &graph);
    LIFE(GRAPH, 0, runnable, cuGraphInstantiateWithFlags, &runnable, graph, 0);
    LIFE(GRAPH, 1, runnable, cuGraphExecDestroy, runnable);
    LIFE(MODULE, 1, library, cuLibraryUnload, library);
    LIFE(MODULE, 1, module, cuModuleUnload, module);
    LIFE(EVENT, 1, event, cuEventDestroy, event);
    LIFE(STREAM, 1, stream, cuStreamDestroy, stream);
    LIFE(CONTEXT, 1, context, cuCtxDestroy, context);
    CHECK(cuDevicePrimaryCtxRelease(1));
    LIFE(CONTEXT, 1, peer_context, cuDevicePrimaryCtxRelease, 1);
}

/* Captures a graph with two branches, and launches it 21 times. The stream `side` joins the capture
 * by waiting for an event that was recorded in it. */
static void graphs(void) {
    CUevent fork;
    CUevent join;
    CUgraph graph;
    CUgraphExec runnable;
    start_with_memory();
    CUfunction kernel = load_kernel("captured_spin");
    CUstream side = new_stream(CU_STREAM_NON_BLOCKING);
    CHECK(cuEventCreate(&fork, 0));
    CHECK(cuEventCreate(&join, 0));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    spin(kernel, stream, 100000);
    CHECK(cuMemsetD8Async(device, 0, BYTES, stream));
    CHECK(cuEventRecord(fork, stream));
    CHECK(cuStreamWaitEvent(side, fork, 0));
    spin(kernel, side, 100000);
    CHECK(cuMemcpyDtoDAsync(other, device, BYTES, side));
    CHECK(cuEventRecord(join, side));
    CHECK(cuStreamWaitEvent(stream, join, 0));
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&runnable, graph, 0));
    for (int i = 0; i < 21; i++) {
        CHECK(cuGraphLaunch(runnable, stream));
        EXPECT("graph", cuGraphLaunch, "handle=%llu", NUMBER(runnable));
    }
    CHECK(cuCtxSynchronize());
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(kernels), SCENARIO(linear_copies), SCENARIO(shaped_copies), SCENARIO(batches),
        SCENARIO(fills),   SCENARIO(prefetches),    SCENARIO(allocations),   SCENARIO(waits),
        SCENARIO(lives),   SCENARIO(graphs),
    };
    (void)argc;
    return run_scenario(scenarios, COUNT(scenarios), argv[1]);
}
