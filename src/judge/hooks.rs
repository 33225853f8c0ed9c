//! Checks on the hook journal.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Finding, times};
use crate::contract::quoted;
use crate::contract::{Entry, Evidence, HookCheck, HookRun, clip, template};

pub(super) fn check(check: &HookCheck, evidence: &Evidence) -> Finding {
    let runs: Vec<&HookRun> = (evidence.hook_runs())
        .filter(|run| check.hook == "*" || run.hook == check.hook)
        .filter(|run| check.with.as_ref().is_none_or(|text| input_holds(run, text)))
        .collect();
    let name = match check.hook.as_str() {
        "*" => "a hook".to_owned(),
        hook => format!("the hook `{hook}`"),
    };
    let with =
        check.with.as_ref().map(|text| format!(" with {}", quoted(text))).unwrap_or_default();
    let seen = match runs.len() {
        0 if check.with.is_some() => "it never ran with that".to_owned(),
        0 => "it never ran".to_owned(),
        count => format!("it ran {}", times(count)),
    };
    let mut findings = vec![match check.times {
        None => Finding::new(!runs.is_empty(), format!("{name} to run{with}"), seen),
        Some(0) => Finding::new(runs.is_empty(), format!("{name} not to run{with}"), seen),
        Some(n) => Finding::new(runs.len() == n, format!("{name} to run {}{with}", times(n)), seen),
    }];
    if let Some(wanted) = &check.noted {
        let noted = evidence.entries().any(|entry| {
            matches!(entry, Entry::Note { key, word } if word == wanted && runs.iter().any(|run| run.key == *key))
        });
        let seen = if noted { "it did" } else { "it never got that far" };
        findings.push(Finding::new(noted, format!("{name} to note `{wanted}`"), seen));
    }
    if let Some(documented) = check.documented {
        let flaw = runs.iter().find(|run| !run.flaws.is_empty());
        let seen = flaw
            .map_or("it is".into(), |run| format!("for `{}`, {}", run.hook, run.flaws.join(", ")));
        let expected = "the input to be one JSON object with the dialect's fields";
        findings.push(Finding::new(flaw.is_none() == documented, expected, seen));
    }
    findings.extend(compare(check, &name, &runs, evidence));
    Finding::all(findings)
}

fn input_holds(run: &HookRun, text: &str) -> bool {
    match serde_json::from_str::<Value>(&run.stdin) {
        Ok(payload) => template::strings(&payload).iter().any(|string| string.contains(text)),
        Err(_) => run.stdin.contains(text),
    }
}

fn compare(check: &HookCheck, name: &str, runs: &[&HookRun], evidence: &Evidence) -> Vec<Finding> {
    let (subject, found): (_, Vec<Option<Value>>) = match (&check.field, &check.variable) {
        (Some(field), _) => {
            (field.clone(), runs.iter().map(|run| run.fields.get(field).cloned()).collect())
        }
        (None, Some(variable)) => {
            let value =
                |run: &&HookRun| run.environment.get(variable).map(|value| value.as_str().into());
            (format!("${variable}"), runs.iter().map(value).collect())
        }
        (None, None) => return Vec::new(),
    };
    let shown = found
        .iter()
        .map(|value| value.as_ref().map_or("nothing".into(), |v| clip(&v.to_string(), 120)));
    let seen = format!("it got {}", clip(&shown.collect::<Vec<_>>().join(", then "), 400));
    let every =
        |test: &dyn Fn(&Value) -> bool| found.iter().all(|value| value.as_ref().is_some_and(test));
    let mut findings = Vec::new();
    let mut expect = |holds, what: String| {
        findings.push(Finding::new(holds, format!("{name} to get {what} as `{subject}`"), &seen));
    };
    if let Some(wanted) = &check.equals {
        expect(every(&|value| value == wanted), clip(&wanted.to_string(), 120));
    }
    if let Some(piece) = &check.contains {
        let holds = every(&|value| value.as_str().is_some_and(|text| text.contains(piece)));
        expect(holds, format!("text with {}", quoted(piece)));
    }
    if let Some(file) = &check.equals_file {
        match evidence.files.get(file).map(|file| file.text.trim_end_matches('\n')) {
            Some(wanted) => expect(every(&|value| value == wanted), quoted(wanted)),
            None => expect(false, format!("the content of `{file}`, which does not exist,")),
        }
    }
    if let Some(wanted) = &check.values {
        let shown: Vec<String> = wanted.iter().map(Value::to_string).collect();
        expect(found.iter().map(Option::as_ref).eq(wanted.iter().map(Some)), shown.join(", then "));
    }
    if let Some(count) = check.distinct {
        let distinct: BTreeSet<String> = found.iter().flatten().map(Value::to_string).collect();
        let what = if count == 1 {
            "one value throughout".into()
        } else {
            format!("{count} different values")
        };
        expect(every(&|value| !value.is_null() && value != "") && distinct.len() == count, what);
    }
    findings
}
