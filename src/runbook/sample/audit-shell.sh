#!/bin/sh
# Appends each finished call to the audit log, as the agent reports it.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "${0%/*}/common.sh"
printf '%s\n' "$input" >>"$logs/audit.log"
: abstain
