"""The command lines of nsys, nvprof and rocprofv3, given to gtrace through a link of that name."""

import os
import pwd
import shlex
import socket

import harness
from harness import GTRACE, SIMULATOR

DRIVER_ADD = harness.BUILD / "examples/driverAdd"
NAMED_KERNELS = harness.BUILD / "tests/programs/named_kernels"
PROFILER = "--capture-range=cudaProfilerApi"

# The shapes of `nsys profile` lines in public scripts and guides, among them those for PyTorch,
# Megatron-LM, NeMo, TensorRT-LLM, vLLM, SGLang, RAPIDS, MLPerf and Jetson. Each has the options
# that the note must name.
NSYS_LINES = {
    f"-w true -t cuda,nvtx,osrt,cudnn,cublas -s cpu {PROFILER} --stop-on-range-end=true "
    "--cudabacktrace=true -x true -o a": "trace sample cudabacktrace",
    f"-s cpu -o a -f true {PROFILER} --cudabacktrace-threshold=10000 --osrt-threshold=10000":
        "sample cudabacktrace-threshold osrt-threshold",
    "-f true -o a -c cudaProfilerApi --stop-on-range-end true --export sqlite": "",
    "--force-overwrite true -c cudaProfilerApi --stop-on-range-end false -t cuda,nvtx -e A=1": "",
    f"-s none -t nvtx,cuda -o a --force-overwrite true {PROFILER} --capture-range-end=stop": "",
    "-s none -t nvtx,cuda-sw --cuda-graph-trace=node --output 4node_0.nsys-rep": "",
    "-s none -t nvtx,cuda --cudabacktrace=all --python-backtrace=cuda --wait all": "cudabacktrace",
    "-s none -t nvtx,cuda -o logs/node-0 --session-new rank0-17": "",
    "-t cuda,nvtx --nic-metrics=true --gpu-metrics-devices=all -c cudaProfilerApi "
    "--capture-range-end=repeat[]": "gpu-metrics-devices nic-metrics",
    "-o a.nsys-rep -t cuda,nvtx,python-gil --cuda-graph-trace node -e A=1,B=x.json": "trace",
    "--trace-fork-before-exec=true --cuda-graph-trace=node": "",
    "--trace-fork-before-exec true -f true -o %p.nsys --delay 60 --duration 70": "",
    "--sample=none --cpuctxsw=none --cuda-event-trace=false --kill=none": "",
    "-t cuda -s none --cpuctxsw=none --force-overwrite=true --stats=true -o a": "",
    "-t nvtx,osrt --force-overwrite=true --stats=true --output=quickstart.qdrep": "trace",
    "--sample=none --backtrace=none --gpu-metrics-devices=none -o a --": "",
    "--trace=nvtx --python-backtrace --stop-on-exit=true --delay=15": "",
    "--cuda-memory-usage=true --gpuctxsw=true --python-sampling-frequency=1000 --python-backtrace":
        "python-sampling-frequency gpuctxsw",
    "--cudabacktrace all:500 --python-backtrace --output a": "cudabacktrace",
    "--trace cuda,mpi --python-backtrace true --python-sampling true --mpi-impl=openmpi":
        "trace mpi-impl python-sampling",
    "--trace=cuda,cudnn,opengl,openacc,openmp,vulkan --gpu-metrics-device=0 --gpu-metrics-set=0":
        "trace gpu-metrics-device gpu-metrics-set",
    "--accelerator-trace=nvmedia --trace=cuda,nvmedia --process-scope=system-wide":
        "trace accelerator-trace process-scope",
    "-t cuda,cudla,tegra-accelerators --accelerator-trace tegra-accelerators --show-output=true":
        "trace accelerator-trace",
    "--capture-range-end=none --output=net_pid%p.sqlite --export=sqlite --force-overwrite true": "",
    "--cuda-graph-trace=node:host-only:nvtx-live --nvtx-domain-exclude=TSL,CCCL": "",
    "--trace=cuda-hw,ucx,gds --ib-switch-metrics-device=0x1 --storage-metrics --gds-metrics=driver":
        "trace ib-switch-metrics-device gds-metrics storage-metrics",
    "--pytorch=functions-trace,autograd-nvtx --cuda-um-cpu-page-faults=true":
        "pytorch cuda-um-cpu-page-faults",
    "--capture-range=nvtx -p step@* -e NSYS_NVTX_PROFILER_REGISTER_ONLY=0 --kill sigkill": "kill",
    "-o %h/a -Y true -n true --ftrace= --enable nvml_metrics,-i100": "enable ftrace",
    "-c hotkey --hotkey-capture=F5 -t cuDNN-verbose -b dwarf --export=none,hdf -d 0":
        "capture-range trace export hotkey-capture",
}


