"""Memory and CPU limits of the process's Linux control groups, in cgroup v1 and v2."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_PROC_DIRECTORY = Path("/proc/self")


def read_memory_limit() -> float:
    """Return the smallest limit in bytes of the process's cgroup and its ancestors, or infinity."""
    limits = [math.inf]
    for directory in _find_directories("memory"):
        fields = _read_text(directory / "memory.max").split()
        # In v1 this entry also covers the ancestors that a container's mount hides.
        fields += re.findall(r"^hierarchical_memory_limit (\d+)", _read_text(directory / "memory.stat"), re.MULTILINE)
        fields += _read_text(directory / "memory.limit_in_bytes").split()
        limits += [int(field) for field in fields if field.isdecimal()]
    return min(limits)


def read_cpu_limit() -> float:
    """Return the smallest CPU quota in cores of the process's cgroup and its ancestors, rounded up, or infinity."""
    limits = [math.inf]
    for directory in _find_directories("cpu"):
        file_names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        match " ".join(_read_text(directory / name) for name in file_names).split():
            case [quota, period] if quota.isdecimal():  # "max" in v2 and -1 in v1 mean no quota
                limits.append(math.ceil(int(quota) / int(period)))
    return min(limits)


def _find_directories(controller: str) -> Iterator[Path]:
    """Yield the directory of the process's cgroup and of each mounted ancestor."""
    cgroup_by_filesystem = {}
    for line in _read_text(_PROC_DIRECTORY / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            cgroup_by_filesystem["cgroup2"] = PurePosixPath(path)
        elif controller in controllers.split(","):
            cgroup_by_filesystem["cgroup"] = PurePosixPath(path)

    mounts = re.findall(
        r"^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S* (\S+)$", _read_text(_PROC_DIRECTORY / "mountinfo"), re.MULTILINE
    )
    for root, mount_point, filesystem, options in mounts:
        cgroup = cgroup_by_filesystem.get(filesystem)
        if cgroup is None or (filesystem == "cgroup" and controller not in options.split(",")):
            continue
        mount_directory = Path(_unescape_path(mount_point))
        yield mount_directory
        # A container mounts a subtree of the hierarchy, whose path is `root`.
        if cgroup.is_relative_to(root := _unescape_path(root)):
            parts = cgroup.relative_to(root).parts
            yield from (mount_directory.joinpath(*parts[: depth + 1]) for depth in range(len(parts)))


def _unescape_path(field: str) -> str:
    """Decode the octal escapes that mountinfo uses for whitespace and backslashes."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)


def _read_text(path: Path) -> str:
    """Return "" for a file that is absent, as on other systems or for a disabled controller, or unreadable."""
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
