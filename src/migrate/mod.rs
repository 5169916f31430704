//! The SQL that moves a table to a new layout, with its checks and its rollback. It is printed, never run.

use itertools::Itertools;

pub use crate::engine::Migration;
use crate::engine::{Change, Engine, Spelling};
use crate::model::{Layout, Table, TableKind, Value};

pub fn plan(engine: &dyn Engine, table: &Table, layout: &Layout) -> Migration {
    plan_in_slices(engine, table, layout, &[])
}

/// `partition_values` holds, for each partition key, its distinct values in order, without NULL. With them a copy is
/// cut into jobs that stay inside the engine's limit on partitions.
pub fn plan_in_slices(
    engine: &dyn Engine,
    table: &Table,
    layout: &Layout,
    partition_values: &[Vec<Value>],
) -> Migration {
    if *layout == table.layout {
        return Migration::default();
    }
    let stop = |reason: String| Migration { stops: vec![reason], ..Migration::default() };
    let mut migration = match (&table.kind, engine.check(table, layout)) {
        (_, Err(rule)) => stop(format!("The layout cannot be had: {rule}.")),
        (TableKind::Base, Ok(())) => engine.migration(&Change { table, layout, partition_values }),
        (_, Ok(())) => stop(format!("{} is not an ordinary table: put the keys in its own definition.", table.name)),
    };
    let sql = Spelling(engine.dialect());
    migration.statements.splice(..0, migration.stops.iter().map(|reason| sql.assertion("1 = 0", reason)));
    for (name, expr) in layout.derived() {
        let (column, expr) = (sql.name(name), sql.key(table, expr));
        migration.notes.push(format!(
            "Every writer has to fill the new column {name}, and UPDATE it with its sources; one that lists no columns \
             fails until it does. SELECT * returns it too."
        ));
        migration.checks.push(format!(
            "SELECT COUNT(*) AS wrong_rows FROM {}\nWHERE {column} <> ({expr})\n  OR ({column} IS NULL) <> (({expr}) IS NULL)",
            sql.table(&table.name)
        ));
    }
    migration
}

/// The migration or its rollback as a file that a SQL client runs, with the notes as comments.
pub fn script(migration: &Migration, rollback: bool) -> String {
    let options = textwrap::Options::new(100).initial_indent("-- ").subsequent_indent("-- ").break_words(false);
    // A line break of any kind inside a name would end the comment.
    let comment =
        |note: &str| textwrap::fill(&note.replace(|c: char| c.is_whitespace() || c.is_control(), " "), &options);
    let terminated = |statement: &String| format!("{statement};\n");
    let order = "Run these statements in order, and stop at the first error.";
    if rollback {
        let heading = if migration.rollback.is_empty() { "This migration has no rollback." } else { order };
        return [comment(heading) + "\n"].into_iter().chain(migration.rollback.iter().map(terminated)).join("\n");
    }
    let heading =
        [order].into_iter().chain(migration.notes.iter().map(String::as_str)).map(comment).join("\n--\n") + "\n";
    let checks = migration.checks.iter().map(|check| format!("-- Schedule this query: it has to give 0.\n{check};\n"));
    [heading].into_iter().chain(migration.statements.iter().map(terminated)).chain(checks).join("\n")
}
