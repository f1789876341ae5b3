from django.test import Client

from ingest.models.audit import AuditEntry
from ingest.models.people import User


def test_the_commands_add_and_reset(installation):
    file = installation.file("password", "\ufeffa long enough pass phrase\r\n")
    installation.cli("user", "add", "clerk", "--role", "finance", "--password-file", file)
    assert User.objects.get(role="finance").check_password("a long enough pass phrase")
    again = installation.cli("user", "add", "Clerk", "--role", "admin", "--password-file", file, check=False)
    assert (again.returncode, again.stderr) == (2, "Another user already has this name or this e-mail address.\n")
    installation.cli("user", "reset", "clerk", "--password-file", installation.file("password", " spaces are kept "))
    assert User.objects.get().check_password(" spaces are kept ")
    [secret] = installation.cli("token", "add", "erp", "--role", "support").stdout.splitlines()
    assert Client(headers={"Authorization": f"Bearer {secret}"}).get("/api/v1/status").status_code == 200
    assert set(AuditEntry.objects.values_list("via", flat=True)) == {"cli"}
