#!/usr/bin/env python3
"""Time the commands on large generated inputs, and on a tenth of each. Needs GNU time."""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

Commands = list[list[str]]
SIMULATE = ["simulate", "--table", "t", "--cluster-by", "c0"]


def write(folder: Path, queries: Iterable[str], schema: str, table: str = "") -> None:
    with (folder / "log.jsonl").open("w") as log:
        for i, query in enumerate(queries):
            job = {"job_id": str(i), "creation_time": f"2026-05-{1 + i % 30:02} 08:00:00", "query": query}
            log.write(json.dumps(job) + "\n")
    (folder / "schema.sql").write_text(schema)
    (folder / "prunewise.toml").write_text(
        f'engine = "bigquery"\nlogs = ["log.jsonl"]\nschema = ["schema.sql"]\n{table}'
    )


def create(name: str, columns: int) -> str:
    return f"CREATE TABLE d.{name} ({', '.join(f'c{i} INT64' for i in range(columns))});\n"


def query(table: str, columns: int) -> str:
    a, b = random.sample(range(columns), 2)
    return f"SELECT c0, c1 FROM d.{table} WHERE c{a} = {random.randrange(1000)} AND c{b} < {random.randrange(1000)}"


def sampled(folder: Path, rows: int, columns: int, filtered: int) -> Commands:
    rng = np.random.default_rng(1)
    pq.write_table(pa.table({f"c{i}": rng.integers(0, 1000, rows) for i in range(columns)}), folder / "t.parquet")
    settings = '[tables.t]\nrows = 2_000_000_000\nsample = "t.parquet"\n'
    write(folder, (query("t", filtered) for _ in range(2000)), create("t", columns), settings)
    return [["profile"], SIMULATE, ["advise"]]


def tables(folder: Path, count: int) -> Commands:
    schema = "".join(create(f"t{i}", 20) for i in range(count))
    write(folder, (query(f"t{i % count}", 4) for i in range(50 * count)), schema)
    return [["tally"], *(["advise", "--format", form] for form in ("text", "json", "markdown", "html"))]


def columns(folder: Path, count: int) -> Commands:
    return sampled(folder, 50_000, count, count // 10)


def sample_rows(folder: Path, count: int) -> Commands:
    return sampled(folder, count, 8, 4)


def nested_views(folder: Path, depth: int) -> Commands:
    views = (f"CREATE VIEW d.v{i + 1} AS SELECT * FROM d.v{i} WHERE c{i % 8} > {i};\n" for i in range(depth))
    write(folder, (query(f"v{depth}", 8) for _ in range(2000)), create("v0", 8) + "".join(views))
    return [["advise"]]


def doubling_ctes(folder: Path, depth: int) -> Commands:
    steps = (f", s{i + 1} AS (SELECT * FROM s{i} UNION ALL SELECT * FROM s{i})" for i in range(depth))
    text = f"WITH s0 AS (SELECT * FROM d.t){''.join(steps)} SELECT c0 FROM s{depth} WHERE c1 = 1"
    write(folder, [text, query("t", 8)], create("t", 8))
    return [["advise"]]


def different_statements(folder: Path, count: int) -> Commands:
    sampled(folder, 50_000, 8, 4)
    queries = (query("t", 4).replace("c1 FROM", f"c1 AS a{i} FROM") for i in range(count))
    write(folder, queries, create("t", 8), '[tables.t]\nrows = 2_000_000_000\nsample = "t.parquet"\n')
    return [["tally"], ["advise"]]


def audited_statements(folder: Path, count: int) -> Commands:
    write(folder, (query(f"t{i % 20}", 4) for i in range(count)), "".join(create(f"t{i}", 8) for i in range(20)))
    return [["audit", "--state", "state.sqlite"]]


CASES = {
    tables: 2000,
    columns: 1000,
    sample_rows: 10_000_000,
    nested_views: 30,
    doubling_ctes: 30,
    different_statements: 50_000,
    audited_statements: 1_000_000,
}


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
                        f"{label:32}{' '.join(command)[:26]:28}{seconds:>7} s {int(kilobytes) >> 10:5} MB", flush=True
                    )


if __name__ == "__main__":
    main()
