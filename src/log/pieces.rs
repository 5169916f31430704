//! Redshift keeps long texts in pieces, in a view of their own. They may come in any order, and in any file.

use std::collections::BTreeMap;

use super::formats::redshift;
use super::{Entry, LeftOut};
use crate::model::EngineName;

/// A text in Redshift's history that is shorter than this is whole.
const MAY_BE_CUT_FROM: usize = 3000;

#[derive(Default)]
pub(super) struct Pieces(BTreeMap<String, Job>);

#[derive(Default)]
struct Job {
    history: Vec<Entry>,
    /// What the first piece's own row says, for a job that the history lacks.
    stand_in: Option<Entry>,
    pieces: BTreeMap<u64, String>,
}

impl Pieces {
    /// Whether an entry has to wait until every file is read.
    pub fn wants(entry: &Entry, sequence: Option<u64>, engine: Option<EngineName>) -> bool {
        let may_be_cut = entry.text.len() >= MAY_BE_CUT_FROM || entry.left_out == Some(LeftOut::Truncated);
        entry.id.is_some() && (sequence.is_some() || engine == Some(EngineName::Redshift) && may_be_cut)
    }

    pub fn add(&mut self, mut entry: Entry, sequence: Option<u64>) {
        let job = self.0.entry(entry.id.clone().unwrap_or_default()).or_default();
        match sequence {
            Some(sequence) => {
                job.pieces.insert(sequence, std::mem::take(&mut entry.text));
                job.stand_in.get_or_insert(entry);
            }
            None => job.history.push(entry),
        }
    }

    /// Each entry with its whole text, and whether it is a stand-in.
    pub fn joined(self) -> impl Iterator<Item = (Entry, bool)> + Send {
        self.0.into_values().flat_map(|Job { history, stand_in, pieces }| {
            let is_stand_in = history.is_empty();
            history.into_iter().chain(stand_in.filter(|_| is_stand_in)).map(move |mut entry| {
                if !pieces.is_empty() {
                    let text = redshift::join(&pieces);
                    entry.left_out = entry.left_out.filter(|&why| why != LeftOut::Truncated);
                    entry.leave_out_if(text.is_none(), LeftOut::Truncated);
                    entry.text = text.unwrap_or_default();
                }
                (entry, is_stand_in)
            })
        })
    }
}
