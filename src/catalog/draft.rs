//! What the rows of catalog exports say about one table.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::fields::{Fact, Facts};
use crate::model::{Dialect, Key, KeyExpr, Name, Order, Step, Table, TableKind, Type, Unit};
use crate::sql::ddl;

#[derive(Default)]
pub(super) struct Draft {
    kind: TableKind,
    rows: Option<u64>,
    bytes: Option<u64>,
    partitions: Option<u64>,
    blocks: Option<u64>,
    columns: BTreeMap<Name, DraftColumn>,
    /// By partition and part: rows, bytes and blocks.
    parts: BTreeMap<(String, String), [Option<u64>; 3]>,
    /// The layout, where the export has it as SQL, by each clause's keywords. A later export replaces an earlier one.
    clauses: BTreeMap<&'static str, String>,
    /// Redshift's first sort key, and how many there are.
    first_sort_key: Option<(Name, u64)>,
    sorts_automatically: bool,
    indexed: Vec<Name>,
}

#[derive(Default)]
struct DraftColumn {
    position: u64,
    declared: String,
    required: bool,
    hidden: bool,
    bytes: Option<u64>,
    partition_position: Option<u64>,
    /// BigQuery says which column partitions a table, but not into what.
    partitions_somehow: bool,
    /// Negative in an interleaved sort key.
    cluster_position: Option<i64>,
    distributes: bool,
}

impl Draft {
    pub fn add(&mut self, facts: &Facts) {
        let places = facts.places;
        let own_name = facts.text(Fact::Name).filter(|_| places.has(Fact::Table));
        if places.has(Fact::IndexExpression) {
            let is_fine_minmax = facts.text(Fact::Type) == Some("minmax") && facts.count(Fact::Granularity) == Some(1);
            self.indexed.extend(facts.text(Fact::IndexExpression).filter(|_| is_fine_minmax).map(Name::from));
        } else if let Some((name, declared)) = facts.text(Fact::Column).or(own_name).zip(facts.text(Fact::Type)) {
            // A struct's own row has its fields in its type.
            if facts.text(Fact::FieldPath).is_none_or(|path| path == name) {
                self.add_column(name, declared, facts);
            }
        } else if places.has(Fact::Partition) {
            let key = (facts.text(Fact::Partition).unwrap_or_default().into(), own_name.unwrap_or_default().into());
            let bytes = facts.count(Fact::Bytes).or(facts.count(Fact::CompressedBytes));
            self.parts.insert(key, [facts.count(Fact::Rows), bytes, facts.count(Fact::Blocks)]);
        } else {
            self.add_table(facts);
        }
    }

    fn add_column(&mut self, name: &str, declared: &str, facts: &Facts) {
        let next = self.columns.len() as u64;
        let column =
            self.columns.entry(name.into()).or_insert(DraftColumn { position: next, ..DraftColumn::default() });
        column.position = facts.count(Fact::Position).unwrap_or(column.position);
        let is_decimal = ["number", "numeric", "decimal"].iter().any(|word| declared.eq_ignore_ascii_case(word));
        column.declared = match facts.count(Fact::Scale).filter(|_| is_decimal) {
            Some(scale) => format!("{declared}({},{scale})", facts.count(Fact::Precision).unwrap_or(38)),
            None => declared.into(),
        };
        column.required |= facts.flag(Fact::Nullable) == Some(false);
        column.hidden |= facts.flag(Fact::Hidden) == Some(true);
        column.distributes |= facts.flag(Fact::IsDistKey) == Some(true);
        column.partitions_somehow |= facts.flag(Fact::IsPartitioning) == Some(true);
        column.bytes = facts.count(Fact::CompressedBytes).filter(|&bytes| bytes > 0).or(column.bytes);
        column.partition_position = facts.count(Fact::PartitionPosition).or(column.partition_position);
        let place = facts.text(Fact::ClusterPosition).or(facts.text(Fact::SortPosition));
        let place = place.and_then(|text| text.parse::<f64>().ok()).map(|place| place as i64);
        column.cluster_position = place.filter(|&place| place != 0).or(column.cluster_position);
    }

    fn add_table(&mut self, facts: &Facts) {
        let megabytes = facts.count(Fact::Megabytes).map(|blocks| blocks.saturating_mul(1 << 20));
        self.rows = facts.count(Fact::Rows).or(self.rows);
        self.bytes = facts.count(Fact::Bytes).or(megabytes).or(self.bytes);
        self.partitions = facts.count(Fact::Partitions).filter(|&count| count > 0).or(self.partitions);
        self.blocks = facts.count(Fact::Blocks).or(self.blocks);
        let kind = facts.text(Fact::Kind).or(facts.text(Fact::Engine)).unwrap_or_default().to_ascii_lowercase();
        let query = facts.text(Fact::ViewText).unwrap_or_default().to_string();
        match () {
            () if kind.starts_with("materialized") && query.is_empty() && self.kind != TableKind::Base => {}
            () if kind.starts_with("materialized") => self.kind = TableKind::MaterializedView { query },
            () if !query.is_empty() => match &mut self.kind {
                TableKind::MaterializedView { query: known } => *known = query,
                other => *other = TableKind::View { query },
            },
            () if kind == "view" && self.kind == TableKind::Base => self.kind = TableKind::View { query },
            () if kind.contains("temporary") => self.kind = TableKind::Temporary,
            () if kind.starts_with("external") && facts.places.has(Fact::Ddl) => self.kind = TableKind::External,
            () => {}
        }
        let clauses = [
            ("ENGINE =", Fact::Engine),
            ("PARTITION BY", Fact::PartitionKey),
            ("CLUSTER BY", Fact::ClusterKey),
            ("ORDER BY", Fact::SortingKey),
        ];
        for (clause, fact) in clauses {
            // Databricks gives its keys as a JSON array of names.
            let value = facts.text(fact).map(|text| match text.strip_prefix('[') {
                Some(names) => names.replace(['"', '\'', '[', ']'], ""),
                None => text.into(),
            });
            self.clauses.extend(value.filter(|value| !value.is_empty()).map(|value| (clause, value)));
        }
        self.sorts_automatically |= facts.text(Fact::FirstSortKey).is_some_and(|key| key.starts_with("AUTO(SORTKEY"));
        // `AUTO(SORTKEY(column))`; a bare `AUTO(SORTKEY)` has chosen none yet.
        let first =
            facts.text(Fact::FirstSortKey).map(|key| key.trim_start_matches("AUTO(SORTKEY").trim_matches(['(', ')']));
        let first =
            first.filter(|key| !key.is_empty()).map(|key| (key.into(), facts.count(Fact::SortKeyCount).unwrap_or(1)));
        self.first_sort_key = first.or(self.first_sort_key.take());
    }

