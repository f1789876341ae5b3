from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ingest", "0020_growth")]

    operations = []
