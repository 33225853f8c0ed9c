//! Finds the mistakes in a project's hook configs by the emulations' rules. It runs nothing.

mod answers;
mod code;
mod command;
mod discover;
mod entry;
mod exam;
mod file;
mod finding;
mod fix;
mod layout;
mod matcher;
mod mcp;
mod plugins;
mod quoting;
pub(crate) mod render;
mod selector;
mod steps;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::BTreeMap;
use std::path::Path;

use crate::contract::source::SourceError;
use crate::dispatch::Registered;
use crate::reference::{EmulationError, Reference};
use code::Code;
use discover::Found;
use exam::Exam;
use finding::Listed;
use layout::Layout;

pub(crate) use discover::look_alikes;
pub(crate) use finding::{Report, Severity};
pub(crate) use fix::Plan;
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
    let (all, chosen) = emulations(engines)?;
    Ok(examine_for(root, &all, &chosen)?)
}

/// Works out the changes that make a report's repairs. It writes nothing. `root` is a real path.
pub(crate) fn plan(root: &Path, engines: &[String], report: &Report) -> Result<Plan, Refusal> {
    let (all, chosen) = emulations(engines)?;
    let plugins = plugins_in(root, &Vec::from_iter(&all));
    // A change must also suit the engines that were not asked about.
    let mut readers = discover::configs(root, &all, &[], &plugins);
    if !chosen.is_empty() {
        readers.extend(discover::configs(root, &all, &chosen, &plugins));
    }
    Ok(fix::plan(root, &report.repairs, &readers))
}

/// Every emulation, and those that are named.
fn emulations(names: &[String]) -> Result<(Vec<Reference>, Vec<Reference>), EmulationError> {
    let all = Reference::emulations().map(Reference::emulating).collect::<Result<_, _>>()?;
    Ok((all, names.iter().map(|name| Reference::emulating(name)).collect::<Result<_, _>>()?))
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
        examine_file(root, all, &found, &mut report);
    }
    report.files.sort();
    report.files.dedup();
    for finding in &mut report.findings {
        finding.places.sort_by_key(|place| (place.line, place.column));
        finding.first = finding.places[0].clone();
    }
    report.findings.sort_by_key(|f| (f.file.clone(), f.first.line, f.first.column));
    Ok(report)
}

fn examine_file(root: &Path, all: &[Reference], found: &Found, report: &mut Report) {
    let file = &*found.file;
    let path = &file.source.file;
    let name = path.strip_prefix(root).unwrap_or(path).display().to_string();
    report.files.push(name.clone());
    let (engine, layout, groups) = (found.engine, Layout::of(file), BTreeMap::new());
    let mut exam = Exam { root, engine, all, file, layout, name: &name, report, groups };
    file::check(&mut exam, found);
    let mut last_matcher = None;
    for hook in file.hooks.iter().chain(&file.misplaced) {
        let entry = &hook.configured;
        // The hooks of one group share their matcher.
        if last_matcher.replace(&entry.matcher_span) != Some(&entry.matcher_span) {
            matcher::check(&mut exam, hook);
        }
        entry::check(&mut exam, hook);
        if entry.is_command() {
            examine_command(&mut exam, hook);
            exam.report.hooks.push(Listed {
                engine: engine.description.name.clone(),
                file: name.clone(),
                line: hook.line,
                event: entry.event.clone(),
                command: entry.command.clone(),
            });
        }
    }
}

fn examine_command(exam: &mut Exam, hook: &Registered) {
    let commands = command::commands(hook);
    let steps = steps::steps(&commands);
    command::check(exam, hook, &commands);
    variables::check(exam, hook, &commands, &steps);
    // A `[[` in a line for an inner shell is that shell's to read.
    let mut starts = commands.iter().flat_map(|command| command.words.iter().take(2));
    let has_sh = exam.rules(hook).run.shell.ends_with("/sh") && exam.engine.measured;
    if has_sh && starts.any(|word| word.literal() == Some("[[")) {
        let message = format!("{} runs commands with sh, and dash has no `[[`", exam.engine_name());
        exam.warn(Code::Bashism, &hook.configured.span, message);
    }
    answers::check(exam, hook, &steps);
}
