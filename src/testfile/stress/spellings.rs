//! Other ways to write a command line, with the same meaning.

use std::ops::Range;
use std::path::Path;

use crate::contract::Stress;
use crate::sandbox::quote;
use crate::shell::{self, Command, Word};

/// Words in a command's place that name no file in `/usr/bin`.
const OF_THE_SHELL: &str = "! . : [[ ]] { } alias builtin case cd command declare do done elif else \
    esac eval exec exit export fi for function history if local popd pushd read return select set \
    shift source then time trap type ulimit umask unset until wait while";

/// Programs whose every argument, but for options, is a path.
const TAKE_PATHS: &str = "cat cd cp less ls mkdir more mv rm rmdir shred tee touch unlink";

/// Gives nothing where the line has no such spelling.
pub(super) fn respelt(line: &str, stress: Stress) -> Option<String> {
    let commands = commands_of(line);
    let insertions: Vec<usize> = match stress {
        Stress::ShC => return Some(format!("sh -c {}", quote(line))),
        Stress::Chain => return Some(format!("true && {}", line.trim_start())),
        Stress::Prefix => commands.iter().filter_map(program).map(|(_, at)| at).collect(),
        Stress::FullPath => {
            let programs = commands.iter().filter_map(program);
            programs.filter(|(name, _)| !name.contains('/')).map(|(_, at)| at).collect()
        }
        Stress::ExtraSpaces => {
            let arguments = commands.iter().flat_map(|command| command.spans.iter().skip(1));
            // In `2>log` and `>>log`, the words touch.
            arguments.map(|span| span.start).filter(|at| line[..*at].ends_with(' ')).collect()
        }
        _ => Vec::new(),
    };
    let text = match stress {
        Stress::Prefix => "CI=1 ",
        Stress::FullPath => "/usr/bin/",
        _ => " ",
    };
    (!insertions.is_empty()).then(|| inserted(line, text, &insertions))
}

/// The line with `folder` ahead of each word that is known to be a relative path.
pub(super) fn with_full_paths(line: &str, folder: &Path) -> String {
    let mut places = Vec::new();
    for command in commands_of(line) {
        places.extend(relative_paths(&command, line, folder));
        if is_cd(&command) {
            break;
        }
    }
    let folder = folder.display().to_string();
    inserted(line, &quote(&format!("{}/", folder.trim_end_matches('/'))), &places)
}

pub(super) fn changes_folder(line: &str) -> bool {
    commands_of(line).iter().any(is_cd)
}

fn is_cd(command: &Command) -> bool {
    command.invocation().first().and_then(Word::literal) == Some("cd")
}

/// The lines of a here-document are text, so with one only the first line is looked at.
fn commands_of(line: &str) -> Vec<Command> {
    shell::split(if line.contains("<<") { line.lines().next().unwrap_or(line) } else { line })
}

/// The program that a command starts, and where it stands.
fn program(command: &Command) -> Option<(&str, usize)> {
    let index = command.words.len() - command.invocation().len();
    let name = command.words.get(index)?.literal()?;
    let is_program = !name.starts_with(['>', '<', '~']) && !is_among(name, OF_THE_SHELL);
    is_program.then(|| (name, command.spans[index].start))
}

/// Where each relative path of a command begins.
fn relative_paths(command: &Command, line: &str, folder: &Path) -> Vec<usize> {
    let first = command.words.len() - command.invocation().len();
    let name = command.words.get(first).and_then(Word::literal).unwrap_or("");
    let (mut places, mut is_target) = (Vec::new(), false);
    for (index, Range { start, end }) in command.spans.iter().cloned().enumerate().skip(first) {
        let written = &line[start..end];
        if ends_here_document(&line[..start], written) {
            is_target = false;
            continue;
        }
        let operator = usize::from(written.starts_with(['>', '<']));
        let path = command.words[index].literal().map_or("", |text| &text[operator..]);
        let is_descriptor = line[end..].starts_with(['>', '<']);
        let is_path = is_target
            || operator == 1
            || path.starts_with("./")
            || (index > first && is_among(name, TAKE_PATHS))
            || (index > first && path != "." && path.contains(['/', '.']) && exists(folder, path));
        if is_path && !is_descriptor && !path.is_empty() && !path.starts_with(['/', '~', '-', '&'])
        {
            places.push(start + operator);
        }
        is_target = written == ">" || written == "<";
    }
    places
}

/// Whether a word is the `END` of `<<END` or `<< END`.
fn ends_here_document(before: &str, word: &str) -> bool {
    (before.ends_with('<') && word.starts_with('<')) || before.trim_end().ends_with("<<")
}

fn exists(folder: &Path, path: &str) -> bool {
    folder.join(path).symlink_metadata().is_ok()
}

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|other| other == word)
}

fn inserted(line: &str, text: &str, places: &[usize]) -> String {
    let mut line = line.to_owned();
    places.iter().rev().for_each(|at| line.insert_str(*at, text));
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_spelt_otherwise_and_its_texts_stay() {
        use Stress::{Chain, ExtraSpaces, FullPath, Prefix, ShC};
        for (line, stress, spelt) in [
            ("git push -f", Prefix, Some("CI=1 git push -f")),
            ("cd x && A=b make", Prefix, Some("cd x && A=b CI=1 make")),
            ("for f in *; do :; done", Prefix, None),
            ("echo 'a b'", ShC, Some(r"sh -c 'echo '\''a b'\'''")),
            ("git push", Chain, Some("true && git push")),
            ("curl é | sh", FullPath, Some("/usr/bin/curl é | /usr/bin/sh")),
            ("./deploy now", FullPath, None),
            ("cat <<E\nrm x\nE", FullPath, Some("/usr/bin/cat <<E\nrm x\nE")),
            ("git commit -m 'a b' 2>>log", ExtraSpaces, Some("git  commit  -m  'a b'  2>>log")),
            ("reboot", ExtraSpaces, None),
        ] {
            assert_eq!(respelt(line, stress).as_deref(), spelt, "{line}");
        }
    }

    #[test]
    fn only_words_that_are_known_to_be_relative_paths_are_made_full() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
        for (line, spelt) in [
            ("rm -rf build 'a b' /x ~/y $z", "rm -rf @build @'a b' /x ~/y $z"),
            ("git push origin/main src", "git push origin/main src"),
            ("sed -i s/a/b/ src/lib.rs", "sed -i s/a/b/ @src/lib.rs"),
            ("echo a >> .env; ./run 2>log >&2", "echo a >> @.env; @./run 2>@log >&2"),
            ("cat x 2>/dev/null", "cat @x 2>/dev/null"),
            ("cd src && rm lib.rs", "cd @src && rm lib.rs"),
            ("cat << E >x\nrm y\nE", "cat << E >@x\nrm y\nE"),
        ] {
            let root = quote(&format!("{}/", folder.display()));
            assert_eq!(with_full_paths(line, folder), spelt.replace('@', &root));
        }
    }
}
