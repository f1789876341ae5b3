"""Reads a setting from the environment. A bad value stops the start, with its variable's name and the cure."""

import ipaddress
import os
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

T = TypeVar("T")


def read(name: str, parse: Callable[[str], T], default: str | None = None) -> T:
    text = os.environ.get(name, "").strip() or default
    if text is None:
        raise ImproperlyConfigured(f"{name} is not set.")
    try:
        return parse(text)
    except (ValueError, KeyError) as error:
        raise ImproperlyConfigured(f"{name} cannot be used: {error}") from None


def flag(text: str) -> bool:
    if text.lower() not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise ValueError("write 1 or 0")
    return text.lower() in ("1", "true", "yes", "on")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ValueError("write a whole number above 0")
    return int(text)


def days_or_none(text: str) -> int | None:
    if text and positive(text) > 36_500:
        raise ValueError("write at most 36500 days, or leave it unset")
    return int(text) if text else None


def factor(text: str) -> float:
    if not 0.001 <= float(text) <= 1000:
        raise ValueError("write a number from 0.001 to 1000")
    return float(text)


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        for choice in choices:
            if text.lower().replace("_", "-") == choice.lower():
                return choice
        raise ValueError(f"write one of {', '.join(choices)}")

    return parse


def some_of(*choices: str) -> Callable[[str], list[str]]:
    return lambda text: list(map(one_of(*choices), words(text)))


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def networks(text: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    return [ipaddress.ip_network(word, strict=False) for word in words(text)]


def web_address(text: str) -> str:
    url = urlsplit(text)
    if text and (url.scheme not in ("http", "https") or not url.hostname or url.query or url.fragment):
        raise ValueError("write an address that starts with https:// or http://")
    return text.rstrip("/")


def origin(text: str) -> str:
    if urlsplit(web_address(text)).path:
        raise ValueError("write a scheme and a host with no path, such as https://recibo.example.com")
    return web_address(text).lower()
