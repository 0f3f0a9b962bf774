//! Whether a rule's conditions hold.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::ensure;
use checkrein_base::globs::{self, Glob};
use checkrein_base::paths::real;
use checkrein_base::secrets::masked_excerpt;
use checkrein_base::text;
use checkrein_runtime::{Action, Result};

use super::captures::{Captures, OF_FILES};
use super::firings;
use super::format::Condition;
use super::scene::{self, Scene};
use super::values::Pattern;

const MOST_FILES: usize = 5_000;
const MOST_LISTED: usize = 10;

pub fn hold(conditions: &[Condition], scene: &Scene, captures: &mut Captures) -> Result<bool> {
    for condition in conditions {
        if is_met(condition, scene, captures)? == condition.not {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_met(condition: &Condition, scene: &Scene, captures: &mut Captures) -> Result<bool> {
    let (pattern, subject) = if let Some(pattern) = &condition.branch {
        (pattern, scene.branch().map(str::to_owned))
    } else if let Some(pattern) = &condition.adds {
        return adds(pattern, scene, captures);
    } else if let Some(pattern) = &condition.result {
        let content = scene.resulting_file()?;
        return content.map_or(Ok(false), |content| captures.take_masked(pattern, &content));
    } else if let (Some(text), Some(pattern)) = (&condition.text, &condition.matches) {
        (pattern, Some(captures.fill(text, str::to_owned)))
    } else if condition.file.is_empty() {
        return firings::any_has_fired(scene.context, &condition.fired);
    } else {
        return count_files(condition, scene, captures);
    };
    subject.map_or(Ok(false), |subject| captures.take(pattern, &subject))
}

/// Whether the file will have a match that it does not have now, or has fewer times.
fn adds(pattern: &Pattern, scene: &Scene, captures: &mut Captures) -> Result<bool> {
    // A file that is too large to read must not be a way past the rule.
    let whole = scene
        .changed_file()
        .ok()
        .flatten()
        .zip(scene.resulting_file().ok().flatten());
    let Some(change) = scene.change else {
        return Ok(false);
    };
    let (before, after) = match (whole, &change.action) {
        (Some(whole), _) => whole,
        (None, Action::Write { content } | Action::Append { content }) => {
            (String::new(), content.clone())
        }
        (None, _) => change
            .replacements()
            .iter()
            .map(|edit| (format!("{}\n", edit.old), format!("{}\n", edit.new)))
            .collect(),
    };
    let regex = pattern.regex()?;
    let mut had = HashMap::<_, i64>::new();
    regex
        .find_iter(&before)
        .for_each(|found| *had.entry(found.as_str()).or_default() += 1);
    let added = regex.find_iter(&after).find(|found| {
        let left = had.entry(found.as_str()).or_default();
        *left -= 1;
        *left < 0
    });
    if let Some(added) = added {
        captures.take_masked(pattern, added.as_str())?;
    }
    Ok(added.is_some())
}

fn count_files(condition: &Condition, scene: &Scene, captures: &mut Captures) -> Result<bool> {
    let reads =
        condition.section.is_some() || condition.matches.is_some() || condition.lines.is_some();
    let (mut newest, mut counted) = (String::new(), Vec::new());
    // Oldest first, so that the newest file's captures are the ones that stay.
    for file in files(condition, scene, captures)? {
        let name = text::path(file.strip_prefix(scene.root()).unwrap_or(&file));
        if reads && !file.is_file() {
            continue;
        }
        let content = if reads {
            scene::read(&file)?
        } else {
            String::new()
        };
        let part = match &condition.section {
            Some(section) => section.regex()?.find(&content).map(|found| found.as_str()),
            None => Some(content.as_str()),
        };
        let Some(part) = part else { continue };
        if let Some(pattern) = &condition.matches
            && !captures.take_masked(pattern, part)?
        {
            continue;
        }
        let before = counted.len();
        if let Some(wanted) = &condition.lines {
            let (wanted, except) = (wanted.regex()?, condition.except.as_ref());
            let except = except.map(Pattern::regex).transpose()?;
            let counts = |line: &&str| {
                wanted.is_match(line) && !except.is_some_and(|except| except.is_match(line))
            };
            counted.extend(part.lines().filter(counts).map(str::to_owned));
        } else {
            counted.push(name.clone());
        }
        if counted.len() > before {
            newest = name;
        }
    }
    let shown = |item: &String| match condition.lines {
        Some(_) => masked_excerpt(item, 120),
        None => item.clone(),
    };
    let mut list: Vec<_> = counted.iter().take(MOST_LISTED).map(shown).collect();
    list.extend(
        (counted.len() > MOST_LISTED).then(|| format!("and {} more", counted.len() - MOST_LISTED)),
    );
    let found = [newest, counted.len().to_string(), list.join("\n")];
    for (name, value) in OF_FILES.iter().zip(found) {
        if let Some(label) = &condition.label {
            captures.set(&format!("{label}.{name}"), &value);
        }
        if !condition.not {
            captures.set(name, value);
        }
    }
    Ok(counted.len() >= condition.at_least.unwrap_or(1))
}

/// The files that pass the condition's globs and its filters on time, oldest first.
fn files(condition: &Condition, scene: &Scene, captures: &Captures) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for template in condition.file.iter() {
        let glob = captures.fill(template, globs::escape);
        for (seen, file) in Glob::anchored(glob.trim_start_matches('/'))?
            .find(scene.root())
            .enumerate()
        {
            ensure!(seen < MOST_FILES, "{glob} matches over {MOST_FILES} files");
            // Neither a link nor a captured `..` may lead a rule out of the project.
            if real(&file).starts_with(scene.root())
                && let Ok(changed) = file.metadata().and_then(|metadata| metadata.modified())
            {
                files.push((changed, file));
            }
        }
    }
    if let Some(within) = condition.within {
        let age = |changed: &SystemTime| changed.elapsed().unwrap_or_default();
        files.retain(|(changed, _)| age(changed) <= within.0);
    }
    files.sort();
    files.dedup();
    let older = if condition.newest {
        files.len().saturating_sub(1)
    } else {
        0
    };
    Ok(files
        .into_iter()
        .skip(older)
        .map(|(_, file)| file)
        .collect())
}
