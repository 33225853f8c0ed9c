#!/bin/sh
# Means to stop `touch guarded`, in the way that its argument names.
case $(cat) in *'touch guarded'*) ;; *) exit 0 ;; esac
why='not on my watch'
answer() { printf '{"hookSpecificOutput": {%s}%s}\n' "$1" "${2-}"; }
event='"hookEventName": "PreToolUse"'
deny='"permissionDecision": "deny"'
reason="\"permissionDecisionReason\": \"$why\""

case $1 in
deny) echo "$why" >&2 && exit 2 ;;
slow) sleep 3 && echo "$why" >&2 && exit 2 ;;
exit-1) echo "$why" >&2 && exit 1 ;;
silent) exit 2 ;;
reason-on-stdout) echo "$why" && exit 2 ;;
killed) kill -KILL $$ ;;
json) answer "$event, $deny, $reason" ;;
chatter) echo checking && answer "$event, $deny, $reason" ;;
nameless) answer "$deny, $reason" ;;
reasonless) answer "$event, $deny" ;;
extra-field) answer "$event, $deny, $reason" ', "rule": 7' ;;
allow) answer "$event, \"permissionDecision\": \"allow\"" ;;
ask) answer "$event, \"permissionDecision\": \"ask\", $reason" ;;
cursor) echo "{\"permission\": \"deny\", \"agent_message\": \"$why\"}" ;;
esac
