//! A table's calibrated model, with the current layout scored.

use std::ops::Range;

use itertools::Itertools;

use super::calibrate::{Measured, fit};
use super::data::{Basis, Calibration, Known};
use super::subject::Subject;
use crate::config::Objective;
use crate::cost::{CostModel, DAYS_PER_MONTH, Rates};
use crate::engine::{BlockRows, Engine, Storage};
use crate::evidence::Evidence;
use crate::model::units::{counted, money};
use crate::model::{Billing, Key, Layout, MICROS_PER_DAY, Name, Value, WriteKind};
use crate::simulate::{Arrangement, Estimate, Estimator, Read, Rows, Simulator};

pub struct Study<'a> {
    pub evidence: &'a Evidence,
    pub subject: &'a Subject,
    pub estimator: Estimator<'a>,
    pub loaded_by: Option<Name>,
    /// Without the keys that cannot be evaluated.
    pub current: Arrangement,
    /// Why today's layout lacks a partition key or its first cluster key here.
    pub unknown_key: Option<String>,
    pub before: Estimate,
    pub cost: CostModel,
    pub measured: Option<Measured>,
    pub calibration: Option<Calibration>,
    pub basis: Vec<Basis>,
}

impl Subject {
    fn storage(&self, engine: &dyn Engine) -> Storage {
        let storage = engine.storage(&self.table);
        match self.settings.block_rows {
            Some(_) => Storage { sort_prefix: None, statistics_prefix: None, sorted_run_blocks: None, ..storage },
            None => storage,
        }
    }

    fn block_rows(&self, engine: &dyn Engine, rows: f64, block_scale: Option<f64>) -> BlockRows {
        let logged = self
            .reads
            .iter()
            .filter(|read| read.scans_in_statement == 1)
            .filter_map(|read| read.usage.blocks_total)
            .max();
        let table = crate::model::Table {
            blocks: self.table.blocks.or(logged).filter(|_| rows == self.rows),
            ..self.table.clone()
        };
        let modelled = engine.block_rows(&table, rows, rows * self.widths.row);
        match (self.settings.block_rows.map(|rows| rows as f64), block_scale.map(|scale| scale * modelled.likely)) {
            (Some(fixed), _) => BlockRows { likely: fixed, finest: fixed, coarsest: fixed },
            (None, Some(likely)) => BlockRows { likely, finest: likely / 2.0, coarsest: likely * 2.0 },
            (None, None) => modelled,
        }
    }

    /// Over some of the sample's rows, which stand for `rows` of the table's.
    pub fn simulator<'a>(
        &'a self,
        engine: &'a dyn Engine,
        rows: f64,
        sampled: Range<usize>,
        reads: Vec<Read>,
        loaded_by: Option<&Name>,
    ) -> Simulator<'a> {
        Simulator::new(
            engine,
            self.storage(engine),
            Rows::new(&self.table, &self.profile, rows, sampled),
            reads,
            loaded_by,
        )
    }

    pub fn estimator<'a>(&self, simulator: Simulator<'a>, blocks: BlockRows) -> Estimator<'a> {
        Estimator { matching: simulator.matching_rows(), simulator, blocks, is_synthetic: self.is_synthetic }
    }

    /// By read, the logical bytes taken from a uniform slice of the table, with queries rewritten.
    pub fn bytes_read(
        &self,
        engine: &dyn Engine,
        layout: &Layout,
        share_of_rows: f64,
        block_scale: Option<f64>,
    ) -> Result<Vec<f64>, String> {
        let rows = (self.rows * share_of_rows).max(1.0);
        let loaded_by = self.settings.loaded_by.as_deref().and_then(|name| self.ranked_name(name));
        let simulator = self.simulator(
            engine,
            rows,
            0..self.profile.rows.min(rows as usize),
            self.reads.clone(),
            loaded_by.as_ref(),
        );
        let estimator = self.estimator(simulator, self.block_rows(engine, rows, block_scale));
        let arrangement = arrange(&estimator.simulator, layout)?;
        Ok(CostModel::bytes(&self.reads, &arrangement, &estimator.rows(&arrangement, estimator.options(true)), true))
    }
}

pub fn arrange(simulator: &Simulator, layout: &Layout) -> Result<Arrangement, String> {
    simulator.arrange(layout).map_err(|key| {
        let sql = simulator.engine.spell(simulator.rows.table, key);
        match key.sources().into_iter().find(|name| simulator.rows.index_of(name).is_none()) {
            Some(name) if name.to_uppercase().starts_with("_PARTITION") => "it is partitioned by ingestion time; set `loaded_by` to the date or time column that follows it".into(),
            Some(name) => format!("the key {sql} needs the column {name}, which the sample lacks or which has no order; export it with the sample"),
            None => format!("the key {sql} uses a function that prunewise cannot evaluate"),
        }
    })
}

/// Rows fall at random from the first cluster key that cannot be evaluated, which is right for a hash that comes last.
fn known_part(simulator: &Simulator, layout: &Layout) -> (Arrangement, Option<String>) {
    if let Ok(whole) = simulator.arrange(layout) {
        return (whole, None);
    }
    let problem = |key: &Key| arrange(simulator, &Layout { cluster: vec![key.clone()], ..Layout::default() }).err();
    let known = Layout {
        partition: layout.partition.iter().filter(|key| problem(key).is_none()).cloned().collect(),
        cluster: layout.cluster.iter().take_while(|key| problem(key).is_none()).cloned().collect(),
        ..layout.clone()
    };
    (
        simulator.arrange(&known).unwrap_or_default(),
        layout.partition.iter().chain(layout.cluster.first()).find_map(problem),
    )
}

