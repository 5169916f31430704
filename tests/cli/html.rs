//! Text from logs stays text and literals stay private, in every format. A browser checks the page in
//! `tests/engines/check_browser.py`.

use itertools::Itertools;

use crate::support::Folder;

const FORMATS: [&str; 4] = ["text", "json", "markdown", "html"];
const ADDRESS: &str = "planted@example.com";
const HOSTILE: &str = "<img src=x onerror=alert(1)>\u{1b}[2J";

/// The address is a user, a label, a comment, a literal of good and bad SQL, and the commonest value of a column.
fn planted() -> Folder {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(1));
    let job = |nth: u32| {
        let query = match nth % 6 {
            0 => format!("SELECT total FROM d.t WHERE LOWER(email) = '{ADDRESS}' /* {ADDRESS} */"),
            1 => format!("SELECT FROM WHERE '{ADDRESS}' \"{ADDRESS}\""),
            2 => format!("SELECT total FROM d.t WHERE email = '{ADDRESS}"),
            3 => format!("SELECT total AS `{HOSTILE}` FROM d.t WHERE day = '{ADDRESS}' -- {ADDRESS}"),
            4 => format!("SELECT a FROM d.`{HOSTILE}` WHERE `{HOSTILE}` LIKE '%{ADDRESS}'"),
            _ => format!("SELECT total FROM d.t WHERE email = '{ADDRESS}'"),
        };
        let time = format!("2025-03-{:02} 10:00:00", 1 + nth / 12);
        serde_json::json!({"id": nth, "time": time, "user": ADDRESS, "labels": {"by": ADDRESS}, "query": query})
    };
    folder.write("log.jsonl", (0..120).map(job).join("\n") + &format!("\n{{\"query\": \"{ADDRESS}\n{}", job(0)));
    let row = |nth: u32| {
        let email = if nth.is_multiple_of(10) { ADDRESS.into() } else { format!("user{nth}@example.com") };
        format!("{email},2025-01-{:02},{}\n", random.u8(1..29), random.f64())
    };
    folder.write("t.csv", format!("email,day,total\n{}", (0..2000).map(row).join("")));
    folder.write("schema.sql", "CREATE TABLE d.t (email STRING, day DATE, total FLOAT64)");
    let table = "[tables.t]\nrows = 4_000_000_000\nsample = 't.csv'";
    folder.write(
        "prunewise.toml",
        format!("engine = 'bigquery'\nlogs = ['log.jsonl']\nschema = ['schema.sql']\n{table}"),
    );
    folder
}

#[test]
fn a_planted_address_is_in_no_report_and_hostile_text_is_inert() {
    let folder = planted();
    for format in FORMATS {
        let commands: [&[&str]; 6] = [
            &["advise"],
            &["audit", "--state", format],
            &["tally"],
            &["simulate", "--table", "t", "--cluster-by", "email"],
            &["export-sql", "sample"],
            &["export-sql", "statistics"],
        ];
        for command in commands {
            let output = folder.run(&[command, &["--format", format]].concat());
            assert!(output.code < 2, "{}", output.stderr);
            assert!(format != "html" || !output.stdout.contains("<img"), "{command:?}");
            let printed = output.stdout + &output.stderr;
            assert!(!printed.contains("planted") && !printed.contains('\u{1b}'), "{command:?} {format}: {printed}");
        }
    }
    let asked = folder.run(&["advise", "--format", "html", "--show-literals"]).stdout;
    assert!(asked.contains(ADDRESS) && asked.contains("&lt;img") && asked.contains("CLUSTER BY"), "{asked}");
}

#[test]
fn a_planted_address_is_in_no_error() {
    let folder = planted();
    folder.write("unparsed.sql", format!("SELECT FROM WHERE '{ADDRESS}';\nSELECT 1 FROM t WHERE a = = '{ADDRESS}'"));
    folder.write("headless.csv", format!("{ADDRESS},SELECT 1\n{ADDRESS},SELECT 2\n"));
    folder.write("times.csv", format!("time,query\n{ADDRESS},SELECT a FROM t\n"));
    folder.write("t.csv", format!("email,day,total\na,{ADDRESS},{ADDRESS}\n"));
    let commands: [&[&str]; 4] = [
        &["advise", "unparsed.sql"],
        &["advise", "headless.csv"],
        &["audit", "times.csv", "--state", "state.db"],
        &["advise"],
    ];
    for command in commands {
        let output = folder.run(command);
        assert!(output.code == 2 && !output.stderr.contains("planted"), "{command:?}: {}", output.stderr);
    }
}

#[test]
fn a_page_says_how_many_tables_it_leaves_out() {
    let folder = Folder::new();
    folder.write("log.sql", (0..2001).map(|n| format!("SELECT a FROM d.t{n};")).join("\n"));
    let page = folder.run(&["advise", "log.sql", "--engine", "bigquery", "--format", "html"]).stdout;
    assert!(page.matches("<details").count() == 2000 && page.contains("the first 2,000 of 2,001 tables"));
}
