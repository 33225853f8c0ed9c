#!/bin/sh
# Stops force pushes. Claude Code and Codex both take exit code 2, with the reason on stderr.
case $(cat) in
*'git push'*' --force'[!-]* | *'git push'*' -f'*)
    echo 'Force pushes lose work. Use --force-with-lease.' >&2
    exit 2
    ;;
esac
