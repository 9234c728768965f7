"""Derives two files from the public headers: the API reference, and the list of what built programs rely on.

Usage: python scripts/interface.py

The list only gains lines. Once released, a line must stay true, and tests/package/test_compatibility.py checks that.
"""

import json
import re
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PROMISES = Path("tests/package/interface.txt")
REFERENCE = Path("docs/api.md")
# These have no `size`, but may grow all the same, since only the library makes them.
MADE_BY_THE_LIBRARY = {"talus_finding", "talus_kernel_parameter", "talus_kernel_signature"}

Node = dict[str, Any]  # of clang's syntax tree


def headers(root: Path) -> list[Path]:
    """talus.h comes first, since it has the rules, and the kernel dialect last."""
    folder = root / "include/talus"
    order = {"talus.h": 0, "kernel.h": 2}
    return sorted(folder.rglob("*.h"), key=lambda path: (path.parent != folder, order.get(path.name, 1), path))


def members(node: Node, kind: str) -> list[Node]:
    return [inner for inner in node.get("inner", []) if inner["kind"] == kind]


def first_value(node: Node) -> int:
    return int(node["value"]) if "value" in node else first_value(node["inner"][0])


def struct_facts(node: Node) -> Iterator[str]:
    """The fields' order and types decide the layout, on any processor."""
    fields = members(node, "FieldDecl")
    for place, field in enumerate(fields):
        yield f"field {node['name']} {place:02} {field['name']}: {field['type']['qualType']}"
    if fields and fields[0]["name"] != "size" and node["name"] not in MADE_BY_THE_LIBRARY:
        yield f"fixed {node['name']}: {len(fields)} fields"


def enum_facts(node: Node) -> Iterator[str]:
    value = -1
    for constant in members(node, "EnumConstantDecl"):
        value = first_value(constant) if "inner" in constant else value + 1
        if constant["name"].startswith("TALUS_"):
            yield f"value {constant['name']}: {value}"


def facts(root: Path) -> set[str]:
    """A line for each function, callback type, field and enumerator."""
    names = [path.name for path in (root / "include/talus").glob("*.h") if path.name != "kernel.h"] + ["kernel/file.h"]
    command = ["clang", "-xc", "-fsyntax-only", "-Xclang", "-ast-dump=json", "-Iinclude", "-"]
    source = "".join(f"#include <talus/{name}>\n" for name in names)
    found: set[str] = set()
    for node in json.loads(subprocess.check_output(command, input=source, text=True, cwd=root))["inner"]:
        name, kind, written = node.get("name", ""), node["kind"], node.get("type", {}).get("qualType", "")
        if kind == "EnumDecl":
            found.update(enum_facts(node))
        elif not name.startswith("talus_"):
            continue
        elif kind == "RecordDecl":
            found.update(struct_facts(node))
        elif kind == "FunctionDecl":
            found.add(f"{'inline' if node.get('inline') else 'function'} {name}: {written}")
        elif kind == "TypedefDecl" and not written.endswith(f" {name}"):
            found.add(f"type {name}: {written}")
    return found


def prose(comment: str) -> str:
    """Markdown for a comment's text. One that is laid out with spaces is shown as it stands."""
    lines = [re.sub(r"^ \*( |$)", "", line) for line in comment.strip().splitlines()]
    text = "\n".join(lines).strip()
    if len(lines) > 1 and "    " in text:
        return f"```text\n{text}\n```"
    return re.sub(r"(?<!\w)docs/([\w-]+\.md)", r"[\1](\1)", escaped(text))


def escaped(text: str) -> str:
    return "`".join(part if i % 2 else re.sub(r"([*<])", r"\\\1", part) for i, part in enumerate(text.split("`")))


COMMENT = r"/\*((?:(?!\*/).)*)\*/"
DECLARATION = re.compile(
    rf"(?:^{COMMENT}\n)?^(?:TALUS_API |static inline (?=[^(]*\btalus_\w+[^\W_]\())([^;{{]*)(?:; *{COMMENT}|[;{{])",
    re.MULTILINE | re.DOTALL,
)
TYPE = re.compile(r"(?:^typedef [^;(){]*?|^typedef [^;(]*\(\*|} )(talus_\w*[^\W_])[;)]", re.MULTILINE)
MACRO = re.compile(r"^#define ((?:TALUS|talus)_\w*[^\W_])\b(?<!_H)(?<!TALUS_API)", re.MULTILINE)


def section(root: Path, header: Path) -> Iterator[str]:
    text, name = header.read_text(encoding="utf-8"), header.relative_to(root / "include")
    opening = re.match(COMMENT, text, re.DOTALL)
    if not opening:
        raise ValueError(f"{header}: it does not open with a comment that says what it is for")
    yield f"## [{name}](../include/{name})\n\n{prose(opening[1])}\n"
    for title, pattern in ("Types", TYPE), ("Macros", MACRO):
        if names := dict.fromkeys(pattern.findall(text)):
            yield textwrap.fill(f"{title}: {', '.join(f'`{name}`' for name in names)}.", 120) + "\n"
    calls = []
    for before, declaration, after in DECLARATION.findall(text[opening.end() :]):
        signature = " ".join(declaration.split()).removeprefix("talus_status ")
        comment = prose(" ".join(re.sub(r"\n \*", " ", f"{before} {after}").split()))
        calls.append(f"- `{signature}`" + (f"\n  {comment}" if comment else ""))
    if calls:
        yield "\n".join(calls) + "\n"


def reference(root: Path) -> str:
    opening = (
        "# API reference\n\n"
        "`scripts/interface.py` writes this page from the headers, which also explain each struct's fields.\n"
        "[c-api.md](c-api.md) is the guide. A function gives a `talus_status` unless another type is shown.\n"
    )
    return "\n".join([opening, *(part for header in headers(root) for part in section(root, header))])


def promises(root: Path) -> set[str]:
    return set((root / PROMISES).read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    (ROOT / REFERENCE).write_text(reference(ROOT), encoding="utf-8")
    (ROOT / PROMISES).write_text(
        "".join(f"{line}\n" for line in sorted(promises(ROOT) | facts(ROOT))), encoding="utf-8"
    )
