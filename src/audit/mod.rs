//! The nightly audit: a rolling window of the workload, and what changed in it.
//!
//! The state keeps the window's statements as they were logged, and each run advises on them afresh. So thirty nights
//! give what one run on the month gives, and nothing stored depends on how SQL is analysed.

mod alert;
mod ingest;
mod memory;
mod outgrown;
mod regression;
mod shift;
mod standing;
mod state;
mod stored;
mod window;

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::alert::{Alert, Status};
pub use self::ingest::Intake;
use self::memory::Memory;
pub use self::memory::{Kind, Night};
use self::state::State;
pub use self::window::Day;
use self::window::Window;
use crate::advice::{Advice, Verdict, advise_with};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::evidence::Evidence;
use crate::findings::Finding;
use crate::log::Log;
use crate::model::units::counted;

/// A change is one once it has held on this many days, after a history this long: a week shows every weekday.
const DAYS_AFTER: usize = 2;
const DAYS_BEFORE: i32 = 7;

/// What `prunewise audit` reports: the advice over the window, and what changed.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Audit {
    pub audit: Changes,
    #[serde(flatten)]
    pub advice: Advice,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Changes {
    /// The state was empty. On any night but the first, it was lost.
    pub new_state: bool,
    pub statements: Intake,
    /// The new ones first, then those resolved tonight, still open and accepted.
    pub findings: Vec<Alert>,
    pub days: Vec<Day>,
    pub nights: Vec<Night>,
}

/// A run that is not yet saved, and holds the state's lock.
pub struct Pending {
    pub audit: Audit,
    pub warnings: Vec<String>,
    state: State,
    memory: Memory,
}

impl Pending {
    pub fn commit(self) -> Result<()> {
        self.state.commit(&self.memory)
    }
}

pub fn run(config: Config, path: &Path, patience: Duration) -> Result<Pending> {
    let mut state = State::open(path, patience)?;
    let mut memory = state.memory()?;
    let log = Log::open(&config, memory.engine)?;
    let name = log.engine;
    let engine = crate::engine::for_name(name, &config);
    if *memory.engine.get_or_insert(name) != name {
        let why = format!("this state is of another warehouse than {}; name a new file with --state", engine.title());
        return Err(Error::file(path, why));
    }
    let (intake, notes) = ingest::ingest(&mut state, &config, log, memory.window_start)?;
    let Some(&(today, _)) = state.days()?.last() else {
        return Err(Error::usage("the log has no statements; export a period in which queries ran"));
    };
    let start =
        days_before(today, i32::from(config.audit.window_days) - 1).max(memory.window_start.unwrap_or(Date::MIN));
    let evidence = Evidence::without_log(Config { engine: Some(name), ..config })?;
    let (window, workload) = Window::advance(&mut state, &evidence, start, today)?;
    let mut evidence = evidence.with_workload(workload);
    evidence.workload.coverage.caveats.extend(notes.caveats);
    if state.is_new && evidence.workload.shapes.is_empty() {
        return Err(evidence.nothing_usable(&notes.warnings));
    }
    let is_new_day = memory.newest.map(day_of) < Some(today);
    memory.idle_runs = if intake.new == 0 { memory.idle_runs.saturating_add(1) } else { 0 };
    (memory.newest, memory.window_start) = (Some(window.newest), Some(start));

    standing::note_applied(&evidence, &window, &mut memory);
    standing::forget_old_figures(&mut evidence, &memory);
    let advice = advise_with(&evidence, &standing::incumbents(&evidence, &memory, is_new_day))?;
    let mut alerts = standing::adopt(&evidence, &window, &mut memory, &advice, is_new_day);
    alerts.extend(standing::measure(&mut state, &evidence, &window, &mut memory)?);
    standing::keep_baselines(&mut state, &evidence, &window, &memory)?;
    alerts.extend(advice.findings.iter().cloned().map(|finding| of_query(&evidence, &window, finding)));
    alerts.extend(regression::regressions(&evidence, &window, &memory));
    for table in evidence.workload.tables.keys() {
        alerts.extend(shift::shift(&evidence, &window, &memory, table));
        alerts.extend(outgrown::outgrown(&evidence, &window, &mut memory, table)?);
    }
    alerts.extend(of_exports(&evidence, &window, &memory));
    let findings = alert::reconcile(alerts, &mut memory, &window, &evidence.config.audit);

    let is_open = |alert: &&Alert| matches!(alert.status, Status::New | Status::Open) && !alert.kind.is_event();
    memory.nights.retain(|night| (start..today).contains(&night.day));
    memory.nights.push(Night {
        day: today,
        open_findings: findings.iter().filter(is_open).count(),
        tables_to_change: advice.tables.iter().filter(|table| table.verdict == Verdict::Change).count(),
    });
    let of_samples = advice.tables.iter().flat_map(|table| table.warnings.clone());
    let warnings = itertools::chain!(notes.warnings, evidence.warnings, of_samples).collect();
    let (days, nights) = (window.days.into_values().collect(), memory.nights.clone());
    let audit = Changes { new_state: state.is_new, statements: intake, findings, days, nights };
    Ok(Pending { audit: Audit { audit, advice }, warnings, state, memory })
}

