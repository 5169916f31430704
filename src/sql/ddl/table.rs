//! The parts of one table's definition: its elements, then its clauses.

use super::tokens::Cursor;
use super::{columns, keys};
use crate::model::{Column, Dialect, KeyExpr, Order, Table};

/// The words that start a clause after the column list. A longer phrase stands before its own beginning.
const CLAUSES: [&str; 33] = [
    "partition by",
    "partitioned by",
    "cluster by",
    "clustered by",
    "order by",
    "write ordered by",
    "compound sortkey",
    "interleaved sortkey",
    "sortkey",
    "distkey",
    "diststyle",
    "backup",
    "encode",
    "engine",
    "primary key",
    "sample by",
    "ttl",
    "settings",
    "options",
    "tblproperties",
    "with row access policy",
    "with row filter",
    "with tag",
    "with",
    "row access policy",
    "row format",
    "stored as",
    "default collate",
    "using",
    "location",
    "comment",
    "copy grants",
    "as",
];

/// One entry of the column list.
pub fn read_element(table: &mut Table, element: Cursor) -> Result<(), String> {
    let is_clickhouse = element.dialect == Dialect::ClickHouse;
    let mut rest = element;
    if is_clickhouse && let Some(kind) = rest.eat_any(&["index", "projection"]) {
        table.options.push((kind.into(), rest.text().into()));
        if kind == "index" {
            read_index(table, rest);
        }
    } else if is_clickhouse && rest.eat("primary key") {
        read_clause(table, "primary key", rest);
    } else if ["PRIMARY KEY", "FOREIGN KEY", "CONSTRAINT", "UNIQUE (", "CHECK ("].iter().any(|start| rest.is_at(start))
    {
        table.options.push(("constraint".into(), element.text().into()));
    } else {
        let column = columns::definition(element).ok_or("a column definition does not start with a name")?;
        if element.dialect == Dialect::Redshift {
            rest.take(1);
            while !rest.is_empty() {
                match rest.eat_any(&["sortkey", "distkey"]) {
                    Some("sortkey") => table.layout.cluster = vec![KeyExpr::Column(column.name.clone()).into()],
                    Some(_) => table.options.push(("distkey".into(), column.name.to_string())),
                    None => drop(rest.take(1)),
                }
            }
        }
        add_column(table, column);
    }
    Ok(())
}

/// A column that the table already has stays as it is.
pub fn add_column(table: &mut Table, column: Column) {
    if !table.columns.iter().any(|known| known.name == column.name) {
        table.columns.push(column);
    }
}

/// `name columns TYPE minmax GRANULARITY 1`. A coarser index, or one of another type, is not simulated.
fn read_index(table: &mut Table, mut rest: Cursor) {
    rest.take(1);
    let indexed = rest.take_until(|at| at.is_at("TYPE") && !at.is_at("type TYPE"));
    if rest.eat_any(&["TYPE minmax ( )", "TYPE minmax"]).is_some() && (rest.is_empty() || rest.is_at("GRANULARITY 1")) {
        let keys = keys::list(indexed, table);
        table.layout.indexed.extend(keys.iter().filter_map(|key| key.expr.as_column().cloned()));
    }
}

/// Reads the clauses, and gives the query after AS, if there is one.
pub fn read_clauses<'a>(table: &mut Table, mut rest: Cursor<'a>) -> Option<Cursor<'a>> {
    let starts_clause = |at: &Cursor| CLAUSES.iter().any(|clause| at.is_at(clause));
    let starts_property = |at: &Cursor| at.dialect == Dialect::Snowflake && at.peek(1) == "=";
    while !rest.is_empty() {
        let known = rest.eat_any(&CLAUSES);
        let name = known.map_or_else(|| rest.take(1).text().to_ascii_lowercase(), String::from);
        if name == "as" {
            return Some(rest);
        }
        let has_value = rest.eat("=") || known.is_some_and(|clause| clause != "copy grants");
        // A column may share its name with a clause, as in `CLUSTER BY location, comment`.
        let value = rest;
        loop {
            if rest.group().is_none() && has_value {
                rest.take(1);
            }
            rest.take_until(|at| at.is_at(",") || starts_clause(at) || starts_property(at));
            if !rest.eat(",") {
                break;
            }
        }
        read_clause(table, &name, rest.since(value));
    }
    None
}

pub fn read_clause(table: &mut Table, name: &str, value: Cursor) {
    let mut keep = |name: &str, value: &str| table.options.push((name.into(), value.into()));
    match name {
        "cluster by" if value.is_at("AUTO") => keep("clusterbyauto", "true"),
        "sortkey" | "compound sortkey" if value.is_at("AUTO") => keep("sortkey", "auto"),
        "cluster by" | "sortkey" if value.is_at("NONE") => table.layout.cluster.clear(),
        "cluster by" | "order by" | "write ordered by" | "sortkey" | "compound sortkey" | "interleaved sortkey" => {
            table.layout.cluster = keys::list(value, table);
            table.layout.order = match (name, value.dialect) {
                ("interleaved sortkey", _) => Order::ZOrder,
                ("cluster by", Dialect::Databricks) => Order::Hilbert,
                _ => Order::Linear,
            };
        }
        "partition by" => table.layout.partition = keys::list(value, table),
        "partitioned by" => {
            // Hive's form declares the partition columns here, with their types.
            for item in keys::items(value) {
                let declared = columns::definition(item).filter(|_| !matches!(item.peek(1), "" | "(" | "."));
                let key = declared.as_ref().map(|column| KeyExpr::Column(column.name.clone()).into());
                declared.into_iter().for_each(|column| add_column(table, column));
                table.layout.partition.extend(key.map_or_else(|| keys::list(item, table), |key| vec![key]));
            }
        }
        "primary key" => {
            keep(name, value.text());
            keep("primary key length", &keys::items(value).count().to_string());
            if table.layout.cluster.is_empty() {
                table.layout.cluster = keys::list(value, table);
            }
        }
        "distkey" => keys::items(value).for_each(|column| keep(name, column.unquoted())),
        "settings" => {
            keep(name, value.text());
            read_properties(table, value);
        }
        "options" | "tblproperties" | "with" if value.is_at("(") => {
            if name == "tblproperties" {
                keep(name, value.text());
            }
            { value }.group().into_iter().for_each(|properties| read_properties(table, properties));
        }
        _ => keep(name, value.text()),
    }
}

/// `name = value, ...`
fn read_properties(table: &mut Table, properties: Cursor) {
    for mut value in properties.items() {
        let name = value.take_until(|at| at.is_at("=")).unquoted().to_ascii_lowercase();
        value.eat("=");
        match (&*name, value.dialect) {
            ("partitioning" | "partitioned_by", Dialect::Trino) => table.layout.partition = keys::list(value, table),
            ("sorted_by", Dialect::Trino) => table.layout.cluster = keys::list(value, table),
            _ => {}
        }
        table.options.push((name, value.text().into()));
    }
}
