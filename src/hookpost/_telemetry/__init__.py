"""What hookpost tells its host about itself. No secret, payload or URL path passes here."""
