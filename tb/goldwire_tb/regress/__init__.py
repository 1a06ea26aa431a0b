"""What `goldwire regress` does. See docs/regress.md."""
