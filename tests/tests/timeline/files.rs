//! Whatever a call did to files comes back.

use checkrein_tests::{Sandbox, assert_has, has_program, json};

use crate::{refused, round_trip, settings, store_has, undo};

#[test]
fn ignored_secret_and_large_files_come_back() {
    let setup = "printf '.env\n*.db*\nid_rsa\nscratch/\n*.ipynb\n' > .gitignore; git add -A; git commit -qm rules
        echo KEY=1 > .env; echo key > id_rsa; chmod 600 .env id_rsa; echo db > app.db; echo log > app.db-wal
        mkdir scratch; echo idea > scratch/idea.py; echo cells > a.ipynb; head -c 12000000 /dev/urandom > results.bin";
    let script = "echo KEY=2 > .env; rm -r id_rsa app.db-wal scratch a.ipynb; echo new > app.db; : > results.bin";
    round_trip(&Sandbox::repository(), setup, &[script]);
}

#[test]
fn a_project_outside_git_comes_back() {
    let setup = "echo thesis > thesis.tex; mkdir build; echo by hand > build/notes";
    round_trip(
        &Sandbox::plain(),
        setup,
        &["rm -r thesis.tex build", "echo x > new"],
    );
}

#[test]
fn modes_links_empty_folders_and_odd_names_come_back() {
    for (setup, call) in [
        (
            "echo a > diary; chmod 600 diary; mkdir uploads",
            "rm diary; echo x > uploads/x",
        ),
        (
            "mkdir -p a/b; echo a > a/b/c; chmod 710 a",
            "rm -r a; echo file > a",
        ),
        ("echo a > a", "rm a; mkdir -p a/b; echo c > a/b/c"),
        (
            "mkdir a b; echo a > a/x; echo b > b/x",
            "rm -r a; ln -s b a",
        ),
        (
            "ln -s README.md link",
            "ln -sf nowhere link; chmod +x README.md",
        ),
        (
            "mkdir a b; echo a > a/x; echo b > b/x",
            "mv a c; mv b a; mv c b",
        ),
        (
            "echo a > \"$(printf 'a\\377b')\"; echo b > ':(top)-rf $x'",
            "rm -f a*b :*",
        ),
        (
            "mkdir a; echo a > a/x",
            "echo b > a/x; echo c > a/y; chmod 555 a",
        ),
        (
            "seq 20 > old.py; git add -A; git commit -qm old",
            "git mv old.py new.py; seq 100 130 > new.py",
        ),
    ] {
        round_trip(&Sandbox::repository().unprivileged(), setup, &[call]);
    }
}

#[test]
fn the_bytes_on_disk_come_back_whatever_git_would_make_of_them() {
    // With many files, git's index is trusted to say what the unchanged ones hold.
    let many = "for n in $(seq 60); do printf 'a\\nb\\n' > $n.txt; done; touch -d yesterday *.txt";
    for setup in [
        "git config core.autocrlf true; git add -A; git commit -qm a; rm 1.txt; git checkout -q 1.txt; printf 'x\\n' > lf.txt",
        "git config filter.up.clean 'tr a-z A-Z'; echo '*.txt filter=up' > .gitattributes; git add -A; git commit -qm a",
        "git add -A; git commit -qm a; git update-index --assume-unchanged 1.txt; git update-index --skip-worktree 2.txt
         echo mine | tee 1.txt > 2.txt",
    ] {
        let setup = format!("{many}; {setup}; sleep 0.05; git status");
        round_trip(&Sandbox::repository(), &setup, &["rm *.txt"]);
    }
}

#[test]
fn paths_outside_the_project_that_a_call_names_come_back() {
    let sandbox = Sandbox::repository();
    sandbox.sh("mkdir ~/notes ../other; echo a > ~/notes/a; echo b > ~/.bashrc; echo c > ../other/c; echo d > ~/d");
    let outside = || {
        sandbox.sh("cd; find notes .bashrc d code/other new -type f -exec cksum {} + 2>&1 | sort")
    };
    let before = outside();
    let agent = sandbox.agent("one");
    agent.prompt("go");
    agent
        .run("rm -r ~/notes; echo more >> ~/.bashrc")
        .run("cd ../other && sh -c 'rm *'");
    agent
        .write("../../d", "agent")
        .write("../../new/deep/file", "agent")
        .stop();
    undo(&sandbox);
    assert_eq!(outside(), before);
    assert!(!sandbox.home.join("new").exists());
}

