"""What only aarch64 has: guarded branches, signed return addresses and larger pages."""

import signal

import harness
import test_stacks

GUARDED = harness.BUILD / "tests/platform/guarded"
PAGE_BYTES = 64 << 10


class Aarch64(test_stacks.StackCase):
    def test_dlsym_begins_with_a_landing_pad(self):
        self.run_traced(GUARDED)
        self.run_traced(GUARDED, "past it", status=-signal.SIGILL)

    def test_stacks_through_signed_and_frameless_code(self):
        for flags in (["-mbranch-protection=standard"], ["-fomit-frame-pointer"],
                      ["-mbranch-protection=standard", "-fomit-frame-pointer"]):
            with self.subTest(flags):
                trace = self.trace(self.build("-g", *flags), 1)
                self.assertEqual(self.sites(trace), test_stacks.SITES)

    def test_buffers_are_mapped_from_the_file_with_large_pages(self):
        program = self.build(source=test_stacks.with_main("""
            simulate(100);
            printf("%ld\\n", sysconf(_SC_PAGESIZE));
            fflush(stdout);
            raise(SIGKILL);"""))
        trace = self.trace(program, env={"QEMU_PAGESIZE": PAGE_BYTES}, status=-signal.SIGKILL)
        if int(self.result.stdout) != PAGE_BYTES:
            self.skipTest("this qemu cannot change the size of a page")
        self.assertEqual(trace.kernels(), {"_Z4stepi": 100})
        self.assertEqual(trace.state["damaged_chunks"], 0)
