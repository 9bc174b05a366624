"""The wheel: installed in each of the usual ways, in a path with a space, and removed again."""

import email
import os
import re
import tarfile
import zipfile
from pathlib import Path

import harness

WORK = harness.BUILD.parent
WHEEL = max(WORK.parent.glob("gtrace-*.whl"), key=lambda path: path.stat().st_mtime)
TARBALL = max(WORK.parent.glob("gtrace-*.tar.gz"), key=lambda path: path.stat().st_mtime)
PYTHON, UV = WORK / "installers/bin/python", WORK / "installers/bin/uv"
DRIVER = WORK / "build/sim"
PIP = ["-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir"]
INSTALL = ["install", "--no-index", WHEEL]
# Python has modules that need most of the libraries that the wheel bundles. libunwind is loaded by
# another thread, so the program waits for it.
TRAIN = """\
import bz2, ctypes, lzma, sqlite3, time, zlib
driver = ctypes.CDLL("libcuda.so.1")
context, module, kernel = (ctypes.c_void_p() for _ in range(3))
driver.cuInit(0)
driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
driver.cuCtxSetCurrent(context)
driver.cuModuleLoadData(ctypes.byref(module), b"any image")
driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"step")
for _ in range(3):
    driver.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, None, None, None)
while "unwind" not in (maps := open("/proc/self/maps").read()):
    time.sleep(0.01)
print(maps)
"""


def contents(root):
    """Each path under `root`, with the time at which a file was last written."""
    return {path: path.is_file() and path.stat().st_mtime_ns for path in root.rglob("*")}


