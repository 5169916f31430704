//! The `explain` report in words.
