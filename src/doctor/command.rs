//! Checks the script that a command starts, and the path that leads to it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::code::Code;
use super::exam::Exam;
use super::fix::{Edit, Repair};
use super::quoting;
use super::steps::SHELLS;
use crate::contract::{Scope, clip};
use crate::dispatch::{Registered, Root};
use crate::shell::{self, Command, Piece, Word};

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
    /// Where that word stands in the line.
    span: Range<usize>,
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
        let position = command.words.iter().position(|other| std::ptr::eq(other, word))?;
        let span = command.spans[position].clone();
        return Some(Script { word: word.clone(), span, interpreter, folder, essential });
    }
    None
}

pub(super) fn check(exam: &mut Exam, hook: &Registered, commands: &[Command]) {
    let (rules, span) = (exam.rules(hook), &hook.configured.span);
    let mut folders = rules.run.folder_variables(hook, exam.root);
    folders.insert(GIT_ROOT.into(), git_root(exam.root).display().to_string());
    if !exam.layout.is_powershell(span) {
        quoting::check(exam, hook, commands, &folders);
    }
    for word in commands.iter().filter_map(|command| command.words.first()) {
        if let Some((name, value)) = word.assigns().zip(resolve(word, &folders)) {
            folders.insert(name.to_owned(), value[name.len() + 1..].to_owned());
        }
    }
    if let Some(program) = rules.run.program_beside(&hook.file, &hook.configured.command) {
        return check_word(exam, hook, commands, &program);
    }
    let Some(script) = script(commands) else { return };
    let is_installed = hook.scope == Scope::Plugin;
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
            () if is_installed => Some("a plugin's hooks run in the user's project"),
            () if rules.run.follows_cd => Some("hooks run where the agent last went with `cd`"),
            () if rules.load.root == Root::StartWithProjectConfig => {
                Some("hooks run in the folder where the agent started")
            }
            () => None,
        };
        if let Some(why) = wanders {
            let message = format!("`{}` is relative, and {why}", clip(&path, 200));
            exam.warn(Code::RelativePath, span, message);
            if let Some(edit) = anchoring(exam, hook, &script, commands) {
                exam.offer_edit(hook, edit);
            }
        }
        if is_installed && !anchored && !runs_in_plugin {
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

/// Checks a command of one word, which the engine takes for this program and never looks up on PATH.
fn check_word(exam: &mut Exam, hook: &Registered, commands: &[Command], program: &Path) {
    let first =
        commands.first().and_then(|command| command.words.first().zip(command.spans.first()));
    let Some((word, span)) = first else { return };
    let (word, span) = (word.clone(), span.clone());
    let script = Script { word, span, interpreter: None, folder: None, essential: true };
    check_file(exam, hook, &script, program, is_personal(&hook.configured.command));
}

/// The edit that starts a relative script from the project's root, if that is all that the line
/// needs and it then runs the same file.
fn anchoring(
    exam: &Exam,
    hook: &Registered,
    script: &Script,
    commands: &[Command],
) -> Option<Edit> {
    let (entry, path) = (&hook.configured, script.word.literal()?);
    let starts_at_root = hook.plugin.is_none()
        && hook.folder == exam.root
        && script.folder.is_none()
        && entry.options.folder.is_none();
    // Another relative path would go on failing, with no finding left to say so.
    let words = commands.iter().flat_map(|command| &command.words);
    let texts = words.filter_map(|word| word.literal()?.rsplit(['=', '<', '>']).next());
    let relative = texts.filter(|text| !text.is_empty() && Path::new(text).is_relative());
    let is_alone = relative.filter(|text| exam.root.join(text).exists()).count() == 1;
    let is_shell = entry.options.arguments.is_none() && !exam.layout.is_powershell(&entry.span);
    if !(starts_at_root && is_alone && is_shell && exam.root.join(path).is_file()) {
        return None;
    }
    // Some engines give their variable the folder that they started in, which mends nothing.
    let is_root = exam.rules(hook).load.root != Root::StartWithProjectConfig;
    let needs = hook.dialect.spec.variables.project.first().filter(|_| is_root).cloned();
    let root = match &needs {
        Some(variable) => format!("${{{variable}}}"),
        None if exam.root.join(".git").exists() => format!("$({GIT_ROOT})"),
        None => return None,
    };
    let spelling = &entry.command[script.span.clone()];
    let (start, root) = match spelling.chars().next()? {
        '"' => (script.span.start + 1, root),
        '\'' | '\\' => return None,
        _ => (script.span.start, format!("\"{root}\"")),
    };
    // The edit takes in the path's first name, by which it is found in the config's text.
    let rest = &entry.command[start..script.span.end];
    let first = rest.split(['/', '"', '\'', '\\']).next().filter(|name| !name.is_empty())?;
    let text =
        if first == "." && path.starts_with("./") { root } else { format!("{root}/{first}") };
    Some(Edit { code: Code::RelativePath, range: start..start + first.len(), text, needs })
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
        exam.offer(Repair::Executable(path.to_owned()));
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
    } else {
        return;
    }
    exam.offer(Repair::LineEnds(path.to_owned()));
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
