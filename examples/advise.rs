//! Prints the migration of each table that should change.

use prunewise::{Config, Verdict};

fn main() -> prunewise::Result<()> {
    let advice = prunewise::advise(Config::load("configs/foodwagon.toml".as_ref())?)?;
    for table in advice.tables().filter(|table| table.verdict == Verdict::Change) {
        println!("{}: {}", table.name, table.reason);
        table.migration.iter().for_each(|statement| println!("{statement};"));
    }
    Ok(())
}
