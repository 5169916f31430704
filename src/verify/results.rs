//! Whether two exports hold the same rows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::cell::{Number, Sum, canonical};
use crate::error::{Error, Result};
use crate::input::{self, Fields, Hints, Row, Source};

const EXAMPLES: usize = 5;

/// Column names match whatever their case.
#[derive(Default)]
pub struct ResultOptions {
    /// With none, the whole row is the key.
    pub keys: Vec<String>,
    /// With none, every column of numbers outside the key.
    pub totals: Vec<String>,
    /// Columns that may differ, such as a load time.
    pub ignored: Vec<String>,
    /// A column that names the state of the sources that the rows came from.
    pub snapshot: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Agreement {
    Same,
    Different,
    /// The sides come from different snapshots of their sources.
    NotComparable,
    /// Both sides are empty, which proves nothing.
    NoRows,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub verdict: Agreement,
    pub key: Vec<String>,
    pub snapshots_checked: bool,
    pub before: SideCounts,
    pub after: SideCounts,
    /// Only before.
    pub keys_missing: Keys,
    /// Only after.
    pub keys_added: Keys,
    /// On both sides, in different numbers of rows.
    pub keys_repeated: Keys,
    /// On both sides as often, with other values.
    pub keys_changed: Keys,
    pub totals: Vec<Total>,
    pub columns_missing: Vec<String>,
    /// These are not compared.
    pub columns_added: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct SideCounts {
    pub rows: u64,
    pub keys: u64,
    pub duplicate_keys: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct Keys {
    pub count: u64,
    /// Where the first few are: lines of the export before, or of the one after for added keys.
    pub lines: Vec<u64>,
}

#[derive(Debug, Serialize)]
pub struct Total {
    pub column: String,
    /// As text, since a float could not hold an exact sum.
    pub before: String,
    pub after: String,
    pub equal: bool,
}

/// One key's rows on both sides. Only hashes are kept, so a row takes a few dozen bytes however wide it is.
struct Rows {
    counts: [u32; 2],
    /// The rows' hashes before, less their hashes after.
    balance: u64,
    line: u64,
}

#[derive(Default)]
struct Side {
    /// By lower-case name: the column's sum, or `None` once it has held something else than a number.
    columns: BTreeMap<String, Option<Sum>>,
    snapshots: BTreeSet<u64>,
    /// It is JSON, which leaves out a column that is always NULL.
    omits_nulls: bool,
    counts: SideCounts,
}

struct Column {
    name: String,
    seed: u64,
    is_key: bool,
    is_compared: bool,
    is_snapshot: bool,
    sum: Option<Sum>,
}

pub fn compare_results(paths: [&Path; 2], options: &ResultOptions) -> Result<Comparison> {
    let mut keys = FxHashMap::default();
    let mut before = read_side(paths[0], options, None, &mut keys)?;
    let mut after = read_side(paths[1], options, Some(&before), &mut keys)?;
    let mut lines: [Vec<u64>; 4] = Default::default();
    for rows in keys.into_values() {
        for (side, count) in [&mut before, &mut after].into_iter().zip(rows.counts) {
            side.counts.keys += u64::from(count > 0);
            side.counts.duplicate_keys += u64::from(count > 1);
        }
        match rows.counts {
            [_, 0] => lines[0].push(rows.line),
            [0, _] => lines[1].push(rows.line),
            [old, new] if old != new => lines[2].push(rows.line),
            _ if rows.balance != 0 => lines[3].push(rows.line),
            _ => {}
        }
    }
    let is_totalled = |name: &str| match &options.totals[..] {
        [] => !lists(&options.keys, name) && !lists(&options.ignored, name) && !lists(&options.snapshot, name),
        named => lists(named, name),
    };
    let totals = (before.columns.iter().filter(|(name, _)| is_totalled(name)))
        .filter_map(|(name, old)| {
            let (old, new) = (old.as_ref()?, after.columns.get(name)?.as_ref()?);
            let (before, after) = (old.value().to_string(), new.value().to_string());
            Some(Total { column: name.clone(), before, after, equal: old.agrees_with(new) })
        })
        .collect_vec();
    let only_in = |one: &Side, other: &Side| {
        let names = one.columns.keys().filter(|name| !other.columns.contains_key(*name));
        names.filter(|name| !lists(&options.ignored, name)).cloned().collect_vec()
    };
    // Where NULLs are left out, a column that had values and lost them shows in the rows instead.
    let columns_missing = if after.omits_nulls { Vec::new() } else { only_in(&before, &after) };
    let columns_added = only_in(&after, &before);
    let agrees =
        lines.iter().all(Vec::is_empty) && totals.iter().all(|total| total.equal) && columns_missing.is_empty();
    let verdict = match (before.counts.rows, after.counts.rows) {
        (0, 0) => Agreement::NoRows,
        (1.., 1..) if before.snapshots != after.snapshots => Agreement::NotComparable,
        _ if agrees => Agreement::Same,
        _ => Agreement::Different,
    };
    let [keys_missing, keys_added, keys_repeated, keys_changed] =
        lines.map(|lines| Keys { count: lines.len() as u64, lines: lines.into_iter().k_smallest(EXAMPLES).collect() });
    Ok(Comparison {
        verdict,
        key: options.keys.clone(),
        snapshots_checked: options.snapshot.is_some(),
        before: before.counts,
        after: after.counts,
        keys_missing,
        keys_added,
        keys_repeated,
        keys_changed,
        totals,
        columns_missing,
        columns_added,
    })
}

fn lists<'a>(names: impl IntoIterator<Item = &'a String>, name: &str) -> bool {
    names.into_iter().any(|listed| listed.to_lowercase() == name)
}

/// Reads the side before or, given that, the side after.
fn read_side(
    path: &Path,
    options: &ResultOptions,
    before: Option<&Side>,
    keys: &mut FxHashMap<u64, Rows>,
) -> Result<Side> {
    let mut side = Side::default();
    for file in input::expand(&[path.to_path_buf()])? {
        let Source::Records(records) = Source::open(&file, &Hints { known: &|_| true, wrappers: &[] })? else {
            return Err(Error::file(&file, "this is not CSV, JSON or Parquet; to compare queries, add --sql"));
        };
        side.omits_nulls = records.is_json();
        if let Some(twice) = records.names().iter().duplicates_by(|name| name.to_lowercase()).next() {
            return Err(Error::file(
                &file,
                format!("two columns are named {twice}; export them under different names"),
            ));
        }
        for name in leaves(records.names()) {
            side.columns.entry(name.to_lowercase()).or_insert(Some(Sum::default()));
        }
        let header = Fields::exact(records.names());
        for chunk in records.chunks(&header)? {
            let chunk = chunk?;
            let names = leaves(&chunk.names());
            let mut columns = names.iter().map(|name| side.column(name, options, before)).collect_vec();
            let mut bad = None;
            chunk.rows(&Fields::exact(&names), |row| match row {
                Ok(row) => side.add(row, &mut columns, usize::from(before.is_some()), keys),
                Err(why) => drop(bad.get_or_insert(why)),
            });
            if let Some(why) = bad {
                return Err(Error::file(&file, format!("{why}; every row counts here, so export it again")));
            }
            side.columns.extend(columns.into_iter().map(|column| (column.name, column.sum)));
        }
    }
    let named = options.keys.iter().chain(&options.totals).chain(&options.snapshot);
    for name in named.filter(|_| side.counts.rows > 0) {
        match side.columns.get(&name.to_lowercase()) {
            None => {
                return Err(Error::file(path, format!("no column {name}; it has {}", side.columns.keys().join(", "))));
            }
            Some(None) if options.totals.contains(name) => {
                return Err(Error::file(path, format!("{name} holds more than numbers, so it has no total")));
            }
            Some(_) => {}
        }
    }
    Ok(side)
}

/// A struct is compared field by field.
fn leaves(names: &[String]) -> Vec<String> {
    let parents: BTreeSet<_> = names.iter().filter_map(|name| Some(name.rsplit_once('.')?.0)).collect();
    names.iter().filter(|name| !parents.contains(name.as_str())).cloned().collect()
}

impl Side {
    fn column(&self, name: &str, options: &ResultOptions, before: Option<&Side>) -> Column {
        let name = name.to_lowercase();
        let is_snapshot = lists(&options.snapshot, &name);
        let was_there = before.is_none_or(|before| before.columns.contains_key(&name));
        let is_compared = was_there && !is_snapshot && !lists(&options.ignored, &name);
        let is_key = lists(&options.keys, &name);
        let sum = self.columns.get(&name).copied().unwrap_or(Some(Sum::default()));
        Column { seed: xxh3_64(name.as_bytes()), name, is_key, is_compared, is_snapshot, sum }
    }

    /// Cells add up to a row's hash, so the order of columns does not matter, nor whether a NULL is written.
    fn add(&mut self, row: &Row, columns: &mut [Column], side: usize, keys: &mut FxHashMap<u64, Rows>) {
        let (mut key, mut whole) = (None, 0_u64);
        for (slot, column) in columns.iter_mut().enumerate() {
            let mut hash = 0;
            if let Some(text) = row.get(slot) {
                let number = Number::parse(text);
                match (&mut column.sum, number) {
                    (Some(sum), Some(number)) => sum.add(number),
                    (sum, _) => *sum = None,
                }
                hash = xxh3_64_with_seed(canonical(text, number, column.is_key).as_bytes(), column.seed);
            }
            if column.is_snapshot {
                self.snapshots.insert(hash);
            }
            if column.is_key {
                key = Some(hash.wrapping_add(key.unwrap_or(0)));
            }
            whole = whole.wrapping_add(if column.is_compared { hash } else { 0 });
        }
        self.counts.rows += 1;
        let rows = keys.entry(key.unwrap_or(whole)).or_insert(Rows { counts: [0; 2], balance: 0, line: row.line });
        rows.counts[side] = rows.counts[side].saturating_add(1);
        // Hashed again, or two rows of one key could swap a cell unnoticed.
        let whole = xxh3_64(&whole.to_le_bytes());
        rows.balance = rows.balance.wrapping_add(if side == 0 { whole } else { whole.wrapping_neg() });
    }
}
