#!/usr/bin/env bash
# The locked version of buf, run at the repository's root.
exec "$(dirname "$0")/generator/run.sh" buf "$@"
