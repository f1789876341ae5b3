"""CSV and XLSX files, in flat memory. Their text is masked, and can never become a formula."""
