"""What every check needs: the binary, a scratch folder, and a way to state what has to hold."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def prunewise(folder: Path, *arguments: str | Path, stdin: str | None = None, code: int = 0) -> str:
    """The output of a command that is run in `folder`, and has to exit with `code`."""
    command = [os.environ["PRUNEWISE"], *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, input=stdin or "", capture_output=True, text=True, check=False)
    if done.returncode != code:
        raise SystemExit(f"FAILED: {' '.join(command)} exited with {done.returncode}\n{done.stderr}")
    return done.stdout


def report(folder: Path, *arguments: str | Path, code: int = 0) -> Any:
    """The JSON report of a command."""
    return json.loads(prunewise(folder, *arguments, "--format", "json", code=code))


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder. With KEEP_SCRATCH set it stays, to be looked into."""
    if os.environ.get("KEEP_SCRATCH"):
        folder = Path(tempfile.mkdtemp(prefix="prunewise-"))
        print(f"working in {folder}")
        yield folder
    else:
        with tempfile.TemporaryDirectory(prefix="prunewise-") as name:
            yield Path(name)


def expect(holds: object, claim: str) -> None:
    """Prints the claim, with its figures, and ends the check if it does not hold."""
    if not holds:
        raise SystemExit(f"FAILED: {claim}")
    print(f"ok: {claim}")
