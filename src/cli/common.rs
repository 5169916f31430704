//! The flags that every command takes, and where output goes.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::EngineName;
use crate::report::{Format, Report, printable};

pub enum Outcome {
    Done,
    /// An audit or a verification has something to report.
    Findings,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Common {
    /// Settings [default: ./prunewise.toml, if present]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The warehouse; optional where the log shows it
    #[arg(long, global = true)]
    engine: Option<EngineName>,
    /// DDL, catalog exports or dbt artifacts
    #[arg(long, global = true, value_name = "PATH", num_args = 1..)]
    schema: Vec<PathBuf>,
    /// How to print the report
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
    /// Write to this file, whole or not at all, in place of stdout
    #[arg(long, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Quote SQL with its literals, which are masked otherwise
    #[arg(long, global = true)]
    show_literals: bool,
    /// Name the users who ran the queries
    #[arg(long, global = true)]
    show_users: bool,
}

impl Common {
    /// The config file with the flags laid over it. `logs`, if any, replace the file's.
    pub fn config(&self, logs: &[PathBuf]) -> Result<Config> {
        let usual = Some(Path::new("prunewise.toml")).filter(|path| path.exists());
        let mut config = self.config.as_deref().or(usual).map(Config::load).transpose()?.unwrap_or_default();
        config.engine = self.engine.or(config.engine);
        config.report.show_literals |= self.show_literals;
        config.report.show_users |= self.show_users;
        if !logs.is_empty() {
            config.logs = logs.to_vec();
        }
        if !self.schema.is_empty() {
            config.schema = self.schema.clone();
        }
        Ok(config)
    }

    pub fn print(&self, report: &impl Report) -> Result<()> {
        self.write(&report.render(self.format))
    }

    pub fn write(&self, text: &str) -> Result<()> {
        if let Some(path) = &self.output {
            return write_whole(path, text.as_bytes());
        }
        let mut stdout = std::io::stdout();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(why) if why.kind() != ErrorKind::BrokenPipe => {
                Err(Error::usage(format!("cannot write to stdout: {why}")))
            }
            _ => Ok(()),
        }
    }
}

pub fn warn(message: &str) {
    let _ = writeln!(std::io::stderr(), "warning: {}", printable(message));
}

/// Writes beside the file and renames, so that a reader never sees half of it.
pub fn write_whole(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || {
        // A rename would replace a link or a device such as /dev/stdout, not write through it.
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|found| !found.is_file()) {
            return std::fs::write(path, contents);
        }
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let create = |draft: &Path| std::fs::File::create_new(draft);
        let mut draft = tempfile::Builder::new().make_in(target.parent().unwrap_or(&target), create)?;
        if let Some(found) = existing {
            draft.as_file().set_permissions(found.permissions())?;
        }
        draft.write_all(contents)?;
        draft.as_file().sync_all()?;
        draft.persist(&target).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|why| Error::file(path, format!("cannot write: {why}")))
}
