//! Tells a loop from work: the same calls, with the same results, while no file changes.

mod noise;

use std::fmt;

use anyhow::Result;
use checkrein_base::{secrets, text};
use checkrein_runtime::{AnsweredCall, Tool};
use serde::{Deserialize, Serialize};

const LONGEST_CYCLE: usize = 5;
const WARNING_ROUND: usize = 4;
const LAST_ROUND: usize = 10;
const SUMMARY_LIMIT: usize = 100;

/// As a program, a subcommand or an option, or in a tool's name.
const WAITING_WORDS: &[&str] = &["sleep", "wait", "watch", "poll", "inotifywait"];
/// What a tool says of something that is not over yet.
const PENDING_STATES: &[&str] = &[
    "pending", "queued", "in_progress", "in progress", "still running", "provisioning",
    "containercreating", "status: running", "status\":\"running", "status\": \"running",
];

/// What one agent's latest calls repeat.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Repeats {
    /// The newest first.
    recent: Vec<Seen>,
    /// At index `n`: how many calls in a row were the same as the one `n + 1` calls before.
    streaks: [usize; LONGEST_CYCLE],
    /// The state of the files when the repeating was last looked at.
    files: Option<String>,
    was_warned: bool,
}

#[derive(Serialize, Deserialize)]
struct Seen {
    digest: String,
    /// Known only for a call that is a repeat.
    summary: String,
    waits: bool,
}

#[derive(Debug)]
pub struct Loop {
    /// Otherwise it is time for the warning.
    pub is_stuck: bool,
    rounds: usize,
    calls: Vec<String>,
}

impl Repeats {
    /// Takes the calls of one reply. `files` gives a name for the present state of the files, and is
    /// asked only while calls repeat.
    pub fn add(
        &mut self,
        calls: &[AnsweredCall],
        files: impl FnOnce() -> Result<String>,
    ) -> Result<Option<Loop>> {
        calls.iter().for_each(|call| self.push(call));
        let Some((length, rounds)) = self.cycle() else {
            return Ok(None);
        };
        let now = files()?;
        if self
            .files
            .replace(now.clone())
            .is_some_and(|before| before != now)
        {
            (self.streaks, self.was_warned) = Default::default();
            return Ok(None);
        }
        // The agent always gets its warning first.
        let is_stuck = self.was_warned && rounds >= LAST_ROUND;
        if !is_stuck && (self.was_warned || rounds < WARNING_ROUND) {
            return Ok(None);
        }
        let calls = self.recent[..length]
            .iter()
            .rev()
            .map(|seen| seen.summary.clone())
            .collect();
        self.was_warned = true;
        if is_stuck {
            *self = Self::default();
        }
        Ok(Some(Loop {
            is_stuck,
            rounds,
            calls,
        }))
    }

    fn push(&mut self, answered: &AnsweredCall) {
        let (call, output) = (
            &answered.call,
            noise::in_no_order(&noise::without_times_and_ids(&answered.output)),
        );
        let digest = text::digest(format!("{}\0{}\0{output}", call.name, call.input));
        let mut goes_on = false;
        for (streak, earlier) in self.streaks.iter_mut().zip(&self.recent) {
            let is_same = earlier.digest == digest;
            goes_on |= is_same && *streak > 0;
            *streak = if is_same { *streak + 1 } else { 0 };
        }
        let is_repeat = self.streaks.iter().any(|&streak| streak > 0);
        if !is_repeat {
            self.files = None;
        }
        self.was_warned &= goes_on;
        let mut seen = Seen {
            digest,
            summary: String::new(),
            waits: false,
        };
        if is_repeat {
            (seen.summary, seen.waits) = (
                secrets::masked_excerpt(&call.summary(), SUMMARY_LIMIT),
                waits(answered),
            );
        }
        self.recent.insert(0, seen);
        self.recent.truncate(LONGEST_CYCLE);
    }

    /// The length and the rounds of the cycle that has gone round most, unless it is a wait.
    fn cycle(&self) -> Option<(usize, usize)> {
        let cycles = (1..)
            .zip(self.streaks)
            .map(|(length, streak)| (length, 1 + streak / length));
        cycles
            .filter(|&(length, rounds)| {
                rounds > 1 && !self.recent[..length].iter().any(|seen| seen.waits)
            })
            .min_by_key(|&(_, rounds)| std::cmp::Reverse(rounds))
    }
}

fn waits(answered: &AnsweredCall) -> bool {
    let is_waiting_word = |word: &str| WAITING_WORDS.contains(&word.trim_start_matches('-'));
    let is_meant_to = match &answered.call.tool {
        Tool::Shell { command, .. } => {
            let reading = checkrein_shell::read(command, &checkrein_shell::Context::new("/", "/"));
            let mut words = reading
                .invocations
                .iter()
                .flat_map(|invocation| &invocation.words);
            words.any(|word| is_waiting_word(word.rsplit('/').next().unwrap_or(word)))
                || command.contains(".sleep(")
                || command.contains("Start-Sleep")
        }
        Tool::Other => answered
            .call
            .name
            .to_lowercase()
            .split(['_', '-'])
            .any(is_waiting_word),
        // A file's text is no status.
        _ => return answered.waits,
    };
    answered.waits || is_meant_to || says_pending(&answered.output.to_lowercase())
}

