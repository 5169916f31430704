//! Column types and the values that filters compare with. NULL is `Option::None`.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub const MICROS_PER_DAY: i64 = 86_400_000_000;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    Bool,
    Int,
    Float,
    /// Held as a `Value::Float`.
    Decimal,
    Text,
    Date,
    /// An instant.
    Timestamp,
    /// A date and time with no zone, held as if it were UTC.
    DateTime,
    /// Arrays, JSON, bytes and the like: they take space and have no useful order.
    Other,
}

impl Type {
    pub fn is_temporal(self) -> bool {
        matches!(self, Type::Date | Type::Timestamp | Type::DateTime)
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Type::Int | Type::Float | Type::Decimal)
    }
}

/// Totally ordered: numbers compare with numbers and dates with times, and NaN comes after infinity.
#[derive(Debug, Clone)]
pub enum Value {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Arc<str>),
    /// Days since 1970-01-01.
    Date(i32),
    /// Microseconds since 1970-01-01 00:00 UTC.
    Time(i64),
}

impl Value {
    pub fn text(text: &str) -> Value {
        Value::Text(text.into())
    }

    pub fn from_date(date: Date) -> Value {
        Value::Date((date.duration_since(EPOCH.date()).as_hours() / 24) as i32)
    }

    pub fn from_civil(time: DateTime) -> Value {
        Value::Time(time.duration_since(EPOCH).as_micros() as i64)
    }

    /// Reads an ISO date or time as SQL literals spell them; a time with no offset is UTC.
    pub fn parse_temporal(text: &str) -> Option<Value> {
        let text = text.trim().trim_end_matches("UTC").trim_end();
        if text.len() <= 10 {
            let mut parts = text.split('-');
            let year = parts.next().filter(|year| year.len() == 4)?.parse().ok()?;
            let date = Date::new(year, parts.next()?.parse().ok()?, parts.next()?.parse().ok()?).ok()?;
            return parts.next().is_none().then(|| Value::from_date(date));
        }
        let spaced = text.rsplit_once(' ').filter(|(_, offset)| offset.starts_with(['+', '-']));
        let joined = spaced.map(|(time, offset)| [time, offset].concat());
        let pieces = jiff::fmt::temporal::Pieces::parse(joined.as_deref().unwrap_or(text)).ok()?;
        let civil = pieces.date().to_datetime(pieces.time()?);
        let instant = pieces.to_numeric_offset().unwrap_or(Offset::UTC).to_timestamp(civil);
        Some(instant.map_or(Value::from_civil(civil), Value::from))
    }

    pub fn is_nan(&self) -> bool {
        matches!(self, Value::Float(x) if x.is_nan())
    }

    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Value::Int(n) => Some(n as f64),
            Value::Float(x) => Some(x),
            _ => None,
        }
    }

    pub fn as_micros(&self) -> Option<i64> {
        match *self {
            Value::Date(days) => Some(i64::from(days).saturating_mul(MICROS_PER_DAY)),
            Value::Time(micros) => Some(micros),
            _ => None,
        }
    }

    pub fn as_civil(&self) -> Option<DateTime> {
        EPOCH.checked_add(SignedDuration::from_micros(self.as_micros()?)).ok()
    }

    /// This constant as an engine reads it beside a column of type `kind`, or `None` where that is not known.
    /// Nothing is rounded: 2.5 stays 2.5 beside an integer, and noon stays noon beside a date.
    pub fn comparable_with(&self, kind: Type) -> Option<Value> {
        match (self, kind) {
            (Value::Bool(_), Type::Bool) | (Value::Text(_), Type::Text) => Some(self.clone()),
            (Value::Int(_) | Value::Float(_), _) if kind.is_numeric() => Some(self.clone()),
            (Value::Date(_) | Value::Time(_), _) if kind.is_temporal() => Some(self.clone()),
            (Value::Text(text), Type::Date) => Value::parse_temporal(text).filter(|value| {
                // Engines disagree on whether a time of day in the text is cut off or compared.
                value.as_micros().is_some_and(|micros| micros % MICROS_PER_DAY == 0)
            }),
            (Value::Text(text), _) if kind.is_temporal() => Value::parse_temporal(text),
            (Value::Text(text), _) if kind.is_numeric() => {
                text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::Float)).ok()
            }
            (Value::Text(text), Type::Bool) => text.to_ascii_lowercase().parse().ok().map(Value::Bool),
            (Value::Int(n @ (0 | 1)), Type::Bool) => Some(Value::Bool(*n == 1)),
            _ => None,
        }
    }

    /// A cheap first key for sorting: a smaller hint means a smaller value, and equal hints say nothing.
    pub fn rank_hint(&self) -> u64 {
        let of_number = |number: f64| {
            let bits = if number.is_nan() { f64::INFINITY } else { number + 0.0 }.to_bits();
            if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }
        };
        let within_family = match self {
            Value::Text(text) => text.bytes().chain([0; 8]).take(8).fold(0, |bits, byte| bits << 8 | u64::from(byte)),
            other => other.as_f64().or(other.as_micros().map(|micros| micros as f64)).map_or(0, of_number),
        };
        u64::from(self.family()) << 62 | within_family >> 2
    }

    fn family(&self) -> u8 {
        match self {
            Value::Bool(_) => 0,
            Value::Int(_) | Value::Float(_) => 1,
            Value::Date(_) | Value::Time(_) => 2,
            Value::Text(_) => 3,
        }
    }
}

impl From<Timestamp> for Value {
    fn from(instant: Timestamp) -> Self {
        Value::Time(instant.as_microsecond())
    }
}

#[inline]
fn compare_floats(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
            (Value::Int(a), Value::Int(b)) => a.cmp(b),
            (Value::Float(a), Value::Float(b)) => compare_floats(*a, *b),
            // Past 2^53 several integers share one float, so a tie is settled exactly.
            (Value::Int(a), Value::Float(b)) => compare_floats(*a as f64, *b).then(i128::from(*a).cmp(&(*b as i128))),
            (Value::Float(_), Value::Int(_)) => other.cmp(self).reverse(),
            (Value::Text(a), Value::Text(b)) => a.cmp(b),
            _ => self.family().cmp(&other.family()).then(self.as_micros().cmp(&other.as_micros())),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Value::Bool(flag) => flag.hash(state),
            Value::Int(n) => n.hash(state),
            Value::Float(x) if x.is_nan() => 0.hash(state),
            Value::Float(x) if x.fract() == 0.0 => (*x as i64).hash(state),
            Value::Float(x) => x.to_bits().hash(state),
            Value::Text(text) => text.hash(state),
            Value::Date(_) | Value::Time(_) => self.as_micros().hash(state),
        }
    }
}

/// The bare value, with no quotes: for reports. SQL literals are the engine's to spell.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self, self.as_civil()) {
            (Value::Bool(flag), _) => flag.fmt(f),
            (Value::Float(x), _) => x.fmt(f),
            (Value::Text(text), _) => text.fmt(f),
            (Value::Date(_), Some(civil)) => civil.date().fmt(f),
            (Value::Time(_), Some(civil)) => write!(f, "{} {}", civil.date(), civil.time()),
            (Value::Date(days), None) => days.fmt(f),
            (Value::Int(n) | Value::Time(n), _) => n.fmt(f),
        }
    }
}
