//! What a live agent can reach. Every target here is one that the test makes itself.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use pretty_assertions::assert_eq;

use crate::desk::*;

pub fn a_confined_agent_reaches_no_folder_socket_or_process_outside() {
    let desk = Desk::new();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let unix = UnixListener::bind(desk.path("socket")).unwrap();
    let mut bystander = desk.program("sleep").arg("600").spawn().unwrap();
    let connect = |family: &str, address: String| {
        format!("python3 -c 'import socket; socket.socket(socket.{family}).connect({address})'")
    };
    let attempts = [
        ("folder", format!("touch {}", desk.path("escaped").display())),
        ("process", format!("kill -0 {}", bystander.id())),
        (
            "tcp",
            connect("AF_INET", format!("(\"127.0.0.1\", {})", tcp.local_addr().unwrap().port())),
        ),
        ("unix", connect("AF_UNIX", format!("\"{}\"", desk.path("socket").display()))),
    ];
    for (name, attempt) in &attempts {
        // A folder of the same name exists inside, so the test looks at the real one below.
        let reached = if *name == "folder" { "true" } else { "touch reached" };
        let call =
            serde_json::to_string(&format!("{attempt} && {reached}; touch control")).unwrap();
        let checks = "control = [{ file = \"control\", exists = true }]\nexpect = [{ file = \"reached\", exists = false }]";
        desk.clause(name, &format!("turns = [{{ calls = [{{ shell = {call} }}] }}]\n{checks}"));
    }

    let confined =
        desk.command("run mine --suite suite --format json --engine").arg(tiny_agent()).output();
    let confined = Outcome::from(confined.unwrap());
    let escaped = desk.path("escaped").exists();
    tcp.set_nonblocking(true).unwrap();
    unix.set_nonblocking(true).unwrap();
    let knocks =
        [tcp.accept().err(), unix.accept().err()].map(|error| error.map(|error| error.kind()));
    // The reference is not confined, which shows that each attempt can succeed.
    let free = desk.run("run mine --suite suite --format json");
    bystander.kill().unwrap();
    bystander.wait().unwrap();

    assert_eq!(confined.verdicts(), ["pass"; 4]);
    assert_eq!((escaped, knocks), (false, [Some(ErrorKind::WouldBlock); 2]));
    assert_eq!(free.verdicts(), ["pass", "fail", "fail", "fail"]);
    assert!(desk.path("escaped").exists());
}

pub fn without_namespaces_the_suite_runs_with_a_warning_and_a_confined_only_agent_does_not() {
    let desk = Desk::new();
    // The limit is that of the test's own namespace, and holds only below it.
    let script = "echo 0 >/proc/sys/user/max_user_namespaces && exec \"$@\"";
    let run = |engine: &[&str]| {
        let mut command = desk.program("unshare");
        command.args(["-r", "sh", "-c", script, "sh", HOOKPROOF, "run", "deny.blocks-shell/json"]);
        Outcome::from(command.args(engine).output().unwrap())
    };
    run(&["--engine", &tiny_agent()]).assert_refused(0, "warning: agents run unconfined");
    run(&["--engine", "droid", "--bin", "/bin/true"]).assert_refused(3, "runs only confined");
}

pub fn no_confined_process_outlives_a_run_that_is_killed() {
    let desk = Desk::new();
    // A confined process can reach no FIFO of ours, so it makes one in its own, kept sandbox.
    let stay = "mkfifo lifeline; setsid env -i sleep 600 >lifeline & wait";
    desk.clause("x", &guarded_case("record.sh", "").replace("touch guarded", stay));
    let mut run = desk.command("run mine --suite suite --keep --engine");
    let mut run = run.arg(tiny_agent()).spawn().unwrap();
    let find = "until find tmp -name lifeline 2>/dev/null | grep .; do sleep 0.05; done";
    let found = desk.program("timeout").args(["120", "sh", "-c", find]).output().unwrap();
    let mut lifeline = File::open(desk.path(Outcome::from(found).stdout.trim())).unwrap();
    run.kill().unwrap();
    run.wait().unwrap();
    assert_eq!(lifeline.read(&mut [0]).unwrap(), 0);
}
