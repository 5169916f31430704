//! The engine, catalog and workload of one run.
