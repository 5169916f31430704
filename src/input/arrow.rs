//! Parquet files, and their Arrow arrays as text or as values.

use std::borrow::Cow;
use std::fs::File;
use std::path::{Path, PathBuf};

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Float64Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};

use super::fields::{Fields, Visit};
use super::{json, spelling, stream};
use crate::error::{Error, Result};
use crate::model::{Type, Value};

/// The uncompressed size that a batch aims for.
const BATCH_BYTES: i64 = 1 << 20;

pub(super) struct Parquet {
    path: PathBuf,
    file: File,
    metadata: ArrowReaderMetadata,
}

fn damaged(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::file(path, format!("cannot read as Parquet ({why}); if it is cut short or damaged, export it again"))
}

impl Parquet {
    pub fn open(path: &Path, file: File) -> Result<Parquet> {
        // Without the writer's own Arrow schema there are no dictionaries or views to tell apart.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let metadata = ArrowReaderMetadata::load(&file, options).map_err(|why| damaged(path, why))?;
        Ok(Parquet { path: path.into(), file, metadata })
    }

    pub fn rows(&self) -> u64 {
        self.metadata.metadata().file_metadata().num_rows().max(0) as u64
    }

    pub fn columns(&self) -> Vec<(String, Type)> {
        paths(self.metadata.schema().fields())
    }

    pub fn names(&self) -> Vec<String> {
        self.columns().into_iter().map(|(name, _)| name).collect()
    }

    pub fn batches(
        &self,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let path = self.path.clone();
        let file = self.file.try_clone().map_err(|why| damaged(&path, why))?;
        let size = file.metadata().map_or(0, |found| found.len());
        let groups = self.metadata.metadata().row_groups();
        let bytes = groups.iter().fold(1_i64, |sum, group| sum.saturating_add(group.total_byte_size().max(0)));
        let batch_rows = ((self.rows() as i64).saturating_mul(BATCH_BYTES) / bytes).clamp(256, 4096) as usize;
        let roots = self.metadata.schema().fields().iter().enumerate().filter(|(_, field)| wanted(field.name()));
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), roots.map(|(index, _)| index));
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone());
        let reader = builder.with_projection(mask).with_batch_size(batch_rows).build();
        let (bar, bytes_per_batch) =
            (stream::file_progress(&path, size), size / self.rows().div_ceil(batch_rows as u64).max(1));
        Ok(reader.map_err(|why| damaged(&path, why))?.map(move |batch| {
            bar.inc(bytes_per_batch);
            batch.map_err(|why| damaged(&path, why))
        }))
    }
}

/// Every column, and after a struct its fields by dotted path.
pub(super) fn paths(fields: &arrow_schema::Fields) -> Vec<(String, Type)> {
    let mut found = Vec::new();
    for field in fields {
        found.push((field.name().clone(), kind_of(field.data_type())));
        if let DataType::Struct(inner) = field.data_type() {
            found.extend(paths(inner).into_iter().map(|(name, kind)| (format!("{}.{name}", field.name()), kind)));
        }
    }
    found
}

/// The arrays that `paths` names, in its order.
pub(super) fn arrays(columns: &[ArrayRef]) -> Vec<&ArrayRef> {
    let with_fields = |array| {
        let inner = AsArray::as_struct_opt(array).map(|inner| arrays(inner.columns()));
        std::iter::once(array).chain(inner.into_iter().flatten())
    };
    columns.iter().flat_map(with_fields).collect()
}

fn kind_of(stored: &DataType) -> Type {
    match stored {
        DataType::Boolean => Type::Bool,
        DataType::Utf8 => Type::Text,
        DataType::Date32 | DataType::Date64 => Type::Date,
        DataType::Timestamp(_, Some(_)) => Type::Timestamp,
        DataType::Timestamp(_, None) => Type::DateTime,
        DataType::Decimal128(_, 0) => Type::Int,
        _ if stored.is_integer() => Type::Int,
        _ if stored.is_floating() => Type::Float,
        _ if stored.is_numeric() => Type::Decimal,
        _ => Type::Other,
    }
}

