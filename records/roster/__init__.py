"""Who works when: reading staff lists, and keeping each person's history."""
