//! The page, in a real browser.

use std::process::Command;

use super::Folder;

#[test]
#[ignore = "needs Chromium; $CHROMIUM names it"]
fn a_link_opens_evidence_as_text_and_the_keys_and_filters_work() {
    let folder = Folder::new();
    folder.edited("r.json", |run| run["results"][1]["message"] = "</script><img src=x>".into());
    folder.edited("other.json", |run| {
        run["engine"] = "other".into();
        run["results"][3]["value"] = "closed".into();
    });
    let page = folder.run("report r.json other.json --format html").stdout;
    folder.write("page.html", format!("{page}<script>{}</script>", include_str!("page.js")));

    let browser = std::env::var("CHROMIUM").unwrap_or_else(|_| "chromium".into());
    let cell = "#deny.blocks-shell@sample.claude-code";
    let output = Command::new(browser)
        .args(["--headless", "--no-sandbox", "--dump-dom"])
        .arg(format!("--user-data-dir={}", folder.path("profile").display()))
        .arg(format!("file://{}{cell}", folder.path("page.html").display()))
        .output()
        .unwrap();
    let dom = String::from_utf8_lossy(&output.stdout);
    let title = dom.split("<title>").nth(1).and_then(|rest| rest.split("</title>").next());
    let expected = [
        "deny.blocks-shell on sample 1.0.0 (claude-code)",
        "&lt;/script&gt;&lt;img src=x&gt;",
        cell,
        "#once.stop@other.claude-code",
        "1 of 4 clauses",
        "0 of 4 clauses",
        "0 images",
    ];
    assert_eq!(title.unwrap().split(" / ").collect::<Vec<_>>(), expected);
}
