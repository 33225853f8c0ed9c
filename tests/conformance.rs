//! The whole contract on the reference engine: one trial per case and dialect.

use hookproof::libtest_mimic::{Arguments, run};
use hookproof::{Dialect, Reference, trials};

fn main() {
    let mut arguments = Arguments::from_args();
    // Many cases wait on a timeout, so more threads than cores pay off.
    arguments.test_threads.get_or_insert(16);
    let dialects = ["cursor", "claude-code"].map(|name| Dialect::builtin(name).unwrap());
    run(&arguments, dialects.into_iter().map(Reference::new).flat_map(trials).collect()).exit();
}
