//! A key's value for a row.

use super::calendar::period_start;
use crate::model::{KeyExpr, MICROS_PER_DAY, Step, Table, Type, Unit, Value};

/// The one partition that holds the integers outside `Step::Ranges`.
pub(super) const OUT_OF_RANGE: Value = Value::Int(i64::MIN);

pub fn evaluate(expr: &KeyExpr, row: &impl Fn(&str) -> Option<Value>) -> Option<Value> {
    match expr {
        KeyExpr::Column(name) => row(name),
        KeyExpr::Constant(value) => value.clone(),
        KeyExpr::Apply(step, inner) => apply(step, evaluate(inner, row).as_ref()),
        KeyExpr::Case { arms, otherwise } => {
            evaluate(arms.iter().find(|(when, _)| when.admits(row)).map_or(otherwise, |(_, then)| then), row)
        }
        KeyExpr::Unknown { .. } => None,
    }
}

/// Whether `evaluate` can compute every part of the key.
pub fn is_known(expr: &KeyExpr) -> bool {
    match expr {
        KeyExpr::Column(_) | KeyExpr::Constant(_) => true,
        KeyExpr::Apply(_, inner) => is_known(inner),
        KeyExpr::Case { arms, otherwise } => arms.iter().all(|(_, then)| is_known(then)) && is_known(otherwise),
        KeyExpr::Unknown { .. } => false,
    }
}

/// `None` for NULL, and for a value that the step cannot take.
pub fn apply(step: &Step, value: Option<&Value>) -> Option<Value> {
    let Some(value) = value else {
        return if let Step::Coalesce(fallback) = step { Some(fallback.clone()) } else { None };
    };
    let whole = |round: fn(f64) -> f64| match value {
        Value::Float(x) => Some(Value::Float(round(*x))),
        _ => integer(value).map(Value::Int),
    };
    let arithmetic = |other: &Value, exact: fn(i64, i64) -> Option<i64>, float: fn(f64, f64) -> f64| {
        let exactly = integer(value).zip(integer(other)).and_then(|(a, b)| exact(a, b)).map(Value::Int);
        exactly.or_else(|| Some(Value::Float(float(value.as_f64()?, other.as_f64()?))))
    };
    match step {
        Step::Truncate(unit) => period_start(value, *unit),
        Step::ToDate => i32::try_from(value.as_micros()?.div_euclid(MICROS_PER_DAY)).ok().map(Value::Date),
        Step::DateNumber(unit) => {
            let civil = value.as_civil()?;
            let day = i64::from(civil.year()) * 10_000 + i64::from(civil.month()) * 100 + i64::from(civil.day());
            Some(Value::Int(match unit {
                Unit::Year => day / 10_000,
                Unit::Month => day / 100,
                _ => day,
            }))
        }
        Step::Add(term) => arithmetic(term, i64::checked_add, |a, b| a + b),
        Step::Multiply(factor) => arithmetic(factor, i64::checked_mul, |a, b| a * b),
        Step::Divide(divisor) => arithmetic(divisor, |_, _| None, |a, b| a / b),
        Step::Floor => whole(f64::floor),
        Step::Ceil => whole(f64::ceil),
        Step::Round => whole(f64::round),
        Step::TowardZero => whole(f64::trunc),
        Step::ToInt => match value {
            Value::Float(x) => (x.abs() < 9e18).then_some(Value::Int(*x as i64)),
            Value::Bool(flag) => Some(Value::Int(i64::from(*flag))),
            _ => integer(value).map(Value::Int),
        },
        Step::Multiple(width) => {
            integer(value).and_then(|n| n.checked_sub(n.checked_rem_euclid(*width)?)).map(Value::Int)
        }
        Step::Ranges { start, end, step } => match integer(value)? {
            n if (*start..*end).contains(&n) => Some(Value::Int(n - n.checked_sub(*start)?.checked_rem(*step)?)),
            _ => Some(OUT_OF_RANGE),
        },
        Step::Bands(edges) => (!value.is_nan()).then(|| Value::Int(edges.partition_point(|edge| edge <= value) as i64)),
        Step::Letter(letters) => {
            letters.chars().nth(usize::try_from(integer(value)?).ok()?).map(|c| Value::text(&c.to_string()))
        }
        Step::Prefix(length) => match value {
            Value::Text(text) => Some(Value::text(&text.chars().take(*length).collect::<String>())),
            _ => None,
        },
        Step::Hash(buckets) => iceberg_bucket(value, *buckets),
        Step::AtLeast(_) | Step::AtMost(_) if value.is_nan() => Some(value.clone()),
        Step::AtLeast(least) => Some(value.max(least).clone()),
        Step::AtMost(most) => Some(value.min(most).clone()),
        Step::Coalesce(_) => Some(value.clone()),
    }
}

