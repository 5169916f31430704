//! Files as people have them, and bad ones.

use crate::support::Folder;
use crate::tally::JOBS;

#[test]
fn folders_globs_and_stdin_give_one_result() {
    let folder = Folder::new();
    let lines: Vec<_> = JOBS.lines().collect();
    folder.write("jobs.csv", JOBS);
    folder.write("parts/0.csv", lines[..3].join("\r\n"));
    folder.write(
        "parts/1.csv.zst",
        zstd::encode_all([&lines[..1], &lines[3..]].concat().join("\n").as_bytes(), 0).unwrap(),
    );
    folder.write("parts/2.csv", "");
    folder.write("parts/_SUCCESS", "done");
    folder.write("parts/.0.csv.crc", "done");
    let expected = folder.run(&["tally", "jobs.csv"]).stdout;
    assert!(expected.contains("acme.shop.orders"));
    for path in ["parts", "parts/?.csv*", "parts/*", "-"] {
        let output = folder.run_with_stdin(&["tally", path], JOBS);
        assert_eq!((output.stdout, &*output.stderr), (expected.clone(), ""), "{path}");
    }
}

#[test]
fn the_thread_count_does_not_change_the_report() {
    let folder = Folder::new();
    let row = |n: usize| {
        format!("{},{}.1,SELECT a FROM d.t{} WHERE c{} = {n} /* {:200} */\n", n % 19_000, n % 7, n % 5, n % 11, "")
    };
    folder.write("jobs.csv", format!("job_id,weight,query\n{}", (0..20_000).map(row).collect::<String>()));
    let run = |threads| {
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_prunewise"));
        command.current_dir(folder.path()).env("RAYON_NUM_THREADS", threads);
        command
            .args(["tally", "jobs.csv", "--engine", "bigquery", "--format", "json"])
            .assert()
            .success()
            .get_output()
            .stdout
            .clone()
    };
    assert!(run("1") == run("5"));
}

#[test]
fn one_bad_row_is_counted_and_the_run_goes_on() {
    let folder = Folder::new();
    folder.write(
        "jobs.csv",
        format!("{JOBS}6,2024-05-05 09:00:00 UTC,acme,app@example.com,false,1,SELECT a, b FROM t\n"),
    );
    let output = folder.run(&["tally", "jobs.csv"]);
    let warning = "jobs.csv: line 8: the header has 7 cells and this row has 8; left out";
    assert!(output.stderr.contains(warning), "{}", output.stderr);
    assert!(output.code == 0 && output.stdout.contains("1 unreadable"), "{}", output.stdout);
}

#[test]
fn a_repeated_job_from_outside_the_window_does_not_lengthen_the_log() {
    let folder = Folder::new();
    let early = "1,2024-01-01 09:00:00,SELECT a FROM d.t\n";
    folder.write(
        "jobs.csv",
        format!("job_id,creation_time,query\n{early}{early}2,2024-05-02 09:00:00,SELECT a FROM d.t"),
    );
    let log = &folder.json(&["tally", "jobs.csv", "--since", "2024-05-01"])["log"];
    assert_eq!((log["days"].as_f64(), log["left_out"]["outside_window"].as_u64()), (Some(1.0), Some(2)));
}

#[test]
fn a_quote_that_swallows_the_statements_after_it_is_an_error() {
    let folder = Folder::new();
    folder.write("log.sql", "SELECT a FROM t;\nSELECT 'a FROM t;\nSELECT b FROM t;\nSELECT c FROM t;\n");
    let output = folder.run(&["tally", "log.sql", "--engine", "snowflake"]);
    assert!(output.code == 2 && output.stderr.contains("log.sql: line 2: "), "{}", output.stderr);
}

#[test]
fn bad_input_names_the_file_and_the_next_step() {
    let packed = zstd::encode_all(JOBS.as_bytes(), 0).unwrap();
    let headless = JOBS.split_once('\n').unwrap().1;
    let cases: [(&str, &[u8], &str); 7] = [
        ("empty.csv", b"", "the file is empty"),
        ("prices.csv", b"item,price\ntea,3\n", "no field holds SQL text (it has: item, price)"),
        ("headless.csv", headless.as_bytes(), "it seems to have no header"),
        ("queries.sql", b"SELECT a FROM t;", "name it with --engine"),
        ("history.csv", b"statement_text\n<REDACTED>\n", "no usable statement (1 redacted); export it as a user who"),
        ("jobs.csv.zst", &packed[..packed.len() / 2], "export it again"),
        ("jobs.parquet", b"PAR1 and no more", "cannot read as Parquet"),
    ];
    let folder = Folder::new();
    for (name, contents, message) in cases {
        folder.write(name, contents);
        let output = folder.run(&["tally", name]);
        assert_eq!((output.code, &*output.stdout), (2, ""), "{name}");
        assert!(output.stderr.contains(name) && output.stderr.contains(message), "{}", output.stderr);
        assert!(!output.stderr.contains("example.com"), "{}", output.stderr);
    }
}

#[test]
fn settings_for_a_table_that_is_not_there_are_reported() {
    let folder = Folder::new();
    folder.write("jobs.csv", JOBS);
    folder.write("prunewise.toml", "logs = ['jobs.csv']\n[tables.orders]\nrows = 1\n[tables.'shop.ordres']\nrows = 1");
    let warnings = folder.run(&["tally"]).stderr;
    assert!(warnings.lines().count() == 1 && warnings.contains("[tables.\"shop.ordres\"] is not used"), "{warnings}");
}

#[test]
fn the_last_z_order_in_the_log_is_todays_layout() {
    let folder = Folder::new();
    folder.write("schema.sql", "CREATE TABLE c.s.t (a BIGINT, b BIGINT)");
    folder.write("t.csv", format!("a,b\n{}", (0..300).map(|n| format!("{n},{}\n", n % 7)).collect::<String>()));
    folder.write("prunewise.toml", "engine = 'Databricks'\nschema = ['schema.sql']\ntables.t.sample = 't.csv'");
    let log = "time,query\n2024-05-02,\"OPTIMIZE s.t ZORDER BY (B, a)\"\n2024-05-01,OPTIMIZE t ZORDER BY a\n";
    folder.write("log.csv", format!("{log}2024-05-03,SELECT a FROM c.s.t WHERE b = 1\n"));
    let layout = &folder.json(&["simulate", "log.csv", "--table", "t"])["layout"];
    assert_eq!((&layout["cluster_by"], &layout["order"]), (&serde_json::json!(["b", "a"]), &"zorder".into()));
}
