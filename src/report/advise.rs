//! The `advise` report in words.
