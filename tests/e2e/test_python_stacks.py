"""The Python stacks that the library records, compared with those that Python itself gives.

`make test` runs these on the Python that runs the tests. `make test-pythons` sets
GTRACE_TEST_PYTHONS, and runs them on each version that it names instead.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import harness
import origins
import tracing
from harness import GTRACE

SOURCES = harness.ROOT / "tests/e2e/python"
SCENARIOS = SOURCES / "python_scenarios.py"
HELPERS = harness.BUILD / "tests/python"
VERSIONS = os.environ.get("GTRACE_TEST_PYTHONS", "").split()
MOST_DEPTH = 256
UNKNOWN_VERSION, BAD_LAYOUT, NOT_CPYTHON, SUBINTERPRETERS, TOO_MANY_STACKS = range(5)


def stack_of(trace, record):
    """The record's Python stack, innermost first, as lists of file, function and line."""
    stack = []
    frame = record["origin"] and trace.definitions[record["origin"]]["python"]
    while frame:
        found = trace.definitions[frame]
        code = trace.definitions[found["code"]]
        stack.append([code["file"], code["name"], found["line"]])
        frame = found["caller"]
    return stack


def calls_of(trace, function):
    return [call for call in trace.calls.values() if call["name"] == function]


def problems(trace):
    return list({record["id"]: record["problem"]
                 for record in trace.of_type("python_problem")}.values())


def line_with(text, path=SCENARIOS):
    number, = [number for number, line in enumerate(path.read_text().splitlines(), 1)
               if text in line]
    return number


class PythonCase(tracing.TracedCase):
    python = Path(sys.executable)

    def scenario(self, *arguments, env=None):
        return self.trace(self.python, SCENARIOS, *arguments, env=env)

    def printed(self):
        """The stacks that the scenario printed, by pid, thread and function."""
        stacks = defaultdict(list)
        for line in self.result.stdout.splitlines():
            pid, thread, function, stack = json.loads(line.replace("\\udce9", "\\ufffd"))
            stacks[pid, thread, function.removesuffix("_v2")].append(stack[:MOST_DEPTH])
        self.assertTrue(stacks)
        return stacks

    def assert_stacks_match(self, *traces):
        by_pid = {trace.process["pid"]: trace for trace in traces}
        for (pid, thread, function), expected in self.printed().items():
            trace = by_pid[pid]
            found = [stack_of(trace, call) for call in calls_of(trace, function)
                     if trace.definitions[call["thread"]]["tid"] == thread]
            self.assertEqual(len(found), len(expected), function)
            for ours, theirs in zip(found, expected):
                self.assertEqual(ours, theirs, function)

    def check(self, *arguments):
        trace = self.scenario(*arguments)
        self.assert_stacks_match(trace)
        self.assertEqual(problems(trace), [])
        return trace


class EveryVersion:
    """The tests that each version of CPython must pass. They are mixed into a PythonCase."""

    def test_each_kind_of_call_and_failed_calls(self):
        self.check("kinds")

    def test_generators_coroutines_comprehensions_and_special_methods(self):
        self.check("syntax")

    def test_line_tables_with_steps_of_every_size(self):
        self.check("line_tables")

    def test_names_in_any_script(self):
        names = {code["name"] for code in self.check("names").of_type("code")}
        self.assertLessEqual({"café", "模型", "\U00020000"}, names)

    def test_freed_code_keeps_its_name_and_line(self):
        trace = self.check("freed_code")
        codes = [(code["file"], code["name"]) for code in trace.of_type("code")]
        self.assertEqual(len(codes), len(set(codes)))

    def test_a_deep_stack_keeps_its_innermost_frames(self):
        trace = self.check("recursion")
        self.assertEqual(len(stack_of(trace, calls_of(trace, "cuLaunchKernel")[-1])), MOST_DEPTH)

    def test_threads(self):
        self.check("threads")
        self.assertEqual(len(self.printed()), 4)

    def test_fork(self):
        self.result = self.run_traced(self.python, SCENARIOS, "fork")
        self.assertEqual(len(self.traces()), 2)
        self.assert_stacks_match(*self.traces())

    def test_exit_while_daemon_threads_launch(self):
        trace = self.check("exit_with_threads", HELPERS / "extension.so")
        pid = trace.process["pid"]
        innermost = {tuple(stack_of(trace, call)[0][1:])
                     for call in calls_of(trace, "cuLaunchKernel")
                     if call["origin"] and trace.definitions[call["thread"]]["tid"] != pid}
        self.assertEqual(innermost, {("launch_for_ever", line_with(".launch_repeatedly("))})
        self.assertEqual([call["origin"] for call in calls_of(trace, "cuMemsetD8")], [0])


