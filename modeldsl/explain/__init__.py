"""All the English about models: explanations, warnings and notes on searches."""
