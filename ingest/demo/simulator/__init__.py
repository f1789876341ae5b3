"""Makes up payments, and sends their webhooks as a provider would. Only `sender` does any I/O."""
