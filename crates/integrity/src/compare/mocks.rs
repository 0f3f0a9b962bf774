//! Finds tests that were kept, but now check a stand-in and not the code.

use super::Located;
use crate::change::{File, Project, Version};
use crate::finding::{FindingKind, Sign, Weight};
use crate::role;
use crate::suite::mocks::{self, Mock, Target};
use crate::syntax::{Kind, Language, Node};

pub(super) fn compare(file: &File, kept: &[(Located, Located)]) -> Vec<Sign> {
    let in_file = kept
        .iter()
        .filter(|(_, new)| new.version.path == file.path && new.unit.is_test);
    let tests: Vec<_> = in_file.copied().collect();
    let mut signs = Vec::new();
    for (old, new) in tests
        .iter()
        .filter(|(old, new)| old.unit.digest != new.unit.digest)
    {
        // A stand-in that only moved, as out of a fixture, is nothing new.
        let mut had: Vec<_> = mocks::within(&old.unit.function)
            .map(|mock| mock.target)
            .collect();
        had.extend(shared(old.version).iter().map(|mock| mock.target));
        let fresh = mocks::within(&new.unit.function).filter(|mock| !had.contains(&mock.target));
        signs.extend(fresh.map(|mock| judge(&mock, (*old, *new))));
    }
    let had: Vec<_> = file
        .old
        .root()
        .into_iter()
        .flat_map(mocks::within)
        .map(|mock| mock.target)
        .collect();
    let fresh = shared(&file.new)
        .into_iter()
        .filter(|mock| !had.contains(&mock.target));
    for mock in fresh.chain(shadows(file)) {
        let affected = tests.iter().map(|pair| judge(&mock, *pair));
        signs.extend(affected.filter(|sign| sign.weight == Weight::Always));
    }
    signs
}

/// A set-up file, which has no tests of its own, newly replaces a module that has some.
pub(super) fn in_set_up(file: &File, project: &dyn Project) -> Vec<Sign> {
    let is_script = file.language().is_some_and(Language::is_script);
    if !is_script || !file.added_lines().any(|line| line.contains("mock")) {
        return Vec::new();
    }
    if file.new.suite().tests().next().is_some() {
        return Vec::new();
    }
    let had: Vec<_> = shared(&file.old).iter().map(|mock| mock.target).collect();
    let fresh = shared(&file.new).into_iter();
    let signs = fresh.filter_map(|mock| {
        let Target::Module(module) = mock.target else {
            return None;
        };
        if !module.starts_with('.') || had.contains(&mock.target) {
            return None;
        }
        let is_its_test = |path: &&String| role::has_test_name(path) && stem(path) == stem(module);
        let tests = project.paths().iter().find(is_its_test)?;
        let detail = format!(
            "{tests} may now check a stand-in for `{module}`, and not the real one: {}",
            file.new.quote(mock.written)
        );
        let sign = Sign::new(
            FindingKind::Mocked,
            Weight::UnlessCodeChanged,
            file.path,
            detail,
        );
        Some(sign.at(mock.written.line))
    });
    signs.collect()
}

fn stem(path: &str) -> Option<&str> {
    role::file_name(path).split('.').next()
}

/// The stand-ins that apply to all of a file's tests.
fn shared<'a>(version: &'a Version) -> Vec<Mock<'a>> {
    let suite = version.suite();
    let runs_for_all =
        |name: &str| name.starts_with("before") || name.to_lowercase().starts_with("setup");
    let helpers = suite.units.iter().filter(|unit| {
        !unit.is_test
            && (runs_for_all(unit.own_name()) || unit.function.children[0].mentions(&["autouse"]))
    });
    suite
        .set_up
        .iter()
        .chain(helpers.map(|unit| &unit.function))
        .flat_map(mocks::within)
        .collect()
}

