//! Statements that write a table: its name, and the query that feeds it.

use super::{Script, Tokens};
use crate::model::{Dialect, Name, Statement, TableKind, TableName, Write, WriteKind};
use crate::sql::Result;
use crate::sql::bind::Place;
use crate::sql::names::{self, fold};
use crate::sql::tokens::{holds_any, is_any, seek, starts_query, starts_with};
use sqlparser::ast::{Ident, ObjectName};
use sqlparser::tokenizer::{Token, TokenWithSpan};

impl Script<'_> {
    pub(super) fn write(&mut self, name: &ObjectName, kind: WriteKind, temporary: bool) {
        let table = match names::written(name, self.dialect) {
            Some(written) if temporary => self.make_temporary(written),
            Some(_) => self.binder.table_name(name).unwrap_or_default(),
            None => return,
        };
        self.record(Write { temporary, ..Write::new(table, kind) });
    }

    fn write_rows(&mut self, name: &ObjectName, kind: WriteKind, by_partition: bool) {
        if let Some(table) = self.binder.table_name(name) {
            self.record(Write { by_partition, ..Write::new(table, kind) });
        }
    }

    /// Hides any lasting table of this name from here on, and gives a name that is not that table's.
    fn make_temporary(&mut self, written: TableName) -> TableName {
        let resolve = |catalog| names::resolve(written.clone(), self.dialect, catalog, &self.binder.default_schema);
        let no_tables = Default::default();
        let (full, known) = (resolve(&no_tables).name, resolve(self.binder.context.catalog));
        // Only Snowflake puts a temporary table in the default schema. dbt's scratch names are never a lasting table's.
        let is_in_schema =
            written.0.len() > 1 || self.dialect == Dialect::Snowflake || written.last().contains("__dbt_");
        let meant_by = if is_in_schema { full.clone() } else { written };
        let clashes = meant_by != full
            || known.ambiguous
            || known.table.is_some_and(|table| table.kind != TableKind::Temporary)
            || self.binder.planned.iter().any(|table| table.name.resembles(&full));
        let name = if clashes { TableName::in_session(full.last()) } else { full };
        self.binder.temporary.push((meant_by, name.clone()));
        name
    }

    /// Once a temporary table or view is dropped, its name means the lasting table again.
    pub(super) fn drop_table(&mut self, tokens: &[TokenWithSpan]) {
        let name = self.name_after(tokens, 1, &["TEMPORARY", "TABLE", "VIEW", "IF", "EXISTS"]).ok();
        if let Some([only]) =
            name.as_ref().and_then(|name| names::written(name, self.dialect)).as_ref().map(|name| &name.0[..])
        {
            self.binder.ctes.retain(|(view, _)| view != only);
        }
        let dropped = name.and_then(|name| self.binder.table_name(&name));
        self.binder.temporary.retain(|(_, name)| Some(name) != dropped.as_ref());
    }

    pub(super) fn record(&mut self, mut write: Write) {
        let TableName(parts) = &write.table;
        let in_session =
            parts.len() > 1 && self.dialect == Dialect::BigQuery && parts[parts.len() - 2].starts_with('_');
        let is_listed =
            self.binder.context.catalog.get(&write.table).is_some_and(|table| table.kind == TableKind::Temporary);
        write.temporary |= in_session
            || is_listed
            || write.table.last().starts_with('#')
            || self.binder.temporary.iter().any(|(_, name)| *name == write.table);
        self.pusher.statement.writes.push(write);
    }

    pub(super) fn insert(&mut self, tokens: Tokens) -> Result<()> {
        let is_values = |at: usize| {
            is_any(&tokens[at], &["VALUES", "FORMAT"])
                && !starts_with(&tokens[1..], &["ALL"])
                && !starts_with(&tokens[1..], &["FIRST"])
        };
        let start = seek(&tokens, 1, |at| starts_query(&tokens, at) || is_values(at));
        let head = &tokens[..start];
        let has = |words: &[&str]| holds_any(head, words);
        let kind = if has(&["OVERWRITE"]) && !has(&["PARTITION"]) { WriteKind::Replace } else { WriteKind::Insert };
        // With dynamic partition overwrite, which is a setting of the session, only the partitions that get rows go.
        let by_partition =
            has(&["PARTITION"]) || has(&["OVERWRITE"]) && matches!(self.dialect, Dialect::Databricks | Dialect::Trino);
        let mut targets: Vec<_> = (0..start).filter(|&at| is_any(&tokens[at], &["INTO"])).collect();
        targets.extend(targets.is_empty().then_some(0));
        let names = targets.into_iter().filter(|_| !has(&["FUNCTION", "DIRECTORY"]));
        let names =
            names.map(|at| self.name_after(head, at + 1, &["OVERWRITE", "TABLE"])).collect::<Result<Vec<_>>>()?;
        let swapped = swapped_in_stars(&tokens[start..], self.dialect);
        if starts_query(&tokens, start) { self.trailing_query(tokens) } else { self.subqueries(&tokens[start..]) }?;
        let first_write = self.pusher.statement.writes.len();
        names.iter().for_each(|name| self.write_rows(name, kind, by_partition));
        self.mark_updated(first_write, &swapped);
        Ok(())
    }

    pub(super) fn create(&mut self, tokens: Tokens) -> Result<()> {
        let Some(object) =
            tokens.iter().take(8).position(|token| is_any(token, &["TABLE", "VIEW", "MODEL", "FUNCTION"]))
        else {
            return Ok(());
        };
        let has = |words: &[&str]| holds_any(&tokens[..object], words);
        let temporary = has(&["TEMP", "TEMPORARY", "VOLATILE"]);
        let is_table = is_any(&tokens[object], &["TABLE"]) && !starts_with(&tokens[object + 1..], &["FUNCTION"])
            || has(&["MATERIALIZED"]);
        let is_view = !is_table && is_any(&tokens[object], &["VIEW"]);
        let start = 1 + seek(&tokens, object, |at| is_any(&tokens[at], &["AS"]) && starts_query(&tokens, at + 1));
        if is_any(&tokens[object], &["MODEL"]) {
            return self.trailing_query(tokens);
        } else if !(is_table || is_view && temporary) {
            return Ok(());
        }
        let name = self.name_after(&tokens, object + 1, &["IF", "NOT", "EXISTS"])?;
        if start > tokens.len() {
            // The table is empty, but later statements have to know that it is temporary.
            if temporary && is_table {
                self.write(&name, WriteKind::Replace, true);
            }
            return Ok(());
        }
        let first_mention = self.binder.mentions.len();
        let swapped = swapped_in_stars(&tokens[start..], self.dialect);
        let relation = self.query_from(tokens, start, true)?;
        if is_view {
            // The view outlives this text, so its definition must not be cut down to the uses that are seen here.
            self.binder.mentions[first_mention..].iter_mut().for_each(|mention| mention.place = Place::Nowhere);
            self.binder.ctes.extend(names::last_part(&name).map(|name| (fold(name, self.dialect), relation)));
            return Ok(());
        }
        self.pusher.run(&relation)?;
        let first_write = self.pusher.statement.writes.len();
        self.write(&name, WriteKind::Replace, temporary);
        self.mark_updated(first_write, &swapped);
        Ok(())
    }

    /// A table that is filled from its own rows with some columns swapped is as good as updated.
    fn mark_updated(&mut self, first_write: usize, columns: &[Name]) {
        let Statement { scans, writes, .. } = &mut self.pusher.statement;
        let from_itself = writes[first_write..]
            .iter_mut()
            .filter(|write| !columns.is_empty() && scans.iter().any(|scan| scan.table == write.table));
        from_itself.for_each(|write| write.updated = columns.into());
    }

    pub(super) fn load(&mut self, tokens: &[TokenWithSpan]) -> Result<()> {
        let from = seek(tokens, 1, |at| is_any(&tokens[at], &["FROM"]));
        let target = 1 + tokens[1..from].iter().take_while(|token| is_any(token, &["INTO", "DATA"])).count();
        // Snowflake's COPY INTO a stage or a URL reads a table.
        if !matches!(tokens.get(target).map(|token| &token.token), Some(Token::Word(name)) if !name.value.starts_with('@'))
        {
            if starts_query(tokens, from + 1) || from == tokens.len() {
                return self.subqueries(tokens);
            }
            let table = self.name_after(tokens, from + 1, &[])?;
            return self.quoted(&format!("SELECT * FROM {table}"));
        }
        let says = |words: &[&str]| {
            tokens[from..]
                .iter()
                .any(|token| words.iter().any(|word| token.to_string().to_ascii_uppercase().contains(word)))
        };
        let name = self.name_after(tokens, target, &["OVERWRITE", "TEMP", "TEMPORARY", "TABLE"])?;
        // CSV is what loads take when they name no format.
        let from_csv = says(&["CSV"]) || !says(&["PARQUET", "JSON", "AVRO", "ORC", "XML"]);
        self.write_rows(&name, WriteKind::Load { from_csv }, holds_any(&tokens[..from], &["PARTITIONS"]));
        Ok(())
    }

    /// `ALTER TABLE t DROP PARTITION ..` and its kin, `TRUNCATE TABLE t PARTITION ..`, and ClickHouse's mutations.
    pub(super) fn alter(&mut self, tokens: Tokens) -> Result<()> {
        const VERBS: &[&str] = &["DROP", "DETACH", "MOVE", "REPLACE", "ATTACH", "EXISTS"];
        let truncates = is_any(&tokens[0], &["TRUNCATE"]);
        let partition = seek(&tokens, 2, |at| {
            is_any(&tokens[at], &["PARTITION"])
                && (truncates || is_any(&tokens[at - 1], VERBS) && !starts_with(&tokens[at + 1..], &["FIELD"]))
        });
        if partition < tokens.len() && is_any(&tokens[1], &["TABLE"]) && !holds_any(&tokens[..partition], &["ADD"]) {
            let adds_rows = is_any(&tokens[partition - 1], &["REPLACE", "ATTACH"]);
            let name = self.name_after(&tokens, 2, &["IF", "EXISTS"])?;
            self.write_rows(&name, if adds_rows { WriteKind::Insert } else { WriteKind::Delete }, true);
        } else if self.dialect == Dialect::ClickHouse && !truncates {
            self.mutation(tokens)?;
        }
        Ok(())
    }

    /// ClickHouse's `ALTER TABLE t DELETE WHERE ..` and `ALTER TABLE t UPDATE a = 1 WHERE ..`.
    fn mutation(&mut self, mut tokens: Tokens) -> Result<()> {
        let verb = seek(&tokens, 2, |at| is_any(&tokens[at], &["DELETE", "UPDATE"]));
        if verb >= tokens.len().min(6) {
            return Ok(());
        }
        let is_delete = is_any(&tokens[verb], &["DELETE"]);
        tokens[0].token = tokens[verb].token.clone();
        if is_delete {
            tokens[1].token = Token::make_keyword("FROM");
            tokens.remove(verb);
        } else {
            tokens[verb].token = Token::make_keyword("SET");
            tokens.remove(1);
        }
        self.parsed(tokens)
    }
}

/// The names in `* REPLACE (..)` and `* EXCEPT (..)`: these columns may change while `*` copies the rest as they are.
fn swapped_in_stars(tokens: &[TokenWithSpan], dialect: Dialect) -> Vec<Name> {
    let mut swapped = Vec::new();
    for star in (0..tokens.len()).filter(|&at| tokens[at].token == Token::Mul) {
        let mut at = star + 1;
        while tokens.get(at).is_some_and(|token| is_any(token, &["REPLACE", "EXCEPT", "EXCLUDE"])) {
            let is_list = tokens.get(at + 1).is_some_and(|token| token.token == Token::LParen);
            let end = if is_list { seek(tokens, at + 2, |_| false) } else { at + 1 };
            let is_replace = is_any(&tokens[at], &["REPLACE"]);
            for place in (at + 1..=end).filter(|&place| place < tokens.len()) {
                let is_target = !is_replace || place + 1 == end || is_any(&tokens[place - 1], &["AS"]);
                if let (Token::Word(word), true) = (&tokens[place].token, is_target) {
                    swapped.push(fold(&Ident { quote_style: word.quote_style, ..Ident::new(&word.value) }, dialect));
                }
            }
            at = end + 1;
        }
    }
    swapped
}
