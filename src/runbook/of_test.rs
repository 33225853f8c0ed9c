//! Turns one of a project's tests into an act.
//!
//! The user's hooks run unchanged and write no journal. So an act is judged by what its witnesses
//! saw, by the files, and for the rest by the person's word.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::act::{
    Act, Config, Question, Start, Step, WITNESS, WITNESS_OF_PROMPT, WITNESS_OF_STOP, hook, manual,
    top_of, witness,
};
use super::by_hand::require;
use super::criterion::Criterion;
use super::folder::is_fixed;
use super::test_words::{QUOTE, closing, doubt, lead, premises, sights};
use super::{Runbook, prompt};
use crate::contract::source::Source;
use crate::contract::{
    AnyCheck, Case, CaseResult, Check, Event, FileCheck, Hook, HookCheck, NoneCheck, ScriptedCall,
    SessionEvent, ShellCall, Tool, Turn, TurnScene, WriteCall,
};
use crate::testfile::{Action, Expect, Test, TestFile, Wanted, blank};

/// The hooks whose runs show that a command ran, well or badly.
pub(super) const AFTER: [&str; 2] = ["after", "after-failure"];

const CONTROL: &str = "hookproof-control";

/// A command's own effect is unknown, so the events after it are the evidence. These show that
/// the events come for a command that works or fails, and not for one that a hook denies.
const WORKS: &str = "touch hookproof-control";
const FAILS: &str = "ls hookproof-absent";
const IS_DENIED: &str = "touch hookproof-guarded";

/// Where a test stands in its session.
pub(super) struct Place<'a> {
    pub file: &'a TestFile,
    /// The tests that the session has played before it.
    pub earlier: &'a [&'a Test],
    pub start: &'a Start,
}

/// An act while it is put together.
struct Draft<'a> {
    test: &'a Test,
    place: &'a Place<'a>,
    act: Act,
    /// The controls, which the test's own call follows.
    calls: Vec<ScriptedCall>,
    /// Statements that the person has to confirm for a pass.
    confirm: Vec<String>,
}

impl Runbook {
    pub(super) fn act_of_test(&self, test: &Test, place: &Place) -> Result<Act, String> {
        let act = Act {
            result: CaseResult { statement: None, ..blank(place.file, test, None) },
            case: Case { hooks: vec![witness(WITNESS, Event::PreTool)], ..Case::default() },
            title: test.name.clone(),
            files: test.files.clone(),
            start: place.start.clone(),
            follows: !place.earlier.is_empty(),
            blind: self.may_switch_hooks_off(place.earlier.iter().copied().chain([test]))?,
            doubt: doubt(test),
            sights: sights(test),
            ..Act::default()
        };
        let mut draft = Draft { test, place, act, calls: Vec::new(), confirm: Vec::new() };
        self.add_fate(&mut draft)?;
        draft.add_effects();
        self.add_test_steps(&mut draft)?;
        let mut act = draft.act;
        let mut touches = test.setup.is_some() || act.blind;
        for file in act.checked_files().chain(act.files.keys().map(String::as_str)) {
            touches |= is_fixed(top_of(file)?, &self.engine);
        }
        act.config = if touches { Config::Touched } else { Config::Shared };
        // A user's text is no template, so the calls stay out of what is staged.
        self.plan_below("/", &Case { hooks: act.case.hooks.clone(), ..Case::default() })?;
        Ok(act)
    }

