"""Runs `ray_cases.py` where Ray can reach nothing but loopback."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path


def test_on_two_nodes(tmp_path: Path) -> None:
    # Without that file Ray asks cloud metadata services where it is.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    environment = {
        **{name: value for name, value in os.environ.items() if "proxy" not in name.lower()},
        "HOME": str(tmp_path),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "PYTHONPATH": str(Path(__file__).parent),
    }
    isolate = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
    loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    cases = [
        sys.executable,
        "-m",
        "pytest",
        "-x",
        "--tb=short",
        str(Path(__file__).with_name("ray_cases.py")),
    ]
    # Not pytest's folder: the paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory() as folder:
        environment["RAY_TMPDIR"] = folder
        subprocess.run([*isolate, *loopback, *cases], env=environment, check=True, timeout=900)
