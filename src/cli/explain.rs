//! `hookproof explain`.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::Exit;
use super::engine_choice::EngineArgs;
use super::selection::{ContractArg, Selection};
use crate::contract::{Case, Clause, Suite};
use crate::engine::Description;
use crate::report::style::{FAINT, STRONG, paint};
use crate::report::{clauses, text};
use crate::run::{Scripts, preview};

const EXAMPLES: &str = "\
Examples:
  hookproof explain deny.blocks-shell
  hookproof explain deny.blocks-shell --engine codex    With its config, payload and answer";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A clause, or CLAUSE/CASE
    clause: String,
    /// Add the clauses in this folder
    #[arg(long, value_name = "DIR")]
    suite: Vec<PathBuf>,
    #[command(flatten)]
    pinned: ContractArg,
    #[command(flatten)]
    engines: EngineArgs,
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let spelt_out = !args.engines.engine.is_empty() || args.engines.dialect.is_some();
    let engines = if spelt_out { args.engines.descriptions()? } else { Vec::new() };
    let selection = Selection {
        filters: vec![args.clause],
        suite: args.suite,
        level: Vec::new(),
        pinned: args.pinned,
    };
    let Some(Suite { clauses, scripts }) = selection.load()? else { return Ok(Exit::Unjudged) };
    let mut page = String::new();
    for clause in &clauses {
        heading(&mut page, clause)?;
        for (case, text) in clause.cases.iter().zip(&clause.texts) {
            section(&mut page, &format!("case {}", case.name), text)?;
            for engine in &engines {
                spelling(&mut page, case, engine, &scripts)?;
            }
        }
        let hooks = clause.cases.iter().flat_map(Case::all_hooks);
        for script in hooks.map(|hook| &hook.script).collect::<BTreeSet<_>>() {
            section(&mut page, &format!("script {script}"), &scripts[script])?;
        }
    }
    super::print(&page)?;
    Ok(Exit::Success)
}

fn heading(page: &mut String, clause: &Clause) -> std::fmt::Result {
    let core = if clause.core { ", core" } else { "" };
    writeln!(page, "{} ({}{core})", paint(STRONG, text::line(&clause.id)), clause.level)?;
    writeln!(page, "{}\n{}", text::line(&clause.statement), text::line(&clause.why))?;
    if let Some(loses) = clauses::loses(clause) {
        writeln!(page, "At stake: {}.", text::line(&loses.phrase()))?;
    }
    writeln!(page, "{}\n", paint(FAINT, text::line(&clause.file)))
}

fn section(page: &mut String, title: &str, body: &str) -> std::fmt::Result {
    writeln!(page, "{}", paint(STRONG, text::line(title)))?;
    text::visible(body.trim())
        .lines()
        .try_for_each(|line| writeln!(page, "{}", format!("    {line}").trim_end()))?;
    writeln!(page)
}

fn spelling(
    page: &mut String,
    case: &Case,
    engine: &Description,
    scripts: &Scripts,
) -> std::fmt::Result {
    let name = match engine.dialect.name() {
        dialect if dialect == engine.name => engine.name.clone(),
        dialect => format!("{} ({dialect})", engine.name),
    };
    match preview(case, engine, scripts, Path::new("/sandbox")) {
        Ok(parts) => parts
            .iter()
            .try_for_each(|(title, body)| section(page, &format!("{name}: {title}"), body)),
        Err(why) => section(page, &format!("{name}: unsupported"), &why.to_string()),
    }
}
