//! What a trial needs of each engine beyond a copy of the table: uncached runs, and slices that expire.

use crate::model::EngineName;

pub struct TrialRules {
    /// Turn the session's caches off.
    pub uncached: &'static [&'static str],
    /// Makes the table `{}` go away by itself.
    pub expiry: Option<&'static str>,
    /// What no statement can do.
    pub note: Option<&'static str>,
}

pub fn trial_rules(engine: EngineName) -> TrialRules {
    let with = |uncached, note| TrialRules { uncached, expiry: None, note };
    match engine {
        EngineName::BigQuery => TrialRules {
            // Each replay's text is new, which is enough to miss the cache.
            uncached: &[],
            expiry: Some(
                "ALTER TABLE {} SET OPTIONS (expiration_timestamp = TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL 1 DAY))",
            ),
            note: Some("Run the replays for real: a dry run does not show what clustering skips."),
        },
        EngineName::Snowflake => with(&["ALTER SESSION SET USE_CACHED_RESULT = FALSE"], None),
        EngineName::Databricks => with(
            &["SET use_cached_result = false"],
            Some("Reads from the disk cache count uncompressed, so the first replays of each slice can look smaller."),
        ),
        EngineName::Redshift => with(&["SET enable_result_cache_for_session TO off"], None),
        EngineName::ClickHouse => with(
            &["SET use_query_cache = 0", "SET use_query_condition_cache = 0"],
            Some("Before version 25.3, leave out use_query_condition_cache."),
        ),
        EngineName::Iceberg => with(&[], Some("On Athena, turn off the reuse of query results.")),
    }
}
