"""The soak: a seeded row of faults, under clients that stream and commands that overlap and are killed."""
