//! Checks the script that a command starts, and the path that leads to it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::code::Code;
use super::exam::Exam;
use crate::contract::clip;
use crate::dispatch::{Registered, Root};
use crate::shell::{self, Command, Piece, Word};

pub(super) const SHELLS: [&str; 4] = ["bash", "dash", "sh", "zsh"];
const INTERPRETERS: [&str; 12] =
    ["bun", "deno", "go", "node", "perl", "php", "pwsh", "python", "python3", "ruby", "tsx", "uv"];
const EXTENSIONS: [&str; 13] =
    ["bash", "cjs", "go", "js", "mjs", "mts", "php", "pl", "ps1", "py", "rb", "sh", "ts"];
/// Words before an interpreter's script that take no value and change no folder.
const PLAIN_WORDS: [&str; 9] =
    ["-File", "-NoProfile", "-u", "--no-cache", "--quiet", "--script", "python", "python3", "run"];
/// Folders that an install or a build fills.
const GENERATED: [&str; 6] = [".venv", "build", "dist", "node_modules", "target", "venv"];
const GIT_ROOT: &str = "git rev-parse --show-toplevel";

/// The script that a command line starts first.
pub(super) struct Script {
    pub word: Word,
    /// The program that reads it, unless it is run directly.
    interpreter: Option<String>,
    /// Where a `cd` before it went.
    folder: Option<Word>,
    /// Nothing else on the line could do the hook's job in its place.
    pub essential: bool,
}

pub(super) fn commands(hook: &Registered) -> Vec<Command> {
    let entry = &hook.configured;
    let Some(arguments) = &entry.options.arguments else { return shell::split(&entry.command) };
    // With no shell, each is one word, as if it were quoted.
    let words = std::iter::once(&entry.command).chain(arguments);
    shell::split(
        &words.map(|word| format!("\"{}\" ", word.replace('"', "\\\""))).collect::<String>(),
    )
}

pub(super) fn script(commands: &[Command]) -> Option<Script> {
    let mut folder = None;
    for (index, command) in commands.iter().enumerate() {
        let is_prefix = |word: &&Word| word.assigns().is_some() || word.literal() == Some("exec");
        let mut words = command.words.iter().skip_while(is_prefix);
        let Some(program) = words.next() else { continue };
        let name = program.tail().rsplit('/').next().unwrap_or_default();
        let essential = commands[index + 1..].is_empty() || ["&&", "|"].contains(&&*command.then);
        let essential = essential && commands.iter().all(|command| command.then != "||");
        let (word, interpreter) = if name == "cd" {
            folder = Some(words.next()?.clone());
            continue;
        } else if SHELLS.contains(&name) || INTERPRETERS.contains(&name) {
            let word =
                words.find(|word| word.literal().is_none_or(|w| !PLAIN_WORDS.contains(&w)))?;
            let (_, extension) = word.tail().rsplit_once('.')?;
            let is_flag =
                matches!(word.0.first(), Some(Piece::Text(text)) if text.starts_with('-'));
            if is_flag || !EXTENSIONS.contains(&extension) {
                return None;
            }
            (word, Some(name.to_owned()))
        } else if program.tail().contains('/') && !program.tail().starts_with(['<', '>']) {
            (program, None)
        } else {
            return None;
        };
        return Some(Script { word: word.clone(), interpreter, folder, essential });
    }
    None
}

pub(super) fn check(exam: &mut Exam, hook: &Registered) {
    let (rules, span) = (exam.rules(hook), &hook.configured.span);
    let mut folders = rules.run.folder_variables(hook, exam.root);
    folders.insert(GIT_ROOT.into(), git_root(exam.root).display().to_string());
    let commands = commands(hook);
    check_quoting(exam, hook, &commands, &folders);
    for word in commands.iter().filter_map(|command| command.words.first()) {
        if let Some((name, value)) = word.assigns().zip(resolve(word, &folders)) {
            folders.insert(name.to_owned(), value[name.len() + 1..].to_owned());
        }
    }
    let Some(script) = script(&commands) else { return };
    let Some(path) = resolve(&script.word, &folders) else { return };
    let mut folder = hook.folder.clone();
    folder.extend(&hook.configured.options.folder);
    let moved = script.folder.as_ref().map(|word| resolve(word, &folders));
    if Path::new(&path).is_relative() {
        let anchored = moved.iter().flatten().any(|moved| Path::new(moved).is_absolute());
        let runs_in_plugin =
            hook.plugin.as_ref() == Some(&hook.folder) && exam.engine.rules.load.plugin.runs_inside;
        let wanders = match () {
            () if anchored => None,
            () if moved == Some(None) => return,
            () if runs_in_plugin => None,
            () if hook.plugin.is_some() => Some("a plugin's hooks run in the user's project"),
            () if rules.run.follows_cd => Some("hooks run where the agent last went with `cd`"),
            () if rules.load.root == Root::StartWithProjectConfig => {
                Some("hooks run in the folder where the agent started")
            }
            () => None,
        };
        if let Some(why) = wanders {
            let message = format!("`{}` is relative, and {why}", clip(&path, 200));
            exam.warn(Code::RelativePath, span, message);
        }
        if hook.plugin.is_some() && !anchored && !runs_in_plugin {
            return;
        }
    }
    let personal = script.word.literal().is_some() && is_personal(&path);
    if personal {
        let message = format!("`{}` exists only on one person's machine", clip(&path, 200));
        exam.warn(Code::PersonalPath, span, message);
    }
    folder.extend(moved.flatten());
    check_file(exam, hook, &script, &folder.join(&path), personal);
}

