//! An index that holds only each block's first key, as ClickHouse's primary index does.
//!
//! A block spans the key tuples from its own first row to the next block's. From (1, 7) to (3, 2) that is three
//! boxes: (1, 7 and up), (between 1 and 3, anything) and (3, up to 2). The block is read if any box can match.

use super::predicate::Predicate;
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
