"""The live view in a terminal. Only `app` needs Textual."""
