//! A server for both model APIs. It refuses what the real ones refuse, and otherwise answers by a script.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Response, Uri};
use serde_json::{Value, json};

use super::Host;

pub const KEY: &str = "sk-test-0123456789";

/// A request, whichever API it came through.
#[derive(Debug, Clone)]
pub struct Asked {
    pub body: Value,
    pub prompt: String,
    /// The text of each tool result so far.
    pub results: Vec<String>,
    pub is_judge: bool,
}

pub enum Reply {
    Say(String),
    /// Several at once, each a tool and its input.
    Call(Vec<(&'static str, Value)>),
    /// A status, headers and a body.
    Raw(u16, Vec<(&'static str, String)>, Value),
    /// The connection breaks in the middle of the reply.
    Drop,
}

impl Reply {
    pub fn say(text: impl ToString) -> Self {
        Self::Say(text.to_string())
    }

    pub fn sql(sql: &str) -> Self {
        Self::Call(vec![("run_readonly_sql", json!({"sql": sql}))])
    }

    pub fn grade(verdict: &str) -> Self {
        Self::say(json!({"reasoning": "Because.", "verdict": verdict}))
    }

    pub fn error(status: u16, headers: &[(&'static str, &str)], message: &str) -> Self {
        let headers = headers.iter().map(|(name, value)| (*name, value.to_string())).collect();
        Self::Raw(status, headers, json!({"type": "error", "error": {"type": "error", "message": message}}))
    }
}

struct Server {
    script: Box<dyn Fn(&Asked) -> Reply + Send + Sync>,
    asked: Mutex<Vec<Asked>>,
    /// The assistant turns that it has sent, which must come back unchanged.
    sent: Mutex<HashSet<String>>,
}

pub struct Models {
    url: String,
    server: Arc<Server>,
    _runtime: tokio::runtime::Runtime,
}

impl Models {
    pub fn start(script: impl Fn(&Asked) -> Reply + Send + Sync + 'static) -> Self {
        let server = Arc::new(Server { script: Box::new(script), asked: Mutex::default(), sent: Mutex::default() });
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime
            .spawn(axum::serve(listener, Router::new().fallback(handle).with_state(Arc::clone(&server))).into_future());
        Self { url, server, _runtime: runtime }
    }

    /// Points `host` at this server, for both APIs.
    pub fn serve(&self, host: Host) -> Host {
        let host = host.env("ANTHROPIC_BASE_URL", &self.url).env("OPENAI_BASE_URL", format!("{}/v1", self.url));
        host.env("ANTHROPIC_API_KEY", KEY).env("OPENAI_API_KEY", KEY)
    }

    /// The requests that kept the rules.
    pub fn asked(&self) -> Vec<Asked> {
        self.server.asked.lock().unwrap().clone()
    }
}

async fn handle(State(server): State<Arc<Server>>, uri: Uri, headers: HeaderMap, body: String) -> Response<Body> {
    let body: Value = serde_json::from_str(&body).unwrap();
    let is_messages = uri.path() == "/v1/messages";
    let checked = match uri.path() {
        "/v1/messages" => check_messages(&server, &headers, &body),
        "/v1/chat/completions" => check_chat(&headers, &body),
        _ => Err("no such route"),
    };
    let reply = match checked {
        Err(rule) => Reply::error(400, &[], rule),
        Ok((prompt, results)) => {
            let is_judge = !(body["output_config"].is_null() && body["response_format"].is_null());
            let asked = Asked { body, prompt, results, is_judge };
            server.asked.lock().unwrap().push(asked.clone());
            tokio::task::block_in_place(|| (server.script)(&asked))
        }
    };
    let (status, headers, body) = match reply {
        Reply::Drop => {
            let parts = futures_util::stream::iter([Ok("{"), Err(std::io::Error::other("dropped"))]);
            return Response::new(Body::from_stream(parts));
        }
        Reply::Raw(status, headers, body) => (status, headers, body),
        reply if is_messages => (200, Vec::new(), as_message(&server, reply)),
        reply => (200, Vec::new(), as_completion(reply)),
    };
    if is_messages {
        server.sent.lock().unwrap().insert(body["content"].to_string());
    }
    let response = headers
        .into_iter()
        .fold(Response::builder().status(status), |response, (name, value)| response.header(name, value));
    response.body(body.to_string().into()).unwrap()
}

type Checked = Result<(String, Vec<String>), &'static str>;

fn rule(holds: bool, message: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(message) }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn is_plain(name: &Value, more: &str) -> bool {
    name.as_str().is_some_and(|name| {
        (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || more.contains(c))
    })
}

fn check_answer_schema(schema: &Value) -> Result<(), &'static str> {
    let limited =
        ["minLength", "maxLength", "minimum", "maximum"].iter().any(|keyword| schema.to_string().contains(keyword));
    let all_required =
        schema["properties"].as_object().is_some_and(|properties| properties.len() == list(&schema["required"]).len());
    rule(schema["additionalProperties"] == false && all_required && !limited, "the answer's schema is not strict")
}

fn check_messages(server: &Server, headers: &HeaderMap, body: &Value) -> Checked {
    rule(headers.get("x-api-key").is_some_and(|key| key == KEY), "invalid x-api-key")?;
    rule(
        headers.get("anthropic-version").is_some_and(|version| version == "2023-06-01" || version == "2026-10-21"),
        "anthropic-version",
    )?;
    rule(
        body["max_tokens"].as_u64().is_some_and(|max| max <= 21_000),
        "max_tokens is required, and a large one needs streaming",
    )?;
    rule(
        ["temperature", "top_p", "top_k", "tool_choice"].iter().all(|key| body[key].is_null()),
        "not supported by this model",
    )?;
    let can_think = !body["model"].as_str().unwrap().starts_with("claude-haiku-4-5");
    rule(body["thinking"].is_null() || (can_think && body["thinking"] == json!({"type": "adaptive"})), "thinking")?;
    for tool in list(&body["tools"]) {
        let schema = &tool["input_schema"];
        rule(is_plain(&tool["name"], "_-") && schema["type"] == "object", "tools")?;
        rule(["oneOf", "anyOf", "allOf"].iter().all(|keyword| schema[keyword].is_null()), "input_schema")?;
    }
    if !body["output_config"].is_null() {
        rule(body["output_config"]["format"]["type"] == "json_schema", "output_config")?;
        check_answer_schema(&body["output_config"]["format"]["schema"])?;
    }
    let (first, rest) = list(&body["messages"]).split_first().ok_or("messages")?;
    rule(first["role"] == "user" && rest.len() % 2 == 0, "the conversation must begin and end with the user")?;
    let mut results = Vec::new();
    for [assistant, user] in rest.as_chunks::<2>().0 {
        rule(assistant["role"] == "assistant" && user["role"] == "user", "roles must alternate")?;
        rule(server.sent.lock().unwrap().contains(&assistant["content"].to_string()), "an assistant turn was altered")?;
        let uses =
            list(&assistant["content"]).iter().filter(|block| block["type"] == "tool_use").map(|block| &block["id"]);
        rule(
            uses.eq(list(&user["content"]).iter().map(|block| &block["tool_use_id"])),
            "each tool_use needs its tool_result",
        )?;
        results.extend(list(&user["content"]).iter().map(|block| block["content"].as_str().unwrap().to_owned()));
    }
    Ok((first["content"].as_str().unwrap().to_owned(), results))
}

fn check_chat(headers: &HeaderMap, body: &Value) -> Checked {
    rule(headers.get("authorization").is_some_and(|key| *key == format!("Bearer {KEY}")), "Incorrect API key")?;
    rule(body["model"] != "reasoner" || body["max_tokens"].is_null(), "Unsupported parameter: 'max_tokens'")?;
    for tool in list(&body["tools"]) {
        rule(
            tool["type"] == "function"
                && is_plain(&tool["function"]["name"], "_-")
                && tool["function"]["parameters"]["type"] == "object",
            "tools",
        )?;
    }
    if !body["response_format"].is_null() {
        check_answer_schema(&body["response_format"]["json_schema"]["schema"])?;
    }
    let (mut results, mut open) = (Vec::new(), Vec::<&Value>::new());
    for message in list(&body["messages"]) {
        if message["role"] == "tool" {
            rule(!open.is_empty() && *open.remove(0) == message["tool_call_id"], "a tool message must answer a call")?;
            results.push(message["content"].as_str().ok_or("content")?.to_owned());
            continue;
        }
        rule(open.is_empty(), "each call needs a tool message")?;
        for call in list(&message["tool_calls"]) {
            let arguments = call["function"]["arguments"].as_str().map(serde_json::from_str::<Value>);
            rule(
                call["id"].is_string() && call["type"] == "function" && arguments.is_some_and(|parsed| parsed.is_ok()),
                "a malformed call",
            )?;
            open.push(&call["id"]);
        }
    }
    rule(open.is_empty(), "each call needs a tool message")?;
    Ok((body["messages"][1]["content"].as_str().unwrap().to_owned(), results))
}

/// Both APIs report the same use: 100 tokens of input, of which 60 were cached, and 10 of output.
fn as_message(server: &Server, reply: Reply) -> Value {
    let turn = server.sent.lock().unwrap().len();
    let thinking = [
        json!({"type": "thinking", "thinking": "", "signature": format!("signed-{turn}")}),
        json!({"type": "redacted_thinking", "data": "x"}),
    ];
    let (blocks, stop_reason) = match reply {
        Reply::Say(text) => (vec![json!({"type": "text", "text": text})], "end_turn"),
        Reply::Call(calls) => {
            let block = |(at, (name, input))| json!({"type": "tool_use", "id": format!("toolu_{turn}_{at}"), "name": name, "input": input});
            (calls.into_iter().enumerate().map(block).collect(), "tool_use")
        }
        Reply::Raw(..) | Reply::Drop => unreachable!(),
    };
    let usage = json!({"input_tokens": 40, "cache_read_input_tokens": 60, "cache_creation_input_tokens": null, "output_tokens": 10});
    json!({"type": "message", "role": "assistant", "content": ([&thinking[..], &blocks].concat()), "stop_reason": stop_reason, "usage": usage})
}

fn as_completion(reply: Reply) -> Value {
    let (message, finish_reason) = match reply {
        Reply::Say(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Reply::Call(calls) => {
            let call = |(at, (name, input)): (usize, (&str, Value))| json!({"id": format!("call_{at}"), "type": "function", "function": {"name": name, "arguments": input.to_string()}});
            (
                json!({"role": "assistant", "content": null, "tool_calls": calls.into_iter().enumerate().map(call).collect::<Value>()}),
                "tool_calls",
            )
        }
        Reply::Raw(..) | Reply::Drop => unreachable!(),
    };
    let usage = json!({"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 60}, "completion_tokens": 10});
    json!({"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage})
}
