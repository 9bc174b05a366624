"""Checks that every command, option and other name of a release still exists. See
docs/compatibility.md."""

import harness
import interface

RELEASED = harness.ROOT / "tests/traces/interface.txt"


def missing(old, new):
    """Returns the lines of `old` that `new` lacks. A report's line still counts as present if it
    has gained columns at its end."""
    return [line for line in old if not any(f"{other},".startswith(f"{line},") for other in new)]


class Interface(harness.TestCase):
    def test_nothing_released_is_gone(self):
        released = RELEASED.read_text(encoding="utf-8").splitlines()
        self.assertIn("option stats --print-gpu-trace", released)
        self.assertEqual(missing(released, interface.lines()), [])

    def test_a_column_may_only_be_added_at_the_end(self):
        old = ["report r A,B"]
        self.assertEqual(missing(old, ["report r A,B,C"]), [])
        for columns in ("A", "A,C,B", "A,Bytes"):
            self.assertEqual(missing(old, [f"report r {columns}"]), old)


if __name__ == "__main__":
    kept = RELEASED.read_text(encoding="utf-8").splitlines()
    now = interface.lines()
    RELEASED.write_text("\n".join(sorted({*now, *missing(kept, now)})) + "\n", encoding="utf-8")
