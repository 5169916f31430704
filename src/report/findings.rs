//! The `findings` report in words.
