from functools import cached_property

from django.utils.translation import gettext, pgettext
from django.utils.translation import gettext_lazy as _
from django_tables2 import A, Column, TemplateColumn

from dashboard.common.badges import badge
from dashboard.common.tables import Table, TimeColumn
from ingest.models.people import Role, Token
from ingest.models.sources import Source
from ingest.scope import Scope


class ScopeTable(Table):
    @cached_property
    def source_names(self) -> dict[int, str]:
        return dict(Source.objects.values_list("pk", "name"))

    def in_words(self, scope: Scope) -> str:
        if scope is None:
            return pgettext("sources", "All")
        return ", ".join(sorted(self.source_names[pk] for pk in scope if pk in self.source_names)) or "—"


class UserTable(ScopeTable):
    row_url = "user"
    default_sort = "username"

    username = Column(_("Username"), orderable=True, linkify=("user", [A("pk")]))
    role = Column(_("Role"))
    scope = Column(_("Sources"), empty_values=())
    email = Column(_("E-mail address"))
    is_active = Column(_("Status"))
    has_second_factor = Column(_("Authenticator app"))
    last_login = TimeColumn(_("Last signed in"), orderable=True)

    def render_scope(self, value: Scope) -> str:
        return self.in_words(value)

    def render_is_active(self, value: bool) -> str:
        return badge("active") if value else badge("off", gettext("Switched off"))

    def render_has_second_factor(self, value: bool) -> str:
        return badge("on", gettext("On"), "ok") if value else badge("off", gettext("Off"))


class TokenTable(ScopeTable):
    name = Column(_("Name"))
    ending = TemplateColumn("<code>recibo_…{{ value }}</code>", verbose_name=_("Token"))
    role = Column(_("Role"))
    scope = Column(_("Sources"), empty_values=())
    owner = Column(_("Owner"))
    created_at = TimeColumn(_("Created"))
    expires_at = TimeColumn(_("Expires"))
    last_used_at = TimeColumn(_("Last used"))
    revoked_at = TemplateColumn(template_name="accounts/tokens/_revoke.html", verbose_name=_("Status"))

    def render_role(self, record: Token) -> str:
        return str(Role(record.effective_role).label)

    def render_scope(self, record: Token) -> str:
        return self.in_words(record.effective_scope)
