//! A web site on loopback, which records each request in the timeline, and is the server of the
//! case's HTTP hooks.

use std::collections::BTreeMap;
use std::io;
use std::net::Ipv4Addr;
use std::pin::pin;
use std::sync::Arc;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::routes;
use super::timeline::Timeline;
use crate::contract::template::Values;
use crate::contract::{Case, Entry};
use crate::sandbox::process::Output;

/// The most that is read of a request.
const REQUEST_LIMIT: u64 = 16 << 20;

pub(super) struct Site(TcpListener);

impl Site {
    /// Opens a port, if the case has any use for one.
    pub async fn open_for(case: &Case) -> io::Result<Option<Self>> {
        if !case.placeholders().contains("site") {
            return Ok(None);
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        // A port opens even where loopback is down, and the engine would then get the blame.
        if let Err(error) = TcpStream::connect(listener.local_addr()?).await {
            let cause = format!("the case's site on loopback cannot be reached: {error}");
            return Err(io::Error::new(error.kind(), cause));
        }
        Ok(Some(Self(listener)))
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
    let mut reader = BufReader::new(reader.take(REQUEST_LIMIT));
    // A client that tries TLS waits for an answer and never sends a line, so it is turned away.
    if !reader.fill_buf().await?.first().is_some_and(u8::is_ascii_uppercase) {
        tracing::debug!("the site got a connection that does not speak plain HTTP");
        return Ok(());
    }
    let mut line = String::new();
    reader.read_line(&mut line).await?;
    let Some(path) = line.split(' ').nth(1) else { return Ok(()) };
    timeline.record(Entry::Served(path.to_owned()));
    // Closing with the request unread would reset the connection, and lose the page.
    let mut headers = read_headers(&mut reader).await?;
    let body = read_body(&mut reader, &headers).await?;
    let ran = match timeline.journal_folder().zip(path.strip_prefix('/')) {
        Some((journal, name)) => routes::run(journal, name, &body, headers.remove("x-proof")).await,
        None => None,
    };
    let reply = match ran {
        Some(output) => hook_reply(&output?),
        None => response("200 OK", "text/plain", b"A page.\n"),
    };
    writer.write_all(&reply).await
}

/// The headers, by their names in lower case.
async fn read_headers(
    reader: &mut (impl AsyncBufRead + Unpin),
) -> io::Result<BTreeMap<String, String>> {
    let mut headers = BTreeMap::new();
    loop {
        let mut line = String::new();
        reader.read_line(&mut line).await?;
        let Some((name, value)) = line.split_once(':') else { return Ok(headers) };
        headers.insert(name.to_lowercase(), value.trim().to_owned());
    }
}

async fn read_body(
    reader: &mut (impl AsyncBufRead + Unpin),
    headers: &BTreeMap<String, String>,
) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    if let Some(length) = headers.get("content-length") {
        reader.take(length.parse().map_err(io::Error::other)?).read_to_end(&mut body).await?;
    } else if headers.contains_key("transfer-encoding") {
        // Each chunk stands between a line with its size and an empty line. The last has no bytes.
        let mut size = u64::MAX;
        while size > 0 {
            let mut line = String::new();
            reader.read_line(&mut line).await?;
            size = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
            (&mut *reader).take(size).read_to_end(&mut body).await?;
            reader.read_line(&mut line).await?;
        }
    }
    Ok(body)
}

/// A script that exits with 0 is a 200, and with another code a 500. One that a signal has ended
/// is a server that hangs up.
fn hook_reply(output: &Output) -> Vec<u8> {
    match output.status.and_then(|status| status.code()) {
        Some(0) => response("200 OK", "application/json", &output.stdout),
        Some(_) => response("500 Internal Server Error", "application/json", &output.stdout),
        None => Vec::new(),
    }
}

fn response(status: &str, kind: &str, body: &[u8]) -> Vec<u8> {
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    [head.as_bytes(), body].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_body_is_read_by_its_length_or_in_chunks() {
        for request in [
            "Content-Length: 5\r\n\r\nwhole, and more",
            "Transfer-Encoding: chunked\r\n\r\n2\r\nwh\r\n3\r\nole\r\n0\r\n\r\n",
        ] {
            let mut reader = request.as_bytes();
            let headers = read_headers(&mut reader).await.unwrap();
            assert_eq!(read_body(&mut reader, &headers).await.unwrap(), b"whole");
        }
    }
}
