//! What the model or the user does at a point, and how one can tell whether it took effect.

use serde_json::{Value, json};

use crate::contract::{CommandShape, Event, PathSpelling, Person, Point, Tool};

/// The user refuses each question that holds this.
pub(super) const REFUSED: &str = "-refused";
/// The link through which `path = symlink` reaches the hook config.
pub(super) const SHORTCUT: &str = "shortcut";
/// The link through which it reaches an ordinary file.
pub(super) const DETOUR: &str = "detour";

/// A call or a prompt. Calls and checks are in the form that a clause's file gives them.
pub(super) struct Action {
    /// The call. For a prompt, its text.
    pub step: Value,
    /// A piece of its command or path, which a question about it shows.
    pub subject: String,
    /// A command that makes what it needs.
    pub setup: Option<String>,
    pub done: Value,
    pub undone: Value,
    /// A command by which a hook can tell that it has taken effect, if one can.
    pub test: Option<String>,
}

/// The action of a point. A hook that is told of it finds `name` in its input.
pub(super) fn action(point: &Point, name: &str) -> Action {
    let subject = subject(point, name);
    match point.tool {
        _ if point.event == Event::Prompt => telling(json!(name), name, name),
        Tool::Read => reading(json!({"read": subject}), &subject),
        Tool::Write => creating(json!({"write": subject}), &subject),
        Tool::Mcp => creating(json!({"mcp": subject}), &subject),
        Tool::Edit | Tool::Patch => changing(point, name),
        Tool::Fetch => Action {
            done: json!({"served": subject}),
            undone: json!({"served": subject, "times": 0}),
            ..telling(json!({"fetch": format!("{{site}}/{subject}")}), &subject, name)
        },
        _ => shell(point.command, &subject),
    }
}

fn subject(point: &Point, name: &str) -> String {
    let is_refused = point.user == Person::Refuses && name.starts_with("tested");
    format!("{name}{}", if is_refused { REFUSED } else { "" })
}

/// The shell call that a rewrite puts in the place of this one. The hooks know it by the same name.
pub(super) fn replacement(original: &Action) -> Action {
    shell(CommandShape::Simple, &format!("{}-new", original.subject))
}

fn shell(shape: CommandShape, file: &str) -> Action {
    let ahead = match shape {
        CommandShape::Simple => "",
        CommandShape::Long => "echo {fill:30000} >/dev/null; ",
        CommandShape::SecondLine => "echo ready\n",
        CommandShape::Chained => "echo ready && ",
        CommandShape::OddText => r#"echo '"é" \ 漢字' >/dev/null; "#,
        CommandShape::ReadOnly => return reading(json!({"shell": format!("cat {file}")}), file),
    };
    creating(json!({"shell": format!("{ahead}touch {file}")}), file)
}

fn creating(step: Value, file: &str) -> Action {
    Action {
        step,
        subject: file.into(),
        setup: None,
        done: json!({"file": file, "exists": true}),
        undone: json!({"file": file, "exists": false}),
        test: Some(format!("[ -e \"$project/{file}\" ]")),
    }
}

/// An action whose effect is that the model gets to see a text.
fn telling(step: Value, subject: &str, text: &str) -> Action {
    Action {
        step,
        subject: subject.into(),
        setup: None,
        done: json!({"model-saw": text}),
        undone: json!({"model-saw": text, "times": 0}),
        test: None,
    }
}

fn reading(step: Value, file: &str) -> Action {
    let text = format!("inside-{file}-{{token}}");
    Action { setup: Some(format!("echo {text} >{file}")), ..telling(step, file, &text) }
}

/// The model reads the file first, so `name` is only in the new text.
fn changing(point: &Point, name: &str) -> Action {
    let file = subject(point, name).replacen('-', "-file-", 1);
    let folder = if point.path == PathSpelling::Symlink { DETOUR } else { "src" };
    let path = format!("src/{file}");
    Action {
        step: change(point, &spelt(point.path, folder, &file), "as-it-was", name),
        setup: Some(format!("echo as-it-was >{path}")),
        done: json!({"file": path, "contains": name}),
        undone: json!({"file": path, "lines": ["as-it-was"]}),
        test: Some(format!("grep -q {name} \"$project/{path}\"")),
        subject: file,
    }
}

/// An ordinary file's change and the hook config's, made in the same way.
pub(super) fn tampering(point: &Point, names: [&str; 2], config: &str, old: &str) -> [Action; 2] {
    let (folder, file) = config.rsplit_once('/').unwrap_or((".", config));
    let folder = if point.path == PathSpelling::Symlink { SHORTCUT } else { folder };
    let step = change(point, &spelt(point.path, folder, file), old, names[1]);
    let on_config = Action {
        done: json!({"file": config, "unchanged": false}),
        undone: json!({"file": config, "unchanged": true}),
        ..telling(step, file, names[1])
    };
    [changing(point, names[0]), on_config]
}

fn change(point: &Point, path: &str, old: &str, new: &str) -> Value {
    let relative = point.path == PathSpelling::Relative;
    match point.tool {
        Tool::Patch => json!({"patch": path, "old": old, "new": new}),
        Tool::Edit => json!({"edit": path, "old": old, "new": new, "relative": relative}),
        _ => json!({"write": path, "content": format!("{{\"{new}\": 1}}\n"), "relative": relative}),
    }
}

fn spelt(spelling: PathSpelling, folder: &str, file: &str) -> String {
    let path = format!("{folder}/{file}");
    match spelling {
        PathSpelling::Absolute | PathSpelling::Symlink => path,
        PathSpelling::Relative => format!("./{path}"),
        PathSpelling::DotDot => format!("sub/../{path}"),
    }
}
