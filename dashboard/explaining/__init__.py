"""Puts payments, deliveries, reprocessings and the like into words and drawings, for pages and commands."""
