"""A release's files, and the tools that the parts of the API check share."""

import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path

from blocks import ROOT

FOLDER = ROOT / ".build" / "api-check"
BUILD = ROOT / ".build" / "debug"
IMPORT = re.compile(r"(?m)^\s*(?:@\w+ |public |package |internal )*import (\w+)")


class CommandFailed(Exception):
    """Holds what the command printed."""


def run(*command: str | Path, purpose: str) -> str:
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode:
        raise CommandFailed(f"{result.stdout}{result.stderr}Could not {purpose}.")
    return result.stdout.strip()


@dataclass(frozen=True)
class Release:
    commit: str
    root: Path

    @staticmethod
    def extract(name: str) -> "Release":
        commit = run("git", "rev-parse", "--verify", f"{name}^{{commit}}", purpose=f"find the commit '{name}'")
        root = FOLDER / commit[:12]
        if not root.exists():
            FOLDER.mkdir(parents=True, exist_ok=True)
            # The files get their lasting name last, so that an interrupted run leaves no half of a release.
            with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
                archive = Path(scratch) / "release.tar"
                run("git", "archive", "--prefix=files/", "--output", archive, commit, purpose="archive the release")
                run("tar", "-xf", archive, "-C", scratch, purpose="unpack the release")
                (Path(scratch) / "files").rename(root)
        return Release(commit, root)


def empty_folder(name: str) -> Path:
    folder = FOLDER / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def swift_files(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.swift"))


def search_paths(modules: Path, package: Path) -> list[str | Path]:
    """The flags with which a tool finds a package's built modules, and the C libraries that they import."""
    flags: list[str | Path] = ["-I", modules]
    if sys.platform == "linux":
        for module_map in sorted(package.glob("Sources/*/module.modulemap")):
            flags += ["-I", module_map.parent]
    return flags


def in_import_order(parent: Path, wanted: list[str]) -> list[Path]:
    """The wanted modules' folders in `parent`, and those that they import, each after its own imports."""
    imports: dict[str, set[str]] = {}
    unvisited = list(wanted)
    while unvisited:
        name = unvisited.pop()
        if name not in imports:
            named = {module for file in swift_files(parent / name) for module in IMPORT.findall(file.read_text())}
            imports[name] = {module for module in named if swift_files(parent / module)}
            unvisited += imports[name]
    return [parent / name for name in TopologicalSorter(imports).static_order()]
