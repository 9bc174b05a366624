"""`gtrace analyze` on made-up traces of Python programs."""

import faults
import harness
from crafted_python import PACKAGES, PythonCraft
from crafting import ALLOC, COPY, DEVICE, FREE, PAGEABLE, PINNED, SYNC, us
from harness import GTRACE

MB = 10**6


class Findings(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.craft = PythonCraft()
        self.now_us = self.busy_until_us = 100

    def origin(self, line, operator="", inner=(("torch/_tensor.py", 9, "method"),)):
        return self.craft.origin(
            [("/app/train.py", line, "step"),
             *((f"{PACKAGES}/{file}", *rest) for file, *rest in inner)], operator)

    def call(self, name, kind, origin, duration_us=3):
        call = self.craft.call(us(self.now_us), name, kind, origin=origin,
                               duration_ns=us(duration_us))
        self.now_us += duration_us + 1
        return call

    def queue(self, duration_us):
        """Returns the end of work that is queued at this moment."""
        self.busy_until_us = max(self.now_us, self.busy_until_us) + 3 + duration_us
        return us(self.busy_until_us)

    def launch(self, duration_us, origin=None, kernel="kernel"):
        self.craft.launch_from(origin or self.origin(1, "aten::mm"), us(self.now_us),
                               self.queue(duration_us), kernel)
        self.now_us += 5

    def copy(self, line, operator, size, kinds, duration_us=2):
        """Adds a copy and a wait for it, as PyTorch makes them."""
        origin = self.origin(line, operator)
        end_ns = self.queue(duration_us)
        self.craft.work(self.call("cudaMemcpyAsync", COPY, origin), "copy", end_ns,
                        bytes=size, from_kind=kinds[0], to_kind=kinds[1])
        self.wait(origin)

    def wait(self, origin):
        self.craft.add("sync", stream=self.craft.stream, call=self.call(
            "cudaStreamSynchronize", SYNC, origin, max(self.busy_until_us - self.now_us, 0) + 2))

    def allocate(self, line, address, duration_us=3, kind=DEVICE):
        self.craft.add("alloc", call=self.call("cudaMalloc", ALLOC, self.origin(line), duration_us),
                       kind=kind, address=address, bytes=20 * MB, context=self.craft.context)

    def free(self, line, address):
        self.craft.add("free", call=self.call("cudaFree", FREE, self.origin(line)), kind=DEVICE,
                       address=address)

    def findings(self, kind=None):
        end_ns = us(max(self.now_us, self.busy_until_us) + 100)
        self.craft.anchor(end_ns)
        self.trace = self.craft.write(self.directory / "run.gtrace", end_ns)
        return [each for each in faults.findings(self.trace) if kind in (None, each["id"])]

    def test_each_of_four_mistakes_is_named_on_its_line(self):
        for _ in range(20):
            self.copy(10, "aten::copy_", 16 * MB, (PAGEABLE, DEVICE), 2000)
            for line, operator, kinds in ((20, "aten::copy_", (PAGEABLE, DEVICE)),
                                          (30, "aten::nonzero", (DEVICE, PINNED)),
                                          (40, "aten::_local_scalar_dense", (DEVICE, PINNED))):
                self.launch(2000)
                self.copy(line, operator, 4, kinds)
                self.now_us += 300
        found = {(each["id"], each["line"]): each for each in self.findings()
                 if each["id"] != "no-overlap"}
        expected = {("pageable-copy", 10): "pin_memory=True",
                    ("sync-in-loop", 20): "Make the tensor on the GPU",
                    ("sync-in-loop", 30): "boolean mask", ("sync-in-loop", 40): ".item()"}
        self.assertCountEqual(found, expected)
        for key, words in expected.items():
            self.assertIn(words, found[key]["remedy"])
        mask = found["sync-in-loop", 30]
        self.assertEqual((mask["site"], mask["file"], mask["function"], mask["operator"]),
                         ("train.py:30 (step)", "/app/train.py", "step", "aten::nonzero"))
        result = harness.run([GTRACE, "analyze", self.trace])
        self.assertIn("   Where: train.py:30 (step)\n   In:    aten::nonzero\n", result.stdout)
        self.assertNotIn("nvtx", result.stderr)

    def wait_at_many_lines(self, lines, idle_us):
        for _ in range(10):
            for line in range(100, 100 + lines):
                self.launch(2000)
                self.wait(self.origin(line))
                self.now_us += idle_us
        return self.findings("sync-in-loop")

    def test_a_habit_that_is_spread_thinly_is_one_finding(self):
        found, = self.wait_at_many_lines(30, 500)
        self.assertAlmostEqual(found["share"], 0.2, delta=0.02)
        self.assertIn("29 more lines", found["evidence"])

    def test_lines_that_do_not_matter_even_together_are_no_finding(self):
        self.assertEqual(self.wait_at_many_lines(2, 60), [])

    def test_memory_that_is_allocated_again_is_blamed_on_the_line_that_freed_it(self):
        for step in range(20):
            for block in range(1, 6):
                self.allocate(10 * step + block, block << 30, 300)
                self.launch(100)
            self.wait(self.origin(400))
            for block in range(1, 6):
                self.free(500, block << 30)
        found, = self.findings("alloc-in-loop")
        self.assertEqual(found["line"], 500)
        self.assertIn("empty_cache()", found["remedy"])

    def test_growth_that_many_lines_ask_for_is_one_leak(self):
        for step in range(1, 21):
            self.launch(1000)
            self.allocate(7 if step % 4 == 0 else 100 + step, step << 30)
        found, = self.findings("leak")
        self.assertEqual((found["line"], found["bytes"]), (7, 400 * MB))

    def grow_with_tensors_that_peak_at(self, allocation):
        for step in range(1, 21):
            self.launch(1000)
            self.allocate(7, step << 30)
        self.craft.define("tensor_totals", allocations=1000, most_reserved_bytes=400 * MB)
        self.craft.define("snapshot", allocations=allocation, bytes=300 * MB)
        return [each["line"] for each in self.findings("leak")]

    def test_tensors_that_grow_to_the_end_are_a_leak(self):
        self.assertEqual(self.grow_with_tensors_that_peak_at(990), [7])

    def test_a_cache_that_grows_while_the_tensors_do_not_is_no_leak(self):
        self.assertEqual(self.grow_with_tensors_that_peak_at(100), [])

    def test_growth_within_one_late_step_is_no_leak(self):
        for step in range(40):
            self.launch(1000, kernel="first")
            for layer in range(1, 11):
                self.launch(100, self.origin(layer), f"layer{layer}")
                if step == 38:
                    self.allocate(7, layer << 30)
        self.assertEqual(self.findings("leak"), [])

    def pin_in_every_step(self, waits):
        for step in range(1, 21):
            self.allocate(7, step << 30, kind=PINNED)
            self.launch(1000)
            if waits:
                self.wait(self.origin(8))
        return self.findings("leak")

    def test_pinned_memory_that_grows_with_the_queue_is_no_leak(self):
        self.assertEqual(self.pin_in_every_step(waits=False), [])

    def test_pinned_memory_that_grows_by_itself_is_a_leak(self):
        found, = self.pin_in_every_step(waits=True)
        self.assertIn("400.0 MB of pinned memory", found["evidence"])

    def test_waits_of_one_line_get_the_remedy_of_the_function_that_waits(self):
        wrapper = ("torch/utils/_contextlib.py", 1, "decorate_context")
        callees = {
            None: (".item()", [("torch/cuda/__init__.py", 1, "synchronize")]),
            "score() of metrics/base.py": ("option", [wrapper, ("metrics/base.py", 1, "score")]),
            "__init__() of torch/distributions/normal.py": ("validate_args=False", [
                ("torch/distributions/normal.py", 1, "__init__"),
                ("torch/distributions/distribution.py", 1, "__init__")])}
        for _ in range(20):
            for _, inner in callees.values():
                self.launch(1000)
                self.wait(self.origin(9, inner=inner))
                self.now_us += 500
        found = {each["library_call"]: each for each in self.findings("sync-in-loop")}
        self.assertCountEqual(found, callees)
        for name, (words, _) in callees.items():
            self.assertIn(words, found[name]["remedy"])
            self.assertEqual((found[name]["line"], found[name]["processes"]), (9, 1))

    def pause_in_calls_of_a_library(self, before_line, operator=""):
        for _ in range(20):
            for line in (10, 20):
                self.now_us += 9000 * (line == before_line)
                self.launch(1000, self.origin(5, operator, [("pipes/base.py", line, "run")]),
                            f"kernel{line}")
        found, = self.findings("gpu-idle")
        return found

    def test_a_gap_inside_a_library_function_names_it(self):
        found = self.pause_in_calls_of_a_library(20)
        self.assertEqual(found["library_call"], "run() of pipes/base.py")
        self.assertIn("is the library's", found["remedy"])

    def test_a_gap_before_a_librarys_call_of_cudnn_may_be_planning(self):
        found = self.pause_in_calls_of_a_library(20, "aten::_cudnn_attention_forward")
        self.assertIn("new shape", found["remedy"])

    def test_a_gap_between_two_calls_of_a_library_function_is_the_programs(self):
        found = self.pause_in_calls_of_a_library(10)
        self.assertIsNone(found["library_call"])
        self.assertIn("out of the loop", found["remedy"])

    def test_memory_that_only_passes_from_line_to_line_is_no_leak(self):
        for block in range(1, 21):
            self.allocate(5, block << 30)
        for block in range(1, 21):
            self.launch(1000)
            self.free(6, block << 30)
            self.allocate(7, block << 30)
        self.assertEqual(self.findings("leak"), [])

    def test_a_thread_without_python_frames_gets_no_advice_on_ranges(self):
        self.launch(10)
        self.craft.call(us(200), "cudaMalloc", ALLOC,
                        result=self.craft.define("result", code=2, name="cudaErrorInvalidValue"))
        self.now_us = 300
        self.assertEqual([each["site"] for each in self.findings()],
                         ["a thread without Python frames"])
        self.assertNotIn("nvtx", harness.run([GTRACE, "analyze", self.trace]).stderr)
