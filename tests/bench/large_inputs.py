"""Generated inputs for scale.py. Each function fills a folder at a given size, and gives the commands to time there."""

from __future__ import annotations

import json
import random
from collections.abc import Iterable
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv as pacsv
import pyarrow.parquet as pq

Commands = list[list[str]]
FORMATS = ("text", "json", "markdown", "html")
MERGE_TREE = " ENGINE = MergeTree ORDER BY (c0, c1);"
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
    return [[command, "--format", form] for command in ("tally", "advise") for form in FORMATS]


def columns(folder: Path, count: int) -> Commands:
    return sampled(folder, 50_000, count, count // 10)


def sample_rows(folder: Path, count: int) -> Commands:
    return sampled(folder, count, 8, 4)


def nested_views(folder: Path, depth: int) -> Commands:
    views = (f"CREATE VIEW d.v{i + 1} AS SELECT * FROM d.v{i} WHERE c{i % 8} > {i};\n" for i in range(depth))
    write(folder, (query(f"v{depth}", 8) for _ in range(2000)), create("v0", 8) + "".join(views))
    return [["advise"], ["explain", query(f"v{depth}", 8)]]


def doubling_ctes(folder: Path, depth: int) -> Commands:
    steps = (f", s{i + 1} AS (SELECT * FROM s{i} UNION ALL SELECT * FROM s{i})" for i in range(depth))
    text = f"WITH s0 AS (SELECT * FROM d.t){''.join(steps)} SELECT c0 FROM s{depth} WHERE c1 = 1"
    write(folder, [text, query("t", 8)], create("t", 8))
    return [["advise"], ["explain", text]]


def different_statements(folder: Path, count: int) -> Commands:
    sampled(folder, 50_000, 8, 4)
    queries = (query("t", 4).replace("c1 FROM", f"c1 AS a{i} FROM") for i in range(count))
    write(folder, queries, create("t", 8), '[tables.t]\nrows = 2_000_000_000\nsample = "t.parquet"\n')
    return [["tally"], SIMULATE, *(["advise", "--format", form] for form in FORMATS)]


def audited_statements(folder: Path, count: int) -> Commands:
    write(folder, (query(f"t{i % 20}", 4) for i in range(count)), "".join(create(f"t{i}", 8) for i in range(20)))
    return [["audit", "--state", "state.sqlite"]]


def sample_formats(folder: Path, count: int) -> Commands:
    sampled(folder, count, 8, 4)
    for name in "t.csv", "t.csv.gz", "t.jsonl":
        duckdb.sql(f"COPY (FROM '{folder / 't.parquet'}') TO '{folder / name}'")
    return [["profile", "--sample", name] for name in ("t.parquet", "t.csv", "t.csv.gz", "t.jsonl")]


def log_formats(folder: Path, count: int) -> Commands:
    queries = [query(f"t{i % 20}", 4) for i in range(count)]
    write(folder, queries, "".join(create(f"t{i}", 8) for i in range(20)))
    (folder / "log.sql").write_text(";\n".join(queries))
    copies = {"log.csv": "", "log.csv.gz": "", "log.jsonl.zst": "", "log.json": "(ARRAY true)", "log.parquet": ""}
    for name, options in copies.items():
        duckdb.sql(f"COPY (FROM '{folder / 'log.jsonl'}') TO '{folder / name}' {options}")
    return [["tally", name] for name in ("log.jsonl", *copies, "log.sql")]


def engines(folder: Path, count: int) -> Commands:
    sampled(folder, count, 8, 4)
    (folder / "schema.sql").write_text(create("t", 8).replace("INT64", "BIGINT"))
    (folder / "merge_tree.sql").write_text(create("t", 8).replace("INT64", "Int64").replace(";", MERGE_TREE))
    others = (["advise", "--engine", name] for name in ("bigquery", "snowflake", "databricks", "redshift", "iceberg"))
    return [*others, ["advise", "--engine", "clickhouse", "--schema", "merge_tree.sql"]]


def script_statements(folder: Path, count: int) -> Commands:
    write(folder, [], create("t", 8))
    (folder / "script.sql").write_text(";\n".join(query("t", 4) for _ in range(count)))
    band = {"name": "band", "sql": "CASE WHEN c0 < 500 THEN 0 ELSE 1 END"}
    plan = {"name": "d.t", "recommended": {"layout": {"cluster_by": ["band"], "derived": [band]}}}
    (folder / "advice.json").write_text(json.dumps({"tables": [plan]}))
    return [["rewrite", "script.sql", "--plan", "advice.json"], ["explain", "script.sql"]]


def exported_rows(folder: Path, count: int) -> Commands:
    rng = np.random.default_rng(1)
    seconds = rng.integers(1_700_000_000, 1_800_000_000, count)
    rows = pa.table(
        {
            "id": np.arange(count),
            "placed": seconds.astype("datetime64[s]"),
            "customer": rng.integers(0, 100_000, count),
            "city": rng.choice(["Lyon", "Osaka", "Quito"], count),
            "amount": rng.integers(0, 100_000, count) / 100,
            "score": rng.random(count),
        }
    )
    pacsv.write_csv(rows, folder / "old.csv")
    pq.write_table(rows.take(rng.permutation(count)), folder / "new.parquet")
    return [["verify", "results", "old.csv", "new.parquet", "--key", "id"]]


def logs_around_a_change(folder: Path, count: int) -> Commands:
    for name, read in ("before", 10**9), ("after", 10**8):
        with (folder / f"{name}.jsonl").open("w") as log:
            for i in range(count):
                text = f"SELECT c0 FROM d.t{i % 250} WHERE c{i % 7} = {random.randrange(1000)} AND c8 < {i % 3}"
                job = {"job_id": str(i), "query": text, "total_bytes_processed": read + i}
                log.write(json.dumps(job) + "\n")
    return [["verify", "effect", "--engine", "bigquery", "--before", "before.jsonl", "--after", "after.jsonl"]]


def dbt_models(folder: Path, count: int) -> Commands:
    """A manifest of about 6 KB for each model and its test, with a catalog and one run."""
    columns = [f"c{i}" for i in range(30)]
    listed = ",\n    ".join(f"COALESCE({column}, 0) AS {column}" for column in columns)
    documented = {
        c: {"name": c, "description": "Generated.", "meta": {}, "data_type": None, "tags": []} for c in columns
    }
    typed = {column: {"type": "INT64", "index": i} for i, column in enumerate(columns)}
    timing = [{"name": "execute", "started_at": "2026-05-01T08:00:00Z", "completed_at": "2026-05-01T08:00:09Z"}]
    nodes, stored, results = {}, {}, []
    for i in range(count):
        parent, name = random.randrange(max(i, 1)), f"model.p.m{i}"
        source = f"`p.d.m{parent}`" if i else "`p.d.raw`"
        sql = f"SELECT\n    {listed}\nFROM {source}\nWHERE c{i % 30} > {i} QUALIFY RANK() OVER (ORDER BY c0) = 1"
        place = {"database": "p", "schema": "d", "original_file_path": f"models/m{i}.sql"}
        nodes[name] = place | {
            "name": f"m{i}",
            "resource_type": "model",
            "config": {"materialized": ("table", "view", "incremental")[i % 3], "tags": [], "meta": {}},
            "columns": documented,
            "raw_code": sql,
            "compiled_code": sql,
            "depends_on": {"nodes": [f"model.p.m{parent}"] if i else []},
        }
        nodes[f"test.p.t{i}"] = place | {
            "name": f"t{i}",
            "resource_type": "test",
            "config": {"materialized": "test", "severity": "ERROR"},
            "compiled_code": sql,
            "depends_on": {"nodes": [name]},
        }
        stored[name] = {"metadata": {"type": "table"}, "columns": typed}
        results.append({"unique_id": name, "status": "success", "timing": timing})
    artifacts = {
        "manifest": {"nodes": nodes},
        "catalog": {"nodes": stored},
        "run_results": {"results": results, "args": {"which": "build"}},
    }
    (folder / "target").mkdir()
    for kind, body in artifacts.items():
        (folder / "target" / f"{kind}.json").write_text(json.dumps({"metadata": {"adapter_type": "bigquery"}} | body))
    return [["dbt", "target"], ["advise", "--schema", "target"]]


CASES = {
    tables: 2000,
    columns: 1000,
    sample_rows: 10_000_000,
    sample_formats: 2_000_000,
    engines: 1_000_000,
    log_formats: 1_000_000,
    nested_views: 30,
    doubling_ctes: 30,
    different_statements: 50_000,
    script_statements: 10_000,
    audited_statements: 1_000_000,
    dbt_models: 32_000,
    exported_rows: 2_000_000,
    logs_around_a_change: 1_000_000,
}
