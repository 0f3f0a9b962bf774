//! What a session showed the model and the person.

use checkrein_base::jsonc::items;
use serde_json::Value;

use crate::Request;
use crate::model::MAIN;

#[derive(Debug)]
pub struct Run {
    /// Everything that was sent to the model, oldest first.
    pub requests: Vec<Request>,
    /// Claude Code's `stream-json` output.
    pub events: Vec<Value>,
    /// Any other host's.
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug, Clone)]
pub struct ToolResult {
    pub text: String,
    /// Only Claude Code marks this.
    pub is_error: bool,
}

impl Run {
    pub fn requests_on<'a>(&'a self, lane: &'a str) -> impl Iterator<Item = &'a Request> {
        self.requests
            .iter()
            .filter(move |request| request.lane == lane)
    }

    /// How often the main agent's model was called.
    pub fn model_calls(&self) -> usize {
        self.requests_on(MAIN).count()
    }

    /// Whether `text` reached the main agent's model.
    pub fn saw(&self, text: &str) -> bool {
        self.times_seen(MAIN, text) > 0
    }

    /// The most times that `text` stood in one request on `lane`. Each holds the conversation so far.
    pub fn times_seen(&self, lane: &str, text: &str) -> usize {
        let quoted = Value::from(text).to_string();
        let needle = &quoted[1..quoted.len() - 1];
        let count = |request: &Request| history(request).to_string().matches(needle).count();
        self.requests_on(lane).map(count).max().unwrap_or(0)
    }

    /// The tool results that reached the main agent's model, in order.
    pub fn tool_results(&self) -> Vec<ToolResult> {
        self.tool_results_on(MAIN)
    }

    pub fn tool_results_on(&self, lane: &str) -> Vec<ToolResult> {
        let (mut ids, mut results) = (Vec::new(), Vec::new());
        let messages = self
            .requests_on(lane)
            .flat_map(|request| items(history(request)));
        for block in messages.flat_map(|message| items(&message["content"]).iter().chain([message]))
        {
            let (id, content) = match block["type"].as_str() {
                Some("tool_result") => (&block["tool_use_id"], &block["content"]),
                Some("function_call_output" | "custom_tool_call_output") => {
                    (&block["call_id"], &block["output"])
                }
                _ => continue,
            };
            if ids.contains(&id) {
                continue;
            }
            ids.push(id);
            let parts = items(content).iter().map(|part| &part["text"]);
            let parts: Vec<_> = parts.chain([content]).filter_map(Value::as_str).collect();
            results.push(ToolResult {
                text: parts.join("\n"),
                is_error: block["is_error"] == true,
            });
        }
        results
    }

    /// The notices that the host passed on to the person.
    pub fn shown_to_user(&self) -> Vec<&str> {
        let notices = self
            .events
            .iter()
            .filter(|event| event["subtype"] == "informational");
        notices
            .filter_map(|event| event["content"].as_str())
            .chain(self.stdout.lines())
            .collect()
    }

    pub fn session_id(&self) -> Option<&str> {
        self.events
            .iter()
            .rev()
            .find_map(|event| event["session_id"].as_str())
    }
}

fn history(request: &Request) -> &Value {
    request
        .body
        .get("messages")
        .unwrap_or(&request.body["input"])
}
