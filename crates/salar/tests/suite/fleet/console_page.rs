//! An operator's jobs in the console's page, in Chromium.

use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::json;

use super::browser::Browser;
use super::console::{PASSWORD, Site, page};
use super::rig::{Make, WAITING_JOB};
use crate::lab::eventually;

/// Markup that would leave a mark if it were ever run.
const HOSTILE: &str = "<img src=x onerror=window.marked=1>";

fn open(site: &Site, user: &str) -> Browser {
    let mut browser = Browser::start(&site.fleet, "document.body?.innerText");
    browser.ask("Page.navigate", json!({"url": site.address}));
    log_in(&mut browser, user);
    browser
}

fn log_in(browser: &mut Browser, user: &str) {
    browser.fill("username", user);
    browser.fill("password", PASSWORD);
    browser.press("Enter");
    browser.await_text(&["Log out", user]);
    // The page has learnt from a 401 that it had no session.
    browser.faults.retain(|fault| !fault.starts_with("401"));
}

#[track_caller]
fn visit(browser: &mut Browser, place: &str, wanted: &[&str]) {
    browser.evaluate(&format!("location.hash = {}", json!(place)));
    browser.await_text(wanted);
}

/// Clicks a button, and then the same in its dialog once that says this.
#[track_caller]
fn confirm(browser: &mut Browser, label: &str, wanted: &str) {
    browser.click(label);
    browser.await_text(&["Go back", wanted]);
    browser.click(label);
}

#[test]
#[ignore = "dev/test full runs it"]
fn an_operator_plans_rolls_out_and_undoes_a_change() {
    let site = Site::plan("console_second_person: True").with(&["db1", "web1", "web2"]);
    let fleet = &site.fleet;
    site.commit(&page("one"));
    fleet.exec("'*' state.apply").exits(0);
    fleet.write("web2/page", "edited\n");
    fleet.exec("web2 state.apply").exits(0);
    site.commit(&page("two"));

    // The limited user makes the plan, and sees nothing of the other machine.
    let mut browser = open(&site, "bob");
    visit(&mut browser, "/machines", &["web1", "web2"]);
    let shown = browser.evaluate("document.body.innerText").to_string();
    assert!(!shown.contains("db1") && !shown.contains("Keys"), "{shown}");
    visit(&mut browser, "/machines/db1", &["rights do not let you see this machine"]);
    visit(&mut browser, "/plans", &["There are no plans yet"]);
    browser.click("Make a plan");
    browser.click("Start the dry run");
    browser.await_text(&["may not call"]);
    assert!(browser.faults.iter().all(|fault| fault.starts_with("403")), "{:?}", browser.faults);
    browser.faults.clear();
    browser.fill("target", "web*");
    browser.press("Enter");
    browser.await_text(&["2 would change", "-one", "+two", "needs a second person"]);
    browser.click("Log out");

    // The second person arrives at the same address.
    log_in(&mut browser, "ann");
    confirm(&mut browser, "Approve", "changes to 2 machines");
    confirm(&mut browser, "Apply", "1 first, then 25% at a time");
    browser.await_text(&["Rollout of the highstate", "done", "2 changed", "+two"]);
    assert_eq!(
        [fleet.read("db1/page"), fleet.read("web1/page"), fleet.read("web2/page")],
        ["one\n", "two\n", "two\n"]
    );

    // The keyboard alone finds a machine.
    ["g", "m"].into_iter().for_each(|key| browser.press(key));
    browser.await_text(&["Last heard", "db1"]);
    browser.press("/");
    browser.ask("Input.insertText", json!({"text": "web2"}));
    eventually("one row is left", || {
        browser.evaluate("document.querySelectorAll('tbody tr').length") == 1
    });
    assert_eq!(browser.evaluate("location.hash"), "#/machines?q=web2");
    ["ArrowDown", "Enter"].into_iter().for_each(|key| browser.press(key));
    browser.await_text(&["state.converge", "Changes and undo"]);
    browser.click("Grains");
    browser.await_text(&["os_family"]);
    browser.click("Changes and undo");
    browser.await_text(&["Run 3", "1 corrective", "1 intentional"]);
    browser.click("Run 3");
    confirm(&mut browser, "Undo this run", "would change");
    browser.await_text(&["state.undo", "1 changed"]);
    assert_eq!(fleet.read("web2/page"), "one\n");

    let bad = site.commit("check: test.fail_without_changes");
    fleet.exec("db1 state.apply").exits(1);
    visit(&mut browser, "/", &["Began to fail", &bad[..8], "look at that commit first"]);
    browser.click("See the run");
    browser.await_text(&["1 failed", &bad[..8], "first seen on db1"]);
    visit(&mut browser, "/audit", &["approve plan", "apply plan", "undo", "refused"]);

    browser.ask(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": false}),
    );
    for (place, wanted) in [
        ("/", "Problems"),
        ("/machines", "Last run"),
        ("/jobs", "Results"),
        ("/plans", "applied"),
        ("/rollouts", "done"),
    ] {
        visit(&mut browser, place, &[wanted]);
        assert_eq!(
            browser.evaluate("document.documentElement.scrollWidth <= innerWidth"),
            true,
            "{place}"
        );
    }
    let colour = "getComputedStyle(document.body).backgroundColor";
    let light = browser.evaluate(colour);
    browser.click("Theme");
    assert_ne!(browser.evaluate(colour), light);
    assert_eq!(browser.faults, [""; 0]);
}

