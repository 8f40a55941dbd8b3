"""Results to the terminal, JSON, HTML, Markdown, figures and files."""
