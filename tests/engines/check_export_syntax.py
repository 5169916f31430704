"""Every script of `export-sql` parses in its own dialect, by sqlglot, and selects the fields that it lists."""

# requirements: sqlglot
# suite: quick

import sqlglot
from support import expect, prunewise, report, scratch

TEXT_TYPES = {"bigquery": "STRING", "databricks": "STRING", "clickhouse": "String"}

with scratch() as folder:
    for engine in "bigquery", "snowflake", "databricks", "redshift", "clickhouse", "iceberg":
        columns = f"id BIGINT, placed DATE, paid BOOLEAN, email {TEXT_TYPES.get(engine, 'VARCHAR')}"
        (folder / "schema.sql").write_text(f"CREATE TABLE shop.orders ({columns})")
        table = ["--table", "orders", "--schema", "schema.sql"]
        differing = []
        for what in ["log"], ["log", "--reduce"], ["catalog"], ["sample", *table], ["statistics", *table]:
            arguments = ["export-sql", *what, "--engine", engine]
            parsed = sqlglot.parse(prunewise(folder, *arguments), read="trino" if engine == "iceberg" else engine)
            selects = [statement for statement in parsed if isinstance(statement, sqlglot.exp.Select)]
            for select, script in zip(selects, report(folder, *arguments)["scripts"], strict=True):
                if [name.lower() for name in select.named_selects] != [name.lower() for name in script["fields"]]:
                    differing.append(script["title"])
        expect(not differing, f"{engine}: the scripts parse, and list their fields {differing or ''}")
