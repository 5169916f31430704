//! `verify results` and `verify effect`.

use serde_json::{Value, json};

use crate::support::Folder;

fn verify(folder: &Folder, args: &[&str]) -> (i32, Value) {
    let output = folder.run(&[&["verify"], args, &["--format", "json"]].concat());
    (output.code, serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.stderr)))
}

fn results(before: &str, after: &str, flags: &[&str]) -> (i32, Value) {
    let folder = Folder::new();
    folder.write("before", before);
    folder.write("after", after);
    verify(&folder, &[&["results", "before", "after"], flags].concat())
}

/// A query's result as CSV, from SQLite.
fn export(query: &str) -> String {
    let database = rusqlite::Connection::open_in_memory().unwrap();
    let rows = "CREATE TABLE customers AS SELECT column1 id FROM (VALUES (1), (2), (3));
        CREATE TABLE orders AS SELECT column1 customer, column2 status, column3 amount
        FROM (VALUES (1, 'paid', 10), (1, 'paid', 5), (2, 'void', 7));";
    database.execute_batch(rows).unwrap();
    let lines = format!("SELECT group_concat(id || ',' || ifnull(amount, ''), char(10)) FROM ({query})");
    format!("id,amount\n{}\n", database.query_row(&lines, [], |row| row.get::<_, String>(0)).unwrap())
}

#[test]
fn an_outer_join_filter_moved_into_where_is_caught() {
    let query = |word| {
        format!(
            "SELECT id, sum(amount) amount FROM customers LEFT JOIN orders ON customer = id {word} status = 'paid' GROUP BY id"
        )
    };
    let (code, found) = results(&export(&query("AND")), &export(&query("WHERE")), &["--key", "id"]);
    assert_eq!((code, &found["verdict"]), (1, &json!("different")));
    assert_eq!(found["totals"][0], json!({"column": "amount", "before": "15", "after": "15", "equal": true}));
    assert_eq!(found["keys_missing"], json!({"count": 2, "lines": [3, 4]}));
}

#[test]
fn a_duplicated_key_under_equal_totals_is_caught() {
    let before = "id,amount\n1,10\n2,10\n3,5\n";
    for (after, figure) in [
        ("id,amount\n1,10\n1,10\n3,5\n", "keys_repeated"),
        ("id,amount\n1,4\n1,6\n2,10\n3,5\n", "keys_repeated"),
        ("id,amount\n1,10\n4,10\n3,5\n", "keys_added"),
        ("id,amount\n1,10\n2,5\n3,10\n", "keys_changed"),
    ] {
        let (code, found) = results(before, after, &["--key", "id"]);
        assert_eq!((code, &found["totals"][0]["equal"]), (1, &json!(true)), "{after}");
        assert_ne!(found[figure]["count"], 0, "{after}");
        assert_eq!(results(before, after, &[]).0, 1, "with no key: {after}");
    }
}

#[test]
fn order_format_and_new_columns_do_not_matter() {
    let before = r#"{"id": 1, "_id": 7, "price": 1.5, "at": "2025-01-01T10:00:00Z"}
{"id": 2, "_id": 8, "price": 0.30000000000000004, "at": "2025-01-02T00:00:00Z", "note": "x"}"#;
    let after = "NOTE,ID,_ID,PRICE,AT\nx,2,8,0.3,2025-01-02 00:00:00 UTC\n,1,7,1.50,2025-01-01 10:00:00 UTC\n";
    assert_eq!(results(before, after, &["--key", "id"]).0, 0);
    assert_eq!(results(before, &after.replace(",7,", ",9,"), &["--key", "id"]).0, 1);
    let (code, found) = results("id,a\n1,2\n", "id,a,band\n1,2,0\n", &[]);
    assert_eq!((code, &found["columns_added"]), (0, &json!(["band"])));
    assert_eq!(results("id,a,b\n1,2,3\n", "id,a\n1,2\n", &[]).1["columns_missing"], json!(["b"]));
}

#[test]
fn a_large_export_is_added_up_and_searched_across_its_chunks() {
    let line = |id: u32| format!("{id},{id}.25,{:100}.\n", "");
    let before = format!("id,amount,note\n{}", (0..20_000).map(line).collect::<String>());
    let after =
        format!("id,amount,note\n{}", (0..20_000).rev().filter(|id| id % 3000 != 7).map(line).collect::<String>());
    let (_, found) = results(&before, &after, &["--key", "id"]);
    assert_eq!(found["keys_missing"], json!({"count": 7, "lines": [9, 3009, 6009, 9009, 12009]}));
    assert_eq!((&found["totals"][0]["before"], &found["keys_changed"]["count"]), (&json!("199995000"), &json!(0)));
}

#[test]
fn other_snapshots_and_empty_exports_prove_nothing() {
    let (code, found) = results("id,as_of\n1,monday\n", "id,as_of\n1,tuesday\n", &["--snapshot", "as_of"]);
    assert_eq!((code, &found["verdict"]), (1, &json!("not_comparable")));
    let (code, found) = results("id,a\n", "id,a\n", &[]);
    assert_eq!((code, &found["verdict"]), (1, &json!("no_rows")));
}

#[test]
fn a_wrong_column_or_a_broken_row_is_an_error() {
    let folder = Folder::new();
    folder.write("a.csv", "id,a\n1,2\n");
    folder.write("b.jsonl", "{\"id\": 1, \"a\": 2}\n{\"id\": \n");
    let output = folder.run(&["verify", "results", "a.csv", "a.csv", "--key", "order_id"]);
    assert!(output.code == 2 && output.stderr.contains("no column order_id; it has a, id"), "{}", output.stderr);
    folder.write("c.csv", b"id,a\n1,caf\xe9\n");
    folder.write("d.csv", b"id,a\n1,caf\xe8\n");
    assert_ne!(folder.run(&["verify", "results", "c.csv", "d.csv"]).code, 0);
    let output = folder.run(&["verify", "results", "a.csv", "b.jsonl"]);
    assert!(output.code == 2 && output.stderr.contains("b.jsonl: line 2"), "{}", output.stderr);
}

