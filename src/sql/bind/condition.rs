//! Boolean expressions become conditions, with NOT pushed to the leaves.

use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::Range;

use sqlparser::ast::{self, BinaryOperator as Operator, Expr, InTarget, UnaryOperator};

use super::Binder;
use super::expr::{operands, signature};
use crate::model::{Comparison, Dialect, Type, Value, ValueSet, WhyOpaque};
use crate::sql::Result;
use crate::sql::plan::{Body, Rule, Slot};
use crate::sql::term::{Check, ColumnRef, Condition, Constant, Term, same_family};
use crate::sql::transform::{temporal, with_flags};

/// From this many arms on, the equalities of an OR on one column are kept as one set.
const LONG_OR: usize = 16;

/// The results of an expression that let a row pass.
#[derive(Clone, Copy)]
struct Want {
    value: bool,
    or_null: bool,
}

impl Want {
    const TRUE: Want = Want { value: true, or_null: false };

    fn negated(self, negate: bool) -> Want {
        Want { value: self.value != negate, ..self }
    }
}

/// A side of a comparison, and where its columns are among the frame's reads.
struct Operand {
    term: Term,
    read: Range<usize>,
}

impl Binder<'_> {
    pub(in crate::sql) fn condition(&mut self, expr: &Expr) -> Result<Condition> {
        self.wanted(expr, Want::TRUE)
    }

    /// A WHERE or ON clause, whose equalities between sources are set apart as joins.
    pub(super) fn rule(&mut self, expr: &Expr, targets: Range<usize>, step: usize) -> Result<Rule> {
        let (mut parts, mut equalities) = (Vec::new(), Vec::new());
        for conjunct in operands(expr, &Operator::And) {
            let subqueries = self.frame().reads.subqueries.len();
            let mut tested = None;
            self.moving = false;
            match conjunct {
                Expr::BinaryOp { left, op: Operator::Eq, right } => {
                    let sides = [self.operand(left)?, self.operand(right)?];
                    match sides[0].term.bare().zip(sides[1].term.bare()) {
                        Some((a, b)) if a.source != b.source => equalities.push((a.clone(), b.clone())),
                        _ => parts.push(self.compare(sides, &Operator::Eq, Want::TRUE)),
                    }
                    continue;
                }
                Expr::In { expr, target: InTarget::Subquery(query), negated: false, .. } => {
                    let outer = self.operand(expr)?;
                    self.subquery(query, true)?;
                    tested = outer.term.bare().cloned();
                    parts.push(self.opaque(&[outer], WhyOpaque::Subquery));
                }
                _ => parts.push(self.condition(conjunct)?),
            }
            let frame = self.frame();
            let binds_all = targets.len() == frame.select.sources.len();
            if let [subquery] = &mut frame.reads.subqueries[subqueries..] {
                let always_has_a_row = matches!(&subquery.relation.body, Body::Select(select) if select.exhaustive && select.grouped.is_empty() && !select.distinct);
                if let (Some(outer), [Slot::Named(name)]) = (&tested, subquery.relation.slots()) {
                    subquery.links.push((outer.clone(), ColumnRef::new(usize::MAX, name.clone())));
                }
                let is_semi_join = tested.is_some() || matches!(conjunct, Expr::Exists { negated: false, .. });
                subquery.required =
                    is_semi_join && binds_all && (!always_has_a_row || tested.is_some() && subquery.links.len() == 1);
            }
        }
        Ok(Rule { condition: Condition::joined(true, parts), equalities, targets, step })
    }

    fn operand(&mut self, expr: &Expr) -> Result<Operand> {
        let start = self.frame().reads.columns.len();
        let term = self.term(expr)?;
        Ok(Operand { term, read: start..self.frame().reads.columns.len() })
    }

    fn columns(&self, operand: &Operand) -> &[ColumnRef] {
        self.frames.last().map_or(&[], |frame| &frame.reads.columns[operand.read.clone()])
    }

    /// A condition on these operands that is not understood.
    fn opaque(&self, operands: &[Operand], why: WhyOpaque) -> Condition {
        let columns: Vec<_> = operands
            .iter()
            .flat_map(|operand| match &operand.term {
                Term::Column(column, _) => std::slice::from_ref(column),
                _ => self.columns(operand),
            })
            .cloned()
            .collect();
        let terms = || operands.iter().map(|operand| &operand.term);
        match terms().find_map(|term| if let Term::Beyond(barrier) = term { Some(*barrier) } else { None }) {
            Some(barrier) => Condition::Stopped(columns, barrier),
            None if terms().any(|term| *term == Term::Other(WhyOpaque::Subquery)) => {
                Condition::opaque(&columns, WhyOpaque::Subquery)
            }
            None => Condition::opaque(&columns, why),
        }
    }

    fn wanted(&mut self, expr: &Expr, want: Want) -> Result<Condition> {
        self.moving = false;
        self.deeper(|binder| binder.bind_condition(expr, want))
    }

    fn bind_condition(&mut self, expr: &Expr, want: Want) -> Result<Condition> {
        // `x IS TRUE` is never NULL, and is false wherever `x` is false or NULL.
        let is = |value: bool, holds: bool| {
            if holds { Want { value, or_null: false } } else { Want { value: !value, or_null: true } }
        };
        match expr {
            Expr::Nested(inner) => self.wanted(inner, want),
            Expr::UnaryOp { op: UnaryOperator::Not | UnaryOperator::BangNot, expr } => {
                self.wanted(expr, want.negated(true))
            }
            Expr::IsTrue(inner) | Expr::IsFalse(inner) => {
                self.wanted(inner, is(matches!(expr, Expr::IsTrue(_)), want.value))
            }
            Expr::IsNotTrue(inner) | Expr::IsNotFalse(inner) => {
                self.wanted(inner, is(matches!(expr, Expr::IsNotTrue(_)), !want.value))
            }
            Expr::BinaryOp { op: op @ (Operator::And | Operator::Or), .. } => {
                let parts =
                    operands(expr, op).into_iter().map(|part| self.wanted(part, want)).collect::<Result<Vec<_>>>()?;
                Ok(if (*op == Operator::And) == want.value { Condition::joined(true, parts) } else { either(parts) })
            }
            Expr::BinaryOp {
                left,
                op:
                    op @ (Operator::Eq | Operator::NotEq | Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq),
                right,
            } => {
                let sides = [self.operand(left)?, self.operand(right)?];
                Ok(self.compare(sides, op, want))
            }
            Expr::IsNotDistinctFrom(left, right) | Expr::BinaryOp { left, op: Operator::Spaceship, right } => {
                self.same_as(left, right, want.value)
            }
            Expr::IsDistinctFrom(left, right) => self.same_as(left, right, !want.value),
            Expr::IsNull(inner) | Expr::IsNotNull(inner) => {
                let operand = self.operand(inner)?;
                Ok(self.null_test(&operand, want.value == matches!(expr, Expr::IsNull(_))))
            }
            Expr::Between { expr, negated, low, high } => {
                let operands = [self.operand(expr)?, self.operand(low)?, self.operand(high)?];
                Ok(self.between(operands, want.negated(*negated)))
            }
            Expr::In { expr, target: InTarget::List(list), negated, .. } => {
                self.among(expr, list.iter().collect(), want.negated(*negated))
            }
            Expr::In { expr, target: InTarget::Unnest(array), negated, .. } => {
                self.among(expr, vec![array], want.negated(*negated))
            }
            Expr::AnyOp { left, compare_op: Operator::Eq, right, .. } => self.among(left, vec![right], want),
            Expr::In { expr, target: InTarget::Subquery(query), .. } => {
                let operand = self.operand(expr)?;
                self.subquery(query, true)?;
                Ok(self.opaque(&[operand], WhyOpaque::Subquery))
            }
            Expr::Like { negated, any: false, expr, pattern, escape_char: None } => {
                self.starts(expr, pattern, true, want.negated(*negated))
            }
            Expr::Like { expr, pattern, .. }
            | Expr::ILike { expr, pattern, .. }
            | Expr::RLike { expr, pattern, .. }
            | Expr::SimilarTo { expr, pattern, .. } => {
                let operands = [self.operand(expr)?, self.operand(pattern)?];
                Ok(self.opaque(&operands, WhyOpaque::Pattern))
            }
            Expr::Function(function) if function.over.is_none() => match signature(function) {
                (name, arguments) => match (name.as_str(), &arguments[..]) {
                    ("STARTS_WITH" | "STARTSWITH", [text, start]) => self.starts(text, start, false, want),
                    ("ISNULL" | "ISNOTNULL", [inner]) => {
                        self.operand(inner).map(|operand| self.null_test(&operand, want.value == (name == "ISNULL")))
                    }
                    ("IS_NAN" | "ISNAN", [inner]) => {
                        let operand = self.operand(inner)?;

                        // Spark gives FALSE for a NULL.
                        let or_null =
                            if self.context.dialect == Dialect::Databricks { !want.value } else { want.or_null };
                        let nan = ValueSet::of([Value::Float(f64::NAN)]);
                        Ok(self.test(&operand, self.check(Comparison::Equal, Some(nan), Want { or_null, ..want })))
                    }
                    _ => self.truth_of(expr, want),
                },
            },
            _ => self.truth_of(expr, want),
        }
    }

    fn truth_of(&mut self, expr: &Expr, want: Want) -> Result<Condition> {
        let operand = self.operand(expr)?;
        Ok(match (&operand.term, operand.term.value()) {
            (_, Some(&Value::Bool(flag))) => Condition::fixed(flag == want.value),
            (Term::Column(_, layers), _) if layers.is_empty() => {
                let values = with_flags(ValueSet::of([Value::Bool(want.value)]), want.or_null, false);
                Check::new(Comparison::Equal, Some(values)).on(&operand.term, &[])
            }
            (Term::Other(why), _) => self.opaque(std::slice::from_ref(&operand), why.clone()),
            _ => self.opaque(&[operand], WhyOpaque::Other),
        })
    }

    /// The check for an expression that is true for `values`, NULL for NULL, and false otherwise.
    fn check(&self, comparison: Comparison, values: Option<ValueSet>, want: Want) -> Option<Check> {
        let comparison = match (want.value, comparison) {
            (true, _) => comparison,
            (false, Comparison::Below) => Comparison::Above,
            (false, Comparison::Above) => Comparison::Below,
            (false, Comparison::NotEqual) => Comparison::Equal,
            (false, _) => Comparison::NotEqual,
        };
        let values = values.map(|set| if want.value { set } else { set.complement() });
        let values = values.map(|set| (set.nan, set)).map(|(nan, set)| with_flags(set, want.or_null, nan));
        // A test with no known values is taken to reject NULL.
        (values.is_some() || !want.or_null).then(|| Check { moving: self.moving, ..Check::new(comparison, values) })
    }

    fn test(&self, operand: &Operand, check: Option<Check>) -> Condition {
        check.map_or(Condition::UNSURE, |check| check.on(&operand.term, self.columns(operand)))
    }

    fn null_test(&self, operand: &Operand, is_null: bool) -> Condition {
        let values = if is_null { ValueSet::only_null() } else { ValueSet::only_null().complement() };
        self.test(operand, Some(Check::new(Comparison::Null, Some(values))))
    }

    /// The operand as a constant. Beside a real column, one made of names that the catalog lacks is a variable.
    fn constant(&self, operand: &Operand, beside: &Operand) -> Option<Constant> {
        let is_stray =
            |operand: &Operand| !operand.read.is_empty() && self.columns(operand).iter().all(|column| column.stray);
        match &operand.term {
            Term::Constant(constant) => Some(constant.clone()),
            Term::Column(..) | Term::Other(WhyOpaque::Function(_))
                if matches!(self.context.dialect, Dialect::BigQuery | Dialect::Databricks) =>
            {
                (is_stray(operand) && !is_stray(beside) && !matches!(beside.term, Term::Constant(_)))
                    .then_some(Constant::Unknown)
            }
            _ => None,
        }
    }

    fn compare(&self, sides: [Operand; 2], op: &Operator, want: Want) -> Condition {
        let [left, right] = &sides;
        let (subject, constant, flipped) = match (self.constant(right, left), self.constant(left, right)) {
            (Some(constant), _) => (left, constant, false),
            (None, Some(constant)) => (right, constant, true),
            (None, None) => return self.opaque(&sides, WhyOpaque::OtherColumn),
        };
        let comparison = match op {
            Operator::Eq => Comparison::Equal,
            Operator::NotEq => Comparison::NotEqual,
            _ if matches!(op, Operator::Lt | Operator::LtEq) != flipped => Comparison::Below,
            _ => Comparison::Above,
        };
        let values = match constant {
            Constant::Null => return Condition::fixed(want.or_null),
            Constant::Value(value)
                if self.nan_is_greatest()
                    && subject.term.kind() == Some(Type::Float)
                    && value.comparable_with(Type::Float).is_some_and(|x| x.is_nan()) =>
            {
                let nan = ValueSet::of([Value::Float(f64::NAN)]);
                match comparison {
                    Comparison::Equal => Some(nan),
                    Comparison::NotEqual => Some(nan.complement()),
                    _ => None,
                }
            }
            Constant::Value(value) if !value.is_nan() => {
                let end =
                    |value| if matches!(op, Operator::Lt | Operator::Gt) { Excluded(value) } else { Included(value) };
                Some(match comparison {
                    Comparison::Equal => ValueSet::of([value]),
                    Comparison::NotEqual => ValueSet::of([value]).complement(),
                    Comparison::Below => ValueSet::span(Unbounded, end(value)),
                    _ => with_flags(ValueSet::span(end(value), Unbounded), false, self.nan_is_greatest()),
                })
            }
            _ => None,
        };
        self.test(subject, self.check(comparison, values, want))
    }

    /// Elsewhere every ordered comparison with NaN is false.
    fn nan_is_greatest(&self) -> bool {
        matches!(self.context.dialect, Dialect::Snowflake | Dialect::Databricks | Dialect::Redshift)
    }

    fn same_as(&mut self, left: &Expr, right: &Expr, same: bool) -> Result<Condition> {
        let sides = [self.operand(left)?, self.operand(right)?];
        let constant = sides.iter().position(|side| matches!(side.term, Term::Constant(_)));
        Ok(match constant.map(|at| (&sides[at].term, &sides[1 - at])) {
            Some((Term::Constant(Constant::Null), other)) => self.null_test(other, same),
            Some((term, _)) if term.value().is_some() => {
                self.compare(sides, &Operator::Eq, Want { value: same, or_null: !same })
            }
            _ => self.opaque(&sides, WhyOpaque::OtherColumn),
        })
    }

    fn between(&self, [subject, low, high]: [Operand; 3], want: Want) -> Condition {
        // Texts may stand for numbers, which sort differently, so ends that are out of order stay two tests.
        let span = |a: &Value, b: &Value| {
            let (a, b) = if same_family(a, b) { (a.clone(), b.clone()) } else { temporal(a).zip(temporal(b))? };
            (a <= b && !b.is_nan()).then(|| ValueSet::span(Included(a), Included(b)))
        };
        match (self.constant(&low, &subject), self.constant(&high, &subject)) {
            (Some(Constant::Value(a)), Some(Constant::Value(b))) if let Some(values) = span(&a, &b) => {
                self.test(&subject, self.check(Comparison::Between, Some(values), want))
            }
            (Some(Constant::Unknown), Some(Constant::Unknown)) => {
                self.test(&subject, self.check(Comparison::Between, None, want))
            }
            _ => {
                let again = Operand { term: subject.term.clone(), read: subject.read.clone() };
                Condition::joined(
                    want.value,
                    [
                        self.compare([subject, low], &Operator::GtEq, want),
                        self.compare([again, high], &Operator::LtEq, want),
                    ],
                )
            }
        }
    }

    fn among(&mut self, expr: &Expr, list: Vec<&Expr>, want: Want) -> Result<Condition> {
        if let (Expr::Tuple(columns), true, false) = (expr, want.value, want.or_null)
            && list.iter().all(|row| matches!(row, Expr::Tuple(row) if row.len() == columns.len()))
        {
            // `(a, b) IN ((1, 2), (3, 4))` implies `a IN (1, 3) AND b IN (2, 4)`.
            let cells = |at: usize| {
                list.iter().filter_map(move |row| if let Expr::Tuple(row) = row { row.get(at) } else { None })
            };
            let parts = columns.iter().enumerate().map(|(at, column)| self.among(column, cells(at).collect(), want));
            return Ok(Condition::joined(true, parts.collect::<Result<Vec<_>>>()?));
        }
        let mut operands = vec![self.operand(expr)?];
        let (mut values, mut unknown, mut has_null, mut are_constants) = (Vec::new(), 0, false, true);
        for item in list {
            let item = self.operand(item)?;
            let constant = self.constant(&item, &operands[0]);
            let items = match &constant {
                Some(Constant::List(items)) => &items[..],
                _ => constant.as_slice(),
            };
            for item in items {
                match item {
                    Constant::Value(value) if !value.is_nan() => values.push(value.clone()),
                    Constant::Null => has_null = true,
                    _ => unknown += 1,
                }
            }
            are_constants &= constant.is_some();
            operands.extend(constant.is_none().then_some(item));
        }
        if !are_constants || matches!(expr, Expr::Tuple(_)) {
            return Ok(self.opaque(&operands, WhyOpaque::OtherColumn));
        } else if has_null && want.or_null {
            return Ok(Condition::UNSURE);
        }
        // `NULL NOT IN` an empty array is true.
        let admits_null = !want.value && values.is_empty();
        let want = Want { or_null: want.or_null || admits_null, ..want };
        let comparison = Comparison::In(values.len() + unknown);
        Ok(self.test(&operands[0], self.check(comparison, (unknown == 0).then(|| ValueSet::of(values)), want)))
    }

    /// LIKE, or else a test for a literal start.
    fn starts(&mut self, text: &Expr, pattern: &Expr, is_like: bool, want: Want) -> Result<Condition> {
        let operands = [self.operand(text)?, self.operand(pattern)?];
        let (comparison, values) = match (&operands[1].term, operands[1].term.text()) {
            (_, Some(start)) if !is_like => (Comparison::Prefix, Some(ValueSet::starting_with(start))),
            (_, Some(pattern)) => match pattern.split_at(pattern.find(['%', '_', '\\']).unwrap_or(pattern.len())) {
                (whole, "") => (Comparison::Equal, Some(ValueSet::of([Value::text(whole)]))),
                (start, rest) if !start.is_empty() && (want.value || rest == "%") => {
                    (Comparison::Prefix, Some(ValueSet::starting_with(start)))
                }
                _ => return Ok(self.opaque(&operands, WhyOpaque::Pattern)),
            },
            (Term::Constant(Constant::Unknown), _) if !is_like => (Comparison::Prefix, None),
            _ => return Ok(self.opaque(&operands, WhyOpaque::Pattern)),
        };
        // Some engines match a number or a date as text, where `n LIKE '1%'` is not a range of `n`.
        let is_text = match &operands[0].term {
            Term::Column(column, layers) if layers.is_empty() => column.kind.map_or_else(
                || {
                    self.context.dialect == Dialect::BigQuery
                        || values.iter().all(|set| set.typed(Type::Float).is_none() && set.typed(Type::Date).is_none())
                },
                |kind| kind == Type::Text,
            ),
            _ => true,
        };
        Ok(if is_text {
            self.test(&operands[0], self.check(comparison, values, want))
        } else {
            self.opaque(&operands, WhyOpaque::Pattern)
        })
    }
}

