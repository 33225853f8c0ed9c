//! Tells which commands an agent runs unasked, in a mode that asks about the rest.

use serde::Deserialize;

use crate::shell::{self, Command, Word};

/// Each entry of a list is the first words of a command.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct UnaskedRules {
    /// Commands that it never asks about, with plain arguments inside the project.
    always: Vec<String>,
    /// Commands for which it depends on the arguments.
    sometimes: Vec<String>,
    /// The lists of rules in its settings that approve calls, by JSON pointer.
    pub approval_lists: Vec<String>,
    /// Those that make it ask, whatever a guard says.
    pub question_lists: Vec<String>,
}

/// In rising order: of the commands in a line, the highest decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Asks {
    No,
    /// The rules do not say. An emulation asks.
    Perhaps,
    Yes,
}

impl UnaskedRules {
    pub fn asks_about(&self, line: &str) -> Asks {
        let commands = shell::all_commands(line);
        commands.iter().map(|command| self.asks_about_one(command)).max().unwrap_or(Asks::Yes)
    }

    fn asks_about_one(&self, command: &Command) -> Asks {
        let words: Vec<String> = command.invocation().iter().map(Word::text).collect();
        let text = format!("{} ", words.join(" "));
        let starts = |opening: &String| text.starts_with(&format!("{opening} "));
        let is_always = self.always.iter().any(starts);
        if !is_always && !self.sometimes.iter().any(starts) {
            Asks::Yes
        } else if text.contains('>') {
            // A stream that is joined to another, or thrown away, writes no file.
            let may_be_harmless =
                command.then == "&" || text.contains('&') || text.contains("/dev/");
            if may_be_harmless { Asks::Perhaps } else { Asks::Yes }
        } else if is_always && command.words.iter().all(is_plain) {
            Asks::No
        } else {
            Asks::Perhaps
        }
    }
}

fn is_plain(word: &Word) -> bool {
    word.literal().is_some_and(|text| {
        !text.starts_with(['/', '~']) && !text.contains(['=', '<', '*']) && !text.contains("..")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_of_plain_listed_commands_is_sure_to_go_unasked() {
        let rules: UnaskedRules =
            toml::from_str("always = ['ls', 'git status']\nsometimes = ['find']").unwrap();
        for (line, asks) in [
            ("ls -l src && git status", Asks::No),
            ("ls /etc", Asks::Perhaps),
            ("ls $DIR", Asks::Perhaps),
            ("find . -delete", Asks::Perhaps),
            ("ls >out", Asks::Yes),
            ("ls; git push", Asks::Yes),
            ("lsof", Asks::Yes),
        ] {
            assert_eq!(rules.asks_about(line), asks, "{line}");
        }
    }
}
