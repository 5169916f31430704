//! export_sql
