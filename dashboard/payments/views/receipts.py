from babel import Locale, numbers
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.common.access import Permission, requires
from dashboard.common.masking import masker_for
from dashboard.payments.views.pages import chosen_language, context_of, follows_merges
from ingest.models.payments import Payment


@requires(Permission.READ)
@require_safe
@follows_merges
def receipt(request: HttpRequest, payment: Payment) -> HttpResponse:
    language = chosen_language(request.GET.get("language"), _language_of(payment.currency))
    context = context_of(payment, masker_for(request, payment))
    return render(request, "payments/receipt.html", context | {"chosen": language, "languages": settings.LANGUAGES})


def _language_of(currency: str) -> str:
    """The supported language of the country that uses the currency, if there is one."""
    countries = {code: Locale.parse(code, sep="-").territory for code, _name in settings.LANGUAGES}
    using = (
        code for code, country in countries.items() if country and currency in numbers.get_territory_currencies(country)
    )
    return next(using, "")
