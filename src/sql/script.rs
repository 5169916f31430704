//! Splits a script into statements, follows its variables, and finds the query inside each kind of statement.
//!
//! Only queries, UPDATE, DELETE and MERGE go to the parser whole. The heads of the rest differ too much between engines,
//! and say no more than a table's name.

use std::rc::Rc;

use sqlparser::ast::{self, ObjectName, SetExpr};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::bind::{Binder, Mention, Purpose};
use super::names::{self, fold};
use super::plan::Relation;
use super::push::Pusher;
use super::term::Constant;
use super::tokens::{self, expect_end, is_any, is_at, seek, starts_query, starts_with, unexpected, word};
use super::{Context, NotAnalyzed, Result};
use crate::model::{Dialect, Name, Statement, Table, TableKind, TableName, Write, WriteKind};

type Tokens = Vec<TokenWithSpan>;

/// The first words of statements that read and write no table's rows.
const OTHER_STATEMENTS: &[&str] = &[
    "ABORT",
    "ALTER",
    "ANALYSE",
    "ANALYZE",
    "ATTACH",
    "BACKUP",
    "BEGIN",
    "BREAK",
    "CACHE",
    "CALL",
    "CANCEL",
    "CHECK",
    "CLEAR",
    "CLOSE",
    "COMMENT",
    "COMMIT",
    "CONTINUE",
    "CONVERT",
    "DEALLOCATE",
    "DENY",
    "DESC",
    "DESCRIBE",
    "DETACH",
    "DISCARD",
    "DROP",
    "END",
    "EXCHANGE",
    "EXISTS",
    "EXPLAIN",
    "FETCH",
    "FSCK",
    "GET",
    "GRANT",
    "ITERATE",
    "KILL",
    "LEAVE",
    "LIST",
    "LOCK",
    "LS",
    "MSCK",
    "OPEN",
    "OPTIMIZE",
    "PREPARE",
    "PUT",
    "RAISE",
    "REFRESH",
    "RELEASE",
    "REMOVE",
    "RENAME",
    "REORG",
    "RESET",
    "RESTORE",
    "RETURN",
    "REVOKE",
    "RM",
    "ROLLBACK",
    "SAVEPOINT",
    "SHOW",
    "START",
    "SYSTEM",
    "TRUNCATE",
    "UNCACHE",
    "UNDROP",
    "UNSET",
    "UNTIL",
    "VACUUM",
];
const MAX_QUOTED_DEPTH: usize = 8;

pub struct Analysis {
    pub statement: Statement,
    pub mentions: Vec<Mention>,
    /// For each scan, its entry in `mentions`.
    pub mention_of: Vec<Option<usize>>,
}

struct Script<'a> {
    binder: Binder<'a>,
    pusher: Pusher,
    dialect: Dialect,
    /// Variables that are set in a script with branches or loops, so that their value at any point is not known.
    unsteady: Vec<Name>,
    quoted_depth: usize,
}

/// `planned` are tables whose definitions take the place of the catalog's.
pub fn run(text: &str, context: &Context, purpose: Purpose, planned: &[Table]) -> Result<Analysis> {
    let dialect = context.dialect;
    let mut script = Script {
        binder: Binder::new(*context, purpose),
        pusher: Pusher::new(dialect),
        dialect,
        unsteady: Vec::new(),
        quoted_depth: 0,
    };
    script.binder.planned = planned;
    script.run(text)?;
    let Script { binder, pusher: Pusher { mut statement, mentions: mention_of, .. }, .. } = script;
    let mut uses = vec![0; binder.mentions.len()];
    mention_of.iter().flatten().for_each(|&mention| uses[mention] += 1);
    for (scan, mention) in statement.scans.iter_mut().zip(&mention_of) {
        scan.shared = mention.filter(|&mention| uses[mention] > 1);
        scan.through_view |=
            mention.is_none_or(|mention| binder.mentions[mention].place == super::bind::Place::Nowhere);
    }
    statement.ambiguous = binder.ambiguous;
    Ok(Analysis { statement, mentions: binder.mentions, mention_of })
}

