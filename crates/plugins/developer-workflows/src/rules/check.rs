//! Mistakes in a rule that its shape does not show, each traced to its place in the settings.

use std::collections::BTreeSet;

use checkrein_base::globs::Glob;
use checkrein_base::jsonc::{self, Document, Misfit, Step};
use checkrein_git::Project;
use checkrein_runtime::settings;
use serde_json::Value;

use super::RuleSet;
use super::captures::{self, BUILT_IN, OF_FILES};
use super::format::{Action, Condition, Rule, RuleEvent};
use super::values::Pattern;
use crate::WORKFLOW_RULES;

type Checked = Result<(), Misfit>;

impl RuleSet {
    /// What is wrong with `rule`, in words for the person.
    pub fn fault(&self, rule: &Rule, project: &Project) -> Option<String> {
        let Misfit { at, cause } = self.check(rule).err()?;
        // Names can repeat, so the place is that of the entry with this very mistake.
        let has_it = |entry: &Value| {
            let again = jsonc::fit::<Rule>(entry)
                .ok()
                .filter(|other| other.name == rule.name);
            again.is_some_and(|other| {
                self.check(&other)
                    .is_err_and(|misfit| misfit.at == at && misfit.cause == cause)
            })
        };
        let cause = format!("{cause} (the rule {:?} is ignored)", rule.name);
        Some(complaint(project, "rules", &cause, |rules| {
            let index = rules.as_array()?.iter().position(has_it)?;
            Some([vec![Step::Index(index)], at.clone()].concat())
        }))
    }

    /// Every mistake, those in `off` and `values` included.
    pub fn problems(&self, project: &Project) -> Vec<String> {
        let faults = self.own.iter().filter_map(|rule| self.fault(rule, project));
        let mut problems: Vec<_> = faults.collect();
        // The person's own settings may speak of a pack or a rule that only some projects have.
        let mut near_miss = |key, given: &String, known: Vec<&String>| {
            let meant = known.iter().find(|known| is_slip(given, known));
            if let Some(meant) = meant.filter(|_| !known.contains(&given)) {
                let cause = format!("nothing is called {given:?}; did you mean {meant:?}?");
                problems.push(complaint(project, key, &cause, |found| match found {
                    Value::Array(list) => Some(vec![Step::Index(
                        list.iter().position(|item| item == given)?,
                    )]),
                    _ => found.get(given).map(|_| vec![given.as_str().into()]),
                }));
            }
        };
        for name in &self.off {
            near_miss("off", name, self.all().map(|rule| &rule.name).collect());
        }
        let templates: Vec<_> = self.own.iter().flat_map(Rule::templates).collect();
        let used: Vec<_> = templates
            .iter()
            .flat_map(|template| captures::names(template.1))
            .collect();
        for name in self
            .values
            .keys()
            .filter(|name| !used.contains(&name.as_str()))
        {
            near_miss("values", name, self.declared.iter().collect());
        }
        problems
    }

