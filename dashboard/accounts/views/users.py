from allauth.mfa.models import Authenticator
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.accounts.filters import UserFilter
from dashboard.accounts.forms.users import NewUserForm, PasswordForm, UserForm
from dashboard.accounts.tables import UserTable
from dashboard.common.access import Permission, actor, requires
from dashboard.common.form_errors import errors_shown_on
from dashboard.common.lists import show_list
from ingest.actions import people
from ingest.models.people import User, within_scope
from ingest.scope import current


def _managed() -> QuerySet[User]:
    authenticators = Authenticator.objects.filter(user=OuterRef("pk"))
    return User.objects.filter(within_scope()).annotate(has_second_factor=Exists(authenticators))


@requires(Permission.MANAGE)
def users(request: HttpRequest) -> HttpResponse:
    return show_list(request, "accounts/users/list.html", UserFilter(request.GET, _managed()), UserTable)


@requires(Permission.MANAGE)
def add(request: HttpRequest) -> HttpResponse:
    form = NewUserForm(request.POST or None, current())
    if form.is_valid():
        with errors_shown_on(form):
            person = people.add_user(actor(request), **form.cleaned_data)
            messages.success(request, _("%(name)s can sign in now.") % {"name": person})
            return redirect("users")
    return render(request, "accounts/users/add.html", {"form": form})


@requires(Permission.MANAGE)
def user(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(_managed(), pk=pk)
    form = UserForm(request.POST or None, person.scope, vars(person))
    if form.is_valid():
        with errors_shown_on(form):
            people.change_user(actor(request), person, **form.cleaned_data)
            messages.success(request, _("Saved."))
            return redirect("/" if person == request.user else "users")
    tokens = person.tokens.live(timezone.now()).order_by("name")
    context = {"person": person, "form": form, "password_form": PasswordForm(), "tokens": tokens}
    return render(request, "accounts/users/detail.html", context)


@requires(Permission.MANAGE)
@require_POST
def reset_password(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(_managed(), pk=pk)
    people.reset_password(actor(request), person, request.POST.get("password", ""))
    if person == request.user:
        update_session_auth_hash(request, person)
    messages.success(request, _("%(name)s has a new password.") % {"name": person})
    return redirect("user", pk)


@requires(Permission.MANAGE)
@require_POST
def reset_second_factor(request: HttpRequest, pk: int) -> HttpResponse:
    people.reset_second_factor(actor(request), get_object_or_404(_managed(), pk=pk))
    messages.success(request, _("Signing in will no longer ask for a code."))
    return redirect("user", pk)
