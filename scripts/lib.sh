# shellcheck shell=sh
# What the scripts share. Each sets root before it sources this.
# shellcheck disable=SC2034,SC2154

version=$(sed -n 's/^version=//p' "$root/plugins/developer-safety/scripts/launch")

usage() {
    echo "usage: $1" >&2
    exit 2
}

fail() {
    echo "error: $1" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null 2>&1
}

plugins() {
    sed -n 's|.*"source": "./plugins/\([a-z-]*\)".*|\1|p' "$root/.claude-plugin/marketplace.json"
}

need_rust() {
    # A host started from the desktop has not read the shell's profile.
    has cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    has cargo || fail "cargo is not installed; get Rust from https://rustup.rs"
    # rustup looks for its toolchains below HOME, which need not be where they were installed.
    if ! cargo --version >/dev/null 2>&1; then
        installed=$(dirname "$(dirname "$(command -v cargo)")")
        export CARGO_HOME="${CARGO_HOME:-$installed}" RUSTUP_HOME="${RUSTUP_HOME:-${installed%/*}/.rustup}"
    fi
}

# Installs npm packages, each NAME@VERSION, below target/, and prints the folder with their programs.
npm_tools() {
    folder=$root/target/tools/npm-$(printf '%s' "$*" | tr -c 'A-Za-z0-9.' -)
    if [ ! -f "$folder/complete" ]; then
        mkdir -p "$folder"
        npm install --silent --no-audit --no-fund --prefix "$folder" "$@" >&2 || return
        : >"$folder/complete"
    fi
    echo "$folder/node_modules/.bin"
}

# The same for Python packages, each NAME==VERSION.
python_tools() {
    folder=$root/target/tools/python-$(printf '%s' "$*" | tr -c 'A-Za-z0-9.' -)
    if [ ! -f "$folder/complete" ]; then
        python3 -m venv --clear "$folder" >&2 || return
        "$folder/bin/pip" install --quiet --disable-pip-version-check "$@" >&2 || return
        : >"$folder/complete"
    fi
    echo "$folder/bin"
}

# The same for one package of conda-forge's, NAME=VERSION.
conda_tool() {
    folder=$root/target/tools/conda-$(printf '%s' "$1" | tr -c 'A-Za-z0-9.' -)
    if [ ! -f "$folder/complete" ]; then
        has micromamba && micromamba create -q -y -p "$folder" -c conda-forge "$1" >&2 || return
        : >"$folder/complete"
    fi
    echo "$folder/bin"
}

# Sets CHECKREIN_TOOLS to a search path with the real tools that the hooks are tested on. A test whose
# tool is missing says so, and is skipped.
fetch_tools() {
    CHECKREIN_TOOLS=$(python_tools pytest==9.2.0 ruff==0.17.8 || true):$(npm_tools prettier@3.10.3 || true)
    pwsh=$(command -v pwsh) || pwsh=$(conda_tool powershell=7.6 || true)/pwsh
    CHECKREIN_TOOLS=$CHECKREIN_TOOLS:${pwsh%/*}
    export CHECKREIN_TOOLS
}

# Prints the program of the Claude Code whose version is $1.
claude_code() {
    tools=$(npm_tools "@anthropic-ai/claude-code@$1") || return
    for program in "$tools"/../@anthropic-ai/claude-code-*/claude; do
        [ -x "$program" ] && echo "$program" && return
    done
    fail "the npm package holds no Claude Code for this platform"
}

# Sets CHECKREIN_CLAUDE to the Claude Code that the tests drive, and CHECKREIN_OLDEST_CLAUDE to the oldest
# that is supported. Without npm they stay unset.
fetch_claude() {
    has npm || return 0
    CHECKREIN_CLAUDE=${CHECKREIN_CLAUDE:-$(claude_code "${CHECKREIN_CLAUDE_VERSION:-2.1.358}")}
    CHECKREIN_OLDEST_CLAUDE=${CHECKREIN_OLDEST_CLAUDE:-$(claude_code 2.1.240)}
    export CHECKREIN_CLAUDE CHECKREIN_OLDEST_CLAUDE
}

# The same for CHECKREIN_CODEX and CHECKREIN_COPILOT.
fetch_other_hosts() {
    has npm || return 0
    tools=$(npm_tools "@openai/codex@${CHECKREIN_CODEX_VERSION:-0.177.4}") || return
    for program in "$tools"/../@openai/codex-*/vendor/*/bin/codex; do
        CHECKREIN_CODEX=${CHECKREIN_CODEX:-$program}
    done
    tools=$(npm_tools "@github/copilot@${CHECKREIN_COPILOT_VERSION:-1.0.102}") || return
    for program in "$tools"/../@github/copilot-*/copilot; do
        CHECKREIN_COPILOT=${CHECKREIN_COPILOT:-$program}
    done
    export CHECKREIN_CODEX CHECKREIN_COPILOT
}
