from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django_tables2 import A, Column, TemplateColumn

from dashboard.common.badges import badge
from dashboard.common.tables import Table, TimeColumn


class UserTable(Table):
    row_url = "user"
    default_sort = "username"

    username = Column(_("Username"), orderable=True, linkify=("user", [A("pk")]))
    role = Column(_("Role"))
    email = Column(_("E-mail address"))
    is_active = Column(_("Status"))
    has_second_factor = Column(_("Authenticator app"))
    last_login = TimeColumn(_("Last signed in"), orderable=True)

    def render_is_active(self, value: bool) -> str:
        return badge("active") if value else badge("off", gettext("Switched off"))

    def render_has_second_factor(self, value: bool) -> str:
        return badge("on", gettext("On"), "ok") if value else badge("off", gettext("Off"))


class TokenTable(Table):
    name = Column(_("Name"))
    ending = TemplateColumn("<code>recibo_…{{ value }}</code>", verbose_name=_("Token"))
    role = Column(_("Role"))
    created_at = TimeColumn(_("Created"))
    last_used_at = TimeColumn(_("Last used"))
    revoked_at = TemplateColumn(template_name="accounts/tokens/_revoke.html", verbose_name=_("Status"))
