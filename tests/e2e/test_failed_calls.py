"""The finding api-error: its line, with the stubs of real compilers, and its remedy."""

import json
import os
import shutil

import harness
import hip
import tracing
from crafting import ALLOC, COPY, FREE, LAUNCH, SYNC, Craft, us
from harness import GTRACE
from kernel_corpus import NVCC, needs_nvcc
from test_stacks import DRIVER

# Each line that ends in `// fails` launches a block of too many threads.
SOURCE = r"""
__global__ void plain(float *x) { *x = 1; }
static __global__ void hidden(float *x) { *x = 2; }
extern "C" __global__ void unmangled(float *x) { *x = 3; }
namespace space {
template <class T, int N> __global__ void generic(T *x) { *x = N; }
}
namespace {
template <class F> __global__ void apply(F function) { function(); }
}
struct Nothing { __device__ void operator()() {} };
__attribute__((noinline)) void plain(float *x, int threads) {
    plain<<<1, threads>>>(x); // fails
    asm volatile("");
}
int main() {
    for (volatile int i = 0; i < 2; i = i + 1) {
        plain<<<1, 2048>>>(nullptr); // fails
    }
    plain<<<2, 2048>>>(nullptr); // fails
    hidden<<<1, 2048>>>(nullptr); // fails
    unmangled<<<1, 2048>>>(nullptr); // fails
    space::generic<float, 4><<<1, 2048>>>(nullptr); // fails
    apply<<<1, 2048>>>(Nothing()); // fails
    plain(nullptr, 2048);
}
"""
LINES = [number for number, line in enumerate(SOURCE.split("\n"), 1) if line.endswith("// fails")]
# As much of the CUDA runtime as nvcc's stubs need. The real one cannot start on the simulator.
RUNTIME = r"""
struct Size { unsigned x, y, z; };
static Size grid, block;
extern "C" {
int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *);
int cuModuleLoadData(void **, const void *), cuModuleGetFunction(void **, void *, const char *);
int cuLaunchKernel(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   void *, void **, void **);
void __cudaRegisterFatBinary() {}
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterFunction() {}
void __cudaInitModule() {}
int __cudaGetKernel() { return 0; }
int __cudaPushCallConfiguration(Size g, Size b) { grid = g, block = b; return 0; }
int __cudaPopCallConfiguration() { return 0; }
int __cudaLaunchKernel() {
    void *context, *module, *kernel;
    cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context);
    cuModuleLoadData(&module, "k"), cuModuleGetFunction(&kernel, module, "k");
    return cuLaunchKernel(kernel, grid.x, 1, 1, block.x, 1, 1, 0, nullptr, nullptr, nullptr);
}
}
"""


def errors(path):
    return json.loads(harness.run([GTRACE, "analyze", "-r", "api-error", "-f", "json",
                                   path]).stdout)["findings"]


class Launches:
    def check(self, trace, hint):
        found = errors(trace.path)
        self.assertEqual(sorted((item["line"], item["count"]) for item in found),
                         [(line, 2 if line == LINES[1] else 1) for line in LINES])
        for item in found:
            self.assertRegex(item["remedy"], f"1,024 threads.*{hint}")


@needs_nvcc
class Cuda(Launches, tracing.TracedCase):
    def test_a_failed_launch_is_on_its_own_line(self):
        (self.directory / "app.cu").write_text(SOURCE)
        (self.directory / "runtime.cc").write_text(RUNTIME)
        runtime = self.directory / "libcudart.so"
        harness.run(["g++", "-shared", "-fPIC", "runtime.cc", "-o", runtime, DRIVER],
                    cwd=self.directory)
        for level in "-O0", "-O2":
            with self.subTest(level):
                harness.run([NVCC, "-g", level, "-c", "app.cu"], cwd=self.directory)
                harness.run(["g++", "app.o", runtime, DRIVER, "-o", "app"], cwd=self.directory)
                self.check(self.trace(self.directory / "app"), "cudaGetLastError")


class Hip(Launches, hip.RuntimeCase):
    def test_a_failed_launch_is_on_its_own_line(self):
        (self.directory / "app.hip").write_text("#include <hip/hip_runtime.h>" + SOURCE)
        hipcc = os.environ.get("HIPCC") or shutil.which("hipcc") or "/opt/rocm/bin/hipcc"
        harness.run([hipcc, "-g", "-O2", "-fPIC", "--offload-arch=gfx906", "app.hip", "-o", "app"],
                    cwd=self.directory)
        self.check(self.trace(self.directory / "app"), "hipGetLastError")


