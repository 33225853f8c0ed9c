# shellcheck shell=sh
# For scripts that run real agents: only the copies that they installed, and never with a network.

if [ -z "${HOOKPROOF-}" ]; then
    cargo build --quiet
    HOOKPROOF=$PWD/target/debug/hookproof
fi
HOOKPROOF_CACHE=${HOOKPROOF_CACHE-$PWD/target/agents}
export HOOKPROOF_CACHE

# A PATH of Node and the system's tools. An installed agent is always taken ahead of PATH.
own_path=$PWD/target/agent-path
mkdir -p "$own_path"
ci/install-tools
PATH=$PWD/target/tools/bin:$PATH
ln -sf "$(node -p process.execPath)" "$own_path/node"

# hookproof confines agents itself. The outer namespace is for a machine where that fails.
offline() {
    unshare --map-root-user --net \
        env -i PATH="$own_path:/usr/bin:/bin" HOME="$own_path" HOOKPROOF_CACHE="$HOOKPROOF_CACHE" "$@"
}
