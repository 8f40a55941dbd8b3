"""The plain types and small services that every layer shares."""
