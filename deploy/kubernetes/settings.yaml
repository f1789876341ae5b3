# docs/configuration.md lists the other settings.
# DATABASE_URL, REDIS_URL and RECIBO_SECRET_KEY go in the secret `recibo`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: recibo
data:
  RECIBO_URL: https://recibo.example.com
  # The addresses of your ingress's pods, whose X-Forwarded-For is believed.
  RECIBO_TRUSTED_PROXIES: ""
