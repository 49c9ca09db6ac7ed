"""`land: pull-request`: what a pull request holds, and what becomes of it."""
