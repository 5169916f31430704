//! How each dialect folds names, and which table a written name means.

use sqlparser::ast::{Ident, ObjectName};

use crate::model::{Catalog, Dialect, Lookup, Name, Table, TableName, Type};

pub const TABLE_SUFFIX: &str = "_TABLE_SUFFIX";

/// The name of a column, alias or variable.
pub fn fold(ident: &Ident, dialect: Dialect) -> Name {
    let text = &ident.value;
    match dialect {
        Dialect::ClickHouse => text.as_str().into(),
        Dialect::Snowflake if ident.quote_style.is_some() => text.as_str().into(),
        Dialect::Snowflake => text.to_ascii_uppercase().into(),
        _ if text.bytes().any(|byte| byte.is_ascii_uppercase()) => text.to_ascii_lowercase().into(),
        _ => text.as_str().into(),
    }
}

pub fn same(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

pub fn listed(names: &[Name], name: &str) -> bool {
    names.iter().any(|other| same(other, name))
}

pub fn last_part(name: &ObjectName) -> Option<&Ident> {
    name.0.last()?.as_ident()
}

/// A table's name as written, or `None` where it is computed, or is a string such as a file's address.
pub fn written(name: &ObjectName, dialect: Dialect) -> Option<TableName> {
    let mut parts = Vec::new();
    for part in &name.0 {
        match (part.as_ident(), dialect) {
            (Some(Ident { quote_style: Some('\''), .. }), _)
            | (Some(Ident { quote_style: Some('"'), .. }), Dialect::BigQuery | Dialect::Databricks) => return None,
            (Some(ident), Dialect::BigQuery) => parts.extend(ident.value.split(['.', ':']).map(Name::from)),
            // Snowflake reads `db..t` as `db.PUBLIC.t`.
            (Some(ident), Dialect::Snowflake) if ident.value.is_empty() => parts.push("PUBLIC".into()),
            (Some(ident), _) => parts.push(fold(ident, dialect)),
            (None, _) => {
                let call = part.to_string();
                let inner = call.split_once("('")?.1.strip_suffix("')")?;
                let quoted = |piece: &str| Ident {
                    quote_style: piece.starts_with('"').then_some('"'),
                    ..Ident::new(piece.trim_matches('"'))
                };
                parts.extend(inner.split('.').map(|piece| fold(&quoted(piece), dialect)));
            }
        }
    }
    Some(TableName(parts))
}

/// The engine's own metadata, which has no layout to choose.
pub fn is_system(name: &TableName, dialect: Dialect) -> bool {
    let within =
        |schemas: &[&str]| name.0.iter().rev().skip(1).any(|part| schemas.iter().any(|schema| same(part, schema)));
    within(&["information_schema"])
        || match dialect {
            Dialect::BigQuery => name.last().starts_with("__") && name.last().ends_with("__"),
            Dialect::Snowflake => within(&["account_usage", "organization_usage"]) || same(name.last(), "dual"),
            Dialect::Redshift => {
                let prefixes = ["pg_", "stl_", "stv_", "svl_", "svv_", "svcs_", "sys_"];
                within(&["pg_catalog"]) || name.0.len() == 1 && prefixes.iter().any(|p| name.last().starts_with(p))
            }
            Dialect::Trino => within(&["system"]) || name.last().contains('$'),
            Dialect::Databricks | Dialect::ClickHouse => within(&["system"]),
        }
}

/// The columns that BigQuery adds to a table, under their usual spelling.
pub fn pseudo_column(name: &str) -> Option<(&'static str, Type)> {
    let all = [(TABLE_SUFFIX, Type::Text), ("_PARTITIONTIME", Type::Timestamp), ("_PARTITIONDATE", Type::Date)];
    all.into_iter().find(|(pseudo, _)| same(pseudo, name))
}

/// Which shards of a family a name picks.
#[derive(Debug, Clone)]
pub enum Shards {
    /// `events_20250301`.
    One(Name),
    /// `events_2025*`, whose own `_TABLE_SUFFIX` lacks this start.
    Starting(Name),
}

pub struct Resolved<'a> {
    pub name: TableName,
    pub table: Option<&'a Table>,
    pub shards: Option<Shards>,
    pub ambiguous: bool,
}

pub fn resolve<'a>(
    written: TableName,
    dialect: Dialect,
    catalog: &'a Catalog,
    default_schema: &[Name],
) -> Resolved<'a> {
    let (family, shards) = if dialect == Dialect::BigQuery { family(&written) } else { None }.unzip();
    let name = family.as_ref().unwrap_or(&written);
    let full = completed(name, dialect, default_schema);
    let found = match catalog.find(&full) {
        Lookup::Unknown if full != *name => catalog.find(name),
        found => found,
    };
    match found {
        Lookup::Found(table) => {
            let further = &name.0[..name.0.len().saturating_sub(table.name.0.len())];
            Resolved {
                name: TableName([further, &table.name.0].concat()),
                table: Some(table),
                shards,
                ambiguous: false,
            }
        }
        Lookup::Ambiguous => Resolved { name: full, table: None, shards, ambiguous: true },
        Lookup::Unknown => {
            Resolved { name: full, table: family.and_then(|_| catalog.get(&written)), shards, ambiguous: false }
        }
    }
}

/// The default schema of the names inside a view.
pub fn schema_of(view: &TableName, dialect: Dialect, default_schema: &[Name]) -> Vec<Name> {
    match &completed(view, dialect, default_schema).0[..] {
        // Here one part alone would be taken for a project or a database.
        [_, _] if matches!(dialect, Dialect::BigQuery | Dialect::Snowflake) => Vec::new(),
        [] | [_] => default_schema.to_vec(),
        [schema @ .., _] => schema.to_vec(),
    }
}

fn completed(name: &TableName, dialect: Dialect, default_schema: &[Name]) -> TableName {
    let missing = match (dialect, name.0.len(), default_schema.len()) {
        (Dialect::ClickHouse, 1, known) => &default_schema[known.saturating_sub(1)..],
        (Dialect::ClickHouse, ..) | (Dialect::BigQuery | Dialect::Snowflake, 1, 1) => &[],
        (_, 1, _) => default_schema,
        (Dialect::BigQuery | Dialect::Snowflake, 2, 1) | (_, 2, 2) => &default_schema[..1],
        _ => &[],
    };
    TableName([missing, &name.0].concat())
}

fn family(name: &TableName) -> Option<(TableName, Shards)> {
    let Some(stem) = name.last().strip_suffix('*') else {
        return name.shard_family().map(|family| (family, Shards::One(name.last()[name.last().len() - 8..].into())));
    };
    let prefix = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = &stem[prefix.len()..];
    let starts_date = (1..=8).contains(&digits.len())
        && ["19", "20"].iter().any(|century| digits.starts_with(century) || century.starts_with(digits));
    let mut family = name.clone();
    *family.0.last_mut()? = format!("{prefix}*").into();
    starts_date.then(|| (family, Shards::Starting(digits.into())))
}
