//! The comparison of two results as one statement for the warehouse, so that both sides read one snapshot.

use itertools::Itertools;

use crate::engine::Engine;

/// Each side is a quoted table name or a query in parentheses. Grouping, unlike a join, also matches NULL keys.
pub fn results_sql(engine: &dyn Engine, sides: [&str; 2], keys: &[String], totals: &[String]) -> String {
    let listed = keys.iter().chain(totals).unique().map(|name| engine.quote(name)).join(", ");
    let keys = keys.iter().map(|name| engine.quote(name)).join(", ");
    let mut per_key = vec!["SUM(1 - pw_side) AS pw_before".to_string(), "SUM(pw_side) AS pw_after".to_string()];
    let count = |condition: &str, name: &str| format!("COUNT(CASE WHEN {condition} THEN 1 END) AS {name}");
    let mut figures = vec![
        "SUM(pw_before) AS rows_before".to_string(),
        "SUM(pw_after) AS rows_after".to_string(),
        count("pw_after = 0", "keys_missing"),
        count("pw_before = 0", "keys_added"),
        count("pw_before > 0 AND pw_after > 0 AND pw_before <> pw_after", "keys_repeated"),
    ];
    let mut changed = Vec::new();
    for (index, total) in totals.iter().enumerate() {
        for (side, name) in ["before", "after"].iter().enumerate() {
            let sum = format!("pw_{name}_{index}");
            per_key.push(format!("SUM(CASE WHEN pw_side = {side} THEN {} END) AS {sum}", engine.quote(total)));
            figures.push(format!("SUM({sum}) AS {}", engine.quote(&format!("{total}_{name}"))));
        }
        let (old, new) = (format!("pw_before_{index}"), format!("pw_after_{index}"));
        changed.push(format!("{old} <> {new} OR ({old} IS NULL) <> ({new} IS NULL)"));
    }
    if !changed.is_empty() {
        figures.insert(5, count(&format!("pw_before = pw_after AND ({})", changed.join(" OR ")), "keys_changed"));
    }
    let [before, after] = sides;
    format!(
        "-- Every keys_ figure has to be 0: equal totals alone prove nothing. Columns that are not named here are not compared.
WITH pw_rows AS (
  SELECT 0 AS pw_side, {listed} FROM {before} AS pw_old
  UNION ALL
  SELECT 1 AS pw_side, {listed} FROM {after} AS pw_new
), pw_keys AS (
  SELECT
    {}
  FROM pw_rows
  GROUP BY {keys}
)
SELECT
  {}
FROM pw_keys;
",
        per_key.join(",\n    "),
        figures.join(",\n  "),
    )
}
