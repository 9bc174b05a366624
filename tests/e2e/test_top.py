"""`gtrace top`: printed frames of runs on the virtual clock, and live jobs in a real terminal."""

import os
import pty
import re
import shutil
import subprocess
import unittest

import harness
from harness import GTRACE
from tmux import Tmux
from tracing import PROGRAMS, TracedCase

WATCHED = PROGRAMS / "watched"
SOURCE = (harness.ROOT / "tests/e2e/programs/watched.c").read_text().splitlines()
UTF8 = {"LC_ALL": "C.UTF-8"}
BARS = "_▁▂▃▄▅▆▇█"


def line_with(text):
    number, = (number for number, line in enumerate(SOURCE, 1) if text in line)
    return f"tests/e2e/programs/watched.c:{number}"


def table_of(frame):
    """The names in the table, in their order."""
    rows = frame.partition(" Share ")[2].splitlines()[1:]
    return [row.rpartition("  ")[2] for row in rows if re.match(r" *[~>]?[\d.]+%| *- ", row)]


def listed(frame, label):
    """The cells of a process's row, by their headings."""
    headings = re.search(r"(?m)^ Process .*", frame)[0].split()[1:]
    return dict(zip(headings, re.search(rf"(?m)^.{label} +(\d .*)", frame)[1]
                    .replace("exit ", "exit=").split()))


def chart_of(frame, name):
    """The height of each bar of a chart, as a share of the chart's."""
    lines = frame.splitlines()
    last = next(i for i, line in enumerate(lines) if line.startswith(f" {name} "))
    rows = [lines[last]]
    while not lines[last - len(rows)][:16].strip():
        rows.append(lines[last - len(rows)])
    bars = re.search(f"[{BARS}]+", rows[0])
    return [sum(max(BARS.find(row.ljust(200)[column]), 0) for row in rows) / 8 / len(rows)
            for column in range(*bars.span())]


class Case(TracedCase):
    virtual_time = True

    def record(self, *phases, name="run", env=None, status=0):
        self.run_traced(WATCHED, *phases, status=status,
                        env={"GTRACE_OUTPUT": name, "GTRACE_QUIET": 1, **(env or {})})

    def record_ranks(self, count, phases_of):
        for rank in range(count):
            self.record(*phases_of(rank), name=f"job/rank{rank}",
                        env={"RANK": rank, "WORLD_SIZE": count})

    def top(self, *words, env=None, status=0):
        return harness.run([GTRACE, "top", *words], cwd=self.directory, status=status,
                           env={**UTF8, **(env or {})})

    def start(self, *phases, name="run", env=None):
        """Starts a server on the real clock."""
        process = subprocess.Popen(
            [WATCHED, *phases], cwd=self.directory, start_new_session=True, text=True,
            env=harness.environment({**harness.SIMULATOR, "LD_PRELOAD": harness.PRELOAD,
                                     "GTRACE_OUTPUT": name, "GTRACE_QUIET": 1, **(env or {})}))
        self.addCleanup(harness.kill_group, process)
        return process


