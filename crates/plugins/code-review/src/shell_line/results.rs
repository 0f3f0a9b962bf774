//! What a line that has ended shows about the commands that tasks are waiting for.

use checkrein_shell::{Access, Invocation};
use checkrein_tooling::TestReport;

use super::{Found, Line, effects};
use crate::ledger::Run;
use crate::site::Wanted;
use crate::testing;

/// The status that a shell gives for a missing program.
const NOT_FOUND: i32 = 127;
/// These pass on the end of what they are given, and every runner sums up at its end.
const END_KEEPERS: &[&str] = &["tail", "tee", "cat", "echo", "true", ":", "wait", "cd"];
/// These may drop a line. That is safe only for pytest, whose whole verdict is one line.
const LINE_PICKERS: &[&str] = &["grep", "rg", "head"];
const PRINTERS: &[&str] = &["echo", "printf", "cat", "tail", "head", "grep", "rg"];

impl Line<'_> {
    /// A run for each of `wanted` whose result the line shows. `output` is all that it printed.
    pub fn runs(
        &self,
        wanted: &[Wanted],
        succeeded: bool,
        code: Option<i32>,
        output: &str,
    ) -> Vec<Run> {
        let find = |one: &Wanted| {
            self.find(&one.command, &one.directory)
                .or_else(|| self.find_hidden(&one.command, &one.directory))
        };
        let found: Vec<_> = wanted
            .iter()
            .filter_map(|one| Some((one, find(one)?)))
            .collect();
        if found.is_empty() {
            return Vec::new();
        }
        let all: Vec<_> = found.iter().map(|(_, found)| found).collect();
        let report = TestReport::read(output);
        let mut runs = Vec::<Run>::new();
        for (wanted, found) in &found {
            let is_alone = self.is_the_only_check(found);
            let is_summed_up = is_alone && self.keeps_the_summary(found);
            let passed = if found.status_is_hidden {
                let is_shown = report.shows_pass() || report.shows_failure();
                (is_summed_up && is_shown && self.speaks_for(found, &all, true))
                    .then(|| report.shows_pass())
            } else {
                self.speaks_for(found, &all, succeeded).then_some(succeeded)
            };
            let Some(passed) =
                passed.filter(|_| runs.iter().all(|run| run.subject != wanted.subject))
            else {
                continue;
            };
            // Another runner's counts are not this one's.
            let own_report = if is_alone {
                &report
            } else {
                &TestReport::default()
            };
            let mut run = Run::new(
                wanted.subject.clone(),
                &wanted.command,
                &wanted.directory,
                passed,
                own_report,
            );
            run.must_fail = wanted.must_fail;
            run.code = code.filter(|_| !found.status_is_hidden);
            if !passed && testing::lacks_runner(output) {
                run.code = Some(NOT_FOUND);
            }
            // cargo sums up each binary on its own, and a filter may have kept only the last.
            if wanted.command.contains("cargo ") && self.text.contains("tail") {
                run.counts = None;
            }
            let outputs = wanted
                .outputs
                .iter()
                .filter(|_| !self.prints_other_things(found));
            runs.push(run.with_outputs(outputs, output));
        }
        runs
    }

    fn others(&self, found: &Found) -> impl Iterator<Item = (usize, &Invocation)> {
        let calls = self.calls().iter().enumerate();
        calls.filter(move |(at, _)| !self.is_part_of(&[found], *at))
    }

    fn is_the_only_check(&self, found: &Found) -> bool {
        !self
            .others(found)
            .any(|(_, call)| effects::is_a_check(call))
    }

    /// Whether a summary in the output must be that of `found`, and its last word.
    fn keeps_the_summary(&self, found: &Found) -> bool {
        let own: Vec<_> = found
            .positions
            .iter()
            .map(|&at| &self.calls()[at])
            .collect();
        let is_pytest = own
            .iter()
            .any(|call| call.words.iter().any(|word| word.ends_with("pytest")));
        let mut redirections = own.iter().flat_map(|call| &call.redirections);
        // A failure may be told on either stream.
        let drops_output =
            redirections.any(|to| to.access != Access::Read && to.target == "/dev/null");
        let first = found.positions.first().copied().unwrap_or_default();
        !drops_output
            && !self.prints_other_things(found)
            && self
                .others(found)
                .filter(|(at, _)| *at > first)
                .all(|(_, call)| {
                    let program = call.program();
                    END_KEEPERS.contains(&&*program)
                        || is_pytest && LINE_PICKERS.contains(&&*program)
                })
    }

    /// Whether something else in the line shows a file, or words that could pass for a result.
    fn prints_other_things(&self, found: &Found) -> bool {
        let redirections = self.calls().iter().flat_map(|call| &call.redirections);
        let written: Vec<_> = redirections
            .filter(|to| to.access != Access::Read)
            .map(|to| &to.target)
            .collect();
        self.others(found).any(|(_, call)| {
            let program = call.program();
            if !PRINTERS.contains(&&*program) || effects::writes_a_file(call) {
                return false;
            }
            if matches!(&*program, "echo" | "printf") {
                let is_a_result = |word: &String| {
                    word.contains("pass") || word.contains(|letter: char| letter.is_ascii_digit())
                };
                return call.arguments().iter().any(is_a_result);
            }
            call.input.is_none() && !call.arguments().iter().any(|word| written.contains(&word))
        })
    }
}
