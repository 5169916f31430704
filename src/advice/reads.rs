//! Fills in what a read's own filter leaves open: the values of bind parameters, and filters on joined tables.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Included, Unbounded};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::data::{Basis, Known};
use super::subject::{SampledRun, table_named};
use crate::error::Result;
use crate::evidence::Evidence;
use crate::keys::{next_period, period_start};
use crate::model::units::percent;
use crate::model::{Comparison, Effect, Filter, Name, Table, TableName, Test, Type, Unit, Value, ValueSet};
use crate::profile::Profile;
use crate::simulate::{Read, Rows, map_tests};

/// A read with bind parameters is simulated with this many draws of them, if it stands for few other runs.
const DRAWS: usize = 16;
/// From part of a dimension, the range of its matching keys is trusted only with this many of them.
const LEAST_MATCHES: usize = 30;

pub struct Completer<'a> {
    evidence: &'a Evidence,
    profile: &'a Profile,
    prunes_by_join: bool,
    /// Joined tables whose filters could prune this one, but which have no sample.
    pub unsampled_dimensions: Vec<TableName>,
}

impl<'a> Completer<'a> {
    pub fn new(evidence: &'a Evidence, table: &Table, profile: &'a Profile, bytes: f64) -> Self {
        let prunes_by_join = evidence.engine.storage(table).join_pruning_from_bytes.is_some_and(|least| bytes >= least);
        Completer { evidence, profile, prunes_by_join, unsampled_dimensions: Vec::new() }
    }

    /// Gives what the report has to say about it.
    pub fn complete(&mut self, name: &TableName, runs: &[SampledRun], reads: &mut Vec<Read>) -> Result<Vec<Basis>> {
        let mut basis = Vec::new();
        if self.prunes_by_join {
            basis.extend(self.carry_over_joins(name, runs, reads)?);
        }
        let share = |test: &dyn Fn(&Read) -> bool| {
            reads.iter().filter(|read| test(read)).map(|read| read.weight).sum::<f64>()
                / reads.iter().map(|read| read.weight).sum::<f64>()
        };
        let has_parameter = |read: &Read| read.filter.tests().iter().any(|test| test.values.is_none());
        let with_parameters = share(&has_parameter);
        let not_understood = share(&|read| {
            let mut found = false;
            read.filter.for_each_leaf(&mut |leaf| {
                found |= matches!(leaf, Filter::Opaque(opaque) if !opaque.columns.is_empty())
            });
            found
        });
        let notes = [
            (with_parameters > 0.0).then(|| format!("{} of scans compare with a value that the log does not hold; such values were drawn from the column's distribution.", percent(with_parameters))),
            (not_understood > 0.0).then(|| format!("{} of scans have a condition that cannot be used for pruning; it skips nothing under any layout.", percent(not_understood))),
        ];
        basis.extend(notes.into_iter().flatten().map(|text| Basis::new(Known::Assumed, text)));

        let draws = (DRAWS * 64 / reads.iter().filter(|read| has_parameter(read)).count().max(1)).clamp(1, DRAWS);
        let mut rng = fastrand::Rng::with_seed(0);
        let drawn = std::mem::take(reads).into_iter().flat_map(|read| match has_parameter(&read) {
            false => vec![read],
            true => (0..draws)
                .map(|_| {
                    let row = rng.usize(..self.profile.rows);
                    Read {
                        filter: self.with_parameters(&read.filter, row, &mut rng),
                        weight: read.weight / draws as f64,
                        ..read.clone()
                    }
                })
                .collect(),
        });
        *reads = drawn.collect();
        Ok(basis)
    }

    /// The values are drawn so that `row` passes: people ask for rows that exist.
    fn with_parameters(&self, filter: &Filter, row: usize, rng: &mut fastrand::Rng) -> Filter {
        map_tests(filter, &mut |test| {
            Filter::Test(Test { values: test.values.clone().or_else(|| self.draw(test, row, rng)), ..test.clone() })
        })
    }

