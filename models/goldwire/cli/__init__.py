"""The `goldwire` command. Its flags and output are public; these modules are not."""
