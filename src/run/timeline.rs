//! The one timeline of a case, and the journal through which hooks write to it.
//!
//! Hooks append lines to `events`: `start KEY ID` once their input is saved as `KEY.in`, and
//! `note KEY WORD`. Every other entry first takes in the lines that are waiting, so that the order
//! is the order of causes however late this process is scheduled.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use nix::sys::stat::Mode;
use tokio::net::unix::pipe;
use tokio::sync::watch;

use super::bind::Bindings;
use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::contract::{Entry, Hook, HookRun, Moment};

/// More entries than any case makes. An engine that floods its output is cut off here.
const ENTRY_LIMIT: usize = 5000;
/// How many starts of hooks make a turn endless.
const HOOK_CAP: usize = 500;

#[derive(Debug)]
pub(super) struct Timeline {
    began: Instant,
    moments: watch::Sender<Vec<Moment>>,
    overflowed: AtomicBool,
    journal: Option<Journal>,
}

#[derive(Debug)]
struct Journal {
    folder: PathBuf,
    bindings: Bindings,
    fifo: File,
    /// The same FIFO, for its readiness alone.
    bell: pipe::Receiver,
    unfinished_line: Mutex<Vec<u8>>,
}

pub(super) fn make_fifo(path: &Path) -> io::Result<()> {
    Ok(nix::unistd::mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?)
}

impl Journal {
    fn open(folder: &Path, bindings: &Bindings) -> io::Result<Self> {
        let path = folder.join("events");
        make_fifo(&path)?;
        // As a writer too, so that the FIFO does not end whenever a hook does.
        let fifo = File::options()
            .read(true)
            .write(true)
            .custom_flags(nix::libc::O_NONBLOCK)
            .open(path)?;
        Ok(Self {
            folder: folder.to_owned(),
            bindings: bindings.clone(),
            bell: pipe::Receiver::from_file(fifo.try_clone()?)?,
            fifo,
            unfinished_line: Mutex::default(),
        })
    }
}

impl Timeline {
    pub fn open(folder: Option<&Path>, bindings: &Bindings) -> io::Result<Self> {
        Ok(Self {
            began: Instant::now(),
            moments: watch::Sender::default(),
            overflowed: AtomicBool::new(false),
            journal: folder.map(|folder| Journal::open(folder, bindings)).transpose()?,
        })
    }

    pub fn now(&self) -> f64 {
        self.began.elapsed().as_secs_f64()
    }

    pub fn journal_folder(&self) -> Option<&Path> {
        self.journal.as_ref().map(|journal| journal.folder.as_path())
    }

    /// Whether an entry was dropped for want of room.
    pub fn overflowed(&self) -> bool {
        self.overflowed.load(Ordering::Relaxed)
    }

    pub fn record(&self, entry: Entry) {
        self.take_in();
        self.push(entry);
    }

    /// Changes the record of a hook's run, of which more is known now.
    pub fn amend(&self, key: &str, change: impl FnOnce(&mut HookRun)) {
        self.moments.send_modify(|moments| {
            let run = moments.iter_mut().rev().find_map(|moment| match &mut moment.entry {
                Entry::Hook(run) if run.key == key => Some(&mut **run),
                _ => None,
            });
            run.map(change);
        });
    }

    fn push(&self, entry: Entry) {
        tracing::debug!("{}", super::result::in_words(&entry));
        self.moments.send_modify(|moments| {
            let chatter = matches!(entry, Entry::Notice(_) | Entry::Note { .. });
            if moments.len() < ENTRY_LIMIT || (!chatter && moments.len() < 2 * ENTRY_LIMIT) {
                moments.push(Moment { at: self.now(), entry });
            } else {
                self.overflowed.store(true, Ordering::Relaxed);
            }
        });
    }

    fn take_in(&self) {
        let Some(journal) = &self.journal else { return };
        let mut pending = journal.unfinished_line.lock().unwrap_or_else(PoisonError::into_inner);
        // The read ends with `WouldBlock`, and keeps what it got before that.
        let _ = (&journal.fifo).take(1 << 20).read_to_end(&mut pending);
        let whole = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        for line in String::from_utf8_lossy(pending.drain(..whole).as_slice()).lines() {
            read_entry(line, &journal.folder, &journal.bindings)
                .into_iter()
                .for_each(|entry| self.push(entry));
        }
    }