#[test]
fn in_a_home_directory_only_named_paths_are_held() {
    let mut sandbox = Sandbox::plain();
    sandbox.project = sandbox.home.clone();
    sandbox
        .write("diary", "unnamed-diary")
        .write("todo", "mine");
    sandbox.agent("one").turn(&["echo agent > todo"]);
    undo(&sandbox);
    assert_eq!(sandbox.read("todo"), "mine");
    assert!(!store_has(&sandbox, "unnamed-diary"));
}

#[test]
fn by_products_are_left_out_unless_git_tracks_them() {
    let sandbox = Sandbox::repository();
    sandbox.sh("printf 'dist\n*.log\n' > .gitignore; mkdir -p dist node_modules/a build cache
        echo a > dist/kept.js; git add -f .gitignore dist; git commit -qm dist; touch cache/CACHEDIR.TAG");
    let call = "echo x | tee dist/kept.js dist/out.js node_modules/a/i.js app.log cache/x build/x";
    sandbox.agent("one").turn(&[call]);
    assert_eq!(
        sandbox.timeline()[0]["files"],
        json!(["build/x", "dist/kept.js"])
    );
}

#[test]
fn a_file_tool_is_undone_even_in_a_by_product() {
    let sandbox = Sandbox::repository();
    sandbox.write("node_modules/a/index.js", "patched by hand");
    let agent = sandbox.agent("one");
    agent.prompt("go");
    agent.write("node_modules/a/index.js", "agent").stop();
    undo(&sandbox);
    assert_eq!(sandbox.read("node_modules/a/index.js"), "patched by hand");
}

#[test]
fn files_that_the_agent_first_ignores_and_then_removes_come_back() {
    let sandbox = Sandbox::repository();
    sandbox
        .write("build/paper.pdf", "mine")
        .write("train.log", "mine");
    let ignore = "printf 'build/\\n*.log\\n' > .gitignore";
    sandbox
        .agent("one")
        .turn(&[ignore, "rm -r build train.log"]);
    sandbox.checkrein(&["undo"]).success();
    assert_eq!(
        ["build/paper.pdf", "train.log"].map(|file| sandbox.read(file)),
        ["mine"; 2]
    );
}

#[test]
fn a_change_of_ignore_rules_neither_adds_nor_removes_files() {
    for call in [
        ": > .gitignore; git add -A",
        "git add -f dist",
        "echo README.md >> .gitignore; git rm -q --cached README.md; echo agent > README.md",
    ] {
        let setup = "echo dist > .gitignore; mkdir dist; echo built > dist/app.js";
        round_trip(&Sandbox::repository(), setup, &[call]);
    }
}

#[test]
fn a_file_that_was_moved_in_from_an_unwatched_place_is_not_deleted() {
    let sandbox = Sandbox::repository();
    sandbox.sh("echo only copy > ~/download; sleep 0.1");
    sandbox
        .agent("one")
        .turn(&["awk 'BEGIN { system(\"cd; mv download code/project\") }'; touch new"]);
    assert_has!(undo(&sandbox), "download stays");
    assert!(sandbox.exists("download") && !sandbox.exists("new"));
}

#[test]
fn what_is_too_large_is_named_once_can_be_moved_back_and_otherwise_stops_the_undo() {
    let sandbox = Sandbox::repository();
    settings(&sandbox, r#"{"maxMegabytes": 8}"#);
    sandbox.sh("head -c 3000000 /dev/urandom > huge.bin");
    let (agent, before) = (sandbox.agent("one"), sandbox.state());
    assert_has!(agent.prompt("go").for_user(), "(too large): huge.bin");
    agent.stop().assert_silent();
    agent.turn(&["mkdir data; mv huge.bin data/"]);
    undo(&sandbox);
    assert_eq!(sandbox.state(), before);

    agent.turn(&["rm huge.bin README.md"]);
    assert_has!(
        refused(&sandbox, &["undo"]),
        "huge.bin has no copy of its earlier version"
    );
    sandbox.checkrein(&["undo", "--skip-conflicts"]).success();
    assert!(sandbox.exists("README.md"));
}

#[test]
fn a_closed_folder_is_named_and_its_files_are_taken_neither_for_gone_nor_for_new() {
    let sandbox = Sandbox::repository().unprivileged();
    sandbox.write("closed/db", "data").sh("chmod 000 closed");
    let agent = sandbox.agent("one");
    assert_has!(agent.prompt("go").for_user(), ": closed");
    agent.run("chmod 700 closed; chmod 000 src").stop();
    assert_eq!(sandbox.timeline()[0]["files"], json!([]));
    undo(&sandbox);
    assert_eq!(
        sandbox.sh("chmod 700 closed; cat closed/db src/main.txt"),
        "dataone"
    );
}

#[test]
fn an_edit_within_one_tick_of_the_clock_and_of_the_same_size_is_seen() {
    let sandbox = Sandbox::repository();
    let calls = [
        "echo 1 > a; touch -d 2020-01-01 a",
        "echo 2 > a; touch -d 2020-01-01 a",
    ];
    sandbox.agent("one").turn(&calls);
    sandbox.checkrein(&["undo", "--to", "2"]).success();
    assert_eq!(sandbox.read("a"), "1\n");
}

#[test]
fn what_git_crypt_encrypts_is_held_encrypted() {
    if !has_program("git-crypt") {
        return;
    }
    let sandbox = Sandbox::repository();
    let setup = "git-crypt init 2>&1; echo 'vault* filter=git-crypt' > .gitattributes; echo plain-committed > vault
        git add -A; git commit -qm vault; echo plain-untracked > vault2";
    round_trip(
        &sandbox,
        setup,
        &["echo plain-agent > vault; rm vault2; echo visible-text > open"],
    );
    assert!(store_has(&sandbox, "visible-text"));
    assert!(!store_has(&sandbox, "plain-committed") && !store_has(&sandbox, "plain-untracked"));

    let has_key = || store_has(&sandbox, "GITCRYPTKEY");
    assert!(!has_key(), "`git-crypt lock` would leave the key behind");

    let before = sandbox.state();
    sandbox.agent("one").turn(&["rm -rf .git vault vault2"]);
    assert!(has_key());
    for command in ["undo", "redo", "undo"] {
        sandbox.checkrein(&[command]).success();
    }
    assert_eq!(sandbox.state(), before);
    assert!(!has_key());
}

#[test]
fn undo_neither_lifts_a_halt_nor_repeats_a_note() {
    let sandbox = Sandbox::repository();
    sandbox.write(".harness/STEER.md", "once");
    sandbox
        .agent("one")
        .turn(&["rm .harness/STEER.md; touch .harness/STOP new"]);
    undo(&sandbox);
    assert!(sandbox.exists(".harness/STOP") && !sandbox.exists(".harness/STEER.md"));
}

#[test]
fn the_whole_project_comes_back_after_its_folder_was_removed() {
    let sandbox = Sandbox::repository();
    sandbox.write("draft.txt", "mine");
    let (agent, before) = (sandbox.agent("one"), sandbox.state());
    agent.prompt("go");
    let call = agent.announce("./clean.sh");
    fs_err::remove_dir_all(&sandbox.project).unwrap();
    for (payload, changes) in [("PostToolUse.Bash", call), ("Stop", json!({}))] {
        let mut payload = sandbox.payload(payload, changes);
        payload["session_id"] = "one".into();
        let mut hook =
            sandbox.hook_command("timeline", payload["hook_event_name"].as_str().unwrap());
        checkrein_tests::Ran::of(
            hook.current_dir(&sandbox.home),
            payload.to_string().as_bytes(),
        )
        .success();
    }
    sandbox
        .checkrein_in(&sandbox.home, &["undo", "-C", "code/project"])
        .success();
    assert_eq!(sandbox.state(), before);
}

#[test]
fn packages_that_the_agent_removed_are_named_since_they_do_not_come_back() {
    let sandbox = Sandbox::repository();
    sandbox
        .sh("mkdir -p node_modules/a web/node_modules/a venv __pycache__; touch venv/pyvenv.cfg");
    let agent = sandbox.agent("one");
    agent.turn(&["echo first > README.md"]);
    sandbox.sh("rm -r web/node_modules");
    agent.turn(&[
        "rm -r node_modules venv __pycache__",
        "echo second > README.md",
    ]);
    let said = undo(&sandbox);
    assert_has!(
        said,
        "removed the packages in node_modules and removed the packages in venv"
    );
    assert!(
        !said.contains("web/") && !said.contains("in __pycache__"),
        "{said}"
    );
}

#[test]
fn an_undo_names_the_build_output_that_was_made_from_the_agents_code() {
    let sandbox = Sandbox::repository();
    sandbox.sh("printf 'dist\nout\n' > .gitignore; mkdir -p dist/lib out; touch package.json dist/lib/a out/a; touch -t 200001010000 dist/lib/a dist/lib dist out/a out");
    sandbox
        .agent("one")
        .turn(&["echo agent > README.md", "cp README.md dist/lib/a"]);
    assert_has!(undo(&sandbox), "and dist may hold the agent's code");
    sandbox
        .agent("two")
        .turn(&["echo agent > README.md", "rm -r out"]);
    assert_has!(undo(&sandbox), "removed the build output in out");
}

/// File times are coarse, so the pause makes them plainly older than the turn.
const EXPERIMENTS: &str = "mkdir -p trials/out trials/logs/old trials/dist
    for file in train.py out/results.csv logs/a.log logs/old/b.log run.log dist/app.js; do echo $file > trials/$file; done
    sleep 0.05";

#[test]
fn results_and_earlier_logs_come_back_with_their_folder_and_build_output_is_named() {
    let sandbox = Sandbox::repository();
    sandbox.write(".gitignore", "trials\n").sh(EXPERIMENTS);
    sandbox.agent("one").turn(&["rm -rf trials"]);
    assert_has!(undo(&sandbox), "removed the build output in trials/dist");
    for file in [
        "train.py", "out/results.csv", "logs/a.log", "logs/old/b.log", "run.log",
    ] {
        assert_eq!(sandbox.read(format!("trials/{file}")).trim(), file);
    }
}

#[test]
fn an_undo_of_a_move_removes_nothing_that_it_cannot_put_back() {
    let sandbox = Sandbox::repository();
    sandbox.write(".gitignore", "trials\n").sh(EXPERIMENTS);
    sandbox.agent("one").turn(&["mv trials archive"]);
    assert_has!(undo(&sandbox), "archive/dist/app.js stays");
    assert_eq!(sandbox.read("archive/dist/app.js"), "dist/app.js\n");
    assert_eq!(sandbox.read("trials/out/results.csv"), "out/results.csv\n");
}

const BUILD: &str =
    "mkdir -p out; for file in a.js b.js manifest.json README.md; do date +%N > out/$file; done";

#[test]
fn what_no_build_wrote_comes_back_to_a_build_folder_however_that_was_emptied() {
    let mine = ["out/.env", "out/try.js", "out/run 1/plot.png"];
    for call in ["rm -rf out/* out/.env", "git clean -fdxq", "sh ~/clean"] {
        let sandbox = Sandbox::repository();
        sandbox.sh("echo out > .gitignore; echo {} > package.json; git add -A; git commit -qm all");
        sandbox.write(sandbox.home.join("clean"), "rm -r out");
        for file in mine {
            sandbox.write(file, file);
            sandbox.backdate(file, std::time::Duration::from_secs(600));
        }
        // The second time, they have just been restored.
        for session in ["one", "two"] {
            sandbox.sh(BUILD);
            sandbox.agent(session).turn(&[call, BUILD]);
            assert!(!undo(&sandbox).contains("a.js"));
            for file in mine {
                assert_eq!(sandbox.read(file), file, "{call}");
            }
        }
    }
}

#[test]
fn many_or_large_results_in_a_build_folder_and_notes_among_logs_come_back() {
    let sandbox = Sandbox::repository();
    sandbox.sh(
        "printf 'build\\nlogs\\n' > .gitignore; mkdir -p build/plots logs
        for n in $(seq 600); do echo $n > build/plots/$n.png; done
        truncate -s 65M build/plots/model.pt; echo notes > logs/notes.txt; echo 1 > logs/app.jsonl",
    );
    let agent = sandbox.agent("one");
    agent.turn(&["touch first"]);
    crate::upkeep(&sandbox);
    let before = sandbox.sh("find build logs -type f | sort | xargs cksum");
    sandbox.write(sandbox.home.join("clean"), "git clean -fdXq");
    agent.turn(&["sh ~/clean"]);
    undo(&sandbox);
    assert_eq!(
        sandbox.sh("find build logs -type f | sort | xargs cksum"),
        before
    );
    sandbox.checkrein(&["redo"]).success();
    assert!(!sandbox.exists("logs/notes.txt") && !sandbox.exists("build/plots/600.png"));
    undo(&sandbox);

    sandbox.write(sandbox.home.join("serve"), "echo 2 | tee -a logs/*.jsonl");
    agent.turn(&["sh -c \"$(cat ~/serve)\"; touch last"]);
    undo(&sandbox);
    assert_eq!(sandbox.read("logs/app.jsonl"), "1\n2\n");
}

#[test]
fn a_later_build_is_no_conflict_and_what_a_build_folder_held_can_be_forgotten() {
    let sandbox = Sandbox::repository();
    sandbox.sh("echo out > .gitignore; echo {} > package.json");
    sandbox.write("out/notes", "mine").sh(BUILD);
    sandbox.agent("one").turn(&["rm -r out"]);
    sandbox.sh(BUILD);
    let built = sandbox.read("out/README.md");
    assert_has!(undo(&sandbox), "or a clean: out/README.md");
    assert_eq!(sandbox.read("out/README.md"), built);
    assert_eq!(sandbox.read("out/notes"), "mine");

    sandbox.write("out/key", "made-up-key");
    sandbox.agent("two").turn(&["touch other"]);
    assert!(crate::store_has(&sandbox, "made-up-key"));
    sandbox.checkrein(&["forget", "out/key"]).success();
    sandbox.agent("three").turn(&["touch another"]);
    assert!(!crate::store_has(&sandbox, "made-up-key"));
}

#[test]
fn a_builds_copies_and_pages_are_in_no_step_and_the_persons_cleaning_stops_no_undo() {
    let sandbox = Sandbox::repository();
    let build = "mkdir -p dist/pages; cp README.md dist; date +%N > dist/sizes.csv
        for page in $(seq 9); do date +%N | tee dist/$page.js > dist/pages/$page.json; done";
    sandbox.write(".gitignore", "dist\n").sh(build);
    sandbox
        .agent("one")
        .turn(&["touch code; rm -r dist", build]);
    let listed = sandbox.checkrein(&["timeline", "--json"]).stdout;
    assert!(
        !listed.contains("dist/pages/1") && !listed.contains("dist/README.md"),
        "{listed}"
    );
    sandbox.sh("rm -r dist");
    undo(&sandbox);
    assert!(!sandbox.exists("code"));
}

#[test]
fn nor_does_their_building_or_cleaning_of_ignored_output_anywhere_else() {
    let build = r"mkdir -p lib; for file in lib/a.js a.jar app site.css; do printf '\0%s' $(date +%N) > $file; done; chmod +x app";
    for afterwards in [build, "git clean -fdXq"] {
        let sandbox = Sandbox::repository();
        sandbox
            .write(".gitignore", "lib\napp\n*.jar\n*.css\n")
            .sh(build);
        sandbox.agent("one").turn(&["touch code", build]);
        sandbox.sh(afterwards);
        assert_has!(undo(&sandbox), "or a clean: a.jar, app");
        assert!(!sandbox.exists("code"));
    }
}

#[test]
fn a_file_in_a_build_folder_comes_back_from_a_named_edit_or_from_anyones_removal() {
    let sandbox = Sandbox::repository();
    sandbox
        .write(".gitignore", "dist\n")
        .write("dist/notes.txt", "mine\n");
    let agent = sandbox.agent("one");
    agent.turn(&["sed -i s/mine/agent/ dist/notes.txt"]);
    undo(&sandbox);
    assert_eq!(sandbox.read("dist/notes.txt"), "mine\n");
    sandbox.sh("rm -r dist");
    let steps = sandbox.checkrein(&["timeline", "--json"]).json();
    let last = steps.as_array().unwrap().last().unwrap()["step"].to_string();
    sandbox
        .checkrein(&["restore", &last, "dist/notes.txt"])
        .success();
    assert_eq!(sandbox.read("dist/notes.txt"), "mine\n");
}

#[test]
fn a_log_that_was_packed_or_moved_comes_back_and_so_does_a_lone_script() {
    for (file, call) in [
        ("run.log", "gzip run.log"),
        ("run.log", "mv run.log run.txt; echo more >> run.txt"),
        ("logs/a.log", "tar cf old.tar --remove-files logs"),
        ("build/tool.py", "rm build/tool.py"),
    ] {
        let sandbox = Sandbox::repository();
        sandbox.write(".gitignore", "*.log\nlogs\nbuild\n");
        sandbox.write(file, "mine\n").sh("sleep 0.05");
        sandbox.agent("one").turn(&[call]);
        undo(&sandbox);
        assert_eq!(sandbox.read(file), "mine\n", "{call}");
    }
}

#[test]
fn an_ignored_vendor_folder_that_was_removed_is_named() {
    let sandbox = Sandbox::repository();
    sandbox
        .write(".gitignore", "vendor\n")
        .write("vendor/autoload.php", "");
    sandbox.agent("one").turn(&["rm -r vendor; touch made"]);
    assert_has!(undo(&sandbox), "removed the packages in vendor");
}

#[test]
fn a_table_of_results_beside_a_builds_output_comes_back() {
    let sandbox = Sandbox::repository();
    sandbox.sh("echo out > .gitignore; echo {} > package.json; mkdir out; echo 1,2 > out/results.csv; touch out/app.js");
    sandbox.sh("sleep 0.1");
    sandbox.agent("one").turn(&["rm -rf out"]);
    assert_has!(undo(&sandbox), "out/results.csv");
    assert_eq!(sandbox.sh("cat out/*"), "1,2");
}