/// An array as values of `kind`, which may be declared otherwise than it is stored.
pub(super) fn values(array: &ArrayRef, kind: Type) -> std::result::Result<Vec<Option<Value>>, ArrowError> {
    let cast = |to| arrow_cast::cast(array, &to);
    let stored = kind_of(array.data_type());
    let mismatch = || ArrowError::CastError(format!("its {} values are not {kind:?} values", array.data_type()));
    let values: Vec<_> = match (stored, kind) {
        _ if array.logical_null_count() == array.len() => vec![None; array.len()],
        (Type::Bool | Type::Int, Type::Bool) => {
            cast(DataType::Boolean)?.as_boolean().iter().map(|cell| cell.map(Value::Bool)).collect()
        }
        (Type::Int | Type::Bool, Type::Int) | (Type::Int, Type::Date | Type::Timestamp | Type::DateTime) => {
            let (whole, rounded) = (cast(DataType::Int64)?, cast(DataType::Float64)?);
            let cells = whole.as_primitive::<Int64Type>().iter().zip(rounded.as_primitive::<Float64Type>());
            let value = |cell| match (cell, kind) {
                // Older ClickHouse writes dates and times as counts since 1970.
                ((Some(days), _), Type::Date) => i32::try_from(days).ok().map(Value::Date),
                ((Some(count), _), Type::Timestamp | Type::DateTime) => Some(spelling::since_epoch(count)),
                ((whole, rounded), _) => Option::map(whole, Value::Int).or(Option::map(rounded, Value::Float)),
            };
            cells.map(value).collect()
        }
        _ if stored.is_numeric() && kind.is_numeric() => {
            let number = |x: f64| if kind == Type::Int { spelling::whole_if_exact(x) } else { Value::Float(x) };
            cast(DataType::Float64)?.as_primitive::<Float64Type>().iter().map(|cell| cell.map(number)).collect()
        }
        (Type::Date, Type::Date) => {
            cast(DataType::Date32)?.as_primitive::<Date32Type>().iter().map(|cell| cell.map(Value::Date)).collect()
        }
        _ if stored.is_temporal() && kind.is_temporal() => {
            let times = cast(DataType::Timestamp(TimeUnit::Microsecond, None))?;
            let times = times.as_primitive::<TimestampMicrosecondType>().iter();
            times.map(|cell| cell.and_then(|micros| spelling::as_temporal(Value::Time(micros), kind))).collect()
        }
        _ => {
            let read = |text: &str| spelling::value(text, kind, spelling::Convention::default()).ok_or_else(mismatch);
            let cells = Cells::of(array);
            let cell = |row| cells.text(row).filter(|text| kind == Type::Text || !text.is_empty());
            (0..array.len())
                .map(|row| cell(row).as_deref().map(read).transpose())
                .collect::<std::result::Result<_, _>>()?
        }
    };
    Ok(values)
}

/// The size of all of an array's values, by BigQuery's logical widths.
pub(super) fn logical_bytes(array: &dyn Array) -> f64 {
    let present = (array.len() - array.logical_null_count()) as f64;
    let spanned = |offsets: &[i32]| offsets[0] as usize..offsets[offsets.len() - 1] as usize;
    let elements = |all: &dyn Array, offsets| {
        let used = spanned(offsets);
        logical_bytes(&all.slice(used.start, used.len()))
    };
    match array.data_type() {
        DataType::Utf8 => 2.0 * present + spanned(array.as_string::<i32>().value_offsets()).len() as f64,
        DataType::Binary => 2.0 * present + spanned(array.as_binary::<i32>().value_offsets()).len() as f64,
        DataType::FixedSizeBinary(size) => (2.0 + f64::from(*size)) * present,
        DataType::Struct(_) => array.as_struct().columns().iter().map(|field| logical_bytes(field)).sum(),
        DataType::List(_) => elements(array.as_list::<i32>().values(), array.as_list::<i32>().value_offsets()),
        DataType::Map(..) => elements(array.as_map().entries(), array.as_map().value_offsets()),
        other => present * super::columns::fixed_width(kind_of(other)),
    }
}

/// An array's cells as text.
struct Cells<'a> {
    array: &'a ArrayRef,
    times: Vec<Option<Value>>,
    formatter: Option<ArrayFormatter<'a>>,
}

impl<'a> Cells<'a> {
    fn of(array: &'a ArrayRef) -> Cells<'a> {
        let kind = kind_of(array.data_type());
        let times = if kind.is_temporal() { values(array, kind).unwrap_or_default() } else { Vec::new() };
        Cells { array, times, formatter: ArrayFormatter::try_new(array, &FormatOptions::new()).ok() }
    }

    fn text(&self, row: usize) -> Option<Cow<'a, str>> {
        match self.array.data_type() {
            _ if self.array.is_null(row) => None,
            DataType::Null => None,
            DataType::Utf8 => Some(self.array.as_string::<i32>().value(row).into()),
            DataType::Binary => Some(String::from_utf8_lossy(self.array.as_binary::<i32>().value(row))),
            DataType::FixedSizeBinary(_) => Some(String::from_utf8_lossy(self.array.as_fixed_size_binary().value(row))),
            DataType::Map(..) => {
                let entries = self.array.as_map().value(row);
                let (keys, values) = (Cells::of(entries.column(0)), Cells::of(entries.column(1)));
                let pairs =
                    (0..entries.len()).filter_map(|at| Some((keys.text(at)?.into_owned(), values.text(at)?.into())));
                Some(serde_json::Value::Object(pairs.collect()).to_string().into())
            }
            _ if !self.times.is_empty() => self.times[row].as_ref().map(|time| time.to_string().into()),
            _ => self.formatter.as_ref()?.value(row).try_to_string().ok().map(Cow::Owned),
        }
    }
}

pub(super) fn rows(batch: &RecordBatch, first: u64, fields: &Fields, visit: &mut Visit) {
    let columns = paths(batch.schema().fields()).into_iter().zip(arrays(batch.columns()));
    let wanted = columns.filter_map(|((name, _), array)| {
        let mut key = String::new();
        let mut want = fields.step(&mut key, &name)?;
        // A struct's fields come as columns of their own.
        want.has_children &= array.as_struct_opt().is_none();
        (want.slot.is_some() || want.has_children).then(|| (Cells::of(array), want, key))
    });
    let mut wanted: Vec<_> = wanted.collect();
    for index in 0..batch.num_rows() {
        let mut row = fields.row(first + index as u64);
        for (cells, want, key) in &mut wanted {
            if let Some(text) = cells.text(index) {
                json::place(text, *want, fields, key, &mut row.cells);
            }
        }
        visit(Ok(&row));
    }
}
