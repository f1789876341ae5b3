"""Installs conda-forge's PostgreSQL and Redis, once for all of a user's data folders."""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs

from recibo.embedded import StartupError

POSTGRESQL_MAJOR = 18  # Another major version cannot read the data folders that this one wrote.


def cache_folder() -> Path:
    # Root's servers run as another user, who cannot enter root's home.
    default = platformdirs.site_cache_path if os.geteuid() == 0 else platformdirs.user_cache_path
    return Path(os.environ.get("RECIBO_CACHE_DIR") or default("recibo")).expanduser().resolve()


def program(name: str, postgresql_major: int = POSTGRESQL_MAJOR) -> Path:
    """The path of one of the servers' programs, which are installed first if need be."""
    prefix = cache_folder() / f"servers-{postgresql_major}"
    complete = prefix / ".complete"
    if not complete.exists():
        make_reachable_folder(prefix.parent, 0o755)
        with (prefix.parent / "install.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                _install(prefix, [f"postgresql {postgresql_major}.*", "redis-server 8.*"], lock.fileno())
                complete.touch()
    return prefix / "bin" / name


def make_reachable_folder(path: Path, mode: int) -> None:
    """Create a folder that the servers' user can pass through, whatever the umask. Existing folders are left alone."""
    umask = os.umask(0o022)
    try:
        path.mkdir(mode, parents=True, exist_ok=True)
    finally:
        os.umask(umask)


def _install(prefix: Path, packages: list[str], lock: int) -> None:
    print(f"Installing PostgreSQL and Redis from conda-forge into {prefix} (first start only)", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted installation left.
    # In a process of its own, because rattler's threads never end and Recibo forks. It shares the lock in case it
    # outlives us.
    command = [sys.executable, "-P", "-m", __name__, str(prefix), *packages]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, umask=0o022, pass_fds=[lock])
    if done.returncode:
        raise StartupError(
            f"PostgreSQL and Redis could not be installed from conda-forge: {done.stderr.strip()}\n"
            "Check the network and try again, or set DATABASE_URL and REDIS_URL to servers of your own."
        )


async def _download(prefix: Path, packages: list[str]) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=prefix.parent / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(_download(Path(sys.argv[1]), sys.argv[2:]))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down.
