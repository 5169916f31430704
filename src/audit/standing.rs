//! Advice over the nights: it stands until it is beaten for long enough, and is measured once it is applied.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::alert::Alert;
use super::memory::{Advised, Kind, Memory, Recommendation};
use super::state::{Batch, State};
use super::stored::Lines;
use super::window::{Window, shaped, total};
use super::{DAYS_AFTER, day_of, days_between};
use crate::advice::{Advice, Incumbent, LayoutSql, Plan, TableAdvice, Verdict};
use crate::error::Result;
use crate::evidence::Evidence;

use crate::model::units::percent;
use crate::model::{Key, Name, Table, TableName, Usage};
use crate::sql::parse_key;
use crate::verify::{self, Change, Effect, Prediction, Runs};
use crate::workload::Workload;

/// Advice changes on this night in a row of being beaten.
const LASTING_NIGHTS: u32 = 3;
/// A baseline holds this many of a table's latest statements.
const BASELINE_STATEMENTS: usize = 2000;
const BATCHES_AT_ONCE: usize = 16;

/// Notes the advice that the catalog now shows. What ran up to tonight may be from before the change or after it.
pub fn note_applied(evidence: &Evidence, window: &Window, memory: &mut Memory) {
    for (name, advised) in &mut memory.tables {
        let Some(table) = evidence.catalog.get(&TableName::from_dotted(name)) else { continue };
        let mut offered = advised.open.iter().chain(&advised.simple);
        if let Some(applied) = offered.find(|advice| has_layout(evidence, table, &advice.layout)).cloned() {
            let now = Some(window.newest);
            *advised = Advised { applied: Some(applied), applied_by: now, measuring_from: now, ..Advised::default() };
            memory.findings.retain(|id, _| *id != layout_id(name) && *id != format!("unmeasured:{name}"));
        }
    }
}

/// What a run read under the old layout says nothing of the new one, and would seem to refute the model.
pub fn forget_old_figures(evidence: &mut Evidence, memory: &Memory) {
    let Workload { tables, shapes, .. } = &mut evidence.workload;
    for (name, places) in tables {
        let changed = memory.tables.get(&name.to_string()).and_then(|advised| advised.applied_by);
        for &place in places.iter().filter(|_| changed.is_some()) {
            let earlier = shapes[place].runs.iter_mut().take_while(|run| run.time <= changed);
            earlier.for_each(|run| run.usage = Usage { billing: run.usage.billing, ..Usage::default() });
        }
    }
}

fn has_layout(evidence: &Evidence, table: &Table, advised: &LayoutSql) -> bool {
    let current = LayoutSql::of(&*evidence.engine, table, &table.layout);
    let are = |keys: &[Key], spelled: &[String]| {
        let parsed = spelled.iter().map(|sql| parse_key(sql, evidence.engine.dialect(), table).ok());
        parsed.eq(keys.iter().map(|key| Some(key.expr.clone())))
    };
    (current.partition_by == advised.partition_by || are(&table.layout.partition, &advised.partition_by))
        && (current.cluster_by == advised.cluster_by || are(&table.layout.cluster, &advised.cluster_by))
        && current.order == advised.order
        && advised.skip_indexes.iter().all(|column| current.skip_indexes.contains(column))
}

pub fn incumbents(evidence: &Evidence, memory: &Memory, is_new_day: bool) -> BTreeMap<TableName, Incumbent> {
    let incumbents = evidence.workload.tables.keys().filter_map(|name| {
        let advised = memory.tables.get(&name.to_string())?;
        let hold =
            advised.challenged_nights + u32::from(is_new_day) < LASTING_NIGHTS || advised.measuring_from.is_some();
        Some((name.clone(), Incumbent { layout: advised.open.as_ref().map(|open| open.layout.clone()), hold }))
    });
    incumbents.collect()
}

