//! Plans as the common planning tools write them.

use std::fmt::Write;

use assert_fs::TempDir;
use assert_fs::prelude::*;
use checkrein_plans::{LAYOUTS, Plan, matching, pattern};
use insta::assert_snapshot;

fn outline(text: &str) -> String {
    let plan = Plan::parse(text);
    let mut outline = format!("{} of {}\n", plan.done(), plan.total());
    for task in &plan.tasks {
        let mark = if task.done { 'x' } else { ' ' };
        write!(outline, "[{mark}] {}", task.name()).unwrap();
        for check in task.checks.iter().flat_map(|checks| &checks.commands) {
            write!(outline, " <{}: {}>", check.command, check.expectation()).unwrap();
        }
        outline.push_str(if task.is_covered {
            " <covered>\n"
        } else {
            "\n"
        });
    }
    outline
}

#[test]
fn spec_kit() {
    let plan = "## Phase 1: Setup\n\n- [X] T001 Make the folders\n- [ ] T002 [P] [US1] Run `go vet ./...`\n\n\
                ## Notes\n- [P] means parallel\n\n| Step | Status |\n| - | - |\n| Setup | Done |\n";
    assert_snapshot!(outline(plan), @r"
    1 of 2
    [x] T001 Make the folders
    [ ] T002 [P] [US1] Run `go vet ./...` <go vet ./...: pass>
    ");
}

#[test]
fn kiro_and_openspec() {
    let plan = "## 1. Storage\n- [x] 1. Set up\n  - _Requirements: 1.1_\n  - [-] 1.1 Make the folders\n  \
                - [ ]* 1.2 Write property tests\n- [ ] 2. Checkpoint\n  - Run `npm test`\n- [ ] S3 uploads\n- [ ] 3 retries\n";
    assert_snapshot!(outline(plan), @r"
    1 of 5
    [x] 1. Set up
    [ ] 1.1 Make the folders
    [ ] 1.2 Write property tests
    [ ] 2. Checkpoint <npm test: pass>
    [ ] S3 uploads
    [ ] 3 retries
    ");
}

#[test]
fn superpowers() {
    let plan = "## Task 4: Parser\n\n- [x] **Step 1: Write the test**\n\n```python\nassert parse()\n```\n\n\
                - [ ] **Step 2: See it fail**\n\nRun: `pytest a.py`\nExpected: FAIL\n\n\
                - [ ] **Step 3: See it pass**\n\nRun: `pytest a.py`\nExpected: PASS\n\n\
                ## Task 5: No boxes\n\n**Step 1: Check**\n\nRun: `make docs`\nExpected: `done`\n";
    assert_snapshot!(outline(plan), @r"
    1 of 4
    [x] 4.1 Write the test <covered>
    [ ] 4.2 See it fail <pytest a.py: fail at first>
    [ ] 4.3 See it pass <pytest a.py: pass>
    [ ] 5. No boxes <make docs: pass and print `done`>
    ");
}

#[test]
fn gsd() {
    let plan = "---\nphase: 01\n---\n<tasks>\n<task type=\"auto\">\n  <name>Task 1: Add the page</name>\n  \
                <action>\n- [ ] not a task\n```\nif a < b\n</action>\n  \
                <verify>\n    <automated>npm test &amp;&amp; npx tsc && true</automated>\n  </verify>\n</task>\n\
                <task type=\"checkpoint:human-verify\">\n<name>Look</name>\n</task>\n\
                <task type=\"auto\" status=\"done\">\n<name>Serve it</name>\n<verify>\n`make build` passes.\n\
                curl -s localhost:3000/health returns `ok`\n</verify>\n</task>\n</tasks>\n\
                <verification>\n- [ ] It builds\n- [ ] make lint passes\n- `node build/server.js` logs\n</verification>\n";
    assert_snapshot!(outline(plan), @r"
    1 of 2
    [ ] 1. Add the page <npm test && npx tsc && true: pass>
    [x] 2. Serve it <make build: pass> <curl -s localhost:3000/health: pass and print `ok`> <make lint: pass>
    ");
    assert_eq!(
        Plan::parse(&format!("- [ ] A\n```\n{}\n```", plan.replace("```", ""))).total(),
        1
    );
}

#[test]
fn gsd_with_the_test_first() {
    let plan = "---\n<objective>\nParse.\n</objective>\n<feature>\n<name>Parser</name>\n</feature>\n\
                <verification>\nnpx vitest run\n</verification>\n";
    assert_snapshot!(outline(plan), @r"
    0 of 1
    [ ] 1. Parser <npx vitest run: pass>
    ");
}

#[test]
fn tables_phases_and_lettered_units() {
    let table = "### Phase 1: Basics\n\n| # | Task | Verify | Status |\n| - | - | - | - |\n\
                 | 1.1 | Parse | `make a \\| cat` | ✅ |\n| 1.2 | Print | | Open |\n\n\
                 | Code | Status |\n| - | - |\n| 200 | OK |\n";
    assert_snapshot!(outline(table), @r"
    1 of 2
    [x] 1.1 Parse <make a | cat: pass>
    [ ] 1.2 Print
    ");
    let units = "## Design\n### 1. Storage\nOnly prose.\n## Work\n### U1. Adapter\n- **Verify:** `sh a.sh`\n\
                 ### 2b. Docs\n**Status:** [✅]\n## Phase 3: Ship\n**Status:** Not Started\n\
                 ## Cleanup\n**Verification:** `make b`\n**Status:** Complete\n";
    assert_snapshot!(outline(units), @r"
    2 of 4
    [ ] U1 Adapter <sh a.sh: pass>
    [x] 2b Docs
    [ ] 3. Ship
    [x] Cleanup <make b: pass>
    ");
}

#[test]
fn each_tools_plans_are_found_and_start_from_the_project() {
    let root = TempDir::new().unwrap();
    let plans = [
        "specs/001-login/tasks.md",
        ".kiro/specs/login/tasks.md",
        "openspec/changes/login/tasks.md",
        ".planning/phases/01-login/01-01-PLAN.md",
        "docs/superpowers/plans/2026-01-01-login.md",
    ];
    for name in plans
        .iter()
        .chain(&["openspec/changes/archive/old/tasks.md"])
    {
        root.child(name).write_str("- [ ] A").unwrap();
    }
    for (layout, name) in LAYOUTS.iter().zip(plans) {
        let found = matching(&root, &[pattern(layout.name).unwrap()]);
        let found: Vec<_> = found
            .iter()
            .map(|plan| (plan.name(), plan.home()))
            .collect();
        assert_eq!(found, [(name.to_owned(), root.path())]);
    }
    let gsd = &matching(&root, &[pattern("gsd").unwrap()])[0];
    assert_eq!(gsd.read().unwrap().done(), 0);
    root.child(".planning/phases/01-login/01-01-SUMMARY.md")
        .touch()
        .unwrap();
    assert_eq!(gsd.read().unwrap().done(), 1);
}
