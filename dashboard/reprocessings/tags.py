from django import template

from dashboard.reprocessings.text import headline

register = template.Library()
register.filter(headline)