/// Takes tonight's advice as the standing one, and gives a finding for each table to change.
pub fn adopt(
    evidence: &Evidence,
    window: &Window,
    memory: &mut Memory,
    advice: &Advice,
    is_new_day: bool,
) -> Vec<Alert> {
    let mut earlier = std::mem::take(&mut memory.tables);
    let mut alerts = Vec::new();
    for table in &advice.tables {
        let name = table.tally.name.to_string();
        let known = earlier.remove(&name);
        // With no simulation there is no advice to stand by, so a first sample is answered at once.
        if known.is_none() && table.current.as_ref().is_none_or(|_| table.verdict == Verdict::NeedsData) {
            continue;
        }
        let mut advised = known.unwrap_or_default();
        let tonight = table.recommended.as_ref().and_then(recommendation);
        // Advice that was read back and not challenged is the same, even if it is now spelled otherwise.
        let differs = match (&tonight, &advised.open) {
            (Some(new), Some(old)) => table.challenged && new.layout != old.layout,
            (new, old) => new.is_some() != old.is_some(),
        };
        advised.challenged_nights = match table.challenged || differs {
            true => advised.challenged_nights + u32::from(is_new_day),
            false => 0,
        };
        if tonight.is_some() || advised.challenged_nights >= LASTING_NIGHTS {
            if differs {
                advised.challenged_nights = 0;
                memory.findings.retain(|id, _| tonight.is_none() || *id != layout_id(&name));
            }
            (advised.open, advised.simple) = (tonight, table.simple.as_ref().and_then(recommendation));
        }
        // Advice that is in doubt is not yet resolved.
        if let Some(reported) = memory.findings.get_mut(&layout_id(&name)).filter(|_| advised.open.is_some()) {
            reported.last_seen = window.today;
        }
        alerts.extend(layout_alert(evidence, window, table));
        memory.tables.insert(name, advised);
    }
    // A table that nobody read in this window may be read again at the quarter's end.
    let is_pending = |name: &String, advised: &Advised| {
        (advised.open.is_some() || advised.measuring_from.is_some())
            && evidence.catalog.get(&TableName::from_dotted(name)).is_some()
    };
    memory.tables.extend(earlier.into_iter().filter(|(name, advised)| is_pending(name, advised)));
    alerts
}

fn layout_id(table: &str) -> String {
    format!("layout:{table}")
}

fn recommendation(plan: &Plan) -> Option<Recommendation> {
    let share = plan.saving.as_ref()?.bytes_share;
    Some(Recommendation { layout: plan.layout.clone(), saves: [share.likely, share.low, share.high] })
}

fn layout_alert(evidence: &Evidence, window: &Window, table: &TableAdvice) -> Option<Alert> {
    let (name, plan) = (&table.tally.name, table.recommended.as_ref()?);
    let saving = plan.saving.as_ref()?;
    let (title, detail) =
        (format!("{name} needs another layout"), format!("{} Change to: {}.", table.reason, plan.layout.summary()));
    let alert = Alert::new(Kind::Layout, layout_id(&name.to_string()), title, detail, window.today);
    let alert = alert.on(name).costing(&table.tally.spend, evidence).scaled(saving.bytes_share.likely);
    Some(Alert { monthly: Some(saving.monthly_net.likely), ..alert })
}

/// Keeps the latest statements on each table with open advice, whatever their age, to measure the change against.
pub fn keep_baselines(state: &mut State, evidence: &Evidence, window: &Window, memory: &Memory) -> Result<()> {
    let is_open = |name: &&TableName| {
        memory
            .tables
            .get(&name.to_string())
            .is_some_and(|advised| advised.open.is_some() && advised.measuring_from.is_none())
    };
    let open = evidence.workload.tables.keys().filter(is_open).collect_vec();
    let tables_of =
        open.iter().flat_map(|&name| evidence.workload.shapes_of(name).map(move |shape| (shape.id.as_str(), name)));
    let tables_of = tables_of.into_group_map();
    let mut baselines: BTreeMap<_, (usize, Lines)> = open.iter().map(|&name| (name, Default::default())).collect();
    let dialect = evidence.engine.dialect();
    let on_open_tables = |entries| {
        let runs = shaped(entries, dialect).filter_map(|(id, entry)| Some((tables_of.get(&*id)?, Lines::of([&entry]))));
        runs.collect_vec()
    };
    // Only days on which a table with room left was used are read, the latest first.
    let days_of = |name| {
        let series = evidence.workload.shapes_of(name).filter_map(|shape| window.shapes.get(&shape.id));
        series.flat_map(BTreeMap::keys).copied().collect::<BTreeSet<_>>()
    };
    let used_on: BTreeMap<_, _> = open.iter().map(|&name| (name, days_of(name))).collect();
    for batches in state.batches()?.rchunks(BATCHES_AT_ONCE) {
        let unfilled = baselines.iter().filter(|(_, (count, _))| *count < BASELINE_STATEMENTS);
        let days: BTreeSet<_> = unfilled.flat_map(|(name, _)| &used_on[name]).collect();
        let is_needed = |batch: &&Batch| days.contains(&batch.day) || batch.day < window.start;
        state.read(&batches.iter().rev().filter(is_needed).copied().collect_vec(), on_open_tables, |_, runs| {
            for (names, line) in runs.iter().rev() {
                for name in *names {
                    if let Some((count, lines)) = baselines.get_mut(name).filter(|kept| kept.0 < BASELINE_STATEMENTS) {
                        *count += 1;
                        lines.append(line);
                    }
                }
            }
        })?;
    }
    baselines.iter().try_for_each(|(name, (_, lines))| state.set_baseline(&name.to_string(), lines))?;
    state.keep_baselines(|name| {
        memory.tables.get(name).is_some_and(|advised| advised.open.is_some() || advised.measuring_from.is_some())
    })
}

