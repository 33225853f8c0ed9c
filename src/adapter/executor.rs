//! Lets code that is not `async` wait for a future.

use std::cell::OnceCell;
use std::io;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::LocalSet;

/// A vendor's code gets as much as a program's main thread has.
pub(super) const STACK_SIZE: usize = 8 << 20;

thread_local! {
    /// It lasts as long as its thread, so that what one future has opened serves the next.
    static EXECUTOR: OnceCell<(LocalSet, Runtime)> = const { OnceCell::new() };
}

/// Waits for a future, such as [`Model::reply`](crate::Model::reply), in a
/// [`BlockingEngine`](crate::BlockingEngine) or a [`Dispatcher`](crate::Dispatcher).
///
/// The future need not be `Send`, and may use tokio's timers, processes, sockets and `spawn_local`.
///
/// # Panics
///
/// In `async` code, which has `.await` for this.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    prepare().expect("the system has no room for another runtime");
    EXECUTOR.with(|executor| {
        let (local, runtime) = executor.get().expect("it has just been prepared");
        local.block_on(runtime, future)
    })
}

/// Gives this thread its runtime, if it has none yet.
pub(super) fn prepare() -> io::Result<Handle> {
    EXECUTOR.with(|executor| {
        let (_, runtime) = match executor.get() {
            Some(existing) => existing,
            None => {
                let runtime = runtime()?;
                executor.get_or_init(|| (LocalSet::new(), runtime))
            }
        };
        Ok(runtime.handle().clone())
    })
}

/// A runtime for one engine. Its worker keeps spawned tasks going while the engine blocks.
pub(super) fn runtime() -> io::Result<Runtime> {
    Builder::new_multi_thread().worker_threads(1).thread_stack_size(STACK_SIZE).enable_all().build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_thread_can_wait_and_can_end_with_a_task_left_over() {
        let thread = std::thread::spawn(|| {
            let task = block_on(async {
                tokio::task::spawn_local(std::future::pending::<()>());
                Some(tokio::task::spawn_local(async { *std::rc::Rc::new(7) }))
            });
            block_on(task.unwrap()).unwrap()
        });
        assert_eq!(thread.join().unwrap(), 7);
    }
}
