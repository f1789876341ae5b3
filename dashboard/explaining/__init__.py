"""Puts a payment into words and a drawing."""
