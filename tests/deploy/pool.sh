# shellcheck shell=bash disable=SC2016 # The variables in single quotes are jq's.
# Matches go on while replicas and proxies come and go. The proxies run the chart's configuration as
# it is, and the replicas have its settings. Each pod and its Service is an address on loopback.

# shellcheck source=tests/deploy/sandbox.sh
source "$(dirname "$0")/sandbox.sh"

declare -A pids
address_of() { awk -v name="earshot-$1" '$2 == name { print $1 }' hosts; }

# configure_proxy FOLDER HELM_ARGUMENT...
configure_proxy() {
  render "${@:2}" | jq -r '.[].data["haproxy.cfg"] // empty' >"$1/haproxy.cfg"
}

# start_proxy POD [FOLDER]
start_proxy() {
  POD_IP=$(address_of "$1") haproxy -dW -db -L "earshot-$1" -f "${2:-secrets}/haproxy.cfg" &>>"$1.log" &
  pids[$1]=$!
}

start_replica() {
  local settings
  mapfile -t settings < <(
    jq -r '.[] | select(.kind == "StatefulSet").spec.template.spec.containers[]
      | select(.name == "earshot").env[] | "\(.name)=\(.value // 2)"' manifests.json |
      sed "s|0\.0\.0\.0|$(address_of "$1")|; s|/etc/earshot|secrets|; s|/var/lib/earshot|$1.meshes|"
  )
  env "${settings[@]}" "$root/build/earshot" serve 2>>"$1.log" &
  pids[$1]=$!
}

# stop SIGNAL POD
stop() {
  kill "-$1" "${pids[$2]}"
  wait "${pids[$2]}" 2>/dev/null || true
}

# metric POD SERIES
metric() { curl -fsS "http://earshot-$1:9343/metrics" | awk -v name="$2" '$1 == name { print $2 }'; }

# sees PROXY COUNT: that many replicas are up.
sees() { [[ $(metric "$1" 'haproxy_backend_active_servers{proxy="pool"}') == "$2" ]]; }

# call PROXY METHOD CURL_ARGUMENT... prints the headers and trailers of the answer, if there is one.
call() {
  curl -sS --http2 --cacert secrets/tls.crt -X POST -D - -o /dev/null --connect-to "::earshot-$1:" \
    -H content-type:application/grpc -H te:trailers "${@:3}" \
    "https://earshot:7343/earshot.v1.AcousticsService/$2" 2>>curl.log || true
}

# listen NAME plays on for four seconds, and leaves what was heard since the last in NAME.json.
listen() {
  local report
  sleep 4
  echo >&"${match[1]}"
  read -r -t 60 report <&"${match[0]}" || fail "pool_match gave no report"
  echo "$report" >"$1.json"
}

has_started() {
  listen start
  jq -e 'all(.[].players[]; .unheard_s < 2)' start.json
}

# expect_recovery NAME WORLDS PLAYERS: so many worlds and direct players had to connect again.
expect_recovery() {
  listen "$1"
  jq -r --arg name "$1" '
    def swing(tone): map(select(.is_tone == tone).players[] | .loudest_db - .quietest_db) | max * 100 | round / 100;
    "\($name): unheard for \(map(.players[].unheard_s) | max) s; the tone swings by \(swing(true)) dB"
    + " with clicks of \(map(select(.is_tone).players[].click_db) | max) dB, the noise by \(swing(false)) dB"
  ' "$1.json"
  expect "$2 worlds and $3 direct players connect again" --argjson wanted "[$2, $3]" \
    '[map(select(.reconnections > 0)), map(select(.player_reconnections > 0))] | map(length) == $wanted' "$1.json"
  expect "every world is heard and answers within 2 s" \
    'all(.[] | .unanswered_s, .players[].unheard_s; . < 2)' "$1.json"
  # 20 dB of wall and 4 m make -32 dB. The room's reflections are at -2.7 dB in theory, less the air.
  expect "the audio is unbroken" 'all(.[] | .is_tone as $tone | .players[] | if $tone
    then .quietest_db > -32.6 and .loudest_db < -31.6 and .click_db < -40
    else .quietest_db > -7 and .loudest_db < 0 and .loudest_db - .quietest_db < 3 end; .)' "$1.json"
}

