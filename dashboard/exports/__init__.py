"""Files to download. CSV and XLSX take flat memory; their text is masked, and can never become a formula."""
