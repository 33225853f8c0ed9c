//! `hookproof try`.

mod action;

use std::path::PathBuf;

use anyhow::{anyhow, ensure};

use super::Exit;
use super::playing::PlayArgs;
use super::test::{
    EngineArgs, Found, Job, Players, Project, Ran, Runner, Unconfined, exchanges, file_in,
    project_root,
};
use crate::contract::{Bearing, CaseResult, Ending, Results, Skipped, clip};
use crate::report::style::{STRONG, paint};
use crate::report::text;
use crate::testfile::{
    Draft, Effect, Fate, Observed, TestFile, Way, compile, is_broken, settings_for,
};
pub(super) use action::pair;
use action::{ActionArgs, SceneArgs};

const EXAMPLES: &str = "\
Examples:
  hookproof try --shell 'git push --force'
  hookproof try --edit src/main.rs --new 'todo!()' --engine codex --live
  hookproof try --event Notification --input '{\"message\": \"Waiting\"}'

It takes `engines`, `plugins` and the other settings from hookproof.toml, if there is one. It exits
with 1 if a hook crashed, and with 3 if the action could not be played.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The project's root
    #[arg(default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    engines: EngineArgs,
    /// Keep the sandbox, and print where it is
    #[arg(long)]
    keep: bool,
    /// Where nothing confines the hooks, run them even if they lead to real files outside the copy
    #[arg(long)]
    allow_outside: bool,
    #[command(flatten)]
    action: ActionArgs,
    #[command(flatten)]
    scene: SceneArgs,
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let (root, path) = (project_root(&args.dir)?, file_in(&args.dir));
    let settings = if path.exists() { TestFile::read(&path)? } else { settings_for(&root, None) };
    let way = args.action.way(args.scene)?;
    let mut file = Draft::allowing(&way).file(&settings).map_err(|error| {
        let start = format!("test `{}`: ", Draft::allowing(&way).name());
        anyhow!("{}", error.cause.strip_prefix(&start).unwrap_or(&error.cause))
    })?;
    file.tests.iter_mut().for_each(|test| test.expect = None);
    let (project, mut results) = (Project::new(root, file), Results::default());
    let wanted = args.engines.wanted(&project.file, &[], &project.readers)?;
    ensure!(!wanted.is_empty(), "no engine would load a hook from {}", project.root.display());
    let mut found = args.engines.find(&wanted, &mut results)?;
    results.warnings.iter().for_each(|warning| super::warn(warning));

    let (file, playing) = (&project.file, &PlayArgs::once(args.keep));
    let test = file.tests.last().expect("a draft's file ends with its test");
    let jobs =
        Vec::from_iter((0..found.len()).map(|engine| Job { engine, file, test, stress: None }));
    let unconfined = if args.allow_outside { Unconfined::Anyhow } else { Unconfined::InCopy };
    let runner =
        Runner { project: &project, playing, live: args.engines.live, stress: false, unconfined };
    let play = async |players: &mut Players| players.play_all(&jobs).await;
    let played = match runner.run(&mut found, &mut results, play)? {
        Ran::Done(played) => played,
        Ran::Interrupted => return Ok(Exit::Unjudged),
        Ran::Refused(why) => {
            super::error(&why);
            return Ok(Exit::Unjudged);
        }
    };
    let mut exits =
        Vec::from_iter((results.is_incomplete() || jobs.is_empty()).then_some(Exit::Unjudged));
    for ((job, engine), result) in jobs.iter().zip(&found).zip(&played) {
        let (shown, exit) = show(job, &way, result);
        super::print(&format!("{}\n\n{shown}\n", heading(engine)))?;
        exits.push(exit);
    }
    let worst = [Exit::Failure, Exit::Unjudged].into_iter().find(|exit| exits.contains(exit));
    Ok(worst.unwrap_or(Exit::Success))
}

fn heading(Found { run, .. }: &Found) -> String {
    let words = text::line(&format!("{} {} ({})", run.engine, run.version, run.proof));
    paint(STRONG, text::defuse(&words))
}

/// The hooks' exchanges on one engine, and what came of them.
fn show(job: &Job, way: &Way, result: &CaseResult) -> (String, Exit) {
    let not_played = said("not played", &result.message);
    let Some(evidence) = &result.evidence else { return (not_played, Exit::Unjudged) };
    let mut out = exchanges(evidence);
    out.extend(evidence.config.problems.iter().map(|problem| said("config", problem)));
    out.extend(evidence.config.skipped.iter().map(|one| said("unknown", &one.why)));
    let was_played = !matches!(evidence.ending, Ending::Aborted(_));
    let observed = Observed::of(&compile(job.file, job.test), evidence);
    let Some(observed) = observed.filter(|_| was_played) else {
        return (out + &not_played, Exit::Unjudged);
    };
    for effect in observed.runs().iter().flat_map(|run| observed.effects_of(run)) {
        out += &match effect {
            Effect::Rewrite(text) => said("rewrite", &text),
            Effect::Context(text) => said("context", &text),
            Effect::Continues(text) => said("continues", &text),
            Effect::Notice(text) => said("notice", &text),
        };
    }
    let fate = match observed.fate() {
        Fate::Denied(reason) if reason.is_empty() => "is denied, with no reason".to_owned(),
        Fate::Denied(reason) => format!("is denied: {reason}"),
        Fate::Asked => "is put to the user by a hook".to_owned(),
        Fate::Approved => "is approved by a hook".to_owned(),
        Fate::WentThrough => "goes through".to_owned(),
        Fate::Stopped => "is not seen to go through, though no hook was seen to deny it".to_owned(),
    };
    out += &said("result", &format!("{} {fate}", way.phrase()));
    let exit = match () {
        () if evidence.hook_runs().any(is_broken) => Exit::Failure,
        () if evidence.config.skipped.iter().any(leaves_fate_open) => Exit::Unjudged,
        () => Exit::Success,
    };
    (out, exit)
}

fn leaves_fate_open(skipped: &Skipped) -> bool {
    matches!(skipped.bears_on, Bearing::Guards | Bearing::Verdict)
}

fn said(label: &str, words: &str) -> String {
    text::defuse(&format!("  {}: {}\n", paint(STRONG, label), text::line(&clip(words, 400))))
}
