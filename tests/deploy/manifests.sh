# shellcheck shell=bash disable=SC2016 # The variables in single quotes are jq's.
# The chart and the Fleet, in a real kube-apiserver. No pod is run.

# shellcheck source=tests/deploy/sandbox.sh
source "$(dirname "$0")/sandbox.sh"

# Reads an array of objects. Unknown fields and Pod Security's warnings are errors.
submit() {
  jq '{apiVersion: "v1", kind: "List", items: .}' |
    kubectl create --validate=strict --warnings-as-errors -f - "$@" >>submitted.log
}

# Without their definitions, the API server does not know the custom resources.
known() {
  jq --arg crds "${CRDS:-}" 'map(select($crds != "" or (.apiVersion | test("coreos|agones") | not)))'
}

token=$(openssl rand -hex 16)
echo "$token,test,1,system:masters" >tokens.csv
openssl genrsa -out accounts.key 2048
etcd --data-dir etcd &>etcd.log &
kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certs --bind-address 127.0.0.1 \
  --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
  --service-cluster-ip-range 10.0.0.0/24 --token-auth-file tokens.csv --authorization-mode RBAC \
  --service-account-issuer test --service-account-key-file accounts.key \
  --service-account-signing-key-file accounts.key &>apiserver.log &
{
  kubectl config set-cluster test --server https://127.0.0.1:6443 \
    --certificate-authority certs/apiserver.crt
  kubectl config set-credentials test --token "$token"
  kubectl config set-context test --cluster test --user test --namespace default
  kubectl config use-context test
} >/dev/null
await "the API server" kubectl get --raw /readyz
await "its namespace" kubectl create serviceaccount default
kubectl label namespace default pod-security.kubernetes.io/warn=restricted >/dev/null
echo '[{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia"},
  "handler": "nvidia"}]' | submit
if [[ -n ${CRDS:-} ]]; then
  kubectl create -f "$CRDS"
  kubectl wait --for condition=established crd --all >/dev/null
else
  echo "CRDS is not set, so the ServiceMonitors, the PrometheusRule and the Fleet are left out."
fi

helm lint --strict --quiet "$chart" --set image=earshot:test
render >default.json
render --set gpu.enabled=true,gpu.image=earshot:gpu,gpu.runtimeClassName=nvidia >gpu.json
render --set monitoring.enabled=true,monitoring.labels.release=kube,autoscaling.enabled=false \
  --set clientCaSecret=players,service.type=LoadBalancer,pool.replicas=3,proxy.replicas=1 \
  --set 'pool.settings.rate=20,imagePullSecrets[0].name=registry' >options.json
for variant in default gpu options; do
  known <"$variant.json" | submit --dry-run=server
  # The pods that a controller would make, since a StatefulSet's template is checked less fully.
  jq 'map(select(.kind == "StatefulSet") | .metadata.name as $name | .spec.template
    | .metadata.name = $name | {apiVersion: "v1", kind: "Pod"} + .)' "$variant.json" |
    submit --dry-run=server
  echo "ok: the $variant manifests are accepted, and their pods are of the restricted standard"
done

expect "every selector finds its pods" '
  def within($labels): to_entries | all($labels[.key] == .value);
  map(select(.kind == "StatefulSet") | .spec.template.metadata.labels) as $pods
  | map(select(.kind != "ServiceMonitor") | .spec | .selector // .podSelector // empty
        | .matchLabels // . | select(has("statefulset.kubernetes.io/pod-name") | not))
  | length > 0 and all(. as $wanted | $pods | map(select(. as $pod | $wanted | within($pod))) | length == 1)
' <default.json
expect "each ServiceMonitor finds one metrics port" '
  map(select(.kind == "Service" and any(.spec.ports[]; .name == "metrics")).metadata.labels) as $services
  | map(select(.kind == "ServiceMonitor").spec.selector.matchLabels as $wanted
        | $services | map(select(. == $wanted)) | length) == [1, 1]' <options.json
expect "the GPU option has its image, limit and back end" '
  .[] | select(.kind == "StatefulSet" and .metadata.name == "earshot-pool").spec.template.spec.containers[0]
  | [.image, .resources.limits, .args]
    == ["earshot:gpu", {memory: "4Gi", "nvidia.com/gpu": 1}, ["serve", "--backend=cuda"]]' <gpu.json
for mistake in image= gpu.enabled=true pool.replicas=17; do
  ! render --set "$mistake" &>>refused.log || fail "the chart accepts $mistake"
done

helm install earshot "$chart" --set image=earshot:test >install.log
helm upgrade earshot "$chart" --set image=earshot:next,pool.maxReplicas=20 >>install.log
kubectl get statefulset earshot-pool -o json |
  expect "the chart installs and upgrades" '.spec.template.spec.containers[0].image == "earshot:next"'

# The game's container is the user's, and Agones gives it a host port.
kubectl label namespace default pod-security.kubernetes.io/warn- >/dev/null
to_json <"$root/deploy/agones/fleet.yaml" >fleet.json
jq '. + [{apiVersion: "v1", kind: "Pod", metadata: {name: "game"}} + .[0].spec.template.spec.template]' \
  fleet.json | known | submit
kubectl get pod game -o json | expect "the Fleet's pod has Earshot as a native sidecar" \
  '.spec.initContainers[0] | .name == "earshot" and .restartPolicy == "Always"'
