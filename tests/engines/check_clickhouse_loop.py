"""The whole loop on ClickHouse: run a workload, export its log, advise, migrate, run it again, and compare."""

# requirements: embedded
# suite: quick

import json

import pyarrow.parquet as pq
from embedded_clickhouse import ClickHouse
from generated import Filters, events
from support import expect, prunewise, report, scratch

ROWS, QUERIES = 400_000, 200
TABLE = """CREATE TABLE shop.events (ts DateTime('UTC'), shipped Date, tenant Int64, customer Int64, price Float64,
    score Nullable(Int64), country LowCardinality(String), sku String)
ENGINE = MergeTree ORDER BY ts SETTINGS index_granularity = 512"""
CONFIG = """engine = "clickhouse"
logs = ["query_log.jsonl"]
schema = ["tables.jsonl"]
objective = "bytes"

[tables."shop.events"]
sample = "sample.parquet"
"""
CONTENTS = "SELECT count(), sum(cityHash64(toString(tuple(*)))) FROM shop.events"

with scratch() as folder, ClickHouse(folder) as server:
    pq.write_table(events(ROWS), folder / "events.parquet")
    server.run("CREATE DATABASE shop")
    server.run(TABLE)
    server.run(f"INSERT INTO shop.events SELECT * FROM file('{folder}/events.parquet')")
    server.run("OPTIMIZE TABLE shop.events FINAL")
    contents = server.run(CONTENTS)

    filters = Filters(ROWS, seed=4)
    shapes = [(filters.country, filters.ts), (filters.price, filters.country), (filters.price,), (filters.customer,)]
    conditions = [" AND ".join(make() for make in shapes[i % len(shapes)]) for i in range(QUERIES)]
    queries = [f"SELECT tenant, max(score) FROM shop.events WHERE {where} GROUP BY tenant" for where in conditions]
    before = sum(map(server.rows_read, queries))

    log = "SELECT * FROM system.query_log WHERE startsWith(query, 'SELECT tenant')"
    server.export(log, folder / "query_log.jsonl", "JSONEachRow")
    server.export("SELECT * FROM system.tables WHERE database = 'shop'", folder / "tables.jsonl", "JSONEachRow")
    server.export("SELECT * FROM shop.events WHERE cityHash64(customer) % 20 = 0", folder / "sample.parquet", "Parquet")
    (folder / "prunewise.toml").write_text(CONFIG)
    prunewise(folder, "advise", "--format", "json", "--output", "advice.json")
    [advice] = json.loads((folder / "advice.json").read_text())["tables"]
    current, plan = advice["current"], advice["recommended"]
    expect(advice["scans"] == QUERIES and plan, f"{advice['scans']} logged scans give the verdict {advice['verdict']}")
    miss = current["scan_rows"] / before - 1
    expect(abs(miss) < 0.02, f"today {before:,} rows are read, and the prediction misses by {miss:+.1%}")

    for statement in report(folder, "migrate", "--plan", "advice.json", "--table", "events")["statements"]:
        server.run(statement)
    server.run("OPTIMIZE TABLE shop.events FINAL")
    expect(server.run(CONTENTS) == contents, f"the rows are unchanged under {plan['layout']}")
    after, (low, high) = sum(map(server.rows_read, queries)), plan["scan_rows_range"]
    expect(after < before / 2, f"the workload reads {after:,} rows, {1 - after / before:.0%} fewer")
    miss = plan["scan_rows"] / after - 1
    expect(abs(miss) < 0.1, f"the prediction misses by {miss:+.1%}, with a range of {low:,} to {high:,}")
