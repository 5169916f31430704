//! Key transforms: a key's value for a row, and what a filter on its source implies for it.

mod calendar;
mod evaluate;
mod implied;

pub use calendar::{next_period, period_start};
pub use evaluate::{apply, evaluate, is_known, result_type};
pub use implied::{Projection, admitted, implied};
