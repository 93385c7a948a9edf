"""Runs WordPress behind a lossy proxy, as launching.py describes. `make slow-servers` installs it.

The users are ada, an administrator, and her rival bob, an editor. The site's time zone is America/New_York. It starts
with what WordPress gives every new site, such as the post "Hello world!".
"""

import base64
import contextlib
import json
import os
import shutil
import socket
from collections.abc import Iterator
from pathlib import Path

from launching import BUILD, SOURCES, Access, Site, main, new_site, require
from serving import HOST

SETTINGS = """<?php
define('DB_NAME', 'wordpress');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:{folder}/mysql.sock');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', '{origin}');
define('WP_SITEURL', '{origin}');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
// Anywhere else, application passwords need HTTPS.
define('WP_ENVIRONMENT_TYPE', 'local');
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""

# Neither mail nor HTTP leaves PHP. While it installs, WordPress would call its own site, which is not yet listening.
QUIET_PLUGIN = """<?php
add_filter('pre_wp_mail', '__return_false');
add_filter('pre_http_request', fn () => new WP_Error('http_request_not_executed', 'Requests are off.'));
"""


def copy_file(source: str, destination: str) -> None:
    """Follows the package's links to other packages, which are installed at the root and not beside it."""
    path = Path(source)
    if not path.exists():
        path = Path("/", os.path.relpath(path.resolve(), (BUILD / "wordpress").resolve()))
    if path.is_file():
        shutil.copyfile(path, destination)


def lay_out(site: Site, package: Path) -> None:
    """WordPress looks for its settings and keeps its uploads beside its code, so each site has a copy."""
    root = site.folder / "site"
    shutil.copytree(package, root, copy_function=copy_file, ignore=shutil.ignore_patterns(".htaccess", "wp-config.php"))
    (root / "wp-config.php").write_text(SETTINGS.format(folder=site.folder, origin=site.origin))
    plugins = root / "wp-content/mu-plugins"
    plugins.mkdir(parents=True, exist_ok=True)
    (plugins / "quiet.php").write_text(QUIET_PLUGIN)


def start_database(site: Site) -> None:
    options = ["--no-defaults", f"--datadir={site.folder}/mysql", "--innodb-log-file-size=8M"]
    if os.geteuid() == 0:
        options.append("--user=root")
    site.run("mariadb-install-db", *options, "--auth-root-authentication-method=normal", "--skip-name-resolve")
    address = f"{site.folder}/mysql.sock"
    site.start("mariadbd", *options, "--skip-networking", f"--socket={address}")

    def is_listening() -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(address) == 0

    site.wait_until(is_listening)


def basic(name: str, password: str) -> dict[str, str]:
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()}


@contextlib.contextmanager
def serve(port: int = 0) -> Iterator[Access]:
    package = require(BUILD / "wordpress/usr/share/wordpress", "slow-servers")
    with new_site("wordpress", port) as site:
        lay_out(site, package)
        start_database(site)
        passwords = json.loads(site.run("php", SOURCES / "wordpress_setup.php"))
        ada = basic("ada", passwords["ada"])
        site.start("php", "-S", f"{HOST}:{site.port}", "-t", "site")
        site.wait_for("/wp-json/wp/v2/users/me", ada)
        yield Access(url=f"{site.origin}/wp-json/wp/v2/", headers=ada, rival=basic("bob", passwords["bob"]))


if __name__ == "__main__":
    main(serve)
