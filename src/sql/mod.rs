//! SQL text in, the model's vocabulary out. Parser types stay inside this module.

pub mod ddl;
pub mod fingerprint;