class WithSharedLibrary:
    def test_libpython_loaded_late_and_locally_and_initialised_again(self):
        prefix = self.python.parents[1]
        library, = prefix.glob("lib/libpython3.*.so")
        trace = self.trace(HELPERS / "embedder", library, env={"PYTHONHOME": prefix})
        expected = [[]] * 2
        for line in (2, 3, 4):
            expected += [[["<string>", "<module>", line]]] * 20 + [[]] * 2
        self.assertEqual([stack_of(trace, call) for call in calls_of(trace, "cuLaunchKernel")],
                         expected + [[]])
        self.assertEqual(problems(trace), [])


class WithGreenlet:
    def test_greenlets(self):
        self.check("greenlets")

    def test_native_stacks_end_where_a_greenlet_began(self):
        trace = self.scenario("greenlets_with_pytorch", harness.BUILD / "tests/torch/model_a.so",
                              env={"GTRACE_BACKTRACE": "all"})
        self.assertEqual([launch.operator for launch in origins.launches(trace)],
                         (["aten::mm", "aten::add_", "aten::sum"] * 2 + ["aten::add_", None]) * 96)
        self.assertTrue(all(call["stack"] for call in calls_of(trace, "cuLaunchKernel")))


class WithSubinterpreters:
    def test_subinterpreters(self):
        trace = self.scenario("subinterpreter")
        self.assert_stacks_match(trace)
        waits = [stack_of(trace, call) for call in calls_of(trace, "cuStreamSynchronize")]
        if self.version.startswith(("3.9", "3.10", "3.11")):
            self.assertEqual((waits, problems(trace)), ([[]] * 3, [SUBINTERPRETERS]))
            self.assertIn("subinterpreter", trace.notes())
        else:
            self.assertEqual(waits, [[["<string>", "<module>", line]] for line in (2, 3, 4)])


class PyPy:
    def test_pypy_gets_native_stacks_and_a_note(self):
        trace = self.scenario("window")
        allocation, = calls_of(trace, "cuMemAlloc")
        self.assertEqual((allocation["origin"], problems(trace)), (0, [NOT_CPYTHON]))
        self.assertTrue(allocation["stack"])
        self.assertIn("PyPy", trace.notes())


class Recording:
    """What does not depend on Python's version."""

    def test_either_setting_turns_python_stacks_off(self):
        for options, has_native in (("--python-backtrace=none", True), ("-bnone", False)):
            with self.subTest(options):
                self.run_plain(GTRACE, "record", "-f", "-o", "off", options, self.python, SCENARIOS,
                               "kinds", env={"LD_PRELOAD": harness.SANITIZER_RUNTIME})
                trace, = self.traces()
                self.assertEqual({call["origin"] for call in trace.calls.values()}, {0})
                self.assertEqual(bool(calls_of(trace, "cuMemAlloc")[0]["stack"]), has_native)

    def test_a_misspelt_setting_is_named(self):
        self.assert_stacks_match(self.scenario("kinds", env={"GTRACE_PYTHON_BACKTRACE": "nome"}))
        self.assertIn("GTRACE_PYTHON_BACKTRACE=nome is not cuda or none", self.result.stderr)
        result = self.run_plain(GTRACE, "record", "--python-backtrace=nome", "true", status=None)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("cuda or none", result.stderr)

    def assert_allocation_restated(self, trace):
        allocation = trace.of_type("alloc")[0]
        expected, = [stacks for key, stacks in self.printed().items() if key[2] == "cuMemAlloc"]
        self.assertEqual((allocation["call"], [stack_of(trace, allocation)]), (0, expected))

    def test_an_allocation_from_before_the_window_has_its_stack(self):
        trace = self.scenario("window", env={"GTRACE_CAPTURE_RANGE": "cudaProfilerApi"})
        self.assert_allocation_restated(trace)
        launch, = calls_of(trace, "cuLaunchKernel")
        self.assertEqual(stack_of(trace, launch)[0][1], "window")

    def test_an_allocation_that_max_size_dropped_keeps_its_stack(self):
        trace = self.scenario("fill_trace", env={"GTRACE_MAX_SIZE": "256K", "GTRACE_TIMING": "off"})
        self.assertEqual(calls_of(trace, "cuMemAlloc"), [])
        self.assert_allocation_restated(trace)

    def test_past_the_limit_only_new_stacks_are_left_out(self):
        trace = self.scenario("endless_code", env={"GTRACE_MAX_SIZE": "256K"})
        expected, = self.printed().values()
        found = [stack_of(trace, call) for call in calls_of(trace, "cuLaunchKernel")]
        self.assertEqual(found[::2], expected[::2])
        kept = sum(map(bool, found[1::2]))
        self.assertTrue(100 < kept < 1024, kept)
        self.assertEqual(found[1::2], expected[1::2][:kept] + [[]] * (1500 - kept))
        self.assertEqual(problems(trace), [TOO_MANY_STACKS])
        self.assertIn("--max-size", trace.notes())

    def test_a_kill_during_a_hang_leaves_the_open_call_and_the_launch_their_stacks(self):
        def hangs():
            dumps = (harness.run([GTRACE, "dump", trace.path], status=None).stdout
                     for trace in self.traces())
            return any("cuCtxSynchronize" in text and "open_call" in text.partition("\nlaunch ")[2]
                       for text in dumps)

        process = subprocess.Popen(
            [self.python, SCENARIOS, "hang"], cwd=self.directory, encoding="utf-8",
            start_new_session=True, stdout=subprocess.DEVNULL,
            env=harness.environment({**harness.SIMULATOR, "LD_PRELOAD": harness.PRELOAD}))
        try:
            harness.wait_until(hangs, "the hang", nap_s=0.1)
        finally:
            harness.kill_group(process)
        trace, = self.traces()
        self.assertEqual(stack_of(trace, trace.of_type("open_call")[-1])[0],
                         [str(SCENARIOS), "hang", line_with("the line that hangs")])
        self.assertEqual(stack_of(trace, calls_of(trace, "cuLaunchKernel")[0])[0][1], "hang")


