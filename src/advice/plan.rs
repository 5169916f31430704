//! What a layout would read and save, shape by shape.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::data::{LayoutSql, Plan, Ranged, Saving, ShapeChange};
use super::study::Study;
use crate::cost::CostModel;
use crate::migrate;
use crate::model::Billing;
use crate::model::units::three_digits;
use crate::simulate::{Arrangement, Estimate, Read, range_factor};

const MOST_SHAPES: usize = 50;
/// A shape is worse if it reads this much more.
const WORSE: f64 = 1.005;

/// A layout simulated in full.
pub struct Tried {
    pub arrangement: Arrangement,
    pub rewritten: Estimate,
    /// By read, the rows taken if nobody rewrites a query.
    pub unrewritten: Vec<f64>,
}

/// One shape's reads, summed over its runs.
#[derive(Default)]
struct ShapeSums {
    rows_before: f64,
    rows_after: f64,
    before: f64,
    after: f64,
    unrewritten: f64,
    /// Of `after`, the bytes of new columns.
    added: f64,
    measured: Option<f64>,
    needs_rewrite: bool,
    reads_every_column: bool,
}

impl Study<'_> {
    pub fn try_out(&self, arrangement: Arrangement) -> Tried {
        let rewritten = self.estimator.estimate(&arrangement, true);
        let has_columns = arrangement.stored_width() > 0.0;
        let unrewritten = if has_columns {
            self.estimator.rows(&arrangement, self.estimator.options(false))
        } else {
            rewritten.likely.clone()
        };
        Tried { arrangement, rewritten, unrewritten }
    }

    pub fn current_plan(&self) -> Plan {
        let (table, rewritten) = (&self.subject.table, self.before.clone());
        let today = Tried { arrangement: self.current.clone(), unrewritten: rewritten.likely.clone(), rewritten };
        Plan { layout: LayoutSql::of(&*self.evidence.engine, table, &table.layout), ..self.figures(&today) }
    }

    pub fn plan(&self, tried: &Tried) -> Plan {
        let (engine, table, layout) = (&*self.evidence.engine, &self.subject.table, tried.arrangement.layout());
        let partition_values = tried.arrangement.partition.iter().map(|key| key.ranked.values.clone()).collect_vec();
        let migration = migrate::plan_in_slices(engine, table, &layout, &partition_values);
        let cautions = [self.join_cautions(&layout), engine.cautions(table, &layout), migration.notes];
        Plan {
            prerequisites: self.prerequisites(&layout),
            migration: migration.statements,
            rollback: migration.rollback,
            migration_checks: migration.checks,
            migration_stops: migration.stops,
            migration_notes: cautions.into_iter().flatten().unique().collect(),
            saving: Some(self.saving(tried)),
            ..self.figures(tried)
        }
    }

    fn figures(&self, tried: &Tried) -> Plan {
        let Tried { arrangement, rewritten, unrewritten } = tried;
        let whole = |figure: f64| figure.round() as u64;
        let range = |total: &dyn Fn(&[f64]) -> f64| {
            let ([low, high], unpruned) = (rewritten.range(total), total(&vec![self.subject.rows; self.reads().len()]));
            [low.floor() as u64, whole(high.min(unpruned))]
        };
        Plan {
            layout: LayoutSql::of(&*self.evidence.engine, &self.subject.table, &arrangement.layout()),
            table_bytes: whole(self.cost.table_bytes(arrangement)),
            scan_rows: whole(self.estimator.total(&rewritten.likely)),
            scan_rows_range: range(&|rows| self.estimator.total(rows)),
            scan_bytes: whole(self.total_bytes(arrangement, &rewritten.likely, true)),
            scan_bytes_range: range(&|rows| self.total_bytes(arrangement, rows, true)),
            scan_bytes_without_rewrites: whole(self.total_bytes(arrangement, unrewritten, false)),
            prerequisites: Vec::new(),
            migration: Vec::new(),
            rollback: Vec::new(),
            migration_checks: Vec::new(),
            migration_notes: Vec::new(),
            migration_stops: Vec::new(),
            saving: None,
            shapes: self.shape_changes(tried),
        }
    }

    /// The sum over runs of what `value` says that each saves, with its range: the block size may be finer or
    /// coarser, the sample may mislead, and another month's runs differ from this one's.
    pub fn saved(&self, tried: &Tried, value: &dyn Fn(&Read, f64) -> f64) -> (Ranged, f64) {
        let values = |arrangement, rows: &[f64]| {
            let bytes = CostModel::bytes(self.reads(), arrangement, rows, true);
            self.reads().iter().zip(bytes).map(|(read, bytes)| value(read, bytes)).collect_vec()
        };
        let total = |arrangement, rows: &[f64]| self.estimator.total(&values(arrangement, rows));
        let (before, after) = (&self.before, &tried.rewritten);
        let differences =
            [(&before.likely, &after.likely), (&before.finest, &after.finest), (&before.coarsest, &after.coarsest)]
                .map(|(before, after)| total(&self.current, before) - total(&tried.arrangement, after));
        let (old, new) = (values(&self.current, &before.likely), values(&tried.arrangement, &after.likely));
        let (old_total, new_total) = (self.estimator.total(&old), self.estimator.total(&new));
        let kept = if old_total > 0.0 { new_total / old_total } else { 1.0 };
        let run_variance =
            self.estimator.total(&old.iter().zip(&new).map(|(old, new)| (new - kept * old).powi(2)).collect_vec());
        let noise =
            (before.spread * old_total).hypot(after.spread * new_total).hypot(range_factor() * run_variance.sqrt());
        let (least, most) = differences
            .iter()
            .fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), &d| (least.min(d), most.max(d)));
        // However large today's total really is, the share of it that is left is known as well as `after` is.
        let noise = noise.min((before.spread + after.spread) * new_total + range_factor() * run_variance.sqrt());
        (
            Ranged {
                likely: differences[0],
                low: least - noise,
                high: (most + noise).min(old_total).max(differences[0]),
            },
            noise,
        )
    }

    fn saving(&self, tried: &Tried) -> Saving {
        let (cost, arrangement) = (&self.cost, &tried.arrangement);
        let bytes_before = self.total_bytes(&self.current, &self.before.likely, false).max(1.0);
        // Another month has other counts of runs too, which moves money though not the share saved.
        let runs: f64 = self
            .reads()
            .iter()
            .map(|read| read.shape)
            .dedup()
            .map(|shape| self.evidence.workload.shapes[shape].count)
            .sum();
        let by_count = range_factor() / runs.max(1.0).sqrt();
        let monthly = |billing| {
            let Ranged { likely, low, high } =
                self.saved(tried, &|read, bytes| cost.monthly_price(read, bytes, billing)).0;
            let (below, above) =
                ((likely - low).hypot(likely * by_count.min(1.0)), (high - likely).hypot(likely * by_count));
            Ranged { likely, low: likely - below, high: likely + above }
        };
        let (monthly_cash, monthly_capacity) = (monthly(Billing::Cash), monthly(Billing::Capacity));
        let monthly_added_upkeep = cost.upkeep(arrangement) - cost.upkeep(&self.current);
        let added = monthly_added_upkeep + cost.added_storage(arrangement);
        let monthly_net =
            if cost.billing == Billing::Cash { monthly_cash } else { monthly_capacity }.map(|saved| saved - added);
        let price = |arrangement, rows: &[f64]| {
            let bytes = CostModel::bytes(self.reads(), arrangement, rows, false);
            self.reads()
                .iter()
                .zip(bytes)
                .map(|(read, bytes)| read.weight * cost.monthly_price(read, bytes, cost.billing))
                .sum::<f64>()
        };
        let rewritten_shapes = self
            .reads()
            .iter()
            .enumerate()
            .filter(|(index, _)| arrangement.rewrites(*index))
            .map(|(_, read)| read.shape);
        Saving {
            bytes_share: self.saved(tried, &|_, bytes| bytes).0.map(|saved| saved / bytes_before),
            bytes_share_without_rewrites: 1.0 - self.total_bytes(arrangement, &tried.unrewritten, false) / bytes_before,
            bytes_share_held_out: None,
            shapes_to_rewrite: rewritten_shapes.unique().count(),
            monthly_cash,
            monthly_capacity,
            monthly_work_hours: if monthly_capacity.likely == 0.0 {
                0.0
            } else {
                monthly_capacity.likely / cost.tariff.per_work_hour
            },
            billing: cost.billing,
            monthly_added_upkeep,
            monthly_added_storage: cost.added_storage(arrangement),
            monthly_net,
            monthly_net_without_rewrites: price(&self.current, &self.before.likely)
                - price(arrangement, &tried.unrewritten)
                - added,
            rebuild: cost.rebuild(arrangement),
            payback_months: (monthly_net.likely > 0.0).then(|| cost.rebuild(arrangement) / monthly_net.likely),
        }
    }

    fn shape_changes(&self, tried: &Tried) -> Vec<ShapeChange> {
        let mut sums = BTreeMap::<usize, ShapeSums>::new();
        for (index, read) in self.reads().iter().enumerate() {
            let (sum, weight) = (sums.entry(read.shape).or_default(), read.weight);
            let (before, after) = (weight * self.before.likely[index], weight * tried.rewritten.likely[index]);
            let added = |rewritten| tried.arrangement.added_width(index, read, rewritten);
            sum.rows_before += before;
            sum.rows_after += after;
            sum.before += before * read.width;
            sum.after += after * (read.width + added(true));
            sum.added += after * added(true);
            sum.unrewritten += weight * tried.unrewritten[index] * (read.width + added(false));
            let measured = self.measured.as_ref().and_then(|measured| measured.bytes[index]);
            sum.measured = measured.map(|bytes| sum.measured.unwrap_or(0.0) + weight * bytes).or(sum.measured);
            sum.needs_rewrite |= tried.arrangement.rewrites(index);
            sum.reads_every_column |= read.reads_every_column;
        }
        let costliest_first =
            sums.into_iter().sorted_by(|a, b| b.1.before.max(b.1.after).total_cmp(&a.1.before.max(a.1.after)));
        let shown = costliest_first
            .enumerate()
            .filter(|(place, (_, sum))| *place < MOST_SHAPES || sum.after > WORSE * sum.before || sum.needs_rewrite);
        let changes = shown.map(|(_, (index, sum))| {
            let shape = &self.evidence.workload.shapes[index];
            let each = |total: f64| (total / shape.count).round() as u64;
            ShapeChange {
                id: shape.id.clone(),
                sql: self.evidence.quote(&shape.text),
                runs: shape.count,
                bytes_measured: sum.measured.map(each),
                bytes_before: each(sum.before),
                bytes_after: each(sum.after),
                bytes_after_without_rewrite: each(sum.unrewritten),
                needs_rewrite: sum.needs_rewrite,
                worse_because: (sum.after > WORSE * sum.before)
                    .then(|| self.why_worse(index, &sum, &tried.arrangement)),
            }
        });
        changes.collect()
    }

    fn why_worse(&self, shape: usize, sum: &ShapeSums, arrangement: &Arrangement) -> String {
        let from_rows = sum.after - sum.added - sum.before;
        let columns = arrangement.layout().derived().iter().map(|(name, _)| name.to_string()).join(", ");
        let reader = if sum.reads_every_column { "SELECT * also reads" } else { "the added filter reads" };
        let wider =
            format!("{reader} the new column {columns}, {} more bytes a row", three_digits(sum.added / sum.rows_after));
        let tested = self
            .reads()
            .iter()
            .filter(|read| read.shape == shape)
            .flat_map(|read| read.filter.tests())
            .map(|test| &test.column);
        let more_rows = format!(
            "it reads {} times the rows, because today's order suits its filter on {} better",
            three_digits(sum.rows_after / sum.rows_before.max(1.0)),
            tested.unique().join(", ")
        );
        let causes = [(sum.added, wider), (from_rows, more_rows)].into_iter().sorted_by(|a, b| b.0.total_cmp(&a.0));
        causes.filter(|(bytes, _)| *bytes > 0.2 * (sum.after - sum.before)).map(|cause| cause.1).join("; and ")
    }
}

impl Ranged {
    pub fn map(self, rising: impl Fn(f64) -> f64) -> Ranged {
        Ranged { likely: rising(self.likely), low: rising(self.low), high: rising(self.high) }
    }
}
