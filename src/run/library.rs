//! Writes the `lib.sh` that fixture scripts source: one case's settings and its dialect's answers.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::bind::{Binding, Bindings};
use super::scene::{LIFETIME, Scene};
use super::script::{commands, two_answers};
use super::settings::Scripts;
use crate::contract::template::{self, Values};
use crate::contract::{Answer, Check, NO_SUCH_ANSWER};
use crate::dialect::{Layout, shell_body};
use crate::sandbox::quote;

/// With turns of this many bytes, some input may be so long that starting `tee` costs less than
/// having the shell read it.
const LONG_SCRIPT: usize = 20_000;

pub(super) fn render(scene: &Scene, scripts: &Scripts) -> String {
    let journal = scene.journal.as_deref().unwrap_or(&scene.project);
    let mut text = format!(
        "journal={}\nproject={}\ntoken={}\nlifetime={}\n",
        quote(&journal.to_string_lossy()),
        quote(&scene.project.to_string_lossy()),
        scene.token(),
        LIFETIME * scene.stretch,
    );
    text += &format!("watched={}\n", quote(&watched(scene)));
    if has_plain_inputs(scene) {
        text += "plain_inputs=yes\n";
    }
    let used = scene.case.hooks.iter().flat_map(|hook| commands(&scripts[&hook.script]));
    let doubles = used.filter_map(|command| two_answers(&command)).collect();
    text + &answers(&scene.bindings, &doubles) + &scripts["lib.sh"]
}

/// Whether the hooks' inputs are short, and no check is about their very bytes.
fn has_plain_inputs(scene: &Scene) -> bool {
    let is_exact = |check: &Check| matches!(check, Check::Hook(hook) if hook.documented.is_some());
    let script = serde_json::to_vec(&scene.case.turns).expect("a case is plain data");
    script.len() < LONG_SCRIPT && !scene.case.checks().any(is_exact)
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

fn answers(bindings: &Bindings, doubles: &BTreeSet<[Answer; 2]>) -> String {
    let mut text = "abstain() { :; }\n".to_owned();
    // A script can reach an answer in ways that reading it does not show.
    for answer in Answer::ALL.into_iter().filter(|answer| *answer != Answer::Abstain) {
        let _ = writeln!(text, "{}() {{ note {NO_SUCH_ANSWER}{answer}; }}", answer.function());
    }
    text += "case ${1-} in\n";
    for (id, binding) in bindings {
        let _ = writeln!(text, "{})", quote(id));
        // No config picks the calls for an executable, so its script has to.
        let is_executable = binding.dialect.spec.config.layout == Layout::Executables;
        if let Some(tool) = binding.matcher.as_ref().filter(|_| is_executable) {
            let _ = writeln!(text, "  own_tool={}", quote(&format!("\"{tool}\"")));
        }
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
        text.extend(doubles.iter().filter_map(|double| two_in_one(*double, binding)));
        text += "  ;;\n";
    }
    text + "esac\n"
}

/// The function that gives two answers in one object. `$2` is the second's text, which is not escaped.
fn two_in_one([first, second]: [Answer; 2], binding: &Binding) -> Option<String> {
    let event = &binding.dialect.spec.events[&binding.event];
    let second_form = event.answers.get(&second)?.clone();
    let mut over = event.answers.get(&first)?.clone();
    let name = format!("{}_and_{}", first.function(), second.function());
    if second == Answer::Notice && event.notice_apart {
        return Some(format!("  {name}() {{ notice \"$2\"; {} \"$1\"; }}\n", first.function()));
    }
    let mut form =
        template::map_strings(second_form, &mut |text| text.replace("{text}", "{value}"));
    // Some forms of a rewrite also say `allow`, which must not replace a decision.
    if second == Answer::Ask {
        std::mem::swap(&mut form, &mut over);
    }
    template::merge(&mut form, over);
    let body = shell_body(&form, &binding.event);
    Some(format!("  {name}() {{\n    {body}\n  }}\n"))
}
