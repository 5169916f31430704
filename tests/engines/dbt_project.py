"""A copy of dbt_shop in a scratch folder, built by real dbt on generated rows in DuckDB."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
from support import expect, report

ROWS = """CREATE SCHEMA raw;
CREATE TABLE raw.orders AS SELECT i AS order_id, (hash(i) % 50000)::BIGINT AS customer_id,
    DATE '2025-01-01' + (hash(i, 1) % 365)::INT AS order_date, (hash(i, 2) % 10000)::BIGINT AS cents
FROM range({orders}) r(i);
CREATE TABLE raw.customers AS SELECT i AS customer_id, ['north', 'south', 'east', 'west', NULL][1 + i % 5] AS region
FROM range(50000) r(i)"""
OFFLINE = {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DO_NOT_TRACK": "1", "DBT_VERSION_CHECK": "false"}


def dbt(folder: Path, *arguments: str) -> None:
    command = [Path(sys.executable).with_name("dbt"), *arguments, "--profiles-dir", "."]
    done = subprocess.run(command, cwd=folder, env=os.environ | OFFLINE, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"FAILED: dbt {' '.join(arguments)}\n{done.stdout}{done.stderr}")


def write_profile(folder: Path, output: dict[str, object]) -> None:
    (folder / "profiles.yml").write_text(json.dumps({"shop": {"target": "dev", "outputs": {"dev": output}}}))


class Shop:
    def __init__(self, folder: Path, orders: int) -> None:
        self.folder = Path(shutil.copytree(Path(__file__).with_name("dbt_shop"), folder))
        (folder / "runs").mkdir()
        write_profile(folder, {"type": "duckdb", "path": "shop.duckdb", "threads": 1})
        self.execute(ROWS.format(orders=orders))

    def execute(self, sql: str) -> None:
        with duckdb.connect(str(self.folder / "shop.duckdb"), config={"autoinstall_known_extensions": False}) as db:
            db.execute(sql)

    def run(self, *arguments: str) -> float:
        """Builds models, keeps the run's results, and gives the seconds that the models took."""
        dbt(self.folder, "run", *arguments)
        results = (self.folder / "target/run_results.json").read_text()
        (self.folder / f"runs/{len(os.listdir(self.folder / 'runs'))}.json").write_text(results)
        return sum(result["execution_time"] for result in json.loads(results)["results"])

    def review(self) -> dict:
        dbt(self.folder, "docs", "generate")
        return report(self.folder, "dbt", "target", "runs")


def artifacts_load(folder: Path) -> None:
    shop = Shop(folder / "shop", 1000)
    shop.run()
    review = shop.review()
    expect(len(review["model_times"]) == 8, "all 8 built models are timed")
    expect([window["model"] for window in review["merge_windows"]] == ["latest_orders"], "the merge window is found")
    tally = report(shop.folder, "tally", "--engine", "redshift", "--schema", "target")
    scans = {table["name"]: table["scans"] for table in tally["tables"]}
    wanted = {"shop.raw.orders": 7, "shop.raw.customers": 6}
    expect(wanted.items() <= scans.items(), f"the models are read through the view and the ephemeral model: {scans}")
