"""The limits that Linux control groups, and so containers, put on this process."""

from contextlib import suppress
from functools import cache
from pathlib import Path


def folders(controller: str, root: str = "/") -> list[Path]:
    """Of each group that the process is in, in either version of the interface, and its parents."""
    groups, found = Path(root, "proc/self/cgroup"), []
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = Path(root, "sys/fs/cgroup", controller if controllers else "")
            found += [mount / it.relative_to("/") for it in (Path(group), *Path(group).parents)]
    return found


@cache
def cpu_quotas(root: str = "/") -> list[int]:
    """In whole cores, rounded up."""
    quotas = []
    for folder in folders("cpu", root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # absent, or "max"
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                quotas += [-(-quota // period)] if quota > 0 else []
    return quotas
