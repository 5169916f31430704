"""Rows that the simulator predicts against rows that ClickHouse reads, for 500 random queries over ten layouts."""

# requirements: embedded
# suite: quick

import pyarrow.parquet as pq
from embedded_clickhouse import ClickHouse
from generated import Filters, events
from prediction import predict
from support import expect, scratch

ROWS, GRANULE, QUERIES_EACH = 120_000, 256, 50
COLUMNS = """ts DateTime('UTC'), shipped Date, tenant Int64, customer Int64, price Float64, score Nullable(Int64),
    country LowCardinality(String), sku String"""

# The keys, the columns with a minmax index, and the columns that most filters name. Each sort key ends in a column of
# distinct values, since no engine promises an order among equal keys.
LAYOUTS = [
    ("ORDER BY ts", [], ["ts"]),
    ("ORDER BY ts", ["shipped"], ["shipped"]),
    ("ORDER BY (tenant, customer)", [], ["tenant", "customer"]),
    ("ORDER BY (country, tenant, price)", [], ["country", "tenant", "price"]),
    ("PARTITION BY toYYYYMM(ts) ORDER BY (tenant, ts)", [], ["ts", "tenant"]),
    ("ORDER BY (toStartOfMonth(ts), floor(price / 100), customer)", [], ["ts", "price", "customer"]),
    ("ORDER BY (intDiv(customer, 100000), toDate(ts), price)", ["customer", "ts"], ["customer", "ts"]),
    ("PARTITION BY tenant ORDER BY (score, customer)", [], ["tenant", "score"]),
    ("PRIMARY KEY country ORDER BY (country, sku, customer)", ["sku"], ["country", "sku"]),
    (
        "ORDER BY (CASE WHEN price < 200 THEN 0 WHEN tenant < 6 THEN 1 ELSE 2 END, ts)",
        ["price", "tenant"],
        ["price", "ts"],
    ),
]


class WithFunctions(Filters):
    def ts(self) -> str:
        day = self.day()
        wrapped = [f"toDate(ts) = '{day}'", f"toYYYYMM(ts) = {day:%Y%m}", f"toStartOfMonth(ts) = '{day:%Y-%m-01}'"]
        return self.rng.choice([super().ts()] * 3 + wrapped)


def definition(keys: str, indexed: list[str]) -> str:
    indexes = "".join(f", INDEX by_{column} {column} TYPE minmax GRANULARITY 1" for column in indexed)
    settings = f"index_granularity = {GRANULE}, allow_nullable_key = 1"
    return f"CREATE OR REPLACE TABLE events ({COLUMNS}{indexes}) ENGINE = MergeTree {keys} SETTINGS {settings}"


with scratch() as folder, ClickHouse(folder) as server:
    pq.write_table(events(ROWS), folder / "events.parquet")
    filters, near, pruned = WithFunctions(ROWS, seed=2), 0, 0
    for keys, indexed, likely in LAYOUTS:
        server.run(definition(keys, indexed))
        server.run(f"INSERT INTO events SELECT * FROM file('{folder}/events.parquet')")
        server.run("OPTIMIZE TABLE events FINAL")
        queries = [f"SELECT sum(price) FROM events WHERE {filters.mixed(likely)}" for _ in range(QUERIES_EACH)]
        runs = predict(folder, "clickhouse", definition(keys, indexed), queries, sample="events.parquet", rows=ROWS)
        for query, run in zip(queries, runs, strict=True):
            read = server.rows_read(query)
            pruned += read < ROWS / 2
            if abs(run["rows"] - read) <= 0.02 * read:
                near += 1
            else:
                print(f"  miss: {keys} {indexed}: {query.partition('WHERE ')[2]}: predicted {run['rows']}, read {read}")
    total = len(LAYOUTS) * QUERIES_EACH
    expect(pruned > total / 2, f"{pruned} of {total} queries skip over half of the table")
    expect(near >= 0.95 * total, f"{near} of {total} predictions are within 2% of the rows read")
