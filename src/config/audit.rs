//! The `[audit]` settings.

use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditSettings {}

impl AuditSettings {
    pub(super) fn check(&self) -> Result<(), String> {
        Ok(())
    }
}