class Printed(Case):
    def test_the_figures_are_those_of_the_last_seconds(self):
        self.record("attention=1", "serve=300", "attention=6", "serve=400")
        frame = self.top("--last", "3s", "run").stdout
        row = listed(frame, r"watched \d+")
        # A step has 8 ms of kernels, 2 ms of sleep, and copies 100 KB in and 10 KB out.
        self.assertEqual([row[key] for key in ("GPU", "State", "Busy", "Step", "Memory")],
                         ["0", "exit=0", "80%", "10.0ms", "100KB"])
        self.assertAlmostEqual(float(row["HtoD/s"].removesuffix("MB")), 10, delta=0.1)
        self.assertRegex(frame, r"1 exited +timing: events")
        self.assertRegex(frame, r"(?m)^ Idle +20% \(host busy or idle 20%\)$")
        self.assertRegex(frame, r"(?m)^ +(59\.\d|60\.0)% +\S+ +\d+ +6\.00ms .* attention_spin$")
        self.assertNotRegex(frame, "[~!\x1b]")

    def test_each_table_and_order(self):
        self.record("serve=200")
        copies = ["[CUDA memcpy Host-to-Device]", "[CUDA memcpy Device-to-Host]"]
        for options, names in (
                ([], ["attention_spin", "mlp_spin", *copies]),
                (["--sort", "calls", "--rows", "1"], ["mlp_spin"]),
                (["--sort=AVG", "--rows=3"], ["attention_spin", "mlp_spin", copies[0]]),
                (["--sort", "name"], [*reversed(copies), "attention_spin", "mlp_spin"]),
                (["--table", "waits"], [line_with("the step's wait") + " (step)"])):
            with self.subTest(options):
                self.assertEqual(table_of(self.top("--once", *options, "run").stdout), names)
        self.assertIn(line_with("cuMemcpyHtoDAsync") + " (step)",
                      table_of(self.top("--table", "lines", "run").stdout))

    def test_two_second_incidents_stand_out_in_a_sampled_server(self):
        for incident, dips in ((["stall=2000"], True), (["attention=96", "serve=20"], False)):
            with self.subTest(incident):
                self.record("serve=500", *incident, "attention=6", "serve=500", name=str(dips),
                            env={"GTRACE_TIMING": "sampled", "GTRACE_MAX_SIZE": "1M"})
                frame = self.top(str(dips)).stdout
                self.assertRegex(listed(frame, r"watched \d+")["Busy"], r"~\d+%")
                self.assertRegex(frame, r"timing: sampled(?s:.*)~ marks an estimate")
                steps = chart_of(frame, "Step")
                self.assertEqual(max(steps), 1)
                self.assertIn(steps.index(1), range(4, 8))
                self.assertLess(max(steps[:4] + steps[-4:]), 0.45)
                self.assertRegex(frame, r"max 2\.01s" if dips else "max 100ms")
                busy = chart_of(frame, "Busy")
                self.assertGreater(min(busy[1:4] + busy[-4:-1]), 0.7)
                self.assertEqual(min(busy) < 0.1, dips)

    def test_without_timing_there_are_counts_and_no_times(self):
        self.record("serve=200", env={"GTRACE_TIMING": "off"})
        frame = self.top("run").stdout
        self.assertEqual(listed(frame, r"watched \d+")["Busy"], "-")
        self.assertRegex(frame, r"timing: off(?s:.*)- +- +400 +- .* mlp_spin")

    def test_each_gpu_has_a_row(self):
        self.record("serve=100", "device=1", "serve=100", env={"GTSIM_DEVICES": 2})
        frame = self.top("run").stdout
        self.assertEqual(re.findall(r"(?m)^ watched \d+ +(\d) exit 0", frame), ["0", "1"])
        self.assertRegex(frame, r" 400 +1\.00ms .* mlp_spin")

    def test_the_rank_that_the_others_wait_for_is_flagged(self):
        self.record_ranks(4, lambda rank: ("attention=10", "reduce=1", "serve=100") if rank == 2
                          else ("reduce=5", "serve=100"))
        frame = self.top("job").stdout
        self.assertEqual(re.findall(r"(?m)^! .*", frame),
                         ["! rank 2: the time in collectives is 7%, and the job's median 33%"])
        self.assertEqual(re.findall(r"(?m)^(.)rank \d +0 ", frame), list("  ! "))

    def test_a_rank_that_is_stuck_or_has_ended_makes_no_other_look_odd(self):
        def variables(rank):
            return {"name": f"job/rank{rank}", "env": {"RANK": rank, "WORLD_SIZE": 4}}

        self.record("reduce=1", "attention=50", "serve=200", **variables(3))
        self.start("reduce=50", "until=never", **variables(0))
        self.start("reduce=1", "attention=55", "until=never", **variables(1))
        self.start("reduce=1", "attention=55", "serve=2", "hang", **variables(2))
        harness.wait_until(lambda: len(harness.traces_in(self.directory)) == 4, "the traces")
        traces = harness.traces_in(self.directory)
        harness.wait_until(lambda: "STUCK" in self.top(*traces).stdout, "the hang", nap_s=0.5)
        self.assertEqual(re.findall(r"(?m)^! .*?: \w+", self.top("--last=3", *traces).stdout),
                         ["! rank 2: stream"])

        # A saved part that has nothing but the hang still shows it.
        stuck, = (trace for trace in traces if trace.name.startswith("rank2"))
        harness.run([GTRACE, "save", "--last=1s", "-o", "part", stuck], cwd=self.directory)
        self.assertRegex(self.top("part").stdout, r"1 saved .*\n! rank 2: stream")
        analysis = harness.run([GTRACE, "analyze", "part"], cwd=self.directory)
        self.assertIn("on the GPU in waits_forever", analysis.stdout)
        self.assertIn("gtrace stats gives its post-mortem", analysis.stderr)

    def test_a_hang_is_busy_time_and_work_in_progress_before_and_after_a_kill(self):
        process = self.start("serve=100", "hang", env={"GTRACE_TIMING": "sampled"})
        harness.wait_until(lambda: harness.traces_in(self.directory), "the trace")

        def gtrace(*words):
            return harness.run([GTRACE, *words, "run"], cwd=self.directory)
        harness.wait_until(lambda: "stuck" in gtrace("stats", "--stuck-after=2.5s").stdout,
                           "the hang", nap_s=0.5)
        for table, name in ("kernels", "forever"), ("lines", ""), ("waits", ""):
            self.assertRegex(self.top("--last=2", "--table", table, "run").stdout,
                             rf"(?m)^ +>100% +>\S+s .*{name}")
        for is_killed in False, True:
            if is_killed:
                process.kill()
                process.wait()
            with self.subTest(is_killed=is_killed):
                self.assertRegex(listed(self.top("--last=2", "run").stdout, r"watched \d+")["Busy"],
                                 "^~?100%$")
                frame = self.top("--last=10m", "run").stdout
                self.assertRegex(frame, r"(?m)^ +~\S+% +~\S+ +100 +~\S+ .* attention_spin$")
                self.assertNotIn("not timed", frame)
                stats = gtrace("stats", "--last=1s")
                self.assertRegex(stats.stdout, r"GPU activities: +- +- +1 .*forever")
                self.assertRegex(stats.stderr, "a call of cu.*Synchronize was in progress all")
                analysis = gtrace("analyze", "--last=1s")
                self.assertRegex(analysis.stdout,
                                 r"GPU in waits_forever\n.*\n.*\n.*had not finished")
                for result in stats, analysis, gtrace("export", "--last=1s", "-fo", "x.json"):
                    self.assertNotIn("no GPU call or work", result.stderr)

    def test_time_that_was_not_timed_is_no_part_of_the_idle_time(self):
        self.record("serve=100", env={"GTRACE_TIMING": "off"})
        self.assertRegex(self.top("run").stdout, r"(?m)^ Idle +-[^;]*; ~\d+% was not timed$")

    def test_the_table_names_the_time_that_its_shares_are_of(self):
        self.record("serve=450")
        for last, heading in ("3", r"(2\.\d\d) of 3"), ("10", r"(4\.\d\d) of 10"):
            frame = self.top("--last", last, "run").stdout
            seconds = float(re.search(f"Kernels, {heading} s to ", frame)[1])
            share, time = re.search(r"(?m)^ +(\S+)% +([\d.]+)s .* attention_spin$", frame).groups()
            self.assertAlmostEqual(float(share), 100 * float(time) / seconds, delta=0.4)

    def test_memory_keeps_its_level_in_a_trace_whose_start_was_dropped(self):
        self.run_traced(PROGRAMS / "service", stdin="burst 600000\nstall 4000\n", env={
            "GTRACE_OUTPUT": "run", "GTRACE_MAX_SIZE": "1M", "GTRACE_TIMING": "off"})
        self.assertIn("an older part was dropped", harness.run(
            [GTRACE, "stats", "run"], cwd=self.directory).stderr)
        self.assertRegex(self.top("run").stdout, r"(?m)^ Memory +4.10KB +[^_]{4,} max 4.10KB$")

    def test_a_step_range_that_begins_no_steps_is_named(self):
        trace = harness.ROOT / "examples/train.gtrace"
        self.assertIn("the range 'stpe' has begun no steps",
                      self.top("--step-range=stpe", trace).stdout)
        self.assertRegex(self.top("--step-range=step", trace).stdout, "(?m)steps from range step$")

    def test_names_stay_text(self):
        self.record("also=a\x1b]0;title\x07\n\u202e\u009b", "also=größe_核", "serve=20",
                    name="r\x1b")
        for locale, name in (("C.UTF-8", "größe_核"), ("xx_XX.UTF-8", "größe_核"),
                             ("C", r"gr\u00f6\u00dfe_\u6838")):
            with self.subTest(locale):
                frame = self.top("r\x1b", env={"LC_ALL": locale}).stdout
                self.assertLessEqual({name, r"a\x1b]0;title\x07\n\u202e\u009b"},
                                     set(table_of(frame)))
                self.assertTrue(frame.replace("\n", "").isprintable())
                self.assertEqual(frame.isascii(), locale == "C")

    def test_bad_input_gets_its_cause(self):
        (self.directory / "empty").mkdir()
        (self.directory / "text.gtrace").write_text("no trace")
        for words, status, message in (
                (["--last", "11m", "empty"], 2, "from 1s to 10m"), (["--last=0"], 2, "from 1s"),
                (["--table=x"], 2, "kernels, lines or waits"), (["--rows=0"], 2, "from 1"),
                (["--sort=x"], 2, "time, calls, avg or name"), (["empty"], 1, "no traces"),
                (["missing"], 1, "missing: No such file"), (["text.gtrace"], 1, "text.gtrace"),
                ([os.getpid()], 1, "is not traced")):
            with self.subTest(words):
                self.assertIn(message, self.top(*words, status=status).stderr)

    def test_with_no_operand_it_finds_the_users_processes(self):
        # The namespace hides the processes of other tests.
        alone = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
        self.need([*alone, "true"], "no pid namespaces")
        script = ('"$0" top; LD_PRELOAD=$2 "$1" until=never & '
                  'until "$0" top 2>/dev/null | grep attention_spin; do sleep 0.1; done')
        result = harness.run([*alone, "sh", "-c", script, GTRACE, WATCHED, harness.PRELOAD],
                             cwd=self.directory, env=harness.SIMULATOR)
        self.assertIn("none of your processes is writing a trace", result.stderr)
        self.assertIn("attention_spin", result.stdout)

    def test_a_pid_reaches_a_trace_that_only_its_container_can_see(self):
        self.need(["unshare", "-rm", "true"], "no user namespaces")
        script = 'mount -t tmpfs none "$PWD" && cd "$PWD" && LD_PRELOAD=$1 exec "$0" until=never'
        server = subprocess.Popen(["unshare", "-rm", "sh", "-c", script, WATCHED, harness.PRELOAD],
                                  cwd=self.directory, start_new_session=True, text=True,
                                  env=harness.environment(harness.SIMULATOR))
        self.addCleanup(harness.kill_group, server)
        harness.wait_until(lambda: "attention_spin" in self.top(server.pid, status=None).stdout,
                           "the trace", nap_s=0.1)
        self.assertEqual(harness.traces_in(self.directory), [])


