//! Shows what each hook got and said.

use std::fmt::Write;

use crate::contract::{Evidence, HookRun};
use crate::report::style::{BAD, FAINT, STRONG, paint};
use crate::report::text;
use crate::testfile::{is_broken, what_broke};

/// A block for each start of a hook, in their order.
pub(in crate::cli) fn exchanges(evidence: &Evidence) -> String {
    let mut out: String = evidence.hook_runs().map(exchange).collect();
    if out.is_empty() {
        out += "  no hook was seen to start\n\n";
    }
    for hook in evidence.config.hooks.iter().filter(|hook| hook.unwatched) {
        let place = text::line(&format!("{}:{}", hook.file, hook.line));
        let _ = writeln!(out, "  the hook at {place} is unwatched\n");
    }
    text::defuse(&out)
}

fn exchange(run: &HookRun) -> String {
    let place = run.listed.iter().chain(&run.alike).map(|at| format!("{}:{}", at.file, at.line));
    let mut out = format!(
        "  {} {}\n",
        paint(STRONG, text::defuse(&text::line(&run.event))),
        paint(FAINT, text::line(&place.collect::<Vec<_>>().join(" or ")))
    );
    field(&mut out, "hook", &run.hook);
    field(&mut out, "stdin", if run.input_unseen { "(not seen)" } else { &run.stdin });
    if let Some(outcome) = &run.outcome {
        field(&mut out, "stdout", &outcome.stdout);
        field(&mut out, "stderr", &outcome.stderr);
        let exit = outcome.exit.map_or("none; it did not end by itself".into(), |c| c.to_string());
        field(&mut out, "exit", &exit);
        field(&mut out, "time", &format!("{:.0} ms", outcome.seconds * 1000.0));
    }
    if is_broken(run) {
        let _ = writeln!(out, "  | {} {}", paint(BAD, "broken:"), text::line(&what_broke(run)));
    }
    out + "\n"
}

/// Every line gets a gutter, so that a hook's text cannot pass for a line of hookproof's own.
fn field(out: &mut String, label: &str, value: &str) {
    let mut label = format!("{label}:");
    for line in value.trim_end().split('\n') {
        let shown = format!("  | {:>7} {}", std::mem::take(&mut label), text::visible(line));
        let _ = writeln!(out, "{}", shown.trim_end());
    }
}
