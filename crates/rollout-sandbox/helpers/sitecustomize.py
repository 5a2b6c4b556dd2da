"""Gives `python -c` and the like the globals that scripts get, and working process pools."""

import builtins
import os

import _rollout_locks

_rollout_locks.install()
for _name in os.environ.get("ROLLOUT_GLOBALS", "").split():
    if _name in os.environ:
        setattr(builtins, _name, os.environ[_name])
