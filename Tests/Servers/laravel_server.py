"""Runs laravel_api.php behind a lossy proxy, as launching.py describes. `make slow-servers` installs Laravel."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from launching import SOURCES, Access, main, new_site, require
from serving import HOST

# Laravel reads each of these from config/NAME.php. The framework's package comes with no defaults.
SETTINGS = {
    "app": r"""
        'env' => 'production',
        'debug' => false,
        'url' => env('APP_URL'),
        'timezone' => 'UTC',
        'locale' => 'en',
        'fallback_locale' => 'en',
        'providers' => [
            Illuminate\Cache\CacheServiceProvider::class,
            Illuminate\Database\DatabaseServiceProvider::class,
            Illuminate\Filesystem\FilesystemServiceProvider::class,
            Illuminate\Foundation\Providers\FoundationServiceProvider::class,
            Illuminate\Pagination\PaginationServiceProvider::class,
            Illuminate\Session\SessionServiceProvider::class,
            Illuminate\Translation\TranslationServiceProvider::class,
            Illuminate\Validation\ValidationServiceProvider::class,
            Illuminate\View\ViewServiceProvider::class,
            RouteServiceProvider::class,
        ],
    """,
    "database": """
        'default' => 'sqlite',
        'connections' => ['sqlite' => ['driver' => 'sqlite', 'database' => base_path('api.sqlite'), 'prefix' => '']],
    """,
    "logging": "'default' => 'errorlog', 'channels' => ['errorlog' => ['driver' => 'errorlog']]",
    "session": "'driver' => 'array', 'lifetime' => 120, 'cookie' => 'laravel_session'",
    "view": "'paths' => [resource_path('views')], 'compiled' => storage_path('framework/views')",
}

# The lines of a new application's resources/lang/en/validation.php that the notes' rules use.
MESSAGES = """
    'boolean' => 'The :attribute field must be true or false.',
    'max' => ['string' => 'The :attribute must not be greater than :max characters.'],
    'required' => 'The :attribute field is required.',
    'string' => 'The :attribute must be a string.',
"""
PAGE_LABELS = "'previous' => '&laquo; Previous', 'next' => 'Next &raquo;'"


def lay_out(folder: Path) -> None:
    for name in ("bootstrap/cache", "config", "public", "resources/lang/en", "storage/framework/views"):
        (folder / name).mkdir(parents=True)
    for name, entries in SETTINGS.items():
        (folder / f"config/{name}.php").write_text(f"<?php return [{entries}];")
    (folder / "resources/lang/en/validation.php").write_text(f"<?php return [{MESSAGES}];")
    (folder / "resources/lang/en/pagination.php").write_text(f"<?php return [{PAGE_LABELS}];")
    (folder / "api.sqlite").touch()
    shutil.copy(SOURCES / "laravel_api.php", folder / "public/index.php")


@contextlib.contextmanager
def serve(port: int = 0) -> Iterator[Access]:
    require(Path("/usr/share/php/Illuminate/Foundation"), "slow-servers")
    with new_site("laravel", port) as site:
        lay_out(site.folder)
        site.environment.update(APP_BASE_PATH=str(site.folder), APP_URL=site.origin)
        site.run("php", "public/index.php")
        site.start("php", "-S", f"{HOST}:{site.port}", "-t", "public", "public/index.php")
        site.wait_for("/api/notes")
        yield Access(url=f"{site.origin}/api/", headers={})


if __name__ == "__main__":
    main(serve)
