//! Reads an act's journal and files as evidence.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use serde::de::DeserializeOwned;

use super::RunbookError;
use super::act::{Act, Question, Step, WITNESS, is_witness};
use super::audit::Audit;
use super::begin::{AFTER, BEFORE, file_states};
use super::by_hand::CALL;
use super::folder::{self, Folder, STEP};
use super::of_test::{self, ran_note};
use super::state::Staged;
use super::step::{Taken, record_of_step};
use crate::contract::source::Source;
use crate::contract::{Check, Entry, Evidence, FileState, Moment};
use crate::run::{Binding, Bindings, read_entry};

pub(super) struct Gathered {
    /// With the witnesses' own runs.
    pub timeline: Vec<Moment>,
    /// What each recorded step found.
    pub taken: Vec<Taken>,
    pub evidence: Evidence,
}

impl Folder {
    /// `act` is the one with this number, or one that is judged from its evidence.
    pub(super) fn gather(
        &self,
        act: &Act,
        number: usize,
        files: &[String],
    ) -> Result<Gathered, RunbookError> {
        let (staged, journal) = (self.staged(number)?, folder::journal(self.root(), number));
        let (bindings, mut steps) = (self.bindings(staged), act.recorded_steps());
        let (mut timeline, mut taken) = (Vec::new(), Vec::new());
        let (mut began, mut at) = (None, 0.0);
        for line in folder::events_in(&journal)?.lines() {
            let mut entries = Vec::from_iter(read_entry(line, &journal, &bindings));
            if line == STEP
                && let Some(step) = steps.next()
            {
                let record = read_json(&record_of_step(self.root(), number, taken.len()))?
                    .unwrap_or_default();
                entries = entries_of(step, &record, act);
                taken.push(record);
            }
            for entry in entries {
                if let Some(started) = started(&entry, &journal) {
                    let since = started.duration_since(*began.get_or_insert(started));
                    at = since.unwrap_or_default().as_secs_f64().max(at);
                }
                timeline.push(Moment { at, entry });
            }
        }
        let audit = Audit::new(act, &timeline, &self.engine.dialect, self.root());
        let evidence = Evidence {
            values: staged.placeholders(),
            stretch: 1,
            timeline: timeline
                .iter()
                .flat_map(|moment| for_the_judge(moment, act, &audit))
                .collect(),
            files_before: match read_json(&journal.join(BEFORE))? {
                Some(states) => states,
                None => self.first_files(act, files),
            },
            files: read_json(&journal.join(AFTER))?
                .unwrap_or_else(|| file_states(&self.files_of(number), files)),
            ..Evidence::default()
        };
        Ok(Gathered { timeline, taken, evidence })
    }

    /// For an act that an earlier release began, which kept no record of them.
    fn first_files(&self, act: &Act, names: &[String]) -> BTreeMap<String, FileState> {
        let mut states = file_states(&folder::start(self.root()), names);
        states.extend(
            act.files
                .iter()
                .map(|(name, text)| (name.clone(), FileState::of(text.as_bytes(), None))),
        );
        states
    }

    fn bindings(&self, staged: &Staged) -> Bindings {
        let bind = |event: &String| Binding {
            dialect: self.engine.dialect.clone(),
            event: event.clone(),
            matcher: None,
        };
        staged.events.iter().map(|(id, event)| (id.clone(), bind(event))).collect()
    }

    /// The sessions that hooks saw in one attempt at an act.
    pub(super) fn sessions_in(
        &self,
        staged: &Staged,
        journal: &Path,
    ) -> Result<Vec<String>, RunbookError> {
        let (events, bindings) = (folder::events_in(journal)?, self.bindings(staged));
        let sessions =
            events.lines().filter_map(|line| match read_entry(line, journal, &bindings)? {
                Entry::Hook(run) => Some(run.fields.get("session")?.as_str()?.to_owned()),
                _ => None,
            });
        Ok(sessions.collect())
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, RunbookError> {
    if !path.exists() {
        return Ok(None);
    }
    let source = Source::read(path)?;
    Ok(serde_json::from_str(&source.text).map_err(|cause| source.error(None, cause.to_string()))?)
}

fn entries_of(step: &Step, taken: &Taken, act: &Act) -> Vec<Entry> {
    let mut entries = vec![Entry::Intervention(step.summary())];
    match (step, taken) {
        (_, Taken::Sampled(sample)) => entries.push(Entry::Sample(sample.clone())),
        (Step::Ask(Question::Warning), Taken::Typed(Some(text))) => {
            entries.push(Entry::Notice(text.clone()))
        }
        // Where no witness can run, this is all that shows the act to have been played.
        (Step::Ask(Question::Premise(_)), Taken::Confirmed(true)) if act.blind => {
            entries.push(Entry::Seen("of the prompt, on your word".into()));
        }
        _ => {}
    }
    entries
}

/// A hook's first deed is to write this file.
fn started(entry: &Entry, journal: &Path) -> Option<SystemTime> {
    let Entry::Hook(run) = entry else { return None };
    journal.join(format!("{}.env", run.key)).metadata().ok()?.modified().ok()
}

/// A witness is no hook of the case. An event after a command is noted with that command.
fn for_the_judge(moment: &Moment, act: &Act, audit: &Audit) -> Vec<Moment> {
    let Entry::Hook(run) = &moment.entry else { return vec![moment.clone()] };
    let note = |word: String| Entry::Note { key: run.key.clone(), word };
    let call = audit.scripted(run);
    let mut entries = Vec::new();
    if run.hook == WITNESS {
        entries.push(Entry::Seen(audit.name(run)));
        let counts_calls = |check: &Check| matches!(check, Check::Order(check) if check.order.contains(&format!("note:{CALL}")));
        let has_order = act.case.checks().any(counts_calls);
        entries.extend(call.filter(|_| has_order).map(|_| note(CALL.into())));
    } else if !is_witness(&run.hook) || !act.case.checks().any(is_about_all_hooks) {
        entries.push(moment.entry.clone());
        let ran = call.filter(|_| of_test::AFTER.contains(&run.hook.as_str()));
        entries.extend(ran.map(|call| note(ran_note(&call.subject()))));
    }
    entries.into_iter().map(|entry| Moment { at: moment.at, entry }).collect()
}

fn is_about_all_hooks(check: &Check) -> bool {
    matches!(check, Check::Hook(check) if check.hook == "*" && check.noted.is_none())
}
