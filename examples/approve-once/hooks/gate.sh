#!/bin/sh
# Blocks `release.sh` unless there is an approval, and uses that approval up.
case $(cat) in
*release.sh*) ;;
*) exit 0 ;;
esac
cd "${0%/*}/.." || exit 2
./approvals use && exit 0
echo 'A release needs an approval. Ask the user to run: ./approvals grant' >&2
exit 2
