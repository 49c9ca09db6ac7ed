"""Tests of code that is not written yet, in languages where one such test stops all the others."""
