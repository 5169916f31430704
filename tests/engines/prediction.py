"""What prunewise predicts for each query, with the whole table as the sample."""

import json
from pathlib import Path
from typing import Any

from support import report


def predict(folder: Path, engine: str, ddl: str, queries: list[str], **settings: str | int) -> list[dict[str, Any]]:
    """For each query on the table `events`, as the DDL lays it out, its `rows` and `blocks`."""
    (folder / "schema.sql").write_text(ddl)
    # A run's time is its place in the list, which is how its prediction is found again.
    entries = [{"query": query, "time": f"2026-01-01T00:{i // 60:02}:{i % 60:02}Z"} for i, query in enumerate(queries)]
    (folder / "log.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    lines = [f'engine = "{engine}"', 'logs = ["log.jsonl"]', 'schema = ["schema.sql"]']
    # Spark sorts across files, as these checks do.
    lines += ["[iceberg]", 'runner = "spark"', "[tables.events]"]
    (folder / "prunewise.toml").write_text("\n".join(lines + [f"{k} = {json.dumps(v)}" for k, v in settings.items()]))
    runs = {run["time"]: run for run in report(folder, "simulate", "--table", "events", "--each-run")["runs"]}
    return [runs[entry["time"]] for entry in entries]
