from recibo.embedded.servers import database_url
from tests.harness.environment import FOLDER
from tests.harness.newcomer import sign_in, up
from tests.histories import pix


def test_from_the_embedded_servers_to_external_ones_with_another_key(embedded, installation, new_database):
    password = up(embedded).password
    embedded.add_source()
    assert embedded.send("konta", pix("pix.payout.confirmed", 1)) == 200
    embedded.drain()
    payments = embedded.list("payments")
    key_file = embedded.folder / "data/secret-key"
    assert str(key_file) in embedded.cli("backup", "backup.zip").stdout
    embedded.stop()

    installation.env["DATABASE_URL"] = database_url(FOLDER, new_database)
    installation.cli("migrate")
    assert "--key-file" in installation.cli("restore", "backup.zip", check=False).stderr
    installation.cli("restore", "backup.zip", "--key-file", key_file)
    installation.start()
    installation.token = embedded.token
    assert len(payments) == 1
    assert installation.list("payments") == payments
    assert sign_in(installation.http, "admin", password)
    assert installation.send("konta", pix("pix.payout.confirmed", 2)) == 200
    installation.drain()
    assert len(installation.list("payments")) == 2
