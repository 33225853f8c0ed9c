#!/bin/sh
# Blocks a patch, an edit or a write that names a file below protected/.
input=$(cat)
cd "${0%/*}/.." || exit 2
echo 'guard ran' >>hooks.log
case $input in
*/protected/* | *'File: protected/'* | *'to: protected/'*)
  echo 'Files below protected/ need a review. Propose the change instead.' >&2
  exit 2
  ;;
esac
