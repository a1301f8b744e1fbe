"""The places where code runs, and what each can show."""
