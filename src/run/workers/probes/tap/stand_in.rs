//! What hookproof's program does when it is started in the place of a shell.

use std::ffi::OsString;
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::descriptors;
use crate::run::workers::probes::command_log::CommandLog;
use crate::run::workers::probes::tapped_hooks::IN_HOOK_VARIABLE;

/// Lies in the confinement's private temp folder.
pub(super) const FOLDER: &str = "/tmp/.hookproof-tap";
pub(super) const SHELLS: [&str; 2] = ["/bin/sh", "/bin/bash"];

pub(super) fn socket() -> PathBuf {
    Path::new(FOLDER).join("socket")
}

/// Where a covered shell can still be reached.
pub(super) fn real_shell(covered: &Path) -> PathBuf {
    Path::new(FOLDER).join(covered.file_name().unwrap_or(covered.as_os_str()))
}

/// Becomes the real shell if this program was started as one, and else returns at once.
pub(crate) fn stand_in_for_shell() -> io::Result<()> {
    let Ok(program) = std::env::current_exe() else { return Ok(()) };
    if !SHELLS.iter().any(|shell| std::fs::canonicalize(shell).is_ok_and(|real| real == program)) {
        return Ok(());
    }
    let words: Vec<OsString> = std::env::args_os().collect();
    let mut shell = Command::new(real_shell(&program));
    if let Some((name, arguments)) = words.split_first() {
        shell.arg0(name).args(arguments);
    }
    // What a hook starts is the hook's own affair.
    if std::env::var_os(IN_HOOK_VARIABLE).is_none() {
        prepare(&mut shell, command_in(&words));
    }
    Err(shell.exec())
}

fn prepare(shell: &mut Command, command: Option<String>) {
    let log = CommandLog::at(Path::new(FOLDER));
    match command.as_deref().map(ask_worker) {
        Some(Ok([stdin, stdout, stderr])) => {
            shell.stdin(stdin).stdout(stdout).stderr(stderr).env(IN_HOOK_VARIABLE, "1");
            log.detach(shell);
        }
        _ => log.attach(shell, command.as_deref()),
    }
}

/// The streams for a hook. It fails for any other command.
fn ask_worker(command: &str) -> io::Result<[OwnedFd; 3]> {
    let mut worker = UnixStream::connect(socket())?;
    descriptors::send(&worker, &[io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()])?;
    worker.write_all(command.as_bytes())?;
    worker.shutdown(Shutdown::Write)?;
    descriptors::receive(&worker)
}

/// The command line of a shell that is started with `-c`, as in `bash --norc -lc LINE`.
fn command_in(words: &[OsString]) -> Option<String> {
    let mut words = words.iter().skip(1).map(|word| word.to_string_lossy());
    let mut takes_command = false;
    while let Some(word) = words.next() {
        if !word.starts_with(['-', '+']) {
            return takes_command.then(|| word.into_owned());
        } else if !word.starts_with("--") {
            takes_command |= word.contains('c');
            // The name of an option follows.
            if word.ends_with(['o', 'O']) {
                words.next();
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_is_found_behind_any_options_and_never_in_a_scripts_arguments() {
        for (line, command) in [
            ("sh -c x name", Some("x")),
            ("bash --norc --noprofile -c x", Some("x")),
            ("bash -c -l x", Some("x")),
            ("bash -euo pipefail -c x", Some("x")),
            ("sh script -c x", None),
            ("bash --norc", None),
        ] {
            let words: Vec<OsString> = line.split(' ').map(OsString::from).collect();
            assert_eq!(command_in(&words).as_deref(), command, "{line}");
        }
    }
}
