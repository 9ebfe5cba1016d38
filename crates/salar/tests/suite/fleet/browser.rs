//! Drives Chromium for the tests of web pages.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Stdio};

use serde_json::{Value, json};

use super::rig::{Daemon, Fleet, installed};
use crate::lab::eventually;

/// One page of Chromium, driven through its debugging pipe.
pub struct Browser {
    process: Daemon,
    replies: BufReader<ChildStdout>,
    session: Value,
    /// What the page has thrown, and the requests that have failed.
    pub faults: Vec<String>,
    /// The code that gives the text of the present page.
    shown: &'static str,
}

impl Browser {
    pub fn start(fleet: &Fleet, shown: &'static str) -> Self {
        let line = format!(
            "-c 'exec \"$0\" \"$@\" 3<&0 4>&1 >/dev/null 2>&1' {}/chromium --headless --no-sandbox --disable-gpu \
             --remote-debugging-pipe --user-data-dir=@BASE@/browser --disable-background-networking \
             --window-size=1600,1200 '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'",
            installed("chromium").display()
        );
        let mut command = fleet.command("sh", &line);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = Daemon::spawn(command);
        let replies = BufReader::new(process.0.stdout.take().unwrap());
        let mut browser =
            Self { process, replies, session: Value::Null, faults: Vec::new(), shown };
        let page =
            browser.ask("Target.createTarget", json!({"url": "about:blank"}))["targetId"].clone();
        browser.session = browser
            .ask("Target.attachToTarget", json!({"targetId": page, "flatten": true}))["sessionId"]
            .clone();
        browser.ask("Runtime.enable", json!({}));
        browser.ask("Network.enable", json!({}));
        browser
    }

    pub fn ask(&mut self, method: &str, parameters: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": parameters});
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        write!(self.process.0.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            assert!(self.replies.read_until(0, &mut bytes).unwrap() > 0, "Chromium has ended");
            let message: Value = serde_json::from_slice(&bytes[..bytes.len() - 1]).unwrap();
            let response = &message["params"]["response"];
            // SaltGUI looks for files that a site may add, such as a message of the day.
            let is_optional =
                response["status"] == 404 && response["url"].to_string().contains("/static/");
            if message["method"] == "Runtime.exceptionThrown" {
                self.faults.push(
                    message["params"]["exceptionDetails"]["exception"]["description"].to_string(),
                );
            } else if response["status"].as_u64() >= Some(400) && !is_optional {
                self.faults.push(format!("{} {}", response["status"], response["url"]));
            } else if message["id"] == 1 {
                return message["result"].clone();
            }
        }
    }

    pub fn evaluate(&mut self, code: &str) -> Value {
        self.ask("Runtime.evaluate", json!({"expression": code, "awaitPromise": true}))["result"]["value"].clone()
    }

    #[track_caller]
    pub fn await_text(&mut self, wanted: &[&str]) {
        let mut shown = String::new();
        for _ in 0..300 {
            shown = self.evaluate(self.shown).as_str().unwrap_or_default().into();
            if wanted.iter().all(|text| shown.contains(text)) && !shown.contains("(error)") {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
        panic!("no {wanted:?} in:\n{shown}\n{:?}", self.faults);
    }

    /// Presses one key, such as `j` or `Enter`.
    pub fn press(&mut self, key: &str) {
        let text = match key {
            "Enter" => "\r",
            _ if key.len() == 1 => key,
            _ => "",
        };
        self.ask("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": key, "text": text}));
        self.ask("Input.dispatchKeyEvent", json!({"type": "keyUp", "key": key}));
    }

    /// Clicks the link or the button that has this text, once there is one. An open dialog hides the rest.
    #[track_caller]
    pub fn click(&mut self, text: &str) {
        let code = format!(
            "{{ const found = [...(document.querySelector('dialog[open]') ?? document).querySelectorAll('a, button')]
                .find(it => it.innerText.trim().startsWith({}) && !it.disabled); found?.click(); !!found }}",
            json!(text)
        );
        eventually(&format!("`{text}` can be clicked"), || self.evaluate(&code) == true);
    }

    /// Types in the field that has this name, in place of its text.
    #[track_caller]
    pub fn fill(&mut self, name: &str, text: &str) {
        let code = format!(
            "{{ const field = document.querySelector('[name={name}]'); field?.focus(); field?.select(); !!field }}"
        );
        eventually(&format!("there is a field `{name}`"), || self.evaluate(&code) == true);
        self.ask("Input.insertText", json!({"text": text}));
    }
}
