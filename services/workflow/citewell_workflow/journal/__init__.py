"""A run's record in Postgres: its steps, state and events."""
