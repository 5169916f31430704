"""What has to hold of the sample and statistics scripts, on any engine that runs them."""

import csv
import datetime as dt
from collections.abc import Callable
from pathlib import Path

from support import expect, report

ROWS = 100_000
DRAWN = 10_000
LOG = """SELECT sum(price) FROM shop.orders WHERE day >= '2024-12-01' AND status = 'failed';
SELECT id FROM shop.orders WHERE email = 'user7@example.com';
SELECT id FROM shop.orders WHERE price > 500 AND paid = true AND id > 5;"""

# Runs a statement and saves its result as CSV, giving the file or the folder of files.
Save = Callable[[str, str], Path]


def read_rows(path: Path) -> list[dict[str, str]]:
    files = sorted(path.glob("*.csv")) if path.is_dir() else [path]
    return [row for file in files for row in csv.DictReader(file.read_text().splitlines())]


def check_exports(folder: Path, engine: str, save: Save, count: Callable[[str], int]) -> None:
    """shop.orders has ROWS rows, stored in the order of `day`; schema.sql describes it."""
    (folder / "log.sql").write_text(LOG)
    common = ["log.sql", "--engine", engine, "--schema", "schema.sql"]
    results = {}
    for kind in "sample", "statistics":
        [script] = report(folder, "export-sql", kind, *common, "--rows", str(DRAWN))["scripts"]
        results[kind] = save(script["sql"], kind)
        fields = list(read_rows(results[kind])[0])
        expect(fields == script["fields"], f"the {kind} script exports just the fields that it lists")

    days = [dt.date.fromisoformat(row["day"]) for row in read_rows(results["sample"])]
    late = sum(day >= dt.date(2024, 7, 1) for day in days) / len(days)
    truth = count("day >= '2024-07-01'") / ROWS
    is_uniform = abs(len(days) - DRAWN) < 500 and abs(late - truth) < 0.025 and len(set(days)) == 400
    expect(is_uniform, f"the sample is uniform: {len(days)} rows from every day, {late:.1%} late against {truth:.1%}")
    texts = {row[end] for row in read_rows(results["statistics"]) for end in ("low", "high")}
    expect("served" in texts and not any("@" in text for text in texts), "the statistics name statuses and no address")

    for condition in "day >= '2024-12-01'", "status = 'failed'", "price > 500", "id < 30000":
        (folder / "one.sql").write_text(f"SELECT id FROM shop.orders WHERE {condition}")
        for kind, path in results.items():
            rows = f"rows = {ROWS}" if kind == "sample" else ""
            (folder / "rows.toml").write_text(f"[tables.orders]\n{kind} = '{path}'\nblock_rows = 64\n{rows}")
            keys = ["--table", "orders", "--cluster-by", condition.split()[0], "--config", "rows.toml"]
            predicted, real = report(folder, "simulate", "one.sql", *common[1:], *keys)["scan_rows"], count(condition)
            expect(abs(predicted - real) < 0.1 * real + 400, f"by {kind}, {condition}: {predicted} rows, really {real}")
