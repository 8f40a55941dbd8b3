"""The prompt. The only user of prompt_toolkit."""