fn integer(value: &Value) -> Option<i64> {
    if let Value::Int(n) = value { Some(*n) } else { None }
}

fn iceberg_bucket(value: &Value, buckets: u32) -> Option<Value> {
    let bytes = match value {
        Value::Int(n) | Value::Time(n) => n.to_le_bytes().to_vec(),
        Value::Date(days) => i64::from(*days).to_le_bytes().to_vec(),
        Value::Text(text) => text.as_bytes().to_vec(),
        Value::Bool(_) | Value::Float(_) => return None,
    };
    let hash = murmur3::murmur3_32(&mut &bytes[..], 0).ok()? & i32::MAX as u32;
    hash.checked_rem(buckets).map(|bucket| Value::Int(bucket.into()))
}

pub fn result_type(expr: &KeyExpr, table: &Table) -> Type {
    match expr {
        KeyExpr::Column(name) => table.column(name).map_or(Type::Other, |column| column.kind),
        KeyExpr::Constant(Some(Value::Bool(_))) => Type::Bool,
        KeyExpr::Constant(Some(Value::Int(_))) => Type::Int,
        KeyExpr::Constant(Some(Value::Float(_))) => Type::Float,
        KeyExpr::Constant(Some(Value::Text(_))) => Type::Text,
        KeyExpr::Constant(Some(Value::Date(_))) => Type::Date,
        KeyExpr::Constant(Some(Value::Time(_))) => Type::Timestamp,
        KeyExpr::Constant(None) | KeyExpr::Unknown { .. } => Type::Other,
        KeyExpr::Case { arms, otherwise } => {
            let results = arms.iter().map(|(_, then)| then).chain([&**otherwise]);
            let kinds = results.map(|result| result_type(result, table)).filter(|&kind| kind != Type::Other);
            kinds.reduce(|kind, next| if kind == Type::Int { next } else { kind }).unwrap_or(Type::Other)
        }
        KeyExpr::Apply(step, inner) => match (step, result_type(inner, table)) {
            (Step::ToDate, _) => Type::Date,
            (Step::DateNumber(_) | Step::ToInt | Step::Bands(_) | Step::Hash(_), _) => Type::Int,
            (Step::Letter(_), _) => Type::Text,
            (Step::Divide(_) | Step::Add(Value::Float(_)) | Step::Multiply(Value::Float(_)), Type::Int) => Type::Float,
            (_, kind) => kind,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The hashes are those of the Iceberg specification, appendix B.
    #[test]
    fn iceberg_transforms_match_the_specification() {
        let date = Value::parse_temporal("2017-11-16").unwrap();
        for (value, hash) in
            [(Value::Int(34), 2_017_239_379_i32), (Value::text("iceberg"), 1_210_000_089), (date, -653_330_422)]
        {
            assert_eq!(apply(&Step::Hash(1000), Some(&value)), Some(Value::Int(i64::from(hash & i32::MAX) % 1000)));
        }
        assert_eq!(apply(&Step::Multiple(10), Some(&Value::Int(-1))), Some(Value::Int(-10)));
    }
}
