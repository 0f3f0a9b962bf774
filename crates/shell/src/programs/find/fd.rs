//! `fd`, by way of `find`.

use checkrein_base::text::listed;

use crate::Options;

/// The same search in `find`'s words.
pub fn translate(arguments: &[String]) -> Vec<String> {
    let split = arguments
        .iter()
        .position(|word| listed(&["-x", "-X", "--exec", "--exec-batch"], word))
        .unwrap_or(arguments.len());
    let options = Options::parse(
        &arguments[..split],
        &[
            "-e", "-t", "-d", "-E", "-S", "--extension", "--type", "--max-depth", "--exclude",
            "--size",
        ],
    );
    let mut words: Vec<String> = options
        .operands
        .iter()
        .skip(1)
        .map(|&root| root.to_owned())
        .collect();
    let mut add = |more: &[&str]| words.extend(more.iter().map(|&word| word.to_owned()));
    add(&["-mindepth", "1"]);
    if !options.has(&["-H", "--hidden", "-u"]) {
        add(&["!", "-path", "*/.*"]);
    }
    match options.operands.first() {
        Some(pattern) if options.has(&["-g", "--glob"]) => add(&["-name", pattern]),
        Some(pattern) if pattern.chars().all(|c| c.is_alphanumeric() || c == '_') => {
            add(&["-iname", &format!("*{pattern}*")])
        }
        Some(pattern) => add(&["-regex", &format!(".*{}.*", pattern.replace('^', "/"))]),
        None => {}
    }
    if let [extension] = options.values(&["-e", "--extension"])[..] {
        add(&["-name", &format!("*.{extension}")]);
    }
    if let Some(kind) = options
        .value(&["-t", "--type"])
        .and_then(|kind| kind.get(..1))
    {
        add(&["-type", kind]);
    }
    if let Some(command) = arguments.get(split + 1..) {
        add(&["-exec"]);
        add(&command.iter().map(String::as_str).collect::<Vec<_>>());
        add(if command.iter().any(|word| word.contains("{}")) {
            &[";"]
        } else {
            &["{}", "+"]
        });
    }
    words
}
