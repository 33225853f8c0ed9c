# shellcheck shell=sh disable=SC2034
# Reads the hook's input, and finds the log folder from wherever the hook runs.
input=$(cat)
logs=${0%/*}/../logs
mkdir -p "$logs"

# Denies by the exit code, for an agent that takes no other answer.
exit_2() {
  echo "$1" >&2
  exit 2
}
