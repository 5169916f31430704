//! An exported value in a form that does not depend on the file format, and sums of such values.

use std::borrow::Cow;
use std::fmt;

use crate::model::Value;

/// Decimals up to this scale are compared and added exactly. Longer ones are taken for floats.
const SCALE: usize = 9;
/// Floats agree to about this share, since the order of additions moves their last digits.
const TOLERANCE: f64 = 1e-9;

#[derive(Clone, Copy)]
pub enum Number {
    /// In units of the last place of `SCALE`.
    Exact(i128),
    Float(f64),
}

impl Number {
    /// A leading zero makes a code, not a number: `007` is not `7`.
    pub fn parse(text: &str) -> Option<Number> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        if !whole.starts_with(|c: char| c.is_ascii_digit()) || whole.len() > 1 && whole.starts_with('0') {
            return None;
        }
        let fraction = if digits(fraction) { fraction.trim_end_matches('0') } else { fraction };
        if digits(whole) && digits(fraction) && fraction.len() <= SCALE {
            let units = fraction.parse().unwrap_or(0) * 10_i128.pow((SCALE - fraction.len()) as u32);
            let size = whole.parse::<i128>().ok()?.checked_mul(10_i128.pow(SCALE as u32))?.checked_add(units)?;
            return Some(Number::Exact(if unsigned.len() < text.len() { -size } else { size }));
        }
        text.parse().ok().filter(|x: &f64| x.is_finite()).map(Number::Float)
    }

    fn as_f64(self) -> f64 {
        match self {
            Number::Exact(units) => units as f64 / 10_f64.powi(SCALE as i32),
            Number::Float(x) => x,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Number::Exact(units) => {
                let digits = format!("{:01$}", units.unsigned_abs(), SCALE + 1);
                let (whole, fraction) = digits.split_at(digits.len() - SCALE);
                let text = format!("{}{whole}.{fraction}", if units < 0 { "-" } else { "" });
                f.write_str(text.trim_end_matches('0').trim_end_matches('.'))
            }
            // Twelve digits: 0.1 + 0.2 prints as 0.3.
            Number::Float(x) => format!("{x:.11e}").parse::<f64>().unwrap_or(x).fmt(f),
        }
    }
}

/// One spelling for `1.50` and `1.5`, and for `2025-01-01T00:00:00Z` and `2025-01-01 00:00:00 UTC`.
/// A key's floats are never rounded, so that two keys stay two.
pub fn canonical(text: &str, number: Option<Number>, is_key: bool) -> Cow<'_, str> {
    match number {
        Some(Number::Float(_)) if is_key => text.into(),
        Some(Number::Exact(_)) if !text.contains('.') => text.into(),
        Some(number) => number.to_string().into(),
        None if text.len() > 10 && text.as_bytes()[4] == b'-' && !has_nanoseconds(text) => {
            Value::parse_temporal(text).map_or(text.into(), |time| time.to_string().into())
        }
        None => text.into(),
    }
}

/// A `Value` would drop them.
fn has_nanoseconds(time: &str) -> bool {
    let fraction = time.split_once('.').map_or("", |(_, fraction)| fraction);
    fraction.bytes().take_while(u8::is_ascii_digit).skip(6).any(|digit| digit != b'0')
}

#[derive(Clone, Copy, Default)]
pub struct Sum {
    exact: i128,
    float: f64,
    /// The sum of the floats' sizes, which bounds their rounding error.
    size: f64,
}

impl Sum {
    pub fn add(&mut self, number: Number) {
        match number {
            Number::Exact(units) if let Some(sum) = self.exact.checked_add(units) => self.exact = sum,
            _ => {
                self.float += number.as_f64();
                self.size += number.as_f64().abs();
            }
        }
    }

    pub fn value(&self) -> Number {
        let exact = Number::Exact(self.exact);
        if self.size == 0.0 { exact } else { Number::Float(exact.as_f64() + self.float) }
    }

    pub fn agrees_with(&self, other: &Sum) -> bool {
        match (self.value(), other.value()) {
            (Number::Exact(a), Number::Exact(b)) => a == b,
            (a, b) => (a.as_f64() - b.as_f64()).abs() <= TOLERANCE * self.size.max(other.size).max(a.as_f64().abs()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_value_agree_and_others_do_not() {
        let cases = [
            ("1.50", "1.5", true),
            ("2", "2.0", true),
            ("1e3", "1000", true),
            ("1.0e10", "10000000000", true),
            ("0.30000000000000004", "0.3", true),
            ("2025-01-01T10:00:00Z", "2025-01-01 10:00:00.000 UTC", true),
            ("007", "7", false),
            ("-0.5", "0.5", false),
            ("9007199254740993", "9007199254740992", false),
            ("12345678901234.01", "12345678901234.02", false),
            ("2025-01-01 10:00:00.000000001", "2025-01-01 10:00:00", false),
        ];
        for (a, b, same) in cases {
            let form = |text| canonical(text, Number::parse(text), false);
            assert_eq!(form(a) == form(b), same, "{a} and {b}");
        }
    }
}
