apiVersion: apps/v1
kind: Deployment
metadata:
  name: recibo-web
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: recibo-web }
  template:
    metadata:
      labels: { app: recibo-web }
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false # They would add variables that start with RECIBO_.
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - { name: tmp, emptyDir: {} }
      containers:
        - name: web
          image: recibo:0.2.0
          args: [web, --host, 0.0.0.0, --processes, "2"]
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
            requests: { cpu: 500m, memory: 512Mi }
          ports:
            - { name: http, containerPort: 8000 }
          # /healthz says whether a delivery could be stored.
          # A restart mends no database, so liveness asks only the port.
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            timeoutSeconds: 8
          startupProbe:
            tcpSocket: { port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            tcpSocket: { port: http }
            periodSeconds: 10
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] } # Until the ingress has stopped sending here.
---
apiVersion: v1
kind: Service
metadata:
  name: recibo-web
spec:
  selector: { app: recibo-web }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: recibo-web
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: recibo-web }
