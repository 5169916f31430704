//! Statements as the state keeps them: JSON Lines under zstd, with a checksum.
//!
//! These names are format 1, which every release has to read. They hold what the log said, and nothing that was
//! worked out from it, so a better parser applies to old statements too.

use std::collections::BTreeMap;
use std::io::{self, Write};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::log::{Entry, LeftOut};
use crate::model::{Billing, Name, TableName, Usage};

type Figure = (&'static str, fn(&mut Usage) -> &mut Option<u64>);

const FIGURES: [Figure; 11] = [
    ("bytes_read", |usage| &mut usage.bytes_read),
    ("bytes_billed", |usage| &mut usage.bytes_billed),
    ("bytes_written", |usage| &mut usage.bytes_written),
    ("rows_read", |usage| &mut usage.rows_read),
    ("blocks_read", |usage| &mut usage.blocks_read),
    ("blocks_total", |usage| &mut usage.blocks_total),
    ("work_ms", |usage| &mut usage.work_ms),
    ("elapsed_ms", |usage| &mut usage.elapsed_ms),
    ("queued_ms", |usage| &mut usage.queued_ms),
    ("compile_ms", |usage| &mut usage.compile_ms),
    ("execution_ms", |usage| &mut usage.execution_ms),
];

#[derive(Serialize, Deserialize)]
struct Stored {
    time: Option<Timestamp>,
    id: Option<String>,
    parent_id: Option<String>,
    user: Option<String>,
    client: Option<String>,
    project: Option<String>,
    schema: Vec<Name>,
    destination: Option<Vec<Name>>,
    labels: Vec<(String, String)>,
    /// Paid by the byte; null where the log does not say.
    cash: Option<bool>,
    figures: BTreeMap<String, u64>,
    weight: f64,
    /// The reason as the JSON report spells it.
    left_out: Option<LeftOut>,
    text: String,
}

impl From<Entry> for Stored {
    fn from(mut entry: Entry) -> Stored {
        let figures = FIGURES.iter().filter_map(|(name, place)| Some((name.to_string(), (*place(&mut entry.usage))?)));
        Stored {
            figures: figures.collect(),
            time: entry.time,
            id: entry.id,
            parent_id: entry.parent_id,
            user: entry.user,
            client: entry.client,
            project: entry.project,
            schema: entry.default_schema,
            destination: entry.destination.map(|name| name.0),
            labels: entry.labels,
            cash: (entry.usage.billing != Billing::Unstated).then_some(entry.usage.billing == Billing::Cash),
            weight: entry.weight,
            left_out: entry.left_out,
            text: entry.text,
        }
    }
}

impl From<Stored> for Entry {
    fn from(stored: Stored) -> Entry {
        let billing = stored.cash.map(|cash| if cash { Billing::Cash } else { Billing::Capacity }).unwrap_or_default();
        let mut usage = Usage { billing, ..Usage::default() };
        for (name, place) in FIGURES {
            *place(&mut usage) = stored.figures.get(name).copied();
        }
        Entry {
            time: stored.time,
            id: stored.id,
            parent_id: stored.parent_id,
            user: stored.user,
            client: stored.client,
            project: stored.project,
            default_schema: stored.schema,
            destination: stored.destination.map(TableName),
            labels: stored.labels,
            usage,
            weight: stored.weight,
            left_out: stored.left_out,
            text: stored.text,
        }
    }
}

pub fn pack(entries: Vec<Entry>) -> io::Result<Vec<u8>> {
    let mut lines = Vec::new();
    for entry in entries {
        serde_json::to_writer(&mut lines, &Stored::from(entry))?;
        lines.push(b'\n');
    }
    let mut packer = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
    packer.include_checksum(true)?;
    packer.write_all(&lines)?;
    packer.finish()
}

pub fn unpack(packed: &[u8]) -> io::Result<Vec<Entry>> {
    use rayon::prelude::*;
    let lines = String::from_utf8(zstd::decode_all(packed)?).map_err(io::Error::other)?;
    lines.par_lines().map(|line| Ok(serde_json::from_str::<Stored>(line)?.into())).collect()
}
