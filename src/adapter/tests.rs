//! Engines that deadlock. The other kinds are tried through the public API, in `tests/harness`.

use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;

use super::{Blocking, BlockingEngine, Isolated};
use crate::contract::{Ending, Suite};
use crate::engine::{Description, Engine, EngineError, Launch, Prompt, Session};
use crate::run::{Here, Play, Settings};
use crate::{Dialect, judge};

/// Blocks its thread in each prompt, until the test is over.
#[derive(Clone)]
struct Stuck(Arc<Mutex<Receiver<()>>>);

impl Stuck {
    fn description() -> Description {
        Description::new("stuck", "1", Dialect::builtin("cursor").unwrap())
    }

    fn block(&self) -> Result<(), EngineError> {
        Ok(self.0.lock().unwrap().recv()?)
    }
}

#[async_trait]
impl Engine for Stuck {
    fn describe(&self) -> Description {
        Self::description()
    }

    async fn start(&self, _: Launch) -> Result<Box<dyn Session>, EngineError> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl Session for Stuck {
    async fn prompt(&mut self, _: Prompt) -> Result<(), EngineError> {
        self.block()
    }

    async fn stop(self: Box<Self>) -> Result<(), EngineError> {
        Ok(())
    }
}

impl BlockingEngine for Stuck {
    type Session = ();

    fn describe(&self) -> Description {
        Self::description()
    }

    fn start(&self, _: Launch) -> Result<(), EngineError> {
        Ok(())
    }

    fn prompt(&self, (): &mut (), _: Prompt) -> Result<(), EngineError> {
        self.block()
    }
}

/// On a runtime of one thread, which would hang with the engine if that ran there.
#[tokio::test]
async fn an_engine_that_deadlocks_runs_out_of_time_and_is_blamed() {
    let (_release, released) = channel();
    let stuck = Stuck(Arc::new(Mutex::new(released)));
    let suite = Suite::builtin_only("deny.blocks-shell");
    let case = &suite.clauses[0].cases[0];
    let settings = &Settings { allowance: Duration::from_millis(200), ..Settings::default() };
    for engine in [Isolated::new(stuck.clone()).guest().unwrap(), Arc::new(Blocking::new(stuck))] {
        // With no stretch, the deadline is the allowance alone.
        let evidence =
            Here { engine: &engine, scripts: &suite.scripts, settings }.once(case, 0).await;
        assert_eq!(evidence.ending, Ending::OutOfTime);
        assert!(judge::judge(case, &evidence).message.ends_with("the engine ran out of time"));
        assert!(!std::path::Path::new(evidence.sandbox().unwrap()).exists());
    }
}
