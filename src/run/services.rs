//! The servers that a user's tests start on the sandbox's loopback.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};
use std::{fs, io};

use super::scene::Scene;
use crate::contract::{clip, quoted};
use crate::sandbox::process::{Group, Kills};
use crate::sandbox::{self, quote};

/// How long a server gets to open its port.
const START_LIMIT: Duration = Duration::from_secs(30);
/// A socket's state in the kernel's table.
const LISTENING: &str = "0A";

#[derive(Debug, thiserror::Error)]
pub(super) enum ServiceError {
    #[error("`services` need a loopback of their own, and this machine gives no confinement")]
    Unconfined,
    #[error("a service could not start: {0}")]
    Io(#[from] io::Error),
    #[error("the service {} {}", quoted(.0), .1)]
    Deaf(String, String),
}

/// Starts each server and waits until it listens. Dropping the result ends them.
pub(super) async fn start(scene: &Scene) -> Result<Vec<Group>, ServiceError> {
    let mut running = Vec::new();
    for line in scene.case.user_project.iter().flat_map(|project| &project.services) {
        if !scene.has_own_network {
            return Err(ServiceError::Unconfined);
        }
        running.push(start_one(scene, line).await?);
    }
    Ok(running)
}

async fn start_one(scene: &Scene, line: &str) -> Result<Group, ServiceError> {
    let (before, began) = (open_ports()?, Instant::now());
    let log = scene.home.join(".hookproof-service.log");
    let script = format!("exec >{} 2>&1\n{line}", quote(&log.to_string_lossy()));
    let mut command = sandbox::command("/bin/sh", &scene.project, &scene.env);
    let mut group = Group::spawn(command.args(["-c", &script]), Kills::Tree)?;
    while open_ports()?.is_subset(&before) {
        let what = match group.child.try_wait()? {
            Some(status) => format!("ended before it listened ({status})"),
            None if began.elapsed() > START_LIMIT => format!("opened no port in {START_LIMIT:?}"),
            None => {
                // Nothing tells of a port that another process opens.
                tokio::time::sleep(Duration::from_millis(5)).await;
                continue;
            }
        };
        let said = clip(String::from_utf8_lossy(&fs::read(&log)?).trim(), 300);
        return Err(ServiceError::Deaf(line.to_owned(), format!("{what}: {said}")));
    }
    Ok(group)
}

/// The TCP ports on which something listens in this network namespace.
pub(super) fn open_ports() -> io::Result<BTreeSet<u16>> {
    let mut table = fs::read_to_string("/proc/net/tcp")?;
    // A kernel without IPv6 has no such table.
    table.extend(fs::read_to_string("/proc/net/tcp6"));
    Ok(table.lines().filter_map(listening_port).collect())
}

fn listening_port(row: &str) -> Option<u16> {
    let mut columns = row.split_whitespace();
    let (_, port) = columns.nth(1)?.split_once(':')?;
    u16::from_str_radix(port, 16).ok().filter(|_| columns.nth(1) == Some(LISTENING))
}
