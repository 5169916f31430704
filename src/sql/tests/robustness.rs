//! Large and damaged input.

use itertools::Itertools;

use super::{cases, on_large_stack};
use crate::model::{Catalog, Dialect, KeyExpr, Step, Table, TableKind, TableName, Value};
use crate::sql::{Context, NewColumns, NotAnalyzed, analyze, parse_key, rewrite};

fn plan(catalog: &Catalog) -> [NewColumns; 1] {
    let table = catalog.get(&TableName::from_dotted("orders")).unwrap().clone();
    [NewColumns {
        table,
        derived: vec![(
            "band".into(),
            KeyExpr::Column("id".into()).then(Step::Bands(vec![Value::Int(2), Value::Int(90_000)])),
        )],
    }]
}

#[test]
fn long_lists_and_chains_are_ordinary_input() {
    on_large_stack(|| {
        let catalog = cases::catalog();
        let context = Context::new(Dialect::BigQuery, &catalog);
        let list = format!("id IN ({})", (0..50_000).join(", "));
        let chain = (0..20_000).map(|n| format!("id = {n}")).join(" OR ");
        let pairs = (0..20_000).map(|n| format!("(id = {n} AND region = 'r{n}')")).join(" OR ");
        for condition in [list, chain, pairs] {
            let sql = format!("SELECT day FROM orders WHERE {condition}");
            let filter = &analyze(&sql, &context).unwrap().scans[0].filter;
            let admits = |id| {
                filter.admits(&|name| Some(if name == "id" { Value::Int(id) } else { Value::text(&format!("r{id}")) }))
            };
            assert!(admits(19_999) && !admits(50_000));
            assert!(
                rewrite(&sql, &context, &plan(&catalog))
                    .unwrap()
                    .text
                    .ends_with("AND (band IN (0, 1) OR band IS NULL)")
            );
        }
    });
}

#[test]
fn statements_past_a_limit_are_refused_by_name() {
    on_large_stack(|| {
        let view = |n: usize| Table {
            kind: TableKind::View { query: format!("SELECT * FROM v{}", n + 1) },
            ..Table::named(TableName::from_dotted(&format!("v{n}")))
        };
        let catalog = Catalog::new((0..150).map(view).collect());
        let scans =
            |sql: &str| analyze(sql, &Context::new(Dialect::BigQuery, &catalog)).map(|statement| statement.scans.len());
        let doubling = |levels: usize| {
            let ctes =
                (1..=levels).map(|n| format!("c{n} AS (SELECT * FROM c{0} UNION ALL SELECT * FROM c{0})", n - 1));
            format!("WITH c0 AS (SELECT * FROM t), {} SELECT x FROM c{levels} WHERE x = 1", ctes.format(", "))
        };
        assert_eq!(scans(&doubling(11)), Ok(2048));
        assert_eq!(scans("SELECT x FROM v100"), Ok(1));
        assert_eq!(scans(&format!("{}SELECT x FROM t{}", "SELECT * FROM (".repeat(60), ")".repeat(60))), Ok(1));
        for (sql, limit) in [
            (doubling(60), "20,000 tables"),
            ("SELECT x FROM v0".into(), "100 views"),
            (format!("SELECT {}x{} FROM t", "(".repeat(5000), ")".repeat(5000)), "400 levels"),
            (format!("SELECT {}x FROM t", "x + ".repeat(100_000)), "5,000 operators"),
            (format!("SELECT '{}' FROM t", "x".repeat(17 << 20)), "16 MiB"),
        ] {
            assert!(matches!(scans(&sql), Err(NotAnalyzed::TooLarge(name)) if name.starts_with(limit)), "{limit}");
        }
    });
}

/// Drops, repeats and swaps words of the cases, and splices in words from others.
#[test]
fn damaged_statements_never_panic() {
    const AWKWARD: [&str; 12] = [
        "(",
        ")",
        ",",
        ";",
        "9223372036854775807",
        "-9223372036854775808",
        "1e999",
        "'9999-12-31'",
        "'0001-01-01'",
        "''",
        "é",
        "NULL",
    ];
    on_large_stack(|| {
        let (catalog, cases) = (cases::catalog(), cases::all());
        let plans = plan(&catalog);
        let spaced =
            cases.iter().map(|case| case.sql.replace('(', " ( ").replace(')', " ) ").replace(',', " , ")).collect_vec();
        let texts = spaced.iter().map(|sql| sql.split_whitespace().collect_vec()).collect_vec();
        let mut understood = 0;
        for seed in super::seeds(20_000) {
            let mut rng = fastrand::Rng::with_seed(seed);
            let which = rng.usize(..cases.len());
            let mut words = texts[which].clone();
            for _ in 0..rng.usize(1..4) {
                let (at, other) = (rng.usize(..words.len()), &texts[rng.usize(..texts.len())]);
                let from = rng.usize(..other.len());
                match rng.u8(..6) {
                    0 if words.len() > 1 => drop(words.remove(at)),
                    1 => words.truncate(at + 1),
                    2 => drop(words.splice(at..at, other[from..other.len().min(from + 6)].to_vec())),
                    3 => words[at] = other[from],
                    _ => words[at] = AWKWARD[rng.usize(..AWKWARD.len())],
                }
            }
            let dialect = cases[if rng.bool() { which } else { rng.usize(..cases.len()) }].dialect;
            let (sql, context) = (
                words.join(" "),
                Context { now: Some(jiff::Timestamp::UNIX_EPOCH), ..Context::new(dialect, &catalog) },
            );
            let outcome = std::panic::catch_unwind(|| {
                let _ = parse_key(sql.rsplit("WHERE").next().unwrap(), dialect, &plans[0].table);
                let _ = rewrite(&sql, &context, &plans);
                analyze(&sql, &context).is_ok()
            });
            understood += usize::from(outcome.unwrap_or_else(|_| panic!("{dialect:?}: {sql}")));
        }
        assert!(understood > 1000);
    });
}
