"""Checks that the product's includes follow the table of folders in docs/architecture.md, and that
no modules include each other in a cycle. A module is a .c file together with its header.

Usage: includes.py ROOT. Prints each violation, and exits with 1 if there is any.
"""

import fnmatch
import graphlib
import os
import re
import sys
from pathlib import Path
from typing import Iterator, NamedTuple

TABLE = "docs/architecture.md"
ROW = re.compile(r"^\| `([\w/]+)/` \|.*\|(.*)\|$", re.MULTILINE)
INCLUDE = re.compile(r'\s*#\s*include(?:_next)?\b\s*(?:([<"])(.*?)[>"])?')


class Allowance(NamedTuple):
    """What a folder may include: the last cell of its row."""

    folders: list[str]
    headers: list[str]  # patterns


def read_table(root: Path) -> dict[str, Allowance]:
    return {folder: Allowance(re.findall(r"`([\w/]+)/`", cell), re.findall(r"`<(.*?)>`", cell))
            for folder, cell in ROW.findall((root / TABLE).read_text(encoding="utf-8"))}


def reach_of(table: dict[str, Allowance], folder: str) -> set[str]:
    """The folders that this folder's row names, the folders that their rows name, and so on."""
    reached: set[str] = set()
    waiting = list(table[folder].folders)
    while waiting:
        name = waiting.pop()
        if name not in reached and name in table:
            reached.add(name)
            waiting += table[name].folders
    return reached


def check_table(root: Path, table: dict[str, Allowance]) -> Iterator[str]:
    if not table:
        yield f"{TABLE}: it has no table of folders"
    for folder, allowance in table.items():
        if not (root / folder).is_dir():
            yield f"{TABLE}: {folder}/ does not exist"
        if folder in reach_of(table, folder):
            yield f"{TABLE}: {folder}/ is in a cycle of folders that include each other"
        for name in allowance.folders:
            if name not in table:
                yield f"{TABLE}: {folder}/ names {name}/, which has no row"


def resolve(root: Path, folder: str, bracket: str, name: str) -> str:
    """The header's path from the root as the compiler finds it, or empty if it is not ours."""
    for start in (folder, ".") if bracket == '"' else (".",):
        if (root / start / name).is_file():
            return os.path.normpath(os.path.join(start, name))
    return ""


def check_include(root: Path, table: dict[str, Allowance], folder: str, bracket: str,
                  name: str) -> Iterator[str]:
    path = resolve(root, folder, bracket, name)
    owners = [owner for owner, allowance in table.items()
              if any(fnmatch.fnmatchcase(name, pattern) for pattern in allowance.headers)]
    if path and os.path.dirname(path) not in {folder, *reach_of(table, folder)}:
        yield f"{folder}/ may not include {path}"
    elif not path and owners and folder not in owners:
        yield f"only {' and '.join(owner + '/' for owner in owners)} may include <{name}>"


def includes_of(root: Path, path: Path) -> Iterator[tuple[int, str, str]]:
    """Each include's line number, opening bracket and name. A macro's has neither of the two."""
    for number, line in enumerate((root / path).read_text(encoding="utf-8").split("\n"), 1):
        found = INCLUDE.match(line)
        if found:
            yield number, found[1] or "", found[2] or ""


def check_file(root: Path, table: dict[str, Allowance], path: Path) -> Iterator[str]:
    folder = str(path.parent)
    if folder not in table:
        yield f"{path}: {folder}/ has no row"
        return
    for number, bracket, name in includes_of(root, path):
        if not name:
            yield f"{path}:{number}: a header that a macro names cannot be checked"
        else:
            for violation in check_include(root, table, folder, bracket, name):
                yield f"{path}:{number}: {violation}"


def check_cycles(root: Path, paths: list[Path]) -> Iterator[str]:
    """Reports one cycle, if there are any."""
    includers: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for path in paths:
        module = str(path.with_suffix(""))
        for _, bracket, name in includes_of(root, path):
            included = os.path.splitext(resolve(root, str(path.parent), bracket, name))[0]
            if included not in ("", module):
                includers.add(included, module)
    try:
        includers.prepare()
    except graphlib.CycleError as error:
        yield f"these modules include each other in a cycle: {' -> '.join(error.args[1])}"


def main() -> int:
    root = Path(sys.argv[1])
    table = read_table(root)
    paths = [path.relative_to(root)
             for top in sorted({folder.partition("/")[0] for folder in table})
             for path in sorted((root / top).rglob("*.[ch]"))]
    violations = list(check_table(root, table))
    for path in paths:
        violations += check_file(root, table, path)
    violations += check_cycles(root, paths)
    if violations:
        print(*violations, f"{TABLE} says what each folder may include.", sep="\n")
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
