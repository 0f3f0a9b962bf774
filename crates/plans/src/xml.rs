//! GSD's `<task>` elements. They only look like XML: `&&` and `<` stand in them unescaped, so no
//! XML parser takes them.

use crate::checks::{self, Passage};
use crate::marks::{Label, number, says_done, tick};
use crate::{Plan, Task};

/// `None` if there is no such element, outside code, with a name.
pub(crate) fn parse(text: &str) -> Option<Plan> {
    if !text.contains("</task>") {
        return feature(text);
    }
    let mut plan = Plan::default();
    let (mut offset, mut end_of_task, mut is_in_code) = (0, 0, false);
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let start = offset;
        offset += line.len();
        let line = line.trim();
        if start < end_of_task {
            continue;
        }
        is_in_code ^= line.starts_with("```");
        if is_in_code {
            continue;
        }
        if let Some(title) = line.strip_prefix("# ") {
            plan.title.get_or_insert_with(|| title.to_owned());
        }
        if line.starts_with("<task>") || line.starts_with("<task ") {
            let length = text[start..].find("</task>").unwrap_or(text.len() - start);
            end_of_task = start + length;
            let position = plan.tasks.len() + 1;
            plan.tasks
                .extend(task(&text[start..end_of_task], position, index + 1));
        }
    }
    // The plan's own checks are for when all is done.
    let last = plan.tasks.last_mut()?;
    let overall = checks::read_overall(&overall_passages(&text[end_of_task..]));
    last.checks = overall.with(last.checks.take());
    Some(plan)
}

fn overall_passages(text: &str) -> Vec<Passage> {
    content(text, "verification")
        .map(passages)
        .unwrap_or_default()
}

/// A test-first plan has one `<feature>` in place of tasks, and its check stands apart.
fn feature(text: &str) -> Option<Plan> {
    let start = text
        .find("\n<feature>\n")
        .filter(|_| text.contains("\n<objective>"))?;
    let mut task = task(&text[start..], 1, text[..start].matches('\n').count() + 2)?;
    task.checks = checks::read("", &overall_passages(text)).with(None);
    Some(Plan {
        tasks: vec![task],
        ..Plan::default()
    })
}

fn task(element: &str, position: usize, line: usize) -> Option<Task> {
    let opening = element.split('>').next()?;
    // A checkpoint is the person's to pass.
    if attribute(opening, "type").is_some_and(|kind| kind.starts_with("checkpoint")) {
        return None;
    }
    let name = ["name", "title", "n"]
        .iter()
        .find_map(|tag| content(element, tag));
    let name = unescape(name.or(attribute(opening, "name"))?);
    let (written, title) = number(&name);
    let written = written
        .map(|number| number.value)
        .or(attribute(opening, "id"));
    let status = attribute(opening, "status").or(content(element, "status"));
    let passages = content(element, "verify").map(passages).unwrap_or_default();
    Some(Task {
        number: Some(written.map_or_else(|| position.to_string(), str::to_owned)),
        title: title.split_whitespace().collect::<Vec<_>>().join(" "),
        line,
        done: status.and_then(says_done) == Some(true),
        checks: checks::read("", &passages).with(None),
        ..Task::default()
    })
}

fn passages(verify: &str) -> Vec<Passage> {
    let automated = verify.split("<automated>").skip(1);
    let scripts = automated.filter_map(|rest| Some(rest.split_once("</automated>")?.0));
    let of_script = |script: &str| {
        let script = unescape(script.trim());
        if script.starts_with('`') {
            return passage(&script);
        }
        Passage {
            blocks: vec![script],
            ..Passage::new(Label::Verification, "")
        }
    };
    let passages: Vec<_> = scripts.map(of_script).collect();
    if passages.is_empty() {
        return vec![passage(&unescape(verify))];
    }
    passages
}

/// Prose, with perhaps some fenced code.
fn passage(text: &str) -> Passage {
    let mut passage = Passage::new(Label::Verification, "");
    for (position, piece) in text.split("```").enumerate() {
        if position % 2 == 1 {
            let (_language, code) = piece.split_once('\n').unwrap_or(("", piece));
            passage.blocks.push(code.to_owned());
            continue;
        }
        for line in piece.lines() {
            let (_, line) = number(tick(line.trim().trim_start_matches(['-', '*', ' '])).1);
            passage.lines.push(line.to_owned());
        }
    }
    passage
}

fn content<'a>(element: &'a str, tag: &str) -> Option<&'a str> {
    // The task's instructions come before its check, and may quote such a tag.
    let (before, _) = match tag {
        "verify" => element.rsplit_once("</verify>")?,
        _ => element.split_once(&format!("</{tag}>"))?,
    };
    Some(before.rsplit_once(&format!("<{tag}>"))?.1.trim())
}

fn attribute<'a>(opening: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = opening.split_once(&format!(" {name}="))?;
    rest.split(['"', '\'']).nth(1)
}

fn unescape(text: &str) -> String {
    let text = text.trim_start_matches("<![CDATA[").trim_end_matches("]]>");
    let text = text.replace("&lt;", "<").replace("&gt;", ">");
    text.replace("&quot;", "\"").replace("&amp;", "&")
}
