"""Fails if today's code breaks what a release promised. It needs a debug build, and Scripts/Manual on PYTHONPATH.

The promise has three parts, each with a file here:

- programs: the release's manual and examples still compile (`released_programs.py`).
- types: the members of a short list of types can still be used as they were (`kept_types.py`).
- storage: the release's tables and columns still exist (`stored_names.py`).

Any other public name may change.
"""

import argparse
import sys

import kept_types
import released_programs
import stored_names
from release import CommandFailed, Release

PARTS = {"programs": released_programs.breaks, "types": kept_types.breaks, "storage": stored_names.breaks}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("base", metavar="BASE", help="the release's commit or tag")
    parser.add_argument("--only", choices=PARTS, help="check one part")
    arguments = parser.parse_args()
    try:
        release = Release.extract(arguments.base)
    except CommandFailed as failure:
        sys.exit(str(failure))

    broken_parts = []
    for part in [arguments.only] if arguments.only else PARTS:
        try:
            breaks = PARTS[part](release)
        except CommandFailed as failure:
            breaks = [str(failure)]
        print(f"{part}: {'BROKEN' if breaks else 'kept'}", *breaks, sep="\n", flush=True)
        if breaks:
            broken_parts.append(part)
    if broken_parts:
        sys.exit(f"Today's code breaks the promise of {release.commit[:7]}: {', '.join(broken_parts)}.")


if __name__ == "__main__":
    main()
