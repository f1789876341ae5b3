apiVersion: apps/v1
kind: Deployment
metadata:
  name: recibo-worker
spec:
  replicas: 1
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: recibo-worker }
  template:
    metadata:
      labels: { app: recibo-worker }
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false # They would add variables that start with RECIBO_.
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - { name: tmp, emptyDir: {} }
      containers:
        - name: worker
          image: recibo:0.2.0
          args: [worker, --heartbeat-file, /tmp/heartbeat]
          envFrom:
            - configMapRef: { name: recibo }
            - secretRef: { name: recibo }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
          resources:
            requests: { cpu: 500m, memory: 1Gi }
          # The file appears once the handlers are loaded, and is touched while the worker supervises its processes.
          startupProbe:
            exec: { command: [test, -e, /tmp/heartbeat] }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            exec: { command: [sh, -c, "find /tmp/heartbeat -mmin -3 | grep -q ."] }
            periodSeconds: 30
