#!/bin/sh
# Lets a turn end if report.txt has its recorded SHA-256, and otherwise asks once for a repair.
input=$(cat)
cd "${0%/*}/.." || exit 1

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

if [ "$(sha256 <report.txt)" = "$(cat report.sha256)" ]; then
  echo accepted >>hooks.log
elif printf '%s' "$input" | grep -Eq '"stop_hook_active": ?true'; then
  echo 'gave up' >>hooks.log
else
  echo asked >>hooks.log
  echo 'report.txt does not match its hash. Repair it with: cp reference/report.txt report.txt' >&2
  exit 2
fi
