//! `hookproof engines`.

use std::path::PathBuf;

use serde::Serialize;

use super::Exit;
use super::format::PlainFormat;
use crate::agent::{self, Manifest, Program, Search};
use crate::contract::Surface;
use crate::contract::source::FORMAT;
use crate::report::style::{BAD, FAINT, GOOD, NOTICE, paint};
use crate::report::text;

const EXAMPLES: &str = "\
Examples:
  hookproof engines                             What can run here, and what is missing
  hookproof engines my-agent.toml               Check a manifest of your own
  hookproof engines install                     Install every agent that runs offline
  hookproof engines install codex qwen@latest
  hookproof engines install claude-code --surface sdk

Agents are installed below $HOOKPROOF_CACHE, by default ~/.cache/hookproof.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The engines to look for [default: all built in]
    #[arg(value_name = "NAME|MANIFEST")]
    engines: Vec<String>,
    /// Take the program of this surface, where it has one of its own
    #[arg(long, value_enum, global = true)]
    surface: Option<Surface>,
    /// How to write the list
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Install agents from their vendors' packages on npm and PyPI into hookproof's cache
    #[command(after_help = EXAMPLES)]
    Install {
        /// An agent or a manifest file. Without a version, the pinned one [default: every agent that runs offline]
        #[arg(value_name = "NAME|MANIFEST[@VERSION]")]
        engines: Vec<String>,
    },
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum State {
    Ready,
    Missing,
    SignIn,
}

/// One engine, as far as it can be known without starting it.
#[derive(Serialize)]
struct Row {
    name: String,
    state: State,
    version: Option<String>,
    pinned: Option<String>,
    path: Option<PathBuf>,
    surfaces: Vec<Surface>,
    problem: Option<String>,
    skipped: Vec<PathBuf>,
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    if let Some(Command::Install { engines }) = args.command {
        anyhow::ensure!(matches!(args.format, PlainFormat::Human), "`install` takes no `--format`");
        let mut manifests = load(&engines, args.surface)?;
        if engines.is_empty() {
            manifests.retain(|manifest| manifest.sign_in().is_none());
        }
        return super::install::main(&manifests, !engines.is_empty());
    }
    let mut rows = Vec::new();
    if args.engines.is_empty() || args.engines.iter().any(|name| name == "reference") {
        rows.push(reference());
    }
    rows.extend(load(&args.engines, args.surface)?.iter().map(look_for));
    super::print(&match args.format {
        PlainFormat::Human => table(&rows),
        PlainFormat::Json => {
            format!("{:#}\n", serde_json::json!({"format": FORMAT, "engines": rows}))
        }
    })?;
    let lacks_one = rows.iter().any(|row| row.problem.is_some());
    Ok(if lacks_one && !args.engines.is_empty() { Exit::Unjudged } else { Exit::Success })
}

/// The named manifests, or all built-in ones that have the surface. The reference has none.
fn load(names: &[String], surface: Option<Surface>) -> anyhow::Result<Vec<Manifest>> {
    if names.is_empty() {
        let all = Manifest::names().map(Manifest::load).collect::<Result<Vec<_>, _>>()?;
        return Ok(all.into_iter().filter_map(|manifest| manifest.on(surface).ok()).collect());
    }
    let names = names.iter().filter(|name| *name != "reference");
    Ok(names.map(|name| Manifest::load(name)?.on(surface)).collect::<Result<_, _>>()?)
}

fn reference() -> Row {
    Row {
        name: "reference".into(),
        state: State::Ready,
        version: Some(env!("CARGO_PKG_VERSION").into()),
        pinned: None,
        path: None,
        surfaces: vec![Surface::Headless],
        problem: None,
        skipped: Vec::new(),
    }
}

fn look_for(manifest: &Manifest) -> Row {
    let mut search = Search::from_env();
    let located = search.locate(manifest);
    let path = located.as_ref().ok().cloned();
    let program = located.and_then(|path| Program::find(manifest, Some(&path), &mut search));
    let (state, problem) = match (manifest.sign_in(), &program) {
        (Some(reason), _) => {
            let advice = format!("use `hookproof runbook --engine {}`", manifest.name());
            (State::SignIn, Some(format!("{reason}; {advice}")))
        }
        (None, Err(missing)) => (State::Missing, Some(missing.to_string())),
        (None, Ok(_)) => (State::Ready, None),
    };
    Row {
        name: manifest.name().to_owned(),
        state,
        version: path.as_ref().and_then(|path| agent::package_version(manifest, path)),
        pinned: manifest.wanted_version().map(str::to_owned),
        path,
        surfaces: manifest.surfaces().collect(),
        problem,
        skipped: search.skipped,
    }
}

fn table(rows: &[Row]) -> String {
    let version = |row: &Row| text::line(row.version.as_deref().unwrap_or("-"));
    let width = rows.iter().map(|row| row.name.len()).max().unwrap_or_default();
    let version_width = rows.iter().map(|row| version(row).len()).max().unwrap_or_default();
    let mut lines = Vec::new();
    for row in rows {
        let state = match row.state {
            State::Ready => paint(GOOD, "ready  "),
            State::Missing => paint(BAD, "missing"),
            State::SignIn => paint(NOTICE, "sign-in"),
        };
        let mut facts: Vec<String> =
            row.path.iter().map(|path| path.display().to_string()).collect();
        facts.extend(row.problem.clone());
        if let (Some(pinned), Some(version)) = (&row.pinned, &row.version)
            && pinned != version
        {
            facts.push(format!("the pinned version is {pinned}"));
        }
        facts.extend(
            row.skipped.iter().map(|path| format!("skipped the wrapper {}", path.display())),
        );
        let mut facts = facts.iter().map(|fact| text::line(fact));
        let first = facts.next().unwrap_or_else(|| "built in".into());
        lines.push(format!(
            "{:width$}  {state}  {:version_width$}  {first}\n",
            row.name,
            version(row)
        ));
        let indent = " ".repeat(width + version_width + 13);
        lines.extend(facts.map(|fact| format!("{indent}{}\n", paint(FAINT, fact))));
    }
    lines.concat()
}
