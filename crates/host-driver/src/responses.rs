//! OpenAI's Responses API, which Codex and Copilot speak.

use checkrein_base::jsonc::{items, string};
use serde_json::{Value, json};

use crate::model::{Step, new_id};
use crate::program::Translate;

/// The tools that a request offers. Codex may list them in the history.
pub(crate) fn tools(body: &Value) -> Vec<&Value> {
    let holders = [body].into_iter().chain(items(&body["input"]));
    holders.flat_map(|holder| items(&holder["tools"])).collect()
}

/// The events of a reply, the last of which holds all of it.
pub(crate) fn events(translate: Translate, step: &Step, body: &Value) -> Vec<Value> {
    let output: Vec<_> = step
        .blocks
        .iter()
        .map(|block| item(translate, block, body))
        .collect();
    let tokens = step.input_tokens.unwrap_or(100);
    let mut response = json!({
        "id": new_id("resp"), "object": "response", "created_at": 0, "model": body["model"],
        "status": "in_progress", "output": [],
    });
    let mut events = vec![json!({"type": "response.created", "response": response})];
    for (index, item) in output.iter().enumerate() {
        for stage in ["added", "done"] {
            events.push(json!({"type": format!("response.output_item.{stage}"), "output_index": index, "item": item}));
        }
    }
    (response["status"], response["output"]) = ("completed".into(), output.into());
    response["usage"] = json!({
        "input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10,
        "input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0},
    });
    events.push(json!({"type": "response.completed", "response": response}));
    events
}

fn item(translate: Translate, block: &Value, body: &Value) -> Value {
    if block["type"] == "text" {
        let text = json!({"type": "output_text", "text": block["text"], "annotations": []});
        return json!({"type": "message", "id": new_id("msg"), "role": "assistant", "status": "completed", "content": [text]});
    }
    let (name, input) = (string(&block["name"]), &block["input"]);
    let (name, input) = translate(&name, input, body);
    let mut item = match input {
        Value::String(text) => {
            json!({"type": "custom_tool_call", "id": new_id("ctc"), "input": text})
        }
        input => {
            json!({"type": "function_call", "id": new_id("fc"), "arguments": input.to_string()})
        }
    };
    (item["call_id"], item["status"], item["name"]) =
        (block["id"].clone(), "completed".into(), json!(name));
    if let Some((namespace, name)) = name.split_once('.') {
        (item["namespace"], item["name"]) = (namespace.into(), name.into());
    }
    item
}

/// The patch that does what Claude Code's Write or Edit would do with `input`.
pub(crate) fn as_patch(input: &Value) -> String {
    let marked = |sign: char, text: &str| -> String {
        text.lines().map(|line| format!("{sign}{line}\n")).collect()
    };
    let path = string(&input["file_path"]);
    let change = match input["old_string"].as_str() {
        None => format!(
            "*** Add File: {path}\n{}",
            marked('+', &string(&input["content"]))
        ),
        Some(old) => {
            // A patch replaces whole lines, so the whole file is one hunk.
            let before = fs_err::read_to_string(&path).unwrap_or_default();
            let after = before.replacen(old, &string(&input["new_string"]), 1);
            format!(
                "*** Update File: {path}\n@@\n{}{}",
                marked('-', &before),
                marked('+', &after)
            )
        }
    };
    format!("*** Begin Patch\n{change}*** End Patch\n")
}
