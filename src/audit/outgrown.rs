//! Keys with a last edge that the data has grown past, so that ever more rows share one bucket.

use itertools::Itertools;

use super::alert::Alert;
use super::memory::{Kind, Memory};
use super::window::{Window, total};
use super::{day_of, days_between};
use crate::error::Result;
use crate::evidence::Evidence;
use crate::input::read_columns;
use crate::keys::{evaluate, is_known};
use crate::model::units::percent;
use crate::model::{Key, KeyExpr, Step, Table, TableName, Type, Value};
use crate::sql::parse_key;

/// The rise in the last bucket's share that is reported; integer ranges are meant to leave none past their end.
const LEAST_RISE: f64 = 0.2;
const LEAST_PAST_RANGES: f64 = 0.05;
/// Fewer different values than this say nothing.
const LEAST_VALUES: usize = 20;
const SAMPLED_ROWS: usize = 20_000;
const RECENT_DAYS: i32 = 3;
const RECENT_RUNS: usize = 500;

pub fn outgrown(evidence: &Evidence, window: &Window, memory: &mut Memory, name: &TableName) -> Result<Vec<Alert>> {
    let Some(table) = evidence.catalog.get(name) else { return Ok(Vec::new()) };
    let mut alerts = Vec::new();
    for key in table.layout.keys().map(|key| meaning(evidence, memory, name, table, key)).unique().collect_vec() {
        let Some((column, kind, last_bucket)) = last_bucket(&key, table) else { continue };
        let is_ranges = matches!(key, KeyExpr::Apply(Step::Ranges { .. }, _));
        let sources = [
            ("sampled rows", sampled(evidence, name, column, kind)?),
            ("values in recent filters", filtered(evidence, window, name, column, kind)),
        ];
        let mut grown = Vec::new();
        for (source, values) in sources.iter().filter(|(_, values)| values.iter().unique().count() >= LEAST_VALUES) {
            let is_past = |&value: &&Value| evaluate(&key, &|_| Some(value.clone())) == last_bucket;
            let share = values.iter().filter(is_past).count() as f64 / values.len() as f64;
            let memo = format!("{name}: {}: {source}", evidence.engine.spell(table, &key));
            let first = *memory.last_bucket_shares.entry(memo).or_insert(share);
            if share >= if is_ranges { LEAST_PAST_RANGES } else { first + LEAST_RISE } {
                grown.push(format!("{} of the {source}", percent(share)));
            }
        }
        if !grown.is_empty() {
            let detail = format!(
                "{} lie past the key's last edge, where nothing is skipped. Extend its edges.",
                grown.join(" and ")
            );
            let (id, title) =
                (format!("outgrown:{name}:{column}"), format!("{name} has outgrown its buckets on {column}"));
            let spend = total(evidence.workload.shapes_of(name).map(|shape| shape.usage.spend()));
            alerts.push(Alert::new(Kind::Outgrown, id, title, detail, window.today).on(name).costing(&spend, evidence));
        }
    }
    Ok(alerts)
}

/// The catalog shows a stored bucket as a plain column; the advice that made it says what it holds.
fn meaning(evidence: &Evidence, memory: &Memory, name: &TableName, table: &Table, key: &Key) -> KeyExpr {
    let applied = memory.tables.get(&name.to_string()).and_then(|advised| advised.applied.as_ref());
    let derived = applied.zip(key.expr.as_column()).and_then(|(advice, column)| {
        advice.layout.derived.iter().find(|derived| derived.name.eq_ignore_ascii_case(column))
    });
    derived
        .and_then(|derived| parse_key(&derived.sql, evidence.engine.dialect(), table).ok())
        .unwrap_or(key.expr.clone())
}

/// For a key on one column that gives all large values one bucket: the column, its type and that bucket.
fn last_bucket<'a>(key: &'a KeyExpr, table: &Table) -> Option<(&'a str, Type, Option<Value>)> {
    let column = key.sources().into_iter().exactly_one().ok().filter(|_| is_known(key))?;
    let kind = table.column(column)?.kind;
    let large = match kind {
        Type::Int => [1 << 60, (1 << 61) + 12_345].map(Value::Int),
        Type::Float | Type::Decimal => [1e14, 3e14].map(Value::Float),
        Type::Date => [1_000_000, 2_000_000].map(Value::Date),
        Type::Timestamp | Type::DateTime => [1 << 56, 1 << 57].map(Value::Time),
        _ => return None,
    };
    let [a, b] = large.map(|value| evaluate(key, &|_| Some(value.clone())));
    let is_hash = matches!(key, KeyExpr::Apply(Step::Hash(_), _));
    (a == b && a.is_some() && !is_hash).then_some((column, kind, a))
}

fn sampled(evidence: &Evidence, table: &TableName, column: &str, kind: Type) -> Result<Vec<Value>> {
    let Some(path) = evidence.settings(table).and_then(|settings| settings.sample.as_ref()) else {
        return Ok(Vec::new());
    };
    let is_wanted = |name: &str| name.eq_ignore_ascii_case(column);
    let sample = read_columns(path, &|name| is_wanted(name).then_some(kind), &is_wanted, SAMPLED_ROWS)?;
    let wanted = sample.columns.into_iter().filter(|found| found.name.eq_ignore_ascii_case(column));
    Ok(wanted.flat_map(|found| found.values.iter().flatten().collect_vec()).collect())
}

fn filtered(evidence: &Evidence, window: &Window, table: &TableName, column: &str, kind: Type) -> Vec<Value> {
    let runs = evidence.workload.shapes_of(table).flat_map(|shape| shape.runs.iter().map(move |run| (shape, run)));
    let recent =
        runs.filter(|(_, run)| run.time.is_some_and(|time| days_between(day_of(time), window.today) < RECENT_DAYS));
    let latest = recent.sorted_by_key(|(_, run)| run.time).rev().take(RECENT_RUNS);
    let scans =
        latest.filter_map(|(shape, run)| evidence.statement_of(shape, run)).flat_map(|statement| statement.scans);
    let least_values = scans
        .filter(|scan| scan.table == *table)
        .filter_map(|scan| crate::keys::admitted(&scan.filter, column, kind).ends().next().cloned());
    least_values.collect()
}