    fn draw(&self, test: &Test, row: usize, rng: &mut fastrand::Rng) -> Option<ValueSet> {
        let column = self.profile.ranked(&test.column)?;
        let own = column.value(row)?;
        let mut other = || column.quantile(rng.f64()).unwrap_or(own);
        let end = |value: &Value| Included(value.clone());
        // Under a function that coarsens the column, one value of the function is a whole period of it.
        let period = test
            .wrappers
            .iter()
            .filter_map(|wrapper| match wrapper.effect {
                Effect::Cast(Type::Date) => Some(Unit::Day),
                Effect::Truncate(unit) | Effect::DateNumber(unit) => Some(unit),
                _ => None,
            })
            .max();
        Some(match (test.comparison, period) {
            (Comparison::Equal | Comparison::In(1), Some(unit)) => {
                ValueSet::span(Included(period_start(own, unit)?), Excluded(next_period(own, unit)?))
            }
            (Comparison::Equal | Comparison::In(_), _) if !test.wrappers.is_empty() => return None,
            (Comparison::Equal, _) => ValueSet::of([own.clone()]),
            (Comparison::In(length), _) => {
                ValueSet::of((1..length.clamp(1, 100)).map(|_| other()).chain([own]).cloned())
            }
            (Comparison::Below, _) => ValueSet::span(Unbounded, end(other().max(own))),
            (Comparison::Above, _) => ValueSet::span(end(other().min(own)), Unbounded),
            (Comparison::Between, _) => ValueSet::span(end(other().min(own)), end(other().max(own))),
            (Comparison::NotEqual | Comparison::Prefix | Comparison::Null, _) => return None,
        })
    }

    /// A filter on a dimension narrows the fact table's key to the range of the matching keys. Engines may keep
    /// more than the range, such as a Bloom filter; that is not counted on.
    fn carry_over_joins(&mut self, name: &TableName, runs: &[SampledRun], reads: &mut [Read]) -> Result<Option<Basis>> {
        let scans = runs
            .iter()
            .flat_map(|run| run.statement.scans.iter().filter(|scan| scan.table == *name).map(move |scan| (run, scan)));
        let mut by_dimension = BTreeMap::<&TableName, Vec<(usize, &Name, &Name, &Filter)>>::new();
        for (read, (run, scan)) in scans.enumerate() {
            for join in scan.joins.iter().filter(|join| join.needs_match) {
                let Some((other, key)) =
                    join.other.as_ref().and_then(|(index, key)| Some((run.statement.scans.get(*index)?, key)))
                else {
                    continue;
                };
                // A filter on the key itself has already been carried over.
                if other.table != *name && other.filter.tests().iter().any(|test| !test.carried && test.column != *key)
                {
                    by_dimension.entry(&other.table).or_default().push((read, &join.column, key, &other.filter));
                }
            }
        }
        let mut used = Vec::new();
        for (dimension, joins) in by_dimension {
            let Some((settings, path)) =
                self.evidence.settings(dimension).and_then(|settings| Some((settings, settings.sample.as_ref()?)))
            else {
                self.unsampled_dimensions.push(dimension.clone());
                continue;
            };
            let table = table_named(self.evidence, dimension);
            let named = joins
                .iter()
                .flat_map(|(_, _, key, filter)| filter.tests().into_iter().map(|test| &test.column).chain([*key]));
            let named: BTreeSet<_> = named.map(|name| name.to_lowercase()).collect();
            let profile = Profile::read(path, &table, &|name| named.contains(&name.to_lowercase()))?;
            let table_rows = settings.rows.or(table.rows).unwrap_or(profile.file_rows) as f64;
            // Only the smaller side of a join is built first, and so can narrow the other.
            if table_rows
                > self
                    .evidence
                    .settings(name)
                    .and_then(|own| own.rows)
                    .or(table_named(self.evidence, name).rows)
                    .map_or(f64::INFINITY, |rows| rows as f64 / 10.0)
            {
                continue;
            }
            let rows = Rows::new(&table, &profile, table_rows, 0..profile.rows);
            let mut extents = FxHashMap::default();
            for (read, column, key, filter) in joins {
                let extent = extents.entry((key, filter)).or_insert_with(|| {
                    rows.extent(key, filter).filter(|(_, matches)| rows.scale <= 1.0 || *matches >= LEAST_MATCHES)
                });
                if let Some((values, _)) = extent {
                    let filter = std::mem::replace(&mut reads[read].filter, Filter::ALWAYS);
                    reads[read].filter = Filter::And(vec![filter, Filter::within(column.clone(), values.clone())]);
                    used.push(dimension);
                }
            }
        }
        let text = |names: String| {
            format!("Filters on {names} were carried through joins, as the range of the matching keys.")
        };
        Ok((!used.is_empty()).then(|| Basis::new(Known::Simulated, text(used.iter().dedup().join(", ")))))
    }
}
