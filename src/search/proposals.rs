//! Buckets that a person might choose for a float, for `profile` to show.

use itertools::Itertools;

use super::bucket::{self, Labels};
use super::edges::{Edge, quantile_edges, round_widths, workload_edges};
use crate::engine::{Buckets, Engine};
use crate::model::{Key, Name, Table, Type, Value, ValueSet, bound_value};
use crate::profile::Ranked;

const BUCKETS: u32 = 8;

pub struct BucketProposal {
    /// Where the edges come from.
    pub method: &'static str,
    pub key: Key,
}

/// `asked` has what each read admits of the column, with the read's weight.
pub fn bucket_proposals(
    engine: &dyn Engine,
    table: &Table,
    column: (&Name, Type, &Ranked),
    asked: &[(ValueSet, f64)],
) -> Vec<BucketProposal> {
    let (name, kind, ranked) = column;
    let by_edges = |edges: Vec<Edge>| {
        let edges =
            edges.iter().sorted_by_key(|edge| (bound_value(&edge.upper).cloned(), edge.codes(ranked))).collect_vec();
        (!edges.is_empty()).then(|| bucket::by_edges(name, kind, &edges, Labels::of(engine, table)))
    };
    let widths = round_widths(ranked, kind, 3.0 * f64::from(BUCKETS));
    let is_power_of_ten = |width: &&Value| width.as_f64().is_some_and(|width| width.log10().fract() == 0.0);
    let width = widths.iter().rfind(is_power_of_ten).or(widths.last());
    let constants =
        workload_edges(asked.iter().map(|(set, weight)| (set, *weight))).into_iter().take(2 * BUCKETS as usize);
    let proposals = [
        ("round width", width.map(|width| bucket::by_width(name, width, Buckets::Stored))),
        ("quantiles", by_edges(quantile_edges(ranked, BUCKETS))),
        ("workload constants", by_edges(constants.collect())),
    ];
    let named = |(method, expr): (_, Option<_>)| {
        Some(BucketProposal { method, key: bucket::as_key(expr?, engine, table, Buckets::Stored) })
    };
    proposals.into_iter().filter_map(named).collect()
}
