# shellcheck shell=bash
# The dashboard and the rules, in a real Prometheus that scrapes a server under load.

# shellcheck source=tests/deploy/sandbox.sh
source "$(dirname "$0")/sandbox.sh"

ask() { curl -sSG "http://127.0.0.1:9090/api/v1/$1" "${@:2}"; }
is_true() { ask query --data-urlencode "query=$1" | jq -e '.data.result != []'; }

# expect_data CLAIM QUERY asks as Grafana does, over the time of the load.
expect_data() {
  ask query_range --data-urlencode "query=$2" -d "start=$began&end=$ended&step=1" |
    expect "$1" 'any(.data.result[].values[][1]; test("^[0-9]"))'
}

cp "$root/deploy/prometheus.yml" "$chart/files/alerts.yml" "$root/tests/deploy/alerts_test.yml" .
promtool check config --lint-fatal prometheus.yml
promtool test rules alerts_test.yml

echo "127.0.0.1 earshot" >>hosts
"$root/build/earshot" serve --metrics 127.0.0.1:9343 2>earshot.log &
server=$!
prometheus --config.file prometheus.yml --storage.tsdb.path data 2>prometheus.log &
await "the first scrape" is_true 'up{job="earshot"} == 1'

began=$EPOCHSECONDS
"$root/build/earshot" bench --server 127.0.0.1:7343 --world 8x16 --spike 2000 --warm 0 --queries >match.log
ended=$EPOCHSECONDS

jq -r '.panels[] | .title as $title | .targets[]? | [$title + ": " + .legendFormat, .expr] | @tsv' \
  "$chart/files/dashboard.json" >panels.tsv
[[ -s panels.tsv ]] || fail "the dashboard has no query"
while IFS=$'\t' read -r title query; do
  query=${query//\$instance/.*}
  expect_data "a panel has data: $title" "${query//\$__rate_interval/20s}"
done <panels.tsv

is_true 'earshot_shed_pairs_total{kind="waiting"} > 0' >/dev/null || fail "no shed work shows"
echo "ok: the spikes' shed work shows"

ask rules | jq '[.data.groups[].rules[]]' >rules.json
expect "every rule is evaluated" 'length > 0 and all(.health == "ok")' <rules.json
# A rule that names a wrong metric or label is silent for ever, so ask for what it compares.
jq -r '.[] | [.name, (.query | sub(" (>|==) [0-9.]+$"; "") | sub("^absent"; ""))] | @tsv' \
  rules.json >rules.tsv
while IFS=$'\t' read -r name query; do
  expect_data "a rule has data: $name" "$query"
  grep -q "alertname=\"$name\"" alerts_test.yml || fail "alerts_test.yml does not fire $name"
  grep -q "\`$name\`" "$root/docs/operations.md" || fail "docs/operations.md lacks $name"
done <rules.tsv

curl -sS http://127.0.0.1:9343/metrics >metrics.txt
promtool check metrics <metrics.txt
while read -r _ _ name _; do
  grep -q "\`${name}[\`{]" "$root/docs/server.md" || fail "docs/server.md lacks $name"
done < <(grep '^# TYPE' metrics.txt | grep -v ' exposer_')
ask labels --data-urlencode 'match[]={job="earshot", __name__!~"ALERTS.*|exposer_.*"}' |
  expect "no label names a world or a player" \
    '.data == ["__name__", "cache", "code", "instance", "job", "kind", "le", "result", "stage"]'

disown "$server"
kill -KILL "$server"
await "EarshotDown" is_true 'ALERTS{alertname="EarshotDown"}'
echo "ok: killing the server raises EarshotDown"
