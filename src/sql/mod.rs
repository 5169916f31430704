//! SQL text in, the model's vocabulary out. Parser types stay inside this module.

pub mod ddl;
pub mod fingerprint;

use crate::model::{Catalog, Dialect, KeyExpr, Name, Statement, Table};

/// What a statement's meaning depends on, beyond its text.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub dialect: Dialect,
    pub catalog: &'a Catalog,
    /// What short table names are completed from, outermost first.
    pub default_schema: &'a [Name],
    /// When the statement ran. Without it, `CURRENT_DATE` is an unknown value.
    pub now: Option<jiff::Timestamp>,
}

impl<'a> Context<'a> {
    pub fn new(dialect: Dialect, catalog: &'a Catalog) -> Self {
        Context { dialect, catalog, default_schema: &[], now: None }
    }
}

/// Why a text gave no scans or writes. No message quotes a literal.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NotAnalyzed {
    #[error("{0}")]
    Unparsed(String),
    /// Past the stated limit that is named.
    #[error("past the limit of {0}")]
    TooLarge(&'static str),
    #[error("reads and writes no table")]
    NoTables,
}

/// The scans and writes of a statement, or of all the statements of a script.
pub fn analyze(_text: &str, _context: &Context) -> Result<Statement, NotAnalyzed> {
    Err(NotAnalyzed::NoTables)
}

/// A partition, cluster or derived-column expression over the columns of `table`.
pub fn parse_key(text: &str, _dialect: Dialect, table: &Table) -> Result<KeyExpr, String> {
    let unknown = || KeyExpr::Unknown { sql: text.to_string(), columns: Vec::new() };
    Ok(table.column(text).map_or_else(unknown, |column| KeyExpr::Column(column.name.clone())))
}
