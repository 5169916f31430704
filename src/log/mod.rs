//! Query logs as a stream of entries, whichever warehouse exported them.

mod entry;
mod file;
mod formats;
mod pieces;
mod record;
mod repeats;
mod script;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

pub use self::entry::{Entry, LeftOut};
use self::file::{Batch, LogFile, Problems};
use self::formats::Format;
use self::pieces::Pieces;
use self::repeats::{Seen, job_key};
use crate::config::{Config, LogSettings};
use crate::error::{Error, Result};
use crate::input::{self, BadRow};
use crate::model::{Dialect, EngineName, TableName, units};

/// Above the 16 MB that the most generous warehouse accepts.
const MAX_STATEMENT_BYTES: usize = 20 << 20;

/// The logs of a config, ready to be read once.
pub struct Log<'a> {
    pub engine: EngineName,
    settings: &'a LogSettings,
    engine_was_given: bool,
    paths: Vec<PathBuf>,
    /// Pipes, which cannot be opened a second time, by their place among the paths.
    opened: BTreeMap<usize, LogFile>,
}

/// What a user should know of the files that were read.
#[derive(Debug, Clone, Default)]
pub struct Notes {
    pub warnings: Vec<String>,
    /// Why the log may be incomplete.
    pub caveats: Vec<String>,
}

/// Hands every entry of the config's logs to `visit`, in order; those that do not count say why.
pub fn read(config: &Config, mut visit: impl FnMut(Entry) + Send) -> Result<Notes> {
    let log = Log::open(config, None)?;
    let dialect = crate::engine::for_name(log.engine, config).dialect();
    log.read(dialect, |_| (), |entry, ()| visit(entry))
}

