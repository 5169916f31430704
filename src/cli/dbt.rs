//! `prunewise dbt`.

use super::common::{Common, Outcome};
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Common) -> Result<Outcome> {
    Err(Error::usage("this command is not built yet"))
}
