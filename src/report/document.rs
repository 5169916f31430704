//! A report as headings, sentences, tables and code. Every string is plain text: each format escapes it.

#[derive(Debug, Clone, Default)]
pub struct Document {
    pub title: String,
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Heading(String),
    Subheading(String),
    Paragraph(String),
    List(Vec<String>),
    /// Labels beside their values.
    Facts(Vec<(String, String)>),
    Table {
        header: Vec<String>,
        rows: Vec<Vec<String>>,
    },
    Code {
        language: &'static str,
        text: String,
    },
}

/// An empty list, table or piece of code adds nothing.
impl Document {
    pub fn new(title: impl Into<String>) -> Self {
        Document { title: title.into(), blocks: Vec::new() }
    }

    pub fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    pub fn subheading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Subheading(text.into()));
    }

    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Paragraph(text.into()));
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = impl Into<String>>) {
        let items: Vec<_> = items.into_iter().map(Into::into).collect();
        self.blocks.extend((!items.is_empty()).then_some(Block::List(items)));
    }

    pub fn facts<'a>(&mut self, facts: impl IntoIterator<Item = (&'a str, String)>) {
        let facts: Vec<_> = facts.into_iter().map(|(label, value)| (label.to_string(), value)).collect();
        self.blocks.extend((!facts.is_empty()).then_some(Block::Facts(facts)));
    }

    pub fn table<const N: usize>(&mut self, header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
        let rows: Vec<_> = rows.into_iter().map(Vec::from).collect();
        let header = header.map(String::from).into();
        self.blocks.extend((!rows.is_empty()).then_some(Block::Table { header, rows }));
    }

    pub fn code(&mut self, language: &'static str, text: impl Into<String>) {
        let text = text.into();
        self.blocks.extend((!text.is_empty()).then_some(Block::Code { language, text }));
    }
}

/// Replaces what could drive a terminal or reorder the text around it. Line breaks and tabs stay.
pub fn printable(text: &str) -> String {
    let hides = |c: char| {
        c.is_control() && !matches!(c, '\n' | '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace("\r\n", "\n").replace(hides, "\u{fffd}")
}

/// Whether every cell of a column starts like a number, so that it reads best aligned right.
pub(super) fn is_numeric_column(rows: &[Vec<String>], column: usize) -> bool {
    let numeric = |cell: &str| {
        let start = cell.trim_start_matches(['$', '+', '-', '<', '~']);
        // A shape's id may start with a digit too.
        start.chars().next().is_none_or(|c| c.is_ascii_digit()) && (cell.len() < 12 || cell.contains([' ', ',', '.']))
    };
    rows.iter().all(|row| numeric(&row[column]) && row[column].len() < 24)
}
