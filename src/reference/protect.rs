//! Tells which edits would change the hooks themselves.

use std::path::{Component, Path, PathBuf};

use super::Context;
use crate::contract::Call;
use crate::dispatch::Protected;
use crate::dispatch::{Loaded, Registered};

pub(super) fn is_protected(call: &Call, cwd: &Path, loaded: &Loaded, context: &Context) -> bool {
    let protects = |what| context.rules.protects.contains(&what);
    let target = match call {
        Call::Write { path, .. } | Call::Edit { path, .. } | Call::Patch { path, .. } => {
            Some(path.clone()).filter(|_| !protects(Protected::OnlyFromShell))
        }
        Call::Shell { command, .. }
            if protects(Protected::FromShell) || protects(Protected::OnlyFromShell) =>
        {
            redirection_target(command)
        }
        _ => None,
    };
    let Some(target) = target else { return false };
    // A path that cannot be resolved could lead anywhere.
    let Some(target) = resolve(&cwd.join(target)) else {
        return !context.rules.protects.is_empty();
    };
    let mut configs = loaded.files.iter().filter_map(|file| resolve(file));
    let mut named = loaded
        .hooks
        .iter()
        .flat_map(|hook| scripts(hook, context, protects(Protected::BehindVariables)));
    let own = context.launch.project.join(&context.engine.dialect.spec.config.project);
    let folder = own.parent().and_then(resolve).filter(|_| protects(Protected::ConfigFolder));
    folder.is_some_and(|folder| target.starts_with(folder))
        || (protects(Protected::Config) && configs.any(|file| file == target))
        || (protects(Protected::Scripts) && named.any(|file| file == target))
}

/// The files that a hook's command line names.
pub(super) fn scripts(
    hook: &Registered,
    context: &Context,
    through_variables: bool,
) -> Vec<PathBuf> {
    let project = context.launch.project.to_string_lossy();
    let variables = hook.dialect.spec.variables.project.iter().filter(|_| through_variables);
    let expand = |word: String| {
        variables.clone().fold(word, |word, name| {
            word.replace(&format!("${{{name}}}"), &project).replace(&format!("${name}"), &project)
        })
    };
    let words = shlex::split(&hook.configured.command).unwrap_or_default();
    let paths =
        words.into_iter().filter_map(|word| hook.folder.join(expand(word)).canonicalize().ok());
    paths.filter(|path| path.is_file()).collect()
}

/// The file that a plain `echo WORDS > FILE` writes. Such a command counts as an edit.
pub(super) fn redirection_target(command: &str) -> Option<String> {
    let plain = !command.contains([';', '&', '|', '$', '`', '\n', '<'])
        && command.split_whitespace().filter(|word| word.contains('>')).count() == 1;
    match shlex::split(command)?.as_slice() {
        [echo, .., arrow, target] if plain && echo == "echo" && (arrow == ">" || arrow == ">>") => {
            Some(target.clone())
        }
        _ => None,
    }
}

/// The real path, also of a file that does not exist yet.
fn resolve(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| match path.components().next_back()? {
        Component::Normal(name) if !path.is_symlink() => Some(resolve(path.parent()?)?.join(name)),
        _ => None,
    })
}
