"""How much more memory this process may take, so that what would not fit is refused beforehand."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError

_ALWAYS_FITS = 1 << 25  # bytes; not worth asking the system about
_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# A control group's folder, its limit, its use, and the part of that use which is only cache.
_VERSIONS = {
    "": ("", "memory.max", "memory.current", "inactive_file"),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def require_memory(bytes_needed: float, what: str, hint: str) -> None:
    """Refuse work that would not fit. `what` starts the sentence, as in "The design"."""
    if bytes_needed > _ALWAYS_FITS and bytes_needed > (free := available_memory()):
        raise ScriptError(
            f"{what} would need about {size(bytes_needed)} of memory, and {size(free)} is free.",
            hint,
        )


def available_memory() -> int:
    """The least of what the machine, a container's limit and `ulimit` leave, in bytes."""
    import psutil

    return max(0, min([psutil.virtual_memory().available, *_container_room(), *_ulimit_room()]))


def size(amount: float) -> str:
    unit, name = (1e9, "GB") if amount >= 1e9 else (1e6, "MB")
    return f"{phrasing.number(amount / unit, 2)} {name}"


def _ulimit_room() -> Iterator[int]:
    import psutil

    if hasattr(psutil, "RLIMIT_AS"):  # Linux and FreeBSD
        process = psutil.Process()
        used = process.memory_info()
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def _container_room() -> Iterator[int]:
    """What is left in each Linux control group that holds this process."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, place = line.split(":", 2)
        for controller in _VERSIONS.keys() & controllers.split(","):
            root, limit, use, cache = _VERSIONS[controller]
            group = Path(place.lstrip("/"))
            for folder in (_GROUPS / root / each for each in (group, *group.parents)):
                with contextlib.suppress(OSError, ValueError):  # no such group here, or "max"
                    room = int((folder / limit).read_text()) - int((folder / use).read_text())
                    stat = folder / "memory.stat"
                    words = stat.read_text().split() if stat.exists() else []
                    yield room + int(dict(zip(words[::2], words[1::2])).get(cache, 0))
