"""Compiles the library and the example apps for iOS 18 and macOS 15, against stand-ins for Apple's frameworks."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compiler import Compiler, Refused
from modules import HERE, ROOT, Module, allowing_warnings, app, examples, libraries, programs, stand_ins
from toolchain import Toolchain

TRIPLES = {"ios": "arm64-apple-ios18.0", "macos": "arm64-apple-macos15.0"}


def require_refusals(compiler: Compiler, host: Module) -> None:
    """A planted file's first line is a comment with the words that the compiler must answer."""
    for planted in sorted((HERE / "Planted").glob("*.swift")):
        expected = planted.read_text().splitlines()[0].removeprefix("// ")
        complaints = compiler.complaints(
            host._replace(files=[*host.files, planted]), compiler.toolchain.folder / "planted"
        )
        if not any(planted.name in line and expected in line for line in complaints.splitlines()):
            raise Refused(f"The fault in {planted.name} was not reported as '{expected}'.\n{complaints}")
        print(f"Refused {planted.name}, as it should be", flush=True)


def check(system: str, folders: list[Path], plants: bool, release: Path | None) -> list[str]:
    """Returns the compiler's complaints, each once."""
    toolchain = Toolchain(ROOT / ".build" / "apple-check", TRIPLES[system])
    library = libraries()
    example_modules = examples(release or ROOT)
    apps = [app(folder, system) for folder in folders or [HERE / "Usage", *sorted(ROOT.glob("Examples/Apps/*/"))]]
    if release:
        example_modules = [allowing_warnings(module) for module in example_modules]
        apps = [allowing_warnings(module) for module in apps]
    compiler = Compiler(toolchain, [*stand_ins(), *library, *example_modules])
    wanted = apps if folders else [*library, *(programs() if system == "macos" else []), *apps]
    complaints: list[str] = []
    with toolchain.prepared():
        for module in wanted:
            try:
                compiler.require(module)
            except Refused as refusal:
                complaints.append(str(refusal))
        if plants and system == "ios" and not complaints:
            try:
                require_refusals(compiler, compiler.modules["MailboatUI"])
            except Refused as refusal:
                complaints.append(str(refusal))
    return complaints


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="check only these, each as one module of an app")
    parser.add_argument("--only", choices=TRIPLES, help="check for one system")
    parser.add_argument("--planted", action="store_true", help="also see that each file in Planted/ is refused")
    parser.add_argument("--release", type=Path, help="take Examples/Sources from this checkout, and let apps warn")
    arguments = parser.parse_args()
    if sys.platform != "linux":
        sys.exit("This check stands in for Xcode on Linux. On a Mac, build with Xcode itself.")
    for folder in arguments.folders:
        if not any(folder.rglob("*.swift")):
            sys.exit(f"There are no Swift files in '{folder}'.")
    os.nice(10)
    systems = [arguments.only] if arguments.only else list(TRIPLES)
    with ThreadPoolExecutor() as pool:
        results = pool.map(
            lambda system: check(system, arguments.folders, arguments.planted, arguments.release), systems
        )
        complaints = dict.fromkeys(complaint for result in results for complaint in result)
    if complaints:
        sys.exit("\n".join(complaints))
    print("Everything compiles against the stand-ins.")


if __name__ == "__main__":
    main()
