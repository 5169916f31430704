//! One side of a comparison of results: an export's rows as hashes, and its columns' sums.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::cell::{self, Number, Sum};
use crate::error::{Error, Result};
use crate::input::{self, BadRow, Chunk, Fields, Hints, Source};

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

/// Only hashes are kept, so a row takes 24 bytes however wide it is.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub key: u64,
    pub values: u64,
    pub line: u64,
}

#[derive(Default)]
pub struct Export {
    /// By lower-case name: the column's sum, or `None` once it has held something else than a number.
    pub columns: BTreeMap<String, Option<Sum>>,
    pub snapshots: BTreeSet<u64>,
    /// It is JSON, which leaves out a column that is always NULL.
    pub omits_nulls: bool,
    rows: Vec<Row>,
}

struct Column {
    name: String,
    seed: u64,
    is_key: bool,
    is_compared: bool,
    is_snapshot: bool,
    sum: Option<Sum>,
}

impl Export {
    /// Reads the side before or, given that, the side after.
    pub fn read(path: &Path, options: &ResultOptions, before: Option<&Export>) -> Result<Export> {
        let mut export = Export::default();
        let files = input::expand(&[path.to_path_buf()])?;
        let bar = input::reading(if before.is_some() { "after" } else { "before" }, &files, 1);
        for file in files {
            let hints = Hints { known: &|_| true, wrappers: &[] };
            let Source::Records(records) = Source::open_with_bar(&file, &hints, &bar)? else {
                return Err(Error::file(&file, "this is not CSV, JSON or Parquet; to compare queries, add --sql"));
            };
            export.omits_nulls = records.is_json();
            if let Some(twice) = records.names().iter().duplicates_by(|name| name.to_lowercase()).next() {
                let why = format!("two columns are named {twice}; export them under different names");
                return Err(Error::file(&file, why));
            }
            for name in leaves(records.names()) {
                export.columns.entry(name.to_lowercase()).or_insert(Some(Sum::default()));
            }
            let header = Fields::exact(records.names());
            let unreadable = |why| Error::file(&file, format!("{why}; every row counts here, so export it again"));
            input::map_in_order(
                records.chunks(&header)?,
                |chunk| Export::of_chunk(&chunk, options, before),
                |part| part.map(|part| export.merge(part)).map_err(unreadable),
            )?;
        }
        let named = options.keys.iter().chain(&options.totals).chain(&options.snapshot);
        for name in named.filter(|_| !export.rows.is_empty()) {
            let why = match export.columns.get(&name.to_lowercase()) {
                None => format!("no column {name}; it has {}", export.columns.keys().join(", ")),
                Some(None) if options.totals.contains(name) => {
                    format!("{name} holds more than numbers, so it has no total")
                }
                Some(_) => continue,
            };
            return Err(Error::file(path, why));
        }
        export.rows.par_sort_unstable();
        Ok(export)
    }

    /// The rows of each key, in an order that is the same for any export.
    pub fn by_key(&self) -> impl Iterator<Item = &[Row]> {
        self.rows.chunk_by(|a, b| a.key == b.key)
    }

    fn of_chunk(
        chunk: &Chunk,
        options: &ResultOptions,
        before: Option<&Export>,
    ) -> std::result::Result<Export, BadRow> {
        let names = leaves(&chunk.names());
        let mut columns = names.iter().map(|name| Column::new(name, options, before)).collect_vec();
        let (mut part, mut bad) = (Export::default(), None);
        chunk.rows(&Fields::exact(&names), |row| match row {
            // Different bytes would be replaced by one and the same character.
            Ok(row) if row.not_utf8 => drop(bad.get_or_insert(BadRow::not_utf8(row.line))),
            Ok(row) => part.add(row, &mut columns),
            Err(why) => drop(bad.get_or_insert(why)),
        });
        columns.into_iter().for_each(|column| part.add_sum(column.name, column.sum));
        bad.map_or(Ok(part), Err)
    }

    /// Cells add up to a row's hash, so the order of columns does not matter, nor whether a NULL is written.
    fn add(&mut self, row: &input::Row, columns: &mut [Column]) {
        let (mut key, mut values) = (None, 0_u64);
        for (slot, column) in columns.iter_mut().enumerate() {
            let hash = row.get(slot).map_or(0, |text| column.take(text));
            if column.is_snapshot {
                self.snapshots.insert(hash);
            }
            if column.is_key {
                key = Some(hash.wrapping_add(key.unwrap_or(0)));
            }
            values = values.wrapping_add(if column.is_compared { hash } else { 0 });
        }
        self.rows.push(Row { key: key.unwrap_or(values), values, line: row.line });
    }

    fn merge(&mut self, part: Export) {
        self.rows.extend(part.rows);
        self.snapshots.extend(part.snapshots);
        part.columns.into_iter().for_each(|(name, sum)| self.add_sum(name, sum));
    }

    fn add_sum(&mut self, column: String, part: Option<Sum>) {
        match (self.columns.entry(column).or_insert(Some(Sum::default())), part) {
            (Some(sum), Some(part)) => sum.merge(&part),
            (sum, _) => *sum = None,
        }
    }
}

impl Column {
    fn new(name: &str, options: &ResultOptions, before: Option<&Export>) -> Column {
        let name = name.to_lowercase();
        let is_snapshot = lists(&options.snapshot, &name);
        let was_there = before.is_none_or(|before| before.columns.contains_key(&name));
        let is_compared = was_there && !is_snapshot && !lists(&options.ignored, &name);
        let is_key = lists(&options.keys, &name);
        Column { seed: xxh3_64(name.as_bytes()), name, is_key, is_compared, is_snapshot, sum: Some(Sum::default()) }
    }

    /// Adds a cell to the sum, and gives its hash.
    fn take(&mut self, text: &str) -> u64 {
        let number = Number::parse(text);
        match (&mut self.sum, number) {
            (Some(sum), Some(number)) => sum.add(number),
            (sum, _) => *sum = None,
        }
        cell::hash(text, number, self.is_key, self.seed)
    }
}

/// Whether `name`, which is in lower case, is one of `names`.
pub fn lists<'a>(names: impl IntoIterator<Item = &'a String>, name: &str) -> bool {
    names.into_iter().any(|listed| listed.to_lowercase() == name)
}

/// A struct is compared field by field.
fn leaves(names: &[String]) -> Vec<String> {
    let parents: BTreeSet<_> = names.iter().filter_map(|name| Some(name.rsplit_once('.')?.0)).collect();
    names.iter().filter(|name| !parents.contains(name.as_str())).cloned().collect()
}