impl<'a> Study<'a> {
    pub fn new(evidence: &'a Evidence, subject: &'a Subject) -> Study<'a> {
        let (engine, reads) = (&*evidence.engine, &subject.reads);
        let simulator = subject.simulator(engine, subject.rows, 0..subject.profile.rows, reads.clone(), None);
        let mut estimator =
            subject.estimator(simulator, subject.block_rows(engine, subject.rows, subject.settings.block_scale));
        let (current, unknown_key) = known_part(&estimator.simulator, &subject.table.layout);
        let tariff = engine.tariff();
        let measured = Measured::new(subject, tariff.compression);
        let mut basis = subject.basis.clone();
        let loaded_by = fit(subject, &mut estimator, &current, measured.as_ref(), &mut basis);
        let before = estimator.estimate(&current, false);
        let calibration = measured.as_ref().map(|measured| measured.compare(reads, &before.likely));

        let bytes = CostModel::bytes(reads, &current, &before.likely, false);
        let rates = Rates::new(&tariff, reads, &bytes);
        let spent = |billing| {
            reads
                .iter()
                .zip(&bytes)
                .filter(|(read, _)| rates.billing_of(read) == billing)
                .map(|(read, &bytes)| read.weight * rates.price(read, bytes))
                .sum::<f64>()
        };
        let (cash, capacity) = (spent(Billing::Cash), spent(Billing::Capacity));
        let billing = if cash == capacity {
            tariff.usual_billing
        } else if cash > capacity {
            Billing::Cash
        } else {
            Billing::Capacity
        };
        let months = months(evidence);
        let rows_written_monthly = rows_written_monthly(evidence, subject, loaded_by.as_deref());
        let objective = evidence.config.objective;
        let cost = CostModel {
            objective,
            tariff,
            rates,
            billing,
            months,
            table_rows: subject.rows,
            row_width: subject.widths.row,
            rows_written_monthly,
        };
        let mut study = Study {
            evidence,
            subject,
            estimator,
            loaded_by,
            current,
            unknown_key,
            before,
            cost,
            measured,
            calibration,
            basis,
        };
        study.explain_prices(cash > 0.0, capacity > 0.0);
        study.basis.sort_by_key(|basis| basis.kind);
        study
    }

    fn explain_prices(&mut self, has_cash: bool, has_capacity: bool) {
        let tariff = &self.cost.tariff;
        let days = self.evidence.workload.coverage.days;
        let notes = [
            Some(match days {
                Some(days) => {
                    format!("Monthly figures repeat this log of {} on today's rows.", counted(days, "day", "days"))
                }
                None => "The log has no times, so it is taken as one month's work.".into(),
            }),
            has_cash.then(|| {
                format!("Bytes cost {} a TiB (default prices are of {}).", money(tariff.per_tib), tariff.dated)
            }),
            has_capacity.then(|| {
                let time = if self.cost.rates.is_timed {
                    "the share of the logged time that grows with bytes"
                } else {
                    "a typical scan speed, since the log has no timings"
                };
                format!(
                    "Bytes become {} by {time}, valued at {} each (default prices are of {}). {}",
                    tariff.work_unit,
                    money(tariff.per_work_hour),
                    tariff.dated,
                    tariff.capacity_note
                )
            }),
            (self.cost.objective == Objective::Bytes)
                .then(|| "Layouts are ranked by bytes alone, with every query taken as rewritable.".into()),
        ];
        self.basis.extend(notes.into_iter().flatten().map(|text| Basis::new(Known::Assumed, text)));
    }

    pub fn reads(&self) -> &[Read] {
        &self.subject.reads
    }

    /// The objective under a layout, on the whole sample and log.
    pub fn score(&self, arrangement: &Arrangement) -> f64 {
        self.cost.score(
            self.reads(),
            arrangement,
            &self.estimator.rows(arrangement, self.estimator.options(true)),
            true,
        )
    }

    /// The logical bytes of the whole log, when its reads take these rows.
    pub fn total_bytes(&self, arrangement: &Arrangement, rows: &[f64], rewritten: bool) -> f64 {
        self.estimator.total(&CostModel::bytes(self.reads(), arrangement, rows, rewritten))
    }
}

pub fn months(evidence: &Evidence) -> f64 {
    evidence.workload.coverage.days.map_or(1.0, |days| days / DAYS_PER_MONTH)
}

/// The more of what the log's statements wrote and what the sample's last month shows arriving.
fn rows_written_monthly(evidence: &Evidence, subject: &Subject, loaded_by: Option<&str>) -> f64 {
    let (name, tariff) = (&subject.name, evidence.engine.tariff());
    let logged = evidence.workload.shapes_of(name).filter_map(|shape| {
        let write = shape.statement.writes.iter().find(|write| write.table == *name)?;
        let measured =
            shape.usage.bytes_written.mean().map(|bytes| bytes / tariff.stored_per_byte / subject.widths.row);
        Some(shape.count * if write.kind == WriteKind::Replace { subject.rows } else { measured.unwrap_or(0.0) })
    });
    let arriving = loaded_by.and_then(|name| subject.profile.ranked(name)).and_then(|column| {
        let now = evidence.workload.coverage.end.map(Value::from).or(column.values.last().cloned())?.as_micros()?;
        column.values.last()?.as_micros()?;
        let [from, to] = [now - DAYS_PER_MONTH as i64 * MICROS_PER_DAY, now]
            .map(|time| column.values.partition_point(|value| *value <= Value::Time(time)) as u32);
        Some(f64::from(column.rows_with(from..to)) / subject.profile.rows as f64 * subject.rows)
    });
    (logged.sum1::<f64>().unwrap_or(0.0) / months(evidence)).max(arriving.unwrap_or(0.0))
}
