//! SaltGUI, and what it needs of the API beyond other clients.

use std::net::TcpStream;

use serde_json::json;

use super::browser::Browser;
use super::rig::{Fleet, Make, free_port, installed};
use crate::lab::eventually;

/// Starts a master with the settings of SaltGUI's own manual, and returns its address.
fn serve(folder: &str) -> (Fleet, String) {
    let port = free_port();
    let settings = format!(
        "sharedsecret: open-sesame\nexternal_auth: {{sharedsecret: {{ann: ['.*', '@runner', '@wheel', '@jobs']}}}}\n\
         netapi_enable_clients: [local, local_async, runner, wheel]\nnodegroups: {{front: 'web*'}}\n\
         reactor: [{{shop/ready: [/srv/ready.sls]}}]\nsaltgui_templates: {{greeting: {{command: test.echo hi}}}}\n\
         rest_cherrypy: {{host: 127.0.0.1, port: {port}, disable_ssl: True, app: {folder}/index.html, static: {folder}/static, static_path: /static}}"
    );
    let mut fleet = Fleet::plan(Make::Salar, &settings);
    fleet.write("pillar/top.sls", "base: {'*': [p]}").write("pillar/p.sls", "colour: teal");
    fleet.start_master();
    let own = "mine_functions: {test.ping: [], word: {mine_function: test.echo, text: hi}, no.such: []}\n\
        schedule: {nightly: {function: test.ping, hours: 24}}";
    fleet.add_minion("web01", Make::Salar, own);
    fleet.await_minion("web01");
    eventually("the API listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    (fleet, format!("http://127.0.0.1:{port}"))
}

#[test]
fn an_application_is_served_with_the_functions_that_saltgui_calls() {
    let (fleet, address) = serve("@BASE@/site");
    fleet
        .write("site/index.html", "<p>page")
        .write("site/static/a/b.js", "code")
        .write("site/static/.hidden", "private");
    let curl = |line: &str| {
        fleet.finish(
            fleet.command("curl", &format!("-s --path-as-is {}", line.replace("@AT@", &address))),
        )
    };
    curl("@AT@/app?reason=x").says("<p>page");
    curl("-H Accept:text/html @AT@/").says("<p>page");
    curl("@AT@/").says("Welcome");
    curl("-i @AT@/static/a/b.js").says("text/javascript").says("code");
    for path in
        ["../index.html", "%2e%2e/index.html", "a%2f..%2f..%2findex.html", ".hidden", "a", "none"]
    {
        curl(&format!("@AT@/static/{path}")).says("\"status\": 404");
    }
    curl("@AT@/stats").says("401");
    curl("-c cookies @AT@/login -d username=ann -d password=open-sesame -d eauth=sharedsecret")
        .says("token");
    curl("-b cookies @AT@/stats").says("\"sign_ins\"");
    curl("-b cookies @AT@/ -d client=wheel -d fun=config.values")
        .says("test.echo hi")
        .never_says("open-sesame");
    curl("-b cookies @AT@/ -d client=wheel -d fun=minions.connected").says("[\"web01\"]");
    let valid = json!({"test.ping": [], "word": {"test.echo": [{"text": "hi"}]}});
    assert_eq!(fleet.ask("web01 mine.valid")["web01"], valid);
    assert_eq!(fleet.ask("web01 test.providers")["web01"]["cmdmod"], "cmd");
}

/// The text of the present page.
const SHOWN: &str = "[...document.querySelectorAll('.current')].map(it => it.innerText).join()";

#[test]
#[ignore = "dev/test full runs it"]
fn saltguis_pages_show_the_fleet_in_chromium() {
    let (fleet, address) = serve(&installed("saltgui").display().to_string());
    fleet
        .write("states/top.sls", "base: {'*': [main]}")
        .write("states/main.sls", "greeted: test.succeed_with_changes");
    let jid = fleet.send("web01 state.apply");
    fleet.await_return(&jid, "web01");
    let mut browser = Browser::start(&fleet, SHOWN);
    browser.ask("Page.navigate", json!({"url": format!("{address}/")}));
    eventually("the form is there", || {
        browser.evaluate("!!document.querySelector('#login-button')") == true
    });
    browser.evaluate(
        "document.querySelector('#username').value = 'ann'; document.querySelector('#password').value = 'open-sesame';
         { const kinds = document.querySelector('form select'); kinds.add(new Option('sharedsecret')); kinds.value = 'sharedsecret'; }
         document.querySelector('#login-button').click()",
    );
    browser.await_text(&["web01", "3008"]);
    browser.faults.clear();
    let job = format!("?id={jid}#job");
    for (page, wanted) in [
        ("#keys", &["web01", "accepted", "1 accepted key"][..]),
        ("#grains", &["web01", " grains"]),
        ("?minionid=web01#grains-minion", &["os_family"]),
        ("#pillars", &["web01", "1 pillar"]),
        ("?minionid=web01#pillars-minion", &["colour"]),
        ("#schedules", &["web01", "1 schedule"]),
        ("?minionid=web01#schedules-minion", &["nightly", "test.ping"]),
        ("#mine", &["web01", "2 functions"]),
        ("?minionid=web01#mine-minion", &["word"]),
        ("#nodegroups", &["front", "web01"]),
        ("#jobs", &["state.apply"]),
        (&job, &["greeted", "web01"]),
        ("#highstate", &["web01", &jid]),
        ("#templates", &["greeting"]),
        ("#reactors", &["shop/ready"]),
        ("#options", &["ann", "sign_ins"]),
        ("#issues", &["No issues"]),
        ("#beacons", &["web01", "no beacons"]),
        ("#events", &["Recent Events"]),
    ] {
        browser.ask("Page.navigate", json!({"url": format!("{address}/app{page}")}));
        browser.await_text(wanted);
        assert_eq!(browser.faults, [""; 0], "{page}");
    }
    // The page starts paused.
    browser.evaluate(
        "[...document.querySelectorAll('.current .small-button')].find(it => it.innerText.includes('⯈')).click()",
    );
    browser.await_text(&["waiting for"]);
    fleet.exec("web01 event.send shop/open").exits(0);
    browser.await_text(&["shop/open"]);
    browser.evaluate(
        "document.querySelector('#button-manual-run').dispatchEvent(new MouseEvent('click', {bubbles: true}));
         document.querySelector('#target').value = 'web01'; document.querySelector('#command').value = 'test.echo well-met';
         document.querySelector('#run-command').click()",
    );
    browser.await_text(&["well-met"]);
    let output = "document.querySelector('.run-command pre').textContent";
    eventually("the return is shown", || browser.evaluate(output).to_string().contains("well-met"));
    assert_eq!(browser.faults, [""; 0]);
}
