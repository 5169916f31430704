//! Figures as people read them.

/// `1,234,567`.
pub fn count(n: f64) -> String {
    let digits = format!("{:.0}", n.abs());
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if n <= -0.5 { "-" } else { "" }, groups.join(","))
}

/// `1 query`, `2 queries`.
pub fn counted(n: f64, one: &str, many: &str) -> String {
    format!("{} {}", count(n), if n.round() == 1.0 { one } else { many })
}

/// `2.98 GiB`.
pub fn bytes(size: f64) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let power = ((size.abs().max(1.0).log2() / 10.0) as usize).min(UNITS.len() - 1);
    let scaled = size / 1024_f64.powi(power as i32);
    format!("{} {}", if power == 0 { count(size) } else { three_digits(scaled) }, UNITS[power])
}

/// `13%` for 0.13. A share that is not nothing or everything never prints as 0% or 100%.
pub fn percent(share: f64) -> String {
    match share.abs() * 100.0 {
        0.0 => "0%".into(),
        size if size < 0.1 => "<0.1%".into(),
        size if (99.95..100.0).contains(&size) => format!("{}%", 99.9_f64.copysign(share)),
        size if size < 9.95 || (99.0..100.0).contains(&size) => format!("{:.1}%", share * 100.0),
        _ => format!("{}%", count(share * 100.0)),
    }
}

/// `$1,240`, `$3.10`.
pub fn money(amount: f64) -> String {
    let sign = if amount <= -0.005 { "-" } else { "" };
    match amount.abs() {
        size if size >= 100.0 => format!("{sign}${}", count(size)),
        size => format!("{sign}${size:.2}"),
    }
}

/// `340 ms`, `12.5 s`, `3.20 h`.
pub fn duration(seconds: f64) -> String {
    match seconds.abs() {
        size if size < 1.0 => format!("{} ms", count(seconds * 1000.0)),
        size if size < 120.0 => format!("{} s", three_digits(seconds)),
        size if size < 7200.0 => format!("{} min", three_digits(seconds / 60.0)),
        _ => format!("{} h", three_digits(seconds / 3600.0)),
    }
}

pub fn three_digits(n: f64) -> String {
    match n.abs() {
        size if size < 9.995 => format!("{n:.2}"),
        size if size < 99.95 => format!("{n:.1}"),
        _ => count(n),
    }
}
