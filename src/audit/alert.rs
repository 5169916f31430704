//! A finding of the audit, and its life over the nights: new once, then open, then resolved.

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Serialize;

use super::memory::{Kind, Memory, Reported};
use super::window::Window;
use super::{DAYS_AFTER, days_between};
use crate::config::AuditSettings;
use crate::cost::{DAYS_PER_MONTH, price_of};
use crate::evidence::Evidence;
use crate::model::{Spend, TableName};
use crate::verify::{Effect, Verdict};

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Alert {
    /// What `[[audit.accept]]` and `[[audit.snooze]]` name.
    pub id: String,
    pub kind: Kind,
    pub status: Status,
    /// It is new, above the thresholds and not accepted, so the run exits with 1.
    pub fails: bool,
    pub table: Option<String>,
    pub title: String,
    pub detail: String,
    pub sql: Option<String>,
    #[schemars(with = "String")]
    pub since: Date,
    /// The money at stake in a month, and its share of the workload's cost. Null where the log cannot tell.
    pub monthly: Option<f64>,
    pub share: Option<f64>,
    /// Why it is accepted or snoozed.
    pub reason: Option<String>,
    /// For applied advice, the measured saving beside the predicted one.
    pub effect: Option<Effect>,
    #[serde(skip)]
    pub(super) level: Option<f64>,
    /// It is shown, but is no cause to fail yet.
    #[serde(skip)]
    pub(super) is_mild: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    New,
    Resolved,
    Open,
    Accepted,
}

impl Kind {
    /// It happens, and is told once; the other kinds last until they are resolved.
    pub(super) fn is_event(self) -> bool {
        matches!(self, Kind::Shift | Kind::Applied | Kind::MissingExport)
    }
}

impl Alert {
    pub(super) fn new(kind: Kind, id: String, title: String, detail: String, since: Date) -> Alert {
        let (table, sql, monthly, share, reason, effect, level) = Default::default();
        let (status, fails, is_mild) = (Status::New, false, false);
        Alert {
            id,
            kind,
            status,
            fails,
            table,
            title,
            detail,
            sql,
            since,
            monthly,
            share,
            reason,
            effect,
            level,
            is_mild,
        }
    }

    pub(super) fn on(self, table: &TableName) -> Alert {
        Alert { table: Some(table.to_string()), ..self }
    }

    /// With `spend`, over the window, at stake. Cash and capacity are not added: the greater counts.
    pub(super) fn costing(self, spend: &Spend, evidence: &Evidence) -> Alert {
        let coverage = &evidence.workload.coverage;
        let (cash, capacity) = price_of(spend, &evidence.engine.tariff());
        let money = cash.into_iter().chain(capacity).reduce(f64::max);
        let monthly = money.zip(coverage.days).map(|(money, days)| money * DAYS_PER_MONTH / days);
        let share = spend.weight_in(&coverage.spend).filter(|_| *spend != Spend::default());
        Alert { monthly, share, ..self }
    }

    pub(super) fn scaled(self, factor: f64) -> Alert {
        let [monthly, share] = [self.monthly, self.share].map(|stake| stake.map(|stake| stake * factor));
        Alert { monthly, share, ..self }
    }

    fn is_material(&self, settings: &AuditSettings) -> bool {
        let is_good_news = self.effect.as_ref().is_some_and(|effect| {
            matches!(effect.verdict, Verdict::Saved | Verdict::TooLittleEvidence) && !effect.more_failures
        });
        !(self.is_mild || is_good_news)
            && self.monthly.is_none_or(|monthly| monthly >= settings.min_monthly)
            && self.share.is_none_or(|share| share >= settings.min_share)
    }
}

/// Sets each of tonight's findings against what was reported before, and adds those that are resolved.
pub fn reconcile(mut alerts: Vec<Alert>, memory: &mut Memory, window: &Window, settings: &AuditSettings) -> Vec<Alert> {
    let today = window.today;
    let mut earlier = std::mem::take(&mut memory.findings);
    alerts.retain_mut(|alert| {
        if memory.findings.contains_key(&alert.id) {
            return false;
        }
        let known = earlier.remove(&alert.id).filter(|known| !alert.kind.is_event() || known.since == alert.since);
        let holds = |until: Option<Date>| until.is_none_or(|until| today <= until);
        let waiver = settings.waivers().find(|waiver| waiver.id == alert.id && holds(waiver.until));
        let had_failed = known.as_ref().is_some_and(|known| known.has_failed);
        let is_told = alert.kind.is_event() && known.is_some();
        alert.fails = alert.is_material(settings) && waiver.is_none() && !had_failed && !is_told;
        alert.since = known.as_ref().map_or(alert.since, |known| known.since);
        alert.reason = waiver.map(|waiver| waiver.reason.clone());
        alert.status = match (waiver, known) {
            (Some(_), _) => Status::Accepted,
            (None, Some(_)) if !alert.fails => Status::Open,
            (None, _) => Status::New,
        };
        // When a snooze ends, the finding is news again.
        let has_failed = (had_failed || alert.fails) && waiver.is_none();
        let Alert { kind, since, level, .. } = *alert;
        let reported = Reported { kind, title: alert.title.clone(), since, last_seen: today, has_failed, level };
        memory.findings.insert(alert.id.clone(), reported);
        !is_told
    });
    for (id, known) in earlier {
        let is_over = known.kind == Kind::StaleExport || days_between(known.last_seen, today) >= DAYS_AFTER as i32;
        if is_over && !known.kind.is_event() {
            alerts.push(Alert {
                status: Status::Resolved,
                ..Alert::new(known.kind, id, known.title, String::new(), known.since)
            });
        } else if known.last_seen >= window.start {
            memory.findings.insert(id, known);
        }
    }
    let stake = |alert: &Alert| alert.share.unwrap_or(1.0);
    alerts.sort_by(|a, b| (a.status, !a.fails).cmp(&(b.status, !b.fails)).then(stake(b).total_cmp(&stake(a))));
    alerts
}
