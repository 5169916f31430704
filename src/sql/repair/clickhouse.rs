//! ClickHouse's own syntax.

use super::{Edit, Repairs, SCALAR_ALIAS, spelled};
use crate::sql::tokens::{nesting, seek, starts_query, word};
use sqlparser::tokenizer::Token;

/// How many tokens to look through for the start or the end of an expression.
const REACH: usize = 200;

impl Repairs<'_> {
    pub(super) fn clickhouse(&mut self, index: usize) -> Option<usize> {
        let before = index.wrapping_sub(1);
        match self.tokens[index].token {
            Token::Word(_) => self.clickhouse_word(index),
            // `{name:Type}` is a bind parameter.
            Token::LBrace if self.is(index + 2, Token::Colon) && !word(&self.tokens[index + 1]).is_empty() => {
                self.unknown_value(index, self.after_brackets(index) - index)
            }
            Token::Placeholder(ref mark) if mark == "?" => self.ternary(index),
            // `(expr AS name)` and `f(expr AS name)`.
            Token::LParen if !starts_query(self.tokens, index + 1) && !self.any(before, &["CAST", "REPLACE"]) => {
                let mut aliases = Vec::new();
                seek(self.tokens, index + 1, |at| {
                    let ends = self.is(at + 2, Token::Comma) || self.is(at + 2, Token::RParen);
                    aliases.extend((ends && self.any(at, &["AS"])).then_some(at));
                    false
                });
                self.edits.extend(aliases.into_iter().map(|start| Edit { start, length: 2, with: Vec::new() }));
                None
            }
            _ => None,
        }
    }

    /// `c ? x : y` becomes `if(c, x, y)`.
    fn ternary(&mut self, mark: usize) -> Option<usize> {
        const EDGES: &[&str] = &[
            "SELECT", "DISTINCT", "WITH", "FROM", "AS", "PREWHERE", "WHERE", "ON", "GROUP", "HAVING", "ORDER", "BY",
            "ASC", "DESC", "LIMIT", "UNION", "SETTINGS", "FORMAT", "WHEN", "THEN", "ELSE", "END",
        ];
        let is_edge = |at| self.is(at, Token::Comma) || self.is(at, Token::Arrow) || self.any(at, EDGES);
        let colon = seek(self.tokens, mark + 1, |at| is_edge(at) || self.is(at, Token::Colon) || at > mark + REACH);
        if !self.is(colon, Token::Colon) {
            return None;
        }
        let mut depth = 0;
        let before = (mark.saturating_sub(REACH)..mark).rfind(|&at| {
            depth += nesting(&self.tokens[at]);
            depth > 0 || depth == 0 && (is_edge(at) || self.is(at, Token::Colon))
        })?;
        let end = seek(self.tokens, colon + 1, |at| is_edge(at) || at > colon + REACH);
        self.replace(before + 1, 0, "if (");
        self.replace(colon, 1, ",");
        self.replace(end, 0, ")");
        self.replace(mark, 1, ",")
    }

    fn clickhouse_word(&mut self, index: usize) -> Option<usize> {
        const KINDS: &[&str] = &["JOIN", "LEFT", "RIGHT", "INNER", "FULL"];
        let before = index.wrapping_sub(1);
        let is_literal = |at: usize| matches!(self.tokens.get(at).map(|token| &token.token), Some(Token::Number(..)));

        if self.any(index, &["FINAL"]) && self.follows_operand(index)
            || self.any(index, &["ALL"]) && self.any(index + 1, KINDS)
        {
            self.replace(index, 1, "")
        } else if self.any(index, &["ANY", "ASOF"]) && self.any(index + 1, KINDS) {
            // Both pick one partner among several. `bind` reads the `global` flag as that.
            let side = usize::from(self.any(before, &KINDS[1..]));
            self.replace(index - side, 0, "GLOBAL");
            self.replace(index, 1, "")
        } else if self.any(index, &["GLOBAL"])
            && (self.any(index + 1, KINDS) || self.any(index + 1, &["ANY", "ALL", "ASOF", "SEMI", "ANTI", "CROSS"]))
        {
            self.replace(index, 1, "")
        } else if self.any(index, &["SEMI", "ANTI"]) && self.any(index + 1, &["LEFT", "RIGHT"]) {
            self.replace(index, 2, &format!("{} {}", word(&self.tokens[index + 1]), word(&self.tokens[index])))
        } else if self.any(index, &["USING"]) && self.is_name(index + 1) {
            let names = (index + 2..).step_by(2).take_while(|&at| self.is(at, Token::Comma)).count();
            self.enclose(index + 1, index + 2 + 2 * names)
        } else if self.any(index, &["SETTINGS"]) && self.is(index + 2, Token::Eq) {
            let end =
                seek(self.tokens, index, |at| self.any(at, &["SELECT", "WITH", "UNION", "FORMAT", "VALUES", "AS"]));
            self.replace(index, end - index, "")
        } else if self.is_format(index) {
            self.replace(index, 2, "")
        } else if self.any(index, &["SELECT"]) {
            // ORDER BY and LIMIT belong to the branch of a union that they follow.
            let mut is_cut = false;
            let end = seek(self.tokens, index + 1, |at| {
                is_cut |= self.any(at, &["ORDER", "LIMIT"]);
                self.any(at, &["UNION", "SELECT"])
            });
            (is_cut && self.any(end, &["UNION"])).then(|| self.enclose(index, end))?
        } else if self.is(before, Token::RParen) && self.any(index, &["FILTER"]) && self.any(index + 2, &["WHERE"]) {
            // An aggregate's filter is read as one more argument.
            self.replace(before, 4, if self.is(index.wrapping_sub(2), Token::LParen) { "" } else { "," }).map(|_| 3)
        } else if self.words(index, &["ON", "CLUSTER"]) && !self.is(index + 2, Token::Eq) {
            self.replace(index, 3, "")
        } else if self.any(index, &["LIMIT"]) && is_literal(index + 1) && self.any(index + 2, &["BY"]) {
            // `LIMIT n BY a LIMIT m`: the first already keeps filters out.
            let second = seek(self.tokens, index + 1, |at| self.any(at, &["LIMIT", "UNION"]));
            let length = if self.any(second + 2, &["OFFSET"]) { 4 } else { 2 };
            self.any(second, &["LIMIT"]).then(|| self.replace(second, length, ""));
            None
        } else if self.any(index, &["WITH"])
            && !self.any(index + 1, &["TOTALS", "ROLLUP", "CUBE", "FILL", "TIES", "RECURSIVE"])
        {
            // A later branch of a union may have a WITH of its own.
            if self.any(index.wrapping_sub(2), &["UNION"]) && self.any(before, &["ALL", "DISTINCT"]) {
                self.enclose(index, seek(self.tokens, index, |at| self.any(at, &["UNION"]) || self.is_format(at)));
            }
            self.scalar_aliases(index + 1)
        } else if self.words(index, &["ARRAY", "JOIN"]) && self.is(index + 2, Token::LBracket) {
            self.replace(index + 2, 0, "array (");
            self.replace(self.after_brackets(index + 2), 0, ")")
        } else if self.words(index, &["PASTE", "JOIN"]) {
            // Rows are paired by position, so no filter may reach either side.
            self.replace(index, 1, "GLOBAL CROSS")
        } else if self.any(index, &["APPLY"]) && (self.is(before, Token::Mul) || self.is(before, Token::RParen)) {
            self.applied(index)
        } else if self.any(index, &["GROUP", "ORDER"]) && self.any(index + 1, &["BY"]) {
            let mut aliases = Vec::new();
            seek(self.tokens, index + 2, |at| {
                aliases.extend(
                    (self.any(at, &["AS"]) && self.is_name(at + 1) && !starts_query(self.tokens, at + 1)).then_some(at),
                );
                self.any(at, &["SELECT", "WITH", "GROUP", "ORDER", "WINDOW"])
            });
            self.edits.extend(aliases.into_iter().map(|start| Edit { start, length: 2, with: Vec::new() }));
            None
        } else if self.words(index, &["INTO", "OUTFILE"]) {
            self.replace(index, 3, "")
        } else {
            self.word_operator(index)
        }
    }

    fn is_format(&self, index: usize) -> bool {
        let after = index + 2;
        self.any(index, &["FORMAT"])
            && self.is_name(index + 1)
            && (after >= self.tokens.len() || self.is(after, Token::SemiColon) || self.any(after, &["SETTINGS"]))
            && !self.any(index.wrapping_sub(1), &["BY"])
    }

    /// `* APPLY(f)` and `COLUMNS('a') APPLY f` become an aggregate of every column, which `f` may be.
    fn applied(&mut self, apply: usize) -> Option<usize> {
        let mut depth = 0;
        let start = 1
            + (apply.saturating_sub(REACH)..apply).rfind(|&at| {
                depth += nesting(&self.tokens[at]);
                depth > 0 || depth == 0 && (self.is(at, Token::Comma) || self.any(at, &["SELECT", "DISTINCT"]))
            })?;
        let end = seek(self.tokens, apply, |at| self.is(at, Token::Comma) || self.any(at, &["FROM"]));

        self.replace(start, end - start, "MAX ( * )").map(|_| end - apply)
    }

    fn scalar_aliases(&mut self, mut start: usize) -> Option<usize> {
        loop {
            let end = seek(self.tokens, start, |at| self.is(at, Token::Comma) || self.any(at, &["SELECT", "WITH"]));
            if end >= start + 3
                && self.any(end - 2, &["AS"])
                && let Token::Word(name) = &self.tokens[end - 1].token
            {
                let mut with = vec![Token::make_word(&name.value, Some(SCALAR_ALIAS))];
                with.extend(spelled("AS ( SELECT"));
                self.edits.push(Edit { start, length: 0, with });
                self.replace(end - 2, 2, ")");
            }
            if !self.is(end, Token::Comma) {
                return None;
            }
            start = end + 1;
        }
    }
}
