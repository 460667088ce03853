# shellcheck shell=bash
# Set-up shared by the checks. Only for the namespaces that ./run makes.
set -euo pipefail
if (($$ != 1)); then
  echo "Run this with ./test deploy." >&2
  exit 1
fi

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
chart=$root/deploy/helm/earshot
work=$root/build/deploy/$(basename "$0" .sh)
rm -rf "$work"
mkdir -p "$work"
cd "$work"

ip link set lo up
echo "127.0.0.1 localhost" >hosts
mount --bind hosts /etc/hosts
export KUBECONFIG=$work/kubeconfig no_proxy='*' NO_PROXY='*'

fail() {
  echo "FAILED: $1. The logs are in $work." >&2
  exit 1
}

# await WHAT COMMAND... repeats the command until it succeeds, for up to a minute.
await() {
  local deadline=$((SECONDS + 60))
  until "${@:2}" &>await.log; do
    ((SECONDS < deadline)) || fail "gave up waiting for $1"
    sleep 0.1
  done
}

# expect CLAIM JQ_ARGUMENT... requires that jq make `true` of the input.
expect() {
  [[ $(jq "${@:2}") == true ]] || fail "$1"
  echo "ok: $1"
}

# Turns Kubernetes objects in YAML into one JSON array.
to_json() { kubectl patch --local -f - --type merge -p '{}' -o json | jq -s .; }

# render HELM_ARGUMENT...
render() { helm template earshot "$chart" --set image=earshot:test "$@" | to_json; }
