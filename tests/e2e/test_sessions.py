"""nsys's interactive commands, and the lines that vLLM's and SGLang's profiling guides give."""

import json
import os
import re
import shlex
import signal
import time

import harness
from harness import GTRACE
from serving import SERVER, ServerCase

VLLM_OPTIONS = "-o report.nsys-rep --trace-fork-before-exec=true --cuda-graph-trace=node"
SGLANG_OPTIONS = "--trace-fork-before-exec=true --cuda-graph-trace=node"
VLLM = "vllm serve meta-llama/Llama-3.1-8B-Instruct"
SGLANG = ("python3 -m sglang.launch_server --model-path meta-llama/Llama-3.1-8B-Instruct "
          "--disable-radix-cache")


class SessionCase(ServerCase):
    def setUp(self):
        super().setUp()
        programs = self.directory / "bin"
        programs.mkdir()
        (programs / "nsys").symlink_to(GTRACE)
        for name in ("vllm", "python3", "python", "server"):
            (programs / name).symlink_to(SERVER)
        self.variables["PATH"] = f"{programs}:{GTRACE.parent}:/usr/bin:/bin"

    def type(self, line, cwd=None, **options):
        return harness.run(shlex.split(line), cwd=cwd or self.place, env=self.variables, **options)

    def sessions(self):
        rows = json.loads(self.type("nsys sessions list -f json").stdout)
        return {row["name"]: row["state"] for row in rows if row["launch"] == "1"}

    def launch(self, line):
        known = len(self.sessions())
        server = self.serve(*shlex.split(line))
        harness.wait_until(
            lambda: len(self.sessions()) > known or server.process.poll() is not None, "a session")
        return server

    def assert_gone(self):
        self.assertEqual(self.sessions(), {})
        self.assertEqual(list(self.temporary.iterdir()), [])


class LateMarks(SessionCase):
    def test_stop_waits_for_the_times_of_work_that_is_over(self):
        server = self.launch("nsys launch server")
        self.type("nsys start -o late")
        server.ask("run first 1")
        resume_file, = self.temporary.rglob("collecting")
        (self.place / "recording").symlink_to(resume_file)
        server.ask("hold recording 0")
        server.ask("run last 3")
        self.type("nsys stop")
        rows = harness.report(self.place / "late.nsys-rep", "cuda_gpu_trace")
        self.assertEqual([row["Name"] for row in rows if row["Duration (ns)"]],
                         ["first"] + ["last"] * 3)


class Guides(SessionCase):
    def stop_as_the_guides_do(self, line, report, served):
        server = self.launch(line)
        server.ask("run prefill 3")
        [name] = re.findall(r"profile-\d+", self.type("nsys sessions list").stdout)
        result = self.type(f"nsys stop --session={name}")
        self.assertEqual((result.stdout, result.stderr),
                         (f"Generated:\n\t{self.place / report}\n", ""))
        self.assert_closed_and_whole(report)
        written = (self.place / report).read_bytes()
        self.assertEqual(self.kernels(report), served)
        self.assertEqual(self.sessions(), {name: "Launched"})
        server.ask("run decode 2")
        self.assertEqual(server.end(), (0, "", ""))
        self.assertEqual((self.place / report).read_bytes(), written)
        self.assertEqual(self.files(), [report])
        self.assert_gone()
        self.assertEqual("prefill" in self.type(f"nsys stats {report}").stdout, bool(served))

    def test_vllms_server_is_stopped_during_its_delay(self):
        self.stop_as_the_guides_do(f"nsys profile {VLLM_OPTIONS} --delay 30 --duration 60 {VLLM}",
                                   "report.nsys-rep", {})

    def test_sglangs_server_is_stopped_during_its_delay(self):
        self.stop_as_the_guides_do(
            f"nsys profile {SGLANG_OPTIONS} -o sglang.out --delay 60 --duration 70 {SGLANG}",
            "sglang.out.nsys-rep", {})

    def test_a_server_is_stopped_during_a_long_duration(self):
        self.stop_as_the_guides_do(f"nsys profile {VLLM_OPTIONS} --duration 6000 {VLLM}",
                                   "report.nsys-rep", {"prefill": 3})

    def test_their_single_batches(self):
        for line, report in {
            f"nsys profile {VLLM_OPTIONS} vllm bench latency --num-iters 1": "report.nsys-rep",
            f"nsys profile {SGLANG_OPTIONS} python3 -m sglang.bench_one_batch --batch-size 64":
                "report1.nsys-rep",
        }.items():
            self.type(line, stdin="run batch 2\n")
            self.assertEqual(self.kernels(report), {"batch": 2})
        self.assert_gone()

    def test_sglangs_capture_range(self):
        server = self.launch(f"nsys profile {SGLANG_OPTIONS} --capture-range=cudaProfilerApi "
                             "--capture-range-end=stop -o layerwise_profile python -m "
                             "sglang.launch_server --enable-layerwise-nvtx-marker")
        for request in ("run before 1", "profile _ 1", "run layer 4", "profile _ 0", "run after 1"):
            server.ask(request)
        self.type(f"nsys stop --session={next(iter(self.sessions()))}")
        self.assertEqual(self.kernels("layerwise_profile.nsys-rep"), {"layer": 4})

    def test_the_end_of_the_duration_spares_a_server_that_was_stopped(self):
        server = self.launch("nsys profile --session-new=web -d 1.5 sh -c "
                             "'nsys cancel --session=web && sleep 2 && exec server'")
        server.ask("run late 1")
        self.assertEqual(server.end()[0], 0)
        self.assertEqual(self.files(), [])


