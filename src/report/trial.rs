//! The `trial` report in words.
