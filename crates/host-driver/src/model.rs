//! A model's API on loopback that plays back a script and records what it is sent.

use std::collections::VecDeque;
use std::net::TcpListener;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Instant, SystemTime};

use anyhow::{Result, anyhow};
use checkrein_base::jsonc::items;
use serde_json::{Value, json};
use socket2::SockRef;
use tiny_http::{Header, Response, Server};

use crate::{Program, responses};

pub(crate) const MAIN: &str = "main";
/// Compaction and the host's other requests of its own, which use up no step.
const SIDE: &str = "side";

/// One reply of the model. When a script runs out, the model says "done". Calls are written as Claude
/// Code's; for another host, `Bash`, `Read`, `Write`, `Edit` and `Agent` become its own tools.
#[derive(Default)]
pub struct Step {
    pub(crate) blocks: Vec<Value>,
    http_error: Option<u16>,
    pub(crate) input_tokens: Option<u64>,
    before: Option<Box<dyn FnOnce() + Send>>,
}

#[derive(Debug, Clone)]
pub struct Request {
    /// `main`, `side`, or the marker of a subagent.
    pub lane: String,
    pub body: Value,
    pub time: Instant,
}

impl Step {
    /// Words alone end the turn.
    pub fn say(text: &str) -> Self {
        Self {
            blocks: vec![json!({"type": "text", "text": text})],
            ..Self::default()
        }
    }

    pub fn tool(name: &str, input: Value) -> Self {
        Self::default().and_tool(name, input)
    }

    pub fn bash(command: &str) -> Self {
        Self::tool("Bash", json!({"command": command}))
    }

    pub fn http_error(status: u16) -> Self {
        Self {
            http_error: Some(status),
            ..Self::default()
        }
    }

    /// Another call in the same reply.
    pub fn and_tool(mut self, name: &str, input: Value) -> Self {
        let id = new_id("toolu");
        self.blocks
            .push(json!({"type": "tool_use", "id": id, "name": name, "input": input}));
        self
    }

    /// The context use that the reply reports.
    pub fn input_tokens(mut self, tokens: u64) -> Self {
        self.input_tokens = Some(tokens);
        self
    }

    /// Does something while the host waits for this reply, as a person might.
    pub fn before(mut self, action: impl FnOnce() + Send + 'static) -> Self {
        self.before = Some(Box::new(action));
        self
    }
}

pub(crate) type Lanes = Vec<(String, VecDeque<Step>)>;

pub(crate) struct Model {
    pub url: String,
    server: Arc<Server>,
    thread: JoinHandle<Vec<Request>>,
}

impl Model {
    pub fn start(program: &'static Program, lanes: Lanes) -> Result<Self> {
        let socket = TcpListener::bind("127.0.0.1:0")?;
        // Otherwise the end of a reply can wait 40 ms for the host's acknowledgement.
        SockRef::from(&socket).set_tcp_nodelay(true)?;
        let server = Server::from_listener(socket, None).map_err(|error| anyhow!(error))?;
        let server = Arc::new(server);
        let (url, listener) = (format!("http://{}", server.server_addr()), server.clone());
        let thread = std::thread::spawn(move || {
            let script = Mutex::new((lanes, Vec::new()));
            std::thread::scope(|scope| {
                for request in listener.incoming_requests() {
                    scope.spawn(|| answer(program, request, &script));
                }
            });
            script
                .into_inner()
                .map(|(_, seen)| seen)
                .unwrap_or_default()
        });
        Ok(Self {
            url,
            server,
            thread,
        })
    }

