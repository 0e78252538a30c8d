"""Memory and CPU limits from mock cgroup hierarchies."""

import math
import sys

import joblib
import numpy as np
import pytest

import hedgerow as hr
from hedgerow._utils import cgroups, resources

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="cgroups exist only on Linux")
V1_UNLIMITED = 9223372036854771712
V2_MOUNT = ("/", "unified", "cgroup2", "rw,nsdelegate")


@pytest.fixture
def create_hierarchy(tmp_path, monkeypatch):
    def clear_caches():
        resources.get_memory_limit.cache_clear()
        resources._count_usable_cores.cache_clear()

    def create(membership, mounts, files):
        mount_directory = tmp_path / "cgroup mounts"
        escaped_directory = str(mount_directory).replace("\\", "\\134").replace(" ", "\\040")
        lines = ["22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"]
        for root, name, filesystem, options in mounts:
            lines.append(f"30 22 0:26 {root} {escaped_directory}/{name} rw shared:9 - {filesystem} cgroup {options}")
        (tmp_path / "mountinfo").write_text("\n".join(lines) + "\n", newline="\n")
        (tmp_path / "cgroup").write_text(membership + "\n", newline="\n")
        for name, content in files.items():
            path = mount_directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{content}\n")
        clear_caches()

    monkeypatch.setattr(cgroups, "_PROC_DIRECTORY", tmp_path)
    yield create
    clear_caches()


@pytest.mark.parametrize("limited", ["", "slurm", "slurm/job_1", "slurm/job_1/step_0"])
def test_v2_uses_the_smallest_limit_on_the_path(create_hierarchy, limited):
    files = {
        "unified/slurm/memory.max": 9000,
        "unified/slurm/cpu.max": "900000 100000",
        "unified/slurm/job_1/step_0/memory.max": "max",
        "unified/slurm/job_1/step_0/cpu.max": "max 100000",
        "unified/slurm/job_2/memory.max": 1,
        "unified/slurm/job_2/cpu.max": "1000 100000",
        f"unified/{limited}/memory.max": 5000,
        f"unified/{limited}/cpu.max": "125000 50000",
    }
    create_hierarchy("0::/slurm/job_1/step_0", [V2_MOUNT], files)
    assert cgroups.read_memory_limit() == 5000
    assert cgroups.read_cpu_limit() == 3


def test_v1_reads_a_separate_path_for_each_controller(create_hierarchy):
    mounts = [
        ("/", "memory", "cgroup", "rw,memory"),
        ("/", "cpu,cpuacct", "cgroup", "rw,cpu,cpuacct"),
        ("/", "cpuset", "cgroup", "rw,cpuset"),
        V2_MOUNT,
    ]
    files = {
        "memory/memory.limit_in_bytes": V1_UNLIMITED,
        "memory/job/memory.limit_in_bytes": 7000,
        "memory/job/step/memory.limit_in_bytes": V1_UNLIMITED,
        "cpu,cpuacct/cpu.cfs_quota_us": -1,
        "cpu,cpuacct/cpu.cfs_period_us": 100000,
        "cpu,cpuacct/a:b.slice/cpu.cfs_quota_us": 400000,
        "cpu,cpuacct/a:b.slice/cpu.cfs_period_us": 100000,
    }
    create_hierarchy("5:memory:/job/step\n4:cpu,cpuacct:/a:b.slice/unit\n3:cpuset:/other\n0::/", mounts, files)
    assert cgroups.read_memory_limit() == 7000
    assert cgroups.read_cpu_limit() == 4


def test_a_container_mounts_a_subtree(create_hierarchy):
    files = {"memory/memory.limit_in_bytes": 8000, "memory/worker/memory.limit_in_bytes": 6000}
    mounts = [("/docker/a\\134x2db", "memory", "cgroup", "rw,memory")]
    create_hierarchy("5:memory:/docker/a\\x2db/worker", mounts, files)
    assert cgroups.read_memory_limit() == 6000


def test_v1_reports_the_limit_of_an_unmounted_ancestor(create_hierarchy):
    files = {
        "memory/memory.limit_in_bytes": V1_UNLIMITED,
        "memory/memory.stat": "rss 12\nhierarchical_memory_limit 4000\nhierarchical_memsw_limit 9000",
    }
    create_hierarchy("5:memory:/pod/container", [("/pod/container", "memory", "cgroup", "rw,memory")], files)
    assert cgroups.read_memory_limit() == 4000


def test_a_system_without_cgroups_has_no_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "_PROC_DIRECTORY", tmp_path)
    assert cgroups.read_memory_limit() == math.inf
    assert cgroups.read_cpu_limit() == math.inf


def test_nested_limits_set_the_thread_count_and_refuse_large_jobs(create_hierarchy, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    files = {"unified/job/memory.max": 200_000_000, "unified/job/cpu.max": "300000 100000"}
    create_hierarchy("0::/job/step", [V2_MOUNT], files)
    assert resources.resolve_thread_count(None) == 3
    assert resources.resolve_thread_count(-2) == 2
    X = np.arange(8000.0)[:, None]
    with pytest.raises(MemoryError, match=r"there is 0\.2 GB"):
        hr.GaussianProcessRegressor(noise=1, optimize=False, solver="dense").fit(X, X[:, 0])
