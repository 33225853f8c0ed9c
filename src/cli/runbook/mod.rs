//! `hookproof runbook`.

mod stand_in;
mod walk;

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Subcommand;

use super::inputs::{Inputs, is_manifest_path};
use super::output::{OutputArgs, Outputs};
use super::selection::{ContractArg, Selection};
use super::{Exit, record};
use crate::agent::{Manifest, version_in};
use crate::contract::{CaseResult, LATEST_REVISION};
use crate::report::destination::Destination;
use crate::report::text;
use crate::runbook::{Folder, Runbook, Shell, default_acts, full_acts, lay_out_sample};
use crate::testfile::TestFile;

const EXAMPLES: &str = "\
Examples:
  hookproof runbook --engine cursor > cursor.md     The default checklist
  hookproof runbook --engine cursor --full          Also reasons, time limits, trust and more
  hookproof runbook deny --engine amp --shell powershell
                                                    Every deny case that a person can play
  hookproof runbook --engine codex --tests hookproof.toml
                                                    Your own harmless tests, on your own hooks
  hookproof runbook walk hookproof-cursor           Be led through the acts of a folder that is set up
  hookproof runbook check hookproof-cursor          Judge what you did";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
#[command(subcommand_negates_reqs = true)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    choice: Choice,
    /// The shell that the commands are written for
    #[arg(long, value_enum, default_value_t)]
    shell: Shell,
    /// Write the runbook to FILE
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// Which acts, for which agent.
#[derive(clap::Args)]
struct Choice {
    /// Areas, clauses, CLAUSE/CASE names or `core` [default: four basic clauses]
    #[arg(value_name = "CLAUSE_OR_AREA")]
    filters: Vec<String>,
    /// The agent, or a manifest's path
    #[arg(long, value_name = "NAME|MANIFEST", required = true)]
    engine: Option<String>,
    /// Make the acts from the harmless tests in FILE, and from its project's hooks
    #[arg(long, value_name = "FILE", conflicts_with = "filters")]
    tests: Option<String>,
    /// Add acts on reasons, once-only events, time limits, orphans, trust, protected paths and
    /// broken configs
    #[arg(long, conflicts_with_all = ["filters", "tests"])]
    full: bool,
    #[command(flatten)]
    pinned: ContractArg,
}

