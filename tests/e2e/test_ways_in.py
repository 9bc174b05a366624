"""The library sees calls however the program finds the driver."""

import re

import harness
import tracing

LOOKUP = tracing.LOADER / "lookup"
OLD_DRIVER = {"LD_LIBRARY_PATH": harness.BUILD / "sim-11.8"}
LEGACY, PER_THREAD = 0, 1
WORK = {"cuInit": 1, "cuDevicePrimaryCtxRetain": 1, "cuModuleLoadData": 1, "cuModuleGetFunction": 1,
        "cuMemAlloc": 1, "cuMemcpyHtoD": 1, "cuLaunchKernel": 3, "cuMemcpyDtoH": 1, "cuMemFree": 1}


class WaysIn(tracing.TracedCase):
    def check(self, scenario, env=None):
        trace = self.trace_unnoticed(LOOKUP, scenario, env=env)
        self.assertEqual(trace.api(), WORK)
        self.assert_whole(trace, {"found": 3})
        self.assert_all_timed(trace)
        self.assertEqual(trace.of_type("unseen"), [])

    def test_linked(self):
        for env in (None, OLD_DRIVER):
            trace = self.trace_unnoticed(tracing.PROGRAMS / "named_kernels", "exit", 2, "a", "b",
                                         env=env)
            self.assert_whole(trace, {"a": 2, "b": 2})
            self.assertEqual(trace.api()["cuLaunchKernel"], 4)

    def test_dlsym(self):
        for scenario in ("by_dlsym", "by_default_scope", "after_dlclose"):
            with self.subTest(scenario):
                self.check(scenario)

    def test_resolvers_that_fetch_themselves(self):
        for scenario in ("by_old_resolver", "by_new_resolver", "by_old_resolver_from_new"):
            for private in (0, 1):
                with self.subTest(scenario, private=private):
                    self.check(scenario, {"GTSIM_PRIVATE_ENTRY": private})

    def test_the_oldest_driver_gives_kernel_names(self):
        for scenario in ("by_dlsym", "by_old_resolver"):
            with self.subTest(scenario):
                self.check(scenario, OLD_DRIVER)

    def test_odd_queries_get_the_drivers_answers(self):
        self.check("odd_queries")

    def test_stream_0_has_both_meanings_at_once(self):
        for private in (0, 1):
            trace = self.trace(LOOKUP, "per_thread_streams", env={"GTSIM_PRIVATE_ENTRY": private})
            streams = [work["stream"] for work in trace.of_type("work")]
            self.assertEqual([trace.definitions[stream]["kind"] for stream in streams],
                             [LEGACY, PER_THREAD, PER_THREAD, PER_THREAD, LEGACY])
            self.assertEqual([streams.index(stream) for stream in streams], [0, 1, 1, 3, 0])
            self.assert_whole(trace, {"found": 5})
            self.assert_all_timed(trace)

    def test_old_variants(self):
        trace = self.trace_unnoticed(LOOKUP, "old_variants")
        self.assertEqual([trace.calls[life["call"]]["name"] for life in trace.of_type("life")
                          if life["ended"]],
                         ["cuDevicePrimaryCtxReset", "cuDevicePrimaryCtxRelease", "cuCtxDestroy"])
        self.assertEqual((trace.api()["cuMemAlloc"], trace.api()["cuCtxSynchronize"]), (1, 2))
        self.assertEqual(trace.of_type("alloc"), [])
        self.assert_whole(trace, {"found": 2})
        self.assert_all_timed(trace)

    def test_a_future_variant_is_passed_through_and_noted(self):
        for private in (0, 1):
            trace = self.trace_unnoticed(LOOKUP, "future_driver", env={
                "GTSIM_DRIVER_VERSION": 14000, "GTSIM_PRIVATE_ENTRY": private})
            self.assertEqual([item.name for item in self.items()], ["found"])
            self.assertEqual((trace.kernels(), trace.api()["cuMemAlloc"]), ({}, 1))
            self.assertRegex(trace.notes(), r"1 unseen .* cuLaunchKernel \(version 14000\)")

    def test_dlsym_fails_and_succeeds_as_it_does_untraced(self):
        plain = self.run_plain(LOOKUP, "probes").stdout
        self.trace(LOOKUP, "probes")
        # Ignore the file name at the start of dlerror's message. It names the object that called
        # glibc's dlsym, which may be libgtrace.so.
        self.assertEqual(*(re.sub(r"\S+: undefined", "undefined", text).splitlines()
                           for text in (self.result.stdout, plain)))
