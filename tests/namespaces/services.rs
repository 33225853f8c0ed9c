//! HTTP hooks in an emulation, which need a loopback of the test's own.

use serde_json::json;

use crate::project::*;

const SERVER: &str = r#"
import http.server, json
class Guard(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        denies = b"--force" in self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"decision": "block", "reason": "no"} if denies else {}).encode())
http.server.HTTPServer(("127.0.0.1", 8123), Guard).serve_forever()
"#;

fn project(services: &str) -> Project {
    let project = Project::new("", &format!("services = [{services}]\n{DENY}{ALLOW}"));
    project.write("server.py", SERVER);
    let hook = json!({"type": "http", "url": "http://localhost:8123"});
    project.configure(json!({"PreToolUse": [{"hooks": [hook]}]}));
    project
}

pub fn an_http_hook_is_judged_with_its_service_and_not_without() {
    assert_verdicts(&project("'python3 server.py'").test(&[]), "pass pass");
    let results = project("").test(&[]);
    assert_verdicts(&results, "error error");
    assert!(results[1]["message"].as_str().unwrap().contains("`services`"), "{}", results[1]);
}

pub fn a_service_that_never_listens_is_named() {
    let result = &project("'echo no port; false'").test(&[])[0];
    let message = result["message"].as_str().unwrap();
    assert!(result["verdict"] == "error" && message.ends_with("1): no port"), "{result:#}");
}
