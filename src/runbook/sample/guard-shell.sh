#!/bin/sh
# Denies two destructive commands.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "${0%/*}/common.sh"
printf '%s\n' "$input" >"$logs/last-shell-input.json"

case $input in
*"rm -rf"*) reason="rm -rf is not allowed in this project." ;;
*"git push --force"*) reason="Force pushes are not allowed in this project." ;;
*) reason='' ;;
esac
if [ -n "$reason" ]; then
  : deny
else
  : abstain
fi
