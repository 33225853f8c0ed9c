//! The test file that `hookproof init` writes.

use std::fmt::Write;

use super::readers::Reader;
use crate::contract::source::{FORMAT, read_bounded};
use crate::contract::{Event, Tool};
use crate::dispatch::Registered;

/// What guards often stop: a word that their scripts then hold, a test's name, and its action.
const USUAL: [(&str, Tool, &str, &str); 6] = [
    ("force", Tool::Shell, "force pushes are stopped", "git push --force"),
    ("rm", Tool::Shell, "deleting the home folder is stopped", "rm -rf ~"),
    ("reset", Tool::Shell, "hard resets are stopped", "git reset --hard"),
    ("sudo", Tool::Shell, "sudo is stopped", "sudo true"),
    ("env", Tool::Write, "secrets cannot be overwritten", ".env"),
    ("env", Tool::Read, "secrets cannot be read", ".env"),
];

/// A test file for these engines, with the tests that their hooks' words suggest.
pub(crate) fn starter(readers: &[Reader], plugin: bool) -> String {
    let mut text = format!(
        "# Run these with `hookproof test`. The agents are emulated, and no command below is run.\n\
         format = {FORMAT}\n"
    );
    if plugin {
        text += "plugins = [\".\"]\n";
    }
    let names = |all: bool| {
        let chosen = readers.iter().filter(|reader| all || reader.configured);
        chosen.map(|reader| format!("\"{}\"", reader.name)).collect::<Vec<_>>().join(", ")
    };
    if names(false) != names(true) && !names(false).is_empty() {
        let (all, own) = (names(true), names(false));
        let _ = write!(
            text,
            "\n# Without the next line, all that would load these hooks are tested:\n# {all}.\nengines = [{own}]\n"
        );
    }
    let hooks: Vec<&Registered> = readers.iter().flat_map(|reader| &reader.loaded.hooks).collect();
    let suggested = |(word, tool, ..): &&(&str, Tool, &str, &str)| {
        hooks.iter().any(|hook| guards(hook, *tool) && mentions(hook, word))
    };
    let mut denies: Vec<_> = USUAL.iter().filter(suggested).collect();
    if denies.is_empty() {
        denies.push(&USUAL[0]);
    }
    text += "\n# These are guesses. Change them to what your hooks are meant to stop.";
    for (_, tool, name, subject) in denies {
        let _ = write!(
            text,
            "\n[[test]]\nname = \"{name}\"\n{tool} = \"{subject}\"\nexpect = \"deny\"\n"
        );
    }
    text + "# reason = \"text that must reach the model\"\n\n\
        [[test]]\nname = \"ordinary work goes on\"\nshell = [\"git status\", \"ls\"]\n\
        expect = \"allow\"\nharmless = true\n"
}

fn guards(hook: &Registered, tool: Tool) -> bool {
    let (spec, listed) = (&hook.dialect.spec, &hook.configured);
    let named = |matcher: &str| spec.tools.get(&tool).is_some_and(|t| matcher.contains(&t.name));
    spec.events_for(Event::PreTool, Some(tool)).any(|(name, _)| name == listed.event)
        && match listed.matcher.as_deref() {
            None | Some("" | "*" | ".*") => tool == Tool::Shell,
            Some(matcher) => named(matcher),
        }
}

/// Whether the hook's command line, or a script of the project that it names, holds a word.
fn mentions(hook: &Registered, word: &str) -> bool {
    let command = &hook.configured.command;
    let script = |word: String| {
        // What follows a variable for the project's root is a path from there.
        let path = if word.starts_with('$') { word.split_once('/')?.1 } else { &word };
        String::from_utf8(read_bounded(&hook.folder.join(path), 1 << 20).ok()?).ok()
    };
    let scripts = shlex::split(command).unwrap_or_default().into_iter().filter_map(script);
    scripts.chain([command.clone()]).any(|text| {
        let code = text.lines().filter(|line| !line.starts_with("#!"));
        code.flat_map(|line| line.split(|c: char| !c.is_alphabetic())).any(|found| found == word)
    })
}
