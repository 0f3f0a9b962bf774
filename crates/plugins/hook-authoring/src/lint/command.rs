//! Whether a handler's command can start, and finds what it expects.

use std::collections::HashMap;
use std::path::PathBuf;

use checkrein_base::text;
use checkrein_hosts::authoring::variables::{PROJECT_DIR, imagined_variables, is_in_name};
use checkrein_hosts::contract::Block;

use super::script::{SIZE_LIMIT, cannot_start, not_found};
use crate::command_line::{self, Target};
use crate::hooks_file::{Handler, HooksFile, Owner};
use crate::{Finding, codes};

/// Judges the commands of one file.
pub(super) struct Commands<'a> {
    pub file: &'a HooksFile,
}

impl Commands<'_> {
    pub(super) fn check(&self, handler: &Handler) -> Vec<Finding> {
        let (Some(command), Some(line)) = (handler.command(), handler.command_line()) else {
            return Vec::new();
        };
        if handler.value["shell"] == "powershell" {
            return Vec::new();
        }
        let arguments = handler.arguments();
        let runs_in_bash = handler.dialect.authoring().format().runs_bash;
        let mut findings = self.variables(&line, arguments.is_some());
        if let Some(syntax) =
            command_line::bash_syntax(command).filter(|_| arguments.is_none() && !runs_in_bash)
        {
            let message = format!("`{syntax}` is bash syntax, and the host uses /bin/sh");
            findings.push(codes::BASH_ONLY.found(message));
        }
        match command_line::targets(
            command,
            arguments.as_deref(),
            &self.directory(),
            &self.placeholders(),
        ) {
            Err(cause) => findings
                .push(codes::INVALID_COMMAND.found(format!("the command does not parse: {cause}"))),
            Ok(targets) => {
                if handler.event.block == Block::KeepsGoing && always_blocks(&line, &targets) {
                    findings.push(codes::STOP_ALWAYS_BLOCKS.found(format!(
                        "nothing in the command lets {} pass",
                        handler.event.name
                    )));
                }
                for target in targets {
                    findings.extend(self.target(&target));
                    findings.extend(self.variables_in_script(&target));
                }
            }
        }
        findings
    }

    /// Where the hook starts, or for one that runs in any project, the folder that it came in.
    fn directory(&self) -> PathBuf {
        self.file
            .fixed_directory()
            .unwrap_or_else(|| match &self.file.owner {
                Owner::Project(root) | Owner::Plugin(root) => root.clone(),
                Owner::User => self.file.folder(),
            })
    }

    fn placeholders(&self) -> HashMap<String, String> {
        let contract = self.file.dialect.contract();
        let (names, ending, root) = match &self.file.owner {
            Owner::Project(root) => (contract.variables, "PROJECT_DIR", root),
            Owner::Plugin(root) => (contract.plugin_variables, "ROOT", root),
            Owner::User => return self.file.environment().collect(),
        };
        let names = names.iter().filter(|name| name.ends_with(ending));
        let known = names.map(|&name| (name.to_owned(), root.display().to_string()));
        self.file.environment().chain(known).collect()
    }

    fn variables(&self, line: &str, is_exec_form: bool) -> Vec<Finding> {
        let of_plugin = self.file.dialect.contract().plugin_variables;
        let mut findings = Vec::new();
        for mention in command_line::mentions(line) {
            let name = mention.name.as_str();
            let is_path = name == PROJECT_DIR || of_plugin.contains(&name);
            if self.file.is_unset(name, line) {
                findings
                    .extend((!mention.has_default).then(|| self.file.unset(name, "the command")));
            } else if is_path && is_exec_form && line.starts_with(&format!("${name}")) {
                let finding = codes::UNSET_VARIABLE
                    .found(format!("with \"args\" there is no shell to expand ${name}"));
                findings.push(finding.fix(format!("Write ${{{name}}}.")));
            } else if is_path && !is_exec_form && mention.is_split {
                let finding = codes::UNQUOTED_PLACEHOLDER.found(format!(
                    "${name} is not quoted, so the hook breaks under a path with a space"
                ));
                findings.push(finding.fix(format!("Write \"${{{name}}}\", in double quotes.")));
            }
        }
        findings
    }

    /// A script may have variables of its own, so only the well-known mistakes count.
    fn variables_in_script(&self, target: &Target) -> Vec<Finding> {
        let Some(Ok(source)) = target
            .file
            .as_ref()
            .map(|file| text::read(file, SIZE_LIMIT))
        else {
            return Vec::new();
        };
        let code = source
            .lines()
            .filter(|line| !line.trim_start().starts_with(['#', '/']));
        let mut names: Vec<_> = code
            .flat_map(imagined_variables)
            .filter(|name| self.file.is_unset(name, &source))
            .collect();
        names.sort_unstable();
        names.dedup();
        names
            .iter()
            .map(|name| self.file.unset(name, &target.word))
            .collect()
    }

    fn target(&self, target: &Target) -> Option<Finding> {
        let word = &target.word;
        let Some(file) = &target.file else {
            return which::which(word)
                .is_err()
                .then(|| codes::COMMAND_NOT_FOUND.found(format!("{word} is not on the PATH")));
        };
        let follows_the_agent = target.is_relative && self.file.fixed_directory().is_none();
        let relative = || {
            codes::RELATIVE_PATH.found(format!(
                "{word} is looked for in the agent's current directory"
            ))
        };
        match self.file.owner {
            Owner::Plugin(_) if follows_the_agent && file.exists() => {
                let finding = codes::SCRIPT_NOT_FOUND.found(format!(
                    "{word} is looked for in the project, and not in the plugin"
                ));
                let root = self.file.dialect.contract().plugin_variables[0];
                Some(finding.fix(format!("Start the path with \"${{{root}}}\"/.")))
            }
            Owner::Plugin(_) | Owner::User if follows_the_agent => Some(relative()),
            _ if !file.exists() => Some(not_found(file)),
            _ => cannot_start(file, target.is_program).or_else(|| follows_the_agent.then(relative)),
        }
    }
}

/// Whether the line and its scripts, in whichever language, block and have no way round that.
fn always_blocks(line: &str, targets: &[Target]) -> bool {
    const BRANCHES: &[&str] = &[
        "if", "case", "switch", "match", "while", "for", "try", "trap", "unless", "select", "set",
        "stop_hook_active",
    ];
    let scripts = targets
        .iter()
        .filter_map(|target| text::read(target.file.as_ref()?, SIZE_LIMIT).ok());
    let source = scripts.fold(line.to_owned(), |all, script| all + "\n" + &script);
    let code: Vec<_> = source
        .lines()
        .filter(|line| !line.trim_start().starts_with('#') && !line.trim_start().starts_with("//"))
        .collect();
    let code = code.join("\n");
    let bare = code.replace([' ', '"', '\'', '\\', '('], "");
    let blocks = bare
        .split("exit2")
        .skip(1)
        .any(|rest| !rest.starts_with(char::is_numeric))
        || bare.contains("decision:block");
    let branches = ["&&", "||", " ? "]
        .iter()
        .any(|operator| code.contains(operator))
        || code
            .split(|character| !is_in_name(character))
            .any(|word| BRANCHES.contains(&word));
    blocks && !branches
}
