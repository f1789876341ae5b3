from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ingest", "0015_client_certificates")]

    operations = []
