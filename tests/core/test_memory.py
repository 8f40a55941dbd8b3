"""What would not fit is refused, whichever limit it is that binds."""

import subprocess
import sys
from pathlib import Path

import pytest

from modeldsl.core import memory
from modeldsl.core.errors import ScriptError


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/pod/app",
            {
                "pod/app/memory.max": "max",
                "pod/app/memory.current": "5",
                "pod/memory.max": "300000000",
                "pod/memory.current": "250000000",
                "pod/memory.stat": "anon 7\ninactive_file 50000000\n",
            },
        ),
        (
            "4:memory:/docker/abc\n3:cpu,cpuacct:/",
            {
                "memory/memory.limit_in_bytes": "300000000",
                "memory/memory.usage_in_bytes": "200000000",
            },
        ),
    ],
)
def test_a_container_s_limit_counts(membership, files, monkeypatch):
    for name, content in {"cgroup": membership, **files}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    monkeypatch.setattr(memory, "_MEMBERSHIP", Path("cgroup"))
    monkeypatch.setattr(memory, "_GROUPS", Path())
    memory.require_memory(9e7, "The design", "Use less.")
    with pytest.raises(ScriptError, match="The design would need about 2 GB of memory, and 100 MB"):
        memory.require_memory(2e9, "The design", "Use less.")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_ulimit_counts():
    program = (
        "import resource; from modeldsl.core.memory import available_memory\n"
        "resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)); print(available_memory())"
    )
    assert 0 < int(subprocess.check_output([sys.executable, "-c", program])) < 10**9
