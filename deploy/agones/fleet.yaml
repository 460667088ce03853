# Game servers that each have an Earshot of their own, at 127.0.0.1:7343. Put in both images.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: game
spec:
  replicas: 2
  template:
    spec:
      container: game
      ports:
        - {name: game, containerPort: 7777}
      template:
        spec:
          enableServiceLinks: false
          initContainers:
            # A native sidecar is restarted alone and stopped last, so a crash does not end the
            # match. It has no startup or readiness probe, since the game need not wait for it.
            - name: earshot
              image: your-registry/earshot:tag
              restartPolicy: Always
              env:
                # Only this pod reaches its loopback, so there are no credentials. The game relays
                # its players' datagrams.
                - {name: EARSHOT_LISTEN, value: "127.0.0.1:7343"}
                # Probes come to the pod's address. Agones owns 8080, 9357 and 9358.
                - {name: EARSHOT_METRICS, value: "0.0.0.0:9343"}
                - {name: EARSHOT_LOG_FORMAT, value: json}
                - {name: EARSHOT_MESH_MEMORY, value: 1GiB}
                - name: EARSHOT_THREADS
                  valueFrom:
                    resourceFieldRef: {resource: requests.cpu}
              ports:
                - {name: earshot-metrics, containerPort: 9343}
              livenessProbe:
                httpGet: {path: /healthz, port: 9343}
                initialDelaySeconds: 5
                timeoutSeconds: 3
              resources:
                requests: {cpu: "2", memory: 2Gi}
                limits: {memory: 2Gi}
              securityContext:
                runAsNonRoot: true
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
                seccompProfile: {type: RuntimeDefault}
              volumeMounts:
                - {name: meshes, mountPath: /var/lib/earshot}
                # Agones hides its service account's token from the game's container only.
                - {name: no-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
          containers:
            - name: game
              image: your-registry/game:tag
          volumes:
            - {name: meshes, emptyDir: {}}
            - {name: no-token, emptyDir: {}}
