//! The `verify` report in words.
