"""Checks from the #include lines that each folder uses only folders below it.

Usage: python scripts/check_layers.py [ROOT]
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "include/talus"
FRONT_ENDS = {"cli", "examples", "python"}
# From the bottom up. Folders in one row do not use each other.
ROWS = [
    {PUBLIC},
    {"src/core"},
    {"src/device"},
    {"src/ir", "src/kernel"},
    {"src/ops", "src/algorithms"},
    {"src/plan"},
    {"src/model", "src/optim", "src/sparse"},
    {"src/formats", "src/data", "src/dist"},
    {"src/train", "src/topopt"},
    FRONT_ENDS,
]
HEIGHTS = {folder: height for height, row in enumerate(ROWS) for folder in row}

SYSTEM_FOLDER = "src/core/os"
SYSTEM_HEADER = re.compile(r"(sys|linux)/.*|(dirent|dlfcn|fcntl|glob|poll|pthread|sched|signal|spawn|unistd)\.h")
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
SUFFIXES = {".c", ".h", ".cu", ".cuh", ".cl"}


def folder_of(path: Path) -> str:
    return "/".join(path.parts[: 2 if path.parts[0] in ("src", "include") else 1])


def resolve(root: Path, source: Path, header: str) -> Path | None:
    """The project's file that an #include names, relative to the root."""
    candidates = (Path(os.path.normpath(base / header)) for base in (source.parent, Path("include"), Path("src")))
    return next((path for path in candidates if (root / path).is_file()), None)


def objection(root: Path, source: Path, header: str) -> str | None:
    user, target = folder_of(source), resolve(root, source, header)
    if target is None:
        misplaced = SYSTEM_HEADER.fullmatch(header) and not source.is_relative_to(SYSTEM_FOLDER)
        return f"the system is called from {SYSTEM_FOLDER} alone" if misplaced and user not in FRONT_ENDS else None
    used = folder_of(target)
    if used in (user, PUBLIC):
        return None
    if user in FRONT_ENDS:
        return f"{user} may use {PUBLIC} alone"
    return None if HEIGHTS.get(used, len(ROWS)) < HEIGHTS[user] else f"{used} is not below {user}"


def violations(root: Path) -> Iterator[str]:
    for top in sorted({"include", "src", *FRONT_ENDS}):
        for source in sorted(path.relative_to(root) for path in (root / top).rglob("*") if path.suffix in SUFFIXES):
            if folder_of(source) not in HEIGHTS:
                yield f"{source}: its folder has no row; add one in scripts/check_layers.py"
                continue
            for number, line in enumerate((root / source).read_text(encoding="utf-8").splitlines(), 1):
                if (match := INCLUDE.match(line)) and (reason := objection(root, source, match[1])):
                    yield f"{source}:{number}: includes {match[1]}, but {reason}"


if __name__ == "__main__":
    found = list(violations(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent))
    sys.exit("\n".join(found) or None)
