"""Files that the simulator keeps against those that pyiceberg and delta-rs plan, on the same files."""

# requirements: embedded
# suite: quick

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from generated import Filters, events
from prediction import predict
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.transforms import BucketTransform, IdentityTransform, MonthTransform, TruncateTransform
from support import expect, scratch

ROWS, FILE_ROWS, QUERIES_EACH = 12_000, 500, 40
COLUMNS = "ts TIMESTAMP_NTZ, shipped DATE, tenant BIGINT, customer BIGINT, price DOUBLE, score BIGINT, country STRING, sku STRING"
DATA = events(ROWS)
TRANSFORMS = {
    "month(ts)": ("ts", MonthTransform()),
    "bucket(8, customer)": ("customer", BucketTransform(8)),
    "truncate(20000, customer)": ("customer", TruncateTransform(20000)),
    "tenant": ("tenant", IdentityTransform()),
}

Planner = Callable[[str], int]


@dataclass
class Layout:
    partition: str | None
    sort: list[str]

    def writes(self) -> Iterator[pa.Table]:
        """Each write adds the next FILE_ROWS rows of every partition, in order, so that files are the blocks."""
        rows = DATA.sort_by([(column, "ascending") for column in self.sort])
        parts = [rows]
        if self.partition:
            column, transform = TRANSFORMS[self.partition]
            source = SqlCatalog._convert_schema_if_needed(rows.schema).find_field(column).field_type
            keys = transform.pyarrow_transform(source)(rows[column])
            parts = [rows.filter(pc.equal(keys, key)) for key in keys.unique()]
        for start in range(0, max(map(len, parts)), FILE_ROWS):
            yield pa.concat_tables(part.slice(start, FILE_ROWS) for part in parts)

    def ddl(self, using: str) -> str:
        partitioned = f"PARTITIONED BY ({self.partition})" if self.partition else ""
        return f"CREATE TABLE events ({COLUMNS}) USING {using} {partitioned};"


class WithoutLike(Filters):
    """delta-rs refuses LIKE in a pruning predicate."""

    def sku(self) -> str:
        return f"sku >= 'k{self.rng.randrange(100):02}'"


def iceberg(folder: Path, layout: Layout) -> tuple[str, Planner]:
    catalog = SqlCatalog("local", uri=f"sqlite:///{folder}/catalog.db", warehouse=folder.as_uri())
    catalog.create_namespace("shop")
    table = catalog.create_table("shop.events", DATA.schema)
    if layout.partition:
        with table.update_spec() as spec:
            spec.add_field(*TRANSFORMS[layout.partition])
    with table.transaction() as transaction:
        for rows in layout.writes():
            transaction.append(rows)
    ddl = layout.ddl("iceberg") + f"ALTER TABLE events WRITE ORDERED BY {', '.join(layout.sort)}"
    return ddl, lambda condition: len(list(table.scan(row_filter=condition).plan_files()))


def delta(folder: Path, layout: Layout) -> tuple[str, Planner]:
    for rows in layout.writes():
        write_deltalake(folder / "delta", rows, mode="append", partition_by=layout.partition)
    table = DeltaTable(folder / "delta")
    ddl = layout.ddl("delta") + f"OPTIMIZE events ZORDER BY ({layout.sort[0]})"
    return ddl, lambda condition: len(table.file_uris(file_pruning_predicate=condition))


def compare(
    engine: str, build: Callable[[Path, Layout], tuple[str, Planner]], filters: Filters, layouts: list[Layout]
) -> None:
    same, pruned = 0, 0
    for layout in layouts:
        with scratch() as folder:
            pq.write_table(DATA, folder / "events.parquet")
            ddl, files_kept = build(folder, layout)
            likely = layout.sort + [TRANSFORMS[key][0] for key in [layout.partition] if key]
            conditions = [filters.mixed(likely) for _ in range(QUERIES_EACH)]
            queries = [f"SELECT sum(price) FROM events WHERE {condition}" for condition in conditions]
            runs = predict(folder, engine, ddl, queries, sample="events.parquet", rows=ROWS, block_rows=FILE_ROWS)
            for condition, run in zip(conditions, runs, strict=True):
                kept = files_kept(condition)
                same += run["blocks"] == kept
                pruned += kept < ROWS / FILE_ROWS / 2
                if run["blocks"] != kept:
                    print(f"  miss: {layout}: {condition}: predicted {run['blocks']}, kept {kept}")
    total = len(layouts) * QUERIES_EACH
    expect(pruned > total / 3, f"{engine}: {pruned} of {total} queries skip over half of the files")
    expect(same == total, f"{engine}: the files kept match for {same} of {total} queries")


compare(
    "iceberg",
    iceberg,
    Filters(ROWS, seed=3),
    [
        Layout(None, ["ts"]),
        Layout(None, ["country", "score", "customer"]),
        Layout("month(ts)", ["customer"]),
        Layout("bucket(8, customer)", ["price"]),
        Layout("truncate(20000, customer)", ["sku", "ts"]),
    ],
)
compare(
    "databricks",
    delta,
    WithoutLike(ROWS, seed=3),
    [Layout(None, ["ts"]), Layout(None, ["customer"]), Layout("tenant", ["price"])],
)
