//! Takes an engine through the turns of a staged case.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::unconstrained;

use super::controls::Controls;
use super::interventions;
use super::probe::Probe;
use super::scene::{LIFETIME, Scene};
use super::scripted_model::ScriptedModel;
use super::scripted_user::ScriptedUser;
use super::services;
use super::setup;
use super::stalls::Stalls;
use super::test_turn;
use super::timeline::Timeline;
use crate::contract::{
    Ending, Entry, Event, Evidence, Feature, Hook, Mode, Restart, SessionEvent, Turn,
};
use crate::engine::{
    Engine, EngineError, Exit, Launch, Session, SessionId, Trust, Unreadable, User,
};
use crate::model::Model;
use crate::sandbox::Tail;
use crate::sandbox::process::Group;

const FAILURE_HOOK_PATIENCE: Duration = Duration::from_secs(3);

/// Plays a staged case once. The engine may make no progress for `allowance`.
pub(super) async fn play(
    engine: Arc<dyn Engine>,
    scene: Scene,
    timeline: Arc<Timeline>,
    probe: Arc<dyn Probe>,
    allowance: Duration,
) -> Evidence {
    if let Err(cause) = interventions::prepare(&scene) {
        return Evidence::aborted(format!("could not open the journal: {cause}"));
    }
    let limit = allowance + Duration::from_secs((2 * LIFETIME * scene.stretch).into());
    let setup = setup::describe(&scene, &engine.describe().dialect);
    let controls = Arc::new(Controls::new(scene, timeline));
    let model = Arc::new(ScriptedModel::new(controls.clone(), probe.clone(), &engine.describe()));
    let run = CaseRun {
        engine,
        controls,
        model,
        probe,
        stderr: Tail::default(),
        limit,
        mode: OnceLock::new(),
        services: OnceLock::new(),
    };
    let (controls, timeline) = (&run.controls, &run.controls.timeline);
    let stalls = Stalls::new(timeline.now());
    let ending = tokio::select! {
        biased;
        never = stalls.watch() => match never {},
        ending = controls.cut_short() => ending,
        () = timeline.overrun() => Ending::HookCap,
        played = AssertUnwindSafe(run.play_turns()).catch_unwind() => match played {
            Ok(result) => result.err().unwrap_or(Ending::Completed),
            Err(_) => Ending::Crashed("it panicked".into()),
        },
        never = timeline.follow() => match never {},
    };
    // An engine in this process can finish in the very poll in which the run was stopped.
    let ending = unconstrained(controls.cut_short()).now_or_never().unwrap_or(ending);
    tracing::debug!(?ending, "the case has ended");
    let (stalls, stderr) = (stalls.finish(), run.stderr.text());
    let mode = run.mode.get().copied().unwrap_or_default();
    let mut evidence = Evidence { ending, stalls, stderr, setup, mode, ..run.model.evidence() };
    let ended_turn = super::ended_turn::obstacle(&controls.scene.bindings, &evidence);
    evidence.obstacle = evidence.obstacle.or(ended_turn);
    run.probe.finish(&controls.scene, &mut evidence);
    evidence
}

/// Tells our own trouble and the engine's crash from an engine that chose to give up.
fn ending_after(cause: EngineError) -> Ending {
    let panicked = cause.downcast_ref().is_some_and(tokio::task::JoinError::is_panic);
    if cause.is::<Unreadable>() || crate::sandbox::is_exhaustion(cause.as_ref()) {
        Ending::Aborted(cause.to_string())
    } else if panicked || cause.downcast_ref().is_some_and(Exit::is_crash) {
        Ending::Crashed(cause.to_string())
    } else {
        Ending::Exited(cause.to_string())
    }
}

fn aborted(cause: impl ToString) -> Ending {
    Ending::Aborted(cause.to_string())
}

fn is_progress(entry: &Entry) -> bool {
    matches!(entry, Entry::Reply { .. } | Entry::Hook(_) | Entry::Answer(_))
}

/// One play of one case.
struct CaseRun {
    engine: Arc<dyn Engine>,
    controls: Arc<Controls>,
    model: Arc<ScriptedModel>,
    probe: Arc<dyn Probe>,
    stderr: Tail,
    limit: Duration,
    /// Settled at the first start.
    mode: OnceLock<Mode>,
    /// They end with this.
    services: OnceLock<Vec<Group>>,
}

impl CaseRun {
    async fn play_turns(&self) -> Result<(), Ending> {
        let case = &self.controls.scene.case;
        let trust = if case.untrusted { Trust::AsStored } else { Trust::Grant };
        let id = case.session_id.clone().map_or(SessionId::New, SessionId::Assigned);
        // Hooks of the session's start already see the first turn's files.
        if let Some(first) = case.turns.first() {
            self.prepare(first).await?;
        }
        let servers = services::start(&self.controls.scene).await.map_err(aborted)?;
        self.services.get_or_init(|| servers);
        let mut session = self.start(id, trust).await?;
        let mut outcome = Ok(());
        for (index, turn) in case.turns.iter().enumerate() {
            if index > 0 {
                self.prepare(turn).await?;
            }
            if let Some(restart) = turn.restart {
                self.in_time(session.stop()).await?;
                interventions::perform(&self.controls, &turn.before).await;
                let (id, what) = match restart {
                    Restart::New => (SessionId::New, "starts the engine again"),
                    Restart::Resume => (SessionId::Resume, "resumes the session"),
                };
                self.controls.timeline.record(Entry::Intervention(what.into()));
                session = self.start(id, Trust::AsStored).await?;
            } else {
                interventions::perform(&self.controls, &turn.before).await;
            }
            if let Some(event) = &turn.scene.event {
                self.bring_about(event, session.as_mut()).await?;
            }
            match self.take_turn(session.as_mut(), turn).await {
                Err(refusal @ Ending::Exited(_)) if case.may_refuse => {
                    self.await_failure_hook().await;
                    outcome = Err(refusal);
                }
                other => other?,
            }
            interventions::perform(&self.controls, &turn.after).await;
        }
        self.in_time(session.stop()).await.and(outcome)
    }

