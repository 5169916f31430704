//! Table and view definitions from DDL.
