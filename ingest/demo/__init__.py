"""What `recibo up --demo` adds: two sources with a past, a trickle of payments, and example handlers."""
