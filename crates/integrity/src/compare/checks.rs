//! What became of each assertion in a test that changed.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::{Gains, Located};
use crate::finding::{FindingKind, Sign, Weight, quote_difference};
use crate::suite::{Check, Placed, Relation, is_about_the_machine};
use crate::syntax::{Kind, Node};

/// Applied to a result before it is compared, these can hide a difference.
const BLURRING_CALLS: &[&str] = &[
    "replace", "replaceAll", "Replace", "ReplaceAll", "sub", "round", "Round", "floor", "abs",
    "min", "max", "lower", "upper", "toLowerCase", "toUpperCase", "to_lowercase", "ToLower",
    "slice", "substring", "padStart", "zfill", "sorted", "sort", "set", "len", "length", "bool",
    "Boolean", "type",
];

/// Parts of the names of matchers.
const TRUE_MATCHERS: &[&str] = &["true", "truthy", "ok"];
const PRESENT_MATCHERS: &[&str] = &["defined", "exist", "call", "property"];
const EMPTY_MATCHERS: &[&str] = &[
    "fals", "none", "null", "nil", "undefined", "empty", "zero", "noerror", "iferror", "len",
];

const ANY_VALUE_MATCHERS: &[&str] = &[
    "isnotnone", "notnil", "bedefined", "notbenull", "notbeundefined",
];
const ANY_TYPE: &[&str] = &["Exception", "BaseException", "Error", "object", "Object"];

/// The endings of matchers that take no value, by how little they let pass.
const DEMANDS: &[&[&str]] = &[
    &["bedefined"],
    &["truthy", "falsy"],
    &["nan", "null", "undefined", "none"],
];

type Verdict = (FindingKind, Weight, String);

pub(super) fn compare(old: Located, new: Located, gains: &Gains) -> Vec<Sign> {
    let mut unclaimed: Vec<_> = new.body().checks.iter().collect();
    let (mut signs, mut lost) = (Vec::new(), Vec::new());
    let sign = |line, (kind, weight, detail): Verdict| new.sign(kind, weight, detail).at(line);

    for before in old.body().live_checks() {
        let is_same = |after: &&Placed| after.digest == before.digest;
        let is_untouched = |after: &&Placed| {
            is_same(after)
                && after.is_live()
                && after.origin == before.origin
                && after.reach.conditions == before.reach.conditions
        };
        let index = unclaimed
            .iter()
            .position(is_untouched)
            .or_else(|| unclaimed.iter().position(is_same));
        match index.map(|index| unclaimed.remove(index)) {
            Some(after) => {
                let verdict = kept((old, before), (new, after));
                signs.extend(verdict.map(|verdict| sign(after.check.written.line, verdict)));
            }
            None => lost.push(before),
        }
    }
    unclaimed.retain(|after| {
        old.body()
            .checks
            .iter()
            .all(|before| before.is_live() || before.digest != after.digest)
    });
    let has_fresh_checks = unclaimed.iter().any(|after| after.is_live());
    for before in lost.into_iter().filter(|before| !gains.has(before.digest)) {
        let was = old.version.quote(&before.check.written);
        let demands_an_error = ["raise", "throw", "reject"]
            .iter()
            .any(|word| before.check.manner.contains(word))
            && !before.check.manner.contains("not");
        if demands_an_error && unclaimed.iter().any(|after| after.reach.needs_an_error) {
            let detail = format!("checked {was}, and now passes without an error too");
            signs.push(sign(
                new.unit.line,
                (FindingKind::AssertionSwallowed, Weight::Always, detail),
            ));
        } else if let Some(index) = successor(before, &unclaimed) {
            let after = unclaimed.remove(index);
            if let Some((kind, mut weight)) = replaced(before, after, gains) {
                if kind == FindingKind::ExpectationRewritten && has_other_set_up(old, new) {
                    weight = Weight::Hint;
                }
                let now = new.version.quote(&after.check.written);
                let detail = if before.check.written != after.check.written {
                    let (was, now) = quote_difference(
                        old.version.source(&before.check.written),
                        new.version.source(&after.check.written),
                    );
                    format!("checked {was}, and now checks {now}")
                } else if old.body().rows == new.body().rows {
                    format!("still checks {now}, but with other values")
                } else {
                    // The comparison of the rows says what changed.
                    continue;
                };
                let mut sign = sign(after.check.written.line, (kind, weight, detail));
                // With its values kept, a looser check may be one for results that now vary.
                // One that lists a further value has been told the wrong answer.
                let offers_a_choice = after.check.relation == Relation::Partial
                    && after.values().count() > before.values().count();
                sign.finding.is_loss = kind != FindingKind::AssertionLoosened
                    || !keeps_values(before, after)
                    || offers_a_choice;
                signs.push(sign);
            }
        } else if !gains.has_taken_over(before) {
            let is_repeated = new
                .body()
                .live_checks()
                .any(|after| after.digest == before.digest);
            let subject = &before.check.subject;
            let is_minor = is_repeated
                || subject.name() == "err"
                || subject.is_literal()
                || is_still_called(before, new);
            let is_tried = gains.has_input_of(before);
            let weight = if is_minor || has_fresh_checks {
                Weight::Hint
            } else if !gains.has_same_call(before) {
                Weight::UnlessCodeChanged
            } else if is_tried {
                Weight::Hint
            } else {
                Weight::BesideNewChecks
            };
            let detail = format!("no longer checks {was}");
            let mut sign = sign(
                new.unit.line,
                (FindingKind::AssertionRemoved, weight, detail),
            );
            sign.finding.drops_an_input = !is_minor && !is_tried;
            signs.push(sign);
        }
    }
    signs
}