fn split(mut tokens: Tokens) -> Vec<Tokens> {
    let mut statements = Vec::new();
    while let Some(end) = tokens.iter().rposition(|token| token.token == Token::SemiColon) {
        statements.push(tokens.split_off(end + 1));
        tokens.pop();
    }
    statements.push(tokens);
    statements.into_iter().rev().filter(|statement| !statement.is_empty()).collect()
}

/// How many tokens of control flow open the statement, as in `IF x THEN` or `BEGIN`, and whether they can skip or
/// repeat it.
fn control_flow(tokens: &[TokenWithSpan]) -> Option<(usize, bool)> {
    let until = |words: &[&str]| {
        let mut cases = 0;
        let found = seek(tokens, 1, |at| {
            cases += i32::from(is_any(&tokens[at], &["CASE"])) - i32::from(is_any(&tokens[at], &["END"]));
            cases <= 0 && is_any(&tokens[at], words)
        });
        (found < tokens.len()).then_some((found + 1, true))
    };
    match word(tokens.first()?).to_ascii_uppercase().as_str() {
        "BEGIN"
            if tokens
                .get(1)
                .is_some_and(|next| !is_any(next, &["TRANSACTION", "WORK", "READ", "ISOLATION", "NAME"])) =>
        {
            Some((1, false))
        }
        "ELSE" | "LOOP" | "REPEAT" | "EXCEPTION" => Some((1, true)),
        "IF" | "ELSEIF" | "WHEN" | "CASE" => until(&["THEN"]),
        "WHILE" | "FOR" => until(&["DO", "LOOP"]),
        label if !label.is_empty() && is_at(tokens, 1, &Token::Colon) => Some((2, false)),
        _ => None,
    }
}

impl<'a> Script<'a> {
    fn run(&mut self, text: &str) -> Result<()> {
        let mut statements = split(tokens::tokenize(text, self.dialect)?);
        if statements.iter().any(|tokens| control_flow(tokens).is_some_and(|(_, branches)| branches)) {
            for tokens in &statements {
                for set in (0..tokens.len()).filter(|&at| is_any(&tokens[at], &["SET"])) {
                    let names = tokens[set + 1..].iter().take_while(|token| token.token != Token::Eq).take(100);
                    let names: Vec<_> = names.filter_map(|token| self.variable_name(token)).collect();
                    self.unsteady.extend(names);
                }
            }
        }
        // The body of a procedure is not run by creating it.
        let creates_procedure = |tokens: &Tokens| {
            starts_with(tokens, &["CREATE"]) && tokens.iter().take(4).any(|token| is_any(token, &["PROCEDURE"]))
        };
        statements.truncate(statements.iter().position(creates_procedure).unwrap_or(statements.len()));
        for mut tokens in statements {
            let mut start = 0;
            while let Some((length, _)) = control_flow(&tokens[start..]) {
                self.subqueries(&tokens[start..start + length])?;
                start += length;
            }
            tokens.drain(..start);
            self.statement(tokens)?;
        }
        Ok(())
    }

    /// A statement inside a string, which an edit of the script's own text does not reach.
    fn quoted(&mut self, text: &str) -> Result<()> {
        if self.quoted_depth >= MAX_QUOTED_DEPTH {
            return Err(NotAnalyzed::TooLarge("8 statements quoted inside one another"));
        }
        let first = self.pusher.mentions.len();
        self.quoted_depth += 1;
        self.run(text)?;
        self.quoted_depth -= 1;
        self.pusher.mentions[first..].fill(None);
        Ok(())
    }

