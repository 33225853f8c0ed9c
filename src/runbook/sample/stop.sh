#!/bin/sh
# Logs the end of a turn, and lets it end.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "${0%/*}/common.sh"
echo "turn ended" >>"$logs/sessions.log"
: abstain
