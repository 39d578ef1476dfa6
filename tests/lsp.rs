//! The language server, over JSON-RPC on its standard streams.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
    uri: String,
}

impl Editor {
    fn start(uri: String) -> Editor {
        let mut command = Command::new(env!("CARGO_BIN_EXE_netrig"));
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut editor = Editor { replies: BufReader::new(server.stdout.take().unwrap()), server, uri };
        assert_eq!(editor.ask("initialize", json!({}))["result"]["capabilities"]["hoverProvider"], true);
        editor.send(Notification::new("initialized".into(), json!({})).into());
        editor
    }

    fn send(&mut self, message: Message) {
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn exchange(&mut self, message: Message) -> Value {
        self.send(message);
        serde_json::to_value(Message::read(&mut self.replies).unwrap().unwrap()).unwrap()
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.exchange(Request::new(1.into(), method.into(), params).into())
    }

    /// Opens or changes the document, and gives its faults.
    fn write(&mut self, event: &str, text: &str) -> Value {
        let params = json!({ "textDocument": { "uri": self.uri, "text": text }, "contentChanges": [{ "text": text }] });
        self.exchange(Notification::new(format!("textDocument/{event}"), params).into())["params"]["diagnostics"].take()
    }

    fn at(&mut self, query: &str, line: usize, character: usize) -> Value {
        let params = json!({ "textDocument": { "uri": self.uri }, "position": place(line, character) });
        self.ask(&format!("textDocument/{query}"), params)["result"].take()
    }

    fn finish(mut self) {
        self.ask("shutdown", Value::Null);
        self.send(Notification::new("exit".into(), ()).into());
        assert!(self.server.wait().unwrap().success());
    }
}

fn place(line: usize, character: usize) -> Value {
    json!({ "line": line, "character": character })
}

#[test]
fn faults_come_and_go_as_one_types() {
    let mut editor = Editor::start("untitled:one".into());
    let faults = editor.write("didOpen", "print(\"never run\")\r\nprint(\"😀\", maen(1))");
    assert_eq!(faults[0]["range"], json!({ "start": place(1, 12), "end": place(1, 16) }));
    assert_eq!(faults[0]["message"], "unknown name `maen`\ndid you mean `mean`?");
    assert_eq!(editor.write("didChange", "print(\"😀\", mean(1))"), json!([]));
    assert!(editor.at("hover", 0, 12)["contents"]["value"].as_str().unwrap().starts_with("`mean(x, per = none)`"));
    assert_eq!(editor.at("hover", 99, 99), Value::Null);
    assert_eq!(editor.ask("textDocument/rename", json!({}))["error"]["code"], -32601);
    editor.finish();
}

#[test]
#[cfg(unix)]
fn names_lead_to_their_help_and_declarations() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("my models")).unwrap();
    std::fs::write(folder.path().join("my models/lib.net"), "## Twice.\nfn twice(amount) { 2 * amount }").unwrap();
    let uri = |name| format!("file://{}/my%20models/{name}", folder.path().display());
    let mut editor = Editor::start(uri("main.net"));
    let script = "use \"lib.net\"\nfn f(mean) { twice(mean) }\n";
    assert_eq!(editor.write("didOpen", script), json!([]));
    assert_eq!(editor.at("hover", 1, 14)["contents"]["value"], "`twice(amount)`\n\nTwice.");
    let declared = editor.at("definition", 1, 14);
    assert_eq!((&declared["uri"], &declared["range"]["start"]), (&json!(uri("lib.net")), &place(1, 0)));
    // A parameter hides the library's name.
    assert_eq!(editor.at("definition", 1, 20)["range"]["start"], place(1, 5));
    assert_eq!(editor.at("hover", 1, 20), Value::Null);

    assert_ne!(editor.write("didChange", &format!("{script}twice(amo")), json!([]));
    let edit = json!({ "range": { "start": place(2, 6), "end": place(2, 9) }, "newText": "amount: " });
    assert_eq!(editor.at("completion", 2, 9)["items"][0]["textEdit"], edit);
    editor.finish();
}
