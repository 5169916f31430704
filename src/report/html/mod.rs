//! Reports as one HTML file that works offline.

use super::document::Document;

pub fn render(document: &Document) -> String {
    let text = super::text::render(document).replace('&', "&amp;").replace('<', "&lt;");
    format!("<!doctype html>\n<meta charset=\"utf-8\">\n<pre>{text}</pre>\n")
}
