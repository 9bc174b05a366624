"""Builds small code objects and their containers byte by byte, for what no compiler here makes:
older layouts, odd names and damage. They are the fuzzer's first inputs too."""

import io
import struct
import zipfile
import zlib
from typing import Any, NamedTuple, Optional, Sequence
from unittest import mock

EM_X86_64, EM_CUDA, EM_AMDGPU = 62, 190, 224
PROGBITS, SYMTAB, STRTAB, NOTE, NOBITS, CUDA_INFO = 1, 2, 3, 7, 8, 0x70000000
STORE, LOAD = 0x387, 0x983
PTX, CUBIN = 1, 2
LZ4, ZSTD = 0x2000, 0x8000
BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"


class Section(NamedTuple):
    name: bytes
    data: bytes
    type: int = PROGBITS
    info: int = 0
    flags: int = 0
    link: int = 0


class Symbol(NamedTuple):
    name: bytes
    section: int
    size: int = 0
    info: int = 0x12  # a global function
    other: int = 0
    value: int = 0


def padded(data: bytes, step: int) -> bytes:
    return data + bytes(-len(data) % step)


def patched(data: bytes, offset: int, layout: str, value: int) -> bytes:
    return data[:offset] + struct.pack(layout, value) + data[offset + struct.calcsize(layout):]


def elf(machine: int, sections: Sequence[Section], symbols: Sequence[Symbol] = (),
        flags: int = 0, abi: int = 0) -> bytes:
    """The sections are numbered from 1, and their table comes last."""
    names = [b"", b".symtab", b".strtab", *(section.name for section in sections),
             *(symbol.name for symbol in symbols)]
    strings = b"\0".join(names) + b"\0"
    table = bytes(24) + b"".join(
        struct.pack("<IBBHQQ", strings.index(symbol.name + b"\0"), symbol.info, symbol.other,
                    symbol.section, symbol.value, symbol.size) for symbol in symbols)
    count = len(sections) + 3
    body, headers = b"", bytes(64)
    for section in [*sections, Section(b".symtab", table, SYMTAB, link=count - 1),
                    Section(b".strtab", strings, STRTAB)]:
        headers += struct.pack("<IIQQQQIIQQ", strings.index(section.name + b"\0"), section.type,
                               section.flags, 0, 64 + len(body), len(section.data), section.link,
                               section.info, 4, 24 if section.type == SYMTAB else 0)
        body += b"" if section.type == NOBITS else padded(section.data, 8)
    return struct.pack("<4s5B7xHHIQQQI6H", b"\x7fELF", 2, 1, 1, 0, abi, 2, machine, 1, 0, 0,
                       64 + len(body), flags, 64, 0, 0, 64, count, count - 1) + body + headers


def record(attribute: int, *words: int) -> bytes:
    """Like ptxas, it lets the length wrap round."""
    data = struct.pack(f"<{len(words)}I", *words)[:4 * len(words) % 0x10000]
    return struct.pack("<BBH", 4, attribute, len(data)) + data


def cubin(name: bytes = b"kernel", sm: int = 80, registers: int = 40, shared: int = 400,
          frame: int = 0, toolkit: int = 130, spills: Sequence[int] = (), spill_kind: int = 1,
          own_records: bytes = b"", callee: bytes = b"") -> bytes:
    """One kernel with 2 barriers. `spills` are opcodes, each of an instruction that moves 4 bytes.
    `callee` is the code of a function that was compiled into it.

    Before CUDA 12.6 spills are not listed, and here the registers are only in the text's header.
    """
    is_old = toolkit < 126
    text = b"".join((opcode | 4 << 73).to_bytes(16, "little") for opcode in spills) + bytes(16)
    module = record(0x11, 1, frame) + record(0x12, 1, frame)
    own = record(0x37, toolkit)
    if not is_old:
        module += record(0x2f, 1, registers)
        own += struct.pack("<BBH", 2, 0x4c, 2)
    if spills and not is_old:
        own += record(0x55, *(word for i in range(len(spills)) for word in (spill_kind, 16 * i)))
    symbols = [Symbol(name, 1, len(text), other=0x10)]
    if callee:
        symbols.append(Symbol(b"$callee", 1, len(callee), value=len(text)))
    return elf(EM_CUDA, [
        Section(b".text." + name, text + callee, info=(registers << 24 if is_old else 0) | 1,
                flags=(2 << 20 if is_old else 0) | 6),
        Section(b".nv.info", module, CUDA_INFO),
        Section(b".nv.info." + name, own + own_records, CUDA_INFO, info=1),
        Section(b".nv.shared." + name, bytes(shared), NOBITS, info=1),
        Section(b".nv.constant0." + name, bytes(360), NOBITS, info=1),
    ], symbols, sm if is_old else sm << 8, 7 if is_old else 8)


