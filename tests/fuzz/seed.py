"""Usage: seed.py DIRECTORY. Writes the fuzzer's first inputs; reader_fuzz.c has their layout."""

import shutil
import sys
from pathlib import Path

RECORDS_IN_FRAME, RECORDS_IN_BUFFER, COLUMNS, MISSING_FRAME = 0, 1, 2, 7


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def record(type_number: int, *numbers: int, texts: tuple[bytes, ...] = ()) -> bytes:
    """Numbers that are left out are 0. All of the record's texts must be given."""
    return b"".join([*(varint(value) for value in (type_number - 1, len(numbers), *numbers)),
                     *(varint(len(text)) + text for text in texts)])


def piece(kind: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    return bytes([kind]) + len(body).to_bytes(2, "little") + body


def call(number: int) -> bytes:
    return record(12, number, 2, 1, 10_000 * number, 2000, 0, 0, 55 + number % 2)


def copies(number: int, count: int, timing: int = 0, flags: int = 0) -> bytes:
    return (call(number) + record(14, number, 4, count, timing, flags, 0) +
            count * record(16, number, 64, 1, 3, 0, 0, 0, 0))


def launch(number: int, timing: int = 0, flags: int = 0) -> bytes:
    return (call(number) + record(14, number, 4, 1, timing, flags, 0) +
            record(15, number, 0, 1, 1, 1, 32, 1, 1, 0, 2, 0, 0, 0))


def replay(number: int) -> bytes:
    names = (b"gpu__time_duration.sum", b"launch__grid_size", b"sm__cycles_active.avg")
    metrics = [record(39, 40 + i, 1, texts=(name, b"ns")) for i, name in enumerate(names)]
    values = [record(41, number, 40 + i, 0x40f0 << 48) for i in range(len(names))]
    return b"".join([*metrics, record(40, number, 2, 0xff, len(names)), *values,
                     launch(number, timing=8, flags=6)])


def main() -> None:
    directory = Path(sys.argv[1])
    directory.mkdir(parents=True, exist_ok=True)
    definitions = (record(3, 1, 1, 1, 1, texts=(b"f",)) + record(5, 2, 40, texts=(b"",)) +
                   record(8, 3, 0, 0, 1, 0) + record(9, 4, 3, 7, 0, 0))
    work = copies(1, 1) + copies(2, 2, flags=6) + copies(3, 1, timing=1) + copies(4, 1)
    waits = (call(5) + record(21, 5, 4, 9) + call(6) + record(22, 6, 0, 0, 9) +
             call(7) + record(22, 7, 3, 0, 0))
    readings = (record(27, 3, 1000, 5000, 100) + record(26, 1, 0, 15_000) +
                record(26, 2, 1, 16_000) + record(26, 2, 0, 18_000) +
                record(27, 3, 900_000_000, 900_005_000, 100) + record(13, 8, 2, 1, 80_000))
    chain = launch(1, timing=7) + launch(2, flags=32) + launch(3, timing=7) + launch(4, timing=5)
    plan = record(31, 20, 1, 2, 0) + record(32, 21, 20, 0, 0, 1, *[1] * 13)
    graph = (call(5) + record(14, 5, 4, 1, 0, 2, 0) + record(19, 5, 9, 20, 1) +
             record(26, 5, 3, 20_000) + record(26, 5, 3, 25_000) + record(26, 5, 0, 26_000))
    process = record(1, 30, 1, 1, 0, 1, 1, 0, 4, texts=(b"",) * 3)
    python = (record(44, 50, texts=(b"/a/train.py", b"step")) + record(45, 51, 0, 50, 10) +
              record(45, 52, 51, 50, 20) + record(46, 53, texts=(b"aten::mm",)) +
              record(47, 55, 52, 53) + record(47, 56, 0, 53, 53, 52, 51, 2))
    tensors = (record(48, 60, 0, 9, 4, 900, 800, 5000, 1) + record(49, 61, 0, 5000, 700, 800, 8) +
               record(50, 62, 61, 55, 600) + record(49, 63, 0, 6000, 700, 800, 9, 1, 500, 56) +
               record(50, 64, 63, 55, 600, 5, 1, 2, 8, 4000))
    seeds = {
        "python": piece(RECORDS_IN_FRAME, definitions, python, tensors, launch(1), launch(2), waits,
                        readings),
        "modes": piece(RECORDS_IN_FRAME, process, definitions, plan, chain, graph, readings),
        "counters": piece(RECORDS_IN_FRAME, definitions, replay(1)),
        "nothing to show": piece(RECORDS_IN_FRAME, definitions, replay(1).replace(b"__", b"_x")),
        "closed": piece(RECORDS_IN_FRAME, definitions, work, waits, readings),
        "killed": (piece(RECORDS_IN_FRAME, definitions, record(29, 1, 0)) +
                   piece(RECORDS_IN_BUFFER, b"\1", varint(1800), work) +
                   piece(RECORDS_IN_BUFFER, b"\2\0", readings)),
        "gap": (piece(RECORDS_IN_FRAME, work) + piece(MISSING_FRAME, b"\1") +
                piece(RECORDS_IN_FRAME, definitions, readings)),
        "columns": piece(COLUMNS, bytes([2, 0, 0, 2, 12, 0, 2, 12, 12, 2, 2])),
    }
    for name, content in seeds.items():
        (directory / name).write_bytes(content)
    for trace in (Path(__file__).parent.parent / "traces").glob("*.gtrace"):
        shutil.copy(trace, directory)


if __name__ == "__main__":
    main()
