//! The `tally` report in words.
