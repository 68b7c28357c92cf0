//! A running `host serve`, and a plain HTTP client for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use jsonwebtoken::{EncodingKey, Header};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{Answer, Host, PATIENCE, Ran, eventually, json_lines};

const JWT_SECRET: &str = "a secret of at least thirty-two bytes";
/// For the end of a config.
pub const AUTH: &str = "\n[server.auth]\njwt_secret = 'a secret of at least thirty-two bytes'\n";

/// The claims of a signed-in user's token, with `more` over them. A null removes one.
pub fn claims(sub: &str, more: Value) -> Value {
    let mut claims = json!({"sub": sub, "role": "authenticated", "aud": "authenticated", "exp": jsonwebtoken::get_current_timestamp() + 3_600});
    let all = claims.as_object_mut().unwrap();
    all.extend(more.as_object().unwrap().clone());
    all.retain(|_, value| !value.is_null());
    claims
}

pub fn token(sub: &str, more: Value) -> String {
    jsonwebtoken::encode(
        &Header::default(),
        &claims(sub, more),
        &EncodingKey::from_secret(JWT_SECRET.as_bytes()).unwrap(),
    )
    .unwrap()
}

pub struct Service {
    child: Child,
    /// Such as `127.0.0.1:4000`.
    pub address: String,
    pub host: Host,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Service {
    /// On a free port, once it listens.
    pub fn start(host: Host) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let mut command = host.command(&["serve", "--listen", "127.0.0.1:0"]);
        let child = command
            .stdin(Stdio::null())
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap())
            .spawn()
            .unwrap();
        let mut service = Self { child, address: String::new(), host, stdout, stderr };
        eventually("it listens", || {
            let log = service.log();
            assert!(service.child.try_wait().unwrap().is_none(), "it ended: {log}");
            let address = log.split_once("listening on http://").and_then(|(_, rest)| rest.split_once('\n'));
            address.map(|(address, _)| service.address = address.to_owned()).is_some()
        });
        service
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// A client that sends this credential, if it is not empty.
    pub fn client(&self, credential: &str) -> Client {
        Client::to(&self.address, credential)
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.stderr.path()).unwrap()
    }

    pub fn audit(&self) -> Vec<Value> {
        json_lines(&std::fs::read_to_string(self.stdout.path()).unwrap())
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Sends SIGHUP, and waits for its outcome.
    pub fn reload(&self) {
        let reloads = || self.log().matches("reload").count();
        let before = reloads();
        self.signal(Signal::HUP);
        eventually("it has reloaded", || reloads() > before);
    }

    /// Waits for the exit.
    pub fn wait(mut self) -> Ran {
        eventually("the process exits", || self.child.try_wait().unwrap().is_some());
        let stdout = std::fs::read_to_string(self.stdout.path()).unwrap();
        Ran { status: self.child.wait().unwrap().code().unwrap_or(-1), stdout, stderr: self.log() }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// It can send what no library would. Each request has a connection of its own.
#[derive(Clone)]
pub struct Client {
    address: String,
    path: String,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct HttpReply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

impl HttpReply {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub fn read(socket: TcpStream) -> std::io::Result<Self> {
        let (mut reader, mut head, mut body) = (BufReader::new(socket), String::new(), String::new());
        while !head.ends_with("\r\n\r\n") && reader.read_line(&mut head)? > 0 {}
        let head = head.to_lowercase();
        let length = head.split_once("content-length: ").and_then(|(_, rest)| rest.lines().next()?.parse().ok());
        reader.take(length.unwrap_or(u64::MAX)).read_to_string(&mut body)?;
        let status =
            head.split(' ').nth(1).and_then(|status| status.parse().ok()).ok_or(std::io::ErrorKind::UnexpectedEof)?;
        Ok(Self { status, head, body })
    }
}

impl Client {
    pub fn to(address: &str, credential: &str) -> Self {
        let client = Self { address: address.to_owned(), path: "/mcp/app".to_owned(), headers: Vec::new() }
            .header("Host", address)
            .header("Connection", "close")
            .header("Content-Type", "application/json")
            .header("Accept", "application/json, text/event-stream");
        if credential.is_empty() { client } else { client.header("Authorization", &format!("Bearer {credential}")) }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(other, _)| other != name);
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// For another connector than `app`.
    pub fn at(self, path: &str) -> Self {
        Self { path: path.to_owned(), ..self }
    }

    /// Sends the head, and leaves the body to the caller.
    pub fn open(&self, method: &str, path: &str, length: usize) -> std::io::Result<TcpStream> {
        let mut socket = TcpStream::connect(&self.address)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_nodelay(true)?;
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        socket
            .write_all(format!("{method} {path} HTTP/1.1\r\n{headers}Content-Length: {length}\r\n\r\n").as_bytes())
            .map(|()| socket)
    }

    pub fn send(&self, method: &str, path: &str, body: &str) -> HttpReply {
        let mut socket = self.open(method, path, body.len()).unwrap();
        socket.write_all(body.as_bytes()).unwrap();
        HttpReply::read(socket).unwrap()
    }

    pub fn get(&self, path: &str) -> HttpReply {
        self.send("GET", path, "")
    }

    /// Sends a JSON-RPC request without waiting.
    pub fn begin(&self, method: &str, params: Value) -> std::io::Result<TcpStream> {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
        let mut socket = self.open("POST", &self.path, body.len())?;
        socket.write_all(body.as_bytes()).map(|()| socket)
    }

    pub fn begin_sql(&self, sql: &str) -> std::io::Result<TcpStream> {
        self.begin("tools/call", json!({"name": "run_readonly_sql", "arguments": {"sql": sql}}))
    }

    pub fn request(&self, method: &str, params: Value) -> HttpReply {
        HttpReply::read(self.begin(method, params).unwrap()).unwrap()
    }

    #[track_caller]
    pub fn tools(&self) -> Vec<String> {
        let list = self.request("tools/list", json!({})).json();
        let tools = list["result"]["tools"].as_array().unwrap_or_else(|| panic!("{list}"));
        tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Answer {
        Answer::of(&self.request("tools/call", json!({"name": tool, "arguments": arguments})).json())
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) -> Answer {
        self.call("run_readonly_sql", json!({"sql": sql}))
    }

    /// The HTTP status of a request that needs nothing but to be let in.
    pub fn status(&self) -> u16 {
        self.request("ping", json!({})).status
    }
}
