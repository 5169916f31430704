//! The `simulate` report in words.