"$root/deploy/make-secrets" secrets 2>secrets.log
printf '\0\0\0\0\0' >empty.grpc
render >manifests.json
configure_proxy secrets
jq -r 'map(select(.spec.selector["statefulset.kubernetes.io/pod-name"]?).metadata.name)
  | to_entries[] | "127.0.1.\(.key + 1) \(.value)"' manifests.json >>hosts

start_replica pool-0
start_replica pool-1
for proxy in proxy-0 proxy-1; do start_proxy "$proxy"; done
for proxy in proxy-0 proxy-1; do await "$proxy" sees "$proxy" 2; done

call proxy-0 CreateWorld | expect "a call that names no world is told why it fails" -Rs \
  'test("grpc-status: 3") and test("earshot-world") and test("content-type: application/grpc")'
call proxy-0 CreateWorld -H earshot-world:x --data-binary @empty.grpc |
  expect "one with no credential is refused" -Rs 'test("grpc-status: 16")'
pins='haproxy_sticktable_used{name="pool",type="string"}'
metric proxy-0 "$pins" | expect "and pins nothing" '. == 0'

# The games dial one proxy, and their direct players the other.
coproc match {
  exec "$root/build/pool_match" "$(address_of proxy-0):7343" "$(address_of proxy-1):7343" \
    "$(<secrets/tls.crt)" "$(<secrets/game.secret)"
}
pids[match]=$!
await "the matches to start" has_started
listen settled
worlds=$(jq length settled.json)
expect_recovery calm 0 0
lost=$(metric pool-0 earshot_worlds)
metric pool-1 earshot_worlds | expect "both replicas have worlds" ". > 1 and $lost > 1 and . + $lost == $worlds"

stop KILL pool-0
expect_recovery sigkill "$lost" "$lost"
expect "worlds of both kinds were lost" 'map(select(.reconnections > 0).is_tone) | unique | length == 2' sigkill.json
metric pool-1 earshot_worlds | expect "the other replica has them all" ". == $worlds"

start_replica pool-0
start_replica pool-2
for proxy in proxy-0 proxy-1; do await "$proxy" sees "$proxy" 3; done
expect_recovery growth 0 0

# Its players' worlds now hash to other replicas, so it must learn their places from its peer.
stop KILL proxy-1
start_proxy proxy-1
expect_recovery one-proxy-restarts 0 "$worlds"

# With no proxy left to remember, each world goes to its place in the grown pool.
for proxy in proxy-0 proxy-1; do stop KILL "$proxy"; done
for proxy in proxy-0 proxy-1; do start_proxy "$proxy"; done
expect_recovery moved-by-growth "$worlds" "$worlds"
moved=$(metric pool-2 earshot_worlds)
expect "the new replica has worlds" -n "$moved > 0"

stop TERM pool-2
expect_recovery sigterm "$moved" "$moved"

input=${match[1]}
exec {input}>&-
wait "${pids[match]}"
stop KILL proxy-0
mkdir mutual
cp secrets/tls.{crt,key} mutual
"$root/deploy/make-secrets" client 2>>secrets.log
cp client/tls.crt mutual/ca.crt
configure_proxy mutual --set clientCaSecret=clients
start_proxy proxy-0 mutual
await "proxy-0" sees proxy-0 2
call proxy-0 FindMissingMeshes | expect "mutual TLS does not answer a client with no certificate" -Rs '. == ""'
call proxy-0 FindMissingMeshes --cert client/tls.crt --key client/tls.key --data-binary @empty.grpc \
  -H "authorization: Bearer $(<secrets/game.secret)" |
  expect "and serves one that has it" -Rs 'test("grpc-status: 0")'
