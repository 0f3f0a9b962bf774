//! The patches that OpenAI's models write, between `*** Begin Patch` and `*** End Patch`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::{Action, FileChange, Replacement, Tool};

/// It takes more for a file's header than a host does, so that no change is overlooked.
pub(crate) fn read(patch: &str, directory: Option<&PathBuf>) -> Result<Tool> {
    let mut changes: Vec<FileChange> = Vec::new();
    for line in patch.lines() {
        let header = line
            .trim()
            .strip_prefix("*** ")
            .and_then(|rest| rest.split_once(':'));
        let (verb, path) = header.unwrap_or_default();
        let path = || crate::resolve(directory, path.trim());
        let action = match verb {
            "Add File" => Action::Write {
                content: String::new(),
            },
            "Update File" => Action::Edit {
                replacements: Vec::new(),
            },
            "Delete File" => Action::Delete,
            _ => {
                if let Some(change) = changes.last_mut() {
                    if verb == "Move to" {
                        let replacements = change.replacements().to_vec();
                        change.action = Action::Move {
                            to: path(),
                            replacements,
                        };
                    } else {
                        add_line(&mut change.action, line);
                    }
                }
                continue;
            }
        };
        changes.push(FileChange {
            path: path(),
            action,
        });
    }
    ensure!(!changes.is_empty(), "its patch names no file");
    Ok(Tool::Files(changes))
}

fn add_line(action: &mut Action, line: &str) {
    let (sign, text) = line.split_at_checked(1).unwrap_or((" ", ""));
    match action {
        Action::Write { content } if sign == "+" => *content += &format!("{text}\n"),
        Action::Edit { replacements } | Action::Move { replacements, .. } if sign != "*" => {
            if sign == "@" || replacements.is_empty() {
                replacements.push(Replacement::default());
            }
            let last = replacements.len() - 1;
            let hunk = &mut replacements[last];
            if sign == " " || sign == "-" {
                hunk.old += &format!("{text}\n");
            }
            if sign == " " || sign == "+" {
                hunk.new += &format!("{text}\n");
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(body: &str) -> Vec<FileChange> {
        let patch = format!("*** Begin Patch\n{body}*** End Patch\n");
        read(&patch, Some(&"/p".into())).unwrap().changes().to_vec()
    }

    #[test]
    fn one_patch_adds_edits_moves_and_deletes() {
        let all = changes(
            "*** Add File: new\n+one\n+*** Delete File: text\n\
             *** Update File: a\n@@ fn f\n keep\n-old\n+new\n@@\n+end\n*** End of File\n\
             *** Update File: b\n*** Move to: /elsewhere/c\n  *** Delete File:  d \n",
        );
        let paths: Vec<_> = all.iter().flat_map(FileChange::paths).collect();
        assert_eq!(paths, ["/p/new", "/p/a", "/p/b", "/elsewhere/c", "/p/d"]);
        assert_eq!(
            all[0].applied_to("").unwrap(),
            "one\n*** Delete File: text\n"
        );
        assert_eq!(
            all[1].applied_to("old\nkeep\nold\n").unwrap(),
            "old\nkeep\nnew\nend\n"
        );
        assert_eq!(all[2].applied_to("same").unwrap(), "same");
        assert_eq!(all[3].action, Action::Delete);
    }

    #[test]
    fn windows_line_ends_are_no_part_of_a_name() {
        assert_eq!(
            changes("*** Delete File: a\r\n")[0].path,
            PathBuf::from("/p/a")
        );
    }

    #[test]
    fn text_that_is_no_patch_is_an_error() {
        assert!(read("--- a/file\n+++ b/file\n", None).is_err());
    }
}
