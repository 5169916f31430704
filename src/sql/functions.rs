//! What each dialect's functions and operators do.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::term::{Constant, Term};
use super::transform::{Interval, Op, SECOND, temporal};
use crate::keys;
use crate::model::Dialect::{self, BigQuery, ClickHouse, Databricks, Redshift, Snowflake, Trino};
use crate::model::{MICROS_PER_DAY, Step, Type, Unit, Value};

const DAY: Interval = Interval { months: 0, micros: MICROS_PER_DAY };
const TO_DATE: Op = Op::Step(Step::ToDate);
const MAX_GENERATED: usize = 10_000;

pub fn is_aggregate(name: &str) -> bool {
    const NAMES: &[&str] = &[
        "SUM",
        "COUNT",
        "MIN",
        "MAX",
        "AVG",
        "ANY_VALUE",
        "COUNTIF",
        "COUNT_IF",
        "SUMIF",
        "AVGIF",
        "MINIF",
        "MAXIF",
        "MEDIAN",
        "MODE",
        "LISTAGG",
        "MAX_BY",
        "MIN_BY",
        "ARGMAX",
        "ARGMIN",
        "ANY",
        "ANYLAST",
        "ARBITRARY",
        "FIRST",
        "LAST",
        "CORR",
        "VARIANCE",
        "GROUPING",
        "EVERY",
    ];
    const STARTS: &[&str] = &[
        "APPROX",
        "STDDEV",
        "VAR_",
        "COVAR",
        "PERCENTILE",
        "QUANTILE",
        "UNIQ",
        "LOGICAL_",
        "BOOL_",
        "COLLECT_",
        "GROUPARRAY",
        "GROUPUNIQ",
        "HLL",
        "TOPK",
        "REGR_",
    ];
    NAMES.contains(&name) || name.ends_with("_AGG") || STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether the result differs from row to row even when the arguments do not.
pub fn is_volatile(name: &str) -> bool {
    [
        "RAND",
        "UUID",
        "GENERATE_UUID",
        "GENERATEUUID",
        "SEQ",
        "ROWNUM",
        "MONOTONICALLY",
        "UNIFORM",
        "NEXTVAL",
        "INPUT_FILE",
    ]
    .iter()
    .any(|start| name.starts_with(start))
}

pub fn reads_clock(name: &str) -> bool {
    name.starts_with("CURRENT_")
        || ["CURDATE", "TODAY", "YESTERDAY", "NOW", "NOW64", "GETDATE", "SYSDATE", "LOCALTIMESTAMP", "SYSTIMESTAMP"]
            .contains(&name)
}

/// Whether the function turns one row into any number of them.
pub fn multiplies_rows(name: &str) -> bool {
    ["EXPLODE", "POSEXPLODE", "INLINE", "STACK", "ARRAYJOIN"].iter().any(|start| name.starts_with(start))
}

/// Which argument is a bare word such as `DAY`, and not a column.
pub fn date_part_position(name: &str, count: usize, dialect: Dialect) -> Option<usize> {
    match (name, dialect) {
        ("DATE_TRUNC" | "TIMESTAMP_TRUNC" | "DATETIME_TRUNC" | "TIME_TRUNC", BigQuery) | ("LAST_DAY", _) => Some(1),
        ("DATE_DIFF" | "TIMESTAMP_DIFF" | "DATETIME_DIFF" | "TIME_DIFF", BigQuery) => Some(2),
        ("DATE_TRUNC" | "DATE_PART" | "DATEPART" | "PGDATE_PART", _) => Some(0),
        ("DATEADD" | "DATE_ADD" | "TIMESTAMPADD" | "TIMEADD" | "DATE_SUB" | "DATESUB", _) if count == 3 => Some(0),
        ("DATEDIFF" | "DATE_DIFF" | "TIMESTAMPDIFF" | "TIMEDIFF", _) if count >= 3 => Some(0),
        _ => None,
    }
}

/// The calendar period and the length that a word such as `days` or `mm` names.
fn date_part(word: &str, dialect: Dialect) -> Option<(Option<Unit>, Interval)> {
    let word = word.to_ascii_uppercase();
    let micros = |unit, micros| Some((unit, Interval { months: 0, micros }));
    let months = |unit, months| Some((Some(unit), Interval { months, micros: 0 }));
    match if word.len() > 2 { word.trim_end_matches('S') } else { &word } {
        "MICROSECOND" | "US" => micros(None, 1),
        "MILLISECOND" | "MS" => micros(None, 1000),
        "SECOND" | "SEC" | "S" => micros(None, SECOND),
        "MINUTE" | "MIN" | "MI" | "M" => micros(Some(Unit::Minute), 60 * SECOND),
        "HOUR" | "HR" | "HH" | "H" => micros(Some(Unit::Hour), 3600 * SECOND),
        "DAY" | "DD" | "D" => micros(Some(Unit::Day), MICROS_PER_DAY),
        "WEEK" | "WEEK(SUNDAY)" if dialect == BigQuery => micros(Some(Unit::SundayWeek), 7 * MICROS_PER_DAY),
        "WEEK" | "WK" | "W" | "ISOWEEK" | "WEEK(MONDAY)" => micros(Some(Unit::Week), 7 * MICROS_PER_DAY),
        "MONTH" | "MON" | "MM" => months(Unit::Month, 1),
        "QUARTER" | "QTR" | "Q" => months(Unit::Quarter, 3),
        "YEAR" | "YR" | "YYYY" | "YY" | "Y" => months(Unit::Year, 12),
        _ => None,
    }
}

/// `INTERVAL 3 DAY`, `INTERVAL '3' DAY` or `INTERVAL '1 month 3 days'`.
pub fn interval(amount: &Value, part: Option<&str>, dialect: Dialect) -> Option<Interval> {
    let text = format!("{amount} {}", part.unwrap_or_default()).replace(',', " ");
    let words: Vec<_> = text.split_whitespace().collect();
    words.chunks(2).try_fold(Interval::default(), |sum, pair| {
        let more = date_part(pair.get(1)?, dialect)?.1.times(pair[0].parse().ok()?)?;
        Some(Interval { months: sum.months.checked_add(more.months)?, micros: sum.micros.checked_add(more.micros)? })
    })
}

pub fn zone(term: &Term) -> Option<TimeZone> {
    let name = term.text()?;
    if !name.starts_with(['+', '-']) {
        return TimeZone::get(name).ok();
    }
    let (hours, minutes) = name[1..].split_once(':').unwrap_or((&name[1..], "0"));
    let seconds = i32::from(hours.parse::<u8>().ok()?) * 3600 + i32::from(minutes.parse::<u8>().ok()?) * 60;
    Offset::from_seconds(if name.starts_with('-') { -seconds } else { seconds }).ok().map(TimeZone::fixed)
}

/// A pattern such as `YYYY-MM-DD` or `yyyyMMdd`, as `strftime` spells it.
fn pattern(term: &Term, dialect: Dialect) -> Option<crate::model::Name> {
    let text = term.text()?;
    let fields: &[(&str, &str)] = match dialect {
        _ if text.contains('%') => {
            // `%M` is a month's name in some engines, and other letters differ too.
            let known = if dialect == BigQuery { "YymdHMSFT" } else { "YymdHFT" };
            return text.split('%').skip(1).all(|field| field.starts_with(|c| known.contains(c))).then(|| text.into());
        }
        Snowflake | Redshift => {
            &[("YYYY", "%Y"), ("MM", "%m"), ("DD", "%d"), ("HH24", "%H"), ("MI", "%M"), ("SS", "%S")]
        }
        _ => &[("yyyy", "%Y"), ("MM", "%m"), ("dd", "%d"), ("HH", "%H"), ("mm", "%M"), ("ss", "%S")],
    };
    let mut rest = &*if matches!(dialect, Snowflake | Redshift) { text.to_ascii_uppercase() } else { text.into() };
    let mut spelled = String::new();
    while !rest.is_empty() {
        let mark = rest.starts_with(['-', '/', ':', ' ', '_']).then(|| (&rest[..1], &rest[..1]));
        let (from, to) = fields.iter().copied().find(|(from, _)| rest.starts_with(from)).or(mark)?;
        spelled += to;
        rest = &rest[from.len()..];
    }
    Some(spelled.into())
}

/// The steps of a cast to `kind`.
pub fn cast(kind: Type, dialect: Dialect) -> Option<Vec<Op>> {
    let rounding = if matches!(dialect, Databricks | ClickHouse) { Step::TowardZero } else { Step::Round };
    match kind {
        Type::Date => Some(vec![TO_DATE]),
        Type::Timestamp | Type::DateTime => Some(vec![Op::ToTime]),
        Type::Int => Some(vec![Op::Step(rounding), Op::Step(Step::ToInt)]),
        Type::Float => Some(vec![Op::ToNumber]),
        Type::Text => Some(vec![Op::ToText]),
        Type::Decimal | Type::Bool | Type::Other => None,
    }
}

/// The result of calling `name`, which is in upper case.
pub fn call(name: &str, mut arguments: Vec<Term>, dialect: Dialect, now: Option<Timestamp>) -> Term {
    if let Some((subject, ops)) =
        on_one_value(name, &arguments, dialect).or_else(|| bucketing(name, &arguments, dialect))
    {
        return arguments.swap_remove(subject).through(name, ops);
    }
    let are_constants = arguments.iter().all(|argument| matches!(argument, Term::Constant(_)));
    let folded = are_constants.then(|| on_constants(name, &arguments, dialect, now)).flatten();
    folded.map_or_else(|| Term::blurred(name, &arguments), Term::Constant)
}

/// A function of one argument, the others being constants: which argument, and what is done to it.
fn on_one_value(name: &str, arguments: &[Term], dialect: Dialect) -> Option<(usize, Vec<Op>)> {
    let part = |term: &Term| date_part(term.text()?, dialect);
    let truncate = |term: &Term| Some(Op::Step(Step::Truncate(part(term)?.0?)));
    let shift = |by: Interval, count: i64| Some(vec![Op::Shift(by.times(count)?)]);
    let sign = if name.contains("SUB") { -1 } else { 1 };
    let in_zone = |op: Op, rest: &[Term], back: bool| match rest {
        [] => Some(vec![op]),
        [name] => {
            Some([Op::ToLocal(zone(name)?), op].into_iter().chain(back.then_some(Op::FromLocal(zone(name)?))).collect())
        }
        _ => None,
    };
    let first = |ops: Vec<Op>| Some((0, ops));
    let step = |step: Step| Some((0, vec![Op::Step(step)]));
    let is_number = |term: &Term| term.kind().is_some_and(Type::is_numeric);
    match (name, arguments) {
        ("TO_TIMESTAMP" | "TO_TIMESTAMP_NTZ" | "TODATETIME", [seconds])
            if is_number(seconds) && seconds.int().is_none_or(|n| n < 31_536_000_000) =>
        {
            first(vec![Op::FromEpoch { unit: SECOND }])
        }
        ("TO_DATE" | "TRY_TO_DATE", [_, format]) => first(vec![Op::Parse(pattern(format, dialect)?), TO_DATE]),
        ("TO_TIMESTAMP" | "DATE_PARSE" | "PARSE_DATETIME", [_, format]) if dialect != BigQuery => {
            first(vec![Op::Parse(pattern(format, dialect)?)])
        }
        ("PARSE_DATE", [format, _]) => Some((1, vec![Op::Parse(pattern(format, dialect)?), TO_DATE])),
        ("PARSE_TIMESTAMP" | "PARSE_DATETIME", [format, _]) => Some((1, vec![Op::Parse(pattern(format, dialect)?)])),
        ("DATE" | "TO_DATE" | "TRY_TO_DATE" | "TODATE" | "TODATE32" | "FROM_ISO8601_DATE", [_, rest @ ..]) => {
            first(in_zone(TO_DATE, rest, false)?)
        }
        (
            "TIMESTAMP"
            | "DATETIME"
            | "TO_TIMESTAMP"
            | "TO_TIMESTAMP_NTZ"
            | "TO_TIMESTAMP_LTZ"
            | "TO_TIMESTAMP_TZ"
            | "TODATETIME"
            | "FROM_ISO8601_TIMESTAMP"
            | "PARSEDATETIMEBESTEFFORT",
            [_],
        )
        | ("TODATETIME64", [_, _]) => first(vec![Op::ToTime]),
        ("TIMESTAMP" | "TO_UTC_TIMESTAMP", [_, name]) => first(vec![Op::FromLocal(zone(name)?)]),
        ("TODATETIME", [local, name]) | ("TODATETIME64", [local, _, name]) if local.text().is_some() => {
            first(vec![Op::FromLocal(zone(name)?)])
        }
        ("DATETIME" | "FROM_UTC_TIMESTAMP", [_, name]) => first(vec![Op::ToLocal(zone(name)?)]),
        ("CONVERT_TIMEZONE", [from, to, _]) => Some((2, vec![Op::FromLocal(zone(from)?), Op::ToLocal(zone(to)?)])),
        ("CONVERT_TIMEZONE", [to, _]) if dialect != Snowflake => Some((1, vec![Op::ToLocal(zone(to)?)])),

        ("DATE_TRUNC" | "TIMESTAMP_TRUNC" | "DATETIME_TRUNC", [_, unit, rest @ ..]) if dialect == BigQuery => {
            first(in_zone(truncate(unit)?, rest, true)?)
        }
        ("DATE_TRUNC" | "DATETRUNC", [unit, _]) => Some((1, vec![truncate(unit)?])),
        ("TRUNC", [_, unit]) if unit.text().is_some() => first(vec![truncate(unit)?]),
        ("TRUNC", [time]) if dialect == Redshift && !is_number(time) => first(vec![TO_DATE]),
        ("TOSTARTOFMINUTE" | "TOSTARTOFHOUR" | "TOSTARTOFDAY", [_, rest @ ..]) => {
            first(in_zone(Op::Step(Step::Truncate(date_part(&name[9..], dialect)?.0?)), rest, true)?)
        }
        ("TOSTARTOFMONTH" | "TOSTARTOFQUARTER" | "TOSTARTOFYEAR", [_]) => {
            step(Step::Truncate(date_part(&name[9..], dialect)?.0?))
        }
        ("TOSTARTOFWEEK", [_]) => step(Step::Truncate(Unit::SundayWeek)),
        ("TOMONDAY", [_]) => step(Step::Truncate(Unit::Week)),
        ("TOSTARTOFINTERVAL", [_, Term::Constant(Constant::Interval(length))]) => {
            let mut parts = ["MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "QUARTER", "YEAR"]
                .into_iter()
                .filter_map(|word| date_part(word, dialect));
            step(Step::Truncate(parts.find(|(_, one)| one == length)?.0?))
        }
        ("YEAR" | "TOYEAR", [_]) => step(Step::DateNumber(Unit::Year)),
        ("TOYYYYMM", [_, rest @ ..]) => first(in_zone(Op::Step(Step::DateNumber(Unit::Month)), rest, false)?),
        ("TOYYYYMMDD", [_, rest @ ..]) => first(in_zone(Op::Step(Step::DateNumber(Unit::Day)), rest, false)?),
        ("EXTRACT" | "DATE_PART" | "DATEPART", [field, _]) => match field.text()?.to_ascii_uppercase().as_str() {
            "DATE" => Some((1, vec![TO_DATE])),
            _ => (part(field)?.0? == Unit::Year).then(|| (1, vec![Op::Step(Step::DateNumber(Unit::Year))])),
        },
        ("FORMAT_DATE" | "FORMAT_TIMESTAMP" | "FORMAT_DATETIME", [format, _, rest @ ..]) if dialect == BigQuery => {
            Some((1, in_zone(Op::Format(pattern(format, dialect)?), rest, false)?))
        }
        ("TO_CHAR" | "TO_VARCHAR" | "DATE_FORMAT" | "FORMAT_DATETIME" | "FORMATDATETIME", [_, format]) => {
            first(vec![Op::Format(pattern(format, dialect)?)])
        }

        (
            "DATE_ADD" | "DATE_SUB" | "TIMESTAMP_ADD" | "TIMESTAMP_SUB" | "DATETIME_ADD" | "DATETIME_SUB",
            [_, Term::Constant(Constant::Interval(by))],
        ) => first(shift(*by, sign)?),
        ("DATE_ADD" | "DATE_SUB" | "DATEADD", [_, days]) if dialect == Databricks => {
            first([vec![TO_DATE], shift(DAY.times(days.int()?)?, sign)?].concat())
        }
        ("DATEADD" | "DATE_ADD" | "TIMESTAMPADD" | "TIMEADD" | "DATE_SUB" | "DATESUB", [unit, count, _]) => {
            Some((2, shift(part(unit)?.1.times(count.int()?)?, sign)?))
        }
        // Snowflake and Redshift keep the last day of a month the last, which differs from a shift after the 27th.
        ("ADD_MONTHS", [day, count]) if temporal(day.value()?)?.as_civil()?.day() < 28 => {
            first(shift(Interval { months: 1, micros: 0 }, count.int()?)?)
        }
        ("DATE_DIFF" | "TIMESTAMP_DIFF" | "DATETIME_DIFF", [_, _, unit]) if dialect == BigQuery => {
            difference(arguments, (1, 0), part(unit)?, name != "TIMESTAMP_DIFF")
        }
        ("DATEDIFF" | "DATE_DIFF", [_, _]) if dialect == Databricks => {
            difference(arguments, (1, 0), (Some(Unit::Day), DAY), true)
        }
        ("DATEDIFF" | "DATE_DIFF" | "TIMESTAMPDIFF", [unit, _, _]) => {
            difference(arguments, (1, 2), part(unit)?, !matches!(dialect, Databricks | Trino))
        }

        ("TIMESTAMP_SECONDS" | "FROMUNIXTIMESTAMP", [_]) => first(vec![Op::FromEpoch { unit: SECOND }]),
        ("FROM_UNIXTIME", [_]) if dialect == Trino => first(vec![Op::FromEpoch { unit: SECOND }]),
        ("TIMESTAMP_MILLIS" | "FROMUNIXTIMESTAMP64MILLI", [_]) => first(vec![Op::FromEpoch { unit: 1000 }]),
        ("TIMESTAMP_MICROS", [_]) => first(vec![Op::FromEpoch { unit: 1 }]),
        ("UNIX_SECONDS" | "UNIX_TIMESTAMP" | "TOUNIXTIMESTAMP", [_]) => {
            first(vec![Op::Since { origin: 0, unit: SECOND }])
        }
        ("UNIX_MILLIS", [_]) => first(vec![Op::Since { origin: 0, unit: 1000 }]),
        ("UNIX_MICROS", [_]) => first(vec![Op::Since { origin: 0, unit: 1 }]),

        ("FLOOR", [_]) => step(Step::Floor),
        ("CEIL" | "CEILING", [_]) => step(Step::Ceil),
        ("ROUND", [_]) => step(Step::Round),
        ("TRUNC" | "TRUNCATE", [_]) => step(Step::TowardZero),
        ("DIV" | "INTDIV", [_, by]) => first(
            [Step::Divide(Value::Int(by.int().filter(|&n| n != 0)?)), Step::TowardZero, Step::ToInt]
                .map(Op::Step)
                .into(),
        ),
        ("TOINT32" | "TOINT64" | "TOUINT32" | "TOUINT64", [_]) => first(cast(Type::Int, dialect)?),
        ("TOFLOAT64", [_]) => first(vec![Op::ToNumber]),
        ("TOSTRING" | "TO_VARCHAR" | "TO_CHAR", [_]) => first(vec![Op::ToText]),
        (_, [_, count]) if dialect == ClickHouse => {
            let unit = name.strip_prefix("ADD").or(name.strip_prefix("SUBTRACT"))?;
            first(shift(date_part(unit, dialect)?.1.times(count.int()?)?, sign)?)
        }
        _ => None,
    }
}

/// The functions of a column that keys are made of, though no filter is read through them.
fn bucketing(name: &str, arguments: &[Term], dialect: Dialect) -> Option<(usize, Vec<Op>)> {
    let subject = arguments.iter().position(|argument| matches!(argument, Term::Column(..)))?;
    let count = |term: &Term| u32::try_from(term.int()?).ok().filter(|&count| count > 0);
    let steps = match (name, arguments, subject) {
        ("COALESCE" | "IFNULL" | "NVL", [_, fallback], 0) => vec![Step::Coalesce(fallback.value()?.clone())],
        ("GREATEST" | "LEAST", [_, _], _) => {
            let limit = arguments[1 - subject].value()?;
            let skips_null =
                matches!(dialect, Databricks | Redshift | ClickHouse).then(|| Step::Coalesce(limit.clone()));
            let step = if name == "LEAST" { Step::AtMost } else { Step::AtLeast };
            [step(limit.clone())].into_iter().chain(skips_null).collect()
        }
        ("RANGE_BUCKET", [_, Term::Constant(Constant::Series { start, end, step })], 0) => {
            vec![Step::Ranges { start: *start, end: *end, step: *step }]
        }
        ("RANGE_BUCKET", [_, Term::Constant(Constant::List(edges))], 0) => {
            vec![Step::Bands(
                edges.iter().map(|edge| Term::Constant(edge.clone()).value().cloned()).collect::<Option<_>>()?,
            )]
        }
        ("SUBSTR" | "SUBSTRING" | "SUBSTRINGUTF8", [_, from, length], 0) if from.int()? == 1 => {
            vec![Step::Prefix(count(length)? as usize)]
        }
        ("LEFT", [_, length], 0) => vec![Step::Prefix(count(length)? as usize)],
        ("BUCKET", [_, _], _) => vec![Step::Hash(count(&arguments[1 - subject])?)],
        ("SUBSTR" | "SUBSTRING", [letters, _, length], 1) if length.int()? == 1 => {
            vec![Step::Add(Value::Int(-1)), Step::Letter(letters.text()?.into())]
        }
        _ => return None,
    };
    Some((subject, steps.into_iter().map(Op::Step).collect()))
}

/// The units from one argument to another, one of them a constant: either the boundaries crossed, or the whole units.
fn difference(
    arguments: &[Term],
    (from, to): (usize, usize),
    (unit, length): (Option<Unit>, Interval),
    boundaries: bool,
) -> Option<(usize, Vec<Op>)> {
    let (subject, origin) = if arguments[from].value().is_some() { (to, from) } else { (from, to) };
    let mut origin = temporal(arguments[origin].value()?)?;
    let mut ops = Vec::new();
    if boundaries {
        // Engines disagree on the day that starts a week.
        let unit = unit.filter(|unit| *unit <= Unit::Day)?;
        origin = keys::period_start(&origin, unit)?;
        ops.push(Op::Step(Step::Truncate(unit)));
    }
    ops.push(Op::Since { origin: origin.as_micros()?, unit: Some(length.micros).filter(|&micros| micros > 0)? });
    ops.extend((subject == from).then_some(Op::Step(Step::Multiply(Value::Int(-1)))));
    Some((subject, ops))
}

fn on_constants(name: &str, arguments: &[Term], dialect: Dialect, now: Option<Timestamp>) -> Option<Constant> {
    let local = |rest: &[Term]| match rest {
        [name] if name.text().is_some() => Op::ToLocal(zone(name)?).apply(&now?.into()),
        [] | [Term::Constant(Constant::Value(_))] => now.map(Value::from),
        _ => None,
    };
    let text = |term: &Term| Op::ToText.apply(term.value()?).map(|text| text.to_string());
    let list = |items: &mut dyn Iterator<Item = Constant>| Some(Constant::List(items.collect()));
    let value = match (name, arguments) {
        ("CURRENT_DATE" | "CURDATE" | "TODAY", _) => TO_DATE.apply(&local(arguments)?)?,
        ("YESTERDAY", []) => Op::Shift(DAY.times(-1)?).apply(&TO_DATE.apply(&local(&[])?)?)?,
        ("CURRENT_DATETIME", _) => local(arguments)?,
        _ if name == "CURRENT_TIMESTAMP" || reads_clock(name) && !name.starts_with("CURRENT_") => now?.into(),
        ("DATE" | "DATE_FROM_PARTS" | "MAKE_DATE" | "MAKEDATE", [year, month, day]) => {
            Value::parse_temporal(&format!("{:04}-{}-{}", year.int()?, month.int()?, day.int()?))?
        }
        ("LAST_DAY", [day]) => Op::Shift(DAY.times(-1)?)
            .apply(&TO_DATE.apply(&keys::next_period(&temporal(day.value()?)?, Unit::Month)?)?)?,
        ("CONCAT" | "||", _) => {
            Value::text(&arguments.iter().map(text).collect::<Option<String>>().filter(|text| text.len() < 1000)?)
        }
        ("LOWER", [word]) => Value::text(&word.text().filter(|text| text.is_ascii())?.to_lowercase()),
        ("UPPER", [word]) => Value::text(&word.text().filter(|text| text.is_ascii())?.to_uppercase()),
        ("REPLACE", [whole, old, new]) if new.text()?.len() <= old.text()?.len() => {
            Value::text(&whole.text()?.replace(old.text()?, new.text()?))
        }
        ("COALESCE" | "IFNULL" | "NVL", _) => {
            arguments.iter().find(|term| **term != Term::Constant(Constant::Null))?.value()?.clone()
        }
        ("LEAST" | "GREATEST", [a, b]) if a.kind().is_some() && a.kind() == b.kind() => {
            if name == "LEAST" { a.value().min(b.value()) } else { a.value().max(b.value()) }?.clone()
        }
        ("ARRAY" | "ARRAY_CONSTRUCT" | "TUPLE", _) => {
            return list(
                &mut arguments
                    .iter()
                    .map(|term| if let Term::Constant(item) = term { item.clone() } else { Constant::Unknown }),
            );
        }
        ("GENERATE_ARRAY", [start, end, step]) => {
            return Some(Constant::Series {
                start: start.int()?,
                end: end.int()?,
                step: step.int().filter(|&step| step > 0)?,
            });
        }
        ("GENERATE_DATE_ARRAY", [first, last, rest @ ..]) => {
            let (first, last) = (temporal(first.value()?)?, temporal(last.value()?)?);
            let every = match rest {
                [] => DAY,
                [Term::Constant(Constant::Interval(every))] if every.months == 0 && every.micros > 0 => *every,
                _ => return None,
            };
            let days: Vec<_> = std::iter::successors(Some(first), |day| Op::Shift(every).apply(day))
                .take_while(|day| *day <= last)
                .take(MAX_GENERATED)
                .collect();
            return list(&mut Some(days).filter(|days| days.len() < MAX_GENERATED)?.into_iter().map(Constant::Value));
        }
        (_, [count]) => {
            return interval(count.value()?, Some(name.strip_prefix("TOINTERVAL")?), dialect).map(Constant::Interval);
        }
        _ => return None,
    };
    Some(Constant::Value(value))
}

/// `+`, `-`, `*` or `/` with a constant on one side: which side is the other, and what is done to it.
pub fn arithmetic(operator: &str, sides: &[Term; 2], dialect: Dialect) -> Option<(usize, Vec<Op>)> {
    let is_amount = |term: &Term| {
        matches!(term, Term::Constant(Constant::Interval(_)))
            || term.value().is_some_and(|value| value.as_f64().is_some())
    };
    let subject = usize::from(!is_amount(&sides[1]));
    let (kind, amount) = (sides[subject].kind(), &sides[1 - subject]);
    let sign = if operator == "-" { -1 } else { 1 };
    let by = match (amount, operator, subject) {
        (Term::Constant(Constant::Interval(by)), "+", _) | (Term::Constant(Constant::Interval(by)), "-", 0) => {
            return Some((subject, vec![Op::Shift(by.times(sign)?)]));
        }
        (_, "+", _) | (_, "-", 0) if kind.is_some_and(Type::is_temporal) => {
            let unit = if dialect == ClickHouse && kind != Some(Type::Date) { SECOND } else { MICROS_PER_DAY };
            return Some((subject, vec![Op::Shift(Interval { months: 0, micros: unit * sign }.times(amount.int()?)?)]));
        }
        _ => amount.value().filter(|value| value.as_f64().is_some())?.clone(),
    };
    let steps = match (operator, subject) {
        ("+", _) => vec![Step::Add(by)],
        ("-", 0) => vec![Step::Add(keys::apply(&Step::Multiply(Value::Int(-1)), Some(&by))?)],
        ("-", _) => vec![Step::Multiply(Value::Int(-1)), Step::Add(by)],
        ("*", _) => vec![Step::Multiply(by)],
        ("/", 0) if by == Value::Int(0) => return None,
        ("/", 0)
            if matches!((dialect, &by), (Redshift | Trino, Value::Int(_)))
                && sides[0].value().is_none_or(|value| matches!(value, Value::Int(_))) =>
        {
            match kind? {
                Type::Int => vec![Step::Divide(by), Step::TowardZero, Step::ToInt],
                _ => vec![Step::Divide(by)],
            }
        }
        ("/", 0) => vec![Step::Divide(by)],
        _ => return None,
    };
    Some((subject, steps.into_iter().map(Op::Step).collect()))
}
