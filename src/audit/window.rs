//! The days that count, what each query shape did on each, and what is kept of older ones.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::civil::Date;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::Serialize;

use super::state::State;
use super::{days_before, days_between};
use crate::config::Config;
use crate::engine::Engine;
use crate::error::Result;
use crate::evidence::Evidence;
use crate::log::Entry;
use crate::model::{Billing, Dialect, EngineName, Spend, Totals, units};
use crate::workload::shape_id;

/// A shape outlives the window if it cost this share of it, on at most this many days.
const RARE_SHARE: f64 = 0.01;
const RARE_DAYS: usize = 5;

#[derive(Default, Clone, Copy)]
pub struct Activity {
    pub runs: f64,
    pub usage: Totals,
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
    rare_shapes: usize,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Day {
    #[schemars(with = "String")]
    pub day: Date,
    pub statements: f64,
    pub spend: Spend,
}

/// The statements whose text is kept, with their shapes' ids.
pub fn shaped(entries: Vec<Entry>, dialect: Dialect) -> Vec<(String, Entry)> {
    let with_text = entries.into_par_iter().filter(|entry| !entry.text.is_empty());
    with_text.map(|entry| (shape_id(&entry, dialect), entry)).collect()
}

impl Window {
    /// Moves the window to end on `today`, and drops from the state what is no longer needed.
    pub fn advance(state: &State, config: &Config, engine: &dyn Engine, start: Date, today: Date) -> Result<Window> {
        let (shapes, days) = Default::default();
        let mut window =
            Window { start, today, first: Timestamp::MAX, newest: Timestamp::MIN, shapes, days, rare_shapes: 0 };
        let (dialect, usual_billing) = (engine.dialect(), engine.tariff().usual_billing);
        let oldest_kept = days_before(today, config.audit.keep_rare_days.into()).min(start);
        let mut older = FxHashMap::<String, Series>::default();
        let batches = state.batches()?;
        for &batch in batches.iter().filter(|batch| batch.day >= oldest_kept) {
            let entries = state.read(batch)?;
            if batch.day >= start {
                window.note_times(batch.day, &entries);
            }
            for (id, mut entry) in shaped(entries, dialect).into_iter().filter(|(_, entry)| entry.left_out.is_none()) {
                if entry.usage.billing == Billing::Unstated {
                    entry.usage.billing = usual_billing;
                }
                let shapes = if batch.day >= start { &mut window.shapes } else { &mut older };
                let activity = shapes.entry(id).or_default().entry(batch.day).or_default();
                activity.runs += entry.weight;
                activity.usage.add(&entry.usage, entry.weight);
            }
        }
        for (day, activity) in window.shapes.values().flatten() {
            window.days.entry(*day).and_modify(|day| day.spend += activity.usage.spend());
        }
        let whole = total(window.days.values().map(|day| day.spend));
        let is_rare = |(id, series): &(String, Series)| {
            let share = total(series.values().map(|day| day.usage.spend())).weight_in(&whole);
            !window.shapes.contains_key(id) && series.len() <= RARE_DAYS && share >= Some(RARE_SHARE)
        };
        let rare: FxHashSet<String> = older.into_iter().filter(is_rare).map(|(id, _)| id).collect();
        for &batch in batches.iter().filter(|batch| batch.day < start) {
            let entries = if batch.day >= oldest_kept && !rare.is_empty() { state.read(batch)? } else { Vec::new() };
            let kept = shaped(entries, dialect).into_iter().filter(|(id, _)| rare.contains(id));
            state.remove(batch)?;
            state.add(batch.day, kept.map(|(_, entry)| entry).collect())?;
        }
        state.forget_keys_before(start)?;
        Ok(Window { rare_shapes: rare.len(), ..window })
    }

    fn note_times(&mut self, day: Date, entries: &[Entry]) {
        let day = self.days.entry(day).or_insert(Day { day, statements: 0.0, spend: Spend::default() });
        day.statements += entries.iter().map(|entry| entry.weight).sum::<f64>();
        for time in entries.iter().filter_map(|entry| entry.time) {
            (self.first, self.newest) = (self.first.min(time), self.newest.max(time));
        }
    }

    /// The window as a workload. A rare shape from before it counts as if it ran once in `keep_rare_days`.
    pub fn evidence(&self, state: &State, config: Config, name: EngineName) -> Result<Evidence> {
        let days = (self.newest.duration_since(self.first).as_hours() / 24 + 1) as f64;
        let dilution = days / f64::from(config.audit.keep_rare_days.max(1));
        let entries = state.batches()?.into_iter().map(|batch| {
            let weight = if batch.day < self.start { dilution } else { 1.0 };
            Ok(state.read(batch)?.into_iter().map(move |entry| Entry { weight: entry.weight * weight, ..entry }))
        });
        let mut evidence =
            entries.flatten_ok().process_results(|entries| Evidence::from_entries(config, name, entries))??;
        let coverage = &mut evidence.workload.coverage;
        if self.rare_shapes > 0 {
            (coverage.first_day, coverage.days) = (self.days.keys().next().map(Date::to_string), Some(days));
            let shapes = units::counted(self.rare_shapes as f64, "rare, costly shape", "rare, costly shapes");
            coverage.caveats.push(format!("The figures include {shapes} from before the window, at reduced weight."));
        }
        Ok(evidence)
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
