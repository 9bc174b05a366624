"""Which line of a Python stack is the site, and how it is named. The traces are made up."""

import contextlib
import json
import sqlite3

import harness
from crafted_python import PACKAGES, PythonCraft
from crafting import COPY, DEVICE, ODD_NAME, ODD_NAME_SHOWN, ORIGIN_NS, PINNED, SYNC, us
from harness import GTRACE

MAIN = ("/proj/app/train.py", 90, "<module>")
STEP = ("/proj/app/train.py", 42, "step")
LINEAR = (f"{PACKAGES}/torch/nn/modules/linear.py", 125, "forward")
BACKWARD = [MAIN, ("/proj/app/train.py", 50, "step"),
            (f"{PACKAGES}/torch/autograd/graph.py", 825, "_engine_run_backward")]
DYNAMO = (f"{PACKAGES}/torch/_dynamo/eval_frame.py", 700, "_fn")
THREAD = [("/usr/lib/python3.12/threading.py", 1030, "_bootstrap"),
          ("/usr/lib/python3.12/threading.py", 1010, "run")]
VLLM = [("<frozen runpy>", 198, "_run_module_as_main"),
        (f"{PACKAGES}/vllm/entrypoints/api.py", 9, "<module>"),
        (f"{PACKAGES}/vllm/model/llama.py", 300, "forward"),
        (f"{PACKAGES}/flash_attn/interface.py", 70, "attend"), LINEAR]


