"""Text to frozen nodes with spans. The only user of lark."""
