"""What only the real server can show."""

import re

import pytest

from tests.harness.waiting import wait_for


def fail_to_sign_in(installation, name, address):
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)', installation.http.get("/accounts/login/").text)[1]
    fields = {"login": name, "password": "wrong", "csrfmiddlewaretoken": token}
    return installation.http.post("/accounts/login/", data=fields, headers={"X-Forwarded-For": address}).text


@pytest.mark.parametrize("proxy", ["127.0.0.1", ""])
def test_throttling_believes_only_the_configured_proxy(installation, proxy):
    installation.env["RECIBO_TRUSTED_PROXIES"] = proxy
    installation.start_web()
    answers = (fail_to_sign_in(installation, f"guess{number}", "203.0.113.1") for number in range(25))
    assert any("Too many" in answer for answer in answers)
    assert ("Too many" in fail_to_sign_in(installation, "neighbour", "203.0.113.2")) == (not proxy)


def test_an_https_installation_keeps_to_its_host_and_scheme(installation):
    installation.env["RECIBO_URL"] = "https://recibo.example.com"
    installation.start_web()
    host = {"Host": "recibo.example.com"}
    assert installation.http.get("/events/", headers=host).headers["Location"] == "https://recibo.example.com/events/"
    page = installation.http.get("/accounts/login/", headers=host | {"X-Forwarded-Proto": "https"})
    assert "Secure" in page.headers["Set-Cookie"] and "max-age" in page.headers["Strict-Transport-Security"]
    assert installation.http.get("/events/", headers={"Host": "elsewhere.example"}).status_code == 400


def test_pages_say_when_the_database_is_away_and_come_back_with_it(isolated_installation):
    installation = isolated_installation
    installation.start_web()
    assert installation.get("/api/v1/status").status_code == 200
    installation.postgresql.stop()
    installation.http.cookies["sessionid"] = "x" * 32
    page = installation.http.get("/events/")
    assert (page.status_code, installation.get("/api/v1/status").status_code) == (503, 503)
    assert "The database is not answering" in page.text
    assert installation.http.get("/static/css/theme.css").status_code == 200
    installation.postgresql.start_and_wait()
    wait_for("the API", lambda: installation.get("/api/v1/status").status_code == 200)
