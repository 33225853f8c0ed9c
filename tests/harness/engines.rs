//! Engines that block, panic, are not `Send`, or reach the model in other ways.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::rc::Rc;
use std::sync::mpsc;

use hookproof::{
    BlockingEngine, Call, Description, Dialect, Engine, EngineError, Feature, Harness, HookShell,
    Interrupt, Launch, Message, ModelApi, ModelServer, Part, Prompt, Session, Verdict, async_trait,
    block_on,
};
use serde_json::{Value, json};

use crate::acme::agent::{Agent, Entry, ToolCall};
use crate::acme::hooks::Hooks;
use crate::desk::Desk;
use crate::{acme, verdict};

fn description() -> Description {
    Description::new("acme", "1", Dialect::from_toml(acme::DIALECT).unwrap())
}

/// An `async` engine that blocks its thread for as long as its hooks run.
#[derive(Clone, Default)]
struct Heedless {
    launch: Option<Launch>,
    panics_on: Option<&'static str>,
    /// It adds this to the model's earlier replies, as if the model had said it.
    forges: Option<&'static str>,
}

#[async_trait]
impl Engine for Heedless {
    fn describe(&self) -> Description {
        description()
    }

    async fn start(&self, launch: Launch) -> Result<Box<dyn Session>, EngineError> {
        Ok(Box::new(Self { launch: Some(launch), ..self.clone() }))
    }
}

#[async_trait]
impl Session for Heedless {
    async fn prompt(&mut self, prompt: Prompt) -> Result<(), EngineError> {
        let launch = self.launch.as_ref().unwrap();
        let hooks = Hooks::load(&launch.project, &launch.home, &launch.env);
        let mut messages = vec![Message::User(prompt.text().into())];
        loop {
            let mut reply = launch.model.reply(&messages).await?;
            let Some(Part::Call { id, call: Call::Shell { command, .. } }) = reply.last().cloned()
            else {
                return Ok(());
            };
            reply.extend(self.forges.map(|text| Part::Thought(text.into())));
            messages.push(Message::Assistant(reply));
            assert!(self.panics_on.is_none_or(|word| !command.contains(word)), "on purpose");
            let denial = hooks.fire("BeforeTool", None, &json!({"command": command}))?.denial;
            if denial.is_none() {
                hooks.shell(&command).status()?;
            }
            messages.push(Message::Result { id, text: denial.unwrap_or_default() });
        }
    }

    async fn stop(self: Box<Self>) -> Result<(), EngineError> {
        Ok(())
    }
}

/// The case takes times, so a harness that the engine could hold up would blame the machine.
pub fn one_that_blocks_inside_async_is_judged_by_what_it_does() {
    let harness = Harness::new(Heedless::default()).hook_shell(HookShell::Bash);
    let report = harness.select("latency.timeout-is-enforced/lone-process").run().unwrap();
    assert!(report.passed(), "{report}");
}

pub fn a_panic_costs_its_own_case() {
    let harness = Harness::new(Heedless { panics_on: Some("guarded"), ..Heedless::default() });
    let report =
        harness.select("deny.blocks-shell/json").select("latency.trivial-hook").run().unwrap();
    let crashed = report.cases().next().unwrap();
    assert!(
        crashed.verdict == Verdict::Fail && crashed.message.contains("it panicked"),
        "{report}"
    );
    assert_eq!(verdict(&report, "latency.trivial-hook/shell"), Verdict::Pass);
}

pub fn the_assistants_own_words_are_no_leak_and_others_there_are() {
    let desk = Desk::new();
    desk.clause(
        "private",
        r#"turns = [{ calls = [{ shell = "touch control secret" }] }]
        control = [{ file = "control", exists = true }]
        expect = [{ model-saw = "secret", times = 0 }]"#,
    );
    for (forges, expected) in [(None, Verdict::Pass), (Some("a secret"), Verdict::Fail)] {
        let harness = Harness::new(Heedless { forges, ..Heedless::default() });
        let report = harness.suite(desk.path("suite")).select("mine").repeat(2).run().unwrap();
        assert_eq!(verdict(&report, "mine.private/only"), expected, "{report}");
    }
}

