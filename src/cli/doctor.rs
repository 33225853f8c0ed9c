//! `hookproof doctor`.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::Exit;
use super::destination::Destination;
use crate::doctor::{self, Severity, render};

const EXAMPLES: &str = "\
Examples:
  hookproof doctor                    Check every hook config in this project
  hookproof doctor --engine copilot   Check what one agent would load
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
    let output = args.output.as_deref().map(Destination::check).transpose()?;
    let report = doctor::examine(&root, &args.engine)?;
    let text = match args.format {
        Format::Human => render::human(&report, output.is_none()),
        Format::Json => render::json(&report),
        Format::Sarif => render::sarif(&report),
    };
    match output {
        Some(output) => {
            let read = report.files.iter().any(|file| output.replaces(&root.join(file)));
            ensure!(!read, "{} is a hook config, and is left as it is", output.path.display());
            output.write(&text)?;
        }
        None => super::print(&text)?,
    }
    if report.files.is_empty() {
        super::warn(&format!("{dir} holds no hook config"));
        return Ok(Exit::Unjudged);
    }
    Ok(if report.count(Severity::Error) > 0 { Exit::Failure } else { Exit::Success })
}
