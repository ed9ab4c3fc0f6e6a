import os
import subprocess
from pathlib import Path

import pytest

from threadsift_train.binary import threadsift

CHECKOUT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def binary() -> None:
    """A current threadsift, with ONNX Runtime installed."""
    if "THREADSIFT" not in os.environ:
        subprocess.run(["cargo", "build", "--locked", "--quiet"], cwd=CHECKOUT, check=True)
        target = CHECKOUT / os.environ.get("CARGO_TARGET_DIR", "target")
        os.environ["THREADSIFT"] = str(target / "debug" / "threadsift")
    threadsift("setup")
