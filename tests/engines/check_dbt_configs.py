"""Emitted configs pass `dbt parse` under the real adapters, and read back as the layout that was asked for.

Parsing connects to nothing, so the profiles hold placeholders.
"""

# requirements: dbt

import json
from pathlib import Path

from dbt.adapters.bigquery.relation_configs import PartitionConfig
from dbt_project import dbt, write_profile
from support import expect, prunewise, report, scratch

PROFILES = {
    "bigquery": {"method": "oauth", "project": "acme", "dataset": "shop"},
    "snowflake": {"account": "none", "user": "none", "password": "none", "database": "acme", "schema": "shop"},
    "databricks": {"host": "127.0.0.1", "http_path": "/none", "token": "none", "catalog": "acme", "schema": "shop"},
}
BAND = "band=CASE WHEN city = '{{ x }}' THEN 1 ELSE 0 END"
AWKWARD = r"""CASE WHEN CITY = 'it''s "{{ x }}" \\' THEN 1 ELSE 0 END"""
# For each adapter: the model's config today, the layout asked for, and the config that dbt should then hold.
CASES = {
    "bigquery": [
        (
            "",
            ["--partition-by", "DATE_TRUNC(d, MONTH)", "--cluster-by", "band, id", "--derive", BAND],
            {"partition_by": {"field": "d", "data_type": "date", "granularity": "month"}, "cluster_by": ["band", "id"]},
        ),
        (
            "partition_by={'field': 'd'}, cluster_by='id'",
            ["--partition-by", "DATE(ts)"],
            {"partition_by": {"field": "ts", "data_type": "timestamp", "granularity": "day"}, "cluster_by": None},
        ),
        (
            "",
            ["--partition-by", "RANGE_BUCKET(id, GENERATE_ARRAY(0, 90, 10))"],
            {"partition_by": {"field": "id", "data_type": "int64", "range": {"start": 0, "end": 90, "interval": 10}}},
        ),
    ],
    "snowflake": [
        ("cluster_by=['id']", ["--cluster-by", "TO_DATE(ts), city"], {"cluster_by": ["TO_DATE(TS)", "CITY"]}),
        ("", ["--cluster-by", AWKWARD], {"cluster_by": [AWKWARD]}),
    ],
    "databricks": [
        ("partition_by='d'", ["--cluster-by", "d, id"], {"liquid_clustered_by": ["d", "id"], "partition_by": None}),
        (
            "liquid_clustered_by='id'",
            ["--partition-by", "d", "--cluster-by", "id", "--order", "zorder"],
            {"partition_by": ["d"], "zorder": ["id"], "liquid_clustered_by": None},
        ),
    ],
}


def write_catalog(folder: Path, adapter: str, names: list[str]) -> None:
    """Stands in for `dbt docs generate`, which needs a warehouse."""
    types = {"id": "INT64" if adapter == "bigquery" else "BIGINT", "d": "DATE", "ts": "TIMESTAMP", "city": "STRING"}
    fold = str.upper if adapter == "snowflake" else str
    columns = {fold(name): {"type": kind, "index": at} for at, (name, kind) in enumerate(types.items())}
    nodes = {f"model.shop.{name}": {"metadata": {"type": "table"}, "columns": columns} for name in names}
    (folder / "target/catalog.json").write_text(json.dumps({"metadata": {}, "nodes": nodes}))


def check(folder: Path, adapter: str) -> None:
    (folder / "models").mkdir(parents=True)
    (folder / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    write_profile(folder, {"type": adapter, **PROFILES[adapter]})
    cases = {f"m{at}": case for at, case in enumerate(CASES[adapter])}
    for name, (today, _, _) in cases.items():
        (folder / f"models/{name}.sql").write_text(f"{{{{ config(materialized='table', {today}) }}}}\nselect 1 as id\n")
    overwrite = "materialized='incremental', incremental_strategy='insert_overwrite', partition_by={'field': 'd'}"
    if adapter == "bigquery":
        (folder / "models/daily.sql").write_text(f"{{{{ config({overwrite}) }}}}\nselect 1 as id\n")
    dbt(folder, "parse")
    write_catalog(folder, adapter, [*cases, "daily"])
    for name, (_, keys, _) in cases.items():
        change = report(folder, "migrate", "--table", name, *keys, "--schema", "target")["dbt"]
        with (folder / change["file"]).open("a") as model:
            model.writelines([*(f", {line}\n" for line in change["select_lines"]), change["config"]])
    dbt(folder, "parse")
    nodes = json.loads((folder / "target/manifest.json").read_text())["nodes"]
    for name, (_, keys, wanted) in cases.items():
        config = nodes[f"model.shop.{name}"]["config"]
        if adapter == "bigquery":
            PartitionConfig.parse(config["partition_by"])
        expect({key: config.get(key) for key in wanted} == wanted, f"{adapter} takes {' '.join(keys)}")
        if "--derive" not in keys:
            # The table now has the layout, as far as the manifest tells, so there is nothing to migrate.
            prunewise(folder, "migrate", "--table", name, *keys, "--schema", "target", code=2)
    if adapter == "bigquery":
        coarser = ["migrate", "--table", "daily", "--partition-by", "DATE_TRUNC(d, MONTH)", "--schema", "target"]
        expect(not prunewise(folder, *coarser, code=2), "an insert_overwrite model gets no coarser partitions")


with scratch() as folder:
    for adapter in PROFILES:
        check(folder / adapter, adapter)
