//! `prunewise explain`.

use super::common::{Common, Outcome};
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Common) -> Result<Outcome> {
    Err(Error::usage("this command is not built yet"))
}

pub(super) fn not_analyzed(
    path: &std::path::Path,
    why: &crate::sql::NotAnalyzed,
    evidence: &crate::evidence::Evidence,
) -> Error {
    let path = if path == std::path::Path::new("-") { std::path::Path::new("stdin") } else { path };
    Error::file(path, format!("{why}; check that this is complete SQL for {}", evidence.engine.title()))
}
