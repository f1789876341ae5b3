from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ingest", "0013_attention")]

    operations = []
