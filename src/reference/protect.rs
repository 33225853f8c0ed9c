//! Tells which edits would change the hooks themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use super::context::Context;
use crate::contract::Call;
use crate::dispatch::{Loaded, Registered};
use crate::shell::{self, Word};

/// What the agent may not change unasked, even in a mode that accepts edits.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct ProtectRules {
    /// The files that are protected.
    pub files: BTreeSet<Protected>,
    /// The ways of writing that they are protected against.
    pub against: BTreeSet<Writer>,
}

impl Default for ProtectRules {
    fn default() -> Self {
        Self {
            files: [Protected::Config, Protected::Scripts, Protected::BehindVariables].into(),
            against: [Writer::EditTools, Writer::Shell].into(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Protected {
    Config,
    /// All that is in the folder of the project's config.
    ConfigFolder,
    Scripts,
    /// Also scripts that are named through the project variable.
    BehindVariables,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Writer {
    EditTools,
    /// A plain redirection.
    Shell,
}

impl ProtectRules {
    pub(super) fn covers(
        &self,
        call: &Call,
        cwd: &Path,
        loaded: &Loaded,
        context: &Context,
    ) -> bool {
        let Some((writer, target)) = written_by(call) else { return false };
        if self.files.is_empty() || !self.against.contains(&writer) {
            return false;
        }
        // A path that cannot be resolved could lead anywhere.
        let Some(target) = resolve(&cwd.join(target)) else { return true };
        let through_variables = self.files.contains(&Protected::BehindVariables);
        self.files.iter().any(|what| match what {
            Protected::Config => {
                loaded.files.iter().any(|file| resolve(file).as_ref() == Some(&target))
            }
            Protected::ConfigFolder => {
                config_folder(context).is_some_and(|own| target.starts_with(own))
            }
            Protected::Scripts => (loaded.hooks.iter())
                .any(|hook| scripts(hook, context, through_variables).contains(&target)),
            Protected::BehindVariables => false,
        })
    }
}

/// How a call writes, and to which file.
pub(super) fn written_by(call: &Call) -> Option<(Writer, String)> {
    match call {
        Call::Shell { command, .. } => Some((Writer::Shell, redirection_target(command)?)),
        other => Some((Writer::EditTools, other.changed_file()?.to_owned())),
    }
}

fn config_folder(context: &Context) -> Option<PathBuf> {
    resolve(context.launch.project.join(&context.engine.dialect.spec.config.project).parent()?)
}

/// The files that a hook's command line names.
pub(super) fn scripts(
    hook: &Registered,
    context: &Context,
    through_variables: bool,
) -> Vec<PathBuf> {
    let project = context.launch.project.display().to_string();
    let names = hook.dialect.spec.variables.project.iter().filter(|_| through_variables);
    let variables: BTreeMap<_, _> = names.map(|name| (name.clone(), project.clone())).collect();
    let words =
        shell::split(&hook.configured.command).into_iter().flat_map(|command| command.words);
    let paths =
        words.filter_map(|word| hook.folder.join(word.expand(&variables)?).canonicalize().ok());
    paths.filter(|path| path.is_file()).collect()
}

/// The file that a plain `echo WORDS > FILE` writes. Such a command counts as an edit.
fn redirection_target(line: &str) -> Option<String> {
    let commands = shell::split(line);
    let [command] = commands.as_slice() else { return None };
    let words: Vec<&str> = command.words.iter().map(Word::literal).collect::<Option<_>>()?;
    let first_arrow = words.iter().position(|word| word.starts_with(['>', '<']))?;
    match (words[0], &words[first_arrow..], command.then.as_str()) {
        ("echo", [">", target] | [">", ">", target], "") => Some((*target).to_owned()),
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
