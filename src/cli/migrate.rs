//! `prunewise migrate`, and the flags that name a layout.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;

use super::common::{Common, Outcome, warn};
use crate::engine::{Buckets, Engine};
use crate::error::{Error, Result};
use crate::evidence::Evidence;
use crate::migrate::{self, Migration};
use crate::model::{Catalog, Key, KeyExpr, Layout, Name, Order, Table, TableName};
use crate::sql::{self, ddl};

/// Print the SQL that moves a table to a new layout, with its checks, or the SQL that moves it back
#[derive(clap::Args)]
#[command(after_help = "Examples:
  prunewise migrate --plan advice.json --table shop.orders > migrate.sql
  prunewise migrate --plan advice.json --table shop.orders --rollback
  prunewise migrate --schema schema.sql --engine bigquery --table shop.orders --cluster-by customer_id

prunewise never runs the SQL. Run it in order, with a client that stops at the first error.")]
pub struct Args {
    /// The table to move
    #[arg(long)]
    table: String,
    /// A report from `advise --format json`, whose recommendation to print
    #[arg(long, value_name = "FILE", conflicts_with = "LayoutArgs")]
    plan: Option<PathBuf>,
    /// Print the way back
    #[arg(long)]
    rollback: bool,
    #[command(flatten)]
    layout: LayoutArgs,
}

#[derive(clap::Args)]
pub struct LayoutArgs {
    /// A new column, which a key can then name
    #[arg(long, value_name = "NAME=SQL")]
    derive: Vec<String>,
    /// A partition key
    #[arg(long, value_name = "SQL")]
    partition_by: Vec<String>,
    /// A cluster or sort key; repeat it, or list several with commas
    #[arg(long, value_name = "SQL")]
    cluster_by: Vec<String>,
    /// How the cluster keys combine [default: the engine's usual way]
    #[arg(long, value_enum)]
    order: Option<Curve>,
    /// A column to give a minmax skip index, on ClickHouse
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    index: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Curve {
    Linear,
    /// Z-order, or an interleaved sort key
    Z,
    /// Liquid clustering
    Hilbert,
}

pub fn run(args: Args, common: &Common) -> Result<Outcome> {
    let name = TableName::from_dotted(&args.table);
    let migration = match &args.plan {
        Some(path) => recommended(path, &name)?,
        None => planned(&args.layout, &name, common)?,
    };
    migration.stops.iter().for_each(|reason| warn(reason));
    if common.format == crate::report::Format::Json {
        common.write(&(serde_json::to_string_pretty(&migration).unwrap_or_default() + "\n"))?;
    } else {
        common.write(&migrate::script(&migration, args.rollback))?;
    }
    Ok(Outcome::Done)
}

fn planned(flags: &LayoutArgs, name: &TableName, common: &Common) -> Result<Migration> {
    if flags.is_empty() {
        return Err(Error::usage("give a report with --plan, or name a layout with --partition-by and --cluster-by"));
    }
    let evidence = Evidence::without_log(common.config(&[])?)?;
    evidence.warnings.iter().for_each(|warning| warn(warning));
    let undefined = || Error::usage(format!("{name} is not in the schema; give its DDL with --schema"));
    if evidence.catalog.tables().is_empty() {
        return Err(undefined());
    }
    let table = evidence.catalog.get(&evidence.table_named(name)?).ok_or_else(undefined)?;
    let layout = flags.layout(&*evidence.engine, table)?;
    if layout == table.layout {
        return Err(Error::usage(format!("{} already has this layout", table.name)));
    }
    Ok(migrate::plan(&*evidence.engine, table, &layout))
}

/// The parts of the `advise` report that a migration needs.
#[derive(Deserialize)]
struct Report {
    tables: Vec<Advised>,
}

#[derive(Deserialize)]
struct Advised {
    name: String,
    recommended: Option<Recommended>,
}

#[derive(Deserialize)]
struct Recommended {
    migration: Vec<String>,
    #[serde(default)]
    rollback: Vec<String>,
    #[serde(default)]
    migration_checks: Vec<String>,
    #[serde(default)]
    migration_notes: Vec<String>,
    #[serde(default)]
    migration_stops: Vec<String>,
}

fn recommended(path: &Path, name: &TableName) -> Result<Migration> {
    let file = std::fs::File::open(path).map_err(|why| Error::file(path, format!("cannot read the plan: {why}")))?;
    let mut report: Report =
        serde_json::from_reader(std::io::BufReader::new(encoding_rs_io::DecodeReaderBytes::new(file)))
            .map_err(|why| Error::file(path, format!("{why}; a plan is the output of `advise --format json`")))?;
    let names =
        Catalog::new(report.tables.iter().map(|table| Table::named(TableName::from_dotted(&table.name))).collect());
    let advised = names.position(name).map(|place| report.tables.swap_remove(place)).ok_or_else(|| {
        let changed = report.tables.iter().filter(|table| table.recommended.is_some()).map(|table| &table.name);
        Error::file(
            path,
            format!("{name} is not one table of this plan, which changes [{}]", changed.take(10).join(", ")),
        )
    })?;
    let plan =
        advised.recommended.ok_or_else(|| Error::file(path, format!("no change is advised for {}", advised.name)))?;
    Ok(Migration {
        statements: plan.migration,
        rollback: plan.rollback,
        checks: plan.migration_checks,
        notes: plan.migration_notes,
        stops: plan.migration_stops,
    })
}

impl LayoutArgs {
    pub fn is_empty(&self) -> bool {
        [&self.derive, &self.partition_by, &self.cluster_by, &self.index].iter().all(|flags| flags.is_empty())
    }

