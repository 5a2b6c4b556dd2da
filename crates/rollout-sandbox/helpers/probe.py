"""Prints what this interpreter has and which paths it needs, as one line of JSON."""

from __future__ import annotations

import sys

# The working folder must not supply modules.
sys.path[:] = [entry for entry in sys.path if entry]

import contextlib  # noqa: E402
import importlib.util  # noqa: E402
import json  # noqa: E402
import os  # noqa: E402
import site  # noqa: E402

PACKAGES = ("numpy", "openpyxl", "pandas")
# Modules that may link to libraries outside the system's folders, as on clusters.
LINKED = ("zlib", "_bz2", "_lzma", "_ctypes", "_sqlite3", "_hashlib", "pyexpat", "_decimal")


def is_beneath(path: str, folder: str) -> bool:
    return (os.path.realpath(path) + "/").startswith(os.path.realpath(folder).rstrip("/") + "/")


def readable() -> list[str]:
    """Parts of prefixes, never whole ones: a prefix can be a home or a project folder."""
    paths = [sys.executable, *site.getsitepackages()]
    for prefix in {sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix}:
        parts = ("lib", "lib64", "pyvenv.cfg", "share/zoneinfo")
        paths += [os.path.join(prefix, part) for part in parts]
    paths.append(os.path.dirname(os.__file__))
    paths.append(os.path.join(os.path.dirname(os.__file__), "sitecustomize.py"))
    if site.ENABLE_USER_SITE:
        paths.append(site.getusersitepackages())
    # Of what .pth files add, only the packages that scripts are promised.
    for name in (*PACKAGES, "et_xmlfile", "dateutil", "pytz", "tzdata", "six"):
        spec = importlib.util.find_spec(name)
        if spec and spec.origin:
            paths += spec.submodule_search_locations or [spec.origin]
    for name in LINKED:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    # Only Linux has this file, and only there is a script confined.
    with contextlib.suppress(FileNotFoundError), open("/proc/self/maps", errors="replace") as maps:
        paths += [line[line.index("/") : -1] for line in maps if "/" in line and ".so" in line]

    private = [os.path.expanduser("~"), os.getcwd()]
    kept: list[str] = []
    for path in sorted({os.path.realpath(path) for path in paths if os.path.exists(path)}):
        covered = any(path.startswith(folder + "/") for folder in kept)
        if not covered and not any(is_beneath(folder, path) for folder in private):
            kept.append(path)
    return kept + links_to(kept, paths)


def links_to(kept: list[str], paths: list[str]) -> list[str]:
    """The other names by which `kept` is reached. A mount namespace has only those it is given."""
    names = {*paths, *sys.path, getattr(sys, "_base_executable", sys.executable)}
    libraries = {os.path.dirname(path) for path in kept if ".so" in os.path.basename(path)}
    searched = filter(os.path.isabs, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    system = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")
    for folder in {*libraries, *searched}:
        if not (folder + "/").startswith(system):
            with contextlib.suppress(OSError):
                names.update(entry.path for entry in os.scandir(folder) if ".so" in entry.name)
    real = {name: os.path.realpath(name) for name in names if os.path.exists(name)}
    roots = tuple(path + "/" for path in kept)
    return sorted(name for name, to in real.items() if name != to and (to + "/").startswith(roots))


def version(name: str) -> str | None:
    spec = importlib.util.find_spec(name)
    if not spec or not spec.origin:
        return None
    # Much quicker than importing the package or importlib.metadata.
    for entry in os.listdir(os.path.dirname(os.path.dirname(spec.origin))):
        stem, suffix = os.path.splitext(entry)
        if suffix in (".dist-info", ".egg-info") and stem.startswith(name + "-"):
            return stem.split("-")[1]
    return str(importlib.import_module(name).__version__)


def problem(packages: dict[str, str]) -> str | None:
    if list(sys.version_info) < [3, 9]:
        return "it is Python " + sys.version.split()[0]
    missing = [name for name in PACKAGES if name not in packages]
    if missing:
        return "it lacks " + ", ".join(missing)
    if [int(part) for part in packages["openpyxl"].split(".")[:2]] < [3, 1]:
        return "it has openpyxl " + packages["openpyxl"]
    for name in PACKAGES if sys.argv[1] == "import" else ():
        try:
            importlib.import_module(name)
        except Exception as error:
            return f"importing {name} fails: {error}"
    return None


def main() -> None:
    packages = {name: found for name, found in zip(PACKAGES, map(version, PACKAGES)) if found}
    environment = {"PYTHONNOUSERSITE": "1"}
    if site.ENABLE_USER_SITE:
        environment = {"PYTHONUSERBASE": site.getuserbase()}
    if "LD_LIBRARY_PATH" in os.environ:
        folders = os.environ["LD_LIBRARY_PATH"].split(":")
        environment["LD_LIBRARY_PATH"] = ":".join(filter(os.path.isabs, folders))
    report = {
        "executable": os.path.abspath(sys.executable),
        "version": sys.version_info[:3],
        "packages": packages,
        "problem": problem(packages),
        "readable": readable(),
        "environment": environment,
    }
    print("\n" + json.dumps(report))


main()
