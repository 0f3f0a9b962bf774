//! Turns a broken rule into a finding. Every reason for which one is not reported is here.

use std::path::{Path, PathBuf};

use checkrein_base::text;
use checkrein_shell::{Script, hole, paths};

use super::Judge;
use super::target::Target;
use crate::rules::Rule;
use crate::{CustomRule, Finding, names};

const MAX_FINDINGS: usize = 20;

impl Judge<'_> {
    /// For what the guard can see.
    pub(super) fn report(&mut self, rule: &Rule, detail: impl AsRef<str>) {
        self.record(rule.finding(self.culprit(), detail.as_ref()));
    }

    /// For what it has to assume. A script that the agent did not write gets the benefit of the doubt.
    pub(super) fn suspect(&mut self, rule: &Rule, detail: impl AsRef<str>) {
        let is_settled =
            |script: &Script| !script.fresh && !self.repositories.is_uncommitted(&script.path);
        if !self.call.script.as_ref().is_some_and(is_settled) {
            self.report(rule, detail);
        }
    }

    /// Reports if the target is known exactly, and otherwise suspects.
    pub(super) fn report_about(&mut self, target: &Target, rule: &Rule, detail: String) {
        if target.is_exact() {
            self.report(rule, detail);
        } else {
            self.suspect(rule, detail);
        }
    }

    /// Reports if there are any `paths`.
    pub(super) fn report_paths(&mut self, rule: &Rule, paths: &[PathBuf]) {
        if !paths.is_empty() {
            self.report(rule, self.list(paths));
        }
    }

    pub(super) fn report_custom(&mut self, rule: &CustomRule) {
        self.record(Finding {
            rule: rule.id.clone(),
            always: false,
            culprit: self.culprit(),
            loss: "is ruled out in the settings".to_owned(),
            instead: rule.reason.clone(),
        });
    }

    pub(super) fn record(&mut self, finding: Finding) {
        let findings = &self.judgement.findings;
        let is_repeat = findings.iter().any(|earlier| {
            earlier.rule == finding.rule
                && (earlier.loss == finding.loss || findings.len() >= MAX_FINDINGS)
        });
        // A script that came with the system changes the system as its job.
        let is_installed = |script: &Script| !script.fresh && names::is_system(&script.path);
        let is_excused = self.call.script.as_ref().is_some_and(is_installed)
            || self.situation.disabled.contains(&finding.rule);
        if !is_repeat && (finding.always || !is_excused) {
            self.judgement.findings.push(finding);
        }
    }

    pub(super) fn is_on(&self, rule: &Rule) -> bool {
        rule.always || self.situation.disabled.iter().all(|id| id != rule.id)
    }

    /// Whether nothing more could change the verdict or its message.
    pub(super) fn has_said_enough(&self) -> bool {
        self.judgement.findings.len() >= MAX_FINDINGS && self.judgement.is_final()
    }

    pub(super) fn culprit(&self) -> String {
        let call = text::one_line(&text::shorten(&self.call.to_string(), 160));
        match &self.call.script {
            Some(script) => format!("{call}` in `{}", text::one_line(&self.show(&script.path))),
            None => call,
        }
    }

    /// The path as a person would say it.
    pub(super) fn show(&self, path: &Path) -> String {
        let places = self.places();
        let root = places.roots.first().filter(|root| *root != path);
        if let Some(inside) = root.and_then(|root| path.strip_prefix(root).ok()) {
            paths::to_word(inside)
        } else if let Ok(inside) = path.strip_prefix(&places.home) {
            format!("~/{}", paths::to_word(inside))
        } else {
            paths::to_word(path)
        }
    }

    pub(super) fn list(&self, paths: &[PathBuf]) -> String {
        text::list(paths.iter().map(|path| self.show(path)), 5)
    }
}

impl Rule {
    /// `detail` says more than the rule does, or is empty.
    pub(crate) fn finding(&self, culprit: String, detail: &str) -> Finding {
        let mut loss = self.loss.to_owned();
        if !detail.is_empty() {
            loss += ": ";
            loss += &text::one_line(&text::shorten(&hole::show(detail), 400));
        }
        Finding {
            rule: self.id.to_owned(),
            always: self.always,
            culprit,
            loss,
            instead: self.instead.to_owned(),
        }
    }
}
