"""Walks every route with every role and signed out. A new route is picked up by itself."""

import re

import pytest
from django.test import Client

from tests.db.dashboard.routes import client_of, routes, token_client_of

pytestmark = pytest.mark.django_db

PUBLIC = {"account_login", "account_logout", "mfa_authenticate", "openid_connect_login", "openid_connect_callback"}
ROLES = {
    "support": {"read"},
    "finance": {"read", "reconcile", "export", "record", "audit"},
    "operator": {"read", "operate", "operate_all", "record", "audit"},
    "admin": {"read", "reconcile", "export", "operate", "operate_all", "record", "audit", "manage", "manage_all"},
}
# What each route must ask for, with N for an id. The first pattern that fits counts, and a new route must fit one.
NEEDS = {
    r".*/export/": "export",
    r"exports/.*": "read",
    r"privacy/.*": "manage_all",
    r"differences/.*|api/v1/reconciliations(/N)?": "reconcile",
    r"attention/test/|sources/(new|N/remove)/|destinations/(new|N/(change|secret|remove))/": "manage_all",
    r"destinations/N/test/|handlers/N/(pause|resume|retry|retire)/": "operate_all",
    r"(users|tokens)/.*|statement/closings/N/reopen/": "manage",
    r"api/v1/statement|(reconciliations|statement)/.*": "reconcile",
    r"journal/(totals/|N/)?": "read",
    r"expectations/N/(cancel|record)/": "record",
    r"expectations/(N/)?|api/v1/expectations/N": "read",
    r"audit/.*": "audit",
    r"payments/N/outcome/(decision/)?": "record",
    r"payments/(N/receipt|N/dispute(/\w+)?|proof/N)/": "read",
    r"|metrics|accounts/.*|search/(N/)?|api/v1/(\w+|payments/N)": "read",
    r"(attention|deliveries|destinations|events|handlers|payments|reprocessings|runs|sources)/(N/)?": "read",
    r"payments/(totals|N/evidence|N/notes|N/news)/|runs/failures/|sources/N/(status|quarantine)/": "read",
    r"sources/N/(ask|days)/|(lookups|sweeps)/N/": "read",
    r"sources/N/sweep/|sweeps/N/stop/": "record",
    r"sources/N/api/test/": "operate",
    r"sources/N/(recover|accept-stale|event-ids)/": "operate",
    r"(api/v1/)?(deliveries|handlers|reprocessings|runs)/.+": "operate",
    r"sources/.+": "manage",
}
PAGES = [route for route in routes() if route.permission]
PROGRAMS = [route for route in routes() if route.token_permission]


def test_every_route_declares_a_permission():
    assert {route.name or route.pattern for route in routes() if route not in PAGES + PROGRAMS} == PUBLIC


def test_every_route_asks_for_the_permission_that_its_work_needs():
    for route in PAGES + PROGRAMS:
        path = route.path("N").removeprefix("/")
        needed = next((name for pattern, name in NEEDS.items() if re.fullmatch(pattern, path)), None)
        assert (route.permission or route.token_permission) == needed, route.pattern


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.slow
def test_a_role_reaches_its_pages_and_no_others(role):
    client = client_of(role)
    for route in PAGES:
        status = client.get(route.path()).status_code
        assert status < 500 and (status == 403) == (route.permission not in ROLES[role]), route.pattern
        if route.permission not in ROLES[role]:
            assert client.post(route.path()).status_code == 403, route.pattern
            assert client.get(route.path(), headers={"HX-Request": "true"}).status_code == 403, route.pattern


@pytest.mark.parametrize("role", ROLES)
def test_a_token_reaches_its_paths_and_no_others(role):
    client = token_client_of(role)
    for route in PROGRAMS:
        expected = {200, 404} if route.token_permission in ROLES[role] else {403}
        assert client.get(route.path()).status_code in expected, route.pattern


@pytest.mark.parametrize("method", ["get", "post"])
def test_signed_out_every_page_leads_to_sign_in_even_with_a_token(method):
    ask = getattr(token_client_of("admin"), method)
    for route in PAGES:
        assert ask(route.path())["Location"].startswith("/accounts/login/?next="), route.pattern
        fragment = ask(route.path(), headers={"HX-Request": "true", "HX-Current-URL": "http://testserver/runs/?a=1"})
        assert (fragment.status_code, fragment["HX-Redirect"]) == (200, "/accounts/login/?next=/runs/%3Fa%3D1")


def test_a_session_or_a_wrong_token_opens_no_path_of_the_api():
    for client in (Client(), client_of("admin"), Client(headers={"Authorization": "Bearer wrong"})):
        assert {client.get(route.path()).status_code for route in PROGRAMS} == {401}


def test_every_page_refuses_a_post_from_another_site():
    client = client_of("admin", enforce_csrf_checks=True)
    for route in routes():
        if route not in PROGRAMS:
            assert client.post(route.path()).status_code == 403, route.pattern


def test_every_page_has_the_policy_and_stays_out_of_caches():
    client = client_of("admin")
    for route in PAGES:
        response = client.get(route.path())
        assert "default-src 'none'" in response["Content-Security-Policy"], route.pattern
        assert "unsafe" not in response["Content-Security-Policy"], route.pattern
        assert response.status_code != 200 or "no-store" in response["Cache-Control"], route.pattern


def test_the_sidebar_offers_only_what_the_role_may_open():
    assert b'href="/users/"' in client_of("admin").get("/events/").content
    assert b'href="/users/"' not in client_of("operator").get("/events/").content