fn of_query(evidence: &Evidence, window: &Window, finding: Finding) -> Alert {
    let Finding { id, table, column, summary, fix, .. } = finding;
    let place = column.map_or(table.to_string(), |column| format!("{table}.{column}"));
    let (title, detail) = (format!("{place}: {}", id.replace('-', " ")), format!("{summary} {fix}"));
    let alert = Alert::new(Kind::Query, format!("{id}:{place}"), title, detail, window.today);
    let saved = finding.saved_share.map_or(1.0, |[low, high]| (low + high) / 2.0);
    Alert { sql: finding.example, ..alert.on(&table).costing(&finding.spend, evidence).scaled(saved) }
}

/// Days that are missing, and an export that has stopped. The clock is never read, so staleness is counted in runs.
fn of_exports(evidence: &Evidence, window: &Window, memory: &Memory) -> Vec<Alert> {
    let gaps = window.gaps().into_iter().map(|(from, to)| {
        let days = if from == to { from.to_string() } else { format!("{from} to {to}") };
        let detail = "Monthly figures are too low without them. Export those days; late rows are taken in.";
        Alert::new(
            Kind::MissingExport,
            format!("missing-export:{from}"),
            format!("The log has nothing for {days}"),
            detail.into(),
            from,
        )
    });
    let stale = (memory.idle_runs > 0).then(|| {
        let runs = counted(memory.idle_runs.into(), "run", "runs in a row");
        let detail =
            format!("{runs} brought no new statement; the log ends on {}. Check the export step.", window.today);
        let alert =
            Alert::new(Kind::StaleExport, "stale-export".into(), "The export is stale".into(), detail, window.today);
        Alert { is_mild: memory.idle_runs < evidence.config.audit.stale_after_runs, ..alert }
    });
    gaps.chain(stale).collect()
}

fn day_of(time: Timestamp) -> Date {
    Offset::UTC.to_datetime(time).date()
}

fn days_between(earlier: Date, later: Date) -> i32 {
    (later.duration_since(earlier).as_hours() / 24) as i32
}

fn days_before(day: Date, days: i32) -> Date {
    day.saturating_sub(jiff::SignedDuration::from_hours(24 * i64::from(days)))
}

#[cfg(test)]
mod tests {
    use schemars::generate::SchemaSettings;

    const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/report.schema.json");

    #[test]
    fn the_published_schema_is_current() {
        let mut schema =
            SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<super::Audit>();
        schema.insert("title".into(), "The JSON report of prunewise advise and prunewise audit".into());
        schema.insert("description".into(), "Only `prunewise audit` gives the field `audit`.".into());
        schema.get_mut("required").unwrap().as_array_mut().unwrap().retain(|field| field != "audit");
        let text = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            std::fs::write(PATH, &text).unwrap();
        }
        let is_current = std::fs::read_to_string(PATH).is_ok_and(|published| published == text);
        assert!(is_current, "run `UPDATE_SCHEMA=1 cargo test --lib schema`, and read the diff");
    }
}
