//! An exported value in a form that does not depend on the file format, and sums of such values.

use std::fmt;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::model::Value;

/// Decimals up to this scale are compared and added exactly. Longer ones are taken for floats.
const SCALE: usize = 9;
/// With `SCALE` more, these fit an `i128`. A longer integer is compared as text.
const MOST_WHOLE_DIGITS: usize = 29;
/// Of a float, so that 0.1 + 0.2 is 0.3.
const DIGITS: i32 = 12;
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
        // Java writes a decimal zero as `0E-18`.
        let is_code = whole.len() > 1 && whole.starts_with('0') && !whole.starts_with("0E-");
        if is_code || !whole.starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let fraction = if digits(fraction) { fraction.trim_end_matches('0') } else { fraction };
        if digits(whole) && digits(fraction) && fraction.len() <= SCALE {
            if whole.len() > MOST_WHOLE_DIGITS {
                return None;
            }
            let append = |size: i128, digit: u8| size * 10 + i128::from(digit - b'0');
            let size = fraction.bytes().fold(whole.bytes().fold(0, append), append);
            let size = size * i128::from(10_u32.pow((SCALE - fraction.len()) as u32));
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
            Number::Float(x) => format!("{x:.*e}", DIGITS as usize - 1).parse::<f64>().unwrap_or(x).fmt(f),
        }
    }
}

/// One hash for `1.50` and `1.5`, and for `2025-01-01T00:00:00Z` and `2025-01-01 00:00:00 UTC`.
/// A key's floats are never rounded, so that two keys stay two.
pub fn hash(text: &str, number: Option<Number>, is_key: bool, seed: u64) -> u64 {
    let of = |kind: u64, value: i128| xxh3_64_with_seed(&value.to_le_bytes(), seed ^ kind);
    match number {
        Some(Number::Exact(units)) => of(1, units),
        Some(Number::Float(x)) if !is_key => {
            let (digits, exponent) = rounded(x);
            let scale = u32::try_from(exponent + SCALE as i32).ok().and_then(|power| 10_i128.checked_pow(power));
            match scale.and_then(|scale| scale.checked_mul(digits.into())) {
                Some(units) => of(1, units),
                None => of(2, i128::from(digits) << 32 | i128::from(exponent as u32)),
            }
        }
        None if let Some(micros) = time(text) => of(3, micros.into()),
        _ => xxh3_64_with_seed(text.as_bytes(), seed),
    }
}

/// A float as its leading digits, with no zeros at their end, times a power of ten.
fn rounded(x: f64) -> (i64, i32) {
    if x == 0.0 {
        return (0, 0);
    }
    let mut exponent = x.abs().log10().floor() as i32 + 1 - DIGITS;
    // In two steps, since one power could overflow.
    let mut digits = (x * 10_f64.powi(-exponent / 2) * 10_f64.powi(exponent / 2 - exponent)).round() as i64;
    while digits != 0 && digits % 10 == 0 {
        (digits, exponent) = (digits / 10, exponent + 1);
    }
    (digits, exponent)
}

fn time(text: &str) -> Option<i64> {
    let may_be = matches!(text.as_bytes(), [b'0'..=b'9', _, _, _, b'-', _, _, _, _, _, _, ..]);
    if may_be && !has_nanoseconds(text) { Value::parse_temporal(text)?.as_micros() } else { None }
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

    pub fn merge(&mut self, other: &Sum) {
        self.add(Number::Exact(other.exact));
        self.float += other.float;
        self.size += other.size;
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
            ("0.9999999999999999", "1", true),
            ("1.2345678901234567e-300", "1.2345678901234e-300", true),
            ("0E-18", "0", true),
            ("1.00000000001e-300", "1.00000000002e-300", false),
            ("1e300", "1e301", false),
            ("1e-10", "-1e-10", false),
            ("100000000000000000000000000000001", "100000000000000000000000000000002", false),
            ("007", "7", false),
            ("-0.5", "0.5", false),
            ("9007199254740993", "9007199254740992", false),
            ("12345678901234.01", "12345678901234.02", false),
            ("2025-01-01 10:00:00.000000001", "2025-01-01 10:00:00", false),
        ];
        for (a, b, same) in cases {
            let form = |text| hash(text, Number::parse(text), false, 7);
            assert_eq!(form(a) == form(b), same, "{a} and {b}");
        }
    }
}
