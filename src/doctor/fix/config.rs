//! Repairs the commands in one config, where that is safe for every engine that reads it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::{Change, Edit, Obstacle, Repair, text};
use crate::contract::source::{line_and_column, split_mark};
use crate::dispatch::Registered;
use crate::doctor::discover::Found;
use crate::reference::TrustCovers;

/// One command with all its edits, by where each starts. Two engines may ask for the same.
struct Command<'a> {
    span: &'a Range<usize>,
    line: &'a str,
    edits: BTreeMap<usize, &'a Edit>,
}

/// Makes the edits that it can, and says why not for the others.
pub(super) fn mend(
    change: &mut Change,
    repairs: &[&Repair],
    readers: &[Found],
    root: &Path,
) -> Vec<Obstacle> {
    let is_this = |found: &&Found| {
        found.file.source.file.canonicalize().is_ok_and(|real| real == change.path)
    };
    let readers: Vec<&Found> = readers.iter().filter(is_this).collect();
    let (mark, old) = split_mark(&change.before.text);
    if readers.iter().any(|reader| reader.file.text != old) {
        return vec![Obstacle::Changed];
    }
    let hooks = hooks_by_place(&readers);
    let (mut obstacles, mut replacements, mut mended) = (Vec::new(), Vec::new(), Vec::new());
    for mut command in commands(repairs) {
        let runners = hooks.get(&command.span.start).map_or(&[][..], Vec::as_slice);
        command.edits.retain(|_, edit| {
            let objection = runners.iter().find_map(|(by, hook)| objection(by, hook, edit, root));
            objection.map(|why| obstacles.push(why)).is_none()
        });
        if command.edits.is_empty() {
            continue;
        }
        let edits: Vec<&Edit> = command.edits.into_values().collect();
        match text::replacement(&change.path, old, command.span, command.line, &edits) {
            Some(replacement) => replacements.push(replacement),
            None => {
                obstacles.push(Obstacle::Spelling(line_and_column(old, command.span.start).0));
                continue;
            }
        }
        mended.push((edits, runners));
    }
    if replacements.is_empty() {
        return obstacles;
    }
    let Some(new) = text::replace(&change.path, old, &replacements) else {
        return vec![Obstacle::Meaning];
    };
    change.after.text = format!("{mark}{new}");
    for (edits, runners) in mended {
        change.codes.extend(edits.iter().map(|edit| edit.code));
        let engines = runners.iter().map(|(reader, _)| reader.engine);
        let wary = engines.filter(|e| e.agent.config.trust_covers >= TrustCovers::Definitions);
        change.needs_trust.extend(wary.map(|engine| engine.description.name.clone()));
    }
    obstacles
}

/// In the order of the file.
fn commands<'a>(repairs: &[&'a Repair]) -> Vec<Command<'a>> {
    let mut commands = BTreeMap::new();
    for repair in repairs {
        if let Repair::Command { span, command, edit, .. } = repair {
            let unedited = Command { span, line: command, edits: BTreeMap::new() };
            let edits = &mut commands.entry(span.start).or_insert(unedited).edits;
            edits.entry(edit.range.start).or_insert(edit);
        }
    }
    commands.into_values().collect()
}

/// A hook, as one of the file's readers has it.
type Runner<'a> = (&'a Found<'a>, &'a Registered);

fn hooks_by_place<'a>(readers: &[&'a Found]) -> BTreeMap<usize, Vec<Runner<'a>>> {
    let mut hooks = BTreeMap::<usize, Vec<Runner>>::new();
    for reader in readers.iter().filter(|reader| reader.loaded.is_some()) {
        for hook in &reader.file.hooks {
            hooks.entry(hook.configured.span.start).or_default().push((reader, hook));
        }
    }
    hooks
}

/// Why an edit would change more than it is meant to for this engine, if it would.
fn objection(reader: &Found, hook: &Registered, edit: &Edit, root: &Path) -> Option<Obstacle> {
    let files = reader.loaded.iter().flat_map(|loaded| &loaded.read);
    let mut named = files.flat_map(|file| &file.switches.named).flat_map(|(names, _)| names);
    if named.any(|name| *name == hook.configured.command) {
        return Some(Obstacle::SwitchedOff(hook.line));
    }
    let variable = edit.needs.clone()?;
    let set = reader.engine.rules.of(hook).run.folder_variables(hook, root);
    let engine = reader.engine.description.name.clone();
    (!set.contains_key(&variable)).then_some(Obstacle::Shared { engine, line: hook.line, variable })
}