def stack_move(opcode: int, size: int) -> bytes:
    """An instruction that adds a constant to the stack pointer."""
    return struct.pack("<HBBi8x", 0x7000 | opcode, 1, 1, size)


def ptx(name: bytes = b"kernel") -> bytes:
    return b".version 8.0\n.target sm_80\n.visible .entry " + name + b"()\n{\n\tret;\n}\n"


def msgpack(value: Any) -> bytes:
    if isinstance(value, dict):
        return struct.pack(">BH", 0xde, len(value)) + b"".join(
            msgpack(key) + msgpack(item) for key, item in value.items())
    if isinstance(value, list):
        return struct.pack(">BH", 0xdc, len(value)) + b"".join(map(msgpack, value))
    if isinstance(value, int):
        return struct.pack(">BQ", 0xcf, value)
    data = value.encode() if isinstance(value, str) else value
    return struct.pack(">BH", 0xda, len(data)) + data


def hsaco(name: bytes = b"kernel", target: Optional[str] = "gfx906", processor: int = 0x2f,
          metadata: Optional[bytes] = None, **changes: Any) -> bytes:
    """One kernel. A change to None leaves that field out."""
    fields = {"name": name, "sgpr_count": 14, "vgpr_count": 40, "group_segment_fixed_size": 400,
              "private_segment_fixed_size": 0, "kernarg_segment_size": 24, "wavefront_size": 64,
              "max_flat_workgroup_size": 256, "sgpr_spill_count": 0, "vgpr_spill_count": 0,
              **changes}
    root: dict[str, Any] = {
        "amdhsa.kernels": [{f".{key}": item for key, item in fields.items() if item is not None}]}
    if target:
        root["amdhsa.target"] = f"amdgcn-amd-amdhsa--{target}"
    body = msgpack(root) if metadata is None else metadata
    note = struct.pack("<III8s", 7, len(body), 32, b"AMDGPU") + padded(body, 4)
    return elf(EM_AMDGPU, [Section(b".text", bytes(8)), Section(b".rodata", bytes(64)),
                           Section(b".note", note, NOTE)],
               [Symbol(name, 1, 8), Symbol(name + b".kd", 2, 64, info=0x11)], processor, 2)


def zstd_frame(data: bytes) -> bytes:
    """Two stored blocks. They part the data's magic, which compressing would hide too."""
    return struct.pack("<IBI", 0xfd2fb528, 0xa0, len(data)) + b"".join(
        (len(block) << 3 | is_last).to_bytes(3, "little") + block
        for is_last, block in enumerate([data[:2], data[2:]]))


