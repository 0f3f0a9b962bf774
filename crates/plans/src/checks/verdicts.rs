//! Commands whose exit status says nothing, such as `grep -q a b && echo PASS || echo FAIL`.

use super::{Checks, Ending, Output, prose};

const ALWAYS_SUCCEED: &[&str] = &["echo", "printf", "true", ":"];
/// A message that starts with one of these says that all is well.
const GOOD: &[&str] = &["pass", "passed", "ok", "success", "clean", "good"];
const BAD: &[&str] = &["fail", "failed", "missing", "error", "bad", "broken"];

/// Has each such check print the verdict that it gives itself. One that gives none proves nothing.
pub(super) fn expect_or_skip(checks: &mut Checks) {
    for mut check in std::mem::take(&mut checks.commands) {
        let parts = parts(&check.command);
        if check.ending == Ending::Succeeds && check.outputs.is_empty() && always_succeeds(&parts) {
            // The first part runs in any case, so it is no verdict.
            let later = parts.iter().skip(1);
            check.outputs = later.filter_map(|(_, part)| verdict(part)).collect();
            if check.outputs.is_empty() {
                checks.skip(&check.command, "it succeeds whatever happens");
                continue;
            }
        }
        checks.commands.push(check);
    }
}

/// The simple commands of a line, each with the operator before it.
fn parts(line: &str) -> Vec<(&str, &str)> {
    let (mut parts, mut operator, mut start, mut quote) = (Vec::new(), "", 0, None);
    for (at, letter) in line.char_indices() {
        if quote == Some(letter) {
            quote = None;
        } else if quote.is_none() && "\"'".contains(letter) {
            quote = Some(letter);
        } else if quote.is_none()
            && at >= start
            && let Some(next) = ["&&", "||", ";", "|"]
                .into_iter()
                .find(|next| line[at..].starts_with(next))
        {
            parts.push((operator, line[start..at].trim()));
            (operator, start) = (next, at + next.len());
        }
    }
    parts.push((operator, line[start..].trim()));
    parts
}

fn always_succeeds(parts: &[(&str, &str)]) -> bool {
    let starts_with = |part: &str, programs: &[&str]| {
        let program = part.split(' ').next().unwrap_or_default();
        programs.contains(&program)
    };
    let may_end_early = parts.iter().any(|(_, part)| {
        starts_with(part, &["set"]) || prose::words(part).any(|word| word == "exit")
    });
    !may_end_early
        && parts.last().is_some_and(|(operator, part)| {
            ["", "||", ";"].contains(operator) && starts_with(part, ALWAYS_SUCCEED)
        })
}

fn verdict(part: &str) -> Option<Output> {
    let message = part.strip_prefix("echo ")?.trim().trim_matches(['"', '\'']);
    let words: Vec<_> = prose::words(message).collect();
    let first = words.first().filter(|_| !message.contains(['$', '>']))?;
    if GOOD.contains(&first.as_str()) {
        return Some(Output::Has(message.to_owned()));
    }
    let is_bad = first != "no" && words.iter().any(|word| BAD.contains(&word.as_str()));
    is_bad.then(|| Output::Lacks(message.to_owned()))
}