    /// A resume has happened by now, and an emulation fires a named event ahead of the prompt.
    async fn bring_about(
        &self,
        event: &SessionEvent,
        session: &mut dyn Session,
    ) -> Result<(), Ending> {
        if let SessionEvent::Named { name, .. } = event {
            self.controls.timeline.record(Entry::Intervention(format!("fires {name}")));
        }
        let Some(feature) = event.command() else { return Ok(()) };
        let prompt = self.engine.describe().dialect.spec.commands.get(&feature).cloned();
        match self.take_turn(session, &Turn { prompt, ..Turn::default() }).await {
            // An agent may report a command that a hook has blocked as an error.
            Err(Ending::Exited(_)) => Ok(()),
            other => other,
        }
    }

    /// A user's test that leaves the mode open gets one in which all of its hooks fire.
    fn pick_mode(&self, launch: &Launch) -> Mode {
        let case = &self.controls.scene.case;
        let is_open = case.user_project.as_ref().is_some_and(|project| project.picks_mode)
            && case.turns.iter().any(|turn| !turn.calls.is_empty());
        let asks = is_open
            && self.probe.has_permission_hooks(launch)
            && self.engine.describe().has(Feature::Approvals);
        if asks { Mode::Ask } else { case.mode }
    }

    /// An engine may not wait for the hook of a failed turn, and end it with the session.
    async fn await_failure_hook(&self) {
        let hooks = &self.controls.scene.case.hooks;
        if !hooks.iter().any(|hook| hook.on == Event::TurnFailure) {
            return;
        }
        let ends_turn = |hook: &&Hook| [Event::Stop, Event::TurnFailure].contains(&hook.on);
        let ids: Vec<_> = hooks.iter().filter(ends_turn).map(Hook::id).collect();
        let is_awaited =
            |entry: &Entry| matches!(entry, Entry::Hook(run) if ids.contains(&run.hook));
        let started = self.controls.timeline.wait_for(is_awaited);
        // If none comes, the case's own checks say so.
        let _ = tokio::time::timeout(FAILURE_HOOK_PATIENCE, started).await;
    }

    /// Puts a turn's files in place.
    async fn prepare(&self, turn: &Turn) -> Result<(), Ending> {
        let scene = &self.controls.scene;
        if scene.case.user_project.is_none() {
            return self.probe.begin_turn(scene, turn).map_err(aborted);
        }
        scene.write(&turn.files).map_err(aborted)?;
        test_turn::prepare(scene, turn).await.map_err(aborted)?;
        self.probe.begin_turn(scene, turn).map_err(aborted)?;
        // A user's test is about its last turn alone.
        self.model.note_files();
        Ok(())
    }

    async fn take_turn(&self, session: &mut dyn Session, turn: &Turn) -> Result<(), Ending> {
        let prompt = self.model.begin(turn);
        let reactions = turn.on_note.iter().map(|(wanted, interventions)| async move {
            self.controls
                .timeline
                .wait_for(|e| matches!(e, Entry::Note { word, .. } if word == wanted))
                .await;
            interventions::perform(&self.controls, interventions).await;
        });
        let react = async {
            futures_util::future::join_all(reactions).await;
            std::future::pending().await
        };
        let outcome = tokio::select! {
            outcome = self.in_time(session.prompt(prompt)) => outcome,
            never = react => never,
        };
        self.model.end_turn();
        outcome
    }

    async fn start(&self, session: SessionId, trust: Trust) -> Result<Box<dyn Session>, Ending> {
        let scene = &self.controls.scene;
        let case = &scene.case;
        let mut launch = Launch {
            project: scene.project.clone(),
            cwd: scene.start_folder(),
            home: scene.home.clone(),
            env: scene.env.clone(),
            model: Model {
                script: self.model.clone(),
                key: format!("dummy-key-{}", scene.token()),
            },
            user: User(Arc::new(ScriptedUser(self.controls.clone(), self.probe.clone()))),
            mode: case.mode,
            deny_rules: case.deny_rules.clone(),
            trust,
            hook_dirs: case.hook_dirs.iter().map(|dir| scene.project.join(dir)).collect(),
            plugins: scene.plugins.clone(),
            system: scene.system.clone(),
            mcp_servers: scene.mcp_servers.clone(),
            session,
            stderr: self.stderr.clone(),
            is_fixture: case.user_project.is_none(),
        };
        launch.mode = *self.mode.get_or_init(|| self.pick_mode(&launch));
        self.in_time(self.engine.start(launch)).await
    }

    /// Completes once the engine has made no progress for the limit. On a loaded machine an engine
    /// is slow, but it goes on calling the model and starting hooks.
    async fn stalled(&self) {
        let timeline = &self.controls.timeline;
        let mut left = self.limit;
        while !left.is_zero() {
            tokio::time::sleep(left).await;
            let last =
                timeline.read(|all| all.iter().rfind(|m| is_progress(&m.entry)).map(|m| m.at));
            left = self
                .limit
                .saturating_sub(Duration::from_secs_f64(timeline.now() - last.unwrap_or(0.0)));
        }
    }

    async fn in_time<T>(
        &self,
        step: impl Future<Output = Result<T, EngineError>>,
    ) -> Result<T, Ending> {
        let finished = tokio::select! {
            biased;
            finished = step => finished,
            () = self.stalled() => return Err(Ending::OutOfTime),
        };
        finished.map_err(ending_after)
    }
}
