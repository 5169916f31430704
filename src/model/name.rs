//! Names of engines, dialects, tables and columns.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// An unquoted identifier: spelled as in the catalog where it is known, else folded by the dialect's rule.
pub type Name = Arc<str>;

/// A warehouse or table format that can be advised on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
#[allow(missing_docs)]
pub enum EngineName {
    BigQuery,
    Snowflake,
    Databricks,
    Redshift,
    ClickHouse,
    Iceberg,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dialect {
    BigQuery,
    Snowflake,
    Databricks,
    Redshift,
    Trino,
    ClickHouse,
}

/// The parts of a table's name, outermost first: project, dataset, table.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
pub struct TableName(pub Vec<Name>);

const SESSION: &str = "_SESSION";

impl TableName {
    /// The name of a temporary table that has to be told from a lasting one. BigQuery spells it so.
    pub fn in_session(last: &str) -> Self {
        TableName(vec![SESSION.into(), last.into()])
    }

    pub fn is_in_session(&self) -> bool {
        matches!(&self.0[..], [schema, _] if schema.eq_ignore_ascii_case(SESSION))
    }

    /// Splits a name as a person types it in a flag or the config.
    pub fn from_dotted(text: &str) -> Self {
        TableName(text.split('.').map(|part| part.trim().trim_matches(['`', '"']).into()).collect())
    }

    pub fn last(&self) -> &str {
        self.0.last().map_or("", |part| part)
    }

    /// Whether the shorter of the two names is a suffix of the longer, case aside.
    pub fn resembles(&self, other: &TableName) -> bool {
        self.0.iter().rev().zip(other.0.iter().rev()).all(|(a, b)| a.eq_ignore_ascii_case(b))
    }

    /// A table in the same schema whose name has `suffix` added.
    pub fn with_suffix(&self, suffix: &str) -> TableName {
        let mut parts = self.0.clone();
        if let Some(last) = parts.last_mut() {
            *last = format!("{last}{suffix}").into();
        }
        TableName(parts)
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0.join("."))
    }
}

impl Serialize for TableName {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
