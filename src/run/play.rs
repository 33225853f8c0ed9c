//! Takes an engine through the turns of a staged case.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::unconstrained;

use super::bind::Bindings;
use super::director::Director;
use super::stalls::Stalls;
use super::{aborted, interventions};
use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::contract::template::{self, Values};
use crate::contract::{Case, Check, Ending, Entry, Evidence, FileState, Restart, Turn};
use crate::engine::{
    Engine, EngineError, Exit, Launch, McpServer, Session, SessionId, Trust, Unreadable, User,
};
use crate::model::Model;
use crate::sandbox::Tail;

/// How many seconds a fixture's process lives if nothing ends it.
pub(super) const LIFETIME: u32 = 12;

/// A case whose files are in place.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scene {
    /// With its placeholders filled in.
    pub case: Case,
    pub values: Values,
    pub project: PathBuf,
    pub home: PathBuf,
    pub env: BTreeMap<String, String>,
    /// The folder that fixture hooks write to. Other hooks have none.
    pub journal: Option<PathBuf>,
    pub bindings: Bindings,
    pub config: Option<ProjectConfig>,
    pub mcp_servers: Vec<McpServer>,
    pub stretch: u32,
}

/// The project's config file, as staged and as the case later edits it.
#[derive(Debug, Clone)]
pub(crate) struct ProjectConfig {
    pub path: PathBuf,
    pub original: String,
    pub edited: String,
}

impl Scene {
    /// The random part of this run's markers.
    pub fn token(&self) -> String {
        self.values.get("token").map(template::as_text).unwrap_or_default()
    }

    /// The files that the case's checks name, as they are now.
    pub fn files(&self) -> BTreeMap<String, FileState> {
        let names = self.case.checks().filter_map(|check| match check {
            Check::File(check) => Some(&check.file),
            Check::Hook(check) => check.equals_file.as_ref(),
            _ => None,
        });
        names
            .filter_map(|name| Some((name.clone(), file_state(&self.project.join(name))?)))
            .collect()
    }
}

/// What is at a path, or nothing if the system says that nothing is.
fn file_state(path: &Path) -> Option<FileState> {
    match path.symlink_metadata() {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            None
        }
        Err(cause) => Some(FileState::Hidden(cause.to_string())),
        Ok(_) => Some(match read_bounded(path, FILE_LIMIT) {
            Ok(content) => FileState::of(&content),
            Err(cause) => FileState::Unreadable(cause.to_string()),
        }),
    }
}

pub(crate) async fn play(engine: Arc<dyn Engine>, scene: Scene, allowance: Duration) -> Evidence {
    let limit = allowance + Duration::from_secs((2 * LIFETIME * scene.stretch).into());
    let director = match Director::new(scene, &engine.describe()) {
        Ok(director) => Arc::new(director),
        Err(cause) => return aborted(format!("could not open the journal: {cause}")),
    };
    let performance =
        Performance { engine, director: director.clone(), stderr: Tail::default(), limit };
    let stalls = Stalls::new(director.timeline.now());
    let ending = tokio::select! {
        biased;
        never = stalls.watch() => match never {},
        ending = director.cut_short() => ending,
        () = director.timeline.overrun() => Ending::HookCap,
        played = AssertUnwindSafe(performance.play_turns()).catch_unwind() => match played {
            Ok(result) => result.err().unwrap_or_default(),
            Err(_) => Ending::Crashed("it panicked".into()),
        },
        never = director.timeline.follow() => match never {},
    };
    // An engine in this process can finish in the very poll in which the run was stopped.
    let ending = unconstrained(director.cut_short()).now_or_never().unwrap_or(ending);
    Evidence {
        ending,
        stalls: stalls.finish(),
        stderr: performance.stderr.text(),
        ..director.evidence()
    }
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

struct Performance {
    engine: Arc<dyn Engine>,
    director: Arc<Director>,
    stderr: Tail,
    limit: Duration,
}

impl Performance {
    async fn play_turns(&self) -> Result<(), Ending> {
        let case = &self.director.scene.case;
        let trust = if case.untrusted { Trust::AsStored } else { Trust::Grant };
        let id = case.session_id.clone().map_or(SessionId::New, SessionId::Assigned);
        let mut session = self.start(id, trust).await?;
        let mut outcome = Ok(());
        for turn in &case.turns {
            if let Some(restart) = turn.restart {
                self.in_time(session.stop()).await?;
                interventions::perform(&self.director, &turn.before).await;
                let (id, what) = match restart {
                    Restart::New => (SessionId::New, "starts the engine again"),
                    Restart::Resume => (SessionId::Resume, "resumes the session"),
                };
                self.director.timeline.record(Entry::Intervention(what.into()));
                session = self.start(id, Trust::AsStored).await?;
            } else {
                interventions::perform(&self.director, &turn.before).await;
            }
            match self.take_turn(session.as_mut(), turn).await {
                Err(refusal @ Ending::Exited(_)) if case.may_refuse => outcome = Err(refusal),
                other => other?,
            }
            interventions::perform(&self.director, &turn.after).await;
        }
        self.in_time(session.stop()).await.and(outcome)
    }

    async fn take_turn(&self, session: &mut dyn Session, turn: &Turn) -> Result<(), Ending> {
        let prompt = self.director.begin(turn);
        let reactions = turn.on_note.iter().map(|(wanted, interventions)| async move {
            self.director
                .timeline
                .wait_for(|e| matches!(e, Entry::Note { word, .. } if word == wanted))
                .await;
            interventions::perform(&self.director, interventions).await;
        });
        let react = async {
            futures_util::future::join_all(reactions).await;
            std::future::pending().await
        };
        let outcome = tokio::select! {
            outcome = self.in_time(session.prompt(prompt)) => outcome,
            never = react => never,
        };
        self.director.end_turn();
        outcome
    }

    async fn start(&self, session: SessionId, trust: Trust) -> Result<Box<dyn Session>, Ending> {
        let scene = &self.director.scene;
        let case = &scene.case;
        let launch = Launch {
            project: scene.project.clone(),
            cwd: case
                .start_in
                .as_ref()
                .map_or_else(|| scene.project.clone(), |dir| scene.project.join(dir)),
            home: scene.home.clone(),
            env: scene.env.clone(),
            model: Model {
                script: self.director.clone(),
                key: format!("dummy-key-{}", scene.token()),
            },
            user: User(self.director.clone()),
            mode: case.mode,
            deny_rules: case.deny_rules.clone(),
            trust,
            hook_dirs: case.hook_dirs.iter().map(|dir| scene.project.join(dir)).collect(),
            mcp_servers: scene.mcp_servers.clone(),
            session,
            stderr: self.stderr.clone(),
        };
        self.in_time(self.engine.start(launch)).await
    }

    /// Completes once the engine has made no progress for the limit. On a loaded machine an engine
    /// is slow, but it goes on calling the model and starting hooks.
    async fn stalled(&self) {
        let timeline = &self.director.timeline;
        let progress = |entry: &Entry| {
            matches!(entry, Entry::Reply { .. } | Entry::Hook(_) | Entry::Answer(_))
        };
        let mut left = self.limit;
        while !left.is_zero() {
            tokio::time::sleep(left).await;
            let last = timeline.read(|all| all.iter().rfind(|m| progress(&m.entry)).map(|m| m.at));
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