impl<'a> Log<'a> {
    /// `otherwise` is the engine if neither the config nor the log shows one.
    pub fn open(config: &'a Config, otherwise: Option<EngineName>) -> Result<Log<'a>> {
        if config.logs.is_empty() {
            return Err(Error::usage(
                "no query log was given; name one on the command line or as `logs` in prunewise.toml \
                 (`prunewise export-sql log` prints the SQL that exports it)",
            ));
        }
        let paths = input::expand(&config.logs)?;
        let (mut engine, mut opened) = (config.engine, BTreeMap::new());
        for (place, path) in paths.iter().enumerate() {
            if engine.is_none() {
                let file = LogFile::open(path, &config.log)?;
                engine = file.engine;
                opened.extend((!path.is_file()).then_some((place, file)));
            }
        }
        let unknown = || {
            Error::file(
                &paths[0],
                "the log does not show its warehouse; name it with --engine or as `engine` in the config",
            )
        };
        let engine = engine.or(otherwise).ok_or_else(unknown)?;
        Ok(Log { engine, settings: &config.log, engine_was_given: config.engine.is_some(), paths, opened })
    }

    /// Runs `prepare` on each entry on all cores, then `consume` on each in the order of the files.
    pub fn read<T: Send>(
        mut self,
        dialect: Dialect,
        prepare: impl Fn(&Entry) -> T + Sync,
        mut consume: impl FnMut(Entry, T) + Send,
    ) -> Result<Notes> {
        let default_schema = self.settings.default_schema.as_deref().map(TableName::from_dotted).unwrap_or_default().0;
        let settings = self.settings;
        let finish = |mut entry: Entry, format: Option<&Format>| {
            // A BigQuery job has its project, and lacks its dataset.
            if entry.default_schema.len() < default_schema.len() {
                entry.default_schema.clone_from(&default_schema);
            }
            entry.leave_out_if(entry.text.len() > MAX_STATEMENT_BYTES, LeftOut::TooLarge);
            if !matches!(entry.left_out, Some(LeftOut::Unreadable)) {
                let outside = (!settings.admits_time(entry.time)).then_some(LeftOut::OutsideWindow);
                let other = (!settings.admits_user(entry.user.as_deref())).then_some(LeftOut::OtherUser);
                entry.left_out = outside.or(other).or(entry.left_out);
            }
            (job_key(&entry, format), prepare(&entry), entry)
        };
        let mut seen = Seen::default();
        let mut accept = |(key, prepared, mut entry): (Option<u64>, T, Entry), only_if_new: bool| {
            let repeated = key.is_some_and(|key| !seen.insert(key));
            if repeated {
                entry.left_out = Some(LeftOut::Duplicate);
            }
            if !(repeated && only_if_new) {
                consume(entry, prepared);
            }
        };
        let (mut progress, mut pieces) = (Progress::default(), Pieces::default());
        let (engine, engine_was_given) = (self.engine, self.engine_was_given);
        let files = self
            .paths
            .iter()
            .enumerate()
            .map(|(place, path)| self.opened.remove(&place).map_or_else(|| LogFile::open(path, settings), Ok));
        let batches = files.map_ok(|file| {
            let origin = Origin { path: file.path.clone(), format: file.format, engine: file.engine };
            file.batches(dialect).map(move |batch| Ok((origin.clone(), batch?)))
        });
        let parse = |(origin, batch): (Origin, Batch)| {
            let (mut finished, mut held) = (Vec::new(), Vec::new());
            let problems = batch.parse(|entry, sequence| match Pieces::wants(&entry, sequence, origin.engine) {
                true => held.push((entry, sequence)),
                false => finished.push(finish(entry, origin.format)),
            });
            (origin, finished, held, problems)
        };
        input::map_in_order(batches.flatten_ok().map(Result::flatten), parse, |(origin, finished, held, problems)| {
            if let Some(format) =
                origin.format.filter(|_| !engine_was_given && origin.engine.is_some_and(|shown| shown != engine))
            {
                let why = format!(
                    "this is {}, and an earlier log is another warehouse's; give one warehouse's logs at a time",
                    format.title
                );
                return Err(Error::file(&origin.path, why));
            }
            progress.add(origin, (finished.len() + held.len()) as u64, problems)?;
            held.into_iter().for_each(|(entry, sequence)| pieces.add(entry, sequence));
            finished.into_iter().for_each(|finished| accept(finished, false));
            Ok(())
        })?;
        input::map_in_order(
            pieces.joined().map(Ok),
            |(entry, from_pieces)| (finish(entry, None), from_pieces),
            |(finished, from_pieces)| {
                accept(finished, from_pieces);
                Ok(())
            },
        )?;
        Ok(progress.notes(engine))
    }
}

#[derive(Clone)]
struct Origin {
    path: Arc<Path>,
    format: Option<&'static Format>,
    engine: Option<EngineName>,
}

/// Each file's rows, and the problems so far.
#[derive(Default)]
struct Progress {
    files: Vec<(Origin, u64)>,
    /// By what was done about them: the first, and how many there were.
    problems: BTreeMap<&'static str, (Arc<Path>, BadRow, u64)>,
}

impl Progress {
    fn add(&mut self, origin: Origin, rows: u64, problems: Problems) -> Result<()> {
        if let Some(fatal) = problems.fatal {
            return Err(Error::file(&origin.path, fatal));
        }
        for (problem, remedy) in problems.passed {
            self.problems.entry(remedy).or_insert((origin.path.clone(), problem, 0)).2 += 1;
        }
        match self.files.last_mut().filter(|(last, _)| last.path == origin.path) {
            Some((_, total)) => *total += rows,
            None => self.files.push((origin, rows)),
        }
        Ok(())
    }

    fn notes(self, engine: EngineName) -> Notes {
        let problems = self.problems.into_iter().map(|(remedy, (path, first, count))| {
            format!("{}: {first}; {remedy} ({})", path.display(), units::counted(count as f64, "row", "such rows"))
        });
        let formats = self.files.iter().filter_map(|(origin, rows)| Some((&origin.path, origin.format?, *rows)));
        let foreign = formats.clone().find(|(_, format, _)| format.engine.is_some_and(|shown| shown != engine));
        let foreign = foreign.map(|(path, format, _)| {
            format!("{}: this looks like {}, but `engine` names another warehouse", path.display(), format.title)
        });
        // Several files of a round size are pages of one export.
        let capped = formats.exactly_one().ok().filter(|(_, format, rows)| format.row_caps.contains(rows));
        let capped = capped.map(|(_, _, rows)| {
            let rows = units::count(rows as f64);
            format!("The log has exactly {rows} rows, where export tools stop by default: it may be capped (for `bq`, set --max_rows).")
        });
        Notes { warnings: problems.chain(foreign).collect(), caveats: capped.into_iter().collect() }
    }
}
