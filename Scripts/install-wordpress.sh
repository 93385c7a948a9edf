#!/bin/sh
# Unpacks Debian's WordPress into .build/wordpress, unless it is there already.
# The package is not installed, because it depends on a web server, which would then run.
set -eu
prefix=.build/wordpress
[ ! -d "$prefix" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "WordPress is fetched with apt-get, which is not on the PATH." >&2
    exit 1
fi
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
mkdir -p .build
download=$(mktemp -d .build/wordpress.XXXXXX)
trap 'rm -rf "$download"' EXIT
(
    cd "$download"
    # The lists of packages may be missing or out of date.
    apt-get download -qq wordpress || { $sudo apt-get update -qq && apt-get download -qq wordpress; }
    dpkg -x wordpress_*.deb unpacked
)
mv "$download/unpacked" "$prefix"
