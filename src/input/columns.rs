//! Samples and query results as typed columns.

use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::spelling::{self, Convention};
use super::survey::Survey;
use super::{BadRow, Chunk, Fields, Hints, Records, Source, arrow, expand, map_in_order, stream};
use crate::error::{Error, Result};
use crate::model::{Type, Value};

#[derive(Debug, Clone, Default)]
pub struct Columns {
    /// In the file's order. A struct is a column of `Type::Other`, followed by its fields.
    pub columns: Vec<ColumnData>,
    /// The rows in the file, or in this batch.
    pub rows: u64,
    /// How many of them the columns hold.
    pub kept: usize,
    /// Rows and cells that could not be read. A batch has none.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct ColumnData {
    /// As the file spells it; a struct's field by its dotted path.
    pub name: String,
    pub kind: Type,
    /// Mean bytes a row by BigQuery's logical widths, where NULL takes none.
    pub width: f64,
    /// Empty for `Type::Other`, and where not asked for. An integer beyond 64 bits is a `Value::Float`.
    pub values: Vec<Option<Value>>,
}

/// A column's declared type by its name in the file, where one is known.
type Declared<'a> = &'a dyn Fn(&str) -> Option<Type>;

/// The most values that `read_columns` holds, at 24 bytes each.
const MAX_CELLS: usize = 30_000_000;

/// Reads a file, folder or glob: every column's width, and the values of those that `keeps` names.
/// Past `max_rows`, or `MAX_CELLS`, it keeps a seeded uniform subset of the rows, in the file's order.
pub fn read_columns(path: &Path, wanted: Declared, keeps: &dyn Fn(&str) -> bool, max_rows: usize) -> Result<Columns> {
    let plan = Plan::of(path, wanted)?;
    let holds = plan.names.iter().zip(&plan.kinds).map(|(name, (kind, _))| *kind != Type::Other && keeps(name));
    let held: Vec<_> = holds.positions(|holds| holds).collect();
    let max_rows = max_rows.min(MAX_CELLS / held.len().max(1));
    let (mut unseen, mut random) = (plan.rows, fastrand::Rng::with_seed(0));
    let mut kept = vec![Vec::new(); plan.names.len()];
    let mut count = 0;
    let mut whole = plan.read(|mut batch| {
        let mut chosen = Vec::new();
        for row in 0..batch.kept {
            if random.u64(..unseen.max(1)) < (max_rows - count) as u64 {
                chosen.push(row);
                count += 1;
            }
            unseen = unseen.saturating_sub(1);
        }
        for &column in &held {
            kept[column].extend(chosen.iter().map(|&row| batch.columns[column].values[row].take()));
        }
    })?;
    whole.columns.iter_mut().zip(kept).for_each(|(column, values)| column.values = values);
    Ok(Columns { kept: count, ..whole })
}

/// Hands every row to `batch`, some thousands at a time and in order. The result describes them and holds no values.
pub fn stream_columns(path: &Path, wanted: Declared, batch: impl FnMut(Columns) + Send) -> Result<Columns> {
    Plan::of(path, wanted)?.read(batch)
}

pub(super) fn fixed_width(kind: Type) -> f64 {
    match kind {
        Type::Bool => 1.0,
        Type::Decimal => 16.0,
        _ => 8.0,
    }
}

/// A value's size by BigQuery's logical widths.
pub fn value_width(value: &Value, kind: Type) -> f64 {
    match value {
        Value::Text(text) => 2.0 + text.len() as f64,
        _ => fixed_width(kind),
    }
}

fn nested_width(value: &serde_json::Value) -> f64 {
    match value {
        serde_json::Value::Null => 0.0,
        serde_json::Value::Bool(_) => fixed_width(Type::Bool),
        serde_json::Value::Number(_) => fixed_width(Type::Int),
        serde_json::Value::String(text) => 2.0 + text.len() as f64,
        serde_json::Value::Array(items) => items.iter().map(nested_width).sum(),
        serde_json::Value::Object(fields) => fields.values().map(nested_width).sum(),
    }
}