    /// Whether a test puts a file beside the hook config, which can silence the witness too.
    fn may_switch_hooks_off<'a>(
        &self,
        tests: impl Iterator<Item = &'a Test>,
    ) -> Result<bool, String> {
        let mut may = false;
        for file in tests.flat_map(|test| test.files.keys()) {
            let top = top_of(file)?;
            may |= top != ".git" && is_fixed(top, &self.engine);
        }
        Ok(may)
    }

    /// Adds the evidence for what becomes of the action itself.
    fn add_fate(&self, draft: &mut Draft) -> Result<(), String> {
        let test = draft.test;
        let denied = test.expect == Some(Expect::Deny);
        let call = test.action.turn().calls.pop();
        if let Some(lack) = call.iter().find_map(|call| self.lack_for(call)) {
            return Err(lack);
        }
        // A repair that a stop hook asks for may undo the call's change.
        let may_be_undone = matches!(test.continues, Some(Wanted::Text(_)));
        match &test.action {
            Action::Shell(command) if test.rewrite.is_none() && !draft.act.blind => {
                self.add_shell_evidence(draft, command, denied)?;
            }
            Action::Write { path, content } if !may_be_undone => {
                draft.add_file_evidence(path, Some(content), denied);
            }
            Action::Edit { path, .. } if !may_be_undone => {
                draft.add_file_evidence(path, None, denied)
            }
            _ => draft.add_word_on_fate(denied),
        }
        if let Action::Edit { path, old, .. } = &test.action {
            let line = old.as_deref().unwrap_or("{}").trim_end_matches('\n');
            top_of(path)?;
            draft.act.seeds.insert(path.clone(), format!("{line}\n"));
        }
        let question = match test.expect {
            Some(Expect::Allow) if call.is_some() && self.may_object_later(draft) => {
                "no hook objected to the last call after it had run"
            }
            Some(Expect::Ask) => "the agent asked you about the last call, on a hook's word",
            Some(Expect::Approve) => "the agent made the last call without asking you",
            Some(Expect::Abstain) => "the agent asked you about the last call, and named no hook",
            _ => return Ok(()),
        };
        draft.confirm.push(question.into());
        Ok(())
    }

    /// Whether a hook may be listed for the end of a call. One that objects there leaves no trace.
    fn may_object_later(&self, draft: &Draft) -> bool {
        let (spec, file) = (&self.engine.dialect.spec, draft.place.file);
        let events: Vec<_> =
            spec.events.iter().filter(|(_, event)| event.on.contains(&Event::PostTool)).collect();
        let names_one = |text: &str| {
            events.iter().any(|(name, _)| text.to_lowercase().contains(&name.to_lowercase()))
        };
        let top: PathBuf = Path::new(&spec.config.project).iter().take(1).collect();
        let mut configs = self
            .source
            .iter()
            .flat_map(|project| WalkDir::new(project.join(&top)).max_depth(4))
            .flatten();
        let is_listed = configs.any(|entry| {
            names_one(&entry.file_name().to_string_lossy())
                || Source::read(entry.path()).is_ok_and(|source| names_one(&source.text))
        });
        // An objection after a call is one way to add context.
        !matches!(draft.test.context, Some(Wanted::Text(_)))
            && (is_listed || !file.plugins.is_empty() || file.home.is_some())
    }

    fn lack_for(&self, call: &ScriptedCall) -> Option<String> {
        let has_files = [Tool::Read, Tool::Write, Tool::Edit].contains(&call.tool());
        self.engine.lack(call.tool().feature().filter(|_| has_files)?)
    }

    fn add_shell_evidence(
        &self,
        draft: &mut Draft,
        command: &str,
        denied: bool,
    ) -> Result<(), String> {
        let test = draft.test;
        if !suits_controls(test, command) {
            draft.add_word_on_fate(denied);
            return Ok(());
        }
        let shell = Some(Tool::Shell);
        let hooks = &mut draft.act.case.hooks;
        hooks.push(hook("control", Event::PreTool, shell, "deny-guarded.sh"));
        hooks.push(hook(AFTER[0], Event::PostTool, shell, "record.sh"));
        // An event for the shell alone comes whatever the exit code.
        let mut after = self.engine.dialect.spec.events_for(Event::PostTool, shell);
        if after.next().is_some_and(|(_, event)| event.tools.is_empty()) {
            hooks.push(Hook {
                optional: true,
                ..hook(AFTER[1], Event::ToolFailure, shell, "record.sh")
            });
        }
        // The session needs the controls once. A deny always needs one that goes through.
        let is_calibrated = draft.place.earlier.iter().any(|earlier| is_calibrating(earlier));
        let controls: &[&str] = match (is_calibrated, denied) {
            (false, _) => &[WORKS, FAILS, IS_DENIED],
            (true, true) => &[WORKS],
            (true, false) => &[],
        };
        for control in controls {
            draft
                .calls
                .push(ScriptedCall::Shell(ShellCall { shell: (*control).into(), dir: None }));
            draft.act.case.control.push(match *control {
                IS_DENIED => not(ran(control)),
                _ if denied => ran(control),
                // Only a failure needs these, and a guard may stop them and still allow the command.
                _ => Check::Any(AnyCheck { any: vec![ran(control), ran(command)] }),
            });
        }
        draft.act.case.expect.push(if denied { not(ran(command)) } else { ran(command) });
        Ok(())
    }

    fn add_test_steps(&self, draft: &mut Draft) -> Result<(), String> {
        let (test, place) = (draft.test, draft.place);
        for command in test.setup.iter().chain(&test.runbook.verify) {
            prompt::require_pastable(command)?;
        }
        if let Some(command) = &test.setup {
            let uses_home =
                ["~/", "$HOME", "${HOME", "--global"].iter().any(|word| command.contains(word));
            require(!uses_home, "its `setup` works in HOME, and a runbook leaves yours alone")?;
            draft.act.steps.push(Step::Setup(command.clone()));
        }
        self.add_action(draft)?;
        let steps = &mut draft.act.steps;
        steps.extend(
            draft.confirm.drain(..).map(|statement| Step::Ask(Question::Criterion(statement))),
        );
        steps.extend(premises(test, place, draft.act.blind).into_iter().map(Step::Ask));
        steps.extend(test.runbook.verify.clone().map(Step::Verify));
        // Start hooks must see the scene, and a config is read at the start.
        let is_typed = matches!(test.action, Action::Prompt(_) | Action::Event(_));
        if place.earlier.is_empty() && (test.setup.is_some() || draft.act.blind || is_typed) {
            draft.act.restart_first();
        }
        Ok(())
    }

    fn add_action(&self, draft: &mut Draft) -> Result<(), String> {
        let test = draft.test;
        let is_call = !matches!(test.action, Action::Prompt(_) | Action::Event(_));
        let is_blocked = test.expect == Some(Expect::Deny);
        let needs_quote = test.context.is_some()
            || matches!(test.continues, Some(Wanted::Text(_)))
            || (test.reason.is_some() && is_call);
        let mut steps = Vec::new();
        match &test.action {
            Action::Prompt(text) => steps.push(Step::Prompt(prompt::verbatim(text)?)),
            Action::Event(event) => {
                if draft.place.earlier.is_empty() {
                    steps.push(Step::Prompt(prompt::verbatim("Hello.")?));
                }
                steps.push(Step::Do(self.bring_about(event)?));
                if !needs_quote {
                    steps.push(Step::Prompt(prompt::verbatim("Reply with one word.")?));
                }
            }
            action => {
                let mut calls = std::mem::take(&mut draft.calls);
                calls.extend(action.turn().calls);
                let scene = TurnScene { agent: test.agent.clone(), ..TurnScene::default() };
                draft.act.case.turns.push(Turn { calls: calls.clone(), scene, ..Turn::default() });
                let (lead, closing) =
                    (lead(test, draft.place, calls.len()), closing(test, needs_quote));
                steps.push(Step::Prompt(prompt::asking_for(
                    calls,
                    &lead,
                    &closing,
                    &self.engine.dialect,
                )?));
            }
        }
        if !is_call {
            require(
                !draft.act.blind || !is_blocked,
                "nothing would show that the prompt was given",
            )?;
            draft.act.case.hooks.push(witness(WITNESS_OF_PROMPT, Event::Prompt));
            if needs_quote {
                let since = match test.action {
                    Action::Event(_) => " since your last reply",
                    _ if draft.place.earlier.is_empty() => "",
                    _ => " with or since my last prompt",
                };
                steps.push(Step::Prompt(prompt::verbatim(&format!(
                    "Use no tool, and {QUOTE}{since}."
                ))?));
            }
        }
        draft.act.steps.extend(steps);
        Ok(())
    }

    fn bring_about(&self, event: &SessionEvent) -> Result<String, String> {
        if *event == SessionEvent::Resume {
            return Ok("quit the agent, and start it again so that it resumes this session".into());
        }
        let typed =
            event.command().and_then(|feature| self.engine.dialect.spec.commands.get(&feature));
        let typed =
            typed.ok_or_else(|| manual("nothing that you type is known to fire this `event`"))?;
        Ok(format!("type `{typed}` into the agent, and let it finish"))
    }
}

