//! Takes a night's export into the state, counting each statement once however often it is exported.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::{Occupied, Vacant};

use itertools::Itertools;
use jiff::civil::Date;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::state::State;
use super::stored::Lines;
use super::{day_of, days_between};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::input::expand;
use crate::log::{Entry, LeftOut, Log, Notes};
use crate::model::units;

/// How much is held before it is written.
const PENDING_BYTES: usize = 8 << 20;
/// Several batches are in memory for each core when they are read back.
const BATCH_BYTES: usize = 512 << 10;

#[derive(Debug, Clone, Copy, Default, serde::Serialize, schemars::JsonSchema)]
pub struct Intake {
    /// Rows of this run's logs that the state did not have.
    pub new: u64,
    pub repeated: u64,
    /// From before the window.
    pub too_old: u64,
    /// With no time, or one that is not believed.
    pub undated: u64,
}

struct Writer<'a> {
    state: &'a mut State,
    window_start: Option<Date>,
    intake: Intake,
    keys: BTreeMap<Date, Keys>,
    pending: BTreeMap<Date, Vec<Lines>>,
    pending_bytes: usize,
    /// How often each statement with no id has occurred in this file.
    twins: FxHashMap<u64, u64>,
}

/// Of one day's statements.
struct Keys {
    all: FxHashSet<i64>,
    new: Vec<i64>,
}

pub fn ingest(state: &mut State, config: &Config, log: Log, window_start: Option<Date>) -> Result<(Intake, Notes)> {
    let (engine, files) = (log.engine, expand(&config.logs)?);
    let (intake, keys, pending, twins) = Default::default();
    let mut writer = Writer { state, window_start, intake, keys, pending, pending_bytes: 0, twins };
    // Twins in one file are two statements, and in two files one. So those with no id are read file by file.
    let by_file = files.len() > 1 && files.iter().all(|file| file.is_file());
    let mut put_off = false;
    let mut notes = writer.read(log, config, |entry| {
        let later = by_file && entry.id.is_none() && entry.time.is_some();
        put_off |= later;
        !later
    })?;
    for file in files.into_iter().filter(|_| put_off) {
        let config = Config { logs: vec![file], engine: Some(engine), ..config.clone() };
        writer.twins.clear();
        writer.read(Log::open(&config, None)?, &config, |entry| entry.id.is_none() && entry.time.is_some())?;
    }
    let mut intake = writer.finish()?;
    if intake.undated > 0 && intake.new + intake.repeated + intake.too_old == 0 {
        return Err(Error::usage(
            "the audit needs each statement's time, and this log has none; export it with `prunewise export-sql log`",
        ));
    }
    if let Some((day, count)) = strays(&state.days()?) {
        state.remove_from(day)?;
        (intake.new, intake.undated) = (intake.new.saturating_sub(count), intake.undated + count);
        let count = units::counted(count as f64, "statement", "statements");
        notes.warnings.push(format!("left out {count} dated {day} or later, long after the rest of the log"));
    }
    Ok((intake, notes))
}

impl Writer<'_> {
    fn read(&mut self, log: Log, config: &Config, mut wanted: impl FnMut(&Entry) -> bool + Send) -> Result<Notes> {
        let dialect = crate::engine::for_name(log.engine, config).dialect();
        let mut outcome = Ok(());
        let notes = log.read(
            dialect,
            |entry| (key(entry), Lines::of([entry])),
            |entry, (key, line)| {
                if outcome.is_ok() && wanted(&entry) {
                    outcome = self.add(&entry, key, &line);
                }
            },
        );
        outcome.and(notes)
    }

    fn add(&mut self, entry: &Entry, mut key: u64, line: &Lines) -> Result<()> {
        if entry.id.is_none() {
            let earlier = self.twins.entry(key).or_default();
            key = key.wrapping_add(*earlier);
            *earlier += 1;
        }
        match (entry.time.map(day_of).filter(|day| day.year() > 0), entry.left_out) {
            (_, Some(LeftOut::OutsideWindow)) => {}
            (None, _) => self.intake.undated += 1,
            (Some(day), _) if Some(day) < self.window_start => self.intake.too_old += 1,
            (Some(day), why) if why == Some(LeftOut::Duplicate) || !self.see(day, key as i64)? => {
                self.intake.repeated += 1
            }
            (Some(day), _) => {
                self.intake.new += 1;
                self.pending_bytes += line.bytes();
                let batches = self.pending.entry(day).or_default();
                match batches.last_mut().filter(|batch| batch.bytes() < BATCH_BYTES) {
                    Some(batch) => batch.append(line),
                    None => batches.push(line.clone()),
                }
            }
        }
        if self.pending_bytes > PENDING_BYTES { self.flush() } else { Ok(()) }
    }

    /// Notes a statement's key, and says whether it is new.
    fn see(&mut self, day: Date, key: i64) -> Result<bool> {
        let keys = match self.keys.entry(day) {
            Occupied(known) => known.into_mut(),
            Vacant(place) => place.insert(Keys { all: self.state.keys(day)?.into_iter().collect(), new: Vec::new() }),
        };
        let is_new = keys.all.insert(key);
        keys.new.extend(is_new.then_some(key));
        Ok(is_new)
    }

    fn flush(&mut self) -> Result<()> {
        self.pending_bytes = 0;
        let days = std::mem::take(&mut self.pending).into_iter();
        self.state.add(days.flat_map(|(day, batches)| batches.into_iter().map(move |batch| (day, batch))).collect())
    }

    fn finish(mut self) -> Result<Intake> {
        self.flush()?;
        self.keys.into_iter().try_for_each(|(day, keys)| self.state.add_keys(day, keys.new))?;
        Ok(self.intake)
    }
}

/// Part of format 1. A job that is still running in one export and done in the next has two keys.
fn key(entry: &Entry) -> u64 {
    let running = if entry.left_out == Some(LeftOut::Unfinished) { "running" } else { "" };
    let who = entry.id.as_deref().or(entry.user.as_deref()).unwrap_or_default();
    let second = entry.time.map_or(0, |time| time.as_second()) as u64;
    [who, entry.text.trim(), running].iter().fold(second, |hash, part| xxh3_64_with_seed(part.as_bytes(), hash))
}

/// The first day and the number of a few statements dated long after the rest, which would empty the window.
fn strays(days: &[(Date, i64)]) -> Option<(Date, u64)> {
    (1..days.len()).find_map(|split| {
        let (before, after) = days.split_at(split);
        let gap = Some(days_between(before[split - 1].0, after[0].0)).filter(|&gap| gap > 7)?;
        let counts = before.iter().map(|day| day.1).sorted().collect_vec();
        let late: i64 = after.iter().map(|day| day.1).sum();
        let is_stray = late * 10 < counts[split / 2] || gap > 366 && late * 10 < counts.iter().sum();
        is_stray.then_some((after[0].0, late as u64))
    })
}
