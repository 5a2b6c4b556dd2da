"""Runs a command under the usual limit of open files, and prints what it cost as JSON."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time

resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
with tempfile.TemporaryFile() as log:
    started = time.perf_counter()
    child = subprocess.Popen(sys.argv[1:], stdout=log, stderr=log)
    _, status, usage = os.wait4(child.pid, 0)
    wall = time.perf_counter() - started
    if status != 0:
        log.seek(0)
        sys.exit(f"{sys.argv[1]} failed:\n{log.read()[-4000:].decode(errors='replace')}")
cpu = usage.ru_utime + usage.ru_stime
print(json.dumps({"wall": wall, "cpu": cpu, "megabytes": usage.ru_maxrss * 1024 / 1e6}))
