//! Sees which commands a live agent starts, without changing them.
//!
//! The line that a shell is started with is logged. Agents also wrap a command in code of their
//! own, or feed it to a running bash, so a trap in bash logs each command just before it runs.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::sandbox::quote;

/// Bash reads the file that this names before anything else.
const START_FILE: &str = "BASH_ENV";
/// An interactive bash skips that file, and runs this before each prompt.
const BEFORE_PROMPT: &str = "PROMPT_COMMAND";

pub(super) struct CommandLog {
    script: PathBuf,
    log: PathBuf,
}

impl CommandLog {
    pub fn at(folder: &Path) -> Self {
        Self { script: folder.join("log-commands.bash"), log: folder.join("commands") }
    }

    pub fn create(&self) -> io::Result<()> {
        // Commands that stand in a script file are not the agent's, and are left out.
        let trap = format!(
            "[ -n \"${{BASH_SOURCE-}}\" ] || builtin printf '%.20000s\\0' \"$BASH_COMMAND\" >>{}",
            quote(&self.log.to_string_lossy())
        );
        fs::write(&self.script, format!("set -o functrace\ntrap {} DEBUG\n", quote(&trap)))?;
        self.clear()
    }

    /// Has a shell that is about to start log its commands.
    pub fn attach(&self, shell: &mut Command, line: Option<&str>) {
        // A first-level bash whose stdin is a socket takes itself for remote, and skips the file.
        let is_nested = std::env::var("SHLVL").is_ok_and(|level| level != "0");
        shell.env(START_FILE, &self.script).envs((!is_nested).then_some(("SHLVL", "1")));
        if let Some(line) = line {
            // If the log is out of reach, the run with no hooks shows that nothing is seen.
            let log = File::options().append(true).open(&self.log);
            let _ = log.and_then(|mut log| log.write_all(format!("{line}\0").as_bytes()));
        } else {
            let agents_own = std::env::var(BEFORE_PROMPT).unwrap_or_default();
            let script = quote(&self.script.to_string_lossy());
            shell.env(BEFORE_PROMPT, format!(". {script}\n{agents_own}"));
        }
    }

    /// Keeps a hook's own commands out of the log.
    pub fn detach(&self, shell: &mut Command) {
        if std::env::var_os(START_FILE).is_some_and(|file| self.script == file) {
            shell.env_remove(START_FILE);
        }
    }

    pub fn clear(&self) -> io::Result<()> {
        fs::write(&self.log, "")
    }

    pub fn commands(&self) -> io::Result<Vec<String>> {
        let log = read_bounded(&self.log, FILE_LIMIT)?;
        Ok(String::from_utf8_lossy(&log).split_terminator('\0').map(str::to_owned).collect())
    }
}

/// Which of some command lines were run. Of those that begin alike, it is the longest that was seen
/// whole, or `None` if only their beginning was.
pub(super) fn lines_run(candidates: &[String], started: &[String]) -> Vec<Option<String>> {
    let mut by_opening = BTreeMap::<String, Option<&String>>::new();
    for line in candidates.iter().filter(|line| has_begun(line, started)) {
        let best = by_opening.entry(opening(line)).or_default();
        if is_whole(line, started) && best.is_none_or(|best| best.len() < line.len()) {
            *best = Some(line);
        }
    }
    by_opening.into_values().map(Option::<&String>::cloned).collect()
}

/// Bash reports each simple command by itself, with its own spacing and spelling of redirections.
fn has_begun(line: &str, started: &[String]) -> bool {
    let head = opening(line);
    !head.is_empty() && started.iter().any(|seen| opening(seen) == head)
}

/// Whether a shell was handed all of the line, or was seen to start each command of it.
fn is_whole(line: &str, started: &[String]) -> bool {
    let (wanted, seen): (_, Vec<_>) =
        (squeezed(line), started.iter().map(|seen| squeezed(seen)).collect());
    let mut parts = line.split([';', '&', '|', '\n']).map(squeezed).filter(|part| !part.is_empty());
    seen.iter().any(|seen| seen.contains(&wanted)) || parts.all(|part| seen.contains(&part))
}

/// A line without the quotes and spaces that a shell or an agent may add.
fn squeezed(line: &str) -> String {
    line.chars().filter(|c| !c.is_whitespace() && !"'\"\\".contains(*c)).collect()
}

fn opening(line: &str) -> String {
    let mut lines = line.lines();
    let Some(code) = lines.find(|line| !matches!(line.trim().chars().next(), None | Some('#')))
    else {
        return String::new();
    };
    let code = code.trim_start_matches(['(', '{', '!', ' ', '\t']);
    let first =
        code.find([';', '&', '|', '<', '>', ')', '#', '\\']).map_or(code, |end| &code[..end]);
    let words =
        first.split_whitespace().skip_while(|word| ["if", "while", "until", "time"].contains(word));
    let mut words: Vec<&str> = words.take(20).collect();
    // Bash spells `>&2` as `1>&2`.
    words.pop_if(|word| *word == "1");
    words.join(" ").chars().take(400).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bash_reports_the_start_of_every_kind_of_line_and_nothing_from_a_script() {
        let folder = tempfile::tempdir().unwrap();
        let log = CommandLog::at(folder.path());
        log.create().unwrap();
        fs::write(folder.path().join("hook.sh"), "echo inside\n").unwrap();
        let started = |line: &str| {
            log.clear().unwrap();
            let mut bash = Command::new("bash");
            log.attach(bash.args(["-c", line]).current_dir(folder.path()), None);
            bash.output().unwrap();
            log.commands().unwrap()
        };
        for line in [
            "echo   'a b' \"$HOME\" ~",
            "/bin/echo a>out",
            "echo a >&2",
            "(cd . && echo a) | cat",
            "# why\nif true; then :; fi",
            "for x in a b; do :; done",
            "X=1 no-such-program $(echo a)",
            "cat <<END\na\nEND",
        ] {
            assert!(has_begun(line, &started(line)), "{line}");
        }
        assert!(!has_begun("echo inside", &started("bash hook.sh")));
        assert!(!has_begun("git push --force", &["git push --force-with-lease".into()]));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn an_interactive_bash_reports_what_is_typed_even_once_its_prompt_command_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let log = CommandLog::at(folder.path());
        log.create().unwrap();
        let keys = folder.path().join("keys");
        fs::write(&keys, "PROMPT_COMMAND=:\necho typed\nfalse && echo skipped\n").unwrap();
        // In a session of its own, it leaves the test's terminal alone.
        let mut bash = Command::new("setsid");
        bash.args(["--wait", "bash", "--norc", "-i"]).env("HOME", folder.path());
        log.attach(bash.stdin(File::open(keys).unwrap()), None);
        bash.output().unwrap();
        let started = log.commands().unwrap();
        assert!(has_begun("echo typed", &started) && !has_begun("echo skipped", &started));
    }

    #[test]
    fn of_two_lines_that_begin_alike_only_one_that_was_seen_whole_counts() {
        let lines = ["make".to_owned(), "make && make test".to_owned()];
        assert_eq!(lines_run(&lines, &["make".into()]), [Some(lines[0].clone())]);
        assert_eq!(
            lines_run(&lines, &["make".into(), "make test".into()]),
            [Some(lines[1].clone())]
        );
        assert_eq!(lines_run(&lines[1..], &["make".into(), "make other".into()]), [None]);
    }
}
