//! The arguments that say how cases are played, for `run` and `test` alike.

use std::num::NonZeroUsize;

pub(super) use crate::harness::unplayed;
use crate::run::schedule::{Batch, Conclude, Shard};
use crate::run::{Scripts, Settings};
use crate::sandbox::RunFolder;

#[derive(clap::Args)]
pub(super) struct PlayArgs {
    /// How many cases may run at once [default: by the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Play each case N times, and name those whose verdicts differ
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroUsize,
    /// Play only the Ith of N equal parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Keep each case's sandbox, and print where it is
    #[arg(long)]
    keep: bool,
}

impl PlayArgs {
    /// For a command that plays each of its cases once.
    pub fn once(keep: bool) -> Self {
        Self { jobs: None, repeat: NonZeroUsize::MIN, shard: None, keep }
    }

    /// This shard's part of the cases.
    pub fn deal<T>(&self, all: impl Iterator<Item = T>) -> Vec<T> {
        self.shard.unwrap_or_default().deal(all)
    }

    pub fn shard(&self) -> Option<(usize, usize)> {
        self.shard.map(Shard::numbers)
    }

    /// The run's temp folder, and the settings that put sandboxes there.
    pub fn run_folder(&self) -> anyhow::Result<(RunFolder, Settings)> {
        Ok(self.with_settings(RunFolder::create(self.keep)?))
    }

    /// The same for a run that starts no agent.
    pub fn run_folder_in_memory(&self) -> anyhow::Result<(RunFolder, Settings)> {
        Ok(self.with_settings(RunFolder::in_memory(self.keep)?))
    }

    fn with_settings(&self, folder: RunFolder) -> (RunFolder, Settings) {
        let temp = folder.path().to_owned();
        (folder, Settings { temp, keep: self.keep, ..Settings::default() })
    }

    pub fn batch<Tag: Send + 'static>(
        &self,
        scripts: Scripts,
        settings: Settings,
        conclude: Conclude,
    ) -> Batch<Tag> {
        Batch::new(scripts, settings, self.jobs, self.repeat, conclude)
    }
}