class LinkCase(harness.TestCase):
    name = ""

    def setUp(self):
        super().setUp()
        self.link = self.directory / self.name
        self.link.symlink_to(GTRACE)
        self.place = self.directory / "place"
        self.place.mkdir()

    def call(self, line, *words, env=None, **options):
        return harness.run([self.link, *shlex.split(line), *words], cwd=self.place,
                           env={**SIMULATOR, **(env or {})}, **options)

    def files(self):
        return sorted(str(path.relative_to(self.place))
                      for path in self.place.rglob("*") if path.is_file())

    def ignored(self, result):
        """The options that the one note about them names."""
        notes = [line for line in result.stderr.splitlines() if line.startswith("gtrace: ignoring")]
        self.assertLessEqual(len(notes), 1)
        return {word[2:].partition("=")[0].rstrip(",;")
                for note in notes for word in note.split() if word.startswith("--")} - {"help"}


class Nsys(LinkCase):
    name = "nsys"

    def test_lines_from_real_scripts_run_the_program(self):
        for line, ignored in NSYS_LINES.items():
            with self.subTest(line):
                result = self.call(f"profile {line} echo true ran")
                self.assertEqual(result.stdout, "true ran\n")
                self.assertEqual(self.ignored(result), set(ignored.split()))

    def test_files_and_tables_are_nsyss(self):
        result = self.call("profile --stats=true", DRIVER_ADD)
        self.assertIn("(cuda_gpu_kern_sum)", result.stdout)
        self.call("profile -o a", DRIVER_ADD)
        self.assertEqual(self.files(), ["a.nsys-rep", "report1.nsys-rep", "report1.sqlite"])
        self.assertIn("(cuda_gpu_kern_sum)", self.call("stats a.nsys-rep").stdout)

    def test_its_other_commands(self):
        self.assertIn("GPU activities", self.call("nvprof", DRIVER_ADD).stderr)

    def test_the_command_line_overrides_a_command_file(self):
        (self.directory / "options").write_bytes(
            b"\xef\xbb\xbf# a comment\r\n-o 'from file' \\\r\n-e A=\"1 2\" --stats false\r\n")
        script = ["sh", "-c", 'echo "$A"; "$0" >&2', DRIVER_ADD]
        self.assertEqual(self.call("profile --command-file ../options", *script).stdout, "1 2\n")
        self.call("profile -o typed --command-file=../options", *script)
        self.assertEqual(self.files(), ["from file.nsys-rep", "typed.nsys-rep"])
        for content, named in ((b"-o 'a", "quote"), (b"-q ./app", "'./app'"), (b"-\0o\0", "UTF-8")):
            (self.directory / "options").write_bytes(content)
            self.assertIn(named, self.call("profile --command-file ../options true",
                                           status=2).stderr)

    def test_the_program_is_ended_with_the_duration(self):
        self.call("profile -y 0.1 -d 0.1 sleep infinity", status=-15)
        self.call("profile -d 0.1 --kill 9 sleep infinity", status=-9)
        self.call("profile -d 1ms --kill none sleep 0.2")
        harness.run([GTRACE, "profile", "-d", "1ms", "sleep", "0.2"])
        self.assertIn("'soon'", self.call("profile --kill soon true", status=2).stderr)

    def test_run_as(self):
        self.assertIn("a user's name", self.call("profile --run-as=- true", status=2).stderr)
        status = 0 if os.geteuid() == 0 else 126
        result = self.call("profile --run-as nobody -e ASAN_OPTIONS=detect_leaks=0 id -u",
                           status=status)
        self.assertEqual(result.stdout, "" if status else f"{pwd.getpwnam('nobody').pw_uid}\n")