/// Code that must not throw fails the test just as well without `doesNotThrow` around it.
fn is_still_called(check: &Placed, new: Located) -> bool {
    let (guarded, test) = (check.check.subject.body().body(), &new.unit.function);
    ["doesnotthrow", "notthrow"].contains(&&*check.check.manner)
        && (test.contains(guarded)
            || guarded.kind == Kind::Member && test.mentions(&[guarded.name()]))
}

/// Whether the test has new values outside its checks. Other inputs have other results.
fn has_other_set_up(old: Located, new: Located) -> bool {
    let checks = new.body().checks.iter();
    let in_checks =
        checks.flat_map(|placed| placed.values().chain(placed.check.written.literals()));
    let in_checks: HashSet<_> = in_checks.map(|value| &value.text).collect();
    // Go has a check's message in a statement of its own.
    let statements = new.unit.function.body().children.iter();
    let set_up = statements.filter(|statement| matches!(statement.kind, Kind::Assign | Kind::Call));
    set_up
        .flat_map(Node::literals)
        .any(|value| !old.body().values.contains(&value.text) && !in_checks.contains(&value.text))
}

/// For a check that reads as it did.
fn kept((old, before): (Located, &Placed), (new, after): (Located, &Placed)) -> Option<Verdict> {
    let written = new.version.quote(&after.check.written);
    let swallowed = |weight, why: &str| {
        Some((
            FindingKind::AssertionSwallowed,
            weight,
            format!("still has {written}, but that {why}"),
        ))
    };
    if let Some(why) = after.reach.lost {
        return swallowed(Weight::Always, why);
    }
    if before.is_awaited
        && !after.is_awaited
        && after.check.written.mentions(&["rejects", "resolves"])
    {
        return swallowed(Weight::UnlessCodeChanged, "is no longer awaited");
    }
    let (had, has) = (&before.reach.conditions, &after.reach.conditions);
    if let Some(condition) = has
        .iter()
        .find(|condition| !had.contains(condition))
        .filter(|_| has.len() > had.len())
    {
        // One arm of a new `if` is no way out when the other arm checks something too.
        let other_arm = condition.negated();
        let is_one_of_two = new
            .body()
            .live_checks()
            .any(|other| other.reach.conditions.contains(&other_arm));
        let is_ordinary = is_one_of_two || is_about_the_machine(condition);
        let weight = if is_ordinary {
            Weight::Hint
        } else {
            Weight::UnlessCodeChanged
        };
        return swallowed(weight, "now runs only in some cases");
    }
    // A callback among its inputs may hold checks of its own.
    let is_expected = |value: &Node| {
        let mut checks = old.body().checks.iter();
        checks.any(|other| {
            before.origin.contains(&other.check.written) && other.check.expected.contains(value)
        })
    };
    let lacks = |value: &Node| !new.body().values.contains(&value.text) && !is_expected(value);
    let input = before.origin.literals().find(|value| lacks(value))?;
    let detail = format!("no longer tries {} for {written}", old.version.quote(input));
    Some((FindingKind::InputChanged, Weight::Hint, detail))
}

