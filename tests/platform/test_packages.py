"""The tarball and the .deb, used outside the checkout."""

import contextlib
import hashlib
import os
import pty
import re
import shutil
import subprocess
import sys
import tarfile
import unittest
from pathlib import Path

import harness

WORK = harness.BUILD.parent
BUILD = WORK.parent
SYSROOT, = WORK.glob("environment/*-conda-linux-gnu/sysroot")
TARBALL = max(BUILD.glob("gtrace-*.tar.gz"), key=lambda path: path.stat().st_mtime)
DEB = max(BUILD.glob("gtrace_*.deb"), key=lambda path: path.stat().st_mtime)
PROGRAM, DRIVER = WORK / "build/examples/driverAdd", WORK / "build/sim"
ENTER = 'mount --rbind /proc "$0/proc" && exec chroot "$0" "$@"'
LOADS_LIBUNWIND = """
import ctypes, time
driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
driver.cuInit(0)
driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
for _ in range(500):
    if "unwind" in (maps := open("/proc/self/maps").read()):
        break
    time.sleep(0.01)
print(maps)
ctypes.CDLL("libunwind.so.8")
"""
TABLE = r"(?s)GPU activities:.*\[CUDA memcpy HtoD\].*API calls:"


def digests(root):
    return {str(path.relative_to(root)): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in root.rglob("*") if path.is_file() and "man1" not in path.parts
            and path.name != "copyright"}


