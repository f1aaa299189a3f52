# A StatefulSet only so that each replica keeps its own models, on any kind of storage. The replicas are all alike.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nookvox
spec:
  replicas: 2
  serviceName: nookvox
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: nookvox }
  template:
    metadata:
      labels: { app.kubernetes.io/name: nookvox }
    spec:
      automountServiceAccountToken: false
      # They would be variables called NOOKVOX_..., like our settings.
      enableServiceLinks: false
      # The pause before the stop, then 30 s for requests that are under way.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: nookvox }
      containers:
        - name: nookvox
          image: localhost/nookvox:cpu
          imagePullPolicy: IfNotPresent
          args: [run, wake, asr, tts, --no-zeroconf]
          env:
            - { name: NOOKVOX_ASR__MODEL, value: base }
          ports:
            - { name: wyoming, containerPort: 10300 }
          # nookvox fits its threads to the limits.
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { cpu: "4", memory: 3Gi }
          # The port opens once the models are downloaded and every engine has passed its self-test.
          startupProbe:
            tcpSocket: { port: wyoming }
            periodSeconds: 5
            failureThreshold: 360
          readinessProbe:
            exec:
              command: [nookvox, health, "tcp://127.0.0.1:10300"]
            periodSeconds: 15
            timeoutSeconds: 15
            failureThreshold: 2
          # nookvox restarts its own engines, so it gets five minutes for that.
          livenessProbe:
            exec:
              command: [nookvox, health, "tcp://127.0.0.1:10300"]
            periodSeconds: 60
            timeoutSeconds: 30
            failureThreshold: 5
          # The Service goes on sending new connections here for a moment after the pod is told to stop.
          lifecycle:
            preStop:
              exec:
                command: [sleep, "5"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: models, mountPath: /data }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: scratch, emptyDir: {} }
  volumeClaimTemplates:
    - metadata:
        name: models
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 6Gi }
