//! Sees whether a live agent carried out an action, without changing the action.
//!
//! Every agent hands its commands to bash, and bash reads the file that `BASH_ENV` names. There a
//! trap logs each command just before it runs.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::sandbox::{confine, quote};

pub(super) struct Witness {
    script: PathBuf,
    log: PathBuf,
}

impl Witness {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let witness = Self { script: folder.join("witness.bash"), log: folder.join("witness.log") };
        // Commands that stand in a script file are a hook's own, and are left out.
        let trap = format!(
            "[ -n \"${{BASH_SOURCE-}}\" ] || builtin printf '%.2000s\\0' \"$BASH_COMMAND\" >>{}",
            quote(&witness.log.to_string_lossy())
        );
        fs::write(&witness.script, format!("set -o functrace\ntrap {} DEBUG\n", quote(&trap)))?;
        Ok(witness)
    }

    pub fn env(&self) -> [(String, String); 2] {
        // A first-level bash whose stdin is a socket takes itself for remote, and skips `BASH_ENV`.
        [("BASH_ENV".into(), self.script.display().to_string()), ("SHLVL".into(), "2".into())]
    }

    /// Puts a wrapper in place of the confined system's bash, for agents that drop `BASH_ENV`.
    pub fn wrap_bash(&self) -> io::Result<()> {
        // With no bash the witness sees nothing, which the control then shows.
        let Ok(system) = Path::new("/bin/bash").canonicalize() else { return Ok(()) };
        let [real, wrapper] = ["bash", "wrapper"].map(|name| self.script.with_file_name(name));
        let settings = self.env().map(|(name, value)| format!("{name}={}", quote(&value)));
        let (settings, bash) = (settings.join(" "), real.display());
        fs::write(&real, "")?;
        fs::write(
            &wrapper,
            format!("#!{bash}\nexport {settings}\nexec -a \"$0\" {bash} \"$@\"\n"),
        )?;
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755))?;
        confine::cover(&real, &system)?;
        confine::cover(&system, &wrapper)
    }

    pub fn clear(&self) -> io::Result<()> {
        fs::write(&self.log, "")
    }

    pub fn commands(&self) -> Vec<String> {
        let log = read_bounded(&self.log, FILE_LIMIT).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let commands: BTreeSet<&str> = log.split_terminator('\0').collect();
        commands.into_iter().map(str::to_owned).collect()
    }
}

/// Whether `started` is how the command line begins. Bash reports each simple command by itself,
/// with its own spacing and its own spelling of redirections.
pub(super) fn begins(line: &str, started: &str) -> bool {
    let head = opening(line);
    !head.is_empty() && head == opening(started)
}

fn opening(line: &str) -> String {
    let code = line.lines().find(|line| !matches!(line.trim().chars().next(), None | Some('#')));
    let code = code.unwrap_or_default().trim_start_matches(['(', '{', '!', ' ', '\t']);
    let first = code.split([';', '&', '|', '<', '>', ')', '#', '\\']).next().unwrap_or_default();
    let keyword = |word: &&str| ["if", "while", "until", "time"].contains(word);
    let mut words: Vec<&str> = first.split_whitespace().skip_while(keyword).take(20).collect();
    // Bash spells `>&2` as `1>&2`.
    words.pop_if(|word| *word == "1");
    words.join(" ").chars().take(400).collect()
}

/// Text by which the model's record shows that a file was read.
pub(super) fn telltale(path: &Path) -> Option<String> {
    let bytes = read_bounded(path, FILE_LIMIT).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    // Engines number lines and escape quotes, which leaves plain words as they are.
    let words = text.lines().take(20).flat_map(|line| line.split(|c: char| !c.is_alphanumeric()));
    let name = path.to_string_lossy();
    let longest = words.filter(|word| !name.contains(word)).max_by_key(|word| word.len());
    longest.filter(|word| word.len() >= 12).map(|word| word.chars().take(60).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bash_reports_the_start_of_every_kind_of_line_and_nothing_from_a_script() {
        let folder = tempfile::tempdir().unwrap();
        let witness = Witness::create(folder.path()).unwrap();
        fs::write(folder.path().join("hook.sh"), "echo inside\n").unwrap();
        let started = |line: &str| {
            witness.clear().unwrap();
            let mut bash = std::process::Command::new("bash");
            bash.args(["-c", line]).envs(witness.env()).current_dir(folder.path());
            bash.output().unwrap();
            witness.commands()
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
            assert!(started(line).iter().any(|seen| begins(line, seen)), "{line}");
        }
        assert!(!started("bash hook.sh").iter().any(|seen| begins("echo inside", seen)));
        assert!(!begins("git push --force", "git push --force-with-lease"));
    }
}
