"""Reads an export with Perfetto's own trace processor, which `make test` fetches."""

import collections
import shutil
import struct
import subprocess
import unittest
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, Optional

import harness

ENGINE = harness.ROOT / "build/perfetto"
# Method numbers and cell types, from Perfetto's trace_processor.proto.
APPEND, FINALIZE, QUERY = 1, 2, 3
NULL_CELL, INTEGER_CELL, REAL_CELL, TEXT_CELL = 1, 2, 3, 4

Rows = list[tuple[Any, ...]]


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def nested(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def take_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def fields(message: bytes) -> dict[int, list[Any]]:
    """Decodes a protobuf reply by field number. Replies have only varint and bytes fields."""
    found = collections.defaultdict(list)
    at = 0
    while at < len(message):
        tag, at = take_varint(message, at)
        value, at = take_varint(message, at)
        found[tag >> 3].append(message[at:at + value] if tag & 7 == 2 else value)
        at += value if tag & 7 == 2 else 0
    return found


def packed(data: bytes) -> Iterator[int]:
    at = 0
    while at < len(data):
        value, at = take_varint(data, at)
        yield value - (value >> 63 << 64)


def cells_of(batch: dict[int, list[Any]]) -> list[Any]:
    sources: dict[int, Iterator[Any]] = {
        INTEGER_CELL: packed(b"".join(batch[2])),
        REAL_CELL: (real for real, in struct.iter_unpack("<d", b"".join(batch[3]))),
        TEXT_CELL: iter(b"".join(batch[5]).decode().split("\0")),
    }
    return [None if kind == NULL_CELL else next(sources[kind])
            for kind in packed(b"".join(batch[1]))]


def query(path: Path, *statements: str) -> list[Rows]:
    if not ENGINE.is_dir() or not shutil.which("node"):
        raise unittest.SkipTest("Perfetto's engine needs node, and micromamba, mamba or conda")
    requests = [(APPEND, nested(101, path.read_bytes())), (FINALIZE, b""),
                *((QUERY, nested(103, nested(1, sql.encode()))) for sql in statements)]
    # --liftoff-only skips optimising the engine's WebAssembly, which takes longer than the queries.
    result = subprocess.run(
        ["node", "--liftoff-only", Path(__file__).with_name("perfetto_engine.js"), ENGINE],
        input=b"".join(nested(1, b"\x08" + varint(number) + bytes([0x10, method]) + arguments)
                       for number, (method, arguments) in enumerate(requests)),
        capture_output=True, timeout=5 * harness.TIMEOUT_S)
    assert result.returncode == 0, result.stderr.decode(errors="replace")[-3000:]
    tables: list[Rows] = []
    cells: list[Any] = []
    width = 0
    for reply in map(fields, fields(result.stdout)[1]):
        errors = reply[5] + [error for answer in reply[201] + reply[203]
                             for error in fields(answer)[2]]
        assert not errors, errors
        for answer in map(fields, reply[203]):
            width = len(answer[1]) or width
            for batch in map(fields, answer[3]):
                cells += cells_of(batch)
                if any(batch[6]):
                    tables.append([tuple(cells[at:at + width])
                                   for at in range(0, len(cells), width)])
                    cells = []
    assert len(tables) == len(statements), result.stderr.decode(errors="replace")[-3000:]
    return tables


@dataclass
class Slice:
    name: str
    category: str
    start: int
    duration: int
    process: str
    track: str  # the track's name, or else its thread's
    track_id: int
    parent: Optional["Slice"] = field(default=None, repr=False)
    arrows_from: list["Slice"] = field(default_factory=list, repr=False)
    args: dict[str, Any] = field(default_factory=dict)


class Timeline:
    """The slices, flow arrows and counters that Perfetto reads from a file."""

    def __init__(self, path: Path) -> None:
        slices, args, flows, self.counters, self.complaints = query(
            path,
            """SELECT slice.id, slice.parent_id, ifnull(slice.name, ''), category, ts, dur,
                      process.name, ifnull(track.name, thread.name), track_id
               FROM slice JOIN track ON track.id = track_id
               LEFT JOIN thread_track ON thread_track.id = track_id LEFT JOIN thread USING (utid)
               LEFT JOIN process_track ON process_track.id = track_id
               JOIN process ON process.upid = ifnull(thread.upid, process_track.upid)
               ORDER BY ts, depth""",
            """SELECT slice.id, key, coalesce(int_value, real_value, string_value)
               FROM slice JOIN args USING (arg_set_id)""",
            "SELECT slice_out, slice_in FROM flow",
            """SELECT process.name, track.name, ts, value FROM counter
               JOIN process_counter_track AS track ON track.id = track_id JOIN process USING (upid)
               ORDER BY ts""",
            "SELECT name, value FROM stats WHERE value > 0 AND severity != 'info'")
        by_id = {row[0]: Slice(*row[2:]) for row in slices}
        for number, parent, *_ in slices:
            by_id[number].parent = by_id.get(parent)
        for number, key, value in args:
            by_id[number].args[key.partition(".")[2]] = value
        for source, target in flows:
            by_id[target].arrows_from.append(by_id[source])
        self.slices = list(by_id.values())

    def of(self, *categories: str) -> list[Slice]:
        return [each for each in self.slices if each.category in categories]
