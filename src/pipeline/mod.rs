//! Where the time goes, and view or table.
