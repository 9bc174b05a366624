"""`gtrace inspect` on wheels and other zip files."""

import io
import re
import zipfile

import harness
from binaries import archive, bundle, cubin, entry, fatbin, hsaco, patched, program, wheel, wheel64
from inspecting import cells, inspect, rows

CUDA = program(b".nv_fatbin", fatbin(entry(cubin(b"first"))))
MEMBERS = {
    "pkg/": b"", "pkg/__init__.py": b"# Nothing.\n", "pkg/lib/libcuda.so.1": CUDA,
    "pkg/notes.so.txt": b"text",
    "pkg/bin/run": program(b".hip_fatbin", bundle({"gfx906": hsaco(b"second")})),
    "pkg/lib/é b.a": archive({"c.o": cubin(b"third")}),
}
FOUND = [("a.whl(pkg/lib/libcuda.so.1)", "first"), ("a.whl(pkg/bin/run)", "second"),
         ("a.whl(pkg/lib/é b.a)(c.o)", "third")]
METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]


class Stream(io.BytesIO):
    """zipfile writes a member's sizes after its data when it cannot seek."""

    def seek(self, *_):
        raise OSError


class Wheels(harness.TestCase):
    def read(self, data, status=0):
        (self.directory / "a.whl").write_bytes(data)
        result = inspect("-f", "csv", "a.whl", cwd=self.directory, status=status)
        return cells(harness.parse_csv(result.stdout), "File", "Name"), result.stderr

    def test_members_are_named_however_they_are_stored(self):
        for method in METHODS:
            self.assertIn(b"PK\6\6", wheel64(MEMBERS, method))
            for data in [wheel(MEMBERS, method), wheel64(MEMBERS, method)]:
                self.assertEqual(self.read(data), (FOUND, ""))

    def test_a_streamed_file_with_a_comment(self):
        stream = Stream()
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as file:
            file.comment = b"PK\5\6" + 100 * b"x"
            for name, data in MEMBERS.items():
                file.writestr(name, data)
        self.assertIn(b"PK\7\x08", stream.getvalue())
        self.assertEqual(self.read(stream.getvalue()), (FOUND, ""))

    def test_a_wheel_without_gpu_code(self):
        for members in [{}, {"a.py": b"pass"}]:
            self.assertIn("found no GPU code in a.whl", self.read(wheel(members), status=1)[1])

    @harness.not_under("asan", "tsan", because="a sanitizer reserves terabytes of addresses")
    def test_a_member_that_is_larger_than_memory(self):
        path = self.directory / "a.whl"
        path.write_bytes(wheel({"big.so": fatbin(entry(cubin())) + bytes(96 << 20)}))
        result = harness.run(["sh", "-c", 'ulimit -v 65536 && exec "$@"', "sh", harness.GTRACE,
                              "inspect", path])
        self.assertIn("a.whl(big.so), code object 1", result.stdout)

    def test_a_damaged_member_is_named_and_the_rest_are_read(self):
        stored, deflated = [wheel(MEMBERS, method) for method in METHODS]
        name = b"pkg/lib/libcuda.so.1"

        def in_entry(data, offset, layout, value):
            return patched(data, data.rindex(name) - 46 + offset, layout, value)

        for cause, data in [
            ("the checksum is wrong", patched(stored, stored.index(CUDA), "B", 0)),
            ("invalid block type", patched(deflated, deflated.index(name) + len(name), "B", 7)),
            ("its header in the zip file is damaged", in_entry(stored, 42, "<I", 1)),
            ("encrypted", in_entry(stored, 8, "<H", 1)),
            ("compressed by method 14", in_entry(stored, 10, "<H", 14)),
            ("more bytes than the zip file has", in_entry(stored, 20, "<I", 1 << 30)),
            ("expands to less", in_entry(deflated, 24, "<I", 1 << 20)),
        ]:
            found, errors = self.read(data, status=1)
            self.assertEqual(found, FOUND[1:], cause)
            self.assertRegex(errors, rf"{re.escape(FOUND[0][0])}: .*{cause}")

    def test_a_damaged_directory(self):
        data = wheel(MEMBERS)
        found, errors = self.read(patched(data, data.rindex(b"PK\1\2"), "B", 0), status=1)
        self.assertEqual(found, FOUND[:2])
        self.assertIn("directory is damaged at byte", errors)

    def test_no_cut_goes_unnoticed(self):
        data = wheel64(MEMBERS)
        paths = [self.directory / str(size) for size in range(len(data) - 1, 4, -13)]
        for path in paths:
            path.write_bytes(data[:int(path.name)])
        self.assertEqual(inspect(*paths, status=1).stderr.count("the zip file is cut short"),
                         len(paths))

    def test_nowhere_to_unpack(self):
        (self.directory / "a.whl").write_bytes(wheel(MEMBERS))
        result = harness.run([harness.GTRACE, "inspect", "a.whl"], cwd=self.directory, status=1,
                             env={"TMPDIR": str(self.directory / "none")})
        self.assertRegex(result.stderr, "cannot unpack .*/none: No such file.*TMPDIR")

    def test_a_member_s_name_leads_nowhere(self):
        (self.directory / "a.whl").write_bytes(wheel({"../\x1b[2J.cubin": cubin()}))
        result = inspect("--extract", "out", "a.whl", cwd=self.directory)
        self.assertIn(r"a.whl(../\x1b[2J.cubin), code object 1", result.stdout)
        self.assertEqual(cells(rows(self.directory / "out/a.whl.1.sm_80.cubin"), "Name"),
                         [("kernel",)])
