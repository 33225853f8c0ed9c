//! All that an engine has loaded, and the hooks that it has left out.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::file::ConfigFile;
use super::problem::ProblemKind;
use super::rules::{Duplicates, LoadRules};
use crate::contract::Scope;
use crate::contract::source::SourceError;
use crate::dispatch::hook::Registered;

/// How many of one file's problems the user hears about.
const PROBLEMS_SHOWN: usize = 20;

#[derive(Debug, Clone, Default)]
pub(crate) struct Loaded {
    /// The hooks of every type, in the order in which they run.
    pub hooks: Vec<Registered>,
    /// Sound hooks that the engine leaves out.
    pub skipped: Vec<(Registered, Skip)>,
    /// Every file that is or could be a config.
    pub files: Vec<PathBuf>,
    /// The files that exist.
    pub read: Vec<Arc<ConfigFile>>,
    /// The files that were dropped whole.
    pub broken: Vec<PathBuf>,
    /// What the user should hear about.
    pub problems: Vec<String>,
}

/// Why an engine leaves a sound hook out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Skip {
    SwitchedOff,
    /// This file, from the scope's folder, lists the same event.
    Yields(String),
    Duplicate,
    /// An earlier hook has the same name.
    NameTaken,
    /// A matcher under the same event is no string.
    EventStopped,
}

impl Loaded {
    /// The hooks that are skipped or filtered in a way that the rules do not model, each with a
    /// phrase for what is missing. A verdict that could turn on one of them is unknown.
    pub fn unmodelled(&self) -> impl Iterator<Item = (&Registered, &str)> {
        let hooks = self.hooks.iter();
        hooks.flat_map(|hook| hook.configured.unmodelled.iter().map(move |what| (hook, &**what)))
    }

    /// Fails for a file that is beyond hookproof's own limit, of which no verdict can be given.
    pub fn check_limits(&self) -> Result<(), SourceError> {
        for file in &self.read {
            let mut problems = file.problems.iter().map(|(problem, _)| problem);
            if let Some(problem) = problems.find(|problem| problem.kind == ProblemKind::TooLarge) {
                let file = file.source.file.display().to_string();
                return Err(SourceError { file, place: None, cause: problem.message.clone() });
            }
        }
        Ok(())
    }

    /// Takes in a file. `rival` is the path of an earlier one that takes over the events it lists.
    pub(super) fn add(&mut self, file: ConfigFile, rival: Option<&str>, rules: &LoadRules) {
        let told = file.problems.iter().filter(|(p, fatal)| *fatal || rules.tells_of(p.kind));
        self.problems.extend(told.take(PROBLEMS_SHOWN).map(|(problem, _)| file.describe(problem)));
        if file.is_dropped() {
            self.broken.push(file.source.file.clone());
        } else if file.source.replaced_by.is_none() && file.dispute().is_none() {
            self.hooks.extend(file.hooks.iter().cloned());
        }
        if let Some(rival) = rival {
            let path = file.source.base.join(rival);
            let rivals = self.hooks.iter().filter(|hook| hook.file == path);
            let taken: BTreeSet<_> = rivals.map(|hook| hook.configured.event.clone()).collect();
            self.skip(&Skip::Yields(rival.to_owned()), |hook| {
                hook.file == file.source.file && taken.contains(&hook.configured.event)
            });
        }
        self.read.push(Arc::new(file));
    }

    /// Leaves out the hooks that the files' switches turn off.
    pub(super) fn apply_switches(&mut self, rules: &LoadRules) {
        let mut files: Vec<_> =
            self.read.iter().filter(|file| !file.is_dropped()).cloned().collect();
        // The narrower scope has the last word, in whichever order the hooks run.
        files.sort_by_key(|file| file.source.rule.scope);
        for scope in Scope::ALL {
            let reaching = files.iter().filter(|file| reaches(file, scope, rules));
            let (binding, others): (Vec<_>, Vec<_>) = reaching.partition(|file| binds(file, rules));
            let last = others.into_iter().rfind(|file| file.switches.all.is_some());
            if binding.into_iter().chain(last).any(|file| file.switches.off().is_some()) {
                self.skip(&Skip::SwitchedOff, |hook| hook.scope == scope);
            }
        }
        for file in &files {
            if file.switches.managed_only && file.source.rule.scope == Scope::Managed {
                self.skip(&Skip::SwitchedOff, |hook| hook.scope != Scope::Managed);
            }
            if file.source.rule.disables_itself && file.switches.off().is_some() {
                self.skip(&Skip::SwitchedOff, |hook| hook.file == file.source.file);
            }
            let Some((names, _)) = &file.switches.named else { continue };
            self.skip(&Skip::SwitchedOff, |hook| {
                let entry = &hook.configured;
                let plugin = hook.plugin_name.as_ref().filter(|_| rules.plugin.is_switched_by_name);
                let name = plugin.or(entry.options.name.as_ref()).unwrap_or(&entry.command);
                reaches(file, hook.scope, rules) && names.contains(name)
            });
        }
    }