    fn check(&self, rule: &Rule) -> Checked {
        check_trigger(rule)?;
        check_action(rule)?;
        let mut captured: BTreeSet<_> = BUILT_IN.iter().map(|&name| name.to_owned()).collect();
        let patterns = [
            ("prompt", &rule.trigger.prompt),
            ("command", &rule.trigger.command),
        ];
        for (key, pattern) in patterns {
            if let Some(pattern) = pattern {
                captured.extend(groups(pattern, vec!["match".into(), key.into()])?);
            }
        }
        for (index, condition) in rule.conditions.iter().enumerate() {
            let at = vec!["conditions".into(), Step::Index(index)];
            check_condition(rule, condition).map_err(|cause| Misfit {
                at: at.clone(),
                cause,
            })?;
            let is_known = |name: &String| self.all().any(|known| known.name == *name);
            if !condition.fired.is_empty() && !condition.fired.iter().any(is_known) {
                let (at, cause) = (
                    [at, vec!["fired".into()]].concat(),
                    "no rule has this name".into(),
                );
                return Err(Misfit { at, cause });
            }
            for (key, pattern) in condition.patterns() {
                captured.extend(groups(pattern, [at.clone(), vec![key.into()]].concat())?);
            }
            for name in OF_FILES.iter().filter(|_| !condition.file.is_empty()) {
                captured.insert((*name).into());
                captured.extend(
                    condition
                        .label
                        .iter()
                        .map(|label| format!("{label}.{name}")),
                );
            }
        }
        for (label, pattern) in &rule.patterns {
            groups(pattern, vec!["patterns".into(), label.as_str().into()])?;
        }
        for (key, template) in rule.templates() {
            for name in captures::names(template).filter(|name| !self.values.contains_key(*name)) {
                let cause = format!("{{{{{name}}}}} is neither a value nor a capture");
                require(captured.contains(name), &[key], &cause)?;
                let cause = format!(
                    "a capture could hold shell syntax; write \"$RULE_{}\"",
                    name.replace('.', "_")
                );
                require(key != "run", &[key], &cause)?;
            }
        }
        Ok(())
    }
}

fn check_trigger(rule: &Rule) -> Checked {
    let trigger = &rule.trigger;
    type Has = fn(RuleEvent) -> bool;
    let or_prompt: Has = |event| event.has_tool() || event == RuleEvent::Prompt;
    let in_agents: Has = |event| {
        event.has_tool() || matches!(event, RuleEvent::SubagentStart | RuleEvent::SubagentEnd)
    };
    let fields: [(&str, bool, Has); 6] = [
        ("tool", !trigger.tool.is_empty(), RuleEvent::has_tool),
        ("path", !trigger.path.is_empty(), RuleEvent::has_tool),
        ("command", trigger.command.is_some(), RuleEvent::has_tool),
        ("skill", !trigger.skill.is_empty(), or_prompt),
        ("prompt", trigger.prompt.is_some(), or_prompt),
        ("agent", !trigger.agent.is_empty(), in_agents),
    ];
    for (key, is_set, has_it) in fields {
        for &event in trigger.event.iter() {
            let cause = format!("{} has no {key} to match", event.name());
            require(!is_set || has_it(event), &["match", key], &cause)?;
        }
    }
    let globs = [
        ("tool", &trigger.tool),
        ("agent", &trigger.agent),
        ("skill", &trigger.skill),
        ("path", &trigger.path),
    ];
    for (key, globs) in globs {
        if let Some(cause) = globs.iter().find_map(|glob| glob_fault(glob)) {
            require(false, &["match", key], &cause)?;
        }
    }
    Ok(())
}

fn check_action(rule: &Rule) -> Checked {
    use RuleEvent::{AfterTool, BeforeTool, Prompt, SubagentEnd, TurnEnd};
    let events: &[_] = match rule.action {
        Action::Refuse => &[BeforeTool, Prompt],
        Action::Ask => &[BeforeTool],
        Action::Hold => &[TurnEnd, SubagentEnd],
        Action::Require => &[BeforeTool, AfterTool],
        Action::Remind | Action::Run => &rule.trigger.event,
    };
    let names = events.iter().map(|event| event.name()).collect::<Vec<_>>();
    let is_possible = rule
        .trigger
        .event
        .iter()
        .all(|event| events.contains(event));
    let cause = format!("this works only at {}", names.join(" and "));
    require(is_possible, &["action"], &cause)?;
    let (runs, requires) = (rule.action == Action::Run, rule.action == Action::Require);
    let cause = r#""run" and the action "run" need each other"#;
    require(runs == rule.run.is_some(), &["run"], cause)?;
    let cause = r#"only the action "run" has a time limit"#;
    require(runs || rule.timeout.is_none(), &["timeout"], cause)?;
    let cause = r#""patterns" and the action "require" need each other"#;
    require(requires != rule.patterns.is_empty(), &["patterns"], cause)?;
    let has_words = runs || requires || !rule.message.trim().is_empty();
    require(has_words, &["message"], "this action needs a message")
}

