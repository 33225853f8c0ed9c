//! The handler of hooks that post their payload to a URL. It speaks only plain HTTP, and only to
//! this machine, which is all that a case needs.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use regex_lite::{Captures, Regex};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::handler::{Handler, RunRules, Setting, ended, send};
use crate::contract::template::{self, Values};
use crate::dispatch::occasion::Delivery;
use crate::sandbox::process::Output;

pub(super) struct Http;

impl Handler for Http {
    fn start(
        &self,
        delivery: Delivery,
        setting: &Setting,
        rules: &RunRules,
    ) -> BoxFuture<'static, io::Result<Output>> {
        let parts = &delivery.hook.configured.parts;
        let (url, headers) = (template::as_text(&parts["url"]), headers(parts, setting));
        let limit = rules.limits(delivery.hook, delivery.event).timeout;
        let request = post_within(limit, url, headers, delivery.payload.to_string());
        send(&delivery, setting, request.boxed())
    }
}

/// The entry's headers as lines. A variable that the entry does not allow becomes empty.
fn headers(parts: &Values, setting: &Setting) -> String {
    let allowed = parts.get("allowed").map_or(Vec::new(), template::strings);
    let variable = Regex::new(r"\$\{(\w+)\}|\$(\w+)").expect("the pattern is valid");
    let mut lines = String::new();
    for (name, value) in parts.get("headers").and_then(|h| h.as_object()).into_iter().flatten() {
        let value = template::as_text(value);
        let value = variable.replace_all(&value, |found: &Captures| {
            let name = found[0].trim_matches(['$', '{', '}']);
            setting.env.get(name).filter(|_| allowed.contains(&name)).map_or("", String::as_str)
        });
        lines += &format!("{name}: {value}").replace(['\r', '\n'], " ");
        lines += "\r\n";
    }
    lines
}

async fn post_within(
    limit: Duration,
    url: String,
    headers: String,
    body: String,
) -> io::Result<Output> {
    let posted = tokio::time::timeout(limit, post(&url, &headers, &body)).await;
    // An output with no status is one that ran out of time.
    posted.unwrap_or(Ok(Output::default()))
}

/// A status of 2xx counts as exit code 0 with a JSON body on stdout, and all else as exit code 1.
async fn post(url: &str, headers: &str, body: &str) -> io::Result<Output> {
    let (address, path) = on_loopback(url)
        .ok_or_else(|| io::Error::other(format!("`{url}` is no plain HTTP URL on loopback")))?;
    let mut stream = TcpStream::connect(address).await?;
    let request = format!(
        "POST /{path} HTTP/1.0\r\nHost: {address}\r\nContent-Type: application/json\r\n\
         Content-Length: {}\r\n{headers}\r\n{body}",
        body.len()
    );
    stream.write_all(request.as_bytes()).await?;
    let mut response = String::new();
    stream.read_to_string(&mut response).await?;
    Ok(match (response.split(' ').nth(1), response.split_once("\r\n\r\n")) {
        (Some(status), Some((_, body))) if status.starts_with('2') => {
            match body.trim().is_empty() || body.trim_start().starts_with('{') {
                true => ended(0, body, ""),
                false => ended(1, "", &format!("{url} answered with text that is not JSON")),
            }
        }
        (Some(status), _) => ended(1, "", &format!("{url} answered with the status {status}")),
        (None, _) => ended(1, "", &format!("{url} hung up")),
    })
}

fn on_loopback(url: &str) -> Option<(SocketAddr, &str)> {
    let rest = url.strip_prefix("http://")?;
    let (address, path) = rest.split_once('/').unwrap_or((rest, ""));
    let address: SocketAddr = address.replacen("localhost:", "127.0.0.1:", 1).parse().ok()?;
    address.ip().is_loopback().then_some((address, path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_url_but_one_on_loopback_is_taken() {
        assert_eq!(on_loopback("http://127.0.0.1:8/a").unwrap().1, "a");
        assert_eq!(on_loopback("http://localhost:8").unwrap().0.port(), 8);
        for url in ["http://192.0.2.1:8/a", "http://example.com/a", "https://127.0.0.1:8/a"] {
            assert_eq!(on_loopback(url), None);
        }
    }
}
