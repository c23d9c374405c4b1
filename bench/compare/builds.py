"""Importable copies of a revision, made outside the checkout."""

import fcntl
import hashlib
import io
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from importlib.metadata import version
from pathlib import Path

from bench.report import progress

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fastme-compare"
_COMPILED = (".c", ".h", ".pyx", ".pxd", ".pxi", "setup.py")
_BUILD_VARIABLES = ("CC", "CFLAGS", "CPPFLAGS", "LDFLAGS", "FASTME_SANITIZE")

Sources = dict[str, bytes]  # by path in the repository


def read_sources(revision: str | None, checkout: Path = CHECKOUT) -> Sources:
    """A commit's files or, for None, those of the working tree that git does not ignore."""
    if revision is None:
        listed = _git(checkout, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths = {name: checkout / name for name in os.fsdecode(listed).split("\0")}
        return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
    archive = _git(checkout, "archive", "--end-of-options", revision)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {item.name: tar.extractfile(item).read() for item in tar if item.isfile()}


def _git(checkout: Path, *arguments: str) -> bytes:
    done = subprocess.run(["git", *arguments], cwd=checkout, capture_output=True)
    if done.returncode:
        raise ValueError(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def install(sources: Sources, target: Path, cache: Path = CACHE) -> Path:
    """Puts the `fastme` package of these sources, with its extensions, in `target`."""
    _write({name: data for name, data in sources.items() if name.startswith("fastme/")}, target)
    shutil.copytree(_extensions(sources, cache), target, dirs_exist_ok=True)
    return target


def native_key(sources: Sources) -> str:
    """Covers all that the extensions are made from, so a change in Python alone builds nothing."""
    tools = [sysconfig.get_config_var("EXT_SUFFIX"), version("Cython"), version("numpy")]
    tools += map(os.environ.get, _BUILD_VARIABLES)
    files = sorted(item for item in sources.items() if item[0].endswith(_COMPILED))
    return hashlib.sha256(repr((tools, files)).encode()).hexdigest()[:20]


def _extensions(sources: Sources, cache: Path) -> Path:
    """Every build happens in one folder, so that Cython and ccache redo only what has changed."""
    built, workshop = cache / native_key(sources), cache / "workshop"
    workshop.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if built.exists():
            return built
        progress(f"compiling {built}")
        for path in [*workshop.glob("fastme/**/*"), *workshop.glob("csrc/**/*")]:
            if path.is_file() and path.relative_to(workshop).as_posix() not in sources:
                path.unlink()
        _write(sources, workshop)
        _compile(workshop)
        staged = workshop / "extensions"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        made = workshop.glob("fastme/**/*.so")
        _write({str(path.relative_to(workshop)): path.read_bytes() for path in made}, staged)
        return staged.rename(built)


def _compile(workshop: Path) -> None:
    environment = dict(os.environ)
    if "CC" not in environment and shutil.which("ccache"):
        environment["CC"] = f"ccache {sysconfig.get_config_var('CC')}"
    command = [sys.executable, "setup.py", "-q", "build_ext", "--inplace", "--force"]
    done = subprocess.run(command, cwd=workshop, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise ValueError(f"the build failed:\n{done.stderr[-3000:]}")


def _write(files: Sources, folder: Path) -> None:
    """A file that already has this content keeps its time."""
    for name, data in files.items():
        path = folder / name
        if not (path.exists() and path.read_bytes() == data):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