    fn statement(&mut self, tokens: Tokens) -> Result<()> {
        let Some(first) = tokens.first() else { return Ok(()) };
        let find = |words: &[&str]| seek(&tokens, 1, |at| is_any(&tokens[at], words));
        match word(first).to_ascii_uppercase().as_str() {
            "WITH" if find(&["INSERT"]) < find(&["SELECT"]) => {
                // Moves the CTEs behind the target, where the other spelling has them.
                let (insert, mut tokens) = (find(&["INSERT"]), tokens.clone());
                let query = seek(&tokens, insert, |at| starts_query(&tokens, at));
                tokens[..query].rotate_left(insert);
                self.insert(tokens)
            }
            "SELECT" | "WITH" | "FROM" | "VALUES" | "TABLE" | "UPDATE" | "DELETE" | "MERGE" => self.parsed(tokens),
            _ if first.token == Token::LParen => self.parsed(tokens),
            "INSERT" => self.insert(tokens),
            "CREATE" | "REPLACE" => self.create(tokens),
            "DECLARE" if find(&["CURSOR"]) < tokens.len() => self.trailing_query(tokens),
            "DECLARE" | "SET" | "LET" => self.assign(&tokens),
            "EXPORT" => self.trailing_query(tokens),
            "ASSERT" => self.subqueries(&tokens),
            "COPY" | "LOAD" => self.load(&tokens),
            "USE" => self.use_schema(&tokens),
            "ALTER" if self.dialect == Dialect::ClickHouse => self.mutation(tokens),
            "UNLOAD" | "EXECUTE" => match (tokens.get(2).map(|token| &token.token), tokens.get(3)) {
                (
                    Some(
                        Token::SingleQuotedString(text)
                        | Token::DoubleQuotedString(text)
                        | Token::TripleDoubleQuotedString(text)
                        | Token::TripleSingleQuotedString(text)
                        | Token::DollarQuotedString(ast::DollarQuotedString { value: text, .. }),
                    ),
                    next,
                ) if next.is_none_or(|next| next.token == Token::RParen || is_any(next, &["USING", "INTO"])) => {
                    self.quoted(text)
                }
                _ => self.subqueries(&tokens),
            },
            known if OTHER_STATEMENTS.contains(&known) => Ok(()),
            _ => Err(unexpected(first)),
        }
    }

    fn parsed(&mut self, tokens: Tokens) -> Result<()> {
        let mut parser = tokens::parser(tokens, self.dialect);
        let parsed = parser.parse_statement()?;
        expect_end(&parser)?;
        drop(parser);
        let visible = self.binder.ctes.len();
        let mut statement = &parsed;
        if let ast::Statement::Query(query) = statement
            && let SetExpr::Update(inner) | SetExpr::Delete(inner) | SetExpr::Merge(inner) = &*query.body
        {
            self.binder.with(query)?;
            statement = inner;
        }
        let (relation, write) = match statement {
            ast::Statement::Query(query) => {
                if let SetExpr::Select(select) = &*query.body
                    && let Some(into) = &select.into
                {
                    let name: Option<ObjectName> = match into.targets.first() {
                        Some(ast::Expr::Identifier(name)) => Some(vec![name.clone()].into()),
                        Some(ast::Expr::CompoundIdentifier(parts)) => Some(parts.clone().into()),
                        _ => None,
                    };
                    name.iter().for_each(|name| self.write(name, WriteKind::Replace, into.temporary));
                }
                (self.binder.query(query)?, None)
            }
            ast::Statement::Update(update) => self.binder.update(update)?,
            ast::Statement::Delete(delete) => self.binder.delete(delete)?,
            ast::Statement::Merge(merge) => self.binder.merge(merge)?,
            _ => return Ok(()),
        };
        self.binder.ctes.truncate(visible);
        write.into_iter().for_each(|write| self.record(write));
        self.pusher.run(&relation)
    }