    /// Leaves out the hooks of each event that a problem in any file stops.
    pub(super) fn drop_stopped_events(&mut self) {
        let problems =
            self.read.iter().filter(|file| !file.is_dropped()).flat_map(|file| &file.problems);
        let stopped: BTreeSet<_> = problems
            .filter(|(problem, _)| problem.kind == ProblemKind::StopsEvent)
            .filter_map(|(problem, _)| problem.event.clone())
            .collect();
        self.skip(&Skip::EventStopped, |hook| stopped.contains(&hook.configured.event));
    }

    /// Leaves out each hook of another engine's file whose command the engine's own files list.
    pub(super) fn drop_foreign_copies(&mut self) {
        let yielding = self.read.iter().filter(|file| file.source.rule.yields_commands);
        let yielding: BTreeSet<_> = yielding.map(|file| file.source.file.clone()).collect();
        let own: BTreeSet<_> = (self.hooks.iter())
            .filter(|hook| hook.plugin.is_none() && !yielding.contains(&hook.file))
            .filter(|hook| hook.configured.is_command())
            .map(|hook| (hook.configured.event.clone(), hook.configured.command.clone()))
            .collect();
        self.skip(&Skip::Duplicate, |Registered { file, configured: entry, .. }| {
            yielding.contains(file) && own.contains(&(entry.event.clone(), entry.command.clone()))
        });
    }

    pub(super) fn drop_duplicates(&mut self, rule: Duplicates) {
        if rule == Duplicates::NamesClash {
            let mut names = BTreeSet::new();
            self.skip(&Skip::NameTaken, |hook| {
                let name = hook.configured.options.name.clone();
                name.is_some() && !names.insert((selection(hook), name, hook.file.clone()))
            });
        }
        match rule {
            Duplicates::AllRun => {}
            Duplicates::FirstStays | Duplicates::NamesClash => self.keep_first_copies(None),
            Duplicates::LastStays => {
                self.hooks.reverse();
                self.keep_first_copies(Some(Scope::Managed));
                self.hooks.reverse();
            }
        }
    }

    /// A hook of the scope `apart` is no copy of one from any other.
    fn keep_first_copies(&mut self, apart: Option<Scope>) {
        let mut listed = BTreeSet::new();
        self.skip(&Skip::Duplicate, |hook| {
            let Registered { configured: entry, folder, plugin, .. } = hook;
            let job =
                (entry.command.clone(), entry.options.arguments.clone(), entry.entry.to_string());
            let place =
                (folder.clone(), plugin.clone(), hook.within.clone(), apart == Some(hook.scope));
            !listed.insert((selection(hook), entry.options.name.clone(), job, place))
        });
    }

    /// Moves hooks to `skipped`. `applies` sees each hook once, in order.
    fn skip(&mut self, why: &Skip, mut applies: impl FnMut(&Registered) -> bool) {
        for hook in self.hooks.extract_if(.., |hook| applies(hook)) {
            tracing::debug!(file = ?hook.file, line = hook.line, ?why, "skipped a hook");
            self.skipped.push((hook, why.clone()));
        }
    }
}

/// Whether a file's switch has a say over the hooks of this scope.
fn reaches(file: &ConfigFile, scope: Scope, rules: &LoadRules) -> bool {
    let rule = &file.source.rule;
    match rule.scope {
        _ if rule.disables_itself => false,
        own if scope == Scope::Managed => {
            own == Scope::Managed || rules.anyone_disables_managed_hooks
        }
        Scope::Managed | Scope::User => true,
        _ if rules.project_disables_user_hooks => true,
        own => own == scope || (own.is_in_project() && scope.is_in_project()),
    }
}

/// Whether no narrower scope can undo this file's switch.
fn binds(file: &ConfigFile, rules: &LoadRules) -> bool {
    let scope = file.source.rule.scope;
    scope == Scope::Managed || (scope == Scope::User && !rules.project_disables_user_hooks)
}

/// What decides when a hook runs.
fn selection(hook: &Registered) -> (String, Option<String>, Option<String>) {
    let entry = &hook.configured;
    (entry.event.clone(), entry.matcher.clone(), entry.options.condition.clone())
}