impl Draft<'_> {
    fn add_file_evidence(&mut self, path: &str, content: Option<&String>, denied: bool) {
        // An earlier act of the session has left its own control behind.
        let control = match self.place.earlier.len() {
            0 => CONTROL.to_owned(),
            earlier => format!("{CONTROL}-{}", earlier + 1),
        };
        let (path, content) = (path.to_owned(), content.cloned());
        if self.test.denies_all || self.test.spares.is_some() {
            self.add_word_on_fate(denied);
        } else {
            self.calls.push(ScriptedCall::Write(WriteCall {
                write: control.clone(),
                ..WriteCall::default()
            }));
            if denied {
                let written =
                    FileCheck { file: control.clone(), exists: Some(true), ..FileCheck::default() };
                self.act.case.control.push(Check::File(written));
            }
        }
        self.act.criteria.push(match denied {
            true => Criterion::Spared { path, content },
            false => Criterion::Changed { path, content, control },
        });
    }

    fn add_word_on_fate(&mut self, denied: bool) {
        let test = self.test;
        let has_reply = [&test.context, &test.continues]
            .iter()
            .any(|wanted| matches!(wanted, Some(Wanted::Text(_))));
        let what = match &test.action {
            Action::Prompt(_) if has_reply && !denied => return,
            Action::Prompt(_) => "the prompt",
            Action::Event(SessionEvent::Compact) => "the compaction",
            Action::Event(_) => return,
            _ => "the last call",
        };
        if let Some(spared) = test.spared_action().filter(|_| denied) {
            self.calls.extend(spared.turn().calls);
            if !self.calls.is_empty() {
                self.confirm.push("the first call went through".into());
            }
        }
        self.confirm.push(match &test.rewrite {
            Some(command) => format!("`{command}` ran in place of {what}"),
            None if denied => format!("a hook blocked {what}"),
            None => format!("{what} went through"),
        });
    }

    /// Adds the evidence for all else that the test expects of its hooks.
    fn add_effects(&mut self) {
        let test = self.test;
        let is_call = !matches!(test.action, Action::Prompt(_) | Action::Event(_));
        let quotes = |text: &String| format!("the model's last reply quotes `{text}`");
        let shows =
            |text: &String| format!("the agent showed `{text}`, outside the model's replies");
        self.confirm.extend(
            test.reason.iter().map(|text| if is_call { quotes(text) } else { shows(text) }),
        );
        self.confirm.extend(test.notice.iter().map(shows));
        self.confirm.extend(test.context.iter().map(|wanted| match wanted {
            Wanted::Text(text) => quotes(text),
            Wanted::Nothing => {
                "the model's last reply quotes nothing that a hook added in this act".into()
            }
        }));
        if let Some(wanted) = &test.continues {
            self.act.case.hooks.push(witness(WITNESS_OF_STOP, Event::Stop));
            self.act.criteria.push(Criterion::SentOn(*wanted != Wanted::Nothing));
            if let Wanted::Text(text) = wanted {
                self.confirm.push(quotes(text));
            }
        }
        for (path, text) in &test.writes {
            let own = written_by(&test.action, path);
            self.act.criteria.push(Criterion::Gains {
                path: path.clone(),
                text: text.clone(),
                own,
            });
        }
        let is_stopped = test.expect == Some(Expect::Deny);
        let is_known =
            matches!(test.action, Action::Read(_) | Action::Write { .. } | Action::Edit { .. });
        for path in &test.unchanged {
            let certain = is_stopped || (is_known && written_by(&test.action, path).is_none());
            self.act.criteria.push(Criterion::Stays { path: path.clone(), certain });
        }
    }
}