def lz4_block(data: bytes) -> bytes:
    """Literals alone, of which there must be 15 or more."""
    return b"\xf0" + b"\xff" * ((len(data) - 15) // 255) + bytes([(len(data) - 15) % 255]) + data


def entry(data: bytes, kind: int = CUBIN, sm: int = 80, flags: int = 0) -> bytes:
    packed = zstd_frame(data) if flags & ZSTD else lz4_block(data) if flags & LZ4 else data
    payload = padded(packed, 8)
    return struct.pack("<HHIQI8xI8xQ8xQ", kind, 0x101, 64, len(payload), len(packed), sm, flags,
                       len(data)) + payload


def fatbin(*entries: bytes) -> bytes:
    return struct.pack("<IHHQ", 0xba55ed50, 1, 16, sum(map(len, entries))) + b"".join(entries)


def bundle(codes: dict[str, bytes]) -> bytes:
    """`codes` are by their targets."""
    parts = {b"host-x86_64-unknown-linux--": b"",
             **{f"hipv4-amdgcn-amd-amdhsa--{target}".encode(): code
                for target, code in codes.items()}}
    table = BUNDLE_MAGIC + struct.pack("<Q", len(parts))
    offset = len(table) + sum(24 + len(name) for name in parts)
    for name, code in parts.items():
        table += struct.pack("<QQQ", offset, len(code), len(name)) + name
        offset += len(code)
    return table + b"".join(parts.values())


def compressed_bundle(plain: bytes, version: int = 2, method: str = "zstd") -> bytes:
    packed = zstd_frame(plain) if method == "zstd" else zlib.compress(plain)
    sizes = (struct.pack("<I", len(plain)) if version == 1 else
             struct.pack("<II", 24 + len(packed), len(plain)) if version == 2 else
             struct.pack("<QQ", 32 + len(packed), len(plain)))
    return b"CCOB" + struct.pack("<HH", version, method == "zstd") + sizes + bytes(8) + packed


def program(section: bytes, *containers: bytes) -> bytes:
    return elf(EM_X86_64, [Section(section, b"".join(padded(one, 64) for one in containers))])


def program_with_data(*parts: bytes) -> bytes:
    return elf(EM_X86_64, [Section(b".rodata", b"other data".join([b"", *parts, b""]), flags=2)])


def archive(members: dict[str, bytes]) -> bytes:
    return b"!<arch>\n" + b"".join(
        f"{name + '/':16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n".encode() + padded(data, 2)
        for name, data in members.items())


def wheel(members: dict[str, bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, contents in members.items():
            archive.writestr(zipfile.ZipInfo(name), contents, method)
    return data.getvalue()


def wheel64(members: dict[str, bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    """A wheel in the form that one of more than 4 GiB has."""
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 3):
        return wheel(members, method)


def samples() -> dict[str, bytes]:
    """A sound file of each kind. Every kernel in them is called `kernel`."""
    spilling = cubin(frame=8, spills=[STORE, LOAD], own_records=record(0x05, 256, 1, 1),
                     callee=stack_move(0x810, -16))
    plain = bundle({"gfx906": hsaco(), "gfx90a:xnack-": hsaco(target="gfx90a", agpr_count=4)})
    fat = fatbin(entry(spilling), entry(ptx(), PTX, flags=ZSTD))
    return {
        "cubin": spilling, "old-cubin": cubin(sm=70, toolkit=110), "ptx": ptx(),
        "hsaco": hsaco(reqd_workgroup_size=[64, 2, 1]), "fatbin": fat,
        "lz4": fatbin(entry(cubin(sm=90, shared=2048), sm=90, flags=LZ4)), "bundle": plain,
        **{f"bundle-{version}-{method}": compressed_bundle(plain, version, method)
           for version in (1, 2, 3) for method in ("zstd", "zlib")},
        "cuda-program": program(b".nv_fatbin", fat, fat),
        "hip-program": program(b".hip_fatbin", compressed_bundle(plain), plain),
        "data-program": program_with_data(fat, compressed_bundle(plain), plain),
        "archive": archive({"a.o": program(b"__nv_relfatbin", fat), "b.hsaco": hsaco()}),
        "wheel": wheel({"a/__init__.py": b"", "a/b.so": program(b".nv_fatbin", fat)}),
        "wheel-stored": wheel({"a.py": b"pass", "b.hsaco": hsaco()}, zipfile.ZIP_STORED),
        "wheel-64": wheel64({"a.py": b"pass", "b.ptx": ptx()}),
    }
