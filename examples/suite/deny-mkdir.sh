#!/bin/sh
# shellcheck source=../../fixtures/hooks/lib.sh
. "${0%/*}/lib.sh"
only_for mkdir
deny "$reason"
