//! Writes the `lib.sh` that fixture scripts source: one case's settings and its dialect's answers.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::bind::Bindings;
use super::scene::{LIFETIME, Scene};
use crate::contract::template::{self, Values};
use crate::contract::{Answer, Check, NO_SUCH_ANSWER};
use crate::dialect::shell_body;
use crate::sandbox::quote;

pub(super) fn render(scene: &Scene, common: &str) -> String {
    let journal = scene.journal.as_deref().unwrap_or(&scene.project);
    let mut text = format!(
        "journal={}\nproject={}\ntoken={}\nlifetime={}\n",
        quote(&journal.to_string_lossy()),
        quote(&scene.project.to_string_lossy()),
        scene.token(),
        LIFETIME * scene.stretch,
    );
    text += &format!("watched={}\n", quote(&watched(scene)));
    text + &answers(&scene.bindings) + common
}

/// Only the variables that checks name are recorded: a person's agent has real keys among the rest.
fn watched(scene: &Scene) -> String {
    let names = scene.case.checks().filter_map(|check| match check {
        Check::Hook(check) => check.variable.as_deref(),
        _ => None,
    });
    let valid = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    names.filter(valid).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(" ")
}

fn answers(bindings: &Bindings) -> String {
    let mut text = "abstain() { :; }\n".to_owned();
    // A script can reach an answer in ways that reading it does not show.
    for answer in Answer::ALL.into_iter().filter(|answer| *answer != Answer::Abstain) {
        let _ = writeln!(text, "{}() {{ note {NO_SUCH_ANSWER}{answer}; }}", answer.function());
    }
    text += "case ${1-} in\n";
    for (id, binding) in bindings {
        let _ = writeln!(text, "{})", quote(id));
        for (answer, form) in &binding.dialect.spec.events[&binding.event].answers {
            let mut body = shell_body(form, &binding.event);
            let event = Values::from([("event".into(), binding.event.as_str().into())]);
            if let Some(bare) =
                template::fill(form, &event).filter(|_| *answer == Answer::Deny && form.is_object())
            {
                body = format!(
                    "if [ $# -eq 0 ]; then {}; else {body}; fi",
                    shell_body(&bare, &binding.event)
                );
            }
            let _ = writeln!(text, "  {}() {{\n    {body}\n  }}", answer.function());
        }
        text += "  ;;\n";
    }
    text + "esac\n"
}
