#!/usr/bin/env python3
"""Time the commands on large generated inputs, and on a tenth of each. Needs GNU time."""

from __future__ import annotations

import argparse
import random
import subprocess
import tempfile
from pathlib import Path

from large_inputs import CASES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default="target/release/prunewise")
    parser.add_argument("--cases", nargs="+", default=[case.__name__ for case in CASES])
    args = parser.parse_args()
    for case, size in ((case, size) for case, size in CASES.items() if case.__name__ in args.cases):
        for count in (size // 10, size):
            random.seed(1)
            with tempfile.TemporaryDirectory() as folder:
                for command in case(Path(folder), count):
                    timed = ["/usr/bin/time", "-f%e %M", args.bin.resolve(), *command, "--output", "report"]
                    done = subprocess.run(timed, cwd=folder, capture_output=True, text=True, check=True)
                    seconds, kilobytes = done.stderr.split()[-2:]
                    label = f"{case.__name__} {count:,}"
                    print(
                        f"{label:32}{' '.join(command)[:34]:36}{seconds:>7} s {int(kilobytes) >> 10:5} MB", flush=True
                    )


if __name__ == "__main__":
    main()
