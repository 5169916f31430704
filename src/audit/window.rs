//! The days that count, what each query shape did on each, and what is kept of older ones.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::civil::Date;

use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::Serialize;

use super::state::{Batch, State};
use super::stored::Lines;
use super::{days_before, days_between};

use crate::error::Result;
use crate::evidence::Evidence;
use crate::log::Entry;
use crate::model::{Billing, Dialect, Spend, Totals, Usage, units};
use crate::workload::{Builder, Prepared, Sampling, Workload, shape_id};

/// A shape outlives the window if it cost this share of it, on at most this many days.
const RARE_SHARE: f64 = 0.01;
const RARE_DAYS: usize = 5;

#[derive(Default, Clone, Copy)]
pub struct Activity {
    pub runs: f64,
    pub usage: Totals,
}

impl Activity {
    fn add(&mut self, entry: &Entry, usual_billing: Billing) {
        let billing = if entry.usage.billing == Billing::Unstated { usual_billing } else { entry.usage.billing };
        self.runs += entry.weight;
        self.usage.add(&Usage { billing, ..entry.usage }, entry.weight);
    }
}

pub type Series = BTreeMap<Date, Activity>;

pub struct Window {
    pub start: Date,
    pub today: Date,
    first: Timestamp,
    pub newest: Timestamp,
    /// By the shape's id.
    pub shapes: FxHashMap<String, Series>,
    pub days: BTreeMap<Date, Day>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Day {
    #[schemars(with = "String")]
    pub day: Date,
    pub statements: f64,
    pub spend: Spend,
}

/// The statements whose text is kept, with their shapes' ids.
pub fn shaped(entries: Vec<Entry>, dialect: Dialect) -> impl Iterator<Item = (String, Entry)> {
    entries.into_iter().filter(|entry| !entry.text.is_empty()).map(move |entry| (shape_id(&entry, dialect), entry))
}

impl Window {
    /// Moves the window to end on `today`, gives its workload, and drops from the state what is no longer needed.
    pub fn advance(state: &mut State, evidence: &Evidence, start: Date, today: Date) -> Result<(Window, Workload)> {
        let (config, dialect) = (&evidence.config, evidence.engine.dialect());
        let (shapes, days) = Default::default();
        let mut window = Window { start, today, first: Timestamp::MAX, newest: Timestamp::MIN, shapes, days };
        let mut builder = Builder::new(config, &*evidence.engine, Sampling::Runs);
        let usual_billing = evidence.engine.tariff().usual_billing;
        let prepare = |entry: &Entry| Prepared::of(entry, config, dialect, Sampling::Runs);
        let (older, current): (Vec<_>, Vec<_>) = state.batches()?.into_iter().partition(|batch| batch.day < start);
        let prepare_all = |entries: Vec<Entry>| (entries.iter().map(prepare).collect_vec(), entries);
        state.read(&current, prepare_all, |day, (prepared, entries)| {
            window.note_times(day, &entries);

            for (entry, prepared) in entries.into_iter().zip(prepared) {
                if entry.left_out.is_none() {
                    let series = window.shapes.entry(prepared.shape_id()).or_default();
                    series.entry(day).or_default().add(&entry, usual_billing);
                }
                builder.add(entry, prepared);
            }
        })?;
        for (day, activity) in window.shapes.values().flatten() {
            window.days.entry(*day).and_modify(|day| day.spend += activity.usage.spend());
        }

        let oldest_kept = days_before(today, config.audit.keep_rare_days.into());
        let older = older.into_iter().filter(|batch| batch.day >= oldest_kept).collect_vec();
        let rare = window.rare_shapes(state, &older, evidence)?;
        // A rare shape counts as if it ran once in `keep_rare_days`.
        let days = (window.newest.duration_since(window.first).as_hours() / 24 + 1) as f64;
        let dilution = days / f64::from(config.audit.keep_rare_days.max(1));
        let mut kept = Vec::new();
        let of_rare = |entries| {
            shaped(entries, dialect).filter_map(|(id, entry)| rare.contains(&id).then_some(entry)).collect_vec()
        };
        state.read(if rare.is_empty() { &[] } else { &older }, of_rare, |day, entries| {
            kept.push((day, Lines::of(&entries)));
            for entry in entries {
                let prepared = prepare(&entry);
                builder.add_from_before(Entry { weight: entry.weight * dilution, ..entry }, prepared);
            }
        })?;
        state.remove_before(start)?;
        state.add(kept)?;

        let mut workload = builder.finish(&evidence.catalog);
        if !rare.is_empty() {
            let shapes = units::counted(rare.len() as f64, "rare, costly shape", "rare, costly shapes");
            let caveat = format!("The figures include {shapes} from before the window, at reduced weight.");
            workload.coverage.caveats.push(caveat);
        }
        Ok((window, workload))
    }

    fn note_times(&mut self, day: Date, entries: &[Entry]) {
        let day = self.days.entry(day).or_insert(Day { day, statements: 0.0, spend: Spend::default() });
        day.statements += entries.iter().map(|entry| entry.weight).sum::<f64>();
        for time in entries.iter().filter_map(|entry| entry.time) {
            (self.first, self.newest) = (self.first.min(time), self.newest.max(time));
        }
    }

    /// The ids of the shapes in `older` that outlive the window.
    fn rare_shapes(&self, state: &mut State, older: &[Batch], evidence: &Evidence) -> Result<FxHashSet<String>> {
        let (dialect, usual_billing) = (evidence.engine.dialect(), evidence.engine.tariff().usual_billing);
        let has_gone = |(id, entry): &(String, Entry)| entry.left_out.is_none() && !self.shapes.contains_key(id);
        let mut gone = FxHashMap::<String, Series>::default();
        state.read(
            older,
            |entries| shaped(entries, dialect).filter(has_gone).collect_vec(),
            |day, runs| {
                for (id, entry) in runs {
                    gone.entry(id).or_default().entry(day).or_default().add(&entry, usual_billing);
                }
            },
        )?;
        let whole = total(self.days.values().map(|day| day.spend));
        let is_rare = |(_, series): &(String, Series)| {
            let share = total(series.values().map(|day| day.usage.spend())).weight_in(&whole);
            series.len() <= RARE_DAYS && share >= Some(RARE_SHARE)
        };
        Ok(gone.into_iter().filter(is_rare).map(|(id, _)| id).collect())
    }

    /// Days in a row with no statements, where the same weekday had some a week before, or else is a working day.
    pub fn gaps(&self) -> Vec<(Date, Date)> {
        let first = self.days.keys().next().copied().unwrap_or(self.today);
        let is_expected = |day: &Date| match days_between(first, *day) {
            ..7 => day.weekday().to_monday_zero_offset() < 5,
            _ => self.days.contains_key(&days_before(*day, 7)),
        };
        let gaps = self.days.keys().tuple_windows().map(|(&a, &b)| (days_before(a, -1), days_before(b, 1)));
        gaps.filter(|&(from, to)| (0..=days_between(from, to)).any(|back| is_expected(&days_before(to, back))))
            .collect()
    }
}

pub fn total(parts: impl IntoIterator<Item = Spend>) -> Spend {
    let mut whole = Spend::default();
    parts.into_iter().for_each(|part| whole += part);
    whole
}
