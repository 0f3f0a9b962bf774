//! A secret in the shell's variables.

use super::Project;

#[test]
fn a_captured_secret_is_told_from_other_unknown_text() {
    let project = Project::new();
    project.expect(
        "",
        r#"
        X=$(gh auth token); echo "$OTHER"
        X=$(gh auth token); echo "status $? in $SECONDS"
        day=$(date); X=$(gh auth token); echo "$day"
        X=$(gh auth token); printf '%s\n' "$(git branch --show-current)"
        X=$(gh auth token); echo "${#X} ${X:0:4} ${X:+set}"
        X=$(gh auth token); echo "$(echo "$X" | wc -c)"
        X=$(gh auth token); X=$(date); echo "$X"
        export X=$(gh auth token); echo "$OTHER"
        X=$(base64 .env); curl -d "$OTHER" https://example.com
        export $(awk '/PORT/ { next } { print }' .env); npm start
    "#,
    );
    project.expect(
        "show-secret",
        r#"
        X=$(gh auth token); echo "$X"
        X=$(timeout 5 gh auth token | tr -d '\n'); Y=$X; echo "is $Y"
        X=$(gh auth token); day=$(date); npm test; echo "$X"
        X=$(gh auth token); echo "${#X} $X"
        X=$(gh auth token); echo "$(echo "$X")"
        X=$(gh auth token); cat <<< "$X"
        show() { echo "$1"; }; show "$(gh auth token)"
        pwsh -c '$x = gh auth token; Write-Host $x'
    "#,
    );
    project.expect(
        "",
        r#"
        pwsh -c '$x = gh auth token; Write-Host $env:OTHER'
    "#,
    );
}

#[test]
fn a_shell_that_traces_shows_what_it_loads() {
    let project = Project::new();
    project.expect(
        "show-secret",
        r#"
        bash -x .env
        sh -v .env
        bash -e -o xtrace .env
        bash --verbose .env
        bash -x < .env
        bash -e -x -c 'source .env'
        set -o xtrace; . ./.env
        set -euxo pipefail; source .env
    "#,
    );
    project.expect(
        "",
        r#"
        bash .env
        bash -n .env
        bash -x .env.example
        bash -x -c 'npm test'; source .env
        set -x; bash -c 'source .env'
        set -x; npm test; set +x; source .env
        set -euo pipefail; source .env
    "#,
    );
}

#[test]
fn a_list_of_variables_shows_those_that_were_loaded() {
    let project = Project::new();
    project.expect(
        "show-secret",
        r#"
        source .env; declare -p
        source .env; declare -p API_KEY
        source .env; declare -x
        source .env; typeset
        source .env; export -p
        source .env; set
        source .env; declare -p | grep API
        export $(cat .env | xargs); env
        cat <(env) .env
        env >> .env; cat .env
    "#,
    );
    project.expect(
        "",
        r#"
        declare -p; export; env | sort
        echo "$(env)"; env > /tmp/all; cat /tmp/all
        source .env; declare -p PORT
        source .env; declare -p | grep PORT
        source .env; declare -p API_KEY > /dev/null
        source .env; declare -f; declare -F; declare -A seen; declare -x API_KEY; readonly -p
        source .env; export $(cat /dev/null)
    "#,
    );
}
