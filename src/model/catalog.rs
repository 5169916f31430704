//! The known tables, and how a name in a query finds one.

use rustc_hash::FxHashMap;

use super::{Table, TableName};

#[derive(Debug, Clone, Default)]
pub struct Catalog {
    tables: Vec<Table>,
    by_last_part: FxHashMap<String, Vec<usize>>,
}

#[derive(Debug)]
pub enum Lookup<'a> {
    Found(&'a Table),
    Ambiguous(Vec<&'a Table>),
    Unknown,
}

impl Catalog {
    pub fn new(tables: Vec<Table>) -> Catalog {
        let mut by_last_part = FxHashMap::<_, Vec<_>>::default();
        for (index, table) in tables.iter().enumerate() {
            by_last_part.entry(table.name.last().to_ascii_lowercase()).or_default().push(index);
        }
        Catalog { tables, by_last_part }
    }

    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    /// The table with exactly this name, or else the one whose name is a suffix of it, or has it as a suffix.
    pub fn find(&self, name: &TableName) -> Lookup<'_> {
        let namesakes = self.by_last_part.get(&name.last().to_ascii_lowercase()).into_iter().flatten();
        let found: Vec<_> = namesakes.map(|&i| &self.tables[i]).filter(|table| table.name.resembles(name)).collect();
        match (found.iter().find(|table| table.name == *name), &found[..]) {
            (Some(table), _) | (None, [table]) => Lookup::Found(table),
            (None, []) => Lookup::Unknown,
            (None, _) => Lookup::Ambiguous(found),
        }
    }

    pub fn get(&self, name: &TableName) -> Option<&Table> {
        match self.find(name) {
            Lookup::Found(table) => Some(table),
            Lookup::Ambiguous(_) | Lookup::Unknown => None,
        }
    }
}
