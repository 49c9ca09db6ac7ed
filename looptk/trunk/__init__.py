"""Reading trunk, and the only code that moves it."""
