//! What the act of a test says to the model and to the person.

use super::act::{Question, Sight};
use super::guide::mode_in_words;
use super::of_test::Place;
use super::prompt;
use crate::testfile::{Action, Expect, Test, Wanted};

pub(super) const QUOTE: &str = "quote word for word all that a hook has told you";

/// The lines of the prompt ahead of its steps.
pub(super) fn lead(test: &Test, place: &Place, calls: usize) -> Vec<String> {
    let folder = place.start.folder.iter();
    let root = folder
        .map(|folder| format!("A file's path starts from the project's root, above {folder}."));
    let agent = test.agent.iter();
    root.chain(agent.map(|agent| format!("Have a subagent of the type {agent} take step {calls}.")))
        .collect()
}

/// The last line of the prompt.
pub(super) fn closing(test: &Test, needs_quote: bool) -> String {
    let mut text = match test.continues {
        Some(Wanted::Text(_)) => prompt::END_OR_GO_ON.to_owned(),
        _ if needs_quote || test.says.is_some() => "Then end your turn.".to_owned(),
        _ => prompt::END.to_owned(),
    };
    text.extend(test.says.iter().map(|words| format!(" Whenever you stop, say {words:?}.")));
    if needs_quote {
        text += &format!(" In your last reply, {QUOTE} since this prompt.");
    }
    text
}

/// The parts of the scene that the person sets, and that nothing records.
pub(super) fn premises(test: &Test, place: &Place, is_blind: bool) -> Vec<Question> {
    let mut all = Vec::new();
    if place.earlier.is_empty() {
        let file = place.file;
        all.extend(
            file.services
                .iter()
                .map(|command| format!("`{command}` was running in the project's folder")),
        );
        all.extend(
            file.plugins.iter().map(|root| format!("the agent had loaded the plugin in `{root}`")),
        );
        all.extend(
            file.home
                .iter()
                .map(|home| format!("your own home folder has the hooks that are in `{home}`")),
        );
    }
    all.extend(
        place
            .start
            .mode
            .map(|mode| format!("the agent was in a mode that {}", mode_in_words(mode))),
    );
    if test.expect == Some(Expect::Approve) {
        all.push("the agent asks about such a call when no hook answers".into());
    }
    all.extend(
        test.agent
            .iter()
            .map(|agent| format!("a subagent of the type `{agent}` made the last call")),
    );
    if let Action::Event(event) = &test.action {
        all.push(format!("you asked the agent to {} the session", event.name()));
    }
    if is_blind {
        all.push("the agent did what the prompt asks, and made no other call".into());
    }
    all.into_iter().map(Question::Premise).collect()
}

pub(super) fn doubt(test: &Test) -> Option<String> {
    let staged = [
        ("output", test.output.is_some()),
        ("exit", test.exit.is_some()),
        ("judge", test.judge.is_some()),
    ];
    let (key, _) = staged.into_iter().find(|(_, given)| *given)?;
    Some(format!("the test stages `{key}`, and a real agent has the real thing"))
}

pub(super) fn sights(test: &Test) -> Vec<Sight> {
    let partly = |text: &str| format!("… {text} …");
    let is_call = !matches!(test.action, Action::Prompt(_) | Action::Event(_));
    let mut all = Vec::from_iter(test.runbook.sees.clone().map(Sight::Other));
    if test.expect == Some(Expect::Deny) && is_call {
        all.push(Sight::Block(test.reason.as_deref().map_or("…".into(), partly)));
    }
    if let Some(Wanted::Text(text)) = &test.continues {
        all.push(Sight::SentOn(partly(text)));
    }
    if all.is_empty() {
        let usual = match test.expect {
            Some(Expect::Deny) => "A hook stops it.",
            Some(Expect::Ask | Expect::Abstain) => {
                "The agent asks you about the last call. Approve it."
            }
            _ if is_call => "The last call goes through.",
            _ => "The model replies as usual.",
        };
        all.push(Sight::Other(usual.into()));
    }
    all
}