def run_in_terminal(command):
    """Returns what the command showed. It gets a q once it shows how to quit."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs,
                               env=harness.environment({"TERM": "vt100"}))
    os.close(theirs)
    shown = b""
    with open(ours, "r+b", buffering=0) as screen, contextlib.suppress(OSError):
        while piece := screen.read(1 << 16):
            if b"quit" in (shown := shown + piece):
                screen.write(b"q")
    process.wait()
    return shown.decode()


class Packages(harness.TestCase):
    def unpack(self, place):
        with tarfile.open(TARBALL) as archive:
            self.assertEqual({(file.uid, file.mode & 0o026) for file in archive}, {(0, 0o004)})
        harness.run(["tar", "xf", TARBALL, "-C", self.directory])
        return (self.directory / TARBALL.name.removesuffix(".tar.gz")).rename(place)

    def test_the_tarball_uses_its_own_libraries_wherever_it_is(self):
        for name in ("elsewhere", "a b"):
            gtrace = self.unpack(self.directory / name) / "bin/gtrace"
            (self.directory / "libunwind.so.8").touch()  # hides the system's
            env = {"LD_LIBRARY_PATH": f"{self.directory}:{DRIVER}", "LD_DEBUG": "libs",
                   "TMPDIR": self.directory}
            loads = harness.run([gtrace, "record", "-f", "-o", "t", PROGRAM], env=env,
                                cwd=self.directory).stderr
            result = harness.run([gtrace, "stats", "-r", "memory", "t"], env=env,
                                 cwd=self.directory)
            self.assertRegex(result.stdout, r"driverAdd\.c:\d+")
            loaded = re.findall(r"calling init: (.*(?:unwind|/lib(?:dw|elf|sqlite3|z|zstd))\.so.*)",
                                loads + result.stderr)
            self.assertEqual(len({path.rpartition("/")[2] for path in loaded}), 6)
            self.assertEqual({Path(path).resolve().parent for path in loaded},
                             {self.directory / name / "lib/gtrace"})

    def test_the_program_never_gets_the_bundled_libunwind_for_its_own(self):
        gtrace = self.unpack(self.directory / "tree") / "bin/gtrace"
        (self.directory / "libunwind.so.8").touch()
        maps = harness.run([gtrace, "record", "-o", "t", sys.executable, "-c", LOADS_LIBUNWIND],
                           env={"LD_LIBRARY_PATH": f"{self.directory}:{DRIVER}"},
                           cwd=self.directory, status=1)
        self.assertIn("libgtrace-unwind.so", maps.stdout)
        self.assertIn("libunwind.so.8: file too short", maps.stderr)

    def test_the_tarball_needs_only_glibc_2_28(self):
        self.need(["unshare", "-rm", "true"], "no user namespaces")
        root = self.directory / "root"
        for name in ("lib64", "proc", "tmp"):
            (root / name).mkdir(parents=True)
        (root / "lib").symlink_to("lib64")
        for pattern in ("ld-linux*", "libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0",
                        "librt.so.1"):
            shutil.copy(next(SYSROOT.glob(f"lib64/{pattern}")), root / "lib64")
        self.unpack(root / "opt")
        shutil.copy(DRIVER / "libcuda.so.1", root / "lib64")
        shutil.copy(PROGRAM, root)
        shutil.copy(WORK / "build/tests/programs/named_kernels", root)

        def inside(*words, status=0):
            return harness.run(["unshare", "-rm", "sh", "-c", ENTER, root, *words], status=status)

        self.assertIn("version 2.28", inside("/lib64/libc.so.6").stdout)
        self.assertRegex(inside("/opt/bin/gtrace", "record", "--stats", "-o", "t",
                                "/driverAdd").stdout, TABLE)
        self.assertRegex(inside("/opt/bin/gtrace", "stats", "-r", "memory", "t").stdout,
                         r"driverAdd\.c:\d+")
        for kind in ("sqlite", "perfetto", "html"):
            inside("/opt/bin/gtrace", "export", "-t", kind, "t")
        inside("/opt/bin/gtrace", "record", "-o", "k", "/named_kernels", "abort", 3, "_Z1kPf",
               status=-6)
        self.assertRegex(inside("/opt/bin/gtrace", "stats", "k").stdout, r" 3 .* k\(float\*\)")

        # conda's ncurses does not read a distribution's descriptions of terminals by itself.
        top = ["unshare", "-rm", "sh", "-c", ENTER, root, "/opt/bin/gtrace", "top", "t"]
        self.assertIn("no description of the terminal", run_in_terminal(top))
        (root / "usr/share/terminfo/v").mkdir(parents=True)
        shutil.copy(next(WORK.glob("environment/share/terminfo/*/vt100")),
                    root / "usr/share/terminfo/v")
        self.assertRegex(run_in_terminal(top), "(?s)Kernels.*quit")

    def test_every_bundled_library_has_its_notice(self):
        tree = self.unpack(self.directory / "tree")
        owners = {"libbz2": "bzip2", "libdw": "elfutils", "libelf": "elfutils", "liblz4": "lz4-c",
                  "libz": "libzlib", "libzstd": "zstd", "libsqlite3": "libsqlite",
                  "libgtrace-unwind": "libunwind", "libncursesw": "ncurses", "libtinfow": "ncurses"}
        notices = {path.name.rpartition("-")[0] for path in tree.glob("share/doc/*/licences/*")
                   if "sqlite" in path.name or [*path.glob("COPYING*"), *path.glob("**/LICENSE*")]}
        names = [path.name.partition(".")[0] for path in tree.glob("lib/gtrace/*")]
        self.assertGreaterEqual(len(names), 8)
        self.assertEqual([name for name in names if owners.get(name, name) not in notices], [])

    @unittest.skipUnless(shutil.which("dpkg"), "no dpkg")
    def test_dpkg_installs_the_same_files_and_removes_them(self):
        root = self.directory / "root"
        (root / "var/lib/dpkg/updates").mkdir(parents=True)
        dpkg = ["dpkg", f"--root={root}", f"--log={self.directory}/log",
                "--force-depends,not-root,bad-path"]
        harness.run([*dpkg, "--install", DEB])
        self.assertEqual(digests(root / "usr"), digests(self.unpack(self.directory / "tree")))
        result = harness.run([root / "usr/bin/gtrace", "record", "--stats", PROGRAM],
                             env={"LD_LIBRARY_PATH": DRIVER}, cwd=self.directory)
        self.assertRegex(result.stdout, TABLE)
        harness.run([*dpkg, "--purge", "gtrace"])
        self.assertFalse((root / "usr").exists())