class Remedies(harness.TestCase):
    def remedy(self, kind, error, vendor=1, meaning=0):
        craft = Craft(vendor=vendor)
        craft.call(us(10), "call", kind,
                   result=craft.define("result", code=1, name=error, meaning=meaning))
        found, = errors(craft.write(self.directory / "failed.gtrace", us(100)))
        return found["remedy"]

    def test_the_remedy_fits_the_call_and_its_error(self):
        for kind, error, words in (
                (LAUNCH, "CUDA_ERROR_INVALID_VALUE", "launch's shape"),
                (COPY, "CUDA_ERROR_INVALID_VALUE", "both buffers"),
                (FREE, "CUDA_ERROR_INVALID_VALUE", "Free each block once"),
                (SYNC, "CUDA_ERROR_INVALID_VALUE", "Check this call's result"),
                (LAUNCH, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "smaller blocks"),
                (LAUNCH, "CUDA_ERROR_NO_BINARY_FOR_GPU", "architecture"),
                (ALLOC, "CUDA_ERROR_OUT_OF_MEMORY", "less memory"),
                (0, "CUDA_ERROR_INVALID_DEVICE", "CUDA_VISIBLE_DEVICES")):
            self.assertIn(words, self.remedy(kind, error))

    def test_hip_gets_its_own_words(self):
        self.assertIn("HIP_VISIBLE_DEVICES", self.remedy(0, "hipErrorInvalidDevice", 2))
        self.assertIn("architecture", self.remedy(LAUNCH, "hipErrorInvalidDeviceFunction", 2))
        self.assertIn("Free each block", self.remedy(FREE, "hipErrorInvalidDevicePointer", 2))

    def test_a_fault_is_not_blamed_on_the_launch_that_reports_it(self):
        self.assertIn("the kernel that faulted",
                      self.remedy(LAUNCH, "CUDA_ERROR_ILLEGAL_ADDRESS", meaning=2))

    def test_a_line_with_two_errors_has_one_finding(self):
        craft = Craft()
        module = craft.define("module", path="/missing/app")
        stack = craft.define("frame", module=module, offset=64)
        for at_us, name, code in (10, "first", 1), (20, "second", 2), (30, "second", 2):
            craft.call(us(at_us), name, stack=stack,
                       result=craft.define("result", code=code, name="E"))
        found, = errors(craft.write(self.directory / "failed.gtrace", us(100)))
        self.assertEqual((found["count"], found["evidence"]),
                         (3, "first returned E (1) 1 time. second returned E (2) 2 times."))


class Probes(harness.TestCase):
    """On an H200, NCCL fails to get four of its kernels, and works all the same."""

    NCCL = "/venv/lib/python3.12/site-packages/nvidia/nccl/lib/libnccl.so.2"

    def count(self, caller=NCCL, kind=0, meaning=0, launches=True, exits=False):
        craft, stack = Craft(), 0
        for path in "/missing/app", caller, "/usr/lib/libcudart.so.13":
            stack = craft.define("frame", caller=stack, module=craft.define("module", path=path),
                                 offset=64)
        kernel = craft.define("kernel", name="work")
        craft.launch(us(5), kernel, us(9))
        craft.call(us(20), "cuLibraryGetKernel", kind, stack=stack, result=craft.define(
            "result", code=209, name="CUDA_ERROR_NO_BINARY_FOR_GPU", meaning=meaning))
        if launches:
            craft.launch(us(40), kernel, us(60))
        return len(errors(craft.write(self.directory / "probe.gtrace", us(100), exits)))

    def test_a_librarys_probe_is_no_error_if_the_program_goes_on(self):
        self.assertEqual(self.count(), 0)
        self.assertEqual(self.count(launches=False, exits=True), 0)

    def test_it_is_one_if_the_program_gets_no_further(self):
        self.assertEqual(self.count(launches=False), 1)

    def test_other_code_may_not_check_its_results(self):
        self.assertEqual(self.count("/venv/lib/python3.12/site-packages/fused/ops.so"), 1)
        self.assertEqual(self.count("/missing/libsolver.so"), 1)

    def test_failed_work_and_faults_are_no_probes(self):
        self.assertEqual(self.count(kind=LAUNCH), 1)
        self.assertEqual(self.count(meaning=2), 1)
