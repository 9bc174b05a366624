"""Checks that calls get the CUDA runtime's names, such as cudaMalloc, if its symbols are
present."""

import tracing

START = {"cuInit": 1, "cuDevicePrimaryCtxRetain": 1, "cuModuleLoadData": 1,
         "cuModuleGetFunction": 1, "cuMemsetD8": 1}
AS_WRITTEN = {**START, "cudaMalloc": 3, "cudaMemcpy": 3, "cudaMemcpyToSymbol": 3,
              "cudaMallocHost": 3, "cudaHostAlloc": 3, "cudaLaunchKernel": 301, "cuMemAlloc": 1,
              "cudaDeviceSynchronize": 1}
AS_THE_DRIVER_SEES = {**START, "cuMemAlloc": 4, "cuMemcpyHtoD": 6, "cuMemHostAlloc": 6,
                      "cuLaunchKernel": 301, "cuCtxSynchronize": 1}


class Naming(tracing.TracedCase):
    def check(self, program, expected):
        for build in ("framed", "frameless"):
            with self.subTest(build):
                trace = self.trace(tracing.LOADER / build / program)
                self.assertEqual(trace.api(), expected)
                self.assert_whole(trace, {"chevrons": 301})

    def test_static_runtime(self):
        self.check("static", AS_WRITTEN)

    def test_shared_runtime_with_only_its_exports_named(self):
        self.check("shared", AS_WRITTEN)

    def test_stripped_static_runtime(self):
        self.check("stripped", AS_THE_DRIVER_SEES)