/// The measured saving of each applied recommendation, as soon as there is evidence for one.
pub fn measure(state: &mut State, evidence: &Evidence, window: &Window, memory: &mut Memory) -> Result<Vec<Alert>> {
    let mut alerts = Vec::new();
    for (name, advised) in &mut memory.tables {
        let Some((from, applied)) = advised.measuring_from.zip(advised.applied.as_ref()) else { continue };
        let derived = applied.layout.derived.iter().map(|column| Name::from(column.name.as_str())).collect_vec();
        let [mut before, mut after] = [(); 2].map(|()| Runs::new(evidence.engine.dialect(), &derived));
        state.baseline(name)?.iter().for_each(|entry| before.add(entry));
        let later = state.batches()?.into_iter().filter(|batch| batch.day >= day_of(from)).collect_vec();
        state.read(
            &later,
            |entries| entries,
            |_, entries| {
                entries.iter().filter(|entry| entry.time > Some(from)).for_each(|entry| after.add(entry));
            },
        )?;
        let ([likely, low, high], table) = (applied.saves, TableName::from_dotted(name));
        let predicted = Some(Prediction { ratio: 1.0 - likely, range: (1.0 - high, 1.0 - low) });
        let effect = verify::effect(&Change { table: Some(table.clone()), predicted }, &before, &after);
        let waited = days_between(day_of(from), window.today);
        let is_measured = effect.verdict != verify::Verdict::TooLittleEvidence;
        if is_measured || waited > evidence.config.audit.keep_rare_days.into() {
            advised.measuring_from = None;
        }
        // One more night's runs usually settle it, so silence comes first.
        if is_measured || waited >= DAYS_AFTER as i32 {
            let id = format!("{}:{name}", if is_measured { "applied" } else { "unmeasured" });
            let detail = format!(
                "Predicted: {} fewer bytes ({} to {}). {}",
                percent(likely),
                percent(low),
                percent(high),
                outcome(&effect)
            );
            let alert =
                Alert::new(Kind::Applied, id, format!("The advice on {name} was applied"), detail, day_of(from));
            let spend = total(evidence.workload.shapes_of(&table).map(|shape| shape.usage.spend()));
            alerts.push(Alert { effect: Some(effect), ..alert.on(&table).costing(&spend, evidence) });
        }
    }
    Ok(alerts)
}

fn outcome(effect: &Effect) -> String {
    let Some(figure) = effect.measured.first().filter(|_| effect.verdict != verify::Verdict::TooLittleEvidence) else {
        return "Too few comparable runs so far to measure it.".into();
    };
    let (saved, runs) = (1.0 - figure.change.ratio, crate::model::units::count(effect.after.matched as f64));
    let range =
        figure.change.range.map(|(low, high)| format!(" ({} to {} saved)", percent(1.0 - high), percent(1.0 - low)));
    let side = if saved >= 0.0 { "less" } else { "more" };
    let what = match figure.measure {
        verify::Measure::WorkSeconds | verify::Measure::ElapsedSeconds => "time taken",
        _ => "read",
    };
    format!("Measured on {runs} matched runs: {} {side} {what}{}.", percent(saved.abs()), range.unwrap_or_default())
}
