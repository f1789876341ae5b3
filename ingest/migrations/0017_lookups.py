from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ingest", "0016_origins_and_expectations")]

    operations = []