@unittest.skipUnless(shutil.which("tmux"), "no tmux")
class InATerminal(Case):
    def open_top(self, *words):
        terminal = Tmux(self)
        terminal.enter(GTRACE, "top", *words)
        terminal.wait_for("q quit")
        return terminal

    def touch(self, name):
        (self.directory / name).touch()

    def test_it_follows_ranks_as_they_start_hang_exit_and_are_killed(self):
        def rank(number, *phases):
            return self.start("attention=50", *phases, name=f"job/rank{number}",
                              env={"RANK": number, "WORLD_SIZE": 3, "GTRACE_MAX_SIZE": "1M"})

        (self.directory / "job").mkdir()
        terminal = self.open_top("job")
        terminal.wait_for("Waiting for a trace of job")
        rank(0, "until=hang", "hang")
        terminal.wait_for(r"1 running(?s:.*) attention_spin")
        self.touch("hang")
        rank(1, "until=exit", "exit=3")
        killed = rank(2, "until=never")
        terminal.wait_for(r"rank 1 +0 (?s:.*)rank 2 +0 .*\d%")
        self.touch("exit")
        killed.kill()
        screen = terminal.wait_for("1 stuck, 1 exited, 1 killed")
        self.assertRegex(" ".join(screen.split()),
                         r"! rank 0: stream \d+ has stopped for \d+ s at "
                         rf"{line_with('/* hangs')} \(hang\), in waits_forever")
        self.assertEqual([listed(screen, f"rank {number}")["State"] for number in range(3)],
                         ["STUCK", "exit=3", "KILLED"])

    def test_it_shows_changes_of_mode_until_it_is_frozen(self):
        server = self.start("attention=50", "until=exit")
        harness.wait_until(lambda: harness.traces_in(self.directory), "the trace")
        terminal = self.open_top(server.pid)
        terminal.wait_for("timing: events(?s:.*)attention_spin")
        for options, shown in ((["--timing", "sampled"], "timing: sampled"),
                               (["--pause"], r"1 paused(?s:.*) 0 paused ")):
            harness.run([GTRACE, "control", *options, server.pid])
            terminal.wait_for(shown)
        terminal.press("Space")
        frozen = terminal.wait_for("FROZEN(?s:.*)thaw")
        self.touch("exit")
        witness = self.open_top("run.gtrace")
        witness.wait_for("1 exited")
        self.assertEqual(terminal.screen(), frozen)
        terminal.press("Space")
        terminal.wait_for(lambda screen: "1 exited" in screen and "FROZEN" not in screen)

    def test_the_keys(self):
        self.record("serve=200", "attention=1", *(f"also=k{i}" for i in range(30)), "serve=600")
        terminal = self.open_top("run", "--last=2")

        def first_after(keys, name, heading=""):
            terminal.press(*keys)
            terminal.wait_for(lambda screen: table_of(screen)[:1] == [name] and heading in screen)

        first_after(["Left"] * 3, "attention_spin", "FROZEN")
        first_after(["Escape"], "mlp_spin", "Time ▼")
        first_after(["+", "+"], "attention_spin", " 10 s to ")
        first_after(["s"], "mlp_spin", "Calls ▼")
        first_after(["s", "s"], "[CUDA memcpy Device-to-Host]", "Name ▲")
        first_after(["Down", "j", "j"], "k0", "rows 4-")
        terminal.press("End")
        terminal.wait_for(r"-34 of 34(?s:.*)mlp_spin")
        first_after(["r"], "mlp_spin", "Name ▼")
        first_after(["Tab", "Tab"], line_with("the step's wait") + " (step)", "[Waits]")
        terminal.press("?")
        terminal.wait_for("Any key goes back")
        terminal.press("x", "2")
        terminal.wait_for(r"\[Lines\]")

    def test_the_odd_rank_of_64_is_in_view_at_any_size(self):
        self.record_ranks(64, lambda rank: (f"attention={3 if rank == 41 else 1}", "serve=20"))
        terminal = self.open_top("job")
        screen = terminal.wait_for("64 exited")
        self.assertRegex(screen, r"(?m)^! rank 41: the step is [67]\S+, and the job's median [45]")
        self.assertRegex(screen, r"(?m)^>all .*\n!rank 41 ")
        self.assertRegex(screen, r"(?m)^ {8}[|.]{41}![|.]{22}$")
        self.assertIn("attention_spin", table_of(screen))
        terminal.press("Down")
        terminal.wait_for(r"^ rank 41, GPU 0(?s:.*) 3\.00ms +attention_spin")
        terminal.press("p", "End")
        terminal.wait_for(r"^>rank 63 ")
        terminal.press("Escape")
        for columns, lines, wanted in ((3, 1, "^>a"), (30, 5, "^! rank 41(?s:.*)^q quit"),
                                       (9, 30, "^!rank 41"), (200, 120, "rank 63(?s:.*)Kernels")):
            terminal.resize(columns, lines)
            terminal.wait_for(wanted)

    def test_every_way_out_restores_the_terminal(self):
        self.record("serve=20")
        terminal = Tmux(self)
        for number, (key, status) in enumerate((("q", 0), ("C-c", 130), ("C-z", 148))):
            terminal.enter(GTRACE, "top", "run")
            terminal.wait_for("q quit")
            self.assertEqual(terminal.ask("alternate_on") + terminal.ask("cursor_flag"), "10")
            terminal.press(key)
            terminal.wait_for(r"^\$$")
            terminal.press(f"echo {number} ended $?", "Enter")
            terminal.wait_for(rf"echo {number} ended \$\?\n{number} ended {status}$")
            self.assertEqual(terminal.ask("alternate_on") + terminal.ask("cursor_flag"), "01")
        terminal.enter("fg")
        terminal.wait_for("q quit")
        terminal.press("Tab")
        terminal.wait_for(r"\[Lines\]")

    def test_colour_and_characters_follow_the_environment(self):
        self.record("also=a\x1b]2;title\x07é", "serve=200")
        for variables, has_colour, is_ascii in (
                ([], True, False), (["NO_COLOR=1"], False, False), (["LC_ALL=C"], True, True),
                (["TERM=of-the-future"], True, False)):
            with self.subTest(variables):
                terminal = Tmux(self)
                terminal.enter("env", *variables, GTRACE, "top", "run")
                terminal.wait_for(r"a\\x1b]2;title\\x07(?s:.*)q quit")
                screen = terminal.screen(with_escapes=True)
                self.assertEqual(bool(re.search(r"\x1b\[(\d+;)*[34][0-7]m", screen)), has_colour)
                self.assertEqual(screen.isascii(), is_ascii)
                self.assertNotEqual(terminal.ask("pane_title"), "title")

    def test_it_ends_with_its_terminal_even_if_no_signal_comes(self):
        self.record("serve=20")
        ours, theirs = pty.openpty()
        process = subprocess.Popen([GTRACE, "top", "run"], cwd=self.directory, stdin=theirs,
                                   stdout=theirs, start_new_session=True, text=True,
                                   env=harness.environment({"TERM": "xterm"}))
        self.addCleanup(harness.kill_group, process)
        os.close(theirs)
        with open(ours, "rb", buffering=0) as screen:
            shown = b""
            while b"quit" not in shown:
                shown += screen.read(1 << 16)
        self.assertEqual(process.wait(harness.TIMEOUT_S), 0)
