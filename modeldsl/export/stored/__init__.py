"""The .model file. docs/model-files.md describes the format."""
