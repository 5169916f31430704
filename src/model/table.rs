//! Table and view definitions, as far as the catalog gives them.

use super::{Layout, Name, TableName, Type};

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Table {
    pub name: TableName,
    /// Empty when the columns are not known.
    pub columns: Vec<Column>,
    pub kind: TableKind,
    pub layout: Layout,
    pub rows: Option<u64>,
    /// In the unit that the engine reports: logical bytes on BigQuery, compressed bytes elsewhere.
    pub bytes: Option<u64>,
    pub partitions: Option<u64>,
    /// Micro-partitions, files or granules.
    pub blocks: Option<u64>,
    /// What the DDL says beyond columns and keys, with lower-case names and values as written:
    /// `require_partition_filter`, `engine`, `ttl`, `index_granularity` and the like.
    pub options: Vec<(String, String)>,
    /// It is known from rows of a catalog export alone, with no CREATE statement.
    pub lacks_ddl: bool,
}

#[derive(Debug, Clone, PartialEq, Default)]
pub enum TableKind {
    #[default]
    Base,
    Temporary,
    External,
    View {
        query: String,
    },
    MaterializedView {
        query: String,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    pub name: Name,
    pub kind: Type,
    /// The type as the engine spells it.
    pub declared: String,
    pub nullable: bool,
    /// The rest of the column's definition, as written: defaults, codecs, collation, descriptions.
    pub clauses: String,
    /// A struct's fields.
    pub fields: Vec<Column>,
    /// The column's size over the whole table, in the unit of `Table::bytes`.
    pub bytes: Option<u64>,
}

impl Table {
    pub fn named(name: TableName) -> Table {
        Table { name, ..Table::default() }
    }

    /// A column by name, or a struct field by dotted path. An exact match wins over one that differs in case.
    pub fn column(&self, name: &str) -> Option<&Column> {
        find_column(&self.columns, name)
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

impl Column {
    pub fn new(name: Name, kind: Type, declared: String) -> Column {
        Column { name, kind, declared, nullable: true, clauses: String::new(), fields: Vec::new(), bytes: None }
    }
}

fn find_column<'a>(columns: &'a [Column], name: &str) -> Option<&'a Column> {
    let exact = columns.iter().find(|column| &*column.name == name);
    exact.or_else(|| columns.iter().find(|column| column.name.eq_ignore_ascii_case(name))).or_else(|| {
        let (parent, field) = name.split_once('.')?;
        find_column(&find_column(columns, parent)?.fields, field)
    })
}
