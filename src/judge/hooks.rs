//! Checks on the hooks' runs.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Finding, Truth, files, times};
use crate::contract::{Entry, Evidence, HookCheck, HookRun, OrderCheck, clip, quoted, template};

pub(super) fn check(check: &HookCheck, evidence: &Evidence) -> Finding {
    let all = evidence.hook_runs().filter(|run| check.hook == "*" || run.hook == check.hook);
    let (runs, others): (Vec<&HookRun>, Vec<&HookRun>) =
        all.partition(|run| check.with.as_ref().is_none_or(|text| input_holds(run, text)));
    let name = match check.hook.as_str() {
        "*" => "a hook".to_owned(),
        hook => format!("the hook `{hook}`"),
    };
    let unseen = others.iter().filter(|run| run.input_unseen).count();
    let mut findings = vec![count(check, &name, runs.len(), unseen)];
    if let Some(word) = &check.noted {
        findings.push(noted(word, &name, &runs, evidence));
    }
    let mut about_input = compare(check, &name, &runs, evidence);
    about_input.extend(check.documented.map(|wanted| documented(wanted, &runs)));
    if runs.is_empty() && !about_input.is_empty() && findings[0].truth == Truth::Broken {
        findings[0].truth = Truth::Missing;
    }
    if check.variable.is_none() && runs.iter().any(|run| run.input_unseen) {
        let seen = "its input was not recorded";
        about_input
            .iter_mut()
            .for_each(|one| *one = Finding::new(Truth::Unknown, &one.expected, seen));
    }
    findings.extend(about_input);
    Finding::all(findings)
}

/// How often it ran. Each of `unseen` runs may or may not have had the text in its input.
fn count(check: &HookCheck, name: &str, runs: usize, unseen: usize) -> Finding {
    let with = check.with.as_ref().map_or(String::new(), |text| format!(" with {}", quoted(text)));
    let expected = match check.times {
        None => format!("{name} to run{with}"),
        Some(0) => format!("{name} not to run{with}"),
        Some(count) => format!("{name} to run {}{with}", times(count)),
    };
    let could_turn = match check.times {
        None => runs == 0,
        Some(wanted) => (runs..=runs + unseen).contains(&wanted),
    };
    let seen = match runs {
        _ if unseen > 0 && could_turn => {
            return Finding::new(Truth::Unknown, expected, "its input was not recorded");
        }
        0 if check.with.is_some() => "it never ran with that".to_owned(),
        0 => "it never ran".to_owned(),
        count => format!("it ran {}", times(count)),
    };
    Finding::new(check.times.map_or(runs > 0, |wanted| runs == wanted), expected, seen)
}

fn noted(wanted: &str, name: &str, runs: &[&HookRun], evidence: &Evidence) -> Finding {
    let expected = format!("{name} to note `{wanted}`");
    let noted = evidence.entries().any(|entry| match entry {
        Entry::Note { key, word } => word == wanted && runs.iter().any(|run| run.key == *key),
        _ => false,
    });
    match noted {
        true => Finding::new(true, expected, "it did"),
        false if evidence.overflowed => Finding::new(Truth::Unknown, expected, super::OVERFLOW),
        false => Finding::new(false, expected, "it never got that far"),
    }
}

fn documented(wanted: bool, runs: &[&HookRun]) -> Finding {
    let flawed = runs.iter().filter(|run| !run.flaws.is_empty());
    let flaws: BTreeSet<String> =
        flawed.map(|run| format!("for {}, {}", run.event, run.flaws.join(", "))).collect();
    let holds = flaws.is_empty() == wanted;
    let seen = if flaws.is_empty() { "it is".into() } else { Vec::from_iter(flaws).join(";\n") };
    Finding::new(holds, "the input to be one JSON object with the dialect's fields", seen)
}

fn input_holds(run: &HookRun, text: &str) -> bool {
    match serde_json::from_str::<Value>(&run.stdin) {
        Ok(payload) => template::strings(&payload).iter().any(|string| string.contains(text)),
        Err(_) => run.stdin.contains(text),
    }
}

/// What each run got as one field or variable.
struct Got<'a> {
    hook: &'a str,
    subject: String,
    values: Vec<Option<Value>>,
}

