# shellcheck shell=sh disable=SC2154
# Stands in for git on the PATH of an agent's command, so that checkrein can look for secrets first.
set -f
IFS=: others=
for folder in $PATH; do
    [ "$folder" = "$own" ] || others=${others:+$others:}$folder
done
unset IFS
PATH=$others
case ${1:-} in
    status | diff | log | show | rev-parse | rev-list | ls-files | cat-file | config | describe) ;;
    *) eval "${CHECKREIN_GIT_CHECK:-:}"' -- "$@"' </dev/null || [ $? != "$stop" ] || exit 1 ;;
esac
exec git "$@"