class Case(harness.TestCase):
    def write(self, origins, name="run", **options):
        """Writes a trace with one copy for each origin, which is a stack or the arguments of
        PythonCraft.origin. Copy N has 2**N bytes."""
        craft = PythonCraft(**options)
        for number, origin in enumerate(origins):
            origin = craft.origin(**origin) if isinstance(origin, dict) else craft.origin(origin)
            at_ns = us(1000 * (number + 1))
            craft.work(craft.call(at_ns, "cudaMemcpyAsync", COPY, origin=origin), "copy",
                       at_ns + us(100), bytes=1 << number, from_kind=PINNED, to_kind=DEVICE)
        craft.anchor(us(100_000))
        return craft.write(self.directory / f"{name}.gtrace", us(100_000))

    def sites(self, *origins, options=()):
        """Returns the site of each origin."""
        return self.sites_in([self.write(origins)], len(origins), options)

    def sites_in(self, traces, count, options=()):
        result = harness.run([GTRACE, "stats", "-r", "transfers", "-f", "csv:mem=B", *options,
                              *traces])
        rows = [row for row in harness.parse_csv(result.stdout) if row["Site"] != "all"]
        size, = (column for column in rows[0] if column.startswith("Bytes"))
        return [next(row["Site"] for row in rows if int(row[size]) // len(traces) & 1 << number)
                for number in range(count)]


class Choice(Case):
    def test_code_that_is_not_the_users_is_passed_over(self):
        others = [
            "/usr/lib/python3.11/functools.py", "/usr/lib64/python3.9/contextlib.py",
            "/opt/conda/envs/x/lib/python3.14t/queue.py", "/usr/lib/python312.zip/queue.py",
            "/home/u/.pyenv/versions/3.12.1/lib/python3.12/runpy.py",
            "/home/u/.local/share/uv/python/cpython-3.13.0-linux/lib/python3.13/runpy.py",
            "<frozen importlib._bootstrap>", "/usr/lib/python3/dist-packages/cupy/x.py",
            "/proj/app/.venv/lib/python3.12/site-packages/timm/vit.py",
            "/nix/store/abc-python3.11-timm-1.0/lib/python3.11/site-packages/timm/vit.py",
            "/b/train.runfiles/pypi_timm/timm/vit.py", "/proj/app/timm-1.0-py3.9.egg/timm/vit.py",
            "/src/pytorch/torch/nn/functional.py", "<string>", "<eval_with_key>.7",
            "/tmp/torchinductor_u/ab/module.py", f"/cache/bc/cb{'c' * 50}.py",
            "/home/u/.triton/cache/K/launcher.py", ""]
        stacks = [[MAIN, STEP, (path, 7, "inner"), LINEAR] for path in others]
        self.assertEqual(self.sites(*stacks), ["train.py:42 (step)"] * len(others))

    def test_the_users_code_is_not_mistaken_for_a_librarys(self):
        for path in ("/home/u/torch/train.py", "/home/u/lib/python3-demo/train.py",
                     "/b/train.runfiles/_main/train.py", "/home/u/bin/train.py",
                     "/home/u/my-site-packages-test/train.py", "train.py"):
            with self.subTest(path):
                self.assertEqual(self.sites([(path, 3, "<module>"), *VLLM[2:]]),
                                 ["train.py:3 (<module>)"])

    def test_typed_code_is_the_users(self):
        command = ("<string>", 1, "<module>")
        kernel = (f"{PACKAGES}/IPython/core/interactiveshell.py", 3500, "run_code")
        self.assertEqual(
            self.sites([command, *VLLM[2:]], [*THREAD, ("<string>", 4, "work"), *VLLM[2:]],
                       [("<stdin>", 2, "<module>"), LINEAR],
                       [kernel, ("/tmp/ipykernel_77/1234.py", 5, "<module>"), LINEAR],
                       [kernel, ("<ipython-input-3-ab>", 6, "f"), LINEAR]),
            ["<string>:1 (<module>)", "<string>:4 (work)", "<stdin>:2 (<module>)",
             "<cell 1234>:5 (<module>)", "<ipython-input-3-ab>:6 (f)"])

    def test_without_own_code_the_most_useful_line_is_the_site(self):
        spawn = [("<string>", 1, "<module>"),
                 ("/usr/lib/python3.12/multiprocessing/spawn.py", 122, "spawn_main")]
        self.assertEqual(
            self.sites(VLLM, [("/venv/bin/vllm", 8, "<module>"), *VLLM[1:3], LINEAR],
                       [*spawn, VLLM[2], LINEAR], [*THREAD, LINEAR], THREAD,
                       [("/home/u/bin/train", 80, "<module>"), *VLLM[2:]]),
            ["flash_attn/interface.py:70 (attend)", *["vllm/model/llama.py:300 (forward)"] * 2,
             "torch/nn/modules/linear.py:125 (forward)", "python3.12/threading.py:1010 (run)",
             "bin/train:80 (<module>)"])

    def test_a_compiled_function_has_the_line_that_called_it(self):
        generated = ("/tmp/torchinductor_u/ab/module.py", 88, "call")
        compiled = [MAIN, STEP, DYNAMO, ("/proj/app/net.py", 10, "forward")]
        self.assertEqual(
            self.sites([*compiled, DYNAMO, generated], [MAIN, STEP, DYNAMO, VLLM[2], DYNAMO],
                       compiled),
            ["train.py:42 (step)", "train.py:42 (step)", "net.py:10 (forward)"])

    def test_a_backward_pass(self):
        hook = ("/proj/app/net.py", 20, "backward")
        both = dict(node="MmBackward0", forward=[MAIN, STEP, LINEAR], backward=BACKWARD)
        self.assertEqual(
            self.sites(both, dict(node="AccumulateGrad", backward=BACKWARD),
                       dict(both, python=[hook, LINEAR]), dict(both, python=[LINEAR]),
                       dict(both, python=BACKWARD), dict(both, python=[*BACKWARD, hook])),
            ["train.py:42 (step)", "train.py:50 (step)", "net.py:20 (backward)",
             "train.py:42 (step)", "train.py:42 (step)", "net.py:20 (backward)"])


class Names(Case):
    def test_files_are_named_from_the_main_scripts_directory(self):
        names = {"/proj/app/models/util.py": "models/util.py", "/proj/app/util.py": "util.py",
                 "/proj/app/./data//util.py": "data/util.py", "/opt/x/util.py": "/opt/x/util.py",
                 "/proj/app/../src/util.py": "../src/util.py",
                 "/proj/apple/util.py": "../apple/util.py"}
        self.assertEqual(self.sites(*([MAIN, (path, 1, "f")] for path in names)),
                         [f"{name}:1 (f)" for name in names.values()])

    def test_ranks_in_different_directories_agree(self):
        traces = [self.write([[(f"/scratch/{rank}/train.py", 9, "<module>"),
                               (f"/scratch/{rank}/net/model.py", 5, "forward")]],
                             f"rank{rank}", rank=rank, pid=100 + rank) for rank in range(2)]
        self.assertEqual(self.sites_in(traces, 1), ["net/model.py:5 (forward)"])

    def test_a_frame_without_a_line_shows_none(self):
        self.assertEqual(self.sites([MAIN, ("/proj/app/net.py", 0, "f")]), ["net.py (f)"])


class Folded(Case):
    def stacks(self, *origins):
        harness.run([GTRACE, "export", "-t", "folded", "-o", self.directory / "out.folded",
                     self.write(origins)])
        return [line.rsplit(";", 1)[0].split(";")
                for line in (self.directory / "out.folded").read_text().splitlines()]

    def test_a_stack_has_pythons_frames_and_the_operator(self):
        self.assertEqual(self.stacks(dict(python=[MAIN, STEP, LINEAR], operator="aten::copy_")),
                         [["train.py:90 (<module>)", "train.py:42 (step)",
                           "torch/nn/modules/linear.py:125 (forward)", "aten::copy_"]])

    def test_backward_work_is_under_the_call_to_backward_and_its_forward_line(self):
        self.assertEqual(
            self.stacks(dict(node="MmBackward0", operator="aten::mm", forward=[MAIN, STEP],
                             backward=BACKWARD[:2])),
            [["train.py:90 (<module>)", "train.py:50 (step)", "grad of train.py:42 (step)",
              "MmBackward0", "aten::mm"]])


class OwnPackages(Case):
    def test_the_named_packages_count_as_the_users(self):
        for words, site in ((["vllm"], "vllm/model/llama.py:300 (forward)"),
                            (["vllm.entrypoints"], "vllm/entrypoints/api.py:9 (<module>)"),
                            (["vllm/, Flash-Attn"], "flash_attn/interface.py:70 (attend)"),
                            (["torch.nn", "vllm"], "torch/nn/modules/linear.py:125 (forward)"),
                            (["vll"], "train.py:42 (step)")):
            with self.subTest(words):
                options = [f"--own-packages={word}" for word in words]
                self.assertEqual(self.sites([MAIN, STEP, *VLLM[1:]], options=options), [site])

    def test_a_package_that_no_stack_has_gets_a_note(self):
        result = harness.run([GTRACE, "analyze", "--own-packages", "vllm,vlm", self.write([VLLM])])
        self.assertIn("installed package 'vlm'", result.stderr)
        self.assertNotIn("'vllm'", result.stderr)

    def test_a_path_is_refused(self):
        for command in ("stats", "analyze", "export", "record"):
            with self.subTest(command):
                result = harness.run([GTRACE, command, "--own-packages", "/venv/vllm", "x"],
                                     status=2)
                self.assertIn("takes names as they are imported", result.stderr)


class Exports(Case):
    def setUp(self):
        super().setUp()
        craft = PythonCraft()
        odd = craft.origin([MAIN, (b"/proj/app/" + ODD_NAME + b";.py", 7, ODD_NAME)], ODD_NAME)
        craft.launch_from(craft.origin([MAIN, STEP, LINEAR], "aten::mm"), us(10), us(50), "ahead")
        craft.launch_from(craft.origin((), "aten::mm", "MmBackward0", [MAIN, STEP], BACKWARD),
                          us(100), us(150), "back")
        craft.launch_from(odd, us(200), us(250), "odd")
        craft.launch_from(0, us(300), us(350), "plain")
        craft.call(us(400), "cudaStreamSynchronize", SYNC, origin=craft.origin([MAIN]))
        craft.anchor(us(1000))
        self.trace = craft.write(self.directory / "run.gtrace", us(1000))
        self.expected = {
            "ahead": ("train.py:42 (step)", "aten::mm", None, None),
            "back": ("train.py:42 (step)", "aten::mm", "MmBackward0", "train.py:50 (step)"),
            "odd": (f"{ODD_NAME_SHOWN};.py:7 ({ODD_NAME_SHOWN})", ODD_NAME_SHOWN, None, None),
            "cudaStreamSynchronize": ("train.py:90 (<module>)", None, None, None)}

    def export(self, name):
        harness.run([GTRACE, "export", "-o", self.directory / name, self.trace])
        return self.directory / name

    def test_json_events_have_sites(self):
        events = json.loads(self.export("out.json").read_bytes())["traceEvents"]
        names = "site", "operator", "autograd node", "backward site"
        self.assertEqual({event["name"]: tuple(map(event["args"].get, names))
                          for event in events if "site" in event.get("args", ())}, self.expected)

    def test_sqlite_links_calls_to_sites(self):
        with contextlib.closing(sqlite3.connect(self.export("out.sqlite"))) as database:
            rows = database.execute("""
                SELECT value, site, operator, autogradNode, backwardSite, file, line
                FROM GTRACE_CALL_SITES JOIN GTRACE_SITES AS s ON s.id = siteId
                JOIN CUPTI_ACTIVITY_KIND_RUNTIME USING (correlationId)
                LEFT JOIN CUPTI_ACTIVITY_KIND_KERNEL USING (correlationId, globalPid)
                JOIN StringIds AS n ON n.id = coalesce(shortName, nameId)
                ORDER BY correlationId""").fetchall()
        self.assertEqual([(row[0], row[1:5]) for row in rows], list(self.expected.items()))
        self.assertEqual(rows[0][5:], STEP[:2])

    def test_odd_names_do_not_add_folded_frames_or_lines(self):
        lines = self.export("out.folded").read_text(encoding="utf-8").splitlines()
        odd, = (line for line in lines if ODD_NAME_SHOWN in line)
        self.assertEqual((len(lines), odd.count(";")), (4, 3))


class Postmortem(Case):
    def test_a_hang_shows_where_python_stands(self):
        craft = PythonCraft()
        craft.launch_from(craft.origin([MAIN]), us(10), us(50), "done")
        craft.launch_from(craft.origin([MAIN, STEP, LINEAR], "aten::mm"), us(100), None, "stuck")
        craft.add("open_call", id=next(craft.call_ids), thread=craft.main,
                  function=craft.function("cudaStreamSynchronize", SYNC),
                  start_ns=ORIGIN_NS + us(200),
                  origin=craft.origin([MAIN, ("/proj/app/log.py", 5, ODD_NAME)]))
        craft.anchor(us(1000))
        trace = craft.write(self.directory / "run.gtrace", us(1000), exits=False)
        for options in ([], ["-r", "transfers"]):
            result = harness.run([GTRACE, "stats", *options, trace])
            lines = (result.stdout + result.stderr).split("No call returned an error.\n")[1]
            self.assertEqual(
                [line.split(", queued")[0].split(" for ")[0] for line in lines.splitlines()[:12]],
                ["Thread 100 (app) was in cudaStreamSynchronize",
                 f"    at log.py:5 ({ODD_NAME_SHOWN})",
                 f"      stack: log.py:5 ({ODD_NAME_SHOWN})",
                 "             train.py:90 (<module>)",
                 "Stream 7 (device 0, context 1):",
                 "  last finished: done",
                 "    at train.py:90 (<module>)",
                 "  first not finished: stuck",
                 "    at train.py:42 (step)",
                 "      stack: aten::mm",
                 "             torch/nn/modules/linear.py:125 (forward)",
                 "             train.py:42 (step)"])
