# Run it, and wait for it, before the deployments get a new image. The pods that are running go on meanwhile.
apiVersion: batch/v1
kind: Job
metadata:
  name: recibo-migrate
spec:
  backoffLimit: 6 # Each try goes on from where the last one stopped.
  template:
    metadata:
      labels: { app: recibo-migrate }
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false # They would add variables that start with RECIBO_.
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - { name: tmp, emptyDir: {} }
      containers:
        - name: migrate
          image: recibo:0.2.0
          args: [migrate]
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
            requests: { cpu: 100m, memory: 256Mi }
