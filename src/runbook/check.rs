//! Gathers each act's evidence from its journal and its files, and has it judged.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::act::WITNESS;
use super::audit::Audit;
use super::folder::{self, Folder, STEP};
use super::own::{AFTER, ran_note};
use super::state::Staged;
use super::{RunbookError, criteria};
use crate::contract::{CaseResult, Entry, Evidence, FileState, Moment, Proof, Run, Verdict};
use crate::report::text;
use crate::run::{Binding, Bindings, Played, Scene, concluded, read_entry};
use crate::sandbox::quote;

impl Folder {
    /// The run, with no results yet.
    pub fn run(&self) -> Run {
        Run {
            engine: self.engine.name.clone(),
            version: self.state.version.clone(),
            dialect: self.engine.dialect.name().to_owned(),
            surface: self.state.surface,
            proof: Proof::Manual,
            ..Run::default()
        }
    }

    /// Judges every act. It changes nothing.
    pub fn check(&self) -> Result<Run, RunbookError> {
        let mut results = Vec::new();
        for (staged, number) in self.state.acts.iter().zip(1..) {
            let mut result = match folder::journal(self.root(), number).exists() {
                true => self.judge(staged, number)?,
                false => CaseResult {
                    verdict: Verdict::Error,
                    message: "it was never begun".into(),
                    ..staged.act.result.clone()
                },
            };
            if result.verdict == Verdict::Error {
                result.message = format!("act {number} proves nothing: {}", result.message);
            }
            let earlier = self.tries(number).take_while(|path| path.exists()).count();
            if earlier > 0 {
                let tries = text::count(earlier, "earlier attempt");
                result.details.push(("attempts".into(), format!("{tries} not judged")));
            }
            let root = quote(&self.root().to_string_lossy());
            result.replay = Some(format!("hookproof runbook begin {root} {number}"));
            results.push(result);
        }
        results.extend(self.state.left_out.iter().cloned());
        Ok(Run { results, ..self.run() })
    }

    fn judge(&self, staged: &Staged, number: usize) -> Result<CaseResult, RunbookError> {
        let act = &staged.act;
        let timeline = self.timeline(staged, number)?;
        let audit = Audit::new(act, &timeline, &self.engine.dialect, self.root());
        let files = |project: PathBuf| {
            Scene {
                case: act.case.expand(&staged.values).into_owned(),
                project,
                ..Scene::default()
            }
            .files()
        };
        let mut files_before = files(folder::start(self.root()));
        files_before.extend(
            act.files
                .iter()
                .map(|(name, text)| (name.clone(), FileState::of(text.as_bytes(), None))),
        );
        let evidence = Evidence {
            values: staged.values.clone(),
            stretch: 1,
            timeline: timeline.iter().flat_map(|moment| for_the_judge(moment, &audit)).collect(),
            files_before,
            files: files(self.files_of(number)),
            ..Evidence::default()
        };
        let took = Duration::from_secs_f64(timeline.last().map_or(0.0, |moment| moment.at));
        let judgement = crate::judge::judge(&act.case, &evidence);
        let played = Played { case: &act.case, evidence: &evidence, judgement, took };
        let mut result = concluded(act.result.clone(), played);
        result.violations.iter_mut().for_each(criteria::reword);
        if let Some(first) = result.violations.first() {
            // The judge puts a failed control down to the model's record, and here there is none.
            let control =
                if result.verdict == Verdict::Error { "the control failed: " } else { "" };
            result.message = format!("{control}expected {}, but {}", first.expected, first.seen);
        }
        Ok(match audit.objection(result.verdict) {
            Some(message) => CaseResult { verdict: Verdict::Error, value: None, message, ..result },
            None => result,
        })
    }

    fn timeline(&self, staged: &Staged, number: usize) -> Result<Vec<Moment>, RunbookError> {
        let dialect = &self.engine.dialect;
        let bind = |event: &String| Binding {
            dialect: dialect.clone(),
            event: event.clone(),
            matcher: None,
        };
        let bindings: Bindings =
            staged.events.iter().map(|(id, event)| (id.clone(), bind(event))).collect();
        let journal = folder::journal(self.root(), number);
        let mut commands = staged.act.commands();
        let (mut moments, mut began, mut at) = (Vec::new(), None, 0.0);
        for line in self.events(number)?.lines() {
            let entry = match line {
                STEP => {
                    commands.next().map(|command| Entry::Intervention(format!("runs `{command}`")))
                }
                _ => read_entry(line, &journal, &bindings),
            };
            let Some(entry) = entry else { continue };
            if let Some(started) = started(&entry, &journal) {
                let since = started.duration_since(*began.get_or_insert(started));
                at = since.unwrap_or_default().as_secs_f64().max(at);
            }
            moments.push(Moment { at, entry });
        }
        Ok(moments)
    }
}

/// Times are only shown, never judged, so those of the journal's files will do.
fn started(entry: &Entry, journal: &Path) -> Option<SystemTime> {
    let Entry::Hook(run) = entry else { return None };
    journal.join(format!("{}.env", run.key)).metadata().ok()?.modified().ok()
}

/// The witness is no hook of the case. An event after a command is noted with that command.
fn for_the_judge(moment: &Moment, audit: &Audit) -> Vec<Moment> {
    let Entry::Hook(run) = &moment.entry else { return vec![moment.clone()] };
    if run.hook == WITNESS {
        let entry = Entry::Seen(audit.name(run));
        return vec![Moment { at: moment.at, entry }];
    }
    let ran = audit.scripted(run).filter(|_| AFTER.contains(&run.hook.as_str()));
    let note =
        ran.map(|call| Entry::Note { key: run.key.clone(), word: ran_note(&call.subject()) });
    [moment.clone()].into_iter().chain(note.map(|entry| Moment { at: moment.at, entry })).collect()
}
