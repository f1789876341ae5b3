from django.db import models


class Webhook(models.Model):
    event_id = models.CharField(max_length=64, unique=True)
    body = models.BinaryField()
    headers = models.JSONField()
    received_at = models.DateTimeField(auto_now_add=True)
    processed_at = models.DateTimeField(null=True)
