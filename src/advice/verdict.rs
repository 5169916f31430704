//! The verdict on one table, and its reason.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::choose::{Choice, Finalist};
use super::data::{Basis, BlockMap, Calibration, Histogram, Known, LayoutSql, Plan, RunnerUp, Verdict};
use super::gaps::Weight;
use super::plan::Tried;
use super::study::{Study, arrange};
use super::subject::{Subject, table_named};
use crate::config::Objective;
use crate::dbt::{self, ModelChange};
use crate::error::Result;
use crate::evidence::Evidence;
use crate::model::units::{bytes, count, money, percent, three_digits};
use crate::model::{Billing, Table, TableKind, Type};
use crate::workload::TableTally;

const MOST_RUNNERS_UP: usize = 3;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct TableAdvice {
    #[serde(flatten)]
    pub tally: TableTally,
    pub verdict: Verdict,
    pub reason: String,
    /// Null without a sample or statistics.
    pub current: Option<Plan>,
    /// Null unless the verdict is "change".
    pub recommended: Option<Plan>,
    /// Beside an intricate recommendation: the best layout with no CASE, no new column and no query to rewrite.
    pub simple: Option<Plan>,
    pub runners_up: Vec<RunnerUp>,
    /// The bytes of the matching rows alone, which no layout gets below.
    pub floor_bytes: Option<u64>,
    pub calibration: Option<Calibration>,
    /// What the evidence lacks.
    pub caveats: Vec<String>,
    pub basis: Vec<Basis>,
    /// Without a simulation: the most filtered columns. They are a guess, not advice.
    pub likely_keys: Vec<String>,
    pub next_steps: Vec<String>,
    pub dbt: Option<ModelChange>,
    pub histograms: Vec<Histogram>,
    pub block_map: Option<BlockMap>,
    /// The search's own answer would have replaced the incumbent.
    #[serde(skip)]
    pub challenged: bool,
    /// What is wrong with the sample, short of an error.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// Earlier advice, which stands unless it is beaten by a margin.
#[derive(Debug, Clone, Default)]
pub struct Incumbent {
    /// `None` where the advice was to keep the current layout.
    pub layout: Option<LayoutSql>,
    /// It stands even if it is beaten.
    pub hold: bool,
}

pub fn advise_table(evidence: &Evidence, tally: TableTally, incumbent: Option<&Incumbent>) -> Result<TableAdvice> {
    let named = incumbent
        .and_then(|incumbent| serde_json::to_string(&incumbent.layout).ok())
        .unwrap_or_default()
        .to_lowercase();
    let subject = Subject::load(evidence, &tally.name, &|column| named.contains(&column.to_lowercase()))?;
    let mut advice = TableAdvice {
        tally,
        verdict: Verdict::NeedsData,
        reason: String::new(),
        current: None,
        recommended: None,
        simple: None,
        runners_up: Vec::new(),
        floor_bytes: None,
        calibration: None,
        caveats: Vec::new(),
        basis: Vec::new(),
        likely_keys: Vec::new(),
        next_steps: Vec::new(),
        dbt: None,
        histograms: Vec::new(),
        block_map: None,
        challenged: false,
        warnings: subject.iter().flat_map(|subject| subject.profile.warnings.clone()).collect(),
    };
    (advice.verdict, advice.reason) = match subject.as_ref().map(|subject| Study::new(evidence, subject)) {
        None => advice.without_rows(evidence),

        Some(study) => advice.with_study(&study, incumbent),
    };
    Ok(advice)
}

/// The least share of the objective that is worth a rebuild.
fn margin(objective: Objective) -> f64 {
    if objective == Objective::Bytes { 0.03 } else { 0.1 }
}

impl TableAdvice {
    /// The reasons to keep a layout that need no simulation.
    fn plain_reason_to_keep(
        &self,
        evidence: &Evidence,
        table: &Table,
        size: Option<f64>,
        is_filtered: bool,
    ) -> Option<String> {
        let least = evidence.engine.key_rules(table).min_table_bytes;
        if table.kind == TableKind::External {
            Some("It is an external table, laid out by whatever writes its files.".into())
        } else if self.tally.scans == 0.0 {
            Some("No statement in this log reads it.".into())
        } else if let Some(size) = size.filter(|&size| size < least && evidence.config.objective == Objective::Cost) {
            Some(format!(
                "At {} it is too small to gain from a layout; on {} that starts at about {}.",
                bytes(size),
                evidence.engine.title(),
                bytes(least)
            ))
        } else if !is_filtered && self.tally.filters.len() + self.tally.other_conditions.len() > 0 {
            Some("Its conditions hide their columns in a function, collation or pattern, or compare with no constant, so no layout can skip anything for them as they are written.".into())
        } else {
            (!is_filtered)
                .then(|| "No scan in this log filters it by a constant, so no layout can skip anything.".into())
        }
    }

    fn without_rows(&mut self, evidence: &Evidence) -> (Verdict, String) {
        let table = table_named(evidence, &self.tally.name);
        let size = table.bytes.map(|size| size as f64 / evidence.engine.tariff().stored_per_byte);
        let may_prune_by_join =
            evidence.engine.storage(&table).join_pruning_from_bytes.is_some() && !self.tally.joins.is_empty();
        if let Some(reason) =
            self.plain_reason_to_keep(evidence, &table, size, !self.tally.filters.is_empty() || may_prune_by_join)
        {
            return (Verdict::Keep, reason);
        }
        let tested = self
            .tally
            .filters
            .iter()
            .filter(|filter| {
                let is_ordered = table.column(&filter.column).is_none_or(|column| column.kind != Type::Other);
                is_ordered
                    && !filter.column.starts_with('_')
                    && !filter.column.contains('.')
                    && filter.equality + filter.range + filter.in_list > 0.0
            })
            .map(|filter| filter.column.clone());
        self.likely_keys = tested.take(4).collect();
        let needs = [
            table.columns.is_empty().then(|| "Export the catalog (`prunewise export-sql catalog`) and pass it with --schema, for column types and today's layout.".to_string()),
            Some(format!("Export a sample (`prunewise export-sql sample`), or statistics if rows may not leave the warehouse (`prunewise export-sql statistics`), and name the file under [tables.\"{}\"].", self.tally.name)),
        ];
        self.next_steps = needs.into_iter().flatten().collect();
        (Verdict::NeedsData, "There is no sample and there are no statistics, so no layout was simulated.".into())
    }

    fn with_study(&mut self, study: &Study, incumbent: Option<&Incumbent>) -> (Verdict, String) {
        let (evidence, subject) = (study.evidence, study.subject);
        self.current = Some(study.current_plan());
        self.floor_bytes = Some(study.total_bytes(&study.current, &study.estimator.matching, false).round() as u64);
        self.calibration = study.calibration.clone();
        self.basis = study.basis.clone();
        self.histograms = study.histograms(&subject.table.layout);
        let is_filtered = study.reads().iter().any(|read| !read.filter.tests().is_empty());
        let size = (!subject.rows_are_unknown).then(|| subject.bytes());
        let gaps = study.gaps();
        let gap =
            |weight| gaps.iter().find(|gap| gap.weight == weight).map(|gap| (Verdict::NeedsData, gap.what.clone()));
        self.caveats = gaps.iter().map(|gap| gap.what.clone()).collect();
        let may_be_filtered = is_filtered || gap(Weight::HidesGains).is_some();
        if let Some(reason) = self.plain_reason_to_keep(evidence, &subject.table, size, may_be_filtered) {
            return (Verdict::Keep, reason);
        }
        self.next_steps = gaps.iter().map(|gap| gap.next_step.clone()).filter(|step| !step.is_empty()).collect();
        if let Some(blocked) = gap(Weight::Blocks) {
            return blocked;
        }
        let limits = study.limits();
        let fixed = [&limits.partition_fixed, &limits.cluster_fixed, &limits.no_derived]
            .into_iter()
            .flatten()
            .unique()
            .cloned()
            .collect_vec();
        if limits.cluster_fixed.is_some()
            && (limits.partition_fixed.is_some() || evidence.engine.key_rules(&subject.table).frozen.is_some())
        {
            return (Verdict::Keep, format!("Other keys would change the table's meaning. {}", fixed.join(" ")));
        }
        self.basis.extend(fixed.into_iter().map(|text| Basis::new(Known::Assumed, text)));
        let mut choice = study.choose(&limits);
        self.basis.push(Basis::new(
            Known::Simulated,
            format!(
                "{} layouts were tried on part of the sample and the earlier runs; the finalists were scored on all.",
                count(choice.simulations as f64)
            ),
        ));
        self.basis.sort_by_key(|basis| basis.kind);
        let seated = incumbent.and_then(|incumbent| self.seat(study, incumbent, &mut choice));
        let (verdict, reason) = self.decide(study, &choice);
        if let Some(unsure) = gap(Weight::HidesGains).filter(|_| verdict == Verdict::Keep) {
            return unsure;
        }
        let is_other = self.recommended.as_ref().is_some_and(|plan| Some(&plan.layout) != seated.as_ref());
        match incumbent.filter(|_| is_other) {
            Some(incumbent) => {
                self.challenged = true;
                if !incumbent.hold {
                    return (verdict, reason);
                }
                (self.recommended, self.simple, self.dbt, self.block_map) = (None, None, None, None);
                (
                    Verdict::Keep,
                    "Another layout looks better on this window, but has not done so for long enough yet.".into(),
                )
            }
            None => (verdict, reason),
        }
    }

    /// Puts the incumbent first among the finalists, unless it is beaten and need not be held.
    fn seat(&mut self, study: &Study, incumbent: &Incumbent, choice: &mut Choice) -> Option<LayoutSql> {
        let layout =
            incumbent.layout.as_ref().and_then(|sql| sql.parse(&*study.evidence.engine, &study.subject.table).ok());
        let arrangement = layout.and_then(|layout| arrange(&study.estimator.simulator, &layout).ok())?;
        let seated = LayoutSql::of(&*study.evidence.engine, &study.subject.table, &arrangement.layout());
        let score = study.score(&arrangement);
        self.challenged =
            choice.finalists.first().is_some_and(|best| best.score < score * (1.0 - margin(study.cost.objective)));
        if incumbent.hold || !self.challenged {
            let same =
                choice.finalists.iter().position(|finalist| finalist.arrangement.layout() == arrangement.layout());
            let is_simple = same.is_some_and(|place| choice.finalists.remove(place).is_simple);
            choice.finalists.insert(0, Finalist { arrangement, score, is_simple });
        }
        Some(seated)
    }

    fn decide(&mut self, study: &Study, choice: &Choice) -> (Verdict, String) {
        // An intricate winner that does not pay may leave a simple layout that does.
        let contenders = choice.finalists.first().into_iter().chain(
            choice.finalists.iter().skip(1).find(|finalist| finalist.is_simple && !choice.finalists[0].is_simple),
        );
        let outcomes = contenders.map(|finalist| {
            let tried = study.try_out(finalist.arrangement.clone());
            let mut plan = study.plan(&tried);
            let held_out = study.held_out_saving(choice, &tried.arrangement.layout());
            if let (Some(saving), Some(held_out)) = (&mut plan.saving, held_out) {
                saving.bytes_share_held_out = Some(held_out);
                saving.bytes_share.low = saving.bytes_share.low.min(held_out);
            }
            (objection(study, finalist, &tried, &plan), finalist, tried, plan)
        });
        let outcomes = outcomes.collect_vec();
        let mut accepted = outcomes.iter().filter(|outcome| outcome.0.is_none());
        let Some((_, winner, tried, plan)) = accepted.next() else {
            let why = outcomes.first().and_then(|outcome| outcome.0.clone());
            self.runners_up = choice
                .finalists
                .iter()
                .take(1)
                .map(|finalist| runner_up(study, finalist, why.clone().unwrap_or_default()))
                .collect();
            if let Some(doubt) = self.doubt() {
                return (Verdict::NeedsData, doubt);
            }
            return (
                Verdict::Keep,
                why.map_or("No other layout that the engine takes can use this log's filters.".into(), |why| {
                    format!("Today's layout is good enough: the best other one {why}.")
                }),
            );
        };
        if let Some(doubt) = self.doubt() {
            self.runners_up = vec![runner_up(
                study,
                winner,
                "is the best in the model, but the model does not explain the log".into(),
            )];
            return (Verdict::NeedsData, doubt);
        }
        self.simple = accepted.next().map(|outcome| outcome.3.clone());
        let shown = |finalist: &&Finalist| {
            !outcomes.iter().any(|outcome| std::ptr::eq(outcome.1, *finalist) && outcome.0.is_none())
        };
        let losers = choice.finalists.iter().filter(shown).take(MOST_RUNNERS_UP).map(|finalist| {
            let objection =
                outcomes.iter().find(|outcome| std::ptr::eq(outcome.1, finalist)).and_then(|outcome| outcome.0.clone());
            let is_priced = study.cost.objective == Objective::Cost;
            let why = match finalist.score / winner.score - 1.0 {
                more if more > 0.005 && is_priced => {
                    format!("costs {} more in reads, upkeep and storage", percent(more))
                }
                more if more > 0.005 => format!("reads {} more", percent(more)),
                _ => "does not gain enough for being more intricate".into(),
            };
            runner_up(study, finalist, objection.unwrap_or(why))
        });
        self.runners_up = losers.collect();
        let layout = tried.arrangement.layout();
        self.dbt = study
            .evidence
            .project
            .as_ref()
            .and_then(|project| dbt::model_change(project, &*study.evidence.engine, &study.subject.table, &layout));
        self.histograms = study.histograms(&layout);
        self.block_map = study.block_map(tried);
        self.recommended = Some(plan.clone());
        (Verdict::Change, headline(plan))
    }

    /// Why no confident verdict can be given, if the model does not explain the log.
    fn doubt(&mut self) -> Option<String> {
        let calibration = self.calibration.as_ref().filter(|calibration| !calibration.explains_log)?;
        self.next_steps.push("Check `rows`, that the schema has today's layout, and that the sample is uniform and as recent as the log. `prunewise simulate` shows the miss for each shape.".into());
        Some(format!(
            "The model does not explain the log: for today's layout it gives {} times the {} that were measured, and misses by {} shape by shape.",
            three_digits(1.0 + calibration.miss),
            calibration.unit,
            percent(calibration.miss_by_shape),
        ))
    }
}

/// Why a layout is not worth moving to, as words that follow its name.
fn objection(study: &Study, finalist: &Finalist, tried: &Tried, plan: &Plan) -> Option<String> {
    let (cost, saving) = (&study.cost, plan.saving.as_ref()?);
    let today = cost.score(study.reads(), &study.current, &study.before.likely, false);
    let (gain, noise) = (today - finalist.score, study.saved(tried, &|read, bytes| cost.of_run(read, bytes)).1);
    let horizon = study.evidence.config.advice.horizon_months;
    let other = if saving.billing == Billing::Cash { saving.monthly_capacity } else { saving.monthly_cash }.likely;
    let fewer = percent(saving.bytes_share.likely);
    if saving.bytes_share.likely < 0.005 {
        Some("reads no fewer bytes".into())
    } else if saving.bytes_share.likely < margin(cost.objective) && gain < margin(cost.objective) * today
        || gain > 0.0 && gain <= noise
    {
        Some(format!("reads only {fewer} fewer bytes, too little or too uncertain for a rebuild"))
    } else if saving.bytes_share_held_out.is_some_and(|share| share <= 0.0) {
        Some("saves nothing on the rows and runs that had no part in choosing it".into())
    } else if cost.objective == Objective::Bytes {
        None
    } else if gain < margin(cost.objective) * today {
        let added = saving.monthly_added_upkeep + saving.monthly_added_storage;
        let eater = if added > 0.0 {
            format!("its upkeep and storage, {} a month, eat", money(added))
        } else {
            "minimum charges eat".into()
        };
        Some(format!("reads {fewer} fewer bytes, but {eater} the saving"))
    } else if saving.payback_months.is_none_or(|months| months > horizon) {
        Some(format!(
            "reads {fewer} fewer bytes, but {} a month does not repay a rebuild of {} within {horizon} months",
            money(saving.monthly_net.likely),
            money(saving.rebuild)
        ))
    } else {
        (other < -gain).then(|| "costs the jobs that are billed the other way more than it saves".into())
    }
}

fn runner_up(study: &Study, finalist: &Finalist, lost_because: String) -> RunnerUp {
    let arrangement = &finalist.arrangement;
    let estimate = study.estimator.estimate(arrangement, true);
    RunnerUp {
        layout: LayoutSql::of(&*study.evidence.engine, &study.subject.table, &arrangement.layout()),
        scan_bytes: study.total_bytes(arrangement, &estimate.likely, true).round() as u64,
        scan_bytes_range: estimate
            .range(|rows| study.total_bytes(arrangement, rows, true))
            .map(|bytes| bytes.round() as u64),
        lost_because,
    }
}

fn headline(plan: &Plan) -> String {
    let Some(saving) = &plan.saving else { return String::new() };
    let share = saving.bytes_share;
    let reads = format!(
        "A new layout reads {} fewer bytes (90% range: {} to {})",
        percent(share.likely),
        percent(share.low),
        percent(share.high)
    );
    match (saving.shapes_to_rewrite, saving.bytes_share_without_rewrites) {
        (0, _) if !plan.prerequisites.is_empty() => format!("{reads}, once its writers are changed."),
        (0, _) => format!("{reads}, with no change to any query."),
        (shapes, unrewritten) => format!(
            "{reads}, once {} rewritten. If nobody rewrites them, it reads {} {}.",
            crate::model::units::counted(shapes as f64, "query shape is", "query shapes are"),
            percent(unrewritten.abs()),
            if unrewritten >= 0.0 { "fewer" } else { "more" },
        ),
    }
}
