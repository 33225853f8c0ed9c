//! The agent round a vendor's dispatcher. It does what each decision says and nothing of its own
//! accord: it has no modes, no rules and no notices. `run/loop_share.rs` keeps from it the cases
//! that would need more.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::blocking::BlockingEngine;
use super::dispatcher::{Decision, Dispatcher, HookEvent, Stance};
use super::executor::block_on;
use crate::contract::template::{self, Values};
use crate::contract::{Call, Event, random_uuid};
use crate::engine::{Confirmation, Description, EngineError, Launch, Prompt};
use crate::model::{Message, Part};
use crate::run::inside_our_loop;
use crate::sandbox;
use crate::sandbox::process::{self, Limits};

/// How often a stop hook may ask for more.
const CONTINUATIONS: u32 = 8;
const COMMAND_LIMIT: Duration = Duration::from_secs(120);
/// Ends a command's output. The folder that it finished in follows.
const END: &str = "\u{1e}end:";

pub(super) struct AgentLoop<D> {
    dispatcher: D,
    description: Description,
}

pub(super) struct Conversation<Hooks> {
    hooks: Hooks,
    launch: Launch,
    /// Where the shell is now.
    cwd: PathBuf,
    /// The placeholders that last from one event to the next.
    values: Values,
    messages: Vec<Message>,
}

impl<D: Dispatcher> BlockingEngine for AgentLoop<D> {
    type Session = Conversation<D::Hooks>;

    fn describe(&self) -> Description {
        self.description.clone()
    }

    fn start(&self, launch: Launch) -> Result<Self::Session, EngineError> {
        let transcript = launch.home.join("transcript");
        fs::write(&transcript, "")?;
        let values = values([
            ("session", random_uuid().into()),
            ("turn", random_uuid().into()),
            ("project", launch.project.to_string_lossy().into()),
            ("transcript", transcript.to_string_lossy().into()),
            ("source", "startup".into()),
            ("status", "completed".into()),
        ]);
        let (hooks, cwd) = (self.dispatcher.load(launch.clone())?, launch.cwd.clone());
        let mut session = Conversation { hooks, launch, cwd, values, messages: Vec::new() };
        self.fire(&mut session, Event::SessionStart, None, Values::new())?;
        Ok(session)
    }

    fn prompt(&self, session: &mut Self::Session, prompt: Prompt) -> Result<(), EngineError> {
        let turn = values([("turn", random_uuid().into()), ("prompt", prompt.text().into())]);
        session.values.extend(turn);
        if let Stance::Deny(_) = self.fire(session, Event::Prompt, None, Values::new())?.stance {
            return Ok(());
        }
        session.messages.push(Message::User(prompt.text().into()));
        for continuations in 0..=CONTINUATIONS {
            let ending = values([
                ("text", self.converse(session)?.into()),
                ("continued", (continuations > 0).into()),
                ("continuations", continuations.into()),
            ]);
            match self.fire(session, Event::Stop, None, ending)?.stance {
                Stance::Deny(reason) => session.messages.push(Message::User(reason)),
                Stance::Ask(_) | Stance::Proceed => break,
            }
        }
        Ok(())
    }

    fn stop(&self, mut session: Self::Session) -> Result<(), EngineError> {
        self.fire(&mut session, Event::SessionEnd, None, Values::new()).map(drop)
    }
}

impl<D: Dispatcher> AgentLoop<D> {
    pub fn round(dispatcher: D) -> Self {
        Self { description: inside_our_loop(dispatcher.describe()), dispatcher }
    }

    /// Runs the model's calls until it has none, and gives its last words.
    fn converse(&self, session: &mut Conversation<D::Hooks>) -> Result<String, EngineError> {
        loop {
            let (mut words, mut has_called) = (String::new(), false);
            for part in block_on(session.launch.model.reply(&session.messages))? {
                match part {
                    Part::Thought(_) => {}
                    Part::Text(chunk) => words += &chunk,
                    Part::Call { id, call } => {
                        let text = self.take_call(session, &id, call)?;
                        session.messages.push(Message::Result { id, text });
                        has_called = true;
                    }
                }
            }
            if !has_called {
                return Ok(words);
            }
        }
    }

