//! Expressions and conditions, reduced to what matters for pruning.

use std::rc::Rc;

use itertools::Itertools;

use super::names::{TABLE_SUFFIX, same};
use super::transform::{Interval, Op};
use crate::model::{Barrier, Comparison, Effect, Name, Step, Type, Value, ValueSet, WhyOpaque, Wrapper};

/// A longer chain of functions around a column is not undone.
const MAX_LAYERS: usize = 16;

/// A column of one item of a FROM clause.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ColumnRef {
    /// `Source::id`.
    pub source: usize,
    pub name: Name,
    /// The dotted path to a field inside the column.
    pub field: Option<Name>,
    pub kind: Option<Type>,
    /// The catalog lacks it: either the catalog is out of date, or it is a variable that was declared elsewhere.
    pub stray: bool,
}

impl ColumnRef {
    pub fn new(source: usize, name: Name) -> Self {
        ColumnRef { source, name, field: None, kind: None, stray: false }
    }

    pub fn inside(mut self, path: Option<&Name>) -> Self {
        if let Some(path) = path {
            self.field = Some(self.field.map_or(path.clone(), |outer| format!("{outer}.{path}").into()));
            self.kind = None;
        }
        self
    }

    pub fn path(&self) -> Name {
        self.field.as_ref().map_or(self.name.clone(), |field| format!("{}.{field}", self.name).into())
    }