    pub fn stop(self) -> Vec<Request> {
        self.server.unblock();
        self.thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

fn answer(
    program: &'static Program,
    mut request: tiny_http::Request,
    script: &Mutex<(Lanes, Vec<Request>)>,
) {
    let reader = std::io::BufReader::new(request.as_reader());
    let body: Value = serde_json::from_reader(reader).unwrap_or_default();
    let (status, kind, text) = match request.url().split('?').next() {
        Some("/v1/messages" | "/v1/responses") if body.is_object() => {
            reply(program, next_step(body.clone(), script), &body)
        }
        Some("/v1/messages/count_tokens") => as_json(200, &json!({"input_tokens": 100})),
        _ => as_json(404, &json!({})),
    };
    let mut response = Response::from_string(text).with_status_code(status);
    for (name, value) in [("content-type", kind), ("request-id", &new_id("req"))] {
        Header::from_bytes(name, value)
            .into_iter()
            .for_each(|header| response.add_header(header));
    }
    // The host may have hung up.
    let _ = request.respond(response);
}

fn next_step(body: Value, script: &Mutex<(Lanes, Vec<Request>)>) -> Step {
    let (lanes, seen) = &mut *script.lock().expect("no holder panics");
    let (is_side, opening) = if body["messages"].is_array() {
        let last_from_user = items(&body["messages"])
            .iter()
            .rfind(|message| message["role"] == "user");
        let sums_up = last_from_user
            .is_some_and(|message| message.to_string().contains("create a detailed summary of"));
        (
            items(&body["tools"]).is_empty() || sums_up,
            body["messages"][0].to_string(),
        )
    } else {
        // A parent's history holds a subagent's marker too, but only inside a call.
        let said = items(&body["input"])
            .iter()
            .map(|item| item["content"].to_string());
        (responses::tools(&body).is_empty(), said.collect())
    };
    // The main lane comes last.
    let lane = lanes
        .iter_mut()
        .filter(|_| !is_side)
        .find(|(marker, _)| marker == MAIN || opening.contains(marker.as_str()));
    let (lane, step) = match lane {
        Some((name, steps)) => (
            name.as_str(),
            steps.pop_front().unwrap_or(Step::say("done")),
        ),
        None => (SIDE, Step::say("<summary>A summary.</summary>")),
    };
    let (lane, time) = (lane.to_owned(), Instant::now());
    seen.push(Request { lane, body, time });
    step
}

fn reply(program: &'static Program, mut step: Step, body: &Value) -> (u16, &'static str, String) {
    let (model, streams) = (&body["model"], body["stream"] == true);
    step.before.take().into_iter().for_each(|action| action());
    if let Some(status) = step.http_error {
        let kind = match status {
            429 => "rate_limit_error",
            _ => "api_error",
        };
        let error = json!({"type": kind, "message": "scripted error"});
        return as_json(status, &json!({"type": "error", "error": error}));
    }
    if let Some(translate) = program.translate {
        let events = responses::events(translate, &step, body);
        return match events.last() {
            Some(last) if !streams => as_json(200, &last["response"]),
            _ => as_stream(&events),
        };
    }
    let calls_tool = step.blocks.iter().any(|block| block["type"] == "tool_use");
    let stop_reason = if calls_tool { "tool_use" } else { "end_turn" };
    let mut message = json!({
        "id": new_id("msg"), "type": "message", "role": "assistant", "model": model,
        "content": step.blocks, "stop_reason": stop_reason, "stop_sequence": null,
        "usage": {
            "input_tokens": step.input_tokens.unwrap_or(100), "output_tokens": 10,
            "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0,
        },
    });
    if !streams {
        return as_json(200, &message);
    }
    (message["content"], message["stop_reason"]) = (json!([]), Value::Null);
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, mut block) in step.blocks.into_iter().enumerate() {
        let delta = if block["type"] == "text" {
            json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))})
        } else {
            let input = std::mem::replace(&mut block["input"], json!({}));
            json!({"type": "input_json_delta", "partial_json": input.to_string()})
        };
        events.extend([
            json!({"type": "content_block_start", "index": index, "content_block": block}),
            json!({"type": "content_block_delta", "index": index, "delta": delta}),
            json!({"type": "content_block_stop", "index": index}),
        ]);
    }
    let ending = json!({"stop_reason": stop_reason, "stop_sequence": null});
    events.push(json!({"type": "message_delta", "delta": ending, "usage": {"output_tokens": 10}}));
    events.push(json!({"type": "message_stop"}));
    as_stream(&events)
}

fn as_stream(events: &[Value]) -> (u16, &'static str, String) {
    let frame = |event: &Value| {
        format!(
            "event: {}\ndata: {event}\n\n",
            event["type"].as_str().unwrap_or_default()
        )
    };
    (200, "text/event-stream", events.iter().map(frame).collect())
}

fn as_json(status: u16, value: &Value) -> (u16, &'static str, String) {
    (status, "application/json", value.to_string())
}

/// Unique across runs too, since a resumed session holds the ids of an earlier one.
pub(crate) fn new_id(prefix: &str) -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let now = SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_micros();
    format!(
        "{prefix}_{now:x}{:08x}",
        COUNT.fetch_add(1, Ordering::Relaxed)
    )
}