class Launched(SessionCase):
    def test_each_report_has_only_its_own_collection(self):
        server = self.launch("nsys launch --trace=cuda,nvtx --cuda-graph-trace=node server")
        server.ask("alloc weights 5000000")
        server.ask("run loading 1")
        self.assertEqual(self.sessions(), {"[default]": "Launched"})
        elsewhere = self.place / "elsewhere"
        elsewhere.mkdir()
        for start, kernel, report in (("nsys start", "first", "report1.nsys-rep"),
                                      ("nsys start -s none", "second", "report2.nsys-rep"),
                                      ("gtrace start -o ../third", "third", "third.gtrace")):
            self.type(start, cwd=elsewhere if kernel == "third" else None)
            self.assertEqual(self.sessions(), {"[default]": "Collection"})
            server.ask(f"queue {kernel} 3")
            self.type(f"{start.split()[0]} stop", cwd=self.directory)
            server.ask("run between 1")
            self.assert_closed_and_whole(report)
            self.assertEqual(self.kernels(report), {kernel: 3})
            self.assertEqual(self.peak(report), "5.000")
        self.assertNotIn("second", self.gtrace("dump", "third.gtrace").stdout)
        both = self.gtrace("stats", "report1.nsys-rep", "report2.nsys-rep").stdout
        self.assertRegex(both, "(?s)first.*second|second.*first")
        self.assertEqual(server.end(), (0, "", ""))
        self.assertEqual(self.files(), ["report1.nsys-rep", "report2.nsys-rep", "third.gtrace"])
        self.assert_gone()

    def test_a_process_that_begins_during_the_collection_loses_nothing(self):
        server = self.launch("nsys launch --session-new web sh -c "
                             "'echo run worker 2 | server > /dev/null; read go; "
                             "echo run worker 5 | server > /dev/null; exec server'")
        harness.wait_until(lambda: [path for path in self.temporary.rglob("*.gtrace")
                                    if harness.dump(path)[-1]["ending"]], "the first worker")
        self.type("nsys start --session web -o both --stats=true")
        server.ask("go\nrun main 1")
        self.assertIn("(cuda_gpu_kern_sum)", self.type("nsys stop --session web").stdout)
        self.assertEqual(self.kernels("both"), {"worker": 5, "main": 1})
        self.assertIn("both.sqlite", self.files())

    def test_start_may_come_first_and_the_programs_end_writes_the_report(self):
        self.assertIn("no program yet", self.type("nsys start -c cudaProfilerApi -o early").stderr)
        result = self.type("nsys launch server", stdin="run a 1\nprofile _ 1\nrun b 2\n")
        self.assertIn("Generated:", result.stdout)
        self.assertEqual(self.kernels("early.nsys-rep"), {"b": 2})
        self.assert_gone()
        self.type("nsys start --stop-on-exit=false")
        self.type("nsys launch server", stdin="run c 2\n")
        self.assertEqual(self.files(), ["early.nsys-rep"])
        self.type("nsys stop")
        self.assertEqual(self.kernels("report1.nsys-rep"), {"c": 2})
        self.assert_gone()

    def test_start_later_keeps_the_options_of_profile(self):
        server = self.launch("gtrace profile --start-later=true --delay 600 -o later server")
        server.ask("run warm 1")
        [name] = self.sessions()
        self.type(f"gtrace start --session={name}")
        server.ask("run hot 2")
        self.assertEqual(server.end()[0], 0)
        self.assertEqual(self.kernels("later.gtrace"), {"hot": 2})

    def test_profile_can_be_started_again(self):
        server = self.launch("nsys profile --session-new=web -o one server")
        server.ask("run first 1")
        self.type("nsys stop --session=web")
        server.ask("run between 1")
        self.type("nsys start --session=web -o two")
        server.ask("run second 2")
        self.type("nsys stop --session=web")
        self.assertEqual(server.end(), (0, "", ""))
        self.assertEqual({name: self.kernels(name) for name in self.files()},
                         {"one.nsys-rep": {"first": 1}, "two.nsys-rep": {"second": 2}})

    def test_a_stopped_profile_keeps_ended_processes_and_leaves_later_ones_out(self):
        server = self.launch("nsys profile --session-new=web -o out sh -c "
                             "'echo run ended 2 | server > /dev/null; sed -u 1q | server; "
                             "exec server'")
        server.ask("run running 1")
        self.type("nsys stop --session=web")
        server.ask("run latecomer 1")
        self.assertEqual(server.end(), (0, "", ""))
        self.assertEqual(self.files(), ["out.2.gtrace", "out.nsys-rep"])
        self.assertEqual(self.kernels("out"), {"ended": 2, "running": 1})

    def test_keep_leaves_only_the_end(self):
        server = self.launch("gtrace launch server")
        self.type("gtrace start")
        server.ask("run old 1")
        time.sleep(0.1)
        self.type("gtrace stop --keep 50ms")
        self.assertEqual(self.kernels("report1"), {})
        self.type("gtrace start")
        server.ask("run new 1")
        self.type("gtrace stop --keep 1h")
        self.assertEqual(self.kernels("report2"), {"new": 1})

    def test_cancel_and_shutdown_write_nothing(self):
        server = self.launch("nsys launch server")
        self.type("nsys start")
        server.ask("run dropped 1")
        self.type("nsys cancel")
        self.type("nsys start")
        server.ask("run kept 1")
        self.type("nsys stop")
        self.assertEqual(self.kernels("report1.nsys-rep"), {"kept": 1})
        self.type("nsys start")
        self.type("nsys shutdown")
        self.assertEqual(server.process.wait(harness.TIMEOUT_S), -signal.SIGTERM)
        self.assertEqual(self.files(), ["report1.nsys-rep"])
        self.assert_gone()

    def test_a_name_that_is_taken_loses_nothing(self):
        server = self.launch("gtrace launch server")
        (self.place / "old.gtrace").write_text("precious")
        self.assertIn("--force-overwrite", self.type("gtrace start -o old", status=1).stderr)
        self.type("gtrace start -o new")
        server.ask("run wanted 1")
        (self.place / "new.gtrace").write_text("precious")
        self.assertIn("nothing is lost", self.type("gtrace stop", status=1).stderr)
        self.assertEqual((self.place / "new.gtrace").read_text(), "precious")
        self.type("gtrace stop -fo old")
        self.assertEqual(self.kernels("old.gtrace"), {"wanted": 1})

    def test_commands_in_the_wrong_state(self):
        self.assertIn("no active sessions", self.type("nsys stop", status=1).stderr)
        self.launch("nsys launch --session-new=web server")
        self.type("nsys start --session-new=waiting")
        for line, status, message in (
            ("stop", 1, "one of these: web, waiting"), ("stop --session=web", 1, "not recording"),
            ("start --session=wbe", 1, "no session wbe"),
            ("start --session=waiting", 1, "already recording"),
            ("start --session=web -c nvtx", 2, "give --capture-range"),
            ("launch --session-new=web true", 1, "already a session"),
            ("launch --session=web true", 1, "already has a program"),
            ("launch --session-new=1st true", 2, "begin with a letter"),
            ("stop --session=web --keep soon", 2, "--keep takes"),
            ("sessions lst", 2, "only options"), ("shutdown --kill=gently", 2, "--kill takes"),
        ):
            with self.subTest(line):
                self.assertIn(message, self.type(f"nsys {line}", status=status).stderr)