#[test]
#[ignore = "dev/test full runs it"]
fn hostile_names_and_output_stay_text() {
    let mut site = Site::plan("auto_accept: False").with(&[]);
    let id = format!("{HOSTILE}#?%\"'");
    site.commit(&format!(
        "'{HOSTILE}':\n  cmd.run:\n    - name: echo '<script>window.marked=1</script>'; false\n"
    ));
    let mut browser = open(&site, "ann");
    browser.await_text(&["The fleet has no machines yet"]);
    site.knock(&id);
    browser.click("1 key");
    confirm(&mut browser, "Accept", &id);
    browser.await_text(&["No key waits"]);
    eventually("it answers", || site.fleet.exec("-t 1 '*' test.ping").status == Some(0));
    site.fleet.exec(&format!("'*' grains.setval '{HOSTILE}' javascript:window.marked=1")).exits(0);
    site.fleet.exec("'*' state.apply").exits(1);

    visit(&mut browser, "/", &[&id, "<script>", "Began to fail"]);
    browser.click("See the run");
    browser.await_text(&["stdout", "<script>window.marked=1</script>"]);
    browser.click(&id);
    browser.click("Grains");
    browser.await_text(&[&id, "javascript:window.marked=1"]);
    browser.click("Plan a run");
    browser.fill("note", HOSTILE);
    browser.press("Enter");
    browser.await_text(&["1 would change", &id]);
    visit(&mut browser, "/jobs", &["grains.setval", HOSTILE]);
    visit(&mut browser, "/audit", &["accept key", &id]);
    browser.press("?");
    browser.await_text(&["Make a plan"]);
    browser.ask("Input.insertText", json!({"text": "img failed"}));
    browser.await_text(&["Search the jobs"]);
    assert_eq!(
        browser.evaluate(
            "window.marked ?? document.querySelectorAll('[onerror], body script').length"
        ),
        0
    );
    assert_eq!(browser.faults, [""; 0]);
}

#[test]
#[ignore = "dev/test full runs it"]
fn an_open_page_follows_a_job_across_a_restart_of_the_master() {
    let mut site = Site::plan("").with(&["web1"]);
    let jid = site.fleet.send(&format!("web1 {WAITING_JOB}"));
    site.fleet.await_file("began");
    let mut browser = open(&site, "ann");
    visit(&mut browser, &format!("/jobs/{jid}"), &["1 waiting"]);
    site.fleet.daemons.remove("master");
    browser.await_text(&["cannot be reached", "1 waiting"]);
    site.fleet.write("go", "");
    site.fleet.start("master", Make::Salar, "salt-master");
    browser.await_text(&["1 returned"]);
    assert!(!browser.evaluate("document.body.innerText").to_string().contains("cannot be reached"));
    assert_eq!(browser.faults, [""; 0]);
}

#[test]
#[ignore = "dev/test full runs it"]
fn a_page_on_another_port_cannot_use_the_session() {
    let site = Site::plan("").with(&[]);
    let mut browser = open(&site, "ann");
    // The cookie's `SameSite` does not keep it from this page.
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/", other.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in other.incoming().flatten() {
            if stream.read(&mut [0; 8192]).is_ok() {
                let _ = stream
                    .write_all(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>elsewhere");
            }
        }
    });
    browser.ask("Page.navigate", json!({"url": address}));
    browser.await_text(&["elsewhere"]);
    let send = format!(
        "fetch('{}/logout', {{method: 'POST', mode: 'no-cors', credentials: 'include'}}).then(() => true, () => true)",
        site.address
    );
    assert_eq!(browser.evaluate(&send), true);
    site.fleet.await_log("master", "path=/logout");
    browser.ask("Page.navigate", json!({"url": format!("{}/console/#/audit", site.address)}));
    browser.await_text(&["Audit log", "log in"]);
    assert!(
        !browser
            .evaluate("document.querySelector('main').innerText")
            .to_string()
            .contains("log out")
    );
}
