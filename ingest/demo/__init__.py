"""What `recibo up --demo` adds: a source of each provider with a past, a trickle of payments, and example handlers."""