    /// The query that starts at `start`. What follows it, such as `WITH NO DATA`, is not read.
    fn query_from(&mut self, mut tokens: Tokens, start: usize, may_go_on: bool) -> Result<Rc<Relation<'a>>> {
        tokens.drain(..start);
        let mut parser = tokens::parser(tokens, self.dialect);
        let query = parser.parse_query()?;
        if !(may_go_on && is_any(parser.peek_token_ref(), &["WITH", "COMMENT"])) {
            expect_end(&parser)?;
        }
        self.binder.query(&query)
    }

    fn trailing_query(&mut self, tokens: Tokens) -> Result<()> {
        let start = seek(&tokens, 1, |at| starts_query(&tokens, at));
        if start < tokens.len() {
            let relation = self.query_from(tokens, start, true)?;
            self.pusher.run(&relation)?;
        }
        Ok(())
    }

    /// Every query in parentheses.
    fn subqueries(&mut self, tokens: &[TokenWithSpan]) -> Result<()> {
        let mut at = 0;
        while let Some(open) = (at..tokens.len())
            .find(|&at| tokens[at].token == Token::LParen && starts_query(&tokens[..tokens.len().min(at + 3)], at))
        {
            at = seek(tokens, open + 1, |_| false);
            let relation = self.query_from(tokens[open + 1..at].to_vec(), 0, false)?;
            self.pusher.run(&relation)?;
        }
        Ok(())
    }

    /// The table name that starts at `start`, after any of these words.
    fn name_after(&self, tokens: &[TokenWithSpan], start: usize, skipped: &[&str]) -> Result<ObjectName> {
        let mut rest = tokens.get(start..).unwrap_or_default();
        while let [first, next, ..] = rest
            && is_any(first, skipped)
            && matches!(next.token, Token::Word(_))
        {
            rest = &rest[1..];
        }
        Ok(tokens::parser(rest[..rest.len().min(40)].to_vec(), self.dialect).parse_object_name(true)?)
    }

    fn write(&mut self, name: &ObjectName, kind: WriteKind, temporary: bool) {
        let table = match names::written(name, self.dialect) {
            // A temporary table hides the catalog's table of the same name.
            Some(written) if temporary => {
                names::resolve(written, self.dialect, &Default::default(), &self.binder.default_schema).name
            }
            Some(_) => self.binder.table_name(name).unwrap_or_default(),
            None => return,
        };
        self.binder.temporary.extend(temporary.then(|| table.clone()));
        self.record(Write { table, kind, updated: Vec::new(), temporary });
    }

    fn record(&mut self, mut write: Write) {
        let TableName(parts) = &write.table;
        let in_session =
            parts.len() > 1 && self.dialect == Dialect::BigQuery && parts[parts.len() - 2].starts_with('_');
        let is_listed =
            self.binder.context.catalog.get(&write.table).is_some_and(|table| table.kind == TableKind::Temporary);
        write.temporary |= in_session
            || is_listed
            || write.table.last().starts_with('#')
            || self.binder.temporary.contains(&write.table);
        self.pusher.statement.writes.push(write);
    }

    fn insert(&mut self, tokens: Tokens) -> Result<()> {
        let is_values = |at: usize| {
            is_any(&tokens[at], &["VALUES", "FORMAT"])
                && !starts_with(&tokens[1..], &["ALL"])
                && !starts_with(&tokens[1..], &["FIRST"])
        };
        let start = seek(&tokens, 1, |at| starts_query(&tokens, at) || is_values(at));
        let head = &tokens[..start];
        let has = |words: &[&str]| head.iter().any(|token| is_any(token, words));
        let kind = if has(&["OVERWRITE"]) && !has(&["PARTITION"]) { WriteKind::Replace } else { WriteKind::Insert };
        let mut targets: Vec<_> = (0..start).filter(|&at| is_any(&tokens[at], &["INTO"])).collect();
        targets.extend(targets.is_empty().then_some(0));
        let names = targets.into_iter().filter(|_| !has(&["FUNCTION", "DIRECTORY"]));
        let names =
            names.map(|at| self.name_after(head, at + 1, &["OVERWRITE", "TABLE"])).collect::<Result<Vec<_>>>()?;
        if starts_query(&tokens, start) { self.trailing_query(tokens) } else { self.subqueries(&tokens[start..]) }?;
        names.iter().for_each(|name| self.write(name, kind, false));
        Ok(())
    }

    fn create(&mut self, tokens: Tokens) -> Result<()> {
        let Some(object) =
            tokens.iter().take(8).position(|token| is_any(token, &["TABLE", "VIEW", "MODEL", "FUNCTION"]))
        else {
            return Ok(());
        };
        let has = |words: &[&str]| tokens[..object].iter().any(|token| is_any(token, words));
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
            return Ok(if temporary && is_table {
                self.write(&name, WriteKind::Replace, true)
            });
        }
        let relation = self.query_from(tokens, start, true)?;
        if is_view {
            self.binder.ctes.extend(names::last_part(&name).map(|name| (fold(name, self.dialect), relation)));
            return Ok(());
        }
        self.pusher.run(&relation)?;
        self.write(&name, WriteKind::Replace, temporary);
        Ok(())
    }

    fn load(&mut self, tokens: &[TokenWithSpan]) -> Result<()> {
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
        self.write(&name, WriteKind::Load { from_csv }, false);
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

    fn use_schema(&mut self, tokens: &[TokenWithSpan]) -> Result<()> {
        if tokens.len() > 2 && is_any(&tokens[1], &["ROLE", "WAREHOUSE", "SECONDARY"]) {
            return Ok(());
        }
        let name = self.name_after(tokens, 1, &["DATABASE", "CATALOG", "SCHEMA"])?;
        let is_outer =
            is_any(&tokens[1], &["CATALOG"]) || self.dialect == Dialect::Snowflake && !is_any(&tokens[1], &["SCHEMA"]);
        let schema = &mut self.binder.default_schema;
        match &names::written(&name, self.dialect).unwrap_or_default().0[..] {
            [only] if is_outer => {
                *schema =
                    vec![only.clone(), if self.dialect == Dialect::Snowflake { "PUBLIC" } else { "default" }.into()]
            }
            [only] => drop(schema.splice(schema.len().saturating_sub(1).., [only.clone()])),
            both => *schema = both.to_vec(),
        }
        Ok(())
    }

    fn variable_name(&self, token: &TokenWithSpan) -> Option<Name> {
        let Token::Word(name) = &token.token else { return None };
        let name = fold(&name.to_ident(token.span), self.dialect);
        Some(if self.dialect == Dialect::Snowflake { format!("${name}").into() } else { name })
    }

    /// `DECLARE a, b DATE DEFAULT x`, `SET a = x` and `SET (a, b) = x`. Other SETs change the session's settings.
    fn assign(&mut self, tokens: &[TokenWithSpan]) -> Result<()> {
        let declares = is_any(&tokens[0], &["DECLARE"]);
        let start =
            1 + tokens[1..].iter().take_while(|token| is_any(token, &["VAR", "VARIABLE", "OR", "REPLACE"])).count();
        let is_variable = declares || start > 1 || matches!(self.dialect, Dialect::BigQuery | Dialect::Snowflake);
        let equals = seek(tokens, start, |at| {
            matches!(tokens[at].token, Token::Eq | Token::Assignment) || is_any(&tokens[at], &["DEFAULT"])
        });
        let is_name = |at: &usize| {
            *at == start
                || matches!(tokens[at - 1].token, Token::Comma | Token::LParen)
                    && (!declares
                        || (at - start) % 2 == 0 && tokens[start..*at].iter().all(|token| token.token != Token::LParen))
        };
        let names: Vec<_> =
            (start..equals.min(start + 200)).filter(is_name).filter_map(|at| self.variable_name(&tokens[at])).collect();
        let mut value = Constant::Unknown;
        if is_variable && equals + 1 < tokens.len() {
            let mut parser = tokens::parser(tokens[equals + 1..].to_vec(), self.dialect);
            let mut expr = parser.parse_expr()?;
            // The declared type decides whether '2025-03-09' is a text or a date.
            if let (true, [kind]) =
                (declares, tokens.get(start + 2 * names.len().max(1) - 1..equals).unwrap_or_default())
                && let Ok(data_type) = tokens::parser(vec![kind.clone()], self.dialect).parse_data_type()
            {
                expr = ast::Expr::Cast { kind: ast::CastKind::Cast, expr: Box::new(expr), data_type, format: None };
            }
            let (found, subqueries) = self.binder.standalone(&expr)?;
            self.pusher.run(&subqueries)?;
            if (declares || names.len() == 1) && self.binder.purpose == Purpose::Estimate {
                value = found;
            }
        }
        for name in names.into_iter().filter(|_| is_variable) {
            let value = if self.unsteady.contains(&name) { Constant::Unknown } else { value.clone() };
            self.binder.variables.insert(name, value);
        }
        Ok(())
    }
}
