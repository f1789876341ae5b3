from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.access import Permission, actor, requires
from dashboard.filters.base import FilterSet
from dashboard.forms.users import TokenForm
from dashboard.lists import show_list
from dashboard.tables.users import TokenTable
from ingest.actions import people
from ingest.models.people import Token


@requires(Permission.MANAGE)
def tokens(request: HttpRequest) -> HttpResponse:
    return show_list(request, "tokens/list.html", FilterSet(request.GET, Token.objects.all()), TokenTable)


@requires(Permission.MANAGE)
def add(request: HttpRequest) -> HttpResponse:
    form = TokenForm(request.POST or None)
    secret = people.add_token(actor(request), **form.cleaned_data) if form.is_valid() else None
    return render(request, "tokens/add.html", {"form": form, "secret": secret})


@requires(Permission.MANAGE)
@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=pk)
    people.revoke_token(actor(request), token, timezone.now())
    messages.success(request, _("The token %(name)s is revoked.") % {"name": token})
    return redirect("tokens")


urlpatterns = [
    path("tokens/", tokens, name="tokens"),
    path("tokens/new/", add, name="token-add"),
    path("tokens/<int:pk>/revoke/", revoke, name="token-revoke"),
]
