"""Fails if a crate depends on what it must not, or holds `unsafe` outside the sandbox."""

import subprocess
import sys
from pathlib import Path

ENVS = {"env-spreadsheet", "env-officeqa"}
OURS = {path.name for path in Path("crates").iterdir()}
# By crate: what must not be among its dependencies, direct or not.
BARRED = {
    "rollout-core": OURS | {"reqwest", "hyper", "calamine", "rust_xlsxwriter"},
    "llm-client": ENVS | {"calamine", "rollout-sandbox"},
    "env-spreadsheet": ENVS | {"llm-client", "reqwest"},
    "env-officeqa": ENVS | {"llm-client", "calamine"},
    "release-guard": ENVS | {"llm-client", "calamine"},
    "rollout-sandbox": ENVS | {"llm-client", "calamine"},
    "rollout-report": ENVS | {"llm-client", "calamine"},
    "rollout-harness": {"rollout-cli", "rollout-py", "clap", "pyo3"},
    "xlsx-calc": OURS - {"xlsx-reader"},
    "xlsx-reader": OURS,
    "rollout-http": OURS,
    "provider-errors": OURS | {"reqwest", "hyper"},
}
# Whoever links only the libraries must not compile the server.
SERVER = {"rollout-serve", "axum"}
WITHOUT_CORE = {"provider-errors", "rollout-core", "rollout-http", "xlsx-calc", "xlsx-reader"}


def dependencies(crate: str) -> set[str]:
    command = ["cargo", "tree", "--locked", "-p", crate, "-e", "normal", "--prefix", "none"]
    tree = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {line.split()[0] for line in tree.splitlines()} - {crate}


def main() -> None:
    problems = []
    for crate, barred in BARRED.items():
        found = dependencies(crate)
        unwanted = found & (barred | SERVER)
        problems += [f"{crate} must not depend on {name}" for name in sorted(unwanted)]
        if crate not in WITHOUT_CORE and "rollout-core" not in found:
            problems.append(f"{crate} must depend on rollout-core")
    for source in Path("crates").glob("*/src/**/*.rs"):
        if source.parts[1] != "rollout-sandbox" and "unsafe_code" in source.read_text():
            problems.append(f"{source} must not allow unsafe code")
    if problems:
        sys.exit("\n".join(problems))


main()