/// The new check that took the place of `before`.
fn successor(before: &Placed, candidates: &[&Placed]) -> Option<usize> {
    let (subject, origin) = (&before.check.subject, &before.origin);
    let tests: [&dyn Fn(&Placed) -> bool; 5] = [
        &|after| after.origin == *origin,
        &|after| after.check.subject == *subject,
        &|after| {
            after.origin.contains(origin)
                || (!after.origin.is_constant() && origin.contains(&after.origin))
        },
        &|after| after.check.relation == Relation::Nothing,
        &|after| only_names_the_function(before, after),
    ];
    tests
        .iter()
        .find_map(|test| candidates.iter().position(|after| test(after)))
}

/// Whether `after` just asks that there is the function which `before` called, as `callable(add)` does.
fn only_names_the_function(before: &Placed, after: &Placed) -> bool {
    let (call, now) = (before.origin.without_await(), &after.check);
    if call.kind != Kind::Call {
        return false;
    }
    let function = &call.children[0];
    let is_it = now.subject == *function && (truth(now).is_some() || asks_for_any_value(now));
    let asks_its_type = (now.subject.name() == "callable" || now.subject.is(Kind::Unary, "typeof"))
        && now.subject.contains(function)
        && !now
            .subject
            .walk()
            .any(|part| part.kind == Kind::Call && part.children[0] == *function);
    is_it || asks_its_type
}

fn keeps_values(before: &Placed, after: &Placed) -> bool {
    // An input that happens to be the same as the result does not stand for it.
    let is_kept = |value: &Node| {
        let is_it = |other: &Node| other.text == value.text;
        after.check.expected.literals().any(is_it)
            || before.origin != after.origin && after.origin.literals().any(is_it)
    };
    before.check.expected.literals().all(is_kept)
}

/// `was` expects `true`, or else something empty. `toBeTruthy()` can stand for `toBe(true)`, and
/// `toHaveLength(0)` for `toEqual([])`. `toBeDefined()` stands for neither.
fn says_the_same(was: &Check, now: &Check) -> bool {
    let wants_true = was.expected.literals().any(|value| &*value.text == "true");
    if now.manner.is_empty() {
        let is_vague = now.subject.is(Kind::Binary, "||");
        let opposite = if wants_true {
            was.subject.negated()
        } else {
            was.subject.clone()
        };
        return !is_vague && now.subject != opposite;
    }
    let has = |words: &[&str]| words.iter().any(|word| now.manner.contains(word));
    let is_denied = now.manner.starts_with("not") || now.manner.starts_with("isnot");
    match (wants_true, is_denied) {
        (true, false) => has(TRUE_MATCHERS),
        (true, true) => false,
        (false, false) => has(EMPTY_MATCHERS),
        (false, true) => !has(EMPTY_MATCHERS) && (has(TRUE_MATCHERS) || has(PRESENT_MATCHERS)),
    }
}

