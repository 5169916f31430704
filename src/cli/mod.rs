//! Flags, progress and exit codes.

mod advise;
mod audit;
mod common;
mod dbt;
mod explain;
mod export_sql;
mod findings;
mod init;
mod migrate;
mod plan;
mod profile;
mod rewrite;
mod simulate;
mod tally;
mod trial;
mod verify;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::common::{Common, Outcome};
use crate::api::on_deep_stacks;
use crate::error::Result;
use crate::report::printable;

/// Says how each table should be partitioned and clustered, from a warehouse's exported query log
#[derive(Parser)]
#[command(name = "prunewise", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

const EXAMPLES: &str = "Examples:
  prunewise init --example && prunewise advise    try it on generated data
  prunewise export-sql log --engine bigquery      the SQL that exports your log
  prunewise tally jobs.csv                        which columns are filtered
  prunewise advise jobs.csv --schema schema.sql   what to change

Exit codes: 0 done, 1 an audit or verification has findings, 2 bad input or usage.";

#[derive(Subcommand)]
enum Command {
    Advise(advise::Args),
    Tally(tally::Args),
    Findings(findings::Args),
    Profile(profile::Args),
    Simulate(simulate::Args),
    Explain(explain::Args),
    Rewrite(rewrite::Args),
    Migrate(migrate::Args),
    Trial(trial::Args),
    Verify(verify::Args),
    Dbt(dbt::Args),
    Audit(audit::Args),
    ExportSql(export_sql::Args),
    Init(init::Args),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

/// Runs the command line of this process.
pub fn run() -> ExitCode {
    let cli = Cli::parse();
    match on_deep_stacks(|| dispatch(cli)) {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::Findings) => ExitCode::from(1),
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: {}", printable(&error.to_string()));
            ExitCode::from(2)
        }
    }
}

fn dispatch(Cli { command, common }: Cli) -> Result<Outcome> {
    match command {
        Command::Advise(args) => advise::run(args, &common),
        Command::Tally(args) => tally::run(args, &common),
        Command::Findings(args) => findings::run(args, &common),
        Command::Profile(args) => profile::run(args, &common),
        Command::Simulate(args) => simulate::run(args, &common),
        Command::Explain(args) => explain::run(args, &common),
        Command::Rewrite(args) => rewrite::run(args, &common),
        Command::Migrate(args) => migrate::run(args, &common),
        Command::Trial(args) => trial::run(args, &common),
        Command::Verify(args) => verify::run(args, &common),
        Command::Dbt(args) => dbt::run(args, &common),
        Command::Audit(args) => audit::run(args, &common),
        Command::ExportSql(args) => export_sql::run(args, &common),
        Command::Init(args) => init::run(args, &common),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "prunewise", &mut script);
            common.write(&String::from_utf8_lossy(&script)).map(|()| Outcome::Done)
        }
    }
}
