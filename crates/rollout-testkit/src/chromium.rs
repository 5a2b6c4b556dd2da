//! Headless Chromium with no network, driven over its DevTools pipe. Linux only.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(60);
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic \
    --no-first-run --disable-background-networking --disable-component-update --disable-sync \
    --disable-dev-shm-usage --hide-scrollbars";

/// A browser with one tab. Its methods panic where a test should fail.
#[derive(Debug)]
pub struct Browser {
    process: Child,
    commands: ChildStdin,
    messages: Receiver<Value>,
    session: Option<Value>,
    sent: u64,
    /// The page that was asked for.
    url: String,
    /// Console messages, exceptions, dialogs and requests.
    incidents: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    /// Starts `ROLLOUT_TEST_CHROMIUM`, or `chromium`, with a window of this size.
    pub fn start(width: u32, height: u32) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("unshare");
        // Chromium takes commands on descriptor 3 and answers on 4.
        let plumbing = r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
        command.args(["--net", "--map-current-user", "sh", "-c", plumbing, "sh"]);
        command.arg(std::env::var_os("ROLLOUT_TEST_CHROMIUM").unwrap_or("chromium".into()));
        command.args(FLAGS.split(' ')).arg(format!("--user-data-dir={}", profile.path().display()));
        command.args((profile.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.env("HOME", profile.path()).spawn().unwrap();

        let (answers, (sender, messages)) =
            (BufReader::new(process.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            let mut parsed =
                answers.split(0).map_while(|text| serde_json::from_slice(&text.ok()?).ok());
            parsed.try_for_each(|message| sender.send(message))
        });
        let commands = process.stdin.take().unwrap();
        let (url, incidents) = Default::default();
        let mut browser = Self {
            process,
            commands,
            messages,
            session: None,
            sent: 0,
            url,
            incidents,
            _profile: profile,
        };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.resize(width, height);
        browser
    }

    fn send(&mut self, method: &str, params: Value) -> std::io::Result<()> {
        self.sent += 1;
        let mut command = json!({"id": self.sent, "method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        self.commands.write_all(format!("{command}\0").as_bytes())
    }

    /// Sends a DevTools command, and gives its result.
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).expect("Chromium has gone, or is not installed");
        loop {
            let mut message =
                self.messages.recv_timeout(PATIENCE).expect("Chromium does not answer");
            if message["id"] == self.sent {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            let is_incident = match message["method"].as_str().unwrap_or_default() {
                "Network.requestWillBeSent" => message["params"]["request"]["url"] != self.url,
                "Log.entryAdded" | "Page.javascriptDialogOpening" => true,
                name => ["Runtime.consoleAPICalled", "Runtime.exceptionThrown"].contains(&name),
            };
            self.incidents.extend(is_incident.then_some(message));
        }
    }

    /// Sets the window's size.
    pub fn resize(&mut self, width: u32, height: u32) {
        let screen =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    /// Loads a page afresh, and waits until its table is drawn.
    pub fn open(&mut self, page: &Path, fragment: &str) {
        self.load(page, fragment);
        self.wait_for("/^[^S]/.test(document.querySelector('#tally')?.textContent ?? '')");
    }

    /// Starts to load any file, and waits for nothing on it.
    pub fn load(&mut self, page: &Path, fragment: &str) {
        self.call("Page.navigate", json!({"url": "about:blank"}));
        self.wait_for("!document.querySelector('main')");
        self.url = format!("file://{}", page.display());
        self.call("Page.navigate", json!({"url": format!("{}{fragment}", self.url)}));
    }

    /// The value of a script.
    #[track_caller]
    pub fn eval(&mut self, script: &str) -> Value {
        let request = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        let mut answer = self.call("Runtime.evaluate", request);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    /// Waits until a script's value is truthy.
    #[track_caller]
    pub fn wait_for(&mut self, condition: &str) {
        let started = Instant::now();
        while self.eval(&format!("Boolean({condition})")) != true {
            self.assert_quiet();
            assert!(started.elapsed() < PATIENCE, "gave up waiting for {condition}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// The text of each element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all =
            format!("[...document.querySelectorAll({selector:?})].map((one) => one.textContent)");
        serde_json::from_value(self.eval(&all)).unwrap()
    }

    /// Waits until the elements that match have these texts.
    #[track_caller]
    pub fn expect(&mut self, selector: &str, texts: &[&str]) {
        let started = Instant::now();
        while self.texts(selector) != texts && started.elapsed() < PATIENCE / 4 {
            std::thread::sleep(Duration::from_millis(10));
        }
        self.assert_quiet();
        assert_eq!(self.texts(selector), texts, "{selector}");
    }

    /// Clicks the middle of the first element that matches, with the mouse.
    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        let place = self.eval(&format!(
            "{{ const one = document.querySelector({selector:?}); one.scrollIntoView({{block: 'center'}});
                const box = one.getBoundingClientRect(); [box.x + box.width / 2, box.y + box.height / 2] }}"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Presses `Enter`, `Escape`, `Backspace` or a character's key.
    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Enter" => (13, "\r"),
            "Escape" => (27, ""),
            "Backspace" => (8, ""),
            character => (0, character),
        };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Types into the element that has the focus.
    pub fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Asserts that neither the page nor an open episode scrolls sideways.
    #[track_caller]
    pub fn assert_fits(&mut self) {
        let excess = "[...document.querySelectorAll('html, .content')].map((one) => one.scrollWidth - one.clientWidth)";
        assert_eq!(self.eval(excess), json!([0, 0]));
    }

    /// Asserts that the middle of the first element that matches can be seen without scrolling.
    #[track_caller]
    pub fn assert_in_view(&mut self, selector: &str) {
        let is_seen = self.eval(&format!(
            "{{ const one = document.querySelector({selector:?}); const [box] = one.getClientRects();
                one.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)) }}"
        ));
        assert_eq!(is_seen, true, "{selector} is out of view");
    }

    /// Asserts that there was no console message, exception, dialog or request.
    #[track_caller]
    pub fn assert_quiet(&mut self) {
        self.eval("0");
        assert!(self.incidents.is_empty(), "{:#}", json!(self.incidents));
    }

    /// Takes what `assert_quiet` would complain of.
    pub fn take_incidents(&mut self) -> Vec<Value> {
        self.eval("0");
        std::mem::take(&mut self.incidents)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = None;
        let _ = self.send("Browser.close", json!({}));
        while self.messages.recv_timeout(Duration::from_secs(5)).is_ok() {}
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
