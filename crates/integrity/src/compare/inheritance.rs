//! Tests that a Python class had from its bases, and has no more.

use crate::change::{File, Project, Version};
use crate::finding::{FindingKind, SEPARATOR, Sign, Weight};
use crate::role;
use crate::syntax::{Kind, Language, Node};

pub(super) fn signs(file: &File, project: &dyn Project) -> Vec<Sign> {
    if file.language() != Some(Language::Python) {
        return Vec::new();
    }
    let mut signs = Vec::new();
    for old in classes(&file.old).filter(|old| !bases(old).is_empty()) {
        let Some(new) = classes(&file.new).find(|new| new.text == old.text && *new != old) else {
            continue;
        };
        let sign = |test: &str, line, detail| {
            Sign::new(FindingKind::Uncollected, Weight::Always, file.path, detail)
                .at(line)
                .of(test)
        };
        let (had, has) = (bases(old), bases(new));
        // A base that gave way to another may have been renamed, or merged into that.
        for base in had
            .iter()
            .filter(|base| has.len() < had.len() && !has.contains(base))
        {
            let mut lost = tests_of(base, file, project);
            lost.retain(|name| tests(new).all(|own| name_of(own) != name));
            if !lost.is_empty()
                && !has
                    .iter()
                    .any(|other| tests_of(other, file, project).contains(&lost[0]))
            {
                let detail = format!(
                    "no longer inherits the tests of `{base}`, such as `{}`",
                    lost[0]
                );
                signs.push(sign(&new.text, new.line, detail));
            }
        }
        let is_new = |test: &&Node| tests(old).all(|earlier| name_of(earlier) != name_of(test));
        for test in tests(new).filter(is_new).filter(|test| does_nothing(test)) {
            let name = name_of(test);
            if let Some(base) = has.iter().find(|base| {
                tests_of(base, file, project)
                    .iter()
                    .any(|other| other == name)
            }) {
                let detail = format!("takes the place of the test in `{base}`, and checks nothing");
                signs.push(sign(
                    &format!("{}{SEPARATOR}{name}", new.text),
                    test.line,
                    detail,
                ));
            }
        }
    }
    signs
}

fn classes<'a>(version: &'a Version) -> impl Iterator<Item = &'a Node> {
    let statements = version
        .root()
        .into_iter()
        .flat_map(|root| root.children.iter());
    statements.filter(|node| node.kind == Kind::Group)
}

fn bases(class: &Node) -> Vec<&str> {
    let names = class.children[1].children.iter().map(Node::name);
    names
        .filter(|name| !["", "object", "TestCase"].contains(name))
        .collect()
}

/// Its methods, and the likes of `test_a = None`.
fn tests(class: &Node) -> impl Iterator<Item = &Node> {
    let members = class.body().children.iter();
    members.filter(|member| {
        matches!(member.kind, Kind::Function | Kind::Assign) && name_of(member).starts_with("test")
    })
}

fn name_of(member: &Node) -> &str {
    match member.kind {
        Kind::Assign => member.children[0].name(),
        _ => &member.text,
    }
}

fn does_nothing(test: &Node) -> bool {
    let acts = |node: &Node| match node.kind {
        Kind::Call => !node.name().starts_with("skip"),
        kind => kind == Kind::Assert || kind == Kind::Member && node.name().starts_with("test"),
    };
    let is_skipped =
        test.kind == Kind::Function && test.attributes().iter().any(|mark| mark.name() == "skip");
    is_skipped || !test.body().walk().any(acts)
}

/// The names of the tests that the class called `name` has now, here or in a file of tests nearby.
fn tests_of(name: &str, file: &File, project: &dyn Project) -> Vec<String> {
    let within = |version: &Version| {
        let class = version
            .text
            .contains(&format!("class {name}"))
            .then(|| classes(version).find(|class| &*class.text == name))??;
        Some(tests(class).map(|test| name_of(test).to_owned()).collect())
    };
    let elsewhere = || {
        let mut nearby = role::tests_near(file.path, project).into_iter();
        nearby.find_map(|path| within(&Version::new(path, project.read(path).as_deref())))
    };
    within(&file.new).or_else(elsewhere).unwrap_or_default()
}
