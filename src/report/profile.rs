//! The `profile` report in words.