    /// The layout that the flags name, if the engine takes it. With no keys, the table keeps those that it has.
    pub fn layout(&self, engine: &dyn Engine, table: &Table) -> Result<Layout> {
        let (dialect, rules) = (engine.dialect(), engine.key_rules(table));
        let derived: Vec<_> = self.derive.iter().map(|flag| derived_column(flag, engine, table)).try_collect()?;
        let mut unused = derived.iter().map(|(name, _)| name).collect_vec();
        let mut keys = |flag: &str, texts: &[String], parse: fn(&str, _, &Table) -> std::result::Result<_, String>| {
            let key = |text: &str| match derived.iter().find(|(name, _)| name.eq_ignore_ascii_case(bare(text))) {
                Some((name, expr)) => {
                    unused.retain(|other| *other != name);
                    let is_stored = rules.buckets != Buckets::Expression;
                    Ok(Key { expr: expr.clone(), stored_as: is_stored.then(|| name.clone()) })
                }
                None => parse(text, dialect, table)
                    .map(Key::from)
                    .map_err(|why| Error::usage(format!("{flag} {text}: {why}"))),
            };
            texts.iter().flat_map(|text| ddl::split_keys(text, dialect)).map(key).collect::<Result<Vec<_>>>()
        };
        let mut layout = table.layout.clone();
        if !self.partition_by.is_empty() || !self.cluster_by.is_empty() {
            layout.partition = keys("--partition-by", &self.partition_by, ddl::partition_key)?;
            layout.cluster = keys("--cluster-by", &self.cluster_by, sql::parse_key)?;
            layout.order = match self.order {
                _ if layout.cluster.is_empty() => Order::Linear,
                Some(Curve::Linear) => Order::Linear,
                Some(Curve::Z) => Order::ZOrder,
                Some(Curve::Hilbert) => Order::Hilbert,
                // Of the curves, only Z-order works inside partitions.
                None if rules.orders.contains(&Order::Hilbert) && !layout.partition.is_empty() => Order::ZOrder,
                None => rules.orders.first().copied().unwrap_or_default(),
            };
        }
        if let Some(name) = unused.first() {
            return Err(Error::usage(format!(
                "--derive {name} is in no key; name it in --cluster-by or --partition-by"
            )));
        }
        let indexed =
            self.index.iter().map(|name| table.column(bare(name)).map_or(bare(name).into(), |c| c.name.clone()));
        layout.indexed = layout.indexed.into_iter().chain(indexed).unique().collect();
        if layout != table.layout {
            engine.check(table, &layout).map_err(Error::usage)?;
        }
        Ok(layout)
    }
}

fn bare(name: &str) -> &str {
    name.trim().trim_matches(['`', '"'])
}

fn derived_column(flag: &str, engine: &dyn Engine, table: &Table) -> Result<(Name, KeyExpr)> {
    let refused = |why: &str| Error::usage(format!("--derive {flag}: {why}"));
    let named = flag.split_once('=').filter(|(name, _)| !bare(name).is_empty());
    let (name, text) = named.ok_or_else(|| refused("write it as NAME=SQL"))?;
    Ok((bare(name).into(), sql::parse_key(text, engine.dialect(), table).map_err(|why| refused(&why))?))
}
