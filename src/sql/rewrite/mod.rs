//! Adds the filters on new columns that a statement's own filters imply.
//!
//! Every row that can affect the result passes its scan's filter, and so has one of the keys that `keys::implied`
//! gives. Cutting the table down to those keys therefore keeps the result. The added filter also admits NULL, so that
//! a row whose writer left the new column empty is never hidden.

mod edits;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use self::edits::Edits;
use super::bind::{PARTLY_KNOWN, Place, Purpose};
use super::names::{listed, pseudo_column, same};
use super::script::{self, Analysis};
use super::{Context, Result};
use crate::engine::Spelling;
use crate::keys::{admitted, implied, is_known, result_type};
use crate::model::{Column, Columns, Filter, KeyExpr, Name, Scan, Table, TableName, ValueSet, WriteKind};

/// A table and the columns that are added to it.
#[derive(Debug, Clone)]
pub struct NewColumns {
    /// With at least the columns that the new ones are computed from.
    pub table: Table,
    pub derived: Vec<(Name, KeyExpr)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rewritten {
    pub text: String,
    /// How many filters were added.
    pub added: usize,
    /// What was not rewritten and why, and what the new columns change for this statement.
    pub notes: Vec<String>,
}

/// The values of a new column that all the scans of one mention allow.
type SharedValues = FxHashMap<(usize, Name), ValueSet>;

/// One filter to add, at one mention of a table.
struct Addition<'p> {
    mention: usize,
    column: &'p Column,
    values: ValueSet,
}

/// `text` with the added filters. Its own filters, comments and layout stay, and a second rewrite adds nothing.
pub fn rewrite(text: &str, context: &Context, plans: &[NewColumns]) -> Result<Rewritten> {
    let context = Context { now: None, ..*context };
    let tables: Vec<_> = plans.iter().map(|plan| widened(plan, &context)).collect();
    let analyze = |text: &str| script::run(text, &context, Purpose::Rewrite, &tables);
    let before = analyze(text)?;
    let mut notes = Vec::new();
    let mut additions = Vec::new();
    let mut shared = SharedValues::default();
    for (plan, table) in plans.iter().zip(&tables) {
        let name = &plan.table.name;
        let is_candidate = |found: &TableName| found.resembles(name) && !found.is_in_session();
        let is_meant = |found: &TableName| {
            is_candidate(found)
                && tables.iter().filter(|other| other.name.resembles(found)).count() == 1
                && !before.statement.ambiguous.contains(&found.to_string())
        };
        for (index, scan) in before.statement.scans.iter().enumerate().filter(|(_, scan)| is_candidate(&scan.table)) {
            if !is_meant(&scan.table) {
                notes.push(format!(
                    "{} could be more than one table, so it is not rewritten; give its whole name",
                    scan.table
                ));
                continue;
            }
            for (new, expr) in &plan.derived {
                additions.extend(addition(&before, index, table, (new, expr), &mut shared, &mut notes));
            }
        }
        for (write, (new, expr)) in
            before.statement.writes.iter().filter(|write| is_meant(&write.table)).cartesian_product(&plan.derived)
        {
            if let Some(source) =
                expr.sources().into_iter().find(|source| listed(&write.updated, source) && !listed(&write.updated, new))
            {
                notes.push(format!("the statement sets {source} of {name} but not {new}: set both, or rewritten queries will miss the changed rows"));
            } else if !matches!(write.kind, WriteKind::Update | WriteKind::Delete) {
                notes.push(format!(
                    "the statement writes {name}: have it fill {new}, since rows without it are always read"
                ));
            }
        }
    }
    let additions: Vec<_> =
        additions.into_iter().unique_by(|addition| (addition.mention, &addition.column.name)).collect();

    let spelling = Spelling(context.dialect);
    let mut edits = Edits::new(text, context.dialect)?;
    let mut made = Vec::new();
    for addition in &additions {
        let mention = &before.mentions[addition.mention];
        let bare = spelling.name(&addition.column.name);
        let is_wrapped = mention.place == Place::Subquery;
        let label = mention.alias.as_ref().filter(|_| !is_wrapped).unwrap_or(&mention.name);
        // A bare name that is also the table's would mean its whole row.
        let needs_qualifier = !(mention.alone || is_wrapped) || same(&label.value, &addition.column.name);
        let subject = if needs_qualifier { format!("{label}.{bare}") } else { bare };
        match edits.add(mention, spelling.condition(&subject, &addition.values, addition.column.kind)) {
            Some(()) => made.push(addition),
            None => {
                notes.push(format!("found no safe place for a filter on {}; add it yourself", addition.column.name))
            }
        }
    }
    let mut rewritten = edits.apply();
    if !made.is_empty() && !analyze(&rewritten).is_ok_and(|after| is_as_intended(&before, &after, &made)) {
        notes.push("the added filters did not read back as intended, so the statement is left as it was".into());
        (rewritten, made) = (text.into(), Vec::new());
    }
    Ok(Rewritten { text: rewritten, added: made.len(), notes: notes.into_iter().unique().collect() })
}