    pub fn is(&self, other: &ColumnRef) -> bool {
        self.source == other.source && self.name == other.name && self.field == other.field
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Constant {
    Null,
    Value(Value),
    /// The same for every row, but not known here: a bind parameter, or a function that is not folded.
    Unknown,
    Interval(Interval),
    List(Rc<[Constant]>),
    /// `GENERATE_ARRAY` of integers.
    Series {
        start: i64,
        end: i64,
        step: i64,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Term {
    Constant(Constant),
    /// A column inside functions that keep its order, innermost first.
    Column(ColumnRef, Vec<Layer>),
    Other(WhyOpaque),
    /// The result of an aggregate or a window function.
    Beyond(Barrier),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Layer {
    pub function: Name,
    pub ops: Vec<Op>,
}

impl Layer {
    fn wrapper(&self) -> Wrapper {
        let is_zone = |op: &Op| matches!(op, Op::ToLocal(_) | Op::FromLocal(_));
        let effect = match self.ops.iter().rfind(|op| !is_zone(op)) {
            Some(Op::Step(Step::ToDate) | Op::Parse(_)) => Effect::Cast(Type::Date),
            Some(Op::Step(Step::Truncate(unit))) => Effect::Truncate(*unit),
            Some(Op::Step(Step::DateNumber(unit))) => Effect::DateNumber(*unit),
            Some(Op::Step(Step::ToInt)) => Effect::Cast(Type::Int),
            Some(Op::Format(pattern)) => Effect::Format(pattern.clone()),
            Some(Op::ToNumber) => Effect::Cast(Type::Float),
            Some(Op::ToText) => Effect::Cast(Type::Text),
            None | Some(Op::ToTime | Op::FromEpoch { .. }) => Effect::Cast(Type::Timestamp),
            _ if self
                .ops
                .iter()
                .any(|op| matches!(op, Op::Shift(_) | Op::Since { .. } | Op::Step(Step::DateNumber(_)))) =>
            {
                Effect::Shift
            }
            Some(Op::Step(Step::Add(_) | Step::Multiply(_) | Step::Divide(_))) => Effect::Arithmetic,
            Some(_) => Effect::Round,
        };
        Wrapper { function: self.function.clone(), effect, zoned: self.ops.iter().any(is_zone) }
    }
}

impl Term {
    pub const UNKNOWN: Term = Term::Constant(Constant::Unknown);
    pub const OTHER: Term = Term::Other(WhyOpaque::Other);

    pub fn of(value: Option<Value>) -> Term {
        Term::Constant(value.map_or(Constant::Unknown, Constant::Value))
    }

    pub fn value(&self) -> Option<&Value> {
        if let Term::Constant(Constant::Value(value)) = self { Some(value) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = self.value()? { Some(text) } else { None }
    }

    pub fn int(&self) -> Option<i64> {
        if let Value::Int(n) = self.value()? { Some(*n) } else { None }
    }

    pub fn column(&self) -> Option<&ColumnRef> {
        if let Term::Column(column, _) = self { Some(column) } else { None }
    }

    pub fn bare(&self) -> Option<&ColumnRef> {
        match self {
            Term::Column(column, layers) if layers.is_empty() => Some(column),
            _ => None,
        }
    }

    pub fn kind(&self) -> Option<Type> {
        match self {
            Term::Column(column, layers) => {
                layers.iter().flat_map(|layer| &layer.ops).fold(column.kind, |kind, op| match op {
                    Op::Step(Step::ToDate) => Some(Type::Date),
                    Op::ToNumber
                    | Op::Step(Step::Divide(_) | Step::Add(Value::Float(_)) | Step::Multiply(Value::Float(_))) => {
                        Some(Type::Float)
                    }
                    Op::Step(Step::Floor | Step::Ceil | Step::Round | Step::TowardZero) => kind,
                    Op::Step(Step::Coalesce(_) | Step::AtLeast(_) | Step::AtMost(_) | Step::Truncate(_))
                        if kind != Some(Type::Date) =>
                    {
                        kind
                    }
                    Op::Step(Step::ToInt | Step::DateNumber(_) | Step::Bands(_)) | Op::Since { .. } => Some(Type::Int),
                    Op::Step(Step::Add(Value::Int(_)) | Step::Multiply(Value::Int(_))) => kind,
                    _ => None,
                })
            }
            _ => match self.value()? {
                Value::Int(_) => Some(Type::Int),
                Value::Float(_) => Some(Type::Float),
                Value::Date(_) => Some(Type::Date),
                Value::Time(_) => Some(Type::Timestamp),
                _ => None,
            },
        }
    }

    /// This term inside one more function.
    pub fn through(self, function: &str, ops: Vec<Op>) -> Term {
        match self {
            Term::Constant(Constant::Value(value)) => {
                Term::of(ops.iter().try_fold(value, |value, op| op.apply(&value)))
            }
            Term::Constant(Constant::Null) => self,
            Term::Constant(_) => Term::UNKNOWN,
            Term::Column(column, mut layers) if layers.len() < MAX_LAYERS => {
                layers.push(Layer { function: function.into(), ops });
                Term::Column(column, layers)
            }
            Term::Column(..) => Term::Other(WhyOpaque::Function(function.into())),
            other => other,
        }
    }

    /// The result of a function that is not understood.
    pub fn blurred(function: &str, arguments: &[Term]) -> Term {
        let telling = |term: &&Term| match term {
            Term::Beyond(_) => 0,
            Term::Other(WhyOpaque::Subquery) => 1,
            Term::Other(_) => 2,
            Term::Column(..) => 3,
            Term::Constant(_) => 4,
        };
        match arguments.iter().min_by_key(telling) {
            None | Some(Term::Constant(_)) => Term::UNKNOWN,
            Some(Term::Column(..)) => Term::Other(WhyOpaque::Function(function.into())),
            Some(other) => other.clone(),
        }
    }
}

/// A superset of the rows for which an expression is true.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Condition {
    And(Vec<Condition>),
    Or(Vec<Condition>),
    Test(ColumnRef, Check),
    Opaque(Vec<ColumnRef>, WhyOpaque),
    /// A condition on these columns that holds only beyond a barrier.
    Stopped(Vec<ColumnRef>, Barrier),
}

/// A `model::Test` without its column.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Check {
    pub comparison: Comparison,
    pub values: Option<Rc<ValueSet>>,
    pub wrappers: Vec<Wrapper>,
    pub carried: bool,
    /// Its constants come from the clock or a variable.
    pub moving: bool,
}

impl Check {
    pub fn new(comparison: Comparison, values: Option<ValueSet>) -> Check {
        Check { comparison, values: values.map(Rc::new), wrappers: Vec::new(), carried: false, moving: false }
    }

    /// The condition that `term`, which is computed from `columns`, passes this check.
    pub fn on(mut self, term: &Term, columns: &[ColumnRef]) -> Condition {
        match term {
            Term::Column(column, layers) => {
                for layer in layers.iter().rev() {
                    let hidden =
                        || Condition::Opaque(vec![column.clone()], WhyOpaque::Function(layer.function.clone()));
                    // Only a shard's suffix is sure to be padded with zeros, and so to sort as its date does.
                    if layer.ops.iter().any(|op| matches!(op, Op::Parse(_))) && !same(&column.name, TABLE_SUFFIX) {
                        return hidden();
                    }
                    let known = self.values.is_some();
                    let mut values = self.values.take().unwrap_or_default();
                    for op in layer.ops.iter().rev() {
                        let Some(inputs) = op.undo(&values) else { return hidden() };
                        values = Rc::new(inputs);
                    }
                    self.values = known.then_some(values);
                    self.wrappers.insert(0, layer.wrapper());
                }
                Condition::Test(column.clone(), self)
            }
            Term::Constant(Constant::Null) => self.values.map_or(Condition::NEVER, |set| Condition::fixed(set.null)),
            Term::Constant(Constant::Value(value)) => {
                let comparable = |set: &Rc<ValueSet>| set.ends().all(|end| same_family(end, value));
                self.values
                    .filter(comparable)
                    .map_or(Condition::UNSURE, |set| Condition::fixed(set.contains(Some(value))))
            }
            Term::Constant(_) => Condition::UNSURE,
            Term::Other(why) => Condition::opaque(columns, why.clone()),
            Term::Beyond(Barrier::Window) => Condition::Stopped(Vec::new(), Barrier::Window),
            Term::Beyond(barrier) => Condition::Stopped(columns.iter().unique().cloned().collect(), *barrier),
        }
    }
}

/// Whether two values compare here as they do in an engine, with no conversion.
pub fn same_family(a: &Value, b: &Value) -> bool {
    a.as_f64().and(b.as_f64()).is_some()
        || a.as_micros().and(b.as_micros()).is_some()
        || std::mem::discriminant(a) == std::mem::discriminant(b)
}

impl Condition {
    pub const ALWAYS: Condition = Condition::And(Vec::new());
    pub const NEVER: Condition = Condition::Or(Vec::new());
    /// Says nothing about any column, and may be true.
    pub const UNSURE: Condition = Condition::Opaque(Vec::new(), WhyOpaque::Other);

    pub fn fixed(holds: bool) -> Condition {
        if holds { Condition::ALWAYS } else { Condition::NEVER }
    }

    pub fn opaque(columns: &[ColumnRef], why: WhyOpaque) -> Condition {
        let columns: Vec<_> = columns.iter().unique().cloned().collect();
        let why = if columns.len() > 1 && matches!(why, WhyOpaque::Function(_)) { WhyOpaque::OtherColumn } else { why };
        Condition::Opaque(columns, why)
    }

    /// `parts` joined by AND or else by OR, flattened, with TRUE and FALSE worked in.
    pub fn joined(and: bool, parts: impl IntoIterator<Item = Condition>) -> Condition {
        let mut flat = Vec::new();
        for part in parts {
            match (part, and) {
                (Condition::And(inner), true) | (Condition::Or(inner), false) => flat.extend(inner),
                (Condition::And(inner) | Condition::Or(inner), _) if inner.is_empty() => return Condition::fixed(!and),
                (part, _) => flat.push(part),
            }
        }
        match (flat.len(), and) {
            (1, _) => flat.swap_remove(0),
            (_, true) => Condition::And(flat),
            (_, false) => Condition::Or(flat),
        }
    }

    pub fn conjuncts(&self) -> &[Condition] {
        if let Condition::And(parts) = self { parts } else { std::slice::from_ref(self) }
    }

    pub fn map(&self, leaf: &mut impl FnMut(&Condition) -> Condition) -> Condition {
        match self {
            Condition::And(parts) | Condition::Or(parts) => Condition::joined(
                matches!(self, Condition::And(_)),
                parts.iter().map(|part| part.map(leaf)).collect::<Vec<_>>(),
            ),
            _ => leaf(self),
        }
    }

    pub fn any_leaf(&self, wanted: &mut impl FnMut(&Condition) -> bool) -> bool {
        match self {
            Condition::And(parts) | Condition::Or(parts) => parts.iter().any(|part| part.any_leaf(wanted)),
            leaf => wanted(leaf),
        }
    }

    pub fn leaves(&self) -> usize {
        match self {
            Condition::And(parts) | Condition::Or(parts) => parts.iter().map(Condition::leaves).sum(),
            _ => 1,
        }
    }

    /// The columns that a leaf names.
    pub fn columns(&self) -> &[ColumnRef] {
        match self {
            Condition::Test(column, _) => std::slice::from_ref(column),
            Condition::Opaque(columns, _) | Condition::Stopped(columns, _) => columns,
            Condition::And(_) | Condition::Or(_) => &[],
        }
    }

    pub fn stopped(&self, barrier: Barrier) -> Condition {
        self.map(&mut |leaf| match leaf {
            Condition::Stopped(..) => leaf.clone(),
            _ => Condition::Stopped(leaf.columns().to_vec(), barrier),
        })
    }
}
