//! One name for each table, and which tables are not for advice.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Catalog, Name, Statement, TableKind, TableName};

/// The fuller name of each table that the log also calls by a shorter one. The catalog's tables have theirs already.
#[derive(Debug, Clone, Default)]
pub(super) struct Names(FxHashMap<TableName, TableName>);

pub(super) fn tables_in(statement: &Statement) -> impl Iterator<Item = &TableName> {
    statement.scans.iter().map(|scan| &scan.table).chain(statement.writes.iter().map(|write| &write.table))
}

impl Names {
    /// Also gives a sentence for each name that could mean several tables.
    pub fn of<'a>(statements: impl Iterator<Item = &'a Statement> + Clone) -> (Names, BTreeSet<String>) {
        let temporary = temporary_tables(statements.clone());
        let all: FxHashSet<_> = statements.flat_map(tables_in).filter(|name| !temporary.contains(name)).collect();
        let suffixes = |name: &'a TableName| (1..name.0.len()).map(|from| &name.0[from..]);
        let shorter: FxHashSet<&[Name]> = all.iter().copied().flat_map(suffixes).collect();
        let fullest = all.iter().copied().filter(|name| !shorter.contains(&name.0[..]));
        let meanings = fullest.flat_map(|name| suffixes(name).map(move |suffix| (suffix, name))).into_group_map();
        let (mut names, mut ambiguous) = (Names::default(), BTreeSet::new());
        for name in all {
            match meanings.get(&name.0[..]).map(Vec::as_slice) {
                Some([only]) => drop(names.0.insert(name.clone(), (*only).clone())),
                Some(several) => {
                    ambiguous.insert(format!("{name} ({})", several.iter().sorted().take(3).join(" or ")));
                }
                None => {}
            }
        }
        (names, ambiguous)
    }

    pub fn full<'a>(&'a self, name: &'a TableName) -> &'a TableName {
        self.0.get(name).unwrap_or(name)
    }

    pub fn complete(&self, statement: &mut Statement) {
        let scanned = statement.scans.iter_mut().map(|scan| &mut scan.table);
        for name in scanned.chain(statement.writes.iter_mut().map(|write| &mut write.table)) {
            if let Some(full) = self.0.get(name) {
                name.clone_from(full);
            }
        }
    }
}

/// `orders` for BigQuery's `orders$20240131`.
pub(super) fn whole_table(name: &TableName) -> TableName {
    TableName(name.0.iter().map(|part| part.split('$').next().unwrap_or_default().into()).collect())
}

pub(super) fn temporary_tables<'a>(statements: impl Iterator<Item = &'a Statement>) -> FxHashSet<&'a TableName> {
    statements
        .flat_map(|statement| &statement.writes)
        .filter(|write| write.temporary)
        .map(|write| &write.table)
        .collect()
}

/// Whether a table is one whose layout its owner can choose. The catalog's word goes before what the name suggests.
pub(super) fn is_for_advice(name: &TableName, made_temporary: bool, catalog: &Catalog) -> bool {
    let lower: Vec<_> = name.0.iter().map(|part| part.to_ascii_lowercase()).collect();
    let Some((table, schemas)) = lower.split_last() else { return false };
    let is_dbt_scratch = ["__dbt_tmp", "__dbt_backup", "__dbt_new_data"].iter().any(|mark| table.contains(mark));
    if let Some(known) = catalog.get(name).filter(|_| !name.is_in_session()) {
        return !is_dbt_scratch && !matches!(known.kind, TableKind::Temporary | TableKind::View { .. });
    }
    let system_schema = |schema: &String| {
        matches!(
            &**schema,
            "information_schema" | "pg_catalog" | "pg_internal" | "system" | "account_usage" | "_session"
        ) || schema.starts_with("_script")
            || schema.starts_with("pg_temp")
    };
    let system_prefix = schemas.is_empty()
        && ["pg_", "stl_", "stv_", "svl_", "svv_", "sys_"].iter().any(|start| table.starts_with(start));
    let metadata_table = ["$files", "$partitions", "$snapshots", "$history", "$manifests", "$properties", "$refs"];
    // BigQuery keeps each result in `_hex.anon…`.
    let cached_result = table.starts_with("anon") && schemas.last().is_some_and(|schema| schema.starts_with('_'));
    !(made_temporary
        || is_dbt_scratch
        || cached_result
        || system_prefix
        || schemas.iter().any(system_schema)
        || table.starts_with('#')
        || matches!(&**table, "__tables__" | "__tables_summary__" | "dual")
        || metadata_table.iter().any(|end| table.ends_with(end)))
}