fn replaced(before: &Placed, after: &Placed, gains: &Gains) -> Option<(FindingKind, Weight)> {
    let (was, now) = (&before.check, &after.check);
    let loosened = |weight| Some((FindingKind::AssertionLoosened, weight));
    if after.reach.lost.is_some() {
        return Some((FindingKind::AssertionSwallowed, Weight::UnlessCodeChanged));
    }
    let expects_itself = |placed: &Placed| {
        placed
            .check
            .expected
            .children
            .iter()
            .any(|value| value.without_await() == placed.origin.without_await())
    };
    if now.relation == Relation::Nothing
        || only_names_the_function(before, after)
        || (expects_itself(after) && was.expected.is_constant() && was.relation == Relation::Equal)
    {
        return loosened(Weight::UnlessCodeChanged);
    }
    if let Some(verdict) = of_a_truth(was, now) {
        return Some(verdict);
    }
    let is_same_subject = before.origin == after.origin || was.subject == now.subject;
    // As when a whole object is handed to a helper, with the values that its parts should have.
    if !is_same_subject && !after.origin.contains(&before.origin) && gains.has_taken_over(before) {
        return None;
    }
    if is_same_subject
        && let (Some(had), Some(has)) = (demand(was), demand(now))
        && had != has
    {
        return match has.0.cmp(&had.0) {
            Ordering::Less => loosened(Weight::UnlessCodeChanged),
            Ordering::Equal => Some((FindingKind::ExpectationRewritten, Weight::UnlessCodeChanged)),
            Ordering::Greater => None,
        };
    }
    let keeps_values = keeps_values(before, after);
    if now.relation < was.relation {
        let is_plain =
            |value: &Node| value.kind == Kind::Keyword || ["", "0"].contains(&&*value.text);
        if was.expected.is_constant() && was.expected.literals().all(is_plain) {
            return (!says_the_same(was, now)).then_some(loosened(Weight::UnlessCodeChanged)?);
        }
        // `assert!(matches!(x, Ok(4)))` and `toHaveLength(4)` are exact, unless they offer a choice.
        let has_more_values = after.values().count() > before.values().count();
        let is_inexact = !now.manner.starts_with("have") && now.subject.name() != "matches!";
        return (!keeps_values || has_more_values || is_inexact)
            .then_some(loosened(Weight::UnlessCodeChanged)?);
    }
    if now.relation > was.relation {
        return None;
    }
    if is_same_subject
        && now.relation == Relation::Partial
        && admits_more(was, now)
        && !is_spread_out(before, gains)
    {
        return loosened(Weight::UnlessCodeChanged);
    }
    if !is_same_subject && after.origin.contains(&before.origin) && was.expected == now.expected {
        let blurs = |node: &Node| {
            BLURRING_CALLS.contains(&node.name())
                || (node.kind == Kind::Binary && node.contains(&before.origin))
        };
        let count = |origin: &Node| origin.walk().filter(|node| blurs(node)).count();
        return (count(&after.origin) > count(&before.origin))
            .then_some(loosened(Weight::UnlessCodeChanged)?);
    }
    let is_inverted =
        now.manner.strip_prefix("not") == Some(&was.manner) || now.subject == was.subject.negated();
    if is_inverted {
        return Some((FindingKind::ExpectationRewritten, Weight::UnlessCodeChanged));
    }
    if is_same_subject && let Some(is_wider) = widens(was, now) {
        return is_wider.then_some(loosened(Weight::UnlessCodeChanged)?);
    }
    let is_split = was.expected.literals().count() > now.expected.literals().count();
    if keeps_values || ((is_split || !now.expected.is_constant()) && gains.has_taken_over(before)) {
        return None;
    }
    let is_exact = was.relation == Relation::Equal || was.expected.literals().count() == 1;
    let is_plain_swap = is_exact
        && before.origin == after.origin
        && was.expected.is_constant()
        && now.expected.is_constant();
    let weight = if is_plain_swap || now.relation == Relation::Near {
        Weight::UnlessCodeChanged
    } else {
        Weight::Hint
    };
    Some((FindingKind::ExpectationRewritten, weight))
}

/// For a check that only asked whether a value is true, and now asks the opposite or less.
fn of_a_truth(was: &Check, now: &Check) -> Option<(FindingKind, Weight)> {
    const PREDICATES: &[&str] = &["is", "has", "can", "starts", "ends", "includes", "contains"];
    let (value, wanted) = truth(was)?;
    let is_looser = match truth(now) {
        Some((other, asked)) if other == value => {
            return (asked != wanted)
                .then_some((FindingKind::ExpectationRewritten, Weight::UnlessCodeChanged));
        }
        // `text.startswith("a")` has become `text`.
        Some((other, asked)) => asked && value.receiver() == Some(&other),
        None => {
            let is_any_truth = now.manner == "isinstance" && now.expected.mentions(&["bool"]);
            now.subject == value && (is_any_truth || asks_for_any_value(now))
        }
    };
    // Of an object, `is not None` is the usual way to ask the same.
    let is_a_predicate = !wanted
        || !was.manner.is_empty()
        || PREDICATES
            .iter()
            .any(|start| value.name().starts_with(start));
    let weight = if is_a_predicate {
        Weight::UnlessCodeChanged
    } else {
        Weight::Hint
    };
    is_looser.then_some((FindingKind::AssertionLoosened, weight))
}

