#!/bin/sh
# Logs where each session starts.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "${0%/*}/common.sh"
echo "started in $(pwd -P)" >>"$logs/sessions.log"
: abstain
