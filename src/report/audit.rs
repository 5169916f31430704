//! The `audit` report in words.