class Installed(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.root = self.directory / "my env"
        (self.directory / "train.py").write_text(TRAIN)
        self.env = {"TMPDIR": self.directory, "PYTHONDONTWRITEBYTECODE": 1, "UV_NO_CACHE": 1,
                    "PATH": f"{self.root}/bin:{PYTHON.parent}:{os.environ['PATH']}"}

    def run_here(self, *command, **env):
        return harness.run(command, env={**self.env, **env}, cwd=self.directory)

    def check_tracing(self, gtrace="gtrace"):
        """An empty libunwind.so.8 hides the system's, so that the bundled one is loaded."""
        (self.directory / "libunwind.so.8").touch()
        search = f"{self.directory}:{DRIVER}"
        library = self.run_here(gtrace, "--library-path").stdout.removesuffix("\n")
        runs = {
            "launched": self.run_here(gtrace, "record", "-o", "launched", "python", "train.py",
                                      LD_LIBRARY_PATH=search),
            "preloaded": self.run_here("python", "train.py", LD_LIBRARY_PATH=search,
                                       LD_PRELOAD=library, GTRACE_OUTPUT="preloaded")}
        for name, result in runs.items():
            rows = harness.parse_csv(self.run_here(gtrace, "stats", "-r", "lines", "-f", "csv",
                                                   name).stdout)
            self.assertEqual([(row["Site"], row["Launches"]) for row in rows],
                             [("train.py:10 (<module>)", "3")])
            ours = re.findall(rf"{re.escape(str(self.root))}/libexec/(.*)", result.stdout)
            self.assertEqual(set(ours), {"libgtrace.so", "gtrace/libgtrace-unwind.so"})

    def check(self, install, uninstall, left=()):
        before = contents(self.root)
        self.run_here(*install)
        added = dict(contents(self.root).items() - before.items())
        self.assertEqual(added.keys() & before.keys(), set())
        self.assertEqual({path.relative_to(self.root).parts[0] for path in added
                          if ".so" in path.suffixes}, {"libexec"})
        self.check_tracing()
        self.run_here(*uninstall)
        self.assertEqual({str(path.relative_to(self.root))
                          for path, _ in contents(self.root).items() ^ before.items()}, set(left))

    def check_pip(self, *options):
        self.check(["python", *PIP, *INSTALL, *options],
                   ["python", *PIP, "uninstall", "-y", "gtrace"])

    def test_in_a_venv(self):
        self.run_here(PYTHON, "-m", "venv", self.root)
        self.check_pip()

    def test_in_a_venv_with_uv(self):
        """uv keeps its lock, and removes no directory outside site-packages."""
        self.run_here(UV, "venv", "--offline", "--python", PYTHON, self.root)
        self.check([UV, "pip", *INSTALL, "--python", self.root],
                   [UV, "pip", "uninstall", "gtrace", "--python", self.root],
                   left=[".lock", "libexec", "libexec/gtrace"])

    def test_in_a_conda_environment(self):
        self.run_here(harness.ROOT / "packaging/setup/conda-create.sh", self.root, "python", "pip")
        self.assertTrue((self.root / "lib/libsqlite3.so").exists())
        self.check_pip()

    def test_for_one_user(self):
        """Another package is there already, or pip would leave the directories that it made."""
        self.env["PYTHONUSERBASE"] = self.root
        packages = Path(self.run_here("python", "-c", "import site; print(site.USER_SITE)")
                        .stdout.strip())
        packages.mkdir(parents=True)
        (packages / "another.py").touch()
        self.check_pip("--user")

    def test_in_a_target_directory_that_is_then_moved(self):
        self.run_here("python", *PIP, *INSTALL, "--target", self.root)
        self.root = self.root.rename(self.directory / "moved: $LIB")
        self.check_tracing(self.root / "bin/gtrace")

    def test_the_tool_uses_its_own_libraries_and_the_program_inherits_no_path_to_them(self):
        self.run_here("python", *PIP, *INSTALL, "--target", self.root)
        bundled = {path.name for path in self.root.glob("libexec/gtrace/*")}
        self.run_here("gtrace", "record", "-o", "t", WORK / "build/examples/driverAdd",
                      LD_LIBRARY_PATH=DRIVER)
        result = self.run_here("gtrace", "stats", "-r", "memory", "t", LD_DEBUG="libs",
                               LD_LIBRARY_PATH=PYTHON.parents[1] / "lib")
        self.assertRegex(result.stdout, r"driverAdd\.c:\d+")
        loaded = {Path(path).resolve() for path in re.findall("calling init: (.*)", result.stderr)
                  if Path(path).name in bundled}
        self.assertEqual(loaded, {self.root / "libexec/gtrace" / name
                                  for name in bundled - {"libgtrace-unwind.so"}})
        variables = self.run_here("gtrace", "record", "env").stdout
        self.assertNotIn("libexec/gtrace", variables)


class Archive(harness.TestCase):
    def test_auditwheel_agrees_with_the_tag(self):
        verdict = " ".join(harness.run([PYTHON, "-m", "auditwheel", "show", WHEEL]).stdout.split())
        needed, = re.findall(r'consistent with the following platform tag: "manylinux_2_(\d+)_',
                             verdict)
        self.assertLessEqual(int(needed), 28)
        self.assertRegex(WHEEL.name, r"-py3-none-manylinux_2_28_\w+\.whl$")

    def test_it_has_the_libraries_and_licences_of_the_tarball(self):
        with tarfile.open(TARBALL) as tarball, zipfile.ZipFile(WHEEL) as wheel:
            packed = [file.name for file in tarball if file.isfile()]
            zipped = [file.filename for file in wheel.infolist() if not file.is_dir()]
            metadata, = (email.message_from_bytes(wheel.read(name)) for name in zipped
                         if name.endswith(".dist-info/METADATA"))

        def under(directory, names):
            return {name.partition(directory)[2] for name in names if directory in name}

        top = TARBALL.name.removesuffix(".tar.gz")
        self.assertEqual(under("/libexec/", zipped), under(f"{top}/lib/", packed))
        self.assertIn("gtrace.rules.yml", under(".dist-info/", zipped))
        licences = under("/doc/gtrace/licences/", packed) | {"LICENSE", "NOTICE.md"}
        self.assertEqual(under(".dist-info/licenses/", zipped), licences)
        self.assertEqual(set(metadata.get_all("License-File")), licences)