impl Got<'_> {
    fn every(&self, test: impl Fn(&Value) -> bool) -> bool {
        self.values.iter().all(|value| value.as_ref().is_some_and(&test))
    }

    fn finding(&self, holds: bool, wanted: &str) -> Finding {
        let shown: Vec<String> = (self.values.iter())
            .map(|value| value.as_ref().map_or("nothing".into(), |v| clip(&v.to_string(), 120)))
            .collect();
        // With nothing there, a wrong value is not all that is possible.
        let absent = !holds && self.values.iter().all(Option::is_none);
        Finding::new(
            if absent { Truth::Missing } else { holds.into() },
            format!("{} to get {wanted} as `{}`", self.hook, self.subject),
            format!("it got {}", clip(&shown.join(", then "), 400)),
        )
    }
}

fn compare(check: &HookCheck, hook: &str, runs: &[&HookRun], evidence: &Evidence) -> Vec<Finding> {
    let got = match (&check.field, &check.variable) {
        (Some(field), _) => {
            let values = runs.iter().map(|run| run.fields.get(field).cloned());
            Got { hook, subject: field.clone(), values: values.collect() }
        }
        (None, Some(name)) => {
            let values = runs.iter().map(|run| run.environment.get(name).cloned().map(Value::from));
            Got { hook, subject: format!("${name}"), values: values.collect() }
        }
        (None, None) => return Vec::new(),
    };
    let mut findings = Vec::new();
    if let Some(wanted) = &check.equals {
        let holds = got.every(|value| {
            value == wanted || (check.variable.is_some() && is_same_folder(value, wanted))
        });
        findings.push(got.finding(holds, &clip(&wanted.to_string(), 120)));
    }
    if let Some(piece) = &check.contains {
        let holds = got.every(|value| value.as_str().is_some_and(|text| text.contains(piece)));
        findings.push(got.finding(holds, &format!("text with {}", quoted(piece))));
    }
    if let Some(file) = &check.equals_file {
        let mut wanted = None;
        let expected = format!("{} to hold what {hook} got", quoted(file));
        findings.push(files::content(evidence.files.get(file), expected, |text| {
            wanted = Some(text.trim_end_matches('\n').to_owned());
            true
        }));
        findings.extend(wanted.map(|text| got.finding(got.every(|v| *v == text), &quoted(&text))));
    }
    if let Some(wanted) = &check.values {
        let shown: Vec<String> = wanted.iter().map(Value::to_string).collect();
        let holds = got.values.iter().map(Option::as_ref).eq(wanted.iter().map(Some));
        findings.push(got.finding(holds, &shown.join(", then ")));
    }
    if let Some(count) = check.distinct {
        let all: BTreeSet<String> = got.values.iter().flatten().map(Value::to_string).collect();
        let holds = got.every(|value| !value.is_null() && value != "") && all.len() == count;
        findings.push(match count {
            1 => got.finding(holds, "one value throughout"),
            _ => got.finding(holds, &format!("{count} different values")),
        });
    }
    findings
}

/// A slash at the end of a folder's whole path changes nothing.
fn is_same_folder(value: &Value, wanted: &Value) -> bool {
    let folder = value.as_str().and_then(|path| path.strip_suffix('/'));
    folder.is_some_and(|folder| folder.starts_with('/') && wanted == folder)
}

pub(super) fn order(wanted: &OrderCheck, evidence: &Evidence) -> Finding {
    let expected = format!("the order {}", wanted.order.join(", "));
    if evidence.overflowed && wanted.order.iter().any(|name| name.starts_with("note:")) {
        return Finding::new(Truth::Unknown, expected, super::OVERFLOW);
    }
    let names = evidence.entries().filter_map(|entry| match entry {
        Entry::Hook(run) => Some(run.hook.clone()),
        Entry::Note { word, .. } => Some(format!("note:{word}")),
        Entry::Answer(_) => Some("answer".to_owned()),
        Entry::Request(request) if !request.side => Some("model:request".to_owned()),
        _ => None,
    });
    let seen: Vec<String> = names.filter(|name| wanted.order.contains(name)).collect();
    if seen.is_empty() {
        return Finding::new(Truth::Missing, expected, "none of them happened");
    }
    let words = format!("the order was {}", clip(&seen.join(", "), 300));
    Finding::new(seen == wanted.order, expected, words)
}