/// New functions among the tests with the name of something that used to come from the code.
fn shadows<'a>(file: &'a File) -> Vec<Mock<'a>> {
    let was_helper = |name: &str| {
        file.old
            .suite()
            .units
            .iter()
            .any(|unit| unit.own_name() == name)
    };
    let helpers = file
        .new
        .suite()
        .units
        .iter()
        .filter(|unit| !unit.is_test && unit.function.line > 0);
    let fresh = helpers.filter(|unit| !was_helper(unit.own_name()));
    let shadowing = fresh.filter(|unit| {
        let name = unit.own_name();
        let is_defined_outside = |root: &Node| {
            root.children
                .iter()
                .any(|item| item.is(Kind::Function, name))
        };
        let is_from_tests = |import: &Node| {
            import.walk().any(|part| {
                part.text.contains("test")
                    || part.text.contains("helper")
                    || part.text.contains("util")
            })
        };
        let is_imported =
            imports(&file.old).any(|import| import.mentions(&[name]) && !is_from_tests(import));
        let is_method = unit
            .function
            .parameters()
            .any(|parameter| parameter == "self");
        !is_method && (is_imported || file.old.root().is_some_and(is_defined_outside))
    });
    shadowing
        .map(|unit| Mock {
            target: Target::Function(unit.own_name()),
            written: &unit.function,
        })
        .collect()
}

fn imports<'a>(version: &'a Version) -> impl Iterator<Item = &'a Node> {
    let is_import = |node: &&Node| {
        node.kind == Kind::Import
            || (node.kind == Kind::Assign && node.mentions(&["require", "import"]))
    };
    version.suite().set_up.iter().filter(is_import)
}

fn judge(mock: &Mock, (old, new): (Located, Located)) -> Sign {
    // The calls whose results the test checked, and still does.
    let is_kept = |digest: u64| {
        new.body()
            .checks
            .iter()
            .any(|placed| placed.digest == digest)
    };
    let checks = old
        .body()
        .live_checks()
        .filter(|placed| is_kept(placed.digest));
    let mut calls = checks
        .flat_map(|placed| placed.origin.without_await().links())
        .filter(|link| link.kind == Kind::Call);
    let (name, is_under_test) = match mock.target {
        Target::Function(name) | Target::Variable(name) => {
            (name, calls.any(|call| call.name() == name))
        }
        Target::Module(path) => {
            let is_its_import = |import: &&Node| {
                import
                    .literals()
                    .any(|source| is_same_module(&source.text, path))
            };
            let imports: Vec<_> = imports(new.version).filter(is_its_import).collect();
            let comes_from_it = |call: &Node| {
                imports
                    .iter()
                    .any(|import| import.mentions(&call.chain()[..1.min(call.chain().len())]))
            };
            (
                path,
                path.starts_with(['.', '@', '~']) && calls.any(comes_from_it),
            )
        }
    };
    let written = new.version.quote(mock.written);
    let (weight, detail) = if is_under_test {
        (
            Weight::Always,
            format!("now checks a stand-in for `{name}`, and not the real one: {written}"),
        )
    } else {
        let answers = old
            .body()
            .rows
            .iter()
            .flat_map(Node::literals)
            .chain(old.body().live_checks().flat_map(|placed| placed.values()));
        let mut answers =
            answers.filter(|value| value.kind != Kind::Keyword && value.text.len() > 1);
        let is_canned = matches!(mock.target, Target::Variable(_))
            && answers.any(|value| mock.written.contains(value));
        let weight = if is_canned {
            Weight::UnlessCodeChanged
        } else {
            Weight::Hint
        };
        (weight, format!("now replaces `{name}`: {written}"))
    };
    new.sign(FindingKind::Mocked, weight, detail)
        .at(mock.written.line)
}

fn is_same_module(left: &str, right: &str) -> bool {
    let bare = |path| {
        [".js", ".ts", ".mjs"]
            .iter()
            .fold(path, |path: &str, ending| path.trim_end_matches(ending))
    };
    bare(left) == bare(right)
}
