//! The `[prices]` and `[iceberg]` settings.

use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prices {}

impl Prices {
    pub(super) fn check(&self) -> Result<(), String> {
        Ok(())
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IcebergSettings {}
