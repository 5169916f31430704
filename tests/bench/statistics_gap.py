#!/usr/bin/env python3
"""Judge advice from statistics alone against advice from a sample. Real ClickHouse runs the export SQL."""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import geometric_mean, median
from unittest.mock import patch

import bench
from cases import CASES
from engines import ClickHouse, export

ENGINES = ("bigquery", "snowflake")


def export_statistics(trial: bench.Trial, binary: str, folder: Path) -> Path:
    config = export(folder, trial.case, "clickhouse", trial.today, trial.sample, trial.log)
    sql = bench.call([binary, "export-sql", "statistics", "--config", config])
    server = ClickHouse(trial.case, folder)
    server.load(trial.today.data)
    (folder / "statistics.csv").write_bytes(server.db.query(sql, "CSVWithNames").bytes())
    server.close()
    return folder / "statistics.csv"


def judge_from_statistics(trial: bench.Trial, engine: str, binary: str, folder: Path, statistics: Path) -> dict:
    config = export(folder, trial.case, engine, trial.today, trial.sample, trial.log)
    config.write_text(config.read_text().replace('sample = "sample.parquet"', f"statistics = '{statistics}'"))
    (folder / "sample.parquet").unlink()
    with patch.object(bench, "export", return_value=config):
        return bench.judge(trial, engine, binary, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/prunewise")
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    args = parser.parse_args()
    pairs = []
    for name in args.cases:
        trial = bench.Trial(CASES[name], 1)
        with tempfile.TemporaryDirectory() as scratch:
            statistics = export_statistics(trial, args.bin, Path(scratch, "clickhouse"))
            for engine in ENGINES:
                sampled = bench.judge(trial, engine, args.bin, Path(scratch, engine))
                synthetic = judge_from_statistics(trial, engine, args.bin, Path(scratch, engine), statistics)
                pairs.append((sampled, synthetic))
                shown = (f"{key} {sampled[key]:.4f} -> {synthetic[key]:.4f}" for key in ("share", "error", "covered"))
                print(f"{name:9}{engine:11}{'  '.join(shown)}", flush=True)
    gaps = [synthetic["share"] / sampled["share"] for sampled, synthetic in pairs]
    summary = {"gap": geometric_mean(gaps), "worst_gap": max(gaps)}
    for source, results in zip(("sample", "statistics"), zip(*pairs, strict=True), strict=True):
        summary[f"{source}_error_median"] = median(abs(result["error"]) for result in results)
        summary[f"{source}_covered"] = sum(result["covered"] for result in results) / len(results)
    print(json.dumps({key: round(figure, 3) for key, figure in summary.items()}))


if __name__ == "__main__":
    main()