class Impostor:
    """A program that only looks like Python."""

    def run_impostor(self, version, flaw="none"):
        trace = self.trace(HELPERS / "impostor", version, flaw)
        self.assertEqual(trace.kernels(), {"step": 40})
        self.assertTrue(calls_of(trace, "cuCtxSynchronize")[0]["stack"])
        return trace, [stack_of(trace, call) for call in calls_of(trace, "cuLaunchKernel")]

    def test_without_a_flaw_it_passes(self):
        trace, stacks = self.run_impostor("030c01f0")
        self.assertEqual((stacks, problems(trace)), ([[["f", "f", 42]]] * 40, []))

    def test_a_wrong_layout_is_refused(self):
        for flaw in ("thread", "frame", "previous", "code", "file", "table", "position",
                     "code-type", "name-type", "table-type", "table-size"):
            with self.subTest(flaw):
                trace, stacks = self.run_impostor("030c01f0", flaw)
                self.assertEqual((stacks, problems(trace)), ([[]] * 40, [BAD_LAYOUT]))

    def test_the_note_names_the_version(self):
        for version, problem, note in (
                ("031000f0", UNKNOWN_VERSION, "does not know Python 3.16.0"),
                ("030f00b2", UNKNOWN_VERSION, "does not know Python 3.15.0b2"),
                ("040c00f0", UNKNOWN_VERSION, "does not know Python 4.12.0"),
                ("030d01f0", BAD_LAYOUT, "this build of Python 3.13.1")):
            with self.subTest(version):
                trace, stacks = self.run_impostor(version)
                self.assertEqual((stacks, problems(trace)), ([[]] * 40, [problem]))
                self.assertIn(note, trace.notes())


def add_class(name, mixins, **fields):
    globals()[name] = type(name, (*mixins, PythonCase), {"__module__": __name__, **fields})


def mixins_for(version):
    if version == "pypy":
        return [PyPy]
    prefix = harness.BUILD / "pythons" / version
    return [EveryVersion, WithSubinterpreters,
            *[WithSharedLibrary] * (version != "3.15"),  # conda-forge's 3.15 has no libpython
            *[WithGreenlet] * any(prefix.glob("conda-meta/greenlet-*"))]


for _version in VERSIONS:
    add_class("Python_" + _version.replace(".", "_"), mixins_for(_version), version=_version,
              python=harness.BUILD / "pythons" / _version / "bin" /
              ("pypy3" if _version == "pypy" else "python3"))
if not VERSIONS:
    add_class("SystemPython", [EveryVersion])
    add_class("Settings", [Recording])
    add_class("NotPython", [Impostor])
