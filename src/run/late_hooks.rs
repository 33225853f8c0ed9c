//! Waits for the hooks of a user's test that an agent runs beside its other work. The scripted user
//! and model are quicker than real ones, and would outrun them.

use std::time::Duration;

use tokio::time::timeout;

use super::controls::PATIENCE;
use super::timeline::Timeline;
use crate::contract::{Answer, Entry, Event, HookRun, Moment};

/// How long a listed hook gets to start. Its matcher may not select the occasion at all.
const START_PATIENCE: Duration = Duration::from_secs(2);
/// How long a hook that has started gets. Its engine's own limit may be ten minutes.
const RUN_PATIENCE: Duration = Duration::from_secs(30);

/// Waits for the permission hooks of the call under way, and says whether they settled it.
pub(super) async fn settle_question(timeline: &Timeline) -> bool {
    let runs = await_runs(timeline, Event::PermissionRequest, last_reply(timeline)).await;
    if runs.iter().all(|run| run.outcome.as_ref().is_none_or(|o| o.stdout.trim().is_empty())) {
        return false;
    }
    // An agent that takes the answer withdraws its question, or just goes on.
    let since = last_reply(timeline);
    let has_gone_on = |all: &[Moment]| {
        all.iter().skip(since).any(|m| matches!(&m.entry, Entry::Request(sent) if !sent.side))
    };
    timeout(START_PATIENCE, timeline.wait_until(has_gone_on)).await.is_ok()
}

/// Whether the latest request gives the model the reason of a deny of its call.
pub(super) fn was_told_of_deny(timeline: &Timeline) -> bool {
    timeline.read(|all| {
        let Some(Entry::Request(sent)) = all.last().map(|moment| &moment.entry) else {
            return false;
        };
        let runs = runs_on(Event::PreTool, all, position_of_last_reply(all));
        let mut reasons = runs.filter_map(|run| run.said(Answer::Deny));
        reasons.any(|why| !why.is_empty() && sent.results.values().any(|text| text.contains(why)))
    })
}

/// Whether a subagent has sent a request in this turn.
pub(super) fn has_subagent_started(all: &[Moment]) -> bool {
    let entries = all.iter().rev().map(|moment| &moment.entry);
    let mut turn = entries.take_while(|entry| !matches!(entry, Entry::Prompt(_)));
    turn.any(|entry| matches!(entry, Entry::Request(sent) if sent.subagent))
}

/// Waits until a subagent's stop hooks have let it end.
pub(super) async fn let_subagent_end(timeline: &Timeline) {
    loop {
        let since = last_reply(timeline);
        let runs = await_runs(timeline, Event::SubagentStop, since).await;
        let has_replied = |all: &[Moment]| position_of_last_reply(all) > since;
        if runs.iter().all(|run| run.said(Answer::ContinueTurn).is_none())
            || timeout(PATIENCE, timeline.wait_until(has_replied)).await.is_err()
        {
            return;
        }
    }
}

/// The runs on an event from a place in the timeline on, once they have ended.
async fn await_runs(timeline: &Timeline, event: Event, since: usize) -> Vec<HookRun> {
    let has_started = |all: &[Moment]| runs_on(event, all, since).next().is_some();
    let has_ended = |all: &[Moment]| runs_on(event, all, since).all(|run| !run.is_running());
    // A hook that is missing or unfinished shows in the evidence.
    if timeout(START_PATIENCE, timeline.wait_until(has_started)).await.is_ok() {
        let _ = timeout(RUN_PATIENCE, timeline.wait_until(has_ended)).await;
    }
    timeline.read(|all| runs_on(event, all, since).cloned().collect())
}

fn runs_on(event: Event, all: &[Moment], since: usize) -> impl Iterator<Item = &HookRun> {
    all.iter().skip(since).filter_map(move |moment| match &moment.entry {
        Entry::Hook(run) if run.is_on(event) && !run.is_in_background() => Some(&**run),
        _ => None,
    })
}

fn last_reply(timeline: &Timeline) -> usize {
    timeline.read(position_of_last_reply)
}

fn position_of_last_reply(all: &[Moment]) -> usize {
    all.iter().rposition(|moment| matches!(moment.entry, Entry::Reply { .. })).unwrap_or(0)
}
