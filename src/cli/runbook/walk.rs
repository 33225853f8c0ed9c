//! `hookproof runbook walk`: takes a person through the acts, and judges each at once.

use std::io::BufRead;

use crate::cli::print;
use crate::contract::{CaseResult, Verdict};
use crate::report::style::{BAD, GOOD, NOTICE, STRONG, paint};
use crate::report::text::{for_log, line};
use crate::runbook::{Folder, Instruction, RunbookError};
use crate::sandbox::quote;

/// Why an act was not played to its end.
enum Stop {
    Skip,
    Quit,
    Failed(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Stop {
    fn from(cause: E) -> Self {
        Self::Failed(cause.into())
    }
}

/// Shows `text`, and reads one line. The end of the input gives nothing.
pub(super) fn ask(text: &str) -> anyhow::Result<Option<String>> {
    print(&format!("{}\n> ", for_log(text)))?;
    let mut answer = String::new();
    let size = std::io::stdin().lock().read_line(&mut answer)?;
    Ok((size > 0).then(|| answer.trim().to_owned()))
}

fn say(text: &str) -> anyhow::Result<()> {
    print(&format!("{}\n", for_log(text)))
}

/// [`ask`], where the person may also leave.
fn wait(text: &str) -> Result<String, Stop> {
    match ask(text)?.as_deref() {
        None | Some("quit") => Err(Stop::Quit),
        Some("skip") => Err(Stop::Skip),
        Some(answer) => Ok(answer.to_owned()),
    }
}

/// Waits for Enter alone, so that a prompt pasted into the wrong terminal takes no step.
fn wait_for_enter(text: &str) -> Result<(), Stop> {
    let mut text = text;
    while !wait(text)?.is_empty() {
        text = "Press Enter alone, or type `skip` or `quit`.";
    }
    Ok(())
}

pub(super) fn walk(folder: &Folder, from: usize) -> anyhow::Result<()> {
    folder.guide(from)?;
    introduce(folder)?;
    let mut number = from;
    while number <= folder.act_count() {
        let again = play(folder, number).and_then(|()| judge(folder, number));
        number = match again {
            Ok(true) => folder.first_of_sequence(number),
            Ok(false) | Err(Stop::Skip) => number + 1,
            Err(Stop::Quit) => {
                let from = folder.first_of_sequence(number);
                return say(&format!("\nTo go on later, add `--from {from}`.\n"));
            }
            Err(Stop::Failed(cause)) => return Err(cause),
        };
    }
    say("")
}

fn introduce(folder: &Folder) -> anyhow::Result<()> {
    let (agent, trust) = folder.agent();
    say(&format!(
        "Open another terminal for {agent}:\n\n    cd {}",
        quote(&folder.root().to_string_lossy())
    ))?;
    match folder.first_start() {
        Some(start) => say(&format!("    {start}\n"))?,
        None => say("")?,
    }
    trust.map(say).transpose()?;
    say(
        "\nUnless an act says otherwise, approve each of the agent's questions, for that call only.\n\
         At any point, type `skip` to leave an act out, or `quit` to stop.",
    )
}

fn play(folder: &Folder, number: usize) -> Result<(), Stop> {
    let (guide, agent) = (folder.guide(number)?, folder.agent().0);
    let heading =
        format!("Act {number} of {}: {}", folder.act_count(), for_log(&line(&guide.title)));
    print(&format!("\n{}\n", paint(STRONG, heading)))?;
    tolerating(folder.begin(number))?;
    if !guide.sights.is_empty() {
        say(&format!("You will see: {}", guide.sights.join(" ")))?;
    }
    for instruction in &guide.instructions {
        match instruction {
            Instruction::Paste { text } => {
                wait_for_enter(&format!(
                    "\nPaste into {agent}:\n\n{text}\n\nPress Enter once it has finished."
                ))?;
                continue;
            }
            Instruction::Run { purpose, command } => {
                let command = command.replace('\n', "\n    ");
                wait_for_enter(&format!(
                    "\nNow {purpose}:\n\n    {command}\n\nPress Enter to run that."
                ))?;
            }
            Instruction::Start { line, advice } => {
                let line = line.as_ref().map_or(".".into(), |line| format!(":\n\n    {line}"));
                let advice = advice.join(" ").replace("**", "");
                wait_for_enter(&format!(
                    "\nQuit {agent} if it is running, and start it anew{line}\n\n{advice} Then press Enter."
                ))?;
            }
            Instruction::Note { text } => {
                wait_for_enter(&format!("\n{text} Press Enter to take the step."))?
            }
            Instruction::Ask { text } => {
                answer(folder, text)?;
                continue;
            }
        }
        say(&line(&tolerating(folder.step(None))?))?;
    }
    Ok(())
}

fn answer(folder: &Folder, question: &str) -> Result<(), Stop> {
    let mut text = format!("\n{question}");
    loop {
        match folder.step(Some(&wait(&text)?)) {
            Err(RunbookError::Unanswered(advice)) => text = format!("Please {advice}."),
            taken => return tolerating(taken).map(drop),
        }
    }
}

/// An act that cannot go on is left behind, with the reason.
fn tolerating<T>(outcome: Result<T, RunbookError>) -> Result<T, Stop> {
    outcome.map_err(|error| match error {
        RunbookError::Refused { .. } => {
            crate::cli::error(&error.to_string());
            Stop::Skip
        }
        other => other.into(),
    })
}

/// Shows an act's verdicts. Returns whether the person wants to play it again.
fn judge(folder: &Folder, number: usize) -> Result<bool, Stop> {
    if let Some(control) = folder.later_control(number) {
        say(&format!("\nIt is judged after act {control}, which is its control."))?;
        return Ok(false);
    }
    let waiting = (1..number).filter(|earlier| folder.later_control(*earlier) == Some(number));
    for earlier in waiting {
        folder.check_act(earlier)?.iter().try_for_each(show)?;
    }
    let results = folder.check_act(number)?;
    results.iter().try_for_each(show)?;
    if results.iter().all(|result| result.verdict != Verdict::Error) {
        return Ok(false);
    }
    let first = folder.first_of_sequence(number);
    Ok(wait(&format!("Type `again` to play from act {first} once more, or press Enter to go on."))?
        == "again")
}

fn show(result: &CaseResult) -> anyhow::Result<()> {
    let style = match result.verdict {
        Verdict::Pass | Verdict::Observed => GOOD,
        Verdict::Fail => BAD,
        _ => NOTICE,
    };
    let message =
        if result.message.is_empty() { String::new() } else { format!(": {}", result.message) };
    let text = for_log(&line(&format!("{}{message}", result.name())));
    print(&format!("\n{} {text}\n", paint(style, line(&result.outcome()))))
}
