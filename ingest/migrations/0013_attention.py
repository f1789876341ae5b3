from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ingest", "0012_sources_and_search")]
    operations = []