    /// Gives what the model is told of the call.
    fn take_call(
        &self,
        session: &mut Conversation<D::Hooks>,
        id: &str,
        mut call: Call,
    ) -> Result<String, EngineError> {
        let mut own = values([("call", id.into())]);
        let decision = self.fire(session, Event::PreTool, Some(&call), own.clone())?;
        if let (Call::Shell { command, .. }, Some(new)) = (&mut call, decision.rewrite) {
            *command = new;
        }
        match decision.stance {
            Stance::Proceed => {}
            Stance::Deny(reason) => return Ok(reason),
            Stance::Ask(reason) => {
                let question = format!("Allow {}? {reason}", call.subject());
                if block_on(session.launch.user.confirm(&question)) != Confirmation::Approved {
                    return Ok("The user refused.".into());
                }
            }
        }
        let output = session.carry_out(&call)?;
        own.insert("output".into(), output.as_str().into());
        self.fire(session, Event::PostTool, Some(&call), own)?;
        Ok(output)
    }

    /// Dispatches each of the vendor's events that stands for this one, and hands on their context.
    fn fire(
        &self,
        session: &mut Conversation<D::Hooks>,
        event: Event,
        call: Option<&Call>,
        own: Values,
    ) -> Result<Decision, EngineError> {
        let dialect = &self.description.dialect;
        let mut values = session.values_now();
        values.extend(own);
        values.extend(call.into_iter().flat_map(|call| dialect.call_values(call)));
        let mut all = Decision::proceed();
        for (name, spec) in dialect.spec.events_for(event, call.map(Call::tool)) {
            values.insert("event".into(), name.into());
            let subject = match &spec.subject {
                Some(subject) => Some(template::expand(subject, &values)),
                None => values.get("tool").map(template::as_text),
            };
            let payload = dialect.payload(spec, &values);
            let event = HookEvent { name: name.into(), subject, payload, cwd: session.cwd.clone() };
            let Decision { stance, rewrite, context } =
                self.dispatcher.dispatch(&mut session.hooks, &event)?;
            session.messages.extend(context.into_iter().map(Message::System));
            (all.stance, all.rewrite) = (all.stance.max(stance), all.rewrite.or(rewrite));
        }
        Ok(all)
    }
}

impl<Hooks> Conversation<Hooks> {
    /// The placeholders that every event has.
    fn values_now(&self) -> Values {
        let mut values = self.values.clone();
        values.extend(template::clock(SystemTime::now()));
        values.insert("cwd".into(), self.cwd.to_string_lossy().into());
        values
    }

    fn carry_out(&mut self, call: &Call) -> Result<String, EngineError> {
        match call {
            Call::Shell { command, .. } => self.shell(command),
            Call::Write { path, content } => {
                let path = self.cwd.join(path);
                fs::create_dir_all(sandbox::paths::folder_of(&path))?;
                fs::write(path, content)?;
                Ok("Written.".into())
            }
            other => {
                Err(format!("the loop round a dispatcher has no {} tool", other.tool()).into())
            }
        }
    }

    /// A `cd` lasts, since a dispatcher has to start hooks wherever the shell has gone.
    fn shell(&mut self, line: &str) -> Result<String, EngineError> {
        // An earlier command may have removed the folder.
        while !self.cwd.is_dir() && self.cwd.pop() {}
        let script = format!("trap 'printf \"{END}%s\" \"$PWD\"' EXIT\neval \"$1\"");
        let mut command = sandbox::command("/bin/sh", &self.cwd, &self.launch.env);
        command.args(["-c", &script, "sh", line]);
        let output = block_on(process::run(&mut command, b"", Limits::within(COMMAND_LIMIT)))?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        let (text, ended_in) = stdout.rsplit_once(END).unwrap_or((&stdout, ""));
        if !ended_in.is_empty() {
            self.cwd = ended_in.into();
        }
        Ok(format!("{text}{}", String::from_utf8_lossy(&output.stderr)))
    }
}

fn values<const N: usize>(pairs: [(&str, serde_json::Value); N]) -> Values {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
