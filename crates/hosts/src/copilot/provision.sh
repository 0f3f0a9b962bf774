# shellcheck shell=sh disable=SC2154
# It names its clones by their addresses, so ours is told by its content.
copilot_clones() {
    case $copies in */installed-plugins) ;; *) return ;; esac
    for clone in "${copies%/*}"/.cache/copilot/marketplaces/* "${XDG_CACHE_HOME:-$HOME/.cache}"/copilot/marketplaces/* \
        "$HOME"/Library/Caches/copilot/marketplaces/*; do
        builds_of "$clone" 2>/dev/null | grep -qxF "$build" && echo "$clone"
    done
}

copilot_places() {
    printf '%s\n' "${COPILOT_PROJECT_DIR:-}"
}

copilot_halt() {
    [ "$event" != PreToolUse ] || printf '{"hookSpecificOutput":%s}' "$refusal"
}

copilot_notice() {
    case $event in SessionStart | UserPromptSubmit | PreToolUse | Stop) is_news && printf '{"type":"progress","message":%s}\n' "$json" ;; esac
}
