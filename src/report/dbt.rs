//! The `dbt` report in words.
