//! Finds the mistakes in a project's hook configs by the emulations' rules. It runs nothing.

mod code;
mod command;
mod discover;
mod exam;
mod file;
mod finding;
mod inline;
mod matcher;
mod plugins;
pub(crate) mod render;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use crate::contract::source::SourceError;
use crate::reference::{EmulationError, Reference};
use exam::Exam;
use finding::Listed;

pub(crate) use discover::look_alikes;
pub(crate) use finding::{Report, Severity};
pub(crate) use plugins::plugins_in;

/// Why a project cannot be checked.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error(transparent)]
    Engine(#[from] EmulationError),
    #[error(transparent)]
    File(#[from] SourceError),
}

/// Checks the project for these engines, or with none given for each that it configures.
pub(crate) fn examine(root: &Path, engines: &[String]) -> Result<Report, Refusal> {
    let all: Vec<_> =
        Reference::emulations().map(Reference::emulating).collect::<Result<_, _>>()?;
    let chosen: Vec<_> =
        engines.iter().map(|n| Reference::emulating(n)).collect::<Result<_, _>>()?;
    Ok(examine_for(root, &all, &chosen)?)
}

/// [`examine`], with every emulation and the chosen ones already loaded.
pub(crate) fn examine_for(
    root: &Path,
    all: &[Reference],
    chosen: &[Reference],
) -> Result<Report, SourceError> {
    let mut report = Report::default();
    let plugins = plugins_in(root, &Vec::from_iter(all));
    report.plugins = plugins.iter().map(|plugin| plugin.root.clone()).collect();
    for found in discover::configs(root, all, chosen, &plugins) {
        found.loaded.iter().try_for_each(|loaded| loaded.check_limits())?;
        let file = &*found.file;
        let path = &file.source.file;
        let name = path.strip_prefix(root).unwrap_or(path).display().to_string();
        let mut exam = Exam {
            root,
            engine: found.engine,
            all,
            file,
            name: &name,
            findings: &mut report.findings,
            counts: BTreeMap::new(),
        };
        file::check(&mut exam, &found);
        for hook in file.hooks.iter().chain(&file.misplaced) {
            matcher::check(&mut exam, hook);
            if !hook.configured.is_command() {
                continue;
            }
            file::check_hook(&mut exam, hook);
            command::check(&mut exam, hook);
            inline::check(&mut exam, hook);
            report.hooks.push(Listed {
                engine: found.engine.description.name.clone(),
                file: name.clone(),
                line: hook.line,
                event: hook.configured.event.clone(),
                command: hook.configured.command.clone(),
            });
        }
        report.files.push(name);
    }
    report.files.sort();
    report.files.dedup();
    report.findings.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    Ok(report)
}
