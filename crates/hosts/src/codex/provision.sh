# shellcheck shell=sh disable=SC2154
# Its clone, and then a local source.
codex_clones() {
    case $copies in */plugins/cache/*) ;; *) return ;; esac
    own=${copies%/*/*/*} market=${copies##*/}
    echo "$own/.tmp/marketplaces/$market"
    sed -n "/^\[marketplaces\.$market\]/,/^\[/s/^source = \"\(\/.*\)\"/\1/p" "$own/config.toml" 2>/dev/null
}

codex_places() {
    printf '%s\n' "$PWD"
}

codex_halt() {
    [ "$event" != PreToolUse ] || printf '{"hookSpecificOutput":%s}' "$refusal"
}

codex_notice() {
    claude_code_notice
}