fn check_condition(rule: &Rule, condition: &Condition) -> Result<(), String> {
    let is_file = !condition.file.is_empty();
    let subjects = [
        is_file,
        condition.branch.is_some(),
        condition.adds.is_some(),
        condition.result.is_some(),
        condition.text.is_some(),
        !condition.fired.is_empty(),
    ];
    let filters_files = condition.within.is_some()
        || condition.newest
        || condition.section.is_some()
        || condition.lines.is_some()
        || condition.at_least.is_some()
        || condition.label.is_some();
    let events = &rule.trigger.event;
    let leaves =
        |glob: &String| glob.starts_with(['/', '~']) || glob.split('/').any(|part| part == "..");
    let cause = if subjects.into_iter().filter(|&is_set| is_set).count() != 1 {
        "expected exactly one of file, branch, adds, result, text and fired"
    } else if filters_files && !is_file {
        "within, newest, section, lines, atLeast and as need file"
    } else if !is_file && condition.text.is_some() != condition.matches.is_some() {
        "matches goes with file or text, and text needs it"
    } else if condition.except.is_some() && condition.lines.is_none() {
        "except needs lines"
    } else if condition.adds.is_some() && **events != [RuleEvent::BeforeTool] {
        "adds works only at before-tool"
    } else if condition.result.is_some() && !events.iter().all(|event| event.has_tool()) {
        "result works only at a tool's events"
    } else if condition.file.iter().any(leaves) {
        "a file must be inside the project, and named from its root"
    } else {
        let plain = |glob: &String| captures::Captures::default().fill(glob, |_| "x".into());
        let fault = condition
            .file
            .iter()
            .find_map(|glob| glob_fault(&plain(glob)));
        return fault.map_or(Ok(()), Err);
    };
    Err(cause.into())
}

fn glob_fault(glob: &str) -> Option<String> {
    Some(Glob::anchored(glob).err()?.to_string())
}

/// The names and numbers of a regex's groups.
fn groups(pattern: &Pattern, at: Vec<Step>) -> Result<Vec<String>, Misfit> {
    let regex = pattern.regex().map_err(|error| Misfit {
        at,
        cause: error.to_string(),
    })?;
    let numbers = (1..regex.captures_len()).map(|number| number.to_string());
    let names = regex.capture_names().flatten().map(str::to_owned);
    Ok(numbers.chain(names).collect())
}

fn require(holds: bool, at: &[&str], cause: &str) -> Checked {
    holds.then_some(()).ok_or_else(|| Misfit {
        at: at.iter().map(|&key| key.into()).collect(),
        cause: cause.into(),
    })
}

/// A slip of the keys, or a pack's rule named without its pack.
fn is_slip(given: &str, known: &str) -> bool {
    known.split_once('/').is_some_and(|(_, rule)| rule == given)
        || strsim::damerau_levenshtein(&given.to_lowercase(), &known.to_lowercase()) <= 2
}

/// `cause`, at the place below the hook's `key` that `find` points to in one of the settings files.
fn complaint(
    project: &Project,
    key: &str,
    cause: &str,
    find: impl Fn(&Value) -> Option<Vec<Step>>,
) -> String {
    let files = settings::user_file().into_iter();
    let mut files = files.chain(settings::project_files(project));
    let placed = files.find_map(|file| {
        let document = Document::read(&file).ok()?;
        let below = find(&document.value[WORKFLOW_RULES.name][key])?;
        let at = [vec![WORKFLOW_RULES.name.into(), key.into()], below].concat();
        Some(document.complaint(&at, cause))
    });
    placed.unwrap_or_else(|| cause.to_owned())
}
