#!/bin/sh
# Logs that a prompt came. Its text may be private.
# shellcheck source-path=SCRIPTDIR source=common.sh
. "${0%/*}/common.sh"
echo "prompt with ${#input} characters of input" >>"$logs/prompts.log"
: abstain
