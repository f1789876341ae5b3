from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.accounts.forms.users import TokenForm
from dashboard.accounts.tables import TokenTable
from dashboard.common.access import Permission, actor, requires, signed_in
from dashboard.common.filters import FilterSet
from dashboard.common.form_errors import errors_shown_on
from dashboard.common.lists import show_list
from dashboard.common.submissions import done
from ingest.actions.tokens import add_token, revoke_token
from ingest.models.people import Token


@requires(Permission.MANAGE)
def tokens(request: HttpRequest) -> HttpResponse:
    rows = Token.objects.select_related("owner")
    return show_list(request, "accounts/tokens/list.html", FilterSet(request.GET, rows), TokenTable)


@requires(Permission.MANAGE)
def add(request: HttpRequest) -> HttpResponse:
    form, secret = TokenForm(request.POST or None, signed_in(request)), None
    if form.is_valid():
        with errors_shown_on(form):
            secret = add_token(actor(request), **form.cleaned_data)
            done(request, reverse("tokens"))
    return render(request, "accounts/tokens/add.html", {"form": form, "secret": secret})


@requires(Permission.MANAGE)
@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=pk)
    revoke_token(actor(request), token, timezone.now())
    messages.success(request, _("The token %(name)s is revoked.") % {"name": token})
    return redirect("tokens")
