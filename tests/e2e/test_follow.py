"""The monitor behind `gtrace top` and the Prometheus export, on jobs that are running."""

import contextlib
import itertools
import os
import re
import shutil
import signal
import statistics
import unittest.mock
from collections import Counter
from pathlib import Path

import following
import harness
from following import STEP_KERNELS

KERNELS, COMMUNICATION, COPIES, STARTUP, HOST, *_, UNTIMED = range(12)
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
MODES = {"events": 0, "off": 1, "sampled": 4}
CLASSES = ("kernel", "copy", "memset", "collective")


def totals(rows):
    return {row["name"]: row["total"] for row in rows if row["total"][0]}


def kernels(process):
    return totals(process["gpus"][0]["kernels"]) if process["gpus"] else {}


def launches(process, name="spin_embed"):
    return kernels(process).get(name, [0])[0]


def number(text):
    return int(text.strip("~≥>") or 0)


def reported(trace):
    return {row["Operation"]: [int(row["Instances"]), number(row["Total Time (ns)"])]
            for row in harness.report(trace, "cuda_gpu_sum")}


def reported_steps(trace):
    return [number(row["Time (ns)"]) for row in harness.report(trace, "steps")
            if row["Phase"] != "partial"]


def bytes_read(pid):
    return int(re.search(r"rchar: (\d+)", Path(f"/proc/{pid}/io").read_text())[1])


