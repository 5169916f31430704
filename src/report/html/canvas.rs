//! A picture as a list of plain shapes, which the template writes as SVG.

use itertools::Itertools;
use serde::Serialize;

pub const WIDTH: f64 = 520.0;

#[derive(Serialize)]
pub struct Figure {
    title: String,
    caption: String,
    height: f64,
    marks: Vec<Mark>,
}

/// A colour by its meaning; the style sheet has one of each for light and dark.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Ink,
    Faint,
    Rule,
    Now,
    Advised,
    Better,
    Worse,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Serialize)]
#[serde(tag = "shape", rename_all = "lowercase")]
enum Mark {
    Rect { tone: Tone, x: f64, y: f64, width: f64, height: f64, opacity: f64 },
    Text { tone: Tone, x: f64, y: f64, anchor: Anchor, text: String, whole: Option<String> },
    Polyline { tone: Tone, points: String },
    Polygon { tone: Tone, points: String },
}

type Point = (f64, f64);

/// Maps `from` onto `onto`; an empty range maps to the start.
pub fn scale(from: (f64, f64), onto: (f64, f64)) -> impl Fn(f64) -> f64 + Copy {
    let slope = Some((onto.1 - onto.0) / (from.1 - from.0)).filter(|slope| slope.is_finite()).unwrap_or(0.0);
    move |value| onto.0 + (value - from.0) * slope
}

/// On the wide side, since the reader's font is not known.
fn letter_width(letter: char) -> f64 {
    match letter {
        'a'..='z' | '_' | ' ' | '.' | ',' => 6.8,
        _ if letter.is_ascii() => 8.6,
        _ => 12.0,
    }
}

fn round(n: f64) -> f64 {
    if n.is_finite() { (n * 10.0).round() / 10.0 } else { 0.0 }
}

fn path(points: impl IntoIterator<Item = Point>) -> String {
    points.into_iter().map(|(x, y)| format!("{},{}", round(x), round(y))).join(" ")
}

impl Figure {
    pub fn new(title: impl Into<String>, caption: impl Into<String>, height: f64) -> Figure {
        Figure { title: title.into(), caption: caption.into(), height, marks: Vec::new() }
    }

    pub fn rect(&mut self, tone: Tone, corner: Point, size: Point) {
        self.shade(tone, corner, size, 1.0);
    }

    pub fn shade(&mut self, tone: Tone, (x, y): Point, (width, height): Point, opacity: f64) {
        let [x, y, width, height] = [x, y, width.max(0.0), height.max(0.0)].map(round);
        self.marks.push(Mark::Rect { tone, x, y, width, height, opacity: (opacity * 100.0).round() / 100.0 });
    }

    pub fn text(&mut self, tone: Tone, (x, y): Point, anchor: Anchor, text: impl Into<String>) {
        self.marks.push(Mark::Text { tone, x: round(x), y: round(y), anchor, text: text.into(), whole: None });
    }

    /// Text from the left, cut to fit `room`; pointing at it shows the rest.
    pub fn label(&mut self, (x, y): Point, room: f64, text: &str) {
        let mut left = room - letter_width('…');
        let fits = |&letter: &char| {
            left -= letter_width(letter);
            left >= 0.0
        };
        let start: String = text.chars().take_while(fits).collect();
        let whole = (start.len() < text.len()).then(|| text.to_string());
        let (tone, anchor, text) = (Tone::Ink, Anchor::Start, if whole.is_some() { start + "…" } else { start });
        self.marks.push(Mark::Text { tone, x: round(x), y: round(y), anchor, text, whole });
    }

    pub fn line(&mut self, tone: Tone, points: impl IntoIterator<Item = Point>) {
        self.marks.push(Mark::Polyline { tone, points: path(points) });
    }

    pub fn area(&mut self, tone: Tone, points: impl IntoIterator<Item = Point>) {
        self.marks.push(Mark::Polygon { tone, points: path(points) });
    }
}
