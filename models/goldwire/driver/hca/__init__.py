"""The HCA's driver: commands, rings and tables. Programs use it through `goldwire.verbs`."""
