//! The `[log]` settings.

use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogSettings {}

impl LogSettings {
    pub(super) fn check(&self) -> Result<(), String> {
        Ok(())
    }
}
