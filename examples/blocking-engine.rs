//! The adapter for an agent that blocks and is not `Send`: `cargo test --example blocking-engine`.

mod acme;

use acme::agent::{Agent, Entry, ToolCall};
use hookproof::{BlockingEngine, Description, Dialect, EngineError, Launch, Message, Part, Prompt};

pub(crate) struct Acme(pub Dialect);

impl BlockingEngine for Acme {
    type Session = Agent;

    fn describe(&self) -> Description {
        Description::new("acme", "1.0", self.0.clone()).with([hookproof::Feature::LongSession])
    }

    fn start(&self, launch: Launch) -> Result<Agent, EngineError> {
        let hooks = acme::hooks::Hooks::load(&launch.project, &launch.home, &launch.env);
        let (model, dialect) = (launch.model, self.0.clone());
        let provider = move |history: &[Entry]| {
            let reply = hookproof::block_on(model.reply(&Vec::from_iter(history.iter().map(sent))));
            Ok(reply?.into_iter().filter_map(|part| tool_call(part, &dialect)).collect())
        };
        Ok(Agent::new(hooks, launch.cwd, Box::new(provider)))
    }

    fn prompt(&self, agent: &mut Agent, prompt: Prompt) -> Result<(), EngineError> {
        agent.answer(prompt.text())
    }
}

fn sent(entry: &Entry) -> Message {
    match entry {
        Entry::Prompt(text) => Message::User(text.clone()),
        Entry::Context(text) => Message::System(text.clone()),
        Entry::Output { id, text } => Message::Result { id: id.clone(), text: text.clone() },
    }
}

fn tool_call(part: Part, dialect: &Dialect) -> Option<ToolCall> {
    let Part::Call { id, call } = part else { return None };
    dialect.tool_call(&call).map(|(tool, input)| ToolCall { id, tool, input })
}

pub(crate) fn main() -> std::process::ExitCode {
    let harness = hookproof::Harness::blocking(Acme(Dialect::from_toml(acme::DIALECT).unwrap()));
    harness.contract(1).suite("examples/suite").baseline("examples/acme/agent.toml").main()
}
