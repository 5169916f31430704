//! `audit`, night by night, on a generated warehouse.

mod findings;
mod state;

use jiff::ToSpan;
use jiff::civil::{Date, date};
use serde_json::Value;

use crate::support::Folder;

const HEADER: &str = "job_id,creation_time,total_bytes_processed,query\n";
const GB: u64 = 1_000_000_000;

/// Day 0 is a Monday.
fn day(number: i64) -> Date {
    date(2025, 3, 3) + number.days()
}

/// `runs` rows of a log, spread over a day. `run` gives each one's bytes and text.
fn jobs(number: i64, name: &str, runs: u64, mut run: impl FnMut() -> (u64, String)) -> String {
    let row = |nth: u64| {
        let (minute, (bytes, sql)) = (nth * 1440 / runs, run());
        format!("{name}-{number}-{nth},{} {:02}:{:02}:00,{bytes},\"{sql}\"\n", day(number), minute / 60, minute % 60)
    };
    (0..runs).map(row).collect()
}

/// A day of one steady query.
fn steady(number: i64) -> String {
    jobs(number, "steady", 40, || (GB, format!("SELECT a FROM p.d.steady WHERE day = '{}'", day(number))))
}

/// The exit code and the report of one night's run.
fn night(folder: &Folder, rows: &str) -> (i32, Value) {
    folder.write("night.csv", format!("{HEADER}{rows}"));
    let output = folder.run(&["audit", "night.csv", "--state", "state.db", "--format", "json"]);
    assert!(output.code < 2, "{}", output.stderr);
    (output.code, serde_json::from_str(&output.stdout).unwrap())
}

fn ids(report: &Value, status: &str) -> Vec<String> {
    let findings = report["audit"]["findings"].as_array().unwrap().iter();
    findings.filter(|found| found["status"] == status).map(|found| found["id"].as_str().unwrap().into()).collect()
}
