"""Runs the `threadsift` binary, which alone cleans text, computes features and measures models."""

import os
import shutil
import subprocess
from pathlib import Path

BUILT_HERE = Path(__file__).parents[3] / "target" / "release"


def threadsift(*arguments: object) -> str:
    """What it prints. The binary is `$THREADSIFT`, a release build here, or on the path."""
    search = os.pathsep.join([str(BUILT_HERE), *os.get_exec_path()])
    binary = shutil.which(os.environ.get("THREADSIFT", "threadsift"), path=search)
    if binary is None:
        raise SystemExit("cannot find threadsift: run `cargo build --release`, or set THREADSIFT")
    result = subprocess.run([binary, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        # It has said why on standard error.
        raise SystemExit(result.returncode)
    return result.stdout
