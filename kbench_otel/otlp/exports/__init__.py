"""What back ends export, as records: one reader for each form, and `forms.py` to tell them apart."""