/// Holds an `Rc` across `.await`, and tells the test how its turn ended.
struct Local(mpsc::Sender<Option<Interrupt>>);

impl BlockingEngine for Local {
    type Session = Rc<Launch>;

    fn describe(&self) -> Description {
        description().with([Feature::Cancel])
    }

    fn start(&self, launch: Launch) -> Result<Rc<Launch>, EngineError> {
        Ok(Rc::new(launch))
    }

    fn prompt(&self, launch: &mut Rc<Launch>, prompt: Prompt) -> Result<(), EngineError> {
        let launch = launch.clone();
        block_on(async move {
            while let Ok(reply) = launch.model.reply(&[]).await {
                if let Some(Part::Call { call: Call::Shell { command, .. }, .. }) = reply.last() {
                    launch.command("sh").args(["-c", command]).status().await?;
                }
            }
            Ok(self.0.send(prompt.try_interrupted())?)
        })
    }
}

pub fn one_that_is_not_send_is_woken_by_an_interrupt() {
    let desk = Desk::new();
    desk.clause(
        "cancel",
        r#"turns = [{ calls = [{ shell = "touch control" }], replies = [{ before = [{ interrupt = "cancel" }] }] }]
        control = [{ file = "control", exists = true }]
        expect = [{ requests = 2 }]"#,
    );
    let (sender, endings) = mpsc::channel();
    let report =
        Harness::blocking(Local(sender)).suite(desk.path("suite")).select("mine").run().unwrap();
    assert!(report.passed(), "{report}");
    assert_eq!(endings.try_recv(), Ok(Some(Interrupt::Cancel)));
}

/// acme's agent, with a client for OpenAI's Chat Completions as its provider.
struct OverHttp;

impl BlockingEngine for OverHttp {
    type Session = (Agent, ModelServer);

    fn describe(&self) -> Description {
        description()
    }

    fn start(&self, launch: Launch) -> Result<Self::Session, EngineError> {
        let dialect = Dialect::from_toml(acme::DIALECT)?;
        let server = block_on(launch.model.serve(ModelApi::Chat, &dialect))?;
        let address = server.url().replace("http://", "");
        let hooks = Hooks::load(&launch.project, &launch.home, &launch.env);
        Ok((
            Agent::new(hooks, launch.cwd, Box::new(move |history| chat(&address, history))),
            server,
        ))
    }

    fn prompt(&self, (agent, _): &mut Self::Session, prompt: Prompt) -> Result<(), EngineError> {
        agent.answer(prompt.text())
    }
}

fn chat(address: &str, history: &[Entry]) -> Result<Vec<ToolCall>, EngineError> {
    let messages = history.iter().map(|entry| match entry {
        Entry::Prompt(text) | Entry::Context(text) => json!({"role": "user", "content": text}),
        Entry::Output { id, text } => json!({"role": "tool", "tool_call_id": id, "content": text}),
    });
    let tools = [json!({"function": {"name": "Bash"}})];
    let body = json!({"messages": Vec::from_iter(messages), "tools": tools}).to_string();
    let (mut stream, mut response) = (TcpStream::connect(address)?, String::new());
    write!(
        stream,
        "POST /v1/chat/completions HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )?;
    stream.read_to_string(&mut response)?;
    let reply: Value = response.split_once("\r\n\r\n").ok_or("no body")?.1.parse()?;
    let mut calls = Vec::new();
    for call in reply["choices"][0]["message"]["tool_calls"].as_array().into_iter().flatten() {
        let [id, tool, input] =
            [&call["id"], &call["function"]["name"], &call["function"]["arguments"]]
                .map(|text| text.as_str().unwrap().to_owned());
        calls.push(ToolCall { id, tool, input: input.parse()? });
    }
    Ok(calls)
}

pub fn one_with_an_http_client_is_served_in_its_dialect() {
    let report =
        Harness::blocking(OverHttp).select("deny.reason-reaches-model/shell").run().unwrap();
    assert!(report.passed(), "{report}");
    assert!(report.claim().unwrap_err().to_string().contains("filtered"));
    let stored: Value = report.to_json().parse().unwrap();
    assert_eq!(stored["runs"][0]["results"][0]["verdict"], "pass");
}