class Following(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.cleanups = contextlib.ExitStack()
        self.addCleanup(self.cleanups.close)
        self.trace = self.directory / "job.gtrace"
        self.steps = []
        self.before = {}

    def start(self, trace=None, **variables):
        return following.Job(self.cleanups, trace or self.trace, **variables)

    def follow(self, *operands, **options):
        self.monitor = following.Monitor(self.cleanups, *(operands or [self.directory]), **options)

    def refresh(self, order="refresh"):
        """Returns the processes, after checking that no total has gone back."""
        processes = self.monitor.ask(order)["processes"]
        for process in processes:
            self.steps += process["new_steps"]
            now = {"until": [process["until_ns"]], "steps": process["steps"]}
            for index, gpu in enumerate(process["gpus"]):
                now |= {(index, name): gpu["total"][name] for name in ("uses", *CLASSES)}
                now |= {(index, "row", name): sums for name, sums in totals(gpu["kernels"]).items()}
            for key, earlier in self.before.get(process["pid"], {}).items():
                self.assertTrue(all(a <= b for a, b in zip(earlier, now[key])), key)
            self.before[process["pid"]] = now
        return processes

    def until(self, condition, what):
        """Refreshes until the only process meets the condition, and returns that process."""
        def check():
            self.processes = self.refresh()
            return len(self.processes) == 1 and condition(self.processes[0])
        harness.wait_until(check, what, nap_s=0.05)
        return self.processes[0]

    def end(self, job):
        job.close()
        return self.until(lambda process: process["state"] == "exited", "the exit")

    def assert_agrees(self, process, tolerance=None):
        """Without a tolerance, it compares only the counts. The estimates of a running job have
        only the samples before them, and on a busy machine one sample may be far off."""
        expected = reported(self.trace)
        found = kernels(process)
        for name, (count, ns) in expected.items():
            self.assertEqual(found[name][0], count, name)
            if tolerance is not None:
                self.assertAlmostEqual(found[name][1], ns, delta=tolerance * ns, msg=name)
        self.assertLessEqual(set(found) - set(expected), {"[CUDA graph launch]"})


class Totals(Following):
    def check_mode(self, mode):
        job = self.start(GTRACE_TIMING=mode)
        self.follow()
        job.do("allocate 1000", "fail", "steps 30 1000")
        self.until(lambda process: launches(process) == 30, "the first steps")
        job.send("steps 300 5000")
        process = self.until(lambda process: launches(process) == 330, "the other steps")
        self.assertEqual((process["state"], process["mode"]), ("running", MODES[mode]))
        job.answer()
        self.until(lambda process: process["steps"][0] == 329, "all but the last step")
        process = self.end(job)
        self.assert_agrees(process, None if mode == "sampled" else 0.01)
        gpu = process["gpus"][0]
        total = gpu["total"]
        self.assertEqual([total[name][0] for name in CLASSES], [330 * STEP_KERNELS, 660, 330, 0])
        self.assertEqual(total["copy_bytes"][HOST_TO_DEVICE:DEVICE_TO_HOST + 1],
                         [330 * 4096, 330 * 2048])
        self.assertEqual((total["memory_bytes"], process["errors"]), (5096, 1))
        self.assertEqual(sum(total["uses"]), process["until_ns"] - process["from_ns"])
        self.assertEqual(gpu["recent"], total)
        self.assertEqual([row["recent"] for row in gpu["kernels"]],
                         [row["total"] for row in gpu["kernels"]])
        # Two lines launch one kernel. Until the second has had a stack, the first gets its work.
        lines = [count for count, _ in totals(gpu["lines"]).values()]
        self.assertEqual(sum(lines), 330 * (STEP_KERNELS + 3))
        self.assertLessEqual(Counter({330: 4, 330 * 16: 2}), Counter(lines))
        waited_ns = sum(number(row["Total Time (ns)"]) for row in harness.report(
            self.trace, "cuda_api_sum") if row["Name"] == "cuStreamSynchronize")
        self.assertEqual(list(totals(process["waits"]).values()), [[330, waited_ns]])
        expected = reported_steps(self.trace)
        self.assertEqual((len(self.steps), len(expected)), (330, 330))
        self.assertAlmostEqual(statistics.median(self.steps), statistics.median(expected),
                               delta=statistics.median(expected) / 100)
        return total

    def test_timed_with_events(self):
        total = self.check_mode("events")
        self.assertEqual((total["untimed_ops"], total["uses"][UNTIMED]), (0, 0))
        self.assertEqual(self.steps, reported_steps(self.trace))

    def test_sampled(self):
        total = self.check_mode("sampled")
        self.assertGreater(total["estimated_ns"], total["kernel"][1] / 2)
        self.assertGreater(total["uses"][KERNELS], total["kernel"][1] / 2)

    def test_without_timing(self):
        total = self.check_mode("off")
        self.assertEqual(total["untimed_ops"], 330 * (STEP_KERNELS + 3))
        self.assertEqual(total["uses"][UNTIMED], sum(total["uses"]))

    def test_finished_traces_give_exactly_what_stats_does(self):
        for trace in (harness.ROOT / "examples" / f"{name}.gtrace"
                      for name in ("train", "mistakes", "matrixMul")):
            with self.subTest(trace.name):
                self.trace, self.steps = trace, []
                self.follow(trace)
                self.assert_agrees(self.refresh()[0], 0)
                self.assertEqual(self.steps, reported_steps(trace))

    def test_waits_are_counted_as_in_the_syncs_report(self):
        for name in "images-pageable", "images-pageable-sampled", "jax_waits-faulty":
            with self.subTest(name):
                trace = harness.ROOT / f"tests/traces/corpus/{name}.gtrace"
                expected = {}
                for row in harness.report(trace, "syncs"):
                    count, ns = expected.get(row["Site"], (0, 0))
                    expected[row["Site"]] = [count + int(row["Count"]), ns + int(row["Wait (ns)"])]
                (self.directory / name).mkdir()
                self.follow(self.directory / name)
                for _ in following.replay(trace, self.directory / name / "copy.gtrace"):
                    self.refresh()
                self.assertEqual(totals(self.refresh()[0]["waits"]), expected)

    def test_real_jobs_that_are_written_again_frame_by_frame(self):
        """The second autotunes in loops of its own before its steps begin."""
        for name, has_early_steps in ("loader-faulty-sampled", True), ("jax_eager-faulty", False):
            with self.subTest(name):
                self.trace, self.steps = harness.ROOT / f"tests/traces/corpus/{name}.gtrace", []
                (self.directory / name).mkdir()
                self.follow(self.directory / name)
                for _ in following.replay(self.trace, self.directory / name / "copy.gtrace"):
                    self.refresh()
                self.assertEqual(bool(self.steps), has_early_steps)
                self.assert_agrees(self.refresh()[0], 0.02)
                self.assertEqual(self.steps, reported_steps(self.trace))

    def test_the_steps_of_a_second_loop_are_found(self):
        job = self.start(GTRACE_TIMING="off")
        self.follow()
        job.do("steps 300")
        self.until(lambda process: process["step_beginning"], "the first loop")
        job.send("other_steps 1000000 2000")
        self.until(lambda process: process["step_beginning"] == "unwaited", "the second loop")

    def test_kernels_in_graphs_and_work_that_nothing_waits_for_come_while_the_job_runs(self):
        for mode in MODES:
            with self.subTest(mode):
                self.trace = self.directory / f"{mode}.gtrace"
                job = self.start(GTRACE_TIMING=mode)
                self.follow(self.trace)
                job.do("graphs 100", "unwaited 500")
                process = self.until(lambda process: launches(process, "unwaited") == 500 and
                                     launches(process, "spin_attend") == 1600, "all the kernels")
                self.assertEqual(kernels(process)["spin_attend"][1] > 0, mode != "off")
                self.assertEqual((process["is_stuck"], process["gpus"][0]["streams"]), (False, []))
                self.assert_agrees(self.end(job))

    def test_collectives_count_in_each_mode_and_in_graphs(self):
        for mode, scenario in itertools.product(MODES, ("train", "graph")):
            with self.subTest(mode=mode, scenario=scenario):
                folder = self.directory / f"{mode}-{scenario}"
                harness.run([harness.GTRACE, "record", f"--timing={mode}", "-o", f"{folder}/",
                             harness.BUILD / "tests/nccl/ranks", 2, scenario, 20],
                            env=harness.SIMULATOR)
                rows = harness.report(folder, "collectives", "csv:mem=B")
                self.follow(folder)
                sums = [process["gpus"][0]["total"] for process in self.refresh()]
                self.assertEqual([sum(total["collectives"][i] for total in sums) for i in (0, 1)],
                                 [sum(float(row[name]) for row in rows)
                                  for name in ("Calls", "Bytes (B)")])
                self.assertGreaterEqual(sums[0]["collectives"][0], 20)
                self.assertEqual(sums[0]["collective"][1] > 0, mode != "off")

    def test_a_finish_takes_in_the_newest_calls(self):
        job = self.start(GTRACE_TIMING="off")
        self.follow()
        job.do("steps 7")
        process, = self.refresh("finish")
        self.assertEqual((process["state"], launches(process)), ("running", 7))

    def test_a_full_table_has_a_row_for_the_others(self):
        job = self.start(GTRACE_TIMING="off")
        self.follow()
        job.do("names 2100")
        found = kernels(self.end(job))
        self.assertEqual((len(found), found["(other)"][0]), (2049, 52))

    def test_threads_streams_and_graphs_that_come_and_go(self):
        job = self.start(GTRACE_MAX_SIZE="1M")
        self.follow()
        for _ in range(30):
            job.do("requests 50", "steps 40")
            self.refresh("brief")
        process = self.end(job)
        self.assertFalse(process["has_losses"])
        self.assertEqual([launches(process, name) for name in ("spin_embed", "spin_attend")],
                         [2700, 2700 * 16])


class Changes(Following):
    def test_a_stream_that_stops_is_shown_and_holds_up_no_other(self):
        job = self.start(GTRACE_TIMING="sampled")
        self.follow()
        job.do("steps 100", "forever", "steps 100")
        process = self.until(lambda process: process["is_stuck"], "the stream to be stuck")
        stream, = process["gpus"][0]["streams"]
        self.assertEqual((stream["operation"], stream["is_stuck"]), ("forever", True))
        self.assertRegex(stream["site"], r"\.[ch]:\d+")
        self.assertGreaterEqual(stream["age_ns"], 5e9)
        self.assertEqual(launches(process), 200)
        self.assertGreater(process["gpus"][0]["total"]["uses"][KERNELS], 3e9)

    def test_the_mode_and_a_pause_follow_gtrace_control(self):
        job = self.start(GTRACE_TIMING="sampled")
        self.follow()
        for done, mode in enumerate(("events", "off", "sampled"), 1):
            harness.run([harness.GTRACE, "control", "--timing", mode, self.trace])
            job.do("steps 50")
            process = self.until(lambda process: launches(process) == 50 * done, "the steps")
            self.assertEqual(process["mode"], MODES[mode])
        harness.run([harness.GTRACE, "control", "--pause", self.trace])
        job.do("steps 50")
        self.until(lambda process: process["is_paused"], "the pause")
        harness.run([harness.GTRACE, "control", "--resume", self.trace])
        job.do("steps 50")
        process = self.end(job)
        self.assertEqual((launches(process), process["is_paused"]), (200, False))
        self.assert_agrees(process)

    def test_endings(self):
        for state, code, order in (("killed", 0, None), ("execed", 0, "exec")):
            with self.subTest(state):
                self.trace = self.directory / f"{state}.gtrace"
                job = self.start()
                self.follow(self.trace)
                self.until(lambda process: process["state"] == "running", "the process")
                job.do("steps 20")
                job.send(order) if order else job.process.kill()
                process = self.until(lambda process: process["state"] == state, "the end")
                self.assertEqual((process["code"], launches(process)), (code, 20))

    def test_a_stopped_process_is_silent(self):
        job = self.start()
        self.follow()
        job.do("steps 1")
        job.process.send_signal(signal.SIGSTOP)
        self.until(lambda process: process["state"] == "silent", "the stop")
        job.process.send_signal(signal.SIGCONT)
        self.until(lambda process: process["state"] == "running", "the process to go on")

    def test_ranks_and_reruns_appear_and_ended_ones_go(self):
        shutil.copy(harness.ROOT / "examples/matrixMul.gtrace", self.directory / "old.gtrace")
        first = self.start(self.directory / "train.rank0", RANK=0)
        self.follow(linger_s=0)
        self.until(lambda process: process["job"] == "train", "the first rank alone")
        second = self.start(self.directory / "train.rank1", RANK=1)
        shutil.copy(self.directory / "train.rank0.gtrace", self.directory / "copy.gtrace")
        harness.wait_until(lambda: len(self.refresh()) == 2, "the second rank")
        self.assertEqual([(process["job"], process["label"]) for process in self.refresh()],
                         [("train", "rank 0"), ("train", "rank 1")])
        first.close()
        self.until(lambda process: process["label"] == "rank 1", "the first rank to go")
        self.end(second)
        (self.directory / "copy.gtrace").unlink()
        rerun = self.start(self.directory / "train.rank1", RANK=1, GTRACE_FORCE_OVERWRITE=1)
        self.until(lambda process: process["pid"] == rerun.process.pid, "the rerun")

    def test_a_file_that_is_no_trace_is_named(self):
        self.trace.write_text("text")
        self.follow()
        self.assertEqual(self.monitor.ask(), {
            **self.monitor.ask(), "cpu_ns": unittest.mock.ANY, "processes": [],
            "problem": f"{self.trace}: not a gtrace trace"})


class Files(Following):
    def frames(self):
        return harness.dump(self.trace)[-1]

    def test_a_ring_is_followed_whole_and_each_byte_is_read_once(self):
        job = self.start(GTRACE_MAX_SIZE="256K")
        self.follow()
        for _ in range(150):
            job.do("steps 25")
            self.refresh("brief")
        process = self.until(lambda process: launches(process) == 3750, "all the steps")
        self.assertFalse(process["has_losses"])
        self.assertGreater(self.frames()["first_frame"], 0)
        before = bytes_read(self.monitor.process.pid)
        job.do("steps 1")
        refreshes = []
        self.until(lambda process: refreshes.append(1) or launches(process) == 3751, "one more")
        self.assertLess(bytes_read(self.monitor.process.pid) - before, 4096 * (len(refreshes) + 1))

    def test_a_monitor_that_falls_behind_says_so_and_goes_on(self):
        job = self.start(GTRACE_MAX_SIZE="256K")
        self.follow()
        job.do("allocate 1000", "allocate 50")
        self.until(lambda process: process["gpus"] and
                   process["gpus"][0]["total"]["memory_bytes"] == 5146, "the allocations")
        job.do("free", "steps 2500")
        self.until(lambda process: process["has_losses"], "the loss")
        job.do("unwaited 3")
        process = self.end(job)
        self.assertEqual(launches(process, "unwaited"), 3)
        self.assertLess(launches(process), 2500)
        self.assertEqual(process["gpus"][0]["total"]["memory_bytes"], 5096)

    def test_truncation_and_renaming(self):
        job = self.start()
        self.follow()
        job.do("steps 10")
        self.until(lambda process: launches(process) == 10, "the first steps")
        os.truncate(self.trace, 0)
        self.refresh()
        job.do("steps 10")
        self.until(lambda process: launches(process) == 20, "the steps after the truncation")
        self.trace.rename(self.directory / "renamed.gtrace")
        job.do("steps 10")
        self.assertEqual(launches(self.end(job)), 30)

    def test_only_the_end_of_a_long_trace_is_read_and_its_memory_is_right(self):
        job = self.start()
        job.do("allocate 1000", "steps 8000")
        self.follow()
        done_ns = self.until(lambda process: launches(process) == 8000, "the steps")["until_ns"]
        self.until(lambda process: process["until_ns"] > done_ns + 1e9, "a second")
        job.do("unwaited 3")
        self.before = {}
        self.follow(history_s=0, past="recent")
        process = self.end(job)
        self.assertEqual((launches(process, "unwaited"), process["has_losses"]), (3, False))
        self.assertTrue(0 < launches(process) < 8000)
        self.assertEqual(process["gpus"][0]["total"]["memory_bytes"], 5096)