    /// Adds what the exports know to what the DDL, if any, gave. The result says what had to be assumed.
    pub fn complete(self, table: &mut Table, has_ddl: bool, dialect: Dialect) -> Option<String> {
        let sum = |index: usize| self.parts.values().filter_map(|sizes| sizes[index]).reduce(u64::saturating_add);
        let partitions =
            self.parts.keys().map(|(partition, _)| partition).filter(|id| !matches!(id.as_str(), "" | "tuple()"));
        table.rows = self.rows.or(sum(0)).or(table.rows);
        table.bytes = self.bytes.or(sum(1)).or(table.bytes);
        table.blocks = self.blocks.or(sum(2)).or(table.blocks);
        table.partitions =
            self.partitions.or(Some(partitions.dedup().count() as u64).filter(|&count| count > 0)).or(table.partitions);
        let columns = self.columns.iter().sorted_by_key(|(_, column)| column.position).collect_vec();
        if table.columns.is_empty() {
            for (name, draft) in columns.iter().filter(|(_, column)| !column.hidden) {
                let mut column = ddl::column((*name).clone(), &draft.declared, dialect);
                column.nullable &= !draft.required;
                table.columns.push(column);
            }
        }
        for column in &mut table.columns {
            column.bytes = self.columns.get(&column.name).and_then(|draft| draft.bytes).or(column.bytes);
        }
        if has_ddl {
            return None;
        }
        table.lacks_ddl = true;
        if self.kind != TableKind::Base {
            table.kind = self.kind.clone();
        }
        table.layout.indexed.extend(self.indexed.clone());
        let key = |name: &Name| Key::from(KeyExpr::Column(name.clone()));
        let partitioning = columns.iter().filter_map(|(name, column)| Some((column.partition_position?, *name)));
        table.layout.partition.extend(partitioning.sorted().map(|(_, name)| key(name)));
        let clustering =
            columns.iter().filter_map(|(name, column)| Some((column.cluster_position?.unsigned_abs(), *name)));
        let cluster = clustering.sorted().map(|(_, name)| key(name)).collect_vec();
        if !cluster.is_empty() {
            table.layout.cluster = cluster;
        }
        if columns.iter().any(|(_, column)| column.cluster_position.is_some_and(i64::is_negative)) {
            table.layout.order = Order::ZOrder;
        }
        table.options.extend(self.sorts_automatically.then(|| ("sortkey".into(), "auto".into())));
        let distributing = columns.iter().filter(|(_, column)| column.distributes);
        table.options.extend(distributing.map(|(name, _)| ("distkey".into(), name.to_string())));
        self.clauses.iter().for_each(|(clause, value)| ddl::add_clauses(table, &format!("{clause} {value}"), dialect));
        if let Some((first, count)) = self.first_sort_key.as_ref().filter(|_| table.layout.cluster.is_empty()) {
            table.layout.cluster.push(key(first));
            return (*count > 1)
                .then(|| format!("only the first of its {count} sort keys is known; add SVV_REDSHIFT_COLUMNS"));
        }
        let (name, _) = columns.iter().find(|(_, column)| column.partitions_somehow)?;
        self.partition_by(name, table)
    }

    /// The length of a BigQuery partition's id tells its period: 2024, 202401, 20240131 or 2024013109.
    fn partition_by(&self, name: &Name, table: &mut Table) -> Option<String> {
        let periods = [(4, Unit::Year), (6, Unit::Month), (8, Unit::Day), (10, Unit::Hour)];
        let id = self.parts.keys().map(|(id, _)| id).find(|id| id.starts_with(|c: char| c.is_ascii_digit()));
        let period =
            periods.into_iter().find(|(length, _)| id.is_some_and(|id| id.len() == *length)).map(|(_, unit)| unit);
        let (column, kind) = (KeyExpr::Column(name.clone()), table.column(name).map(|column| column.kind));
        let key = match (kind, period.unwrap_or(Unit::Day)) {
            (Some(Type::Int), _) => KeyExpr::Unknown { sql: name.to_string(), columns: vec![name.clone()] },
            (Some(Type::Date), Unit::Day) => column,
            (_, Unit::Day) => column.then(Step::ToDate),
            (_, unit) => column.then(Step::Truncate(unit)),
        };
        table.layout.partition = vec![key.into()];
        let assumed = if kind == Some(Type::Int) {
            "its partitions' ranges are not known"
        } else {
            "its partitions are taken to be days"
        };
        (period.is_none() || kind == Some(Type::Int))
            .then(|| format!("{assumed}; add `ddl` from INFORMATION_SCHEMA.TABLES"))
    }
}
