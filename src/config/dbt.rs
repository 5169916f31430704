//! The `[dbt]` settings.

use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DbtSettings {}

impl DbtSettings {
    pub(super) fn check(&self) -> Result<(), String> {
        Ok(())
    }
}
