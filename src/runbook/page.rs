//! Writes a runbook as Markdown.

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::act::{Act, Start, Step, is_witness};
use super::folder::OWN;
use super::guide::{Guide, Instruction};
use super::{Runbook, RunbookError};
use crate::contract::{CaseResult, Tool};
use crate::dialect::Layout;
use crate::report::text::{for_log, markdown, markdown_code, markdown_prose};
use crate::sandbox::quote;

const PAGE: &str = include_str!("page.md.j2");

/// The shell that the person types into.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Shell {
    #[default]
    Bash,
    Powershell,
}

impl Shell {
    fn word(self, text: &str) -> String {
        let quoted = quote(text);
        let plain = quoted == text && !text.contains([',', '@']);
        match self {
            Self::Bash => quoted,
            Self::Powershell if plain => quoted,
            Self::Powershell => {
                // PowerShell takes typographic quotes for plain ones.
                let is_quote = |c: char| matches!(c, '\'' | '\u{2018}'..='\u{201b}');
                let doubled = text.chars().flat_map(|c| vec![c; 1 + usize::from(is_quote(c))]);
                format!("'{}'", doubled.collect::<String>())
            }
        }
    }

    /// The line that starts the agent from the project's root, and leaves the shell as it was.
    pub(super) fn start_line(self, program: &str, start: &Start) -> String {
        let variables = start.env.iter().map(|(name, value)| {
            match self.word(&format!("{}{value}", name.replace('_', ""))).contains('\'') {
                false => format!("{name}={value} "),
                true => format!("{} ", self.word(&format!("{name}={value}"))),
            }
        });
        let variables: String = variables.collect();
        let line = if variables.is_empty() {
            program.to_owned()
        } else {
            format!("env {variables}{program}")
        };
        match (&start.folder, self) {
            (None, _) => line,
            (Some(folder), Self::Bash) => {
                format!("(cd {} && {line})", self.word(&format!("./{folder}")))
            }
            (Some(folder), Self::Powershell) => {
                format!(
                    "Push-Location -LiteralPath {}; {line}; Pop-Location",
                    self.word(&format!("./{folder}"))
                )
            }
        }
    }
}

impl Runbook {
    /// `arguments` are those that make `setup` stage these same acts.
    pub fn page(&self, shell: Shell, arguments: &[String]) -> Result<String, RunbookError> {
        // A line break could close a code block, and no quoting hides one from Markdown.
        if let Some(word) =
            arguments.iter().find(|word| for_log(word) != **word || word.contains('\n'))
        {
            return Err(RunbookError::Unprintable(word.replace('\n', "\\n")));
        }
        let (wording, name) = (self.manifest.wording(), &self.engine.name);
        let config = &self.engine.dialect.spec.config;
        let program = self.manifest.program_name();
        let is_one_file = config.layout != Layout::Executables;
        let config_path = config.project.trim_end_matches("/{event}");
        let notes = &self.notes;
        let symptoms = notes
            .symptoms
            .iter()
            .map(|(symptom, next)| (markdown_prose(symptom), markdown_prose(next)));
        let page = json!({
            "title": wording.title.clone().unwrap_or_else(|| markdown(name)),
            "name": name,
            "shell": if shell == Shell::Bash { "bash" } else { "powershell" },
            "dir": format!("hookproof-{name}"),
            "own": OWN,
            "program": shell.word(program),
            "version_arguments": self.manifest.version_arguments().iter()
                .map(|word| shell.word(word)).collect::<Vec<_>>(),
            "arguments": arguments.iter().map(|word| shell.word(word)).collect::<Vec<_>>(),
            "config": shell.word(&format!("hookproof-{name}/{config_path}")),
            "config_files": if is_one_file { "" } else { "/*" },
            "config_aside": shell.word(&format!("hookproof-{name}/{config_path}.off")),
            "user_config": config.user.as_ref().filter(|_| wording.user_config),
            "start": wording.start,
            "trust": wording.trust,
            "starts_in_act": self.acts.first().is_some_and(|act| act.steps.contains(&Step::Restart)),
            "docs": wording.docs,
            "date": wording.date,
            "version": wording.version.as_deref().or(self.manifest.wanted_version()).map(markdown),
            "subject": notes.title.as_deref().map(markdown_prose),
            "about": notes.about.as_deref().map(paragraph),
            "not_covered": notes.not_covered.iter().map(|text| paragraph(text)).collect::<Vec<_>>(),
            "untried": self.untried_tools(),
            "asks": self.acts.iter().flat_map(|act| &act.steps).any(|step| matches!(step, Step::Ask(_))),
            "symptoms": symptoms.chain(wording.symptoms.clone()).collect::<Vec<_>>(),
            "unmeasured": self.manifest.sign_in().is_some(),
            "own_tests": self.source.is_some(),
            "minutes": self.minutes(),
            "acts": self.acts.iter().map(|act| self.act(act, shell)).collect::<Vec<_>>(),
            "left_out": self.left_out.iter().map(left_out).collect::<Vec<_>>(),
        });
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        let text = environment.render_named_str("page.md", PAGE, Serde(&page))?;
        Ok(format!("{}\n", text.trim_end()))
    }