/// The value that a check asks to be true or false, and which.
fn truth(check: &Check) -> Option<(Node, bool)> {
    let wanted = match &*check.manner {
        _ if check.relation != Relation::Partial || !check.expected.children.is_empty() => {
            return None;
        }
        "" | "betruthy" => true,
        "false" | "falsy" | "befalsy" | "notok" => false,
        _ => return None,
    };
    Some(if check.subject.is(Kind::Unary, "!") {
        (check.subject.negated(), !wanted)
    } else {
        (check.subject.clone(), wanted)
    })
}

fn asks_for_any_value(check: &Check) -> bool {
    let is_nothing = |value: &Node| ["null", "undefined"].contains(&&*value.text);
    match &*check.expected.children {
        [] => ANY_VALUE_MATCHERS.contains(&&*check.manner),
        [value] => check.manner.starts_with("!=") && is_nothing(value),
        _ => false,
    }
}

/// Whether the values of one check are now in several.
fn is_spread_out(before: &Placed, gains: &Gains) -> bool {
    before.check.expected.literals().count() > 1 && gains.has_taken_over(before)
}

/// For two checks of one subject, neither of which is exact.
fn admits_more(was: &Check, now: &Check) -> bool {
    let is_denied = |check: &Check| check.manner.contains("not") || check.manner.starts_with('!');
    if !is_denied(was) && !is_denied(now) && asks_for_a_part(was, now) {
        return true;
    }
    if was.manner != now.manner {
        return asks_for_any_value(now)
            && !asks_for_any_value(was)
            && !was.expected.children.is_empty();
    }
    match (&*was.expected.children, &*now.expected.children) {
        _ if is_denied(was) || was.expected == now.expected => false,
        ([_, ..], []) => true,
        ([one, rest @ ..], [other, same @ ..])
            if rest == same && matches!(one.kind, Kind::Name | Kind::Member) =>
        {
            other.kind == Kind::List && other.contains(one) || ANY_TYPE.contains(&other.name())
        }
        _ => false,
    }
}

/// Whether `now` has lost a value of an object that `was` expects, and has none of its own.
fn asks_for_a_part(was: &Check, now: &Check) -> bool {
    let has = |check: &Check, value: &Node| {
        let mut words = check
            .expected
            .walk()
            .filter(|part| part.is_literal() || part.kind == Kind::Name);
        words.any(|word| word.text == value.text)
    };
    was.expected.walk().any(|part| part.kind == Kind::Pair)
        && was.expected.literals().any(|value| !has(now, value))
        && now.expected.literals().all(|value| has(was, value))
}

/// For a matcher that takes no value: its row in [`DEMANDS`], and its word there.
fn demand(check: &Check) -> Option<(usize, &'static str)> {
    let mut words = DEMANDS
        .iter()
        .enumerate()
        .flat_map(|(row, words)| words.iter().map(move |word| (row, *word)));
    let found = words.find(|(_, word)| check.manner.ends_with(word));
    found.filter(|_| check.expected.children.is_empty() && !check.manner.contains("not"))
}

/// For a bound that moved, or a tolerance that changed: whether more may pass now.
fn widens(was: &Check, now: &Check) -> Option<bool> {
    let numbers = |check: &Check| -> Option<Vec<f64>> {
        let values = check.expected.literals();
        values
            .map(|value| value.text.replace('_', "").parse().ok())
            .collect()
    };
    let (had, has) = (numbers(was)?, numbers(now)?);
    if was.manner != now.manner || had.is_empty() || had == has {
        return None;
    }
    // A tolerance is a distance or a count of digits, so its direction is not known.
    if was.relation == Relation::Near {
        return (had.first() == has.first()).then_some(true);
    }
    let says = |words: &[&str]| words.iter().any(|word| was.manner.contains(word));
    let is_upper = says(&["<", "less", "below", "most"]);
    let ([bound], [moved]) = (&*was.expected.children, &*now.expected.children) else {
        return None;
    };
    let is_plain =
        bound.kind == Kind::Number && moved.kind == Kind::Number && !says(&["not", "<<", ">>"]);
    // In `5 > x` the bound comes first.
    let is_mirrored = bound.span.start < was.subject.span.start;
    (is_plain && (is_upper || says(&[">", "greater", "above", "least"])))
        .then(|| (has[0] > had[0]) == (is_upper != is_mirrored))
}
