"""Checks that every table and column of a release's committed stores still exists.

A small program, made of OpenStore.swift and the tests' ReleasedApp.swift, is linked with today's code. It opens
a copy of each store, which shows a migration that renames or drops something. It also makes a new store, which shows
an edit to a released step of the format, since no old store runs that step again.
"""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from blocks import ROOT
from release import BUILD, Release, empty_folder, run, search_paths

# SQLite names its own tables, and those behind a full-text index.
COLUMNS = """
    SELECT tables.name, columns.name FROM pragma_table_list AS tables, pragma_table_xinfo(tables.name) AS columns
    WHERE tables.type IN ('table', 'virtual') AND tables.name NOT GLOB 'sqlite_*' AND columns.hidden != 1
"""
# Each collection has a numbered table, and some get theirs on first use. So a new store may lack all but the first.
LATER_COLLECTION = re.compile(r"records_(?!1$)\d+$")


def breaks(release: Release) -> list[str]:
    stores = sorted(release.root.glob("Tests/Releases/*/"))
    if not stores:
        return ["The release has no store in Tests/Releases."]
    scratch = empty_folder("storage")
    opener = build_opener(scratch)
    run(opener, scratch / "new", purpose="make a new store")
    in_new_store = columns_by_table(scratch / "new")

    found = []
    for store in stores:
        # Even reading a database can change its files, so the release's own are only ever copied.
        copy = shutil.copytree(store, scratch / store.name)
        released = columns_by_table(copy)
        if not released:
            found.append(f"No tables were found in the release's {store.name}.")
        expected = {
            table: columns
            for table, columns in released.items()
            if table in in_new_store or not LATER_COLLECTION.search(table)
        }
        found += [f"A new store lacks {name}." for name in missing(expected, in_new_store)]
        run(opener, copy, purpose=f"open the release's {store.name}")
        found += [f"Once opened, {store.name} lacks {name}." for name in missing(released, columns_by_table(copy))]
    return list(dict.fromkeys(found))


def build_opener(scratch: Path) -> Path:
    # The build folder keeps the objects of deleted files, so the list is taken from a program that was just linked.
    linked = (BUILD / "mailboat-cli.product" / "Objects.LinkFileList").read_text().splitlines()
    objects = [path.strip("'") for path in linked if "MailboatCLI" not in Path(path).parent.name + Path(path).name]
    sources = [Path(__file__).with_name("OpenStore.swift"), *ROOT.glob("Tests/**/ReleasedApp.swift")]
    opener = scratch / "open-store"
    command: list[str | Path] = ["swiftc", "-parse-as-library", "-swift-version", "6", "-suppress-warnings"]
    command += ["-module-name", "OpenStore", "-o", opener, *search_paths(BUILD / "Modules", ROOT)]
    run(*command, *sources, *objects, purpose="build the app that opens the release's store")
    return opener


def columns_by_table(folder: Path) -> dict[str, set[str]]:
    """The columns of the device's and the embedded server's tables, under keys such as 'store.sqlite: issues'."""
    tables: dict[str, set[str]] = {}
    for file in sorted(folder.rglob("*.sqlite")):
        with closing(sqlite3.connect(file)) as database:
            for table, column in database.execute(COLUMNS):
                tables.setdefault(f"{file.name}: {table}", set()).add(column)
    return tables


def missing(released: dict[str, set[str]], current: dict[str, set[str]]) -> list[str]:
    names = []
    for table, columns in sorted(released.items()):
        if table in current:
            names += [f"the column '{table}.{column}'" for column in sorted(columns - current[table])]
        else:
            names.append(f"the table '{table}'")
    return names
