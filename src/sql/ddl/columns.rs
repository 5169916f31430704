//! Column definitions and their types.

use super::tokens::Cursor;
use crate::model::{Column, Dialect, Name, Type};

/// Fields nested deeper than this are not listed.
const MAX_NESTING: usize = 32;

/// The words that can follow a column's name where it has no type.
const CLAUSES: [&str; 8] = ["DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL", "OPTIONS", "COMMENT", "WITH", "AS"];

/// The words that go on with a type's name.
const TYPE_ENDINGS: [&str; 7] =
    ["PRECISION", "VARYING", "UNSIGNED", "SIGNED", "WITH TIME ZONE", "WITHOUT TIME ZONE", "WITH LOCAL TIME ZONE"];

/// `name type clauses`.
pub fn definition(mut rest: Cursor) -> Option<Column> {
    let name = rest.name()?;
    rest.eat(":");
    let start = rest;
    if !CLAUSES.iter().any(|clause| rest.is_at(clause)) {
        rest.take(1);
        while rest.group().is_some() || rest.eat_any(&TYPE_ENDINGS).is_some() {}
    }
    let mut column = typed(name, rest.since(start));
    column.clauses = rest.text().into();
    match rest.dialect {
        Dialect::ClickHouse => column.nullable |= rest.is_at("NULL"),
        _ => {
            rest.take_until(|at| at.is_at("NOT NULL"));
            column.nullable = rest.is_empty();
        }
    }
    Some(column)
}

pub fn typed(name: Name, declared: Cursor) -> Column {
    let mut column = Column::new(name, Type::Other, declared.text().into());
    column.nullable = declared.dialect != Dialect::ClickHouse;
    let mut rest = declared;
    while declared.depth() + MAX_NESTING > rest.depth()
        && let Some(wrapper) = rest.eat_any(&["Nullable", "LowCardinality"])
    {
        column.nullable |= wrapper == "Nullable";
        rest = rest.group().unwrap_or(rest);
    }
    let base = rest.take(1).text().to_ascii_uppercase();
    let arguments: Vec<_> = rest.group().into_iter().flat_map(Cursor::items).collect();
    if matches!(&*base, "STRUCT" | "ROW" | "TUPLE") && declared.depth() < MAX_NESTING {
        let fields = arguments.iter().filter_map(|&field| definition(field));
        column.fields = fields.filter(|field| !field.declared.is_empty()).collect();
    }
    let is_zoned = rest.is_at("WITH");
    column.kind = match (base.trim_end_matches(|c: char| c.is_ascii_digit()), declared.dialect) {
        ("BOOL" | "BOOLEAN", _) => Type::Bool,
        ("INT" | "UINT" | "INTEGER" | "BIGINT" | "SMALLINT" | "TINYINT" | "BYTEINT" | "LONG" | "SHORT" | "BYTE", _) => {
            Type::Int
        }
        ("FLOAT" | "BFLOAT" | "DOUBLE" | "REAL", _) => Type::Float,
        ("NUMBER" | "NUMERIC" | "DECIMAL", Dialect::Snowflake)
            if arguments.get(1).is_none_or(|scale| scale.is_at("0")) =>
        {
            Type::Int
        }
        ("NUMBER" | "NUMERIC" | "DECIMAL" | "DEC" | "BIGNUMERIC" | "BIGDECIMAL", _) => Type::Decimal,
        ("STRING" | "TEXT" | "VARCHAR" | "NVARCHAR" | "CHAR" | "NCHAR" | "BPCHAR" | "CHARACTER", _) => Type::Text,
        ("FIXEDSTRING" | "ENUM" | "UUID" | "IPV", _) => Type::Text,
        ("DATE", _) => Type::Date,
        ("TIMESTAMP", Dialect::BigQuery | Dialect::Databricks) => Type::Timestamp,
        ("TIMESTAMP", _) if is_zoned => Type::Timestamp,
        ("TIMESTAMPTZ" | "TIMESTAMP_TZ" | "TIMESTAMP_LTZ" | "TIMESTAMPLTZ", _) => Type::Timestamp,
        // ClickHouse reads a column's literals in the column's own zone.
        ("DATETIME", _) if arguments.last().is_some_and(|zone| zone.unquoted().ends_with("UTC")) => Type::Timestamp,
        ("DATETIME" | "TIMESTAMP" | "TIMESTAMP_NTZ" | "TIMESTAMPNTZ", _) => Type::DateTime,
        _ => Type::Other,
    };
    column
}
