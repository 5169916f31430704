//! What a saved `advise` report promised.

use std::path::Path;

use serde::Deserialize;

use crate::advice::LayoutSql;
use crate::error::{Error, Result};
use crate::model::TableName;
use crate::verify::Prediction;

pub struct PlannedTable {
    pub name: TableName,
    pub layout: LayoutSql,
    pub predicted: Option<Prediction>,
}

#[derive(Deserialize)]
struct Report {
    tables: Vec<Advised>,
}

#[derive(Deserialize)]
struct Advised {
    name: String,
    current: Option<Plan>,
    recommended: Option<Plan>,
}

#[derive(Deserialize)]
struct Plan {
    layout: LayoutSql,
    scan_bytes: f64,
    scan_rows: f64,
    scan_rows_range: (f64, f64),
    scan_bytes_range: Option<(f64, f64)>,
}

/// The tables that the report says to change.
pub fn read_plan(path: &Path) -> Result<Vec<PlannedTable>> {
    let report: Report = serde_json::from_str(&crate::input::read_text(path)?)
        .map_err(|why| Error::file(path, format!("{why}; this should be the output of `advise --format json`")))?;
    let planned = report.tables.into_iter().filter_map(|Advised { name, current, recommended }| {
        let new = recommended?;
        let predicted = current.filter(|old| old.scan_bytes > 0.0).map(|old| {
            let ratio = new.scan_bytes / old.scan_bytes;
            let scaled = |rows: f64| if new.scan_rows > 0.0 { ratio * rows / new.scan_rows } else { ratio };
            let of_rows = (scaled(new.scan_rows_range.0), scaled(new.scan_rows_range.1));
            let of_bytes = new.scan_bytes_range.map(|(low, high)| (low / old.scan_bytes, high / old.scan_bytes));
            Prediction { ratio, range: of_bytes.unwrap_or(of_rows) }
        });
        Some(PlannedTable { name: TableName::from_dotted(&name), layout: new.layout, predicted })
    });
    Ok(planned.collect())
}
