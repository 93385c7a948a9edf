"""Runs Gitea behind a lossy proxy, as launching.py describes. `make gitea` installs it.

The users are ada and her rival bob. Both can write to ada/boat and ada/dock, which start with two issues each.
"""

import contextlib
import os
import pwd
import shutil
from collections.abc import Iterator
from pathlib import Path

from launching import BUILD, Access, Site, main, new_site, require
from serving import HOST

SETTINGS = """
RUN_USER = {user}
[server]
HTTP_ADDR = {host}
HTTP_PORT = {port}
ROOT_URL = {origin}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
"""

ISSUES = {"boat": ["Patch the sail", "Paint the hull"], "dock": ["Replace a plank", "Fix the lamp"]}


def configure(site: Site) -> Path:
    """Writes the settings, and returns the program to run."""
    program = require(BUILD / "gitea/bin/gitea", "gitea")
    is_root = os.geteuid() == 0
    user = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.geteuid())
    settings = site.folder / "custom/conf/app.ini"
    settings.parent.mkdir(parents=True)
    settings.write_text(
        SETTINGS.format(user=user.pw_name, host=HOST, port=site.port, origin=site.origin, folder=site.folder)
    )
    site.environment.update(USER=user.pw_name, GITEA_WORK_DIR=str(site.folder))
    # The system's git comes first, since the one that conda installed may be out of the user's reach.
    site.environment["PATH"] += f":{program.parent}"
    if is_root:
        # Gitea refuses to run as root, and the user nobody may be unable to read the checkout.
        program = Path(shutil.copy(program, site.folder))
        site.hand_over(user.pw_uid, user.pw_gid)
    return program


def add_user(site: Site, program: Path, name: str) -> dict[str, str]:
    account = ["--username", name, "--email", f"{name}@example.com", "--random-password"]
    token = ["--access-token", "--access-token-scopes", "all"]
    output = site.run(program, "admin", "user", "create", *account, "--must-change-password=false", *token)
    line = next(line for line in output.splitlines() if line.startswith("Access token"))
    return {"Authorization": f"token {line.split()[-1]}"}


def add_repositories(site: Site, ada: dict[str, str]) -> None:
    for name, titles in ISSUES.items():
        site.ask("POST", "/api/v1/user/repos", ada, {"name": name})
        site.ask("PUT", f"/api/v1/repos/ada/{name}/collaborators/bob", ada, {"permission": "write"})
        for title in titles:
            site.ask("POST", f"/api/v1/repos/ada/{name}/issues", ada, {"title": title})


@contextlib.contextmanager
def serve(port: int = 0) -> Iterator[Access]:
    with new_site("gitea", port) as site:
        program = configure(site)
        site.run(program, "migrate")
        ada = add_user(site, program, "ada")
        bob = add_user(site, program, "bob")
        site.start(program, "web")
        site.wait_for("/api/v1/version")
        add_repositories(site, ada)
        yield Access(url=f"{site.origin}/api/v1/", headers=ada, rival=bob)


if __name__ == "__main__":
    main(serve)