fn check_quoting(
    exam: &mut Exam,
    hook: &Registered,
    commands: &[Command],
    folders: &BTreeMap<String, String>,
) {
    let (rules, engine) = (exam.rules(hook), exam.engine_name());
    let words = commands.iter().flat_map(|command| &command.words);
    let mut pieces = words.filter(|word| word.assigns().is_none()).flat_map(|word| &word.0);
    let message = pieces.find_map(|piece| {
        let Piece::Expansion { name, quoted, braced, .. } = piece else { return None };
        let shown = if name == GIT_ROOT { format!("$({name})") } else { format!("${name}") };
        match (folders.contains_key(name), rules.run.pastes_quoted_variables && !braced, quoted) {
            (true, true, true) => {
                Some(format!("{engine} quotes `{shown}` itself, so inside quotes it"))
            }
            (true, false, false) => Some(format!("`{shown}` is not quoted, so it")),
            _ => None,
        }
    });
    if let Some(message) = message {
        let message = format!("{message} breaks on a path with a space");
        exam.warn(Code::UnquotedPath, &hook.configured.span, message);
    }
}

fn check_file(exam: &mut Exam, hook: &Registered, script: &Script, path: &Path, personal: bool) {
    let span = &hook.configured.span;
    let inside = path.strip_prefix(exam.root).ok();
    let shown: PathBuf = inside.unwrap_or(path).components().collect();
    let shown = clip(&shown.display().to_string(), 200);
    let Some(found) = fs::metadata(path).ok().filter(fs::Metadata::is_file) else {
        let generated =
            inside.is_some_and(|path| path.iter().any(|p| GENERATED.iter().any(|g| p == *g)));
        let sure = script.essential && !generated && (inside.is_some() || personal);
        return exam.report(Code::MissingScript, sure, span, format!("`{shown}` does not exist"));
    };
    let direct = script.interpreter.is_none();
    let mended = exam.rules(hook).run.makes_script_executable;
    if direct && found.permissions().mode() & 0o111 == 0 && !mended {
        let message = format!("`{shown}` is not executable");
        exam.report(Code::ScriptNotExecutable, script.essential, span, message);
    }
    let mut head = Vec::new();
    // A script that cannot be read has no line endings to complain of.
    let _ = File::open(path).and_then(|file| file.take(512).read_to_end(&mut head));
    let head = String::from_utf8_lossy(&head);
    let Some((line, _)) = head.split_once('\n').filter(|(line, _)| line.ends_with('\r')) else {
        return;
    };
    if direct && line.starts_with("#!") {
        let message = format!("`{shown}` has CRLF line endings, so its interpreter is not found");
        // After an option, the carriage return is for the interpreter to judge.
        exam.report(Code::CrlfScript, script.essential && !line.contains(" -"), span, message);
    } else if script.interpreter.as_deref().is_some_and(|name| SHELLS.contains(&name)) {
        let message = format!("`{shown}` has CRLF line endings, which a shell takes for text");
        exam.warn(Code::CrlfScript, span, message);
    }
}

/// The word's value, if all that it expands is known and it is no pattern.
fn resolve(word: &Word, folders: &BTreeMap<String, String>) -> Option<String> {
    let is_pattern = word.0.iter().any(
        |piece| matches!(piece, Piece::Text(text) if text.contains(['~', '*', '?', '{', '['])),
    );
    word.expand(folders).filter(|_| !is_pattern)
}

fn git_root(project: &Path) -> &Path {
    project.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(project)
}

fn is_personal(path: &str) -> bool {
    ["/Users/", "/home/"].iter().any(|homes| path.starts_with(homes))
}
