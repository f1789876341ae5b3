from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ingest", "0014_provider_contract")]

    operations = []
