use crate::model::{Dialect, KeyExpr, Table};
/// A partition, cluster or derived-column expression over the columns of `table`.
pub fn parse_key(text: &str, _dialect: Dialect, table: &Table) -> Result<KeyExpr, String> {
    let unknown = || KeyExpr::Unknown { sql: text.to_string(), columns: Vec::new() };
    Ok(table.column(text).map_or_else(unknown, |column| KeyExpr::Column(column.name.clone())))
}