/// A test runner's "2 pending" and a name such as `test_pending_orders` are no status.
fn says_pending(output: &str) -> bool {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let has_test_counts = ["passing", "failing", " passed", " failed"]
        .iter()
        .any(|word| output.contains(word));
    let mut mentions = PENDING_STATES
        .iter()
        .flat_map(|state| output.match_indices(state));
    mentions.any(|(start, state)| {
        let (before, after) = (&output[..start], &output[start + state.len()..]);
        let is_count = has_test_counts
            && before
                .trim_end()
                .ends_with(|last: char| last.is_ascii_digit());
        !is_count && !before.ends_with(is_in_name) && !after.starts_with(is_in_name)
    })
}

impl fmt::Display for Loop {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (calls, rounds) = (self.calls.join("`, then `"), self.rounds);
        write!(
            formatter,
            "`{calls}` gave the same result {rounds} times in a row, and no file changed"
        )
    }
}

#[cfg(test)]
mod tests {
    use checkrein_runtime::hosts::claude_code::answered;
    use serde_json::json;

    use super::*;

    fn bash(command: &str, output: &str) -> AnsweredCall {
        answered(
            json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": output}),
            None,
        )
    }

    /// The calls, counted from 1, at which a warning and an end come among 60.
    fn play(
        call: impl Fn(usize) -> AnsweredCall,
        files: impl Fn(usize) -> usize,
    ) -> Vec<(usize, bool)> {
        let (mut repeats, mut found) = (Repeats::default(), Vec::new());
        for number in 1..=60 {
            if let Some(seen) = repeats
                .add(&[call(number)], || Ok(files(number).to_string()))
                .unwrap()
            {
                found.push((number, seen.is_stuck));
                if seen.is_stuck {
                    break;
                }
            }
        }
        found
    }

    #[test]
    fn a_cycle_of_up_to_five_is_warned_of_at_the_fourth_round_and_ended_at_the_tenth() {
        for length in 1..=5 {
            let found = play(
                |number| bash(&format!("step {}", number % length), "no"),
                |_| 0,
            );
            assert_eq!(found, [(4 * length, false), (10 * length, true)]);
        }
        let twice_then_once = |number| bash(if number % 3 == 0 { "b" } else { "a" }, "no");
        assert_eq!(play(twice_then_once, |_| 0), [(12, false), (30, true)]);
        assert_eq!(
            play(|number| bash(&format!("step {}", number % 6), "no"), |_| 0),
            []
        );
    }

    #[test]
    fn other_remarks_times_and_ids_do_not_hide_a_loop() {
        let call = |number: usize| {
            let input = json!({"command": "pytest", "description": format!("Try {number}")});
            let output = format!("1 failed, 2 pending in 0.{number}s at 0x7f{number:04x}");
            answered(
                json!({"tool_name": "Bash", "tool_input": input, "tool_response": output}),
                None,
            )
        };
        assert_eq!(play(call, |_| 0), [(4, false), (10, true)]);
    }

    #[test]
    fn streams_that_interleave_differently_do_not_hide_a_loop() {
        let output = "F\n===\nFAIL: test_a\nTraceback\n\nRan 1 test\n";
        let call = |number: usize| {
            let (start, end) = output.split_at([0, 1, 2, 6, 19, 29, 30][number % 7]);
            bash("python3 -m unittest", &format!("{start}connecting\n{end}"))
        };
        assert_eq!(play(call, |_| 0), [(4, false), (10, true)]);
    }

    #[test]
    fn changing_results_or_files_are_progress() {
        assert_eq!(
            play(
                |number| bash("./migrate", &format!("{number} of 60")),
                |_| 0
            ),
            []
        );
        assert_eq!(
            play(|_| bash("./fix-one; pytest", "1 failed"), |number| number),
            []
        );
        assert_eq!(
            play(
                |_| bash("./fix-one; pytest", "1 failed"),
                |number| number / 3
            ),
            []
        );
        let until_the_fifth = |number: usize| number.min(5);
        assert_eq!(
            play(|_| bash("./fix-one", ""), until_the_fifth),
            [(8, false), (14, true)]
        );
    }

    #[test]
    fn work_outside_the_files_goes_on_once_the_agent_shows_it_as_advised() {
        let call = |number: usize| match number {
            5.. if number % 2 == 1 => bash("./count-rows", &format!("{} left", 99 - number)),
            _ => bash("./delete-rows", "DELETE 1000"),
        };
        assert_eq!(play(call, |_| 0), [(4, false)]);
    }

    #[test]
    fn waiting_is_no_loop() {
        for (command, output) in [
            ("sleep 30; curl localhost:8000", "refused"),
            ("gh run watch 7", "timed out"),
            ("kubectl rollout status web --watch", "0 of 1"),
            ("gh pr checks", "build\tpending\t0"),
            ("gh run view 7 --json status", r#"{"status":"in_progress"}"#),
            ("tail /tmp/claude/tasks/b1.output", "compiling"),
        ] {
            assert_eq!(play(|_| bash(command, output), |_| 0), [], "{command}");
        }
        let in_turns = |number| bash(if number % 2 == 0 { "sleep 5" } else { "ls out" }, "");
        assert_eq!(play(in_turns, |_| 0), []);
        let only_named_so = |_| bash("pytest test_sleep.py", "FAILED test_pending_orders");
        assert_eq!(play(only_named_so, |_| 0), [(4, false), (10, true)]);
    }
}
