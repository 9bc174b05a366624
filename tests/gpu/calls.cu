// Makes each kind of call that the examples do not, and prints what its own trace should show, so
// that the expectations cannot drift from the calls. Fields are separated by tabs:
//   call      NAME                           one API call; the trace has no other of this name
//   operation NAME BYTES SOURCE DESTINATION  one GPU operation; the trace has no unlisted one
#include <cstring>
#include <initializer_list>

#include <cuda.h>

#include "examples/check.cuh"
#include "tests/gpu/driver_function.cuh"

#define CALL(function, ...) (std::puts("call\t" #function), CHECK(function(__VA_ARGS__)))

// Driver functions are fetched through the runtime, as frameworks do, so the program needs no
// -lcuda. DRIVER_CALL makes a call that the trace must show, and DRIVER one that it need not show.
#define DRIVER(function, ...) \
    CHECK(cudaError_t(driverFunction<decltype(&function)>(#function)(__VA_ARGS__)))
#define DRIVER_CALL(function, ...)  \
    (std::puts("call\t" #function), \
     CHECK(cudaError_t(driverFunction<decltype(&function)>(#function)(__VA_ARGS__))))

constexpr size_t BYTES = 64 << 10;
constexpr int THREADS = 64;

__device__ char symbol[512];

// Each way of launching has its own kernel, so that a wrong count shows which way failed.
#define COUNTING_KERNEL(name)                            \
    extern "C" __global__ void name(unsigned *counter) { \
        atomicAdd(counter, 1);                           \
    }
COUNTING_KERNEL(plain)
COUNTING_KERNEL(extended)
COUNTING_KERNEL(cooperative)
COUNTING_KERNEL(captured)
COUNTING_KERNEL(waiting)

static char pageable[BYTES];
static void *pinned, *device, *otherDevice;
static cudaStream_t stream;

static void require(bool condition, const char *what) {
    if (!condition) {
        std::fprintf(stderr, "wrong result: %s\n", what);
        std::exit(EXIT_FAILURE);
    }
}

static void expect(const char *name, size_t bytes = 0) {
    std::printf("operation\t%s\t%zu\t\t\n", name, bytes);
}

static void expectCopy(const char *direction, size_t bytes, const char *from, const char *to) {
    std::printf("operation\t[CUDA memcpy %s]\t%zu\t%s\t%s\n", direction, bytes, from, to);
}

static void *at(void *base, size_t offset) {
    return static_cast<char *>(base) + offset;
}

// In this function and those below, each copy or memset has a different size, so that a wrong row
// of a report can be matched to its call.
static void linearCopies() {
    CALL(cudaMemcpy, device, pageable, 1000, cudaMemcpyHostToDevice);
    expectCopy("Host-to-Device", 1000, "Pageable", "Device");
    CALL(cudaMemcpy, otherDevice, device, 1001, cudaMemcpyDeviceToDevice);
    expectCopy("Device-to-Device", 1001, "Device", "Device");
    CALL(cudaMemcpy, pinned, otherDevice, 1002, cudaMemcpyDefault);
    expectCopy("Device-to-Host", 1002, "Device", "Pinned");
    require(std::memcmp(pinned, pageable, 1000) == 0, "linear copies");

    CALL(cudaMemcpyAsync, device, pinned, 1003, cudaMemcpyDefault, stream);
    expectCopy("Host-to-Device", 1003, "Pinned", "Device");
    CALL(cudaMemcpyAsync, at(pageable, 2048), device, 1004, cudaMemcpyDeviceToHost, stream);
    expectCopy("Device-to-Host", 1004, "Device", "Pageable");
    CALL(cudaStreamSynchronize, stream);

    // With the same GPU at both ends, the driver treats a peer copy as an ordinary copy.
    CALL(cudaMemcpyPeer, otherDevice, 0, device, 0, 1005);
    expectCopy("Device-to-Device", 1005, "Device", "Device");
}

static void pitchedCopies() {
    void *pitched;
    size_t pitch;
    CALL(cudaMallocPitch, &pitched, &pitch, 100, 32);
    CALL(cudaMemcpy2D, pitched, pitch, pageable, 100, 100, 20, cudaMemcpyHostToDevice);
    expectCopy("Host-to-Device", 100 * 20, "Pageable", "Device");
    CALL(cudaDeviceSynchronize);
    CALL(cudaMemcpy2DAsync, pinned, 100, pitched, pitch, 100, 21, cudaMemcpyDeviceToHost, stream);
    expectCopy("Device-to-Host", 100 * 21, "Device", "Pinned");
    CALL(cudaStreamSynchronize, stream);
    require(std::memcmp(pinned, pageable, 100 * 20) == 0, "2D copies");

    cudaMemcpy3DParms volume = {};
    volume.srcPtr = {pinned, 96, 96, 8};
    volume.dstPtr = {pitched, pitch, 96, 8};
    volume.extent = {96, 8, 3};
    volume.kind = cudaMemcpyHostToDevice;
    CALL(cudaMemcpy3D, &volume);
    expectCopy("Host-to-Device", 96 * 8 * 3, "Pinned", "Device");
    volume.extent.depth = 4;
    CALL(cudaMemcpy3DAsync, &volume, stream);
    expectCopy("Host-to-Device", 96 * 8 * 4, "Pinned", "Device");
    CALL(cudaStreamSynchronize, stream);

    CALL(cudaMemset2D, pitched, pitch, 1, 100, 22);
    expect("[CUDA memset]", 100 * 22);
    CALL(cudaDeviceSynchronize);
    CALL(cudaFree, pitched);
}

static void arrayCopies() {
    const cudaChannelFormatDesc floats = {32, 0, 0, 0, cudaChannelFormatKindFloat};
    const size_t row = 64 * sizeof(float);
    cudaArray_t array;
    CALL(cudaMallocArray, &array, &floats, 64, 16);
    CALL(cudaMemcpy2DToArray, array, 0, 0, pageable, row, row, 16, cudaMemcpyHostToDevice);
    expectCopy("Host-to-Array", row * 16, "Pageable", "Array");
    CALL(cudaMemcpy2DFromArray, device, row, array, 0, 0, row, 15, cudaMemcpyDeviceToDevice);
    expectCopy("Array-to-Device", row * 15, "Array", "Device");
    CALL(cudaMemcpy2DFromArray, pinned, row, array, 0, 0, row, 14, cudaMemcpyDeviceToHost);
    expectCopy("Array-to-Host", row * 14, "Array", "Pinned");
    require(std::memcmp(pinned, pageable, row * 14) == 0, "array copies");
    CALL(cudaFreeArray, array);
}

static void symbolCopies() {
    CALL(cudaMemcpyToSymbol, symbol, pageable, 500);
    expectCopy("Host-to-Device", 500, "Pageable", "Device");
    CALL(cudaDeviceSynchronize);
    CALL(cudaMemcpyFromSymbolAsync, pinned, symbol, 400, 100, cudaMemcpyDeviceToHost, stream);
    expectCopy("Device-to-Host", 400, "Device", "Pinned");
    CALL(cudaStreamSynchronize, stream);
    require(std::memcmp(pinned, pageable + 100, 400) == 0, "symbol copies");
}

static void batchCopies() {
    void *const to[] = {device, at(device, 8192), at(pinned, 16384)};
    const void *const from[] = {pinned, at(pinned, 8192), otherDevice};
    const size_t sizes[] = {3000, 3001, 3002};
    cudaMemcpyAttributes attributes = {};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    size_t firstCopy = 0;
    CALL(cudaMemcpyBatchAsync, to, from, sizes, 3, &attributes, &firstCopy, 1, stream);
    expectCopy("Host-to-Device", 3000, "Pinned", "Device");
    expectCopy("Host-to-Device", 3001, "Pinned", "Device");
    expectCopy("Device-to-Host", 3002, "Device", "Pinned");

    cudaMemcpy3DBatchOp volume = {};
    volume.src.type = volume.dst.type = cudaMemcpyOperandTypePointer;
    volume.src.op.ptr.ptr = pinned;
    volume.dst.op.ptr.ptr = device;
    volume.extent = {64, 7, 2};
    volume.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    CALL(cudaMemcpy3DBatchAsync, 1, &volume, 0, stream);
    expectCopy("Host-to-Device", 64 * 7 * 2, "Pinned", "Device");
    CALL(cudaStreamSynchronize, stream);
}

static void memsets() {
    CALL(cudaMemset, device, 1, 4000);
    expect("[CUDA memset]", 4000);
    CALL(cudaMemsetAsync, otherDevice, 2, 4004, stream);
    expect("[CUDA memset]", 4004);
    CALL(cudaDeviceSynchronize);
}

static void managedMemory() {
    void *managed;
    CALL(cudaMallocManaged, &managed, BYTES, cudaMemAttachGlobal);
    std::memset(managed, 3, BYTES);
    cudaMemLocation gpu = {};
    gpu.type = cudaMemLocationTypeDevice;
    CALL(cudaMemPrefetchAsync, managed, BYTES, gpu, 0, stream);
    expect("[CUDA prefetch]", BYTES);
    CALL(cudaMemcpyAsync, device, managed, 5000, cudaMemcpyDefault, stream);
    expectCopy("Device-to-Device", 5000, "Managed", "Device");
    CALL(cudaStreamSynchronize, stream);
    CALL(cudaFree, managed);
}

// Copies from one address while it is pinned, and again once it is pageable. A tracer that cached
// the address's memory kind would get the second copy wrong.
static void registeredMemory() {
    void *memory = std::aligned_alloc(BYTES, BYTES);
    require(memory != nullptr, "aligned_alloc");
    std::memset(memory, 4, BYTES);
    CALL(cudaHostRegister, memory, BYTES, cudaHostRegisterDefault);
    CALL(cudaMemcpy, device, memory, 6000, cudaMemcpyHostToDevice);
    expectCopy("Host-to-Device", 6000, "Pinned", "Device");
    CALL(cudaHostUnregister, memory);
    CALL(cudaMemcpy, device, memory, 6001, cudaMemcpyHostToDevice);
    expectCopy("Host-to-Device", 6001, "Pageable", "Device");
    std::free(memory);
}

static void streamOrderedMemory() {
    void *memory;
    CALL(cudaMallocAsync, &memory, BYTES, stream);
    CALL(cudaMemcpyAsync, memory, pinned, 7000, cudaMemcpyDefault, stream);
    expectCopy("Host-to-Device", 7000, "Pinned", "Device");
    CALL(cudaFreeAsync, memory, stream);
    CALL(cudaStreamSynchronize, stream);
}

static void virtualMemory() {
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t size;
    CUmemGenericAllocationHandle memory;
    CUdeviceptr address;
    DRIVER(cuMemGetAllocationGranularity, &size, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    DRIVER(cuMemAddressReserve, &address, size, 0, 0, 0);
    DRIVER_CALL(cuMemCreate, &memory, size, &properties, 0);
    DRIVER_CALL(cuMemMap, address, size, 0, memory, 0);
    DRIVER(cuMemSetAccess, address, size, &access, 1);
    CALL(cudaMemcpy, reinterpret_cast<void *>(address), pinned, 8000, cudaMemcpyDefault);
    expectCopy("Host-to-Device", 8000, "Pinned", "Device");
    DRIVER_CALL(cuMemUnmap, address, size);
    DRIVER_CALL(cuMemRelease, memory);
    DRIVER(cuMemAddressFree, address, size);
}

// The next three functions return how many GPU threads they launched.
static unsigned launches(unsigned *counter) {
    std::puts("call\tcudaLaunchKernel");
    plain<<<dim3(2, 3, 4), dim3(8, 4, 2), 1024>>>(counter);
    CHECK(cudaGetLastError());
    expect("plain");

    void *arguments[] = {&counter};
    cudaLaunchAttribute priority = {};
    priority.id = cudaLaunchAttributePriority;
    const cudaLaunchConfig_t configuration = {dim3(5), dim3(THREADS), 2048, stream, &priority, 1};
    CALL(cudaLaunchKernelExC, &configuration, reinterpret_cast<const void *>(extended), arguments);
    expect("extended");

    CALL(cudaLaunchCooperativeKernel, reinterpret_cast<const void *>(cooperative), dim3(6),
         dim3(THREADS), arguments, 0, stream);
    expect("cooperative");
    return (2 * 3 * 4 + 5 + 6) * THREADS;
}

static unsigned graphs(unsigned *counter) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CALL(cudaStreamBeginCapture, stream, cudaStreamCaptureModeGlobal);
    CALL(cudaMemcpyAsync, otherDevice, pinned, 9000, cudaMemcpyHostToDevice, stream);
    for (int i = 0; i < 2; i++) {
        std::puts("call\tcudaLaunchKernel");
        captured<<<1, THREADS, 0, stream>>>(counter);
        CHECK(cudaGetLastError());
    }
    CALL(cudaStreamEndCapture, stream, &graph);
    CALL(cudaGraphInstantiate, &executable, graph, 0);
    for (int i = 0; i < 3; i++) {
        CALL(cudaGraphLaunch, executable, stream);
        expect("[CUDA graph launch]");
    }
    CALL(cudaStreamSynchronize, stream);
    CHECK(cudaGraphExecDestroy(executable));
    CHECK(cudaGraphDestroy(graph));
    return 2 * 3 * THREADS;
}

static unsigned waits(unsigned *counter) {
    cudaStream_t other;
    cudaEvent_t event;
    bool called = false;
    CALL(cudaStreamCreateWithFlags, &other, cudaStreamNonBlocking);
    CALL(cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
    const cudaHostFn_t setFlag = [](void *flag) { *static_cast<bool *>(flag) = true; };
    CALL(cudaLaunchHostFunc, stream, setFlag, &called);
    CALL(cudaEventRecord, event, stream);
    CALL(cudaStreamWaitEvent, other, event, 0);

    const CUdeviceptr word = reinterpret_cast<CUdeviceptr>(otherDevice);
    DRIVER_CALL(cuStreamWriteValue32, other, word, 42, CU_STREAM_WRITE_VALUE_DEFAULT);
    DRIVER_CALL(cuStreamWaitValue32, other, word, 42, CU_STREAM_WAIT_VALUE_EQ);
    std::puts("call\tcudaLaunchKernel");
    waiting<<<1, THREADS, 0, other>>>(counter);
    CHECK(cudaGetLastError());
    expect("waiting");

    CALL(cudaStreamSynchronize, other);
    CALL(cudaEventSynchronize, event);
    require(called, "host function");
    CALL(cudaEventDestroy, event);
    CALL(cudaStreamDestroy, other);
    return THREADS;
}

static void kernels() {
    unsigned *counter = static_cast<unsigned *>(device);
    CALL(cudaMemset, counter, 0, sizeof *counter);
    expect("[CUDA memset]", sizeof *counter);
    CALL(cudaDeviceSynchronize);

    unsigned launched = launches(counter);
    launched += graphs(counter);
    launched += waits(counter);

    unsigned counted;
    CALL(cudaDeviceSynchronize);
    CALL(cudaMemcpy, &counted, counter, sizeof counted, cudaMemcpyDeviceToHost);
    expectCopy("Device-to-Host", sizeof counted, "Device", "Pageable");
    require(counted == launched, "threads run");
}

int main() {
    for (size_t i = 0; i < BYTES; i++) {
        pageable[i] = i % 101;
    }
    CALL(cudaMalloc, &device, BYTES);
    CALL(cudaMalloc, &otherDevice, BYTES);
    CALL(cudaHostAlloc, &pinned, BYTES, cudaHostAllocDefault);
    CALL(cudaStreamCreate, &stream);

    // Synchronise after each part, because with per-thread default streams nothing else orders
    // `stream` after the default stream.
    for (auto part :
         {linearCopies, pitchedCopies, arrayCopies, symbolCopies, batchCopies, memsets,
          managedMemory, registeredMemory, streamOrderedMemory, virtualMemory, kernels}) {
        part();
        CALL(cudaDeviceSynchronize);
    }

    CALL(cudaStreamDestroy, stream);
    CALL(cudaFreeHost, pinned);
    CALL(cudaFree, otherDevice);
    CALL(cudaFree, device);
    std::puts("result: correct");
}