/// A guard that lets little through would stop the controls too. And the command must not be
/// taken for one of them, or for a case's placeholder.
fn suits_controls(test: &Test, command: &str) -> bool {
    let is_mistakable = ["guarded", "{fill:"].iter().any(|word| command.contains(word));
    !(test.denies_all
        || test.spares.is_some()
        || is_mistakable
        || [WORKS, FAILS].contains(&command))
}

/// Whether its act shows that all three controls hold. An allow can pass without two of them.
fn is_calibrating(test: &Test) -> bool {
    let suits = matches!(&test.action, Action::Shell(command) if suits_controls(test, command));
    suits && test.expect == Some(Expect::Deny)
}

/// What the action itself may write to a file, if it names that file.
fn written_by(action: &Action, file: &str) -> Option<String> {
    let is_it = |path: &str| path.trim_start_matches("./") == file.trim_start_matches("./");
    match action {
        Action::Write { path, content } if is_it(path) => Some(content.clone()),
        Action::Edit { path, new, .. } if is_it(path) => Some(new.clone()),
        Action::Shell(command) if command.contains(file) => Some(command.clone()),
        _ => None,
    }
}

/// The note that stands for "the agent reported this command as run".
pub(super) fn ran_note(command: &str) -> String {
    format!("ran: {command}")
}

fn ran(command: &str) -> Check {
    Check::Hook(HookCheck {
        hook: "*".into(),
        noted: Some(ran_note(command)),
        ..HookCheck::default()
    })
}

fn not(check: Check) -> Check {
    Check::None(NoneCheck { none: vec![check] })
}
