//! `hookproof doctor`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::Exit;
use super::inputs::Inputs;
use crate::dispatch::Site;
use crate::doctor::{self, Plan, Report, Severity, render};
use crate::report::destination::Destination;
use crate::testfile::FILE_NAME;

const EXAMPLES: &str = "\
Examples:
  hookproof doctor                    Check every hook config in this project
  hookproof doctor --engine copilot   Check what one agent would load
  hookproof doctor --fix              Make the safe repairs, and show the diff
  hookproof doctor --format sarif --output hooks.sarif";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The root of a project or a plugin
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Check for this agent only; may be repeated [default: each that the project configures]
    #[arg(long, value_name = "NAME")]
    engine: Vec<String>,
    /// Repair quotes, relative paths, execute bits and line ends, and report what is left
    #[arg(long)]
    fix: bool,
    /// Show what --fix would change, and change nothing
    #[arg(long, requires = "fix")]
    dry_run: bool,
    /// How to write the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write to this file in place of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// List the codes of the findings
    #[arg(long, exclusive = true)]
    codes: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
    Sarif,
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    if args.codes {
        super::print(&render::codes())?;
        return Ok(Exit::Success);
    }
    let dir = args.dir.display();
    let root = args.dir.canonicalize().with_context(|| format!("cannot read {dir}"))?;
    ensure!(root.is_dir(), "{dir} is not a folder; give the root of the project");
    let mut report = doctor::examine(&root, &args.engine)?;
    let output = args.output.map(|path| Destination::output(&path, &inputs(&root, &report)));
    let output = output.transpose()?;
    let mut plan = args.fix.then(|| doctor::plan(&root, &args.engine, &report)).transpose()?;
    if let Some(plan) = &mut plan {
        if !args.dry_run {
            plan.carry_out();
            report = doctor::examine(&root, &args.engine)?;
        }
        let repairs = render::repairs(plan, !args.dry_run);
        match args.format {
            Format::Human => super::print(&repairs)?,
            Format::Json | Format::Sarif => super::eprint(&repairs),
        }
    }
    let text = match args.format {
        Format::Human => render::human(&report, output.is_none()) + hint(&report, plan.as_ref()),
        Format::Json => render::json(&report, plan.as_ref()),
        Format::Sarif => render::sarif(&report),
    };
    match output {
        Some(output) => output.write(&text)?,
        None => super::print(&text)?,
    }
    if report.files.is_empty() {
        super::warn(&format!("{dir} holds no hook config"));
        return Ok(Exit::Unjudged);
    }
    Ok(if report.count(Severity::Error) > 0 { Exit::Failure } else { Exit::Success })
}

fn hint(report: &Report, plan: Option<&Plan>) -> &'static str {
    match plan {
        None if !report.repairs.is_empty() => "`--fix` makes the repairs that are safe\n",
        _ => "",
    }
}

/// The hooks of every engine, whichever were examined, and the files that only `doctor` finds.
fn inputs(root: &Path, report: &Report) -> Inputs {
    let mut inputs = Inputs::default();
    report.files.iter().for_each(|file| inputs.add(root.join(file), "a hook config"));
    inputs.add_hooks(&Site { plugins: report.plugins.clone(), ..Site::project(root) });
    report.hooks.iter().for_each(|hook| inputs.add_command(&hook.command, &[root]));
    inputs.add(root.join(FILE_NAME), "the test file");
    inputs
}
