#!/bin/sh
# Installs a requirements file into .build/venv, unless that very file is installed already.
# With FOLDER, its packages alone go into that folder of the venv, for a script that needs other versions than the rest.
# Usage: install-python.sh FILE [FOLDER]
set -eu
venv=.build/venv
installed="$venv/installed-$(basename "$1")"
if cmp -s "$1" "$installed" && "$venv/bin/python" -c '' 2>/dev/null; then exit 0; fi

Scripts/install-system.sh python
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "The test servers and linters need python3 to be Python 3.11 or later." >&2
    exit 1
fi
"$venv/bin/python" -m pip --version >/dev/null 2>&1 || python3 -m venv --clear "$venv"
rm -f "$installed"
[ -z "${2:-}" ] || rm -rf "${venv:?}/$2"
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$1" \
    ${2:+--no-deps --target "$venv/$2"}
cp "$1" "$installed"
