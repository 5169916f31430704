//! Functions whose result depends on more than their arguments.

pub fn is_aggregate(name: &str) -> bool {
    const NAMES: &[&str] = &[
        "SUM",
        "COUNT",
        "MIN",
        "MAX",
        "AVG",
        "ANY_VALUE",
        "COUNTIF",
        "COUNT_IF",
        "SUMIF",
        "AVGIF",
        "MINIF",
        "MAXIF",
        "MEDIAN",
        "MODE",
        "LISTAGG",
        "MAX_BY",
        "MIN_BY",
        "ARGMAX",
        "ARGMIN",
        "ANY",
        "ANYLAST",
        "ARBITRARY",
        "FIRST",
        "LAST",
        "CORR",
        "VARIANCE",
        "GROUPING",
        "EVERY",
    ];
    const STARTS: &[&str] = &[
        "APPROX",
        "STDDEV",
        "VAR_",
        "COVAR",
        "PERCENTILE",
        "QUANTILE",
        "UNIQ",
        "LOGICAL_",
        "BOOL_",
        "COLLECT_",
        "GROUPARRAY",
        "GROUPUNIQ",
        "HLL",
        "TOPK",
        "REGR_",
    ];
    NAMES.contains(&name) || name.ends_with("_AGG") || STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether the result differs from row to row even when the arguments do not.
pub fn is_volatile(name: &str) -> bool {
    [
        "RAND",
        "UUID",
        "GENERATE_UUID",
        "GENERATEUUID",
        "SEQ",
        "ROWNUM",
        "MONOTONICALLY",
        "UNIFORM",
        "NEXTVAL",
        "INPUT_FILE",
    ]
    .iter()
    .any(|start| name.starts_with(start))
}

pub fn reads_clock(name: &str) -> bool {
    name.starts_with("CURRENT_")
        || ["CURDATE", "TODAY", "YESTERDAY", "NOW", "NOW64", "GETDATE", "SYSDATE", "LOCALTIMESTAMP", "SYSTIMESTAMP"]
            .contains(&name)
}

/// Whether the function turns one row into any number of them.
pub fn multiplies_rows(name: &str) -> bool {
    ["EXPLODE", "POSEXPLODE", "INLINE", "STACK", "ARRAYJOIN"].iter().any(|start| name.starts_with(start))
}
