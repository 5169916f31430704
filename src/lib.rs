//! Reads a warehouse's query log and says how each table should be partitioned and clustered.

pub mod advice;
pub mod audit;
pub mod catalog;
pub mod cli;
pub mod config;
pub mod cost;
pub mod dbt;
pub mod engine;
pub mod error;
pub mod evidence;
pub mod export;
pub mod findings;
pub mod input;
pub mod keys;
pub mod log;
pub mod migrate;
pub mod model;
pub mod profile;
pub mod report;
pub mod search;
pub mod simulate;
pub mod sql;
pub mod statistics;
pub mod trial;
pub mod verify;
pub mod workload;
