//! `hookproof play`, which is hidden: plays cases in a project and prints their evidence, unjudged.
//!
//! `ci/draws` uses it to put many calls into one session, which a test file cannot. Its input and
//! output are internal types, and change with them.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::bail;

use super::{Exit, print, runtime};
use crate::agent::{Agent, Manifest};
use crate::contract::{Case, CaseResult};
use crate::engine::Engine;
use crate::reference::Reference;
use crate::run::schedule::{Batch, Player};
use crate::run::workers::Pool;
use crate::run::{Played, Scripts, Settings};
use crate::sandbox::RunFolder;
use crate::testfile::{self, TestFile, readers};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The project's root
    dir: PathBuf,
    /// A JSON list of cases
    cases: PathBuf,
    #[arg(long)]
    engine: String,
    /// Use the real agent
    #[arg(long)]
    live: bool,
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let cases: Vec<Case> = serde_json::from_slice(&std::fs::read(&args.cases)?)?;
    let (root, file) = (args.dir.canonicalize()?, TestFile::default());
    let view = testfile::view_of(&root, &file, &readers(&root, &file), None)?;
    runtime::block_on_one_thread(async {
        let interruptions = runtime::Interruptions::listen()?;
        let folder = RunFolder::create(false)?;
        let settings = Settings { temp: folder.path().to_owned(), ..Settings::default() };
        let pool = Arc::new(Pool::for_project(view, settings.clone()).await?);
        if let Some(obstacle) = pool.obstacle() {
            bail!("this needs confinement, which the machine does not give: {obstacle}");
        }
        let player = args.player(&pool).await?;
        let mut batch = Batch::new(Scripts::new(), settings, None, NonZeroUsize::MIN, as_json);
        for (index, case) in cases.into_iter().enumerate() {
            batch.add(index, &player, case, CaseResult::default());
        }
        let printed = interruptions.watch(print_all(&mut batch, &player.describe().version)).await;
        batch.stop().await;
        Ok(printed.transpose()?.map_or(Exit::Unjudged, |()| Exit::Success))
    })
}

impl Args {
    async fn player(&self, pool: &Arc<Pool>) -> anyhow::Result<Player> {
        if !self.live {
            return Ok(Player::emulation(Reference::emulating(&self.engine)?.describe(), pool));
        }
        let agent = Agent::find(Manifest::load(&self.engine)?, None, None, None)?;
        Ok(Player::agent(pool.prepare(agent).await?, pool))
    }
}

fn as_json(blank: CaseResult, played: Played) -> CaseResult {
    let message = serde_json::to_string(played.evidence).expect("evidence is plain data");
    CaseResult { message, ..blank }
}

/// One line for each case: its index, the engine's version, and its evidence or why it has none.
async fn print_all(batch: &mut Batch<usize>, version: &str) -> anyhow::Result<()> {
    while let Some((index, result)) = batch.next().await {
        print(&format!("{index}\t{version}\t{}\n", result.message))?;
    }
    Ok(())
}
