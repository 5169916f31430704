//! `prunewise explain`.

use crate::support::Folder;

const SCHEMA: &str = "CREATE TABLE shop.orders (id INT64, placed TIMESTAMP, region STRING, rating FLOAT64)
    PARTITION BY DATE(placed) CLUSTER BY region;";
const OPTIONS: [&str; 4] = ["--engine", "bigquery", "--schema", "schema.sql"];

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("schema.sql", SCHEMA);
    folder
}

/// The verdicts are those of BigQuery's documentation on partition and block pruning.
#[test]
fn each_filter_gets_a_verdict_and_a_reason() {
    let folder = folder();
    for (condition, prunes, why) in [
        ("placed > '2025-01-01'", true, "partitions"),
        ("DATE(placed) = CURRENT_DATE()", true, "partitions"),
        ("(placed < '2020-01-01' OR placed > '2025-01-01')", true, "partitions"),
        ("region LIKE 'a%'", true, "blocks"),
        ("placed + INTERVAL 1 DAY > '2025-01-01'", false, "+ hides"),
        ("EXTRACT(MONTH FROM placed) = 1", false, "EXTRACT hides"),
        ("LOWER(region) = 'a'", false, "LOWER hides"),
        ("placed = (SELECT MAX(placed) FROM shop.orders)", false, "subquery"),
        ("(placed > '2025-01-01' OR id = 1)", false, "OR"),
        ("rating > 4", false, "no key"),
    ] {
        let sql = format!("SELECT id FROM shop.orders WHERE {condition}");
        let filter = &folder.json(&[&["explain", &sql], &OPTIONS[..]].concat())["scans"][0]["filters"][0];
        assert!(filter["prunes"] == prunes && filter["why"].as_str().unwrap().contains(why), "{condition}: {filter}");
    }
}

#[test]
fn literals_are_shown_only_when_asked_for() {
    let sql = "SELECT id FROM shop.orders WHERE region = 'secret' AND FORMAT_TIMESTAMP('%Y', placed) = '1987'";
    let explain = |more: &[&str]| folder().run_with_stdin(&[&["explain"], more, &OPTIONS].concat(), sql).stdout;
    for literal in ["secret", "1987"] {
        assert!(!explain(&[]).contains(literal) && !explain(&["--format", "json"]).contains(literal));
        assert!(explain(&["--show-literals"]).contains(literal));
    }
}