/// What a first pass finds. Text is read twice, since its last row can change a column's type.
#[derive(Default)]
struct Plan {
    files: Vec<PathBuf>,
    /// The names that have a declared type, by which a header is found again.
    declared: FxHashMap<String, Type>,
    names: Vec<String>,
    kinds: Vec<(Type, Convention)>,
    rows: u64,
    warnings: Vec<String>,
}

fn open(path: &Path, known: &dyn Fn(&str) -> bool) -> Result<Records> {
    match Source::open(path, &Hints { known, wrappers: &[] })? {
        Source::Records(records) => Ok(records),
        Source::Text(_) => Err(Error::file(path, "this looks like SQL; rows come as Parquet, CSV or JSON Lines")),
    }
}

impl Plan {
    fn of(path: &Path, wanted: Declared) -> Result<Plan> {
        let mut plan = Plan { files: expand(&[path.into()])?, ..Plan::default() };
        let mut surveys = Surveys::default();
        let mut semicolons = false;
        for file in &plan.files {
            if !file.is_file() {
                return Err(Error::file(file, "rows cannot come through a pipe; save them to a file"));
            }
            let records = open(file, &|name| wanted(name).is_some())?;
            plan.declared.extend(records.names().iter().filter_map(|name| Some((name.clone(), wanted(name)?))));
            semicolons |= records.suggests_decimal_comma();
            if let Some(parquet) = records.parquet() {
                let typed = |(name, stored): (String, Type)| (Survey::new(wanted(&name).or(Some(stored))), name);
                let columns = parquet.columns().into_iter().map(typed).collect();
                surveys.merge(Surveys { columns, rows: parquet.rows(), ..Surveys::default() });
                continue;
            }
            let survey = |chunk| Surveys::of(&chunk, &plan.declared);
            map_in_order(records.chunks(&Fields::default())?, survey, |found| {
                surveys.merge(found);
                Ok(())
            })?;
        }
        if let Some(first) = &surveys.first_bad {
            let problem = format!("{first} ({} such in all)", surveys.bad);
            if surveys.bad > 1.max(surveys.rows / 100) || first.why == stream::NOT_UTF8 {
                return Err(Error::file(path, format!("{problem}; correct the file or export it again")));
            }
            plan.warnings.push(format!("{}: {problem}; left out", path.display()));
        }
        for (survey, name) in surveys.columns {
            let verdict = survey.verdict(&name, semicolons).map_err(|why| Error::file(path, why))?;
            plan.warnings.extend(verdict.warning.map(|warning| format!("{}: {warning}", path.display())));
            plan.kinds.push((wanted(&name).unwrap_or(verdict.kind), verdict.convention));
            plan.names.push(name);
        }
        Ok(Plan { rows: surveys.rows, ..plan })
    }

    fn read(&self, mut batch: impl FnMut(Columns) + Send) -> Result<Columns> {
        let mut whole = Columns { warnings: self.warnings.clone(), ..self.empty() };
        // Until it is handed on, a batch's widths are totals.
        let mut consume = |mut read: Columns| {
            whole.rows += read.rows;
            for (total, column) in whole.columns.iter_mut().zip(&mut read.columns) {
                total.width += column.width;
                column.width /= read.rows.max(1) as f64;
            }
            batch(Columns { kept: read.rows as usize, ..read });
            Ok(())
        };
        let fields = Fields::exact(&self.names);
        for file in &self.files {
            let records = open(file, &|name| self.declared.contains_key(name))?;
            match records.parquet() {
                Some(parquet) => {
                    let convert = |batch| self.of_arrays(&batch).map_err(|why| Error::file(file, why));
                    map_in_order(parquet.batches(&|_| true)?, convert, |read| consume(read?))?;
                }
                None => map_in_order(records.chunks(&fields)?, |chunk| self.of_text(&chunk, &fields), &mut consume)?,
            }
        }
        whole.columns.iter_mut().for_each(|column| column.width /= whole.rows.max(1) as f64);
        Ok(whole)
    }

