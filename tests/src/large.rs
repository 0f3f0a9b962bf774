//! Large inputs, for the tests and the benchmark of scale.

use std::io::{Seek, SeekFrom, Write};

use serde_json::{Value, json};

use crate::{Sandbox, repository};

impl Sandbox {
    /// Commits `count` small files, at the paths that [`numbered_file`] gives.
    pub fn commit_files(&self, count: usize) {
        for number in 0..count {
            self.write(numbered_file(number), format!("{number}\n").repeat(100));
        }
        // The pause lets git trust its record of the files' times.
        self.sh("git -c core.compression=1 add -A && git commit -qm files && git repack -qad && sleep 2 && git status -s");
    }

    /// Writes a plan, and returns the payload of an edit that ticks its last task.
    pub fn plan_with(&self, tasks: usize) -> Value {
        let task = |number| {
            format!(
                "### {number}. Task\n- **Verification:** `make check-{number}`\n- **Status:** [ ]\n\n"
            )
        };
        self.write(
            ".harness/PLAN.md",
            (1..=tasks).map(task).collect::<String>(),
        );
        let (old, new) = (task(tasks), task(tasks).replace("[ ]", "[x]"));
        let edit = json!({"file_path": self.path(".harness/PLAN.md"), "old_string": old, "new_string": new});
        self.payload("PreToolUse.Edit", json!({"tool_input": edit}))
    }

    /// Writes a transcript whose last 500 replies each use 900,000 tokens, and returns the payload of
    /// its next prompt. What comes before them is a hole: one endless line, which takes no disk.
    pub fn transcript_of(&self, megabytes: u64) -> Value {
        let captured = self.read(repository().join("tests/payloads/transcript-lines.jsonl"));
        let mut reply: Value = serde_json::from_str(captured.lines().next().unwrap()).unwrap();
        reply["message"]["usage"] = json!({"input_tokens": 900_000});
        let path = self.home.join("transcript.jsonl");
        let mut file = fs_err::File::create(&path).unwrap();
        file.seek(SeekFrom::Start(megabytes << 20)).unwrap();
        for number in 0..500 {
            reply["message"]["id"] = number.to_string().into();
            file.write_all(format!("\n{reply}\n").as_bytes()).unwrap();
        }
        self.payload("UserPromptSubmit", json!({"transcript_path": path}))
    }

    /// Writes a journal with 500 entries for each of `days`, in segments as the runtime does.
    pub fn journal_of(&self, days: usize) {
        let line = |number: usize| {
            let entry = json!({
                "time": "2026-01-01T12:00:00Z", "session": "session", "hook": "commit-on-stop", "event": "Stop",
                "outcome": "saved", "reason": format!("entry {number}"), "project": self.project,
            });
            format!("{entry}\n")
        };
        let lines: Vec<_> = (0..days * 500).map(line).collect();
        for (index, segment) in lines.chunks(20_000).enumerate() {
            let name = format!(".local/state/checkrein/v1/journal/{:06}.jsonl", index + 1);
            self.write(self.home.join(name), segment.concat());
        }
    }
}

pub fn numbered_file(number: usize) -> String {
    format!("tree/{}/{}/{number}.txt", number / 1_000, number / 100)
}
