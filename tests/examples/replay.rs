//! Replays Claude Code transcripts through watchdog's loop check: `replay FILE...`.
//!
//! A transcript does not show what a command changed, so only file tools count as changes. That
//! can only find more loops than the hook would.

#![allow(clippy::print_stdout, reason = "this is not a hook")]

use std::collections::HashMap;

use checkrein_base::jsonc::{items, string};
use checkrein_developer_safety::loops::Repeats;
use checkrein_runtime::hosts::claude_code::answered;
use checkrein_runtime::{Result, Tool};
use serde_json::{Value, json};

fn main() -> Result<()> {
    let (mut files, mut turns, mut calls, mut warned, mut ended) = (0, 0, 0, 0, 0);
    for file in std::env::args().skip(1) {
        files += 1;
        let (mut repeats, mut asked, mut edits) = (Repeats::default(), HashMap::new(), 0);
        for line in fs_err::read_to_string(&file)?
            .lines()
            .flat_map(serde_json::from_str::<Value>)
        {
            let content = &line["message"]["content"];
            let is_prompt = content.is_string() || content[0]["type"] == "text";
            if line["type"] == "user"
                && is_prompt
                && line["isMeta"] != true
                && !string(content).starts_with("<task-notification>")
            {
                (repeats, turns) = (Repeats::default(), turns + 1);
            }
            for block in items(content) {
                if block["type"] == "tool_use" {
                    asked.insert(string(&block["id"]), block.clone());
                }
                let Some(call) = asked.remove(&string(&block["tool_use_id"])) else {
                    continue;
                };
                let item = json!({"tool_name": call["name"], "tool_input": call["input"], "tool_response": block["content"]});
                let call = answered(item, None);
                calls += 1;
                edits += u64::from(
                    matches!(call.call.tool, Tool::Files(_)) && block["is_error"] != true,
                );
                if let Some(found) = repeats.add(&[call], || Ok(edits.to_string()))? {
                    *(if found.is_stuck {
                        &mut ended
                    } else {
                        &mut warned
                    }) += 1;
                    println!("{file} {}: {found}", string(&line["timestamp"]));
                }
            }
        }
    }
    println!(
        "{files} transcripts, {turns} turns, {calls} calls: {warned} warnings, {ended} turns ended"
    );
    Ok(())
}
