//! The end of a stream, however much is written to it.

use std::sync::{Arc, Mutex, PoisonError};

const LIMIT: usize = 4096;

#[derive(Debug, Clone, Default)]
pub(crate) struct Tail(Arc<Mutex<Vec<u8>>>);

impl Tail {
    pub fn push(&self, bytes: &[u8]) {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.extend_from_slice(&bytes[bytes.len().saturating_sub(LIMIT)..]);
        let excess = kept.len().saturating_sub(LIMIT);
        kept.drain(..excess);
    }

    pub fn text(&self) -> String {
        let kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        String::from_utf8_lossy(&kept).trim().to_owned()
    }
}
