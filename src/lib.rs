//! Reads a warehouse's query log and says how each table should be partitioned and clustered.
//!
//! ```text
//! log ──▶ workload (sql) ──┐
//! catalog ─────────────────┼─▶ search (simulate, cost) ─▶ advice ─▶ report
//! sample ─▶ profile ───────┘
//! ```
//!
//! Load a [`Config`], call [`advise`], and read or render the [`Advice`], as `examples/advise.rs` does.

#![warn(missing_docs)]
#![allow(unexpected_cfgs, reason = "cargo-fuzz sets `fuzzing`")]

mod advice;
mod api;
mod audit;
mod catalog;
mod cli;
mod config;
mod cost;
mod dbt;
mod engine;
mod error;
mod evidence;
mod export;
mod findings;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod input;
mod keys;
mod log;
mod migrate;
mod model;
mod pipeline;
mod profile;
mod report;
mod search;
mod simulate;
mod sql;
mod statistics;
mod trial;
mod verify;
mod workload;

pub use advice::Verdict;
pub use api::{Advice, TableVerdict, advise};
#[doc(hidden)]
pub use cli::run as run_command_line;
pub use config::{Config, Objective, TableSettings};
pub use error::{Error, Result};
pub use model::EngineName;
pub use report::Format;
