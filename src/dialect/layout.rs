//! What each layout demands of `[config]`, and where its files lie.

use super::spec::{Config, Layout, WithoutShell};
use crate::contract::Scope;

/// Stands for the event in a list's entry, and in the path of an executable.
pub(super) const EVENT: &str = "{event}";

impl Config {
    /// Lets the user's file stand in for the project's, where the dialect names only that.
    pub(super) fn settle_main_file(&mut self) -> Result<(), String> {
        if self.project.is_empty() {
            self.project =
                self.user.clone().ok_or("`config` needs a `project` or a `user` file")?;
            self.home_only = true;
        }
        Ok(())
    }

    /// The scope whose files take a case's hooks of this scope.
    pub fn staged_in(&self, scope: Scope) -> Scope {
        if self.home_only && scope == Scope::Project { Scope::User } else { scope }
    }

    /// The file for one of an event's hooks, from its scope's folder. `earlier` counts the hooks
    /// ahead of it on that event, for each of which the layout `executables` has used up a name.
    pub fn file_for(&self, scope: Scope, event: &str, earlier: usize) -> Option<String> {
        let path = self.path(scope)?;
        if self.layout != Layout::Executables {
            return Some(path.to_owned());
        }
        let ending = earlier.checked_sub(1).map_or(Some(""), |at| Some(self.endings.get(at)?))?;
        Some(path.replace(EVENT, event) + ending)
    }

    /// The key with which an entry of the layout `list` names its event.
    pub fn event_key(&self) -> Option<&str> {
        let mut keys = self.entry.iter().filter(|_| self.layout == Layout::List);
        keys.find(|(_, value)| *value == EVENT).map(|(key, _)| key.as_str())
    }

    /// Whether the engine may start this command with no shell.
    pub fn skips_shell_for(&self, command: &str) -> bool {
        self.without_shell == Some(WithoutShell::Always)
            || (self.without_shell.is_some() && command.split_whitespace().count() == 1)
    }

    pub(super) fn validate_layout(&self) -> Result<(), String> {
        let is_executables = self.layout == Layout::Executables;
        let mut paths = Scope::ALL.into_iter().filter_map(|scope| self.path(scope));
        let mistake = if (self.layout == Layout::Plugin) != self.plugin.is_some() {
            "`config.plugin` goes with `layout = \"plugin\"`"
        } else if self.hosted && self.plugin.is_none() {
            "`config.hosted` goes with `layout = \"plugin\"`"
        } else if self.layout == Layout::List && (self.root.is_none() || self.event_key().is_none())
        {
            "`layout = \"list\"` needs `config.root`, and a key of `config.entry` that is `{event}`"
        } else if is_executables && !paths.all(|path| path.ends_with(&format!("/{EVENT}"))) {
            "under `layout = \"executables\"` each file's path ends in `/{event}`"
        } else if is_executables && (self.matcher.is_some() || self.timeout.is_some()) {
            "`layout = \"executables\"` has no place for a `matcher` or a `timeout`"
        } else if !is_executables && !self.endings.is_empty() {
            "`config.endings` goes with `layout = \"executables\"`"
        } else if self.endings.iter().any(|ending| ending.is_empty() || ending.contains('/')) {
            "each of `config.endings` is the end of a file's name, such as `.sh`"
        } else {
            return Ok(());
        };
        Err(mistake.into())
    }
}