class Listing(SessionCase):
    def test_the_layout_is_nsyss(self):
        header = f"{'ID':>16}{'TIME':>13}{'STATE':>43} LAUNCH NAME\n"
        self.assertEqual(self.type("nsys sessions list").stdout, header)
        pid = self.launch("nsys profile --delay 600 server").process.pid
        self.assertRegex(
            self.type("nsys sessions list -p false").stdout,
            rf"^{pid:>16} {{8}}\d\d:\d\d {{26}}DelayedCollection {{6}}1 profile-{pid}\n$")

    def test_a_killed_session_vanishes_but_its_collection_can_be_saved(self):
        for started in (False, True):
            server = self.launch("nsys launch server")
            if started:
                self.type("nsys start")
            server.ask("run last_words 2")
            harness.wait_until(lambda: list(self.temporary.rglob("trace-list")), "the launcher")
            harness.kill_group(server.process)
            self.assertEqual(self.sessions(), {})
            self.type("nsys stop", status=0 if started else 1)
            self.assertEqual(list(self.temporary.glob("gtrace-sessions-*")), [])
        self.assertEqual(self.kernels("report1.nsys-rep"), {"last_words": 2})

    def test_sessions_are_private(self):
        self.launch("sh -c 'umask 0; exec nsys launch server'")
        [registry] = self.temporary.iterdir()
        self.assertEqual(registry.stat().st_mode & 0o777, 0o700)
        self.assertIn(f"-{os.geteuid()}-", registry.name)
        registry.chmod(0o777)
        for line in ("sessions list", "start", "launch --session-new=other true"):
            self.assertIn("open to other users", self.type(f"nsys {line}", status=1).stderr)
        self.type("nsys profile -o still server", stdin="run traced 1\n")
        self.assertEqual(self.kernels("still.nsys-rep"), {"traced": 1})
