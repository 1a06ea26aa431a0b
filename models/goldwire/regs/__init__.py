"""Register maps and record layouts. The modules named after blocks are generated."""