/// The table as it is once it has its new columns.
fn widened(plan: &NewColumns, context: &Context) -> Table {
    let known = context.catalog.get(&plan.table.name).filter(|table| !table.columns.is_empty());
    let mut table = Table { name: plan.table.name.clone(), ..known.unwrap_or(&plan.table).clone() };
    table.options.extend(known.is_none().then(|| (PARTLY_KNOWN.into(), String::new())));
    for (name, expr) in &plan.derived {
        if table.column(name).is_none() {
            table.columns.push(Column::new(name.clone(), result_type(expr, &table), String::new()));
        }
    }
    table
}

fn addition<'p>(
    analysis: &Analysis,
    index: usize,
    table: &'p Table,
    (new, expr): (&Name, &KeyExpr),
    shared: &mut SharedValues,
    notes: &mut Vec<String>,
) -> Option<Addition<'p>> {
    let (scan, name, column) = (&analysis.statement.scans[index], &table.name, table.column(new)?);
    if matches!(&scan.columns, Columns::AllExcept(except) if !listed(except, new)) && !scan.modifies {
        notes.push(format!("`*` over {name} now also returns {new}; list the columns, or leave that one out"));
    }
    let with_null = |filter: &Filter| implied(expr, filter, table).union(&ValueSet::only_null());
    let (any, own) = (with_null(&Filter::ALWAYS), with_null(&scan.filter));
    let for_rewrite = || with_null(&analysis.statement.filter_for_rewrite(scan));
    let values = scan
        .shared
        .map_or_else(for_rewrite, |mention| shared.entry((mention, new.clone())).or_insert_with(for_rewrite).clone());
    let is_source = |column: &Name| expr.sources().iter().any(|source| source.eq_ignore_ascii_case(column));
    let mut unusable = scan.stopped.iter().any(|(column, _)| is_source(column));
    scan.filter.for_each_leaf(&mut |leaf| {
        unusable |= matches!(leaf, Filter::Opaque(opaque) if opaque.columns.iter().any(is_source))
    });
    let why = match () {
        _ if !is_known(expr) => Some("its expression cannot be evaluated here"),
        _ if scan.through_view && own != any => {
            Some("the table is read through a view, time travel, a quoted statement or a MERGE that needs every row")
        }
        _ if scan.filter.tests().iter().any(|test| test.values.is_none() && is_source(&test.column)) => {
            Some("a filter on its source uses the clock, a parameter or a variable")
        }
        _ if values != own => {
            Some("one mention of the table serves scans with different filters, so only what they share is added")
        }
        _ if unusable && own == any => {
            Some("the filter on its source does not bound the table's rows (see `prunewise explain`)")
        }
        _ => None,
    };
    notes.extend(why.map(|why| format!("{new} of {name} is not fully filtered: {why}")));
    let is_needed = !is_within(&any, &values, column) && !is_filtered(scan, column, &values);
    is_needed.then_some(Addition { mention: analysis.mention_of[index]?, column, values })
}

fn is_within(inner: &ValueSet, outer: &ValueSet, column: &Column) -> bool {
    let outside = inner.intersection(&outer.complement());
    outside.typed(column.kind).unwrap_or(outside).is_empty()
}

fn is_filtered(scan: &Scan, column: &Column, values: &ValueSet) -> bool {
    is_within(&admitted(&scan.filter, &column.name, column.kind), values, column)
}

/// Whether the edited text has the same scans, each with its new filter, and still finds every column that it named.
fn is_as_intended(before: &Analysis, after: &Analysis, made: &[&Addition]) -> bool {
    let (old, new) = (&before.statement.scans, &after.statement.scans);
    old.len() == new.len()
        && old.iter().zip(new).zip(&before.mention_of).all(|((old, new), mention)| {
            let keeps_columns = match (&old.columns, &new.columns) {
                (Columns::Named(old), Columns::Named(new)) => old.iter().all(|name| new.contains(name)),
                (old, new) => matches!((old, new), (Columns::AllExcept(_), Columns::AllExcept(_))),
            };
            let mut own = made.iter().filter(|addition| Some(addition.mention) == *mention).peekable();
            // `SELECT *` in a subquery does not pass on a pseudo-column.
            let is_wrapped =
                own.peek().is_some_and(|addition| before.mentions[addition.mention].place == Place::Subquery);
            let loses_pseudo =
                is_wrapped && old.filter.tests().iter().any(|test| pseudo_column(&test.column).is_some());
            old.table == new.table
                && old.joins.len() == new.joins.len()
                && keeps_columns
                && !loses_pseudo
                && own.all(|addition| is_filtered(new, addition.column, &addition.values))
        })
}
