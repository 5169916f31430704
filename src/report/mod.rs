//! Renderers. Results are plain data; a file per command says them in words, and a file per format prints the words.

mod advise;
mod audit;
mod dbt;
mod document;
mod explain;
mod export;
mod findings;
mod html;
mod markdown;
mod plan;
mod profile;
mod simulate;
mod tally;
mod text;
mod trial;
mod verify;

pub use document::*;
use serde::Serialize;

/// How a report is printed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, clap::ValueEnum)]
#[allow(missing_docs)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Html,
}

/// A command's result. Its JSON is the data itself, and the other formats come from `document`.
pub trait Report: Serialize {
    fn document(&self) -> Document;

    fn html(&self) -> String {
        html::render(&self.document())
    }

    fn render(&self, format: Format) -> String {
        match format {
            Format::Text => text::render(&self.document()),
            Format::Markdown => markdown::render(&self.document()),
            Format::Html => self.html(),
            // Only a map with keys that are not text can fail, and no report has one.
            Format::Json => serde_json::to_string_pretty(self).unwrap_or_default() + "\n",
        }
    }
}