    fn empty(&self) -> Columns {
        let column =
            |(name, &(kind, _)): (&String, _)| ColumnData { name: name.clone(), kind, width: 0.0, values: Vec::new() };
        Columns { columns: self.names.iter().zip(&self.kinds).map(column).collect(), ..Columns::default() }
    }

    fn of_arrays(&self, batch: &RecordBatch) -> std::result::Result<Columns, String> {
        let names = arrow::paths(batch.schema().fields()).into_iter().map(|(name, _)| name);
        let arrays: FxHashMap<_, _> = names.zip(arrow::arrays(batch.columns())).collect();
        let mut read = Columns { rows: batch.num_rows() as u64, ..self.empty() };
        for ColumnData { name, kind, width: total, values } in &mut read.columns {
            match (arrays.get(name), *kind) {
                (array, Type::Other) => *total = array.map_or(0.0, |array| arrow::logical_bytes(array)),
                (None, _) => values.resize(batch.num_rows(), None),
                (Some(array), kind) => {
                    let misfit = |why| format!("column `{name}`: {why}; correct the file or the schema");
                    *values = arrow::values(array, kind).map_err(misfit)?;
                    *total = values.iter().flatten().map(|value| value_width(value, kind)).sum();
                }
            }
        }
        Ok(read)
    }

    fn of_text(&self, chunk: &Chunk, fields: &Fields) -> Columns {
        let mut read = self.empty();
        chunk.rows(fields, |row| {
            let Some(row) = row.ok().filter(|row| !row.not_utf8) else { return };
            read.rows += 1;
            for (slot, (column, &(kind, convention))) in read.columns.iter_mut().zip(&self.kinds).enumerate() {
                if kind == Type::Other {
                    let size =
                        |text: &str| serde_json::from_str(text).map_or(text.len() as f64, |json| nested_width(&json));
                    column.width += row.get(slot).map_or(0.0, size);
                } else {
                    let value = row.get(slot).and_then(|text| spelling::value(text, kind, convention));
                    column.width += value.as_ref().map_or(0.0, |value| value_width(value, kind));
                    column.values.push(value);
                }
            }
        });
        read
    }
}

#[derive(Default)]
struct Surveys {
    columns: Vec<(Survey, String)>,
    places: FxHashMap<String, usize>,
    rows: u64,
    bad: u64,
    first_bad: Option<BadRow>,
}

impl Surveys {
    fn of(chunk: &Chunk, declared: &FxHashMap<String, Type>) -> Surveys {
        let names = chunk.names();
        let fields = Fields::exact(&names);
        let columns = names.into_iter().map(|name| (Survey::new(declared.get(&name).copied()), name)).collect();
        let mut found = Surveys { columns, ..Surveys::default() };
        chunk.rows(&fields, |row| match row {
            Ok(row) if !row.not_utf8 => {
                found.rows += 1;
                for (slot, (survey, _)) in found.columns.iter_mut().enumerate() {
                    survey.add(row.line, row.get(slot).unwrap_or_default());
                }
            }
            bad => {
                found.bad += 1;
                let bad = bad.map_or_else(|bad| bad, |row| BadRow { line: row.line, why: stream::NOT_UTF8.into() });
                found.first_bad.get_or_insert(bad);
            }
        });
        found
    }

    fn merge(&mut self, later: Surveys) {
        self.rows += later.rows;
        self.bad += later.bad;
        self.first_bad = self.first_bad.take().or(later.first_bad);
        for (survey, name) in later.columns {
            match self.places.get(&name) {
                Some(&place) => self.columns[place].0.merge(survey),
                None => {
                    self.places.insert(name.clone(), self.columns.len());
                    self.columns.push((survey, name));
                }
            }
        }
    }
}
