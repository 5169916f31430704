//! What the log measured for one statement. A figure that the log lacks is unknown, not zero.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub struct Usage {
    pub billing: Billing,
    pub bytes_read: Option<u64>,
    pub bytes_billed: Option<u64>,
    pub bytes_written: Option<u64>,
    pub rows_read: Option<u64>,
    /// Micro-partitions, files or granules.
    pub blocks_read: Option<u64>,
    pub blocks_total: Option<u64>,
    /// Compute, in milliseconds of the unit that the engine prices: a slot, a credit an hour, a core, a cluster.
    pub work_ms: Option<u64>,
    pub elapsed_ms: Option<u64>,
    pub queued_ms: Option<u64>,
    pub compile_ms: Option<u64>,
    pub execution_ms: Option<u64>,
}

/// Cash and capacity are never added together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Billing {
    /// The log does not say, so the engine's usual way applies.
    #[default]
    Unstated,
    /// Paid by the byte.
    Cash,
    /// Run on compute that is paid for by time.
    Capacity,
}
