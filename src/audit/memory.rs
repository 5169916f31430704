//! What the audit remembers beside statements, as one JSON document.
//!
//! These names are format 1, which every release has to read: a new field needs a default.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::advice::LayoutSql;
use crate::model::EngineName;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub engine: Option<EngineName>,
    /// The time of the newest statement.
    pub newest: Option<Timestamp>,
    /// Earlier days have left the window, and their statements can no longer be told from new ones.
    pub window_start: Option<Date>,
    /// Runs in a row that brought no statement.
    pub idle_runs: u32,
    pub findings: BTreeMap<String, Reported>,
    pub tables: BTreeMap<String, Advised>,
    /// By table, key and source of values: the share that lay past the key's last edge when it was first seen.
    pub last_bucket_shares: BTreeMap<String, f64>,
    pub nights: Vec<Night>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Reported {
    pub kind: Kind,
    /// It holds no literal, since a later run may not be allowed to show one.
    pub title: String,
    /// When it began.
    pub since: Date,
    pub last_seen: Date,
    /// It has failed a run, and will not again.
    pub has_failed: bool,
    /// For a regression, what a run took before it.
    pub level: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A table would gain from another layout.
    Layout,
    /// One of the query findings of `advise`.
    Query,
    Shift,
    Regression,
    Outgrown,
    Applied,
    StaleExport,
    MissingExport,
}

/// The standing advice on a table.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Advised {
    /// `None` where the advice is to keep the layout.
    pub open: Option<Recommendation>,
    /// The simple layout that was offered beside it.
    pub simple: Option<Recommendation>,
    /// Nights in a row on which the search would have advised otherwise.
    pub challenged_nights: u32,
    /// The last advice that the catalog showed to be applied.
    pub applied: Option<Recommendation>,
    /// The end of the log on the night that it did.
    pub applied_by: Option<Timestamp>,
    /// While its saving is yet to be measured, the time after which statements count as after it.
    pub measuring_from: Option<Timestamp>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Recommendation {
    /// As the JSON report spells it.
    pub layout: LayoutSql,
    /// The predicted share of bytes saved: likely, low and high.
    pub saves: [f64; 3],
}

/// The audit as it stood when the log ended on this day.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Night {
    #[schemars(with = "String")]
    pub day: Date,
    pub open_findings: usize,
    pub tables_to_change: usize,
}
