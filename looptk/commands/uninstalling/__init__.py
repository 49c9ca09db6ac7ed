"""`uninstall`. Each step can be repeated after a kill."""
