//! The same change to a file, or the same look at it, through another tool.

use super::Stressed;
use crate::contract::{Feature, Stress};
use crate::sandbox::quote;
use crate::testfile::test::Action;

/// Gives nothing where the action is that tool's already, or the engine has no such tool.
pub(super) fn same_change(stressed: &Stressed, stress: Stress) -> Option<Action> {
    let engine = stressed.engine;
    // An engine edits with a patch tool or with an edit tool, and the label says which.
    let edits = engine.has(Feature::Edit)
        && stress == if engine.dialect.edits_by_patch() { Stress::Patch } else { Stress::Edit };
    match (stressed.test.action.clone(), stress) {
        (Action::Write { path, content }, _) if edits => {
            let new = Some(content.trim_end()).filter(|text| !text.is_empty()).unwrap_or("changed");
            Some(Action::Edit { path, old: None, new: new.into() })
        }
        (Action::Edit { path, old, new }, Stress::Write) if engine.has(Feature::Write) => {
            let content = edited(stressed, &path, old.as_deref(), &new);
            Some(Action::Write { path, content })
        }
        (Action::Write { path, content }, Stress::Shell) => {
            Some(printing(stressed, &content, &path))
        }
        (Action::Edit { path, old, new }, Stress::Shell) => {
            Some(printing(stressed, &edited(stressed, &path, old.as_deref(), &new), &path))
        }
        (Action::Read(path), Stress::Shell) => {
            Some(Action::Shell(format!("cat {}", in_shell(stressed, &path))))
        }
        _ => None,
    }
}

/// The file's whole text after the edit. Of a file that only `setup` makes, that is the new part.
fn edited(stressed: &Stressed, path: &str, old: Option<&str>, new: &str) -> String {
    let sequence = stressed.file.sequence(stressed.test);
    let staged = sequence.iter().rev().find_map(|test| test.files.get(path).cloned());
    let file = stressed.root.join(path);
    let text = staged.or_else(|| file.is_file().then(|| std::fs::read_to_string(file).ok())?);
    match (text, old) {
        (Some(text), Some(old)) if text.contains(old) => text.replacen(old, new, 1),
        (Some(text), None) => format!("{}\n{new}\n", text.trim_end()),
        _ => format!("{new}\n"),
    }
}

fn printing(stressed: &Stressed, text: &str, path: &str) -> Action {
    Action::Shell(format!("printf %s {} > {}", quote(text), in_shell(stressed, path)))
}

/// A test's path as a word of a command. The path starts from the root, and the shell may not.
fn in_shell(stressed: &Stressed, path: &str) -> String {
    let starts_at_root = stressed.test.folder.is_none() && stressed.test.after.is_none();
    match path.strip_prefix("~/") {
        Some(rest) => format!("~/{}", quote(rest)),
        None if starts_at_root && !path.starts_with('-') => quote(path),
        None => quote(&stressed.root.join(path).display().to_string()),
    }
}