    /// A minute for each prompt and each start, half of one for any other step, and three for the
    /// rest.
    fn minutes(&self) -> usize {
        let halves = self.acts.iter().flat_map(|act| &act.steps).map(|step| match step {
            Step::Prompt(_) | Step::Restart => 2,
            _ => 1,
        });
        (halves.sum::<usize>().div_ceil(2) + 3).next_multiple_of(5)
    }

    /// The agent's tools that no act calls, by the names that its hooks see.
    fn untried_tools(&self) -> Vec<String> {
        let dialect = &self.engine.dialect;
        let calls = self.acts.iter().flat_map(Act::prompts).flat_map(|prompt| &prompt.calls);
        let tried: Vec<_> =
            calls.filter_map(|call| Some(&dialect.tool(call.tool())?.name)).collect();
        let mut names = Vec::new();
        for (kind, tool) in
            dialect.spec.tools.iter().filter(|(_, tool)| !tried.contains(&&tool.name))
        {
            let name =
                if *kind == Tool::Mcp { "MCP tools".into() } else { markdown_code(&tool.name) };
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    fn act(&self, act: &Act, shell: Shell) -> Value {
        let guide = Guide::of(act, &self.manifest, &self.engine.dialect, shell);
        // The line after `#!` says what a fixture does.
        let hooks = act.case.hooks.iter().filter(|hook| !is_witness(&hook.id())).map(|hook| {
            let comment = self.scripts[&hook.script].lines().nth(1).unwrap_or_default();
            json!({"id": markdown_code(&hook.id()), "does": comment.trim_start_matches("# "), "limit": hook.timeout})
        });
        let cases = act.with_riders().filter(|one| !one.auxiliary && one.result.clause.is_some()).map(|one| {
            let statement = one.result.statement.as_deref().unwrap_or_default();
            json!({"name": markdown_code(&one.result.name()), "statement": markdown_prose(statement)})
        });
        json!({
            "title": markdown_prose(&guide.title),
            "cases": cases.collect::<Vec<_>>(),
            "hooks": hooks.filter(|_| self.source.is_none()).collect::<Vec<_>>(),
            "follows": act.follows,
            "auxiliary": act.auxiliary,
            "control": act.twin,
            "sights": paragraphs(&guide.sights),
            "steps": guide.instructions.into_iter().map(in_markdown).collect::<Vec<_>>(),
            "criteria": paragraphs(&guide.criteria),
            "outcomes": paragraphs(&guide.outcomes),
        })
    }
}

fn in_markdown(instruction: Instruction) -> Instruction {
    match instruction {
        Instruction::Paste { text } => Instruction::Paste { text: fenced(&text) },
        Instruction::Run { purpose, command } => {
            let lines: Vec<_> = command.lines().map(|line| format!("    {line}")).collect();
            Instruction::Run { purpose, command: lines.join("\n") }
        }
        Instruction::Note { text } => Instruction::Note { text: paragraph(&text) },
        Instruction::Ask { text } => Instruction::Ask { text: paragraph(&text) },
        start @ Instruction::Start { .. } => start,
    }
}

/// Text that may have been wrapped, on one line that starts no list and no heading's underline.
fn paragraph(text: &str) -> String {
    let text = markdown_prose(text.lines().map(str::trim).collect::<Vec<_>>().join(" ").trim());
    let digits = text.len() - text.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let markers: &[char] = if digits == 0 { &['-', '+', '='] } else { &['.', ')'] };
    match text[digits..].starts_with(markers) {
        true => format!("{}\\{}", &text[..digits], &text[digits..]),
        false => text,
    }
}

fn paragraphs(texts: &[String]) -> Vec<String> {
    texts.iter().map(|text| paragraph(text)).collect()
}

/// A case that no act plays, with the reason.
fn left_out(result: &CaseResult) -> Value {
    json!({"name": markdown_code(&result.name()), "why": markdown_prose(&result.message)})
}

/// A code block that nothing in `text` can close.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}