#[derive(Subcommand)]
enum Command {
    /// Make the disposable project, in a new or empty folder
    Setup {
        dir: PathBuf,
        #[command(flatten)]
        choice: Choice,
        /// The agent's version, or what it prints when asked for it
        #[arg(long, value_name = "TEXT")]
        agent_version: Option<String>,
        /// Merge the entries into your own hook config, until teardown
        #[arg(long)]
        user_config: bool,
        /// Lay out a sample project with five hooks and their tests, in place of acts
        #[arg(long, conflicts_with_all = ["filters", "tests", "full", "user_config", "agent_version"])]
        sample: bool,
    },
    /// Be led through the acts, with each one judged at once
    Walk {
        dir: PathBuf,
        /// The act to start with
        #[arg(long, value_name = "N", default_value_t = 1)]
        from: usize,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Switch to an act's hooks, with fresh files and an empty journal
    Begin { dir: PathBuf, act: usize },
    /// Take the current act's next step that is no prompt, and record it
    Step {
        dir: PathBuf,
        /// The answer, if the step asks a question [default: read it from standard input]
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        answer: Option<String>,
    },
    /// Judge the acts from their journals and files
    Check {
        dir: PathBuf,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Remove the folder, and any entries that set-up merged into your config
    Teardown { dir: PathBuf },
    #[command(hide = true)]
    StandIn { engine: String, project: PathBuf },
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let Some(command) = args.command else {
        let Some(runbook) = args.choice.runbook(false)? else { return Ok(Exit::Unjudged) };
        let page = runbook.page(args.shell, &args.choice.arguments())?;
        match args.output {
            Some(path) => Destination::output(&path, &args.choice.inputs()?)?.write(&page)?,
            None => super::print(&page)?,
        }
        return Ok(Exit::Success);
    };
    let news = match command {
        Command::Check { dir, output } => {
            let folder = Folder::open(&dir)?;
            return check(&folder, prepare(&folder, &output)?);
        }
        Command::Walk { dir, from, output } => {
            let folder = Folder::open(&dir)?;
            let outputs = prepare(&folder, &output)?;
            walk::walk(&folder, from)?;
            return check(&folder, outputs);
        }
        Command::StandIn { engine, project } => return stand_in::serve(&engine, project),
        Command::Setup { dir, choice, sample: true, .. } => {
            let (root, hooks) = lay_out_sample(&Manifest::load(choice.engine())?, &dir)?;
            format!(
                "laid out a sample project with {} in {}",
                text::count(hooks, "hook"),
                root.display()
            )
        }
        Command::Setup { dir, choice, agent_version, user_config, .. } => {
            let Some(runbook) = choice.runbook(user_config)? else { return Ok(Exit::Unjudged) };
            set_up(&runbook, &dir, choice.manifest()?, agent_version.as_deref(), user_config)?
        }
        Command::Begin { dir, act } => format!("act {act}: {}", Folder::open(&dir)?.begin(act)?),
        Command::Step { dir, answer } => step(&Folder::open(&dir)?, answer)?,
        Command::Teardown { dir } => match Folder::tear_down(&dir)? {
            Some(config) => {
                format!("removed {} and its entries in {}", dir.display(), config.display())
            }
            None => format!("removed {}", dir.display()),
        },
    };
    super::print(&format!("{}\n", text::for_log(&text::line(&news))))?;
    Ok(Exit::Success)
}

fn set_up(
    runbook: &Runbook,
    dir: &Path,
    manifest: String,
    version: Option<&str>,
    user_config: bool,
) -> anyhow::Result<String> {
    let home = user_config.then(|| std::env::home_dir().context("HOME is not set")).transpose()?;
    let version = version.and_then(version_in).unwrap_or_else(|| {
        super::warn("no version was given with `--agent-version`, so the results say `unknown`");
        "unknown".into()
    });
    let folder = runbook.set_up(dir, manifest, version, home.as_deref())?;
    let acts = text::count(runbook.act_count(), "act");
    let merged = folder.user_config().map(|path| format!(", with entries in {}", path.display()));
    Ok(format!("set up {acts} in {}{}", folder.root().display(), merged.unwrap_or_default()))
}

fn step(folder: &Folder, answer: Option<String>) -> anyhow::Result<String> {
    let answer = match (answer, folder.next_question()?) {
        (None, Some(question)) => walk::ask(&question)?,
        (answer, _) => answer,
    };
    Ok(folder.step(answer.as_deref())?)
}

fn prepare(folder: &Folder, output: &OutputArgs) -> anyhow::Result<Outputs> {
    let mut inputs = Inputs::default();
    inputs.add_engine(folder.manifest())?;
    inputs.add_hooks(&crate::dispatch::Site::project(folder.root()));
    folder.evidence().into_iter().for_each(|path| inputs.add(path, "a file of the runbook"));
    let outputs = output.prepare(inputs)?;
    outputs.admit([&folder.run()])?;
    Ok(outputs)
}

fn check(folder: &Folder, outputs: Outputs) -> anyhow::Result<Exit> {
    let run = folder.check()?;
    // A runbook is always a choice of cases.
    let filter = run.results.iter().map(CaseResult::name).collect();
    let mut results = record::begin(LATEST_REVISION, filter);
    results.runs.push(run);
    outputs.finish(&results)
}

impl Choice {
    fn engine(&self) -> &str {
        self.engine.as_deref().unwrap_or_default()
    }

    /// What finds the manifest again from any folder.
    fn manifest(&self) -> anyhow::Result<String> {
        let engine = self.engine();
        Ok(match is_manifest_path(engine) {
            true => std::path::absolute(engine)?.display().to_string(),
            false => engine.to_owned(),
        })
    }

    fn arguments(&self) -> Vec<String> {
        let mut words = self.filters.clone();
        words.extend(["--engine".to_owned(), self.engine().to_owned()]);
        words.extend(self.tests.iter().flat_map(|file| ["--tests".to_owned(), file.clone()]));
        words.extend(self.full.then(|| "--full".to_owned()));
        words.extend(self.pinned.contract.map(|revision| format!("--contract={revision}")));
        words
    }

    fn inputs(&self) -> anyhow::Result<Inputs> {
        let mut inputs = Inputs::default();
        inputs.add_engine(self.engine())?;
        if let Some(path) = self.tests.as_deref().map(Path::new) {
            inputs.add_tests(path, &TestFile::read(path)?);
        }
        Ok(inputs)
    }

    /// If there is no act to play, it says why and gives `None`.
    fn runbook(&self, in_user_config: bool) -> anyhow::Result<Option<Runbook>> {
        anyhow::ensure!(
            self.engine() != "reference",
            "the reference engine needs no runbook; `hookproof run` checks it"
        );
        let manifest = Manifest::load(self.engine())?;
        let runbook = match &self.tests {
            Some(file) => Runbook::of_tests(manifest, Path::new(file), in_user_config)?,
            None => {
                let mut filters = self.filters.clone();
                if filters.is_empty() {
                    filters = if self.full { full_acts() } else { default_acts() };
                }
                let selection = Selection { filters, pinned: self.pinned, ..Selection::default() };
                let Some(mut suite) = selection.load()? else { return Ok(None) };
                // Acts come in the order in which their clauses are named.
                suite.clauses.sort_by_key(|clause| {
                    let names = |filter: &String| filter.split('/').next() == Some(&clause.id);
                    selection.filters.iter().position(names).unwrap_or(usize::MAX)
                });
                Runbook::of_suite(manifest, suite, in_user_config)?
            }
        };
        if runbook.act_count() == 0 {
            let reasons = runbook.left_out().iter().map(|result| {
                format!("\n  {}: {}", text::line(&result.name()), text::line(&result.message))
            });
            super::error(&format!("nothing here can be an act{}", reasons.collect::<String>()));
            return Ok(None);
        }
        Ok(Some(runbook))
    }
}