#[test]
fn the_printed_sql_finds_the_same_in_a_database() {
    let args =
        ["verify", "results", "old_rows", "new_rows", "--sql", "--engine", "redshift", "--key", "id", "--total", "n"];
    let database = rusqlite::Connection::open_in_memory().unwrap();
    let tables =
        "CREATE TABLE old_rows AS SELECT column1 id, column2 n FROM (VALUES (NULL, 1), (1, 5), (2, 5), (3, NULL));
        CREATE TABLE new_rows AS SELECT column1 id, column2 n FROM (VALUES (NULL, 1), (1, 5), (1, 5), (3, 0));";
    database.execute_batch(tables).unwrap();
    let names = ["keys_missing", "keys_added", "keys_repeated", "keys_changed", "n_before", "n_after"];
    let found = database
        .query_row(&Folder::new().run(&args).stdout, [], |row| Ok(names.map(|name| row.get_unwrap::<_, i64>(name))));
    assert_eq!(found.unwrap(), [1, 0, 1, 1, 11, 11]);
}

const QUERY: &str = "SELECT * FROM shop.orders WHERE rating >= 4";
const REWRITTEN: &str = "SELECT * FROM shop.orders WHERE rating >= 4 AND (band IN (4, 5) OR band IS NULL)";

/// BigQuery jobs that read about `bytes` each, or come from the cache if that is 0.
fn jobs(count: u64, query: &str, bytes: u64) -> Vec<Value> {
    let job =
        |n| json!({"query": query, "cache_hit": bytes == 0, "total_bytes_processed": bytes + bytes / 100 * (n % 3)});
    (0..count).map(job).collect()
}

fn effect(before: &[Vec<Value>], after: &[Vec<Value>]) -> (i32, Value) {
    let folder = Folder::new();
    for (name, jobs) in [("before.jsonl", before), ("after.jsonl", after)] {
        folder.write(name, jobs.concat().iter().map(|job| format!("{job}\n")).collect::<String>());
    }
    let plan = |bytes: u64, derived| json!({"layout": {"derived": derived}, "scan_bytes": bytes, "scan_rows": 100, "scan_rows_range": [80, 150]});
    let advised = json!({"name": "acme.shop.orders", "current": plan(1000, json!([])),
                         "recommended": plan(200, json!([{"name": "band", "sql": "FLOOR(rating)"}]))});
    folder.write("advice.json", json!({"tables": [advised]}).to_string());
    let args = "effect --engine bigquery --before before.jsonl --after after.jsonl --plan advice.json";
    let (code, found) = verify(&folder, &args.split(' ').collect::<Vec<_>>());
    (code, found["effects"][0].clone())
}

#[test]
fn a_rewritten_query_is_measured_beside_its_prediction() {
    let elsewhere = jobs(9, "SELECT * FROM shop.other", 9_000_000);
    let (code, found) = effect(&[jobs(9, QUERY, 100_000), elsewhere.clone()], &[jobs(6, REWRITTEN, 25_000), elsewhere]);
    assert_eq!((code, &found["verdict"], &found["after"]["matched"]), (0, &json!("saved"), &json!(6)));
    assert!((found["measured"][0]["ratio"].as_f64().unwrap() - 0.25).abs() < 1e-9);
    assert_eq!(found["predicted"], json!({"ratio": 0.2, "range": [0.16, 0.3]}));
}

#[test]
fn a_saving_that_is_only_cache_hits_is_caught() {
    for uncached in [0, 1, 5] {
        let (code, found) = effect(&[jobs(30, QUERY, 100_000)], &[jobs(uncached, QUERY, 100_000), jobs(25, QUERY, 0)]);
        assert_eq!(
            (code, &found["verdict"], &found["after"]["cache_hits"]),
            (1, &json!("only_cache_hits"), &json!(25))
        );
    }
}

#[test]
fn anything_short_of_a_proven_saving_is_a_finding() {
    let failed = vec![json!({"query": QUERY, "error_result": {"reason": "invalidQuery"}}); 9];
    for (after, verdict) in [
        (vec![jobs(9, QUERY, 60_000)], "saved_less"),
        (vec![jobs(9, QUERY, 100_000)], "no_change"),
        (vec![jobs(9, QUERY, 113_000)], "worse"),
        (vec![jobs(2, QUERY, 20_000)], "too_little_evidence"),
        (vec![jobs(9, "SELECT * FROM shop.orders WHERE rating >= 4.9", 2_000)], "too_little_evidence"),
        (vec![jobs(9, QUERY, 20_000), failed], "saved"),
    ] {
        let (code, found) = effect(&[jobs(9, QUERY, 100_000)], &after);
        assert_eq!((code, &found["verdict"]), (1, &json!(verdict)));
    }
}

#[test]
fn one_tenant_does_not_stand_for_another() {
    let tenants = |ids: std::ops::Range<u32>, bytes| {
        ids.map(|id| jobs(3, &format!("SELECT * FROM shop.orders WHERE tenant = {id}"), bytes)).collect::<Vec<_>>()
    };
    assert_eq!(effect(&tenants(0..1, 100_000), &tenants(1..2, 20_000)).1["verdict"], "too_little_evidence");
    assert_eq!(effect(&tenants(0..9, 100_000), &tenants(9..18, 20_000)).1["verdict"], "saved");
}
