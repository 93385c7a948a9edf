"""Fails if a folder of MailboatCore uses what a later folder declares.

It goes by names: those of top-level types, and those that a folder's extension adds to `StoreTransaction`. It also
keeps SQL out of the folders that should have none.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

CORE = Path(__file__).resolve().parent.parent / "Sources" / "MailboatCore"
ORDER = ["Support", "JSON", "Schema", "Merge", "Backend", "State", "Database", "Tables", "Replica", "Query", "Sync"]
ORDER += ["Model", "Store"]
WITHOUT_SQL = {"State", "Sync", "Model", "Store"}

COMMENT = re.compile(r"//.*")
TEXT = re.compile(r'"(?:[^"\\\n]|\\[^(])*"')
TYPE = re.compile(r"^(?:\w+ )*(?:struct|class|enum|protocol|actor|typealias) (\w+)", re.MULTILINE)
EXTENSION = re.compile(r"^extension StoreTransaction \{$.*?^\}", re.MULTILINE | re.DOTALL)
MEMBER = re.compile(r"^    (?:package )?(?:var|func) (\w+)", re.MULTILINE)
SQL = re.compile(r'"\s*(SELECT|INSERT|UPDATE|DELETE|PRAGMA) ')


def declared(code: str) -> Iterator[str]:
    yield from TYPE.findall(code)
    for extension in EXTENSION.findall(code):
        yield from (f"transaction.{member}" for member in MEMBER.findall(extension))


def faults(core: Path) -> Iterator[str]:
    files = {file.relative_to(core): COMMENT.sub("", file.read_text()) for file in sorted(core.rglob("*.swift"))}
    if strays := [file for file in files if file.parts[0] not in ORDER]:
        yield from (f"{file}: is in none of the folders {', '.join(ORDER)}" for file in strays)
        return
    homes: dict[str, int] = {}
    for file, code in files.items():
        for name in declared(code):
            homes[name] = min(homes.get(name, len(ORDER)), ORDER.index(file.parts[0]))
    for file, code in files.items():
        folder = file.parts[0]
        nested = set(re.findall(r"^ +(?:\w+ )*(?:struct|class|enum|typealias) (\w+)", code, re.MULTILINE))
        for name in sorted(set(re.findall(r"(?<![.\w])(?:transaction\.\w+|[A-Z]\w+)", TEXT.sub("", code))) - nested):
            if homes.get(name, 0) > ORDER.index(folder):
                yield f"{file}: uses {name}, which belongs to the later folder {ORDER[homes[name]]}"
        if folder in WITHOUT_SQL and SQL.search(code):
            yield f"{file}: holds SQL, which {folder} must not"


def main() -> None:
    if found := list(faults(Path(sys.argv[1]) if len(sys.argv) > 1 else CORE)):
        sys.exit("\n".join(found))
    print("The core's folders are in order.")


if __name__ == "__main__":
    main()