fn either(parts: Vec<Condition>) -> Condition {
    let listed = |part: &Condition| match (part, &parts[0]) {
        (Condition::Test(column, check), Condition::Test(first, like))
            if column.is(first) && check.wrappers == like.wrappers && check.comparison == Comparison::Equal =>
        {
            check.values.clone().filter(|set| set.points().is_some())
        }
        _ => None,
    };
    match (parts.len() >= LONG_OR)
        .then(|| parts.iter().map(listed).collect::<Option<Vec<_>>>())
        .flatten()
        .zip(parts.first())
    {
        Some((sets, Condition::Test(column, check))) => Condition::Test(
            column.clone(),
            Check { values: Some(ValueSet::union_of(sets.iter().map(|set| &**set)).into()), ..check.clone() },
        ),
        _ => Condition::joined(false, parts),
    }
}

/// Whether a WHERE clause marks an outer join with `(+)`, which `repair` spells as a collation.
pub fn has_outer_marker(expr: &Expr) -> bool {
    let is_marker =
        |expr: &Expr| matches!(expr, Expr::Collate { collation, .. } if collation.to_string() == "OUTER_JOIN");
    ast::visit_expressions(expr, |expr| {
        if is_marker(expr) { std::ops::ControlFlow::Break(()) } else { std::ops::ControlFlow::Continue(()) }
    })
    .is_break()
}