    /// Takes in the hooks' lines as they come. It never returns.
    pub async fn follow(&self) -> std::convert::Infallible {
        while let Some(journal) = &self.journal
            && journal.bell.readable().await.is_ok()
        {
            // This clears the readiness, ahead of the read, so that no line is missed.
            let _ = journal.bell.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()));
            self.take_in();
        }
        std::future::pending().await
    }

    /// Waits for an entry, which may have come already.
    pub async fn wait_for(&self, wanted: impl Fn(&Entry) -> bool) {
        // The sender is `self`, so the channel cannot close.
        let _ = self
            .moments
            .subscribe()
            .wait_for(|all| all.iter().any(|moment| wanted(&moment.entry)))
            .await;
    }

    /// Waits until the timeline as a whole is in some state.
    pub async fn wait_until(&self, holds: impl Fn(&[Moment]) -> bool) {
        // The sender is `self`, so the channel cannot close.
        let _ = self.moments.subscribe().wait_for(|all| holds(all)).await;
    }

    /// Completes once hooks have started more often in one turn than any case has cause for.
    pub async fn overrun(&self) {
        // The sender is `self`, so the channel cannot close.
        let _ = self.moments.subscribe().wait_for(|all| starts_in_last_turn(all) > HOOK_CAP).await;
    }

    pub fn read<T>(&self, read: impl FnOnce(&[Moment]) -> T) -> T {
        self.take_in();
        read(&self.moments.borrow())
    }

    pub fn finish(&self) -> Vec<Moment> {
        self.take_in();
        let mut moments = self.moments.send_replace(Vec::new());
        if let Some(journal) = &self.journal {
            // In a kept sandbox, a hook that is run by hand must not block on the FIFO.
            let _ = fs::remove_file(journal.folder.join("events"));
            for moment in &mut moments {
                if let Entry::Hook(run) = &mut moment.entry {
                    run.answer = read_text(&journal.folder, &run.key, "out");
                }
            }
        }
        moments
    }
}

fn starts_in_last_turn(moments: &[Moment]) -> usize {
    let entries = moments.iter().rev().map(|moment| &moment.entry);
    let turn = entries.take_while(|entry| !matches!(entry, Entry::Prompt(_)));
    turn.filter(|entry| matches!(entry, Entry::Hook(_))).count()
}

fn read_part(folder: &Path, key: &str, part: &str) -> io::Result<Vec<u8>> {
    read_bounded(&folder.join(format!("{key}.{part}")), FILE_LIMIT)
}

fn read_text(folder: &Path, key: &str, part: &str) -> String {
    // A hook that says nothing writes no file.
    String::from_utf8_lossy(&read_part(folder, key, part).unwrap_or_default()).trim_end().to_owned()
}

/// What one line of a journal stands for.
pub(crate) fn read_entry(line: &str, folder: &Path, bindings: &Bindings) -> Option<Entry> {
    let (kind, rest) = line.split_once(' ')?;
    let (key, rest) = rest.split_once(' ')?;
    if kind == "note" {
        return Some(Entry::Note { key: key.to_owned(), word: rest.to_owned() });
    }
    let binding = bindings.get(rest).filter(|_| kind == "start")?;
    let (stdin, input_unseen) = match read_part(folder, key, "in") {
        Ok(stdin) => (binding.dialect.without_history(&binding.event, stdin), false),
        Err(_) => (Vec::new(), true),
    };
    if binding.dialect.is_excepted(&binding.event, &stdin) {
        return None;
    }
    let (mut fields, flaws) = binding.dialect.decode(&binding.event, &stdin);
    let surroundings = read_text(folder, key, "env");
    let mut lines = surroundings.lines();
    fields.extend(lines.next().map(|pwd| ("pwd".to_owned(), pwd.into())));
    Some(Entry::Hook(Box::new(HookRun {
        hook: Hook::id_in(rest).to_owned(),
        event: binding.event.clone(),
        key: key.to_owned(),
        stdin: String::from_utf8_lossy(&stdin).into_owned(),
        input_unseen,
        fields,
        flaws,
        environment: lines
            .filter_map(|line| line.split_once('='))
            .map(|(n, v)| (n.into(), v.into()))
            .collect(),
        answer: read_text(folder, key, "out"),
        ..HookRun::default()
    })))
}