class Nvprof(LinkCase):
    name = "nvprof"

    def test_the_summary_goes_to_stderr_and_no_file_stays(self):
        result = self.call("", DRIVER_ADD)
        self.assertEqual(result.stdout, harness.run([DRIVER_ADD], env=SIMULATOR).stdout)
        self.assertRegex(result.stderr, r"(?s)GPU activities.* 10 [^\n]* vector_add\n.*API calls")
        self.assertEqual(self.files(), [])

    def test_a_csv_log_has_three_lines_before_the_table(self):
        self.call("--print-gpu-trace --csv -u ns --log-file f", DRIVER_ADD)
        lines = (self.place / "f").read_text().splitlines(keepends=True)
        self.assertEqual([line.startswith("==") for line in lines[:4]], [True, True, True, False])
        names = [row["Name"] for row in harness.parse_csv("".join(lines[3:]))]
        self.assertEqual(names.count("vector_add"), 10)

    def test_export_and_import(self):
        self.assertNotIn("GPU activities", self.call("-f -o x.nvvp", DRIVER_ADD).stderr)
        self.assertEqual(self.files(), ["x.nvvp"])
        summary = self.call("-i x.nvvp --trace gpu").stderr
        self.assertRegex(summary, r" 10 .* vector_add\n")
        self.assertNotIn("API calls", summary)

    def test_a_crash_keeps_its_trace(self):
        self.assertIn("gtrace: wrote", self.call("", NAMED_KERNELS, "abort", 1, "k",
                                                 status=-6).stderr)
        self.assertEqual(len(self.files()), 1)

    def test_other_options(self):
        result = self.call("--profile-child-processes --unified-memory-profiling off -m ipc "
                           "--analysis-metrics --profile-from-start off", DRIVER_ADD)
        self.assertEqual(self.ignored(result), {"metrics", "analysis-metrics"})
        self.assertNotIn("vector_add", result.stderr)
        self.assertIn("needs either", self.call("--csv", status=2).stderr)


class Rocprofv3(LinkCase):
    name = "rocprofv3"

    def rows(self, name):
        return harness.parse_csv((self.place / name).read_text())

    def test_each_process_gets_its_files(self):
        result = self.call("--kernel-trace --stats -d out --", "sh", "-c",
                           '"$0" exit 2 a >&2 & echo $!; "$0" exit 3 b >&2 & echo $!; wait',
                           NAMED_KERNELS)
        prefixes = [f"out/{socket.gethostname()}/{pid}" for pid in result.stdout.split()]
        self.assertEqual(self.files(), sorted(
            prefix + end for prefix in prefixes
            for end in (".gtrace", "_kernel_stats.csv", "_kernel_trace.csv")))
        for prefix, name, count in zip(prefixes, "ab", (2, 3)):
            launches = self.rows(f"{prefix}_kernel_trace.csv")
            self.assertEqual([row["Kernel_Name"] for row in launches], [name] * count)
            self.assertEqual([row["Calls"] for row in self.rows(f"{prefix}_kernel_stats.csv")],
                             [str(count)])

    def test_calls_and_copies_match_and_a_rerun_replaces_the_files(self):
        for _ in range(2):
            result = self.call("--hip-trace --memory-copy-trace --output-format csv pftrace "
                               "--pmc A B -o %env{JOB}%-%rank% --", DRIVER_ADD,
                               env={"JOB": "j", "RANK": 3})
        self.assertEqual(self.ignored(result), {"pmc"})
        self.assertEqual(self.files(), ["j-3.gtrace", "j-3_hip_api_trace.csv",
                                        "j-3_memory_copy_trace.csv", "j-3_results.pftrace"])
        calls = {row["Correlation_Id"]: row for row in self.rows("j-3_hip_api_trace.csv")}
        self.assertEqual(len(calls), sum(harness.api_counts(self.place / "j-3.gtrace").values()))
        self.assertEqual({(row["Direction"], calls[row["Correlation_Id"]]["Function"])
                          for row in self.rows("j-3_memory_copy_trace.csv")},
                         {("MEMORY_COPY_HOST_TO_DEVICE", "cuMemcpyHtoD"),
                          ("MEMORY_COPY_HOST_TO_DEVICE", "cuMemcpyHtoDAsync"),
                          ("MEMORY_COPY_DEVICE_TO_HOST", "cuMemcpyDtoH")})

    def test_a_summary_with_truncated_names(self):
        result = self.call("--kernel-trace -S -T --summary-output-file stdout", NAMED_KERNELS,
                           "exit", 4, "_Z3addIiEvv")
        self.assertRegex(result.stdout, r"\| add +\| +4 \|")
