"""Compiles the code that a release showed to its users against today's modules.

That is the snippets of its README and manual, with its own Given.swift and sample apps, the backends that the manual
says to copy, and its example apps. A warning does not count, since it stops nobody's build.
"""

import sys
from pathlib import Path

import snippets
from blocks import ROOT
from release import BUILD, CommandFailed, Release, empty_folder, in_import_order, run, search_paths, swift_files

PAGES = ["README.md", "docs/*.md", "Examples/*.md"]


def breaks(release: Release) -> list[str]:
    found = snippet_errors(release)
    try:
        compile_examples(release)
        # The stand-ins for Apple's frameworks work only on Linux. They would mostly repeat any errors found so far.
        if sys.platform == "linux" and not found:
            compile_for_ios(release)
    except CommandFailed as failure:
        found.append(str(failure))
    return found


def snippet_errors(release: Release) -> list[str]:
    folder = empty_folder("snippets")
    snippets.write(folder, for_apple=False, root=release.root, patterns=PAGES)
    for isolation in snippets.ISOLATIONS:
        if errors := snippets.complaints(folder, isolation, allows_warnings=True):
            return [*errors, f"The snippets do not compile with -default-isolation {isolation}."]
    return []


def compile_examples(release: Release) -> None:
    modules = empty_folder("programs")
    examples = release.root / "Examples" / "Sources"
    compile_module(release.root / "Tests" / "ExampleBackends", modules)
    for folder in in_import_order(examples, [folder.name for folder in sorted(examples.glob("*/"))]):
        compile_module(folder, modules)


def compile_module(folder: Path, modules: Path) -> None:
    """Compiles a folder as an app's module, which later ones can import from `modules`."""
    files = swift_files(folder)
    # Data races are found only after type checking, so this goes as far as SIL.
    command: list[str | Path] = ["swiftc", "-emit-sil", "-wmo", "-o", modules / f"{folder.name}.sil"]
    command += ["-module-name", folder.name, "-emit-module-path", modules / f"{folder.name}.swiftmodule"]
    command += ["-swift-version", "6", "-diagnostic-style", "llvm", "-suppress-warnings"]
    command += ["-I", modules, *search_paths(BUILD / "Modules", ROOT)]
    if not (folder / "main.swift").exists():
        command.append("-parse-as-library")
    run(*command, *files, purpose=f"compile the release's {folder.name}")


def compile_for_ios(release: Release) -> None:
    """Compiles the SwiftUI snippets and the example apps' views."""
    folder = empty_folder("AppleSnippets")
    snippets.write(folder, for_apple=True, root=release.root, patterns=PAGES)
    apps = sorted(release.root.glob("Examples/Apps/*/"))
    command: list[str | Path] = [sys.executable, "-B", ROOT / "Scripts" / "AppleCheck" / "check.py", "--only", "ios"]
    run(*command, "--release", release.root, folder, *apps, purpose="compile the release's SwiftUI code")
