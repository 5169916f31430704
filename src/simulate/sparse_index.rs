//! An index that holds only each block's first key, as ClickHouse's primary index does.
//!
//! A block spans the key tuples from its own first row to the next block's. From (1, 7) to (3, 2) that is three
//! boxes: (1, 7 and up), (between 1 and 3, anything) and (3, up to 2). The block is read if any box can match.

use std::sync::Arc;

use itertools::Itertools;

use super::predicate::{Predicate, usable_part, with_closed_fractions};
use super::{PreparedKey, Read, Simulator};
use crate::engine::Level;
use crate::keys::implied;
use crate::model::Filter;
use crate::profile::{Places, Ranked};

/// The places `from..=to` on one key.
#[derive(Clone, Copy)]
struct Side {
    from: u32,
    to: u32,
}

const ANYTHING: Side = Side { from: 0, to: u32::MAX };

/// Whether a block from row `near` to row `far` can hold a match. The predicate's indexes are those of `keys`.
pub fn may_match(predicate: &Predicate, keys: &[&Ranked], near: u32, far: u32) -> bool {
    let place = |depth: usize, row: u32| 2 * keys[depth].codes[row as usize] + 1;
    // The box that equals `row` on the keys before `depth`, is `side` there, and anything after.
    let matches = |row: u32, depth: usize, side: Side| {
        predicate.holds(&|key: usize, places: &Places| {
            let Side { from, to } = match key.cmp(&depth) {
                std::cmp::Ordering::Less => Side { from: place(key, row), to: place(key, row) },
                std::cmp::Ordering::Equal => side,
                std::cmp::Ordering::Greater => ANYTHING,
            };
            places.meets(from, to) || places.null && to > 2 * keys[key].null_code()
        })
    };
    let Some(split) = (0..keys.len()).find(|&depth| place(depth, near) != place(depth, far)) else {
        return matches(near, keys.len(), ANYTHING);
    };
    let open = |depth: usize| u32::from(depth + 1 < keys.len());
    matches(near, split, Side { from: place(split, near) + open(split), to: place(split, far) - open(split) })
        || (split + 1..keys.len()).any(|depth| {
            matches(near, depth, Side { from: place(depth, near) + open(depth), to: u32::MAX })
                || matches(far, depth, Side { from: 0, to: place(depth, far) - open(depth) })
        })
}

impl Simulator<'_> {
    /// What a read asks of the index's keys.
    pub(super) fn index_predicate(&self, read: &Read, keys: &[Arc<PreparedKey>]) -> Predicate {
        let on_key = |filter: &Filter, (depth, key): (usize, &Arc<PreparedKey>)| {
            let usable = usable_part(filter, &self.storage, &|test| self.sees(test, Level::Index(&key.key.expr)));
            // The index applies the key's function to a constant, which takes a function of that column alone.
            let [source] = key.key.expr.sources()[..] else { return None };
            let is_named = usable.tests().iter().any(|test| source.eq_ignore_ascii_case(&test.column));
            let usable = if key.key.expr.as_column().is_some() {
                usable
            } else {
                with_closed_fractions(&usable, &|name| self.rows.kind_of(name))
            };
            is_named
                .then(|| Predicate::Within(depth, key.ranked.places(&implied(&key.key.expr, &usable, self.rows.table))))
        };
        fn walk(filter: &Filter, on_keys: &impl Fn(&Filter) -> Predicate) -> Predicate {
            let is_one_column = filter.tests().iter().map(|test| &test.column).all_equal();
            match filter {
                Filter::Or(parts) if !is_one_column => {
                    Predicate::Any(parts.iter().map(|part| walk(part, on_keys)).collect())
                }
                Filter::And(parts) if !is_one_column => {
                    let nested =
                        parts.iter().filter(|part| !matches!(part, Filter::Test(_))).map(|part| walk(part, on_keys));
                    Predicate::All(nested.chain([on_keys(filter)]).collect())
                }
                _ => on_keys(filter),
            }
        }
        walk(&read.filter, &|filter| {
            Predicate::All(keys.iter().enumerate().filter_map(|key| on_key(filter, key)).collect())
        })
    }
}
