//! A web site on loopback, which records each request for a page in the timeline.

use std::io;
use std::net::Ipv4Addr;
use std::pin::pin;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::timeline::Timeline;
use crate::contract::template::Values;
use crate::contract::{Case, Entry};

/// The most that is read of a request.
const HEAD_LIMIT: u64 = 64 << 10;

const PAGE: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 8\r\n\
                    Connection: close\r\n\r\nA page.\n";

pub(super) struct Site(TcpListener);

impl Site {
    /// Opens a port, if the case has any use for one.
    pub async fn open_for(case: &Case) -> io::Result<Option<Self>> {
        if !case.placeholders().contains("site") {
            return Ok(None);
        }
        Ok(Some(Self(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?)))
    }

    /// The value of `{site}`.
    pub fn values(&self) -> io::Result<Values> {
        Ok(Values::from([("site".into(), format!("http://{}", self.0.local_addr()?).into())]))
    }

    /// Answers requests until `work` is done. It fails if a request may have been missed.
    pub async fn serve_during<T>(
        self,
        work: impl Future<Output = T>,
        timeline: Arc<Timeline>,
    ) -> io::Result<T> {
        let (mut work, mut connections) = (pin!(work), JoinSet::new());
        loop {
            tokio::select! {
                done = &mut work => return Ok(done),
                accepted = self.0.accept() => {
                    connections.spawn(answer(accepted?.0, timeline.clone()));
                }
            }
        }
    }
}

/// An error here is a client that has hung up, which leaves nothing to do.
async fn answer(mut stream: TcpStream, timeline: Arc<Timeline>) -> io::Result<()> {
    let (reader, mut writer) = stream.split();
    let mut lines = BufReader::new(reader.take(HEAD_LIMIT));
    // A client that tries TLS waits for an answer and never sends a line, so it is turned away.
    if !lines.fill_buf().await?.first().is_some_and(u8::is_ascii_uppercase) {
        tracing::debug!("the site got a connection that does not speak plain HTTP");
        return Ok(());
    }
    let mut line = String::new();
    lines.read_line(&mut line).await?;
    let Some(path) = line.split(' ').nth(1) else { return Ok(()) };
    timeline.record(Entry::Served(path.to_owned()));
    // Closing with headers unread would reset the connection, and lose the page.
    while !line.trim_end().is_empty() {
        line.clear();
        lines.read_line(&mut line).await?;
    }
    writer.write_all(PAGE.as_bytes()).await
}
