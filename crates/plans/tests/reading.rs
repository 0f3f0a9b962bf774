use assert_fs::TempDir;
use assert_fs::prelude::*;
use checkrein_git::Project;
use checkrein_plans::{Plan, Task, find, progress_files};

const PLAN: &str = "\
# Uploads

**Status:** in-progress

## Tasks

### 1. Parse the manifest
- **What:** see `parse.py`
- **Verification:** `pytest tests/test_parse.py` passes
- **Notes:** not `this`
- **Status:** [x] on Monday

### 4. Retry failed uploads
- **Evidence:** logs/*.txt, src/*/__init__.py
- **Status:** [ ]

### 5. No status

## Notes
Use `ruff`.
";

fn boxes(text: &str) -> Vec<String> {
    let tasks = Plan::parse(text).tasks;
    let mark = |done| if done { 'x' } else { ' ' };
    tasks
        .iter()
        .map(|task| format!("[{}] {}", mark(task.done), task.name()))
        .collect()
}

fn commands(text: &str) -> Vec<Vec<String>> {
    let tasks = Plan::parse(text).tasks.into_iter();
    let commands = |task: Task| {
        let checks = task.checks.unwrap_or_default();
        checks
            .commands
            .iter()
            .map(|check| check.command.clone())
            .collect()
    };
    tasks.map(commands).collect()
}

#[test]
fn numbered_sections_are_tasks() {
    let plan = Plan::parse(PLAN);
    assert_eq!(plan.title.as_deref(), Some("Uploads"));
    assert_eq!(plan.status.as_deref(), Some("in-progress"));
    assert_eq!((plan.done(), plan.total()), (1, 3));
    let next = plan.next_open().unwrap();
    assert_eq!((&*next.name(), next.line), ("4. Retry failed uploads", 13));
    let evidence = next.evidence.as_ref().unwrap();
    assert_eq!(**evidence, ["logs/*.txt, src/*/__init__.py"]);
    assert_eq!(
        commands(PLAN),
        [vec!["pytest tests/test_parse.py"], vec![], vec![]]
    );
}

#[test]
fn a_plan_reads_the_same_however_it_was_typed() {
    for typed in [
        format!("\u{feff}{}", PLAN.replace('\n', "\r\n")),
        PLAN.replace("[x]", "[X]").replace("\n- ", "\n* "),
        PLAN.replace("\n- ", "\n"),
        PLAN.replace(":**", "**:"),
        PLAN.replace(' ', "\u{a0}"),
        PLAN.replace("### 4.", "\x1b[1m### 4.\x1b[0m"),
        PLAN.replace("**Status:**", "status:"),
        PLAN.replace("[x]", "Done").replace("### ", "### Task "),
        PLAN.replace('\n', "  \n"),
    ] {
        assert_eq!(Plan::parse(&typed), Plan::parse(PLAN), "{typed}");
    }
    assert_eq!(boxes("### 1. A\n**Status:** [x]\n---\n"), ["[x] 1. A"]);
    assert_eq!(
        boxes("## Ship\nStatus: `[x]`\n### [ ] 2) B"),
        ["[x] Ship", "[ ] 2. B"]
    );
}

#[test]
fn checklists_count_at_any_depth_but_not_in_code() {
    let text = "* [X] One\n  + [ ] Two\n\n1. [ ] Three\n\n```\n- [ ] No\n### 1. No\n```\n<!--\n- [ ] No\n-->\n";
    assert_eq!(boxes(text), ["[x] One", "[ ] Two", "[ ] Three"]);
}

#[test]
fn boxes_that_markdown_does_not_know_are_boxes_too() {
    let text = "- [~] Begun\n- [] Tight\n- [✓] Ticked\n- [x](link.md)\n- Not [x] this\n";
    assert_eq!(boxes(text), ["[ ] Begun", "[ ] Tight", "[x] Ticked"]);
}

#[test]
fn a_checklist_is_a_sections_steps_or_its_tasks() {
    let steps = Plan::parse("### 1. A\n- [x] a\n- [ ] b\n- **Status:** [ ]\n");
    assert_eq!((steps.done(), steps.total(), steps.tasks.len()), (0, 1, 3));
    assert_eq!(boxes("### 1. A\n- [x] a\n- [ ] b\n"), ["[x] a", "[ ] b"]);
}

#[test]
fn a_field_belongs_to_the_nearest_task_and_passes_inward() {
    let text = "- [ ] A\n  - **Verification:** `a`\n  - [ ] B\n- [ ] C `c`\n- [ ] D — **Verification:** `d`\n- [ ] E\n";
    assert_eq!(
        commands(text),
        [vec!["a"], vec!["a"], vec![], vec!["d"], vec![]]
    );
    assert_eq!(
        commands("## Phase\n- [ ] A\n\n**Verification:** `a`\n"),
        [["a"]]
    );
    assert_eq!(commands(&text.replace("**", "")), commands(text));
    assert_eq!(boxes(text)[3], "[ ] D");
    assert_eq!(commands(&text.replace('\n', "\n\n")), commands(text));
}

#[test]
fn a_value_may_be_a_list_or_a_block() {
    let listed = "### 1. A\n**Verification:**\n- `a`\n- [ ] `b`\n\nSee `c`.\n";
    assert_eq!(commands(listed), [["a", "b"]]);
    let plan =
        Plan::parse("### 1. A\n#### Verification\n```sh\nmake\n```\n#### More\nStatus: [x]\n");
    assert_eq!(
        plan.tasks[0].checks.as_ref().unwrap().commands[0].command,
        "make"
    );
    assert_eq!((plan.done(), plan.total()), (1, 1));
}

#[test]
fn a_long_plan_is_read_whole() {
    let task = |n| format!("### {n}. Task\n- **Verification:** `t {n}`\n- **Status:** [ ]\n\n");
    let plan = Plan::parse(&(1..=5_000).map(task).collect::<String>());
    assert_eq!((plan.total(), plan.tasks[4_999].line), (5_000, 19_997));
}

#[test]
fn plans_are_found_from_below_with_their_progress() {
    let root = TempDir::new().unwrap();
    for name in [
        "PLAN-b.md", "PLAN.md", "PLAN.archive.md", "PLANS.md", "progress-b.md",
        "queued-plans/PLAN-c.md",
    ] {
        root.child(".harness").child(name).touch().unwrap();
    }
    root.child("src/.harness/STOP").touch().unwrap();
    let project = Project::locate(&[root.join("src")]);
    let plans = find(&project);
    let slugs: Vec<_> = plans.iter().map(|plan| plan.slug.as_deref()).collect();
    assert_eq!(slugs, [None, Some("b")]);
    assert_eq!(plans[0].progress(), None);
    assert_eq!(progress_files(&project), [plans[1].progress().unwrap()]);
}

#[test]
fn a_box_counts_wherever_people_put_it() {
    for text in [
        "- **[x] A**",
        "### A [x]",
        "<details><summary>Later</summary>\n- [x] A\n</details>",
    ] {
        assert_eq!(boxes(text), ["[x] A"], "{text}");
    }
    assert_eq!(boxes("### Return []\n| [x] | done |"), [""; 0]);
}
