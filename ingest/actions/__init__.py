"""What can be done. Pages, the API, commands and jobs all act through these functions."""
